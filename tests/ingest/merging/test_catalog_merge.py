"""Tests of which catalog file's values apply, and of the keys that old orders still resolve to."""

import pytest

from tests.support.merged_loads import build_shopify_store, set_file_age
from tests.support.platforms import StoreProduct
from tests.support.shops import build_catalog, build_orders

# The SKUs "3" and "4" are also the ids of other products.
CONFLICTING_CATALOG = build_catalog("1", "2", "3", "4", "5", sku=["3", "4", "lip", "eye", "soap"])


def test_older_export_applies_only_with_force(loads, write_file):
    store = build_shopify_store()
    old_path = set_file_age(write_file("old.csv", store.export_catalog()), 7)
    store.items["p1"].stock = 0
    store.items["p2"].price = 99
    del store.items["p3"]
    store.items["new"] = StoreProduct("new", "Novelty")
    loads.load(write_file("new.csv", store.export_catalog())).load(old_path)
    assert loads.list_unavailable_ids() == ["p1", "p3"]
    assert loads.get_products("price")["p2"] == 99
    assert loads.load(old_path, force=True).list_unavailable_ids() == ["new"]


@pytest.mark.quick
def test_older_file_of_another_kind_updates_only_nonvolatile_columns(loads, write_file):
    loads.load(write_file("stock.csv", "product_id,in_stock\nA,no\n"))
    loads.load(set_file_age(write_file("catalog.csv", "product_id,title,in_stock\nA,Axe,yes\nB,Bow,yes\n"), 2))
    assert loads.get_products() == {"A": False, "B": True}
    assert loads.get_products("title")["A"] == "Axe"


def test_reused_sku_is_not_detected_as_rename(loads, write_file):
    store = build_shopify_store()
    loads.load(
        write_file("before.csv", store.export_catalog()), build_orders(["sku-p0", "sku-p1"], timestamp="2026-03-01")
    )
    store.items["p0"].title = "Bath bomb"
    loads.load(write_file("after.csv", store.export_catalog().replace("\np0,", "\nbomb,")))
    timestamps = ["2026-04-01"] * 2 + ["2026-02-01"] * 2
    loads.load(build_orders(["sku-p0", "sku-p2"], ["sku-p0", "sku-p3"], first=5, timestamp=timestamps))
    assert loads.get_baskets() == ["bombp2", "p0p1", "p3"]
    assert loads.list_unavailable_ids() == ["p0"]


@pytest.mark.parametrize(
    ("header", "baskets", "expected_baskets"),
    [
        ("product_id", ["34"], []),
        ("SKU", ["34"], ["12"]),
        ("Item ID", ["34"], ["34"]),
        ("product_id", ["34", ["soap"]], ["12", "5"]),
        ("product_id", ["34", "5"], ["34", "5"]),
        ("product_id", ["34", "5", ["soap"]], ["5", "5"]),
    ],
)
def test_ambiguous_key_is_resolved_by_header_or_other_keys(loads, header, baskets, expected_baskets):
    column_maps = {} if header == "product_id" else {"product_id": header}
    orders = build_orders(*baskets).rename(columns={"product_id": header})
    loads.load(CONFLICTING_CATALOG).load(orders, column_maps=column_maps)
    assert loads.get_baskets() == expected_baskets
    assert "several products" in loads.messages
