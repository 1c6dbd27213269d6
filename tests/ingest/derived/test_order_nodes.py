"""The derived table from which Order nodes are written."""

import pandas as pd
import pytest

from tests.support.merged_loads import open_merged_loads
from tests.support.platforms import build_shopify_orders
from tests.support.shops import build_catalog, build_orders

pytestmark = pytest.mark.quick

ORDER = build_orders("AB", customer_id=None, timestamp="2026-03-01 10:00", quantity=[2, 1], price=[1.5, 4.0])


def select_order_rows(loads, columns):
    """Return `columns` of each order, newest first."""
    loads.workspace.require("order_nodes")
    return loads.workspace.fetch_rows(f"SELECT {columns} FROM order_nodes ORDER BY cumulative_lines")


def compute_digest(order):
    with open_merged_loads() as loads:
        return select_order_rows(loads.load(order), "digest")


def test_total_is_sum_of_quantity_times_price(loads):
    assert select_order_rows(loads.load(ORDER), "total") == [(7.0,)]


def test_total_is_null_if_one_line_has_no_price(loads):
    assert select_order_rows(loads.load(ORDER.assign(price=[1.5, None])), "total") == [(None,)]


def test_id_is_null_if_session_id_was_hashed(loads):
    assert select_order_rows(loads.load(ORDER.assign(session_id="jo@example.com")), "id") == [(None,)]


def test_equal_numbers_of_two_sources_are_two_orders(loads, write_file):
    shopify_path = write_file("orders.csv", build_shopify_orders(({"Name": "#1001"}, [("A", "Item A")])))
    loads.load(build_catalog("A", "B", sku=["A", "B"]), shopify_path, ORDER.assign(session_id="#1001"))
    assert sorted(select_order_rows(loads, "id, source")) == [("#1001", "plain"), ("#1001", "shopify")]


def test_cumulative_sizes_count_each_customer_once_and_undated_orders_last(loads):
    loads.load(
        build_orders("ABC", customer_id="jo"),
        build_orders("AB", first=1, customer_id="jo", timestamp="2026-03-02"),
        build_orders("A", first=2, timestamp="2026-03-01"),
    )
    sizes = select_order_rows(loads, "id, cumulative_lines, cumulative_nodes, cumulative_edges")
    assert sizes == [("s1", 2, 2, 3), ("s2", 3, 3, 4), ("s0", 6, 4, 8)]


@pytest.mark.parametrize(
    "changed_columns",
    [
        {"product_id": ["A", "C"]},
        {"quantity": [1, 2]},
        {"price": [4.0, 1.5]},
        {"timestamp": "2026-03-01 10:01"},
        {"customer_id": "jo"},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_digest_changes_with_each_value(changed_columns):
    assert compute_digest(ORDER.assign(**changed_columns)) != compute_digest(ORDER)


def test_digest_ignores_row_order_and_other_orders():
    older_order = build_orders("0A", first=1, timestamp="2026-01-01", quantity=1, price=1.0)
    assert compute_digest(pd.concat([older_order, ORDER[::-1]]))[:1] == compute_digest(ORDER)
