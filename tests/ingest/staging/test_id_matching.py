"""Ids that a file spells differently from the stored catalog."""

import pandas as pd

from tests.support.shops import build_catalog, build_orders


def test_order_line_without_leading_zeros_finds_product(loads):
    assert loads.load(build_catalog("007", "8"), build_orders(["7", "8"])).get_baskets() == ["0078"]


def test_catalog_without_leading_zeros_updates_stored_product(loads):
    loads.load(build_catalog("007", "008", title=["Axe", "Bow"]))
    loads.load(build_catalog("7", "8", title=["Axe", "Cap"], price=[9, 5]))
    assert loads.get_products("price") == {"007": 9, "008": None, "8": 5}
    assert "leading zeros" in loads.messages


def test_stock_list_by_sku_updates_stored_product(loads):
    loads.load(build_catalog("1", "2", sku=["A", "B"])).load(pd.DataFrame({"SKU": ["A", "B"], "Stock": [0, 4]}))
    assert loads.get_products() == {"1": False, "2": True}
