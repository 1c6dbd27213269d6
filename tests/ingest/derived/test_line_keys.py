"""Resolving the product key of a line by its alternate key."""

import pytest

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("rows", "expected_baskets"),
    [("5,901,A\n5,902,B\n", ["AB"]), ("5,A,B\n", ["A"]), ("5,901,A\n6,901,B\n", [])],
    ids=["unmatched_id", "matched_id", "conflicting_skus"],
)
def test_sku_resolves_only_unmatched_product_id(loads, write_file, rows, expected_baskets):
    loads.load(write_file("orders.csv", f"Order ID,Product ID,SKU\n{rows}"))
    loads.load(write_file("products.csv", "SKU,Name,Price\nA,Axe,9\nB,Bow,4\n"))
    assert loads.get_baskets() == expected_baskets
