"""Tests of loads that change nothing that counts depend on, and therefore read no session."""

import pandas as pd
import pytest

from pkgraph.graph.storage import data_version, observed_edges, workspace_storage
from tests.support.graph_state import build_symmetric_edges, dump_graph, read_product_property, read_stored_rows
from tests.support.shops import build_catalog, build_orders, read_edges

CATALOG = build_catalog(
    "A",
    "B",
    "shirt-m",
    "shirt-l",
    parent_id=[None, None, "shirt", "shirt"],
    options=[None, None, "Size: M", "Size: L"],
    price=[5, 6, 10, 12],
)
ORDERS = build_orders("AB", "AB", ["A", "shirt-m"], timestamp="2026-03-01")
STOCK = pd.DataFrame({"product_id": ["A", "B", "shirt-m", "shirt-l"], "in_stock": [0, 7, 0, 3]})


def read_data_version(graph):
    """Return the data version after the last load."""
    return data_version.read_load_state(graph).data_version


def forbid_recount(patch):
    """Make the test fail if a load reads the sessions or writes observed edges."""
    for module, function_name in (
        (workspace_storage, "read_workspace"),
        (workspace_storage, "read_behavior_tables"),
        (observed_edges, "write_observed_edges"),
    ):
        patch.setattr(module, function_name, lambda *_: pytest.fail("The load recounted."))


def test_stock_load_equals_full_recount_and_keeps_data_version(shop, graph, monkeypatch):
    shop.load(CATALOG, ORDERS)
    initial_version = read_data_version(graph)
    with monkeypatch.context() as patch:
        forbid_recount(patch)
        shop.load(STOCK)
    assert read_data_version(graph) == initial_version
    assert read_product_property(shop, "available") == {"A": False, "B": True, "shirt": True}
    assert list(read_product_property(shop, "sold_out_sizes")["shirt"]) == ["M"]
    stock_load_dump = dump_graph(graph, without=())

    monkeypatch.setattr(data_version, "read_load_state", lambda _: None)  # forces the full recount
    shop.load(STOCK)
    assert dump_graph(graph, without=()) == stock_load_dump


@pytest.mark.usefixtures("skip_compaction")
def test_forget_load_reverts_stock_load(shop, graph):
    shop.load(CATALOG, ORDERS)
    initial_dump = dump_graph(graph, without=())
    shop.load(STOCK)
    stock_load_version = read_data_version(graph)
    shop.forget(load=2)
    assert dump_graph(graph, without=()) == initial_dump
    assert read_stored_rows(graph, "SELECT DISTINCT load FROM catalog_sources") == [(1,)]
    assert read_data_version(graph) != stock_load_version


def test_price_load_changes_data_version_without_recount(shop, graph, monkeypatch):
    shop.load(CATALOG, ORDERS)
    initial_version = read_data_version(graph)
    forbid_recount(monkeypatch)
    shop.load(CATALOG.assign(price=[5, 6, 9, 12]))
    assert read_product_property(shop, "price")["shirt"] == 9
    assert read_data_version(graph) != initial_version


def test_stock_file_with_new_product_triggers_recount(shop, graph):
    shop.load(CATALOG, build_orders("AC"))
    initial_version = read_data_version(graph)
    shop.load(pd.DataFrame({"product_id": ["C"], "in_stock": ["yes"]}))
    assert read_edges(shop) == build_symmetric_edges("AC", 1)
    assert read_data_version(graph) != initial_version
