"""The shipped queries count a pair from the Order nodes if a large shop has no observed edge for it."""

import pandas as pd
import pytest

from pkgraph import cypher
from tests.support.shops import build_catalog, build_orders

QUERY_PARAMETERS = {"why": {"product": "A", "other": "B"}, "delist": {"product": "A"}, "overstock": {}}


@pytest.fixture(scope="module")
def rows_with_edges(module_shop):
    """Build a shop and return each query's rows, and then delete the shop's COMPLEMENT edges."""
    orders = build_orders(*["AB"] * 12, *["AC"] * 3, *["A"] * 5, *["B"] * 4, *["CD"] * 40, *["D"] * 60)
    orders["customer_id"] = orders["session_id"].map({"s0": "first", "s1": "first", "s2": "first", "s3": "second"})
    catalog = build_catalog(*"ABCDE", in_stock=[5, 900, 5, 5, 900])  # E has no order, so no ratio may divide by it
    links = pd.DataFrame({"relation": "complement", "source_id": ["A", "E"], "target_id": ["E", "A"]})
    module_shop.run(catalog, orders, links, model="evidence", relations="complement")
    rows = {name: module_shop.query(name, parameters) for name, parameters in QUERY_PARAMETERS.items()}
    module_shop.query("MATCH ()-[r:COMPLEMENT]->() DELETE r", write=True)
    return rows


@pytest.mark.parametrize("name", QUERY_PARAMETERS)
def test_query_returns_same_rows_without_observed_edges(module_shop, rows_with_edges, name):
    assert "B" in set(rows_with_edges[name]["id"])
    assert module_shop.query(name, QUERY_PARAMETERS[name]).equals(rows_with_edges[name])


@pytest.mark.usefixtures("rows_with_edges")
def test_pasted_why_query_counts_orders_and_distinct_shoppers(module_shop):
    rows = module_shop.query(cypher.load_named_queries()["why"].text, {"product": "Item A", "other": "Item B"})
    assert rows[["orders_with_both", "shoppers", "lift"]].iloc[0].tolist() == [12, 10, round(12 * 124 / 20 / 16, 3)]


@pytest.mark.usefixtures("rows_with_edges")
def test_bought_with_phrase_joins_pair_by_an_order(module_shop):
    paths = module_shop.query(cypher.load_query("bloom/phrases/bought-with"), {"product": "item a"})["path"]
    assert [(path[1]["type"], path[-1]["id"]) for path in paths] == [("CONTAINS", "B"), ("CONTAINS", "C")]
