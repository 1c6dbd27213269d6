"""WooCommerce's product export."""

import pandas as pd
import pytest

from tests.support.load_snapshots import open_scenario
from tests.support.merged_loads import open_merged_loads
from tests.support.sample_exports import WOOCOMMERCE_EXPORT


@pytest.fixture(scope="module")
def snapshot(address, tmp_path_factory):
    with open_scenario(address, tmp_path_factory) as scenario:
        return scenario.load_inputs(scenario.write_file("wc-product-export.csv", WOOCOMMERCE_EXPORT))


def test_summary_counts_products_and_variants(snapshot):
    assert snapshot.summary["holds"][0] == "4 products, 2 variants"


def test_titles_are_unescaped_and_keyed_by_id(snapshot):
    assert snapshot.get_product_values("title") == {"10": "Hoodie", "11": "=Album", "14": "Set", "15": "Cap"}


def test_hidden_and_draft_products_are_unavailable(snapshot):
    assert snapshot.get_product_values("available") == {"10": True, "11": True, "14": False, "15": False}


def test_sale_price_applies_until_its_end_date(snapshot):
    assert [snapshot.products[product_id]["price"] for product_id in ("10", "11")] == [40, 3]


def test_most_specific_category_is_primary(snapshot):
    assert snapshot.products["10"]["category"] == "Clothing > Hats, scarves|Clothing"


def test_parent_is_resolved_by_id_or_sku(snapshot):
    assert set(snapshot.get_edges("VARIANT_OF")) == {("12", "10"), ("13", "10")}


def test_numeric_cross_sell_without_prefix_is_resolved_as_sku(snapshot):
    assert set(snapshot.get_edges()) == {("10", "15")}


def test_upsell_creates_substitute_edge(snapshot):
    assert set(snapshot.get_edges("SUBSTITUTE")) == {("11", "10")}


@pytest.mark.parametrize(
    "header",
    [
        "ID,Typ,Artikelnummer,Name,Veröffentlicht,Vorrätig?,Regulärer Preis,Übergeordnetes Produkt",
        "ID,Type,UGS,Nom,Publié,En stock ?,Tarif régulier,Parent",
        "ID,Tipo,COD,Nome,Pubblicato,In stock?,Prezzo di listino,Genitore",
    ],
    ids=["german", "french", "italian"],
)
def test_localized_header_is_recognised(loads, write_file, header):
    rows = "1,variable,A,Axe,1,1,,\n2,variation,A2,Axe - M,1,1,9,A\n3,simple,B,Bow,-1,1,5,\n4,simple,C,Cap,1,0,5,\n"
    loads.load(write_file("products.csv", f"{header}\n{rows}"))
    assert loads.get_products() == {"1": True, "3": False, "4": False}
    assert loads.get_products("price")["1"] == 9


@pytest.fixture(scope="module")
def frame_export():
    """Two loaded products with tags and an escaped line break. The second has no price."""
    columns = {"ID": [1, 2], "Type": "simple", "Name": "Cup", "Regular price": [4, None], "Tags": "gift, clay"}
    with open_merged_loads() as loads:
        yield loads.load(pd.DataFrame(columns | {"Description": r"Glazed\nhandmade"}))


def test_tags_and_escaped_line_breaks_are_tokenized(frame_export):
    assert frame_export.workspace.fetch_column("SELECT text FROM words") == [
        "clay",
        "cup",
        "gift",
        "glazed",
        "handmade",
    ]


def test_simple_product_without_price_is_unavailable(frame_export):
    assert frame_export.get_products() == {"1": True, "2": False}
