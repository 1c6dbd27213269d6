"""Recognising a table and its columns with no option."""

import pytest

from pkgraph.errors import InputError
from tests.support.staged_rows import read_recognised_rows

pytestmark = pytest.mark.quick

ORDER_HEADERS = [
    "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID",
    "Order #,Item SKU,Product name,Qty,Order date,Price (EUR),Customer e-mail",
    "Bestellnummer,Art.-Nr.,Bezeichnung,Menge,Bestelldatum,Einzelpreis,Kundennummer",
    "N° de commande,Référence produit,Désignation,Quantité,Date de la commande,Prix unitaire,Code client",
    "Número de pedido,Código del artículo,Nombre del producto,Cantidad,Fecha,Precio unitario,Cliente",
    "Numero ordine,Codice articolo,Descrizione,Quantità,Data ordine,Prezzo unitario,Codice cliente",
    "Bestelnummer,Artikelcode,Productnaam,Aantal,Besteldatum,Stukprijs,Klantnummer",
    "Número do pedido,Código do produto,Nome do produto,Quantidade,Data,Preço unitário,Cliente",
]
CATALOG_HEADERS = [
    "product_id,name,price,category,brand,stock",
    "Artikelnummer,Bezeichnung,VK brutto,Warengruppe,Hersteller,Lagerbestand",
    "Référence,Nom,Prix TTC,Catégorie,Marque,Quantité",
    "Código,Nombre,PVP,Categoría,Marca,Existencias",
    "Codice articolo,Nome,Prezzo,Categoria,Marchio,Giacenza",
    "Artikelcode,Naam,Verkoopprijs,Categorie,Merk,Voorraad",
    "SKU,Nome,Preço,Categoria,Marca,Estoque",
]


@pytest.mark.parametrize("header", ORDER_HEADERS)
def test_order_columns_are_recognised_in_each_language(write_file, header):
    rows = [("1", "A1", "Axe", "2", "2026-03-14", "9.50", "c1"), ("1", "B1", "Bow", "1", "2026-03-14", "4", "c1")]
    path = write_file("orders.csv", "\n".join([header, *map(",".join, rows)]))
    assert read_recognised_rows(path, "session_id product_id title quantity timestamp price customer_id") == rows


@pytest.mark.parametrize("header", CATALOG_HEADERS)
def test_catalog_columns_are_recognised_in_each_language(write_file, header):
    rows = [("A1", "Axe", "9.50", "Tools", "Acme", "0"), ("B1", "Bow", "4", "Sports", "Acme", "3")]
    path = write_file("products.csv", "\n".join([header, *map(",".join, rows)]))
    assert read_recognised_rows(path, "product_id title price category brand in_stock") == rows


@pytest.mark.parametrize("mapping", [[], [("title", "Name")]], ids=["no_option", "option_for_catalog"])
def test_customer_name_is_not_read_as_title(write_file, mapping):
    path = write_file("orders.csv", "Order ID,Name,SKU\n1,Jo Smith,A\n1,Jo Smith,B\n2,Al Jones,A\n")
    assert read_recognised_rows(path, "title", mapping) == [(None,)] * 3


def test_title_with_other_values_is_ignored(write_file):
    path = write_file("orders.csv", "Order ID,SKU,Date,Qty\n1,A,week one,some\n")
    assert read_recognised_rows(path, "product_id timestamp quantity") == [("A", None, None)]


@pytest.mark.parametrize("item_ids", ["1212", "1234"], ids=["position", "line_id"])
def test_line_number_is_not_read_as_product_id(write_file, item_ids):
    names = ["Axe", "Bow", "Cap", "Axe"]
    rows = map(",".join, zip("7788", item_ids, names, strict=True))
    path = write_file("orders.csv", "\n".join(["Order ID,Item #,Item name", *rows]))
    assert [key for (key,) in read_recognised_rows(path, "product_id")] == names


def test_empty_column_yields_to_filled_one(write_file):
    path = write_file("products.csv", "SKU,EAN,Name,Price\n,4006381333931,Pen,2\n")
    assert read_recognised_rows(path, "product_id") == [("4006381333931",)]


def test_sort_position_does_not_make_catalog_into_orders(write_file):
    path = write_file("products.csv", "SKU,Name,Price,Order\nA,Axe,9,1\nB,Bow,4,1\n")
    assert read_recognised_rows(path, "session_id title") == [(None, "Axe"), (None, "Bow")]


def test_price_that_scales_with_quantity_is_line_total(loads, write_file):
    path = write_file("orders.csv", "Order ID,SKU,Qty,Price\n1,A,1,2.50\n2,A,4,10.00\n")
    assert loads.load(path).workspace.fetch_column("SELECT price FROM lines") == [2.5, 2.5]


@pytest.mark.parametrize(
    "text",
    [
        "ID,Name,Email\n1,Jo Smith,jo@example.com\n",
        "ID,Name,Description\n1,Tents,All tents\n",
        "Date,Item,Qty,Price\n2026-03-14,Axe,1,9\n2026-03-15,Bow,2,4\n",
        "Order ID,Name,Total\n1,Jo Smith,9\n",
    ],
    ids=["customers", "categories", "sales_without_orders", "orders_without_products"],
)
def test_other_table_is_not_read_as_catalog(write_file, text):
    with pytest.raises(InputError, match=r"has no column|not the header"):
        read_recognised_rows(write_file("export.csv", text), "product_id")


def test_mapping_overrides_vocabulary(write_file):
    path = write_file("products.csv", "SKU,Name,Label,Preis\nA,Axe,Hatchet,9\n")
    assert read_recognised_rows(path, "title price", [("title", "Label"), ("price", "")]) == [("Hatchet", None)]


@pytest.mark.parametrize(
    ("title", "cells", "expected_keys"),
    [
        ("Item id", ["7", "8", "9", "7"], ["7", "8", "9", "7"]),
        ("Item,Item id", ["Axe,7", "Bow,8", "Cap,9", "Axe,7"], ["7", "8", "9", "7"]),
        ("Item id", ["1", "2", "3", "4"], ["41", "42", None, "41"]),
        ("Item", ["Axe", "Bow", "Cap", "Axe"], ["41", "42", None, "41"]),
    ],
    ids=["product_code", "name_and_code", "line_id", "name"],
)
def test_partly_blank_key_yields_only_to_fuller_product_code(write_file, title, cells, expected_keys):
    rows = map(",".join, zip("5566", ["41", "42", "", "41"], cells, strict=True))
    path = write_file("orders.csv", "\n".join([f"Order ID,PLU,{title}", *rows]))
    assert [key for (key,) in read_recognised_rows(path, "product_id")] == expected_keys


@pytest.mark.parametrize(
    ("net_prices", "expected_prices"),
    [(["12", "6", "2"], ["12", "6", "2"]), (["10", "5", "2.5"], ["12", "6", "3"])],
    ids=["discount", "tax"],
)
def test_price_is_after_discount_and_includes_tax(write_file, net_prices, expected_prices):
    rows = map(",".join, zip("112", "ABC", ["12", "6", "3"], net_prices, strict=True))
    path = write_file("orders.csv", "\n".join(["Order ID,SKU,Gross price,Net price", *rows]))
    assert [price for (price,) in read_recognised_rows(path, "price")] == expected_prices
