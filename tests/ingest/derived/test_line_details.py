"""Products that take their titles and prices from order lines."""

import pandas as pd
import pytest

from tests.support.shops import build_catalog

pytestmark = pytest.mark.quick


def build_lines(*rows):
    """Return one order for each row of a product, a title, a price and a customer."""
    frame = pd.DataFrame(rows, columns=["product_id", "title", "price", "customer_id"])
    return frame.assign(session_id=range(1000, 1000 + len(rows)))


def build_sales(**titles):
    """Return two customers' orders of each product, at a price of 5."""
    return build_lines(*((key, title, 5, customer) for key, title in titles.items() for customer in ("ann", "bob")))


def test_title_and_price_ignore_notes_misspellings_and_wholesale_prices(loads):
    sales = [("A", "RED  MUG", 2.95, "ann"), ("A", "RED  MUG", 2.95, "bob"), ("A", "RED MUGG", 1.1, "cy")]
    loads.load(build_lines(*sales, *[("A", "damaged", 0, None)] * 4))
    assert loads.get_products("(title, price, available)") == {"A": ("RED MUG", 2.95, True)}


def test_product_with_only_stock_adjustments_is_untitled_and_unavailable(loads):
    loads.load(build_lines(("A", "Mug", 3, None), ("B", "check", 0, None), ("C", "Free sticker", 0, "ann")))
    assert loads.get_products("title") == {"A": "Mug", "B": None, "C": "Free sticker"}
    assert loads.list_unavailable_ids() == ["B"]


def test_file_whose_prices_are_all_zero_has_no_stock_adjustments(loads):
    assert loads.load(build_lines(("A", "Mug", 0, None))).get_products("(title, available)") == {"A": ("Mug", True)}


def test_codes_with_one_title_stay_separate_products(loads):
    assert loads.load(build_sales(A="Mug", B="Mug")).get_products("title") == {"A": "Mug", "B": "Mug"}


def test_bookkeeping_title_is_service_only_without_catalog_title(loads):
    loads.load(build_sales(A="Mug", C2="CARRIAGE", M="Manual", F="AMAZON FEE", B="Bank Charges", P="DOTCOM POSTAGE"))
    expected = {"A": None, "C2": "postage", "M": "adjustment", "F": "fee", "B": "fee", "P": "postage"}
    assert loads.get_products("service") == expected
    assert loads.load(pd.DataFrame({"product_id": ["C2"], "title": "Carriage"})).get_products("service")["C2"] is None


def test_complete_catalog_takes_precedence_and_retires_products_that_it_lacks(loads):
    loads.load(build_sales(A="Mug", B="Cup", C="Jug"))
    loads.load(build_catalog("A", "B", price=[9, None]))
    expected = {"A": ("Item A", 9, False), "B": ("Item B", None, False), "C": ("Jug", 5, True)}
    assert loads.get_products("(title, price, retired)") == expected
    assert loads.list_unavailable_ids() == ["C"]


def test_stock_file_keeps_titles_prices_and_other_products(loads):
    loads.load(build_sales(A="Mug", B="Cup", C="Jug"))
    loads.load(pd.DataFrame({"product_id": ["A"], "in_stock": "no"}))
    expected = {"A": ("Mug", 5, False), "B": ("Cup", 5, True), "C": ("Jug", 5, True)}
    assert loads.get_products("(title, price, available)") == expected


def test_unknown_code_resolves_by_title(loads):
    assert loads.load(build_catalog("A"), build_sales(X="item a")).get_products("orders") == {"A": 2}


def test_one_customers_custom_line_makes_no_product_beside_catalog(loads):
    loads.load(build_catalog("A"), build_lines(("A", "Mug", 5, "ann"), ("X", "Repair for Ann Lee", 5, "ann")))
    assert loads.get_products("title") == {"A": "Item A"}
    assert loads.summary["match_rate"].iloc[1] == 0.5
    assert "Ann Lee" not in loads.messages
