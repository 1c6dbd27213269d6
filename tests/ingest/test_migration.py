"""Merging new files into the tables of graph format 1."""

import pytest

from pkgraph.ingest import migration
from tests.support.merged_loads import build_order_export

pytestmark = pytest.mark.quick


def test_export_with_prices_completes_sessions_of_format_1(loads):
    orders = build_order_export((1, 1, "AB", "paid"), (2, 2, "A", "paid"))
    workspace = loads.load(orders[:2]).workspace
    workspace.execute("DELETE FROM exports; UPDATE sessions SET exports = NULL")
    migration.upgrade_tables(workspace, [], [])
    loads.load(orders.assign(price=[3, 4, 3], title=["Axe", "Bow", "Axe"]))
    assert loads.get_products("(title, price, orders)") == {"A": ("Axe", 3, 2), "B": ("Bow", 4, 1)}
    assert workspace.fetch_rows("FROM session_copies") == []
