"""Tests of the state of an order after several files, and of how it is counted."""

import numpy as np
import pandas as pd
import pytest

from pkgraph.ingest.merging import session_store
from tests.support.merged_loads import build_order_export
from tests.support.platforms import build_shopify_orders
from tests.support.shops import build_orders


@pytest.mark.quick
def test_changed_quantity_replaces_stored_quantity(loads):
    loads.load(build_orders("AB", timestamp="2026-03-01", quantity=[5, 1]))
    loads.load(build_orders("AB", timestamp="2026-03-01", quantity=[4, 1]))
    assert loads.get_products("recent_units") == {"A": 4, "B": 1}


def test_credit_note_is_retained_after_newer_order_export(loads):
    loads.load(build_order_export((1, 1, "AB", "paid")))
    loads.load(build_order_export((1, 9, "B", None), quantity=-1).drop(columns="status"))
    assert loads.load(build_order_export((1, 1, "AB", "paid"), (2, 20, "C", "paid"))).get_baskets() == ["A", "C"]


def test_older_shopify_export_does_not_revert_cancellation(loads, write_file):
    lines = [("A", "Axe"), ("B", "Bow")]
    loads.load(write_file("new.csv", build_shopify_orders(({"Cancelled at": "2026-03-15"}, lines))))
    assert loads.load(write_file("old.csv", build_shopify_orders(({}, lines)))).get_baskets() == []


@pytest.mark.parametrize(("order_count", "is_house_account"), [(200, True), (40, True), (8, False)])
def test_house_account_orders_count_as_separate_shoppers(loads, order_count, is_house_account):
    baskets = np.random.default_rng(0).choice([*"ABCDEFGH"], (order_count, 2))
    other_orders = pd.concat(build_orders("AB", first=1000 + index, customer_id=f"c{index}") for index in range(150))
    loads.load(build_orders(*baskets, customer_id="4711"), other_orders)
    expected_shopper_count = 150 + (order_count if is_house_account else 1)
    assert loads.workspace.fetch_value("SELECT count(DISTINCT shopper) FROM baskets") == expected_shopper_count
    assert ("house account" in loads.messages) == is_house_account


def test_future_timestamp_does_not_shift_recent_window(loads):
    loads.load(build_orders("A", "B", "C", timestamp=["2026-03-01", "2026-03-02", "2062-03-02"]))
    assert loads.get_products("recent_units") == {"A": 1, "B": 1, "C": None}
    assert "in the future" in loads.messages


def get_line_details(loads):
    return loads.workspace.fetch_rows("SELECT product_key, price, title FROM lines ORDER BY ALL")


@pytest.mark.quick
@pytest.mark.parametrize("priced_load", [1, 2])
def test_export_with_prices_and_one_without_are_one_copy_until_undone(loads, priced_load):
    orders = build_order_export((1, 1, "AB", "paid"))
    for load_number in (1, 2):
        loads.load(orders[::-1].assign(price=[2, 1], title=["Bow", "Axe"]) if load_number == priced_load else orders)
    assert get_line_details(loads) == [("A", 1, "Axe"), ("B", 2, "Bow")]
    assert loads.workspace.fetch_rows("FROM session_copies") == []
    session_store.remove_load(loads.workspace, priced_load)
    assert get_line_details(loads) == [("A", None, None), ("B", None, None)]


@pytest.mark.quick
def test_changed_price_replaces_stored_price_until_undone(loads):
    orders = build_order_export((1, 1, "A", "paid"))
    loads.load(orders).load(orders.assign(price=1)).load(orders.assign(price=2)).load(orders)
    assert get_line_details(loads) == [("A", 2, None)]
    for load_number, expected_price in [(3, 1), (2, None)]:
        session_store.remove_load(loads.workspace, load_number)
        assert get_line_details(loads) == [("A", expected_price, None)]
