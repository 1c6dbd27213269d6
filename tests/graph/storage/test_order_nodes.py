"""The Order and Customer nodes equal the stored sessions after every command."""

from datetime import UTC, datetime

import pandas as pd
import pytest

from pkgraph.graph import edge_lists
from pkgraph.graph.storage import order_nodes
from tests.support.crashes import crash_after_statement
from tests.support.graph_state import dump_graph
from tests.support.shops import build_aliases, build_catalog, build_orders, read_edges

CATALOG = build_catalog(*"ABC")
ORDERS = pd.concat(
    [
        build_orders("AB", first=1, customer_id="ann", timestamp="2026-03-01"),
        build_orders("BC", first=2, customer_id="zoe", timestamp="2026-03-02"),
        build_orders("AC", first=3, customer_id="ann", timestamp="2026-03-03"),
    ]
).assign(status="paid")
USER_GRAPH_QUERY = """
    MATCH (n) WHERE n.pkgraph IS NULL
    RETURN labels(n), properties(n), [(n)-[r]-() | type(r)] ORDER BY elementId(n)
"""


def read_baskets(shop):
    """Return the concatenated product ids of each of pkgraph's orders, by order number."""
    rows = shop.query("""
        MATCH (o:Order {pkgraph: true})
        RETURN o.id, COLLECT { MATCH (o)-[:CONTAINS]->(p) RETURN p.id ORDER BY p.id }
    """)
    return {order_id: "".join(product_ids) for order_id, product_ids in rows.itertuples(index=False)}


def read_status(shop):
    return shop.status().set_index("item")["value"]


def test_order_has_number_time_total_customer_and_lines_of_parent_products(shop):
    catalog = build_catalog("A", "shirt-m", "shirt-l", parent_id=[None, "shirt", "shirt"])
    order = build_orders(["A", "shirt-m", "shirt-l"], quantity=[2, 1, 1], price=[1.5, 10, 12])
    shop.load(catalog, order.assign(session_id="#1001", customer_id="ann", timestamp="2026-03-01T10:00:00.5+01:00"))
    rows = shop.query("""
        MATCH (c:Customer)-[:PLACED]->(o:Order)-[line:CONTAINS]->(p:Product)
        RETURN c.id =~ '[0-9a-f]{32}', o.id, o.source, o.time, o.total, p.id, line.quantity, line.price ORDER BY p.id
    """)
    header = [True, "#1001", "plain", datetime(2026, 3, 1, 9, 0, 0, 500_000, UTC), 25]
    assert rows.values.tolist() == [[*header, "A", 2, 1.5], [*header, "shirt", 2, 11]]


def test_unknown_values_are_absent_properties(shop, graph):
    shop.load(build_orders("A", session_id="not an order number"))
    (row,) = graph.execute_read("MATCH (o:Order)-[r]-() RETURN keys(o) AS order_keys, keys(r) AS line_keys")
    assert [key for key in row["order_keys"] if not key.startswith("pkgraph")] == ["source"]
    assert row["line_keys"] == ["quantity"]


def test_oversized_order_has_node_and_view_session_has_none(shop):
    product_ids = [f"p{index}" for index in range(201)]
    shop.load(build_orders(product_ids), build_orders(product_ids[:2], first=1, event="view"))
    assert read_baskets(shop) == {"s0": "".join(sorted(product_ids))}


def test_later_load_writes_only_new_and_changed_orders(shop, graph):
    shop.load(CATALOG, ORDERS)
    graph.execute_write("MATCH (o:Order)-[r]-() SET o.note = 'custom', r.is_initial = true")
    edited_order = build_orders("ABC", first=3, customer_id="ann", timestamp="2026-03-03", status="paid")
    new_order = build_orders("B", first=4, timestamp="2026-03-04", status="paid")
    shop.load(pd.concat([ORDERS[ORDERS["session_id"] != "s3"], edited_order, new_order]))
    assert read_baskets(shop) == {"s1": "AB", "s2": "BC", "s3": "ABC", "s4": "B"}
    orders = shop.query("""
        MATCH (o:Order) RETURN o.note IS NOT NULL, COUNT { (o)-[{is_initial: true}]-() }, COUNT { ()-[:PLACED]->(o) }
        ORDER BY o.id
    """)
    assert orders.values.tolist() == [[True, 3, 1], [True, 3, 1], [True, 0, 1], [False, 0, 0]]


def test_cancellation_deletes_order_and_its_only_customer(shop):
    shop.load(CATALOG, ORDERS)
    shop.load(ORDERS[ORDERS["session_id"] == "s2"].assign(status="cancelled"), force=True)
    assert read_baskets(shop) == {"s1": "AB", "s3": "AC"}
    assert read_status(shop)["customers"] == 1


def test_stock_load_does_not_compare_orders(shop, monkeypatch):
    shop.load(CATALOG, ORDERS)
    monkeypatch.setattr(order_nodes, "write_order_nodes", lambda *_, **__: pytest.fail("The load compared orders."))
    shop.load(pd.DataFrame({"product_id": ["A"], "in_stock": ["no"]}))
    assert len(read_baskets(shop)) == 3


def test_repeated_load_completes_crashed_order_writes(shop, graph, monkeypatch):
    monkeypatch.setattr(edge_lists, "EDGES_PER_TRANSACTION", 1)
    with crash_after_statement("CONTAINS {"):
        shop.load(CATALOG, ORDERS)
    assert read_baskets(shop) == {"s3": "AC"}
    shop.load(CATALOG, ORDERS)
    assert read_baskets(shop) == {"s1": "AB", "s2": "BC", "s3": "AC"}
    assert graph.execute_read("MATCH ()-[r:PLACED]->() RETURN count(r) AS count") == [{"count": 3}]


def test_undoing_crashed_load_restores_lines_of_deleted_product(shop):
    shop.load(ORDERS)
    with crash_after_statement("'keys': ['A']"):
        shop.load(build_aliases(A="B"))
    assert read_baskets(shop)["s3"] == "C"
    shop.forget(load=2)
    assert read_baskets(shop) == {"s1": "AB", "s2": "BC", "s3": "AC"}


@pytest.mark.parametrize(
    ("options", "expected_baskets"),
    [
        pytest.param({"customers": "ann"}, {"s2": "BC"}, id="customer"),
        pytest.param({"before": "2026-03-03"}, {"s3": "AC"}, id="before"),
        pytest.param({"load": 2}, {"s1": "AB"}, id="load"),
    ],
)
def test_forget_deletes_orders_and_customers(shop, options, expected_baskets):
    shop.load(CATALOG, ORDERS[:2])
    shop.load(ORDERS)
    shop.forget(**options)
    assert read_baskets(shop) == expected_baskets
    assert read_status(shop)["customers"] == 1


def test_forgotten_nodes_with_user_edges_keep_no_property(shop, graph):
    shop.load(CATALOG, ORDERS)
    graph.execute_write("MATCH (c)-[:PLACED]->(o {id: 's2'}) CREATE (c)<-[:ABOUT]-(:Ticket)-[:ABOUT]->(o)")
    shop.forget(customers="zoe")
    rows = graph.execute_read("MATCH (:Ticket)-->(n) RETURN labels(n) AS labels, properties(n) AS properties")
    assert rows == [{"labels": ["PkgFormer"], "properties": {"pkgraph": True}}] * 2


def test_users_orders_and_customers_are_never_changed(shop, graph):
    graph.execute_write("CREATE (:Customer {id: 7})-[:PLACED]->(:Order {id: 's1', time: 'noon'}), (:Customer {id: 7})")
    shop.load(CATALOG, ORDERS[:2])
    graph.execute_write("""
        MATCH (own:Order {time: 'noon'}), (p:Product {id: 'A'}), (c:Customer {pkgraph: true})
        CREATE (own)-[:CONTAINS]->(p), (:Customer {id: c.id})
    """)
    user_graph = graph.execute_read(USER_GRAPH_QUERY)
    shop.load(ORDERS)
    shop.forget(customers="ann")
    assert graph.execute_read(USER_GRAPH_QUERY) == user_graph
    assert read_status(shop)[["orders", "customers"]].tolist() == [1, 1]


def test_load_succeeds_with_warning_if_users_constraint_rejects_orders(shop, graph, caplog):
    graph.execute_write("CREATE CONSTRAINT own_orders FOR (o:Order) REQUIRE o.source IS UNIQUE")
    try:
        shop.load(CATALOG, ORDERS)
    finally:
        graph.execute_write("DROP CONSTRAINT own_orders")
    assert "A constraint of this database rejects" in caplog.text
    assert len(read_edges(shop)) == 6
    assert read_status(shop)["orders from"] == "no date: the newest 0 of 3 have nodes"


def test_line_limit_keeps_newest_whole_orders_and_status_reports_first_day(shop, monkeypatch):
    monkeypatch.setattr(order_nodes, "MAX_ORDER_LINES", 5)
    shop.load(CATALOG, ORDERS[:4])
    assert "orders from" not in read_status(shop)
    shop.load(ORDERS)
    assert read_baskets(shop) == {"s2": "BC", "s3": "AC"}
    assert read_status(shop)["orders from"] == "2026-03-02: the newest 2 of 3 have nodes"


def test_server_limit_reduces_orders_and_still_takes_the_lists(shop, graph, monkeypatch, caplog):
    caplog.set_level("INFO", "pkgraph")
    orders = build_orders(*["AB", "CD", "EF"] * 20)
    orders["timestamp"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(orders.index // 2, unit="D")
    monkeypatch.setenv("PKGRAPH_MAX_EDGES", "100")
    shop.load(build_catalog(*"ABCDEF"), orders)
    initial_order_count = len(read_baskets(shop))
    assert f"the newest {initial_order_count} of 60 orders" in caplog.text

    shop.train("evidence")
    shop.complete("complement")
    order_ids = set(read_baskets(shop))
    assert read_edges(shop, "INFERRED_COMPLEMENT", "rank")
    assert graph.execute_read("MATCH ()-[r]->() RETURN count(r) AS count")[0]["count"] <= 100
    assert 0 < len(order_ids) < initial_order_count
    assert order_ids == {f"s{index}" for index in range(60 - len(order_ids), 60)}


def test_migration_resumes_after_crash_and_changes_nothing_else(shop, graph, monkeypatch):
    shop.load(CATALOG, ORDERS)
    expected_dump = dump_graph(graph)
    graph.execute_write("MATCH (n:Order|Customer) DETACH DELETE n")
    graph.execute_write("MATCH (record:PkgShop) REMOVE record.orders")
    monkeypatch.setattr(edge_lists, "EDGES_PER_TRANSACTION", 1)
    with crash_after_statement("CONTAINS {"):
        shop.status()
    assert read_status(shop)["orders"] == 3
    assert dump_graph(graph) == expected_dump
