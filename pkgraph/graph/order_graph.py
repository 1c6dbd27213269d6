"""Measurement and deletion of pkgraph's Order and Customer nodes. `storage.order_nodes` writes them."""

from dataclasses import dataclass

import pandas as pd

from pkgraph import cypher
from pkgraph.graph import nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import CUSTOMER, ORDER

GraphSize = dict[str, int]  # a count of "nodes" and of "edges"


@dataclass(frozen=True)
class OrderCoverage:
    """The part of the stored orders that has nodes.

    Attributes:
        order_count: The number of Order nodes.
        customer_count: The number of Customer nodes.
        first_day: The UTC date of the oldest Order node, or None if none has a time.
    """

    order_count: int
    customer_count: int
    first_day: str | None


def read_order_coverage(graph: GraphClient) -> OrderCoverage:
    """Return the node counts and the first day of the orders in `graph`."""
    return OrderCoverage(**graph.execute_read(cypher.load_query("read/orders/coverage"))[0])


def read_order_graph_size(graph: GraphClient) -> GraphSize:
    """Return the number of Order and Customer nodes in `graph`, and of their edges."""
    return graph.execute_read(cypher.load_query("read/orders/size"))[0]


def delete_orders(graph: GraphClient, keys: list[str]) -> None:
    """Delete the Order nodes with `keys`, and then every Customer node that has no order."""
    nodes.delete_nodes(graph, ORDER, keys)
    (row,) = graph.execute_read(cypher.load_query("read/orders/orphaned_customers"))
    nodes.delete_nodes(graph, CUSTOMER, row["ids"])


def evict_oldest_orders(graph: GraphClient, max_size: GraphSize) -> int:
    """Delete the oldest Order nodes until the others fit in `max_size`.

    Args:
        graph: The database client, under the writer lock.
        max_size: The limit for each element that has one, which includes the Customer nodes and all edges.

    Returns:
        The number of deleted orders.
    """
    (row,) = graph.execute_read(cypher.load_query("read/orders/newest_first"))
    orders = pd.DataFrame(row["rows"], columns=["key", "customer", "edges"])
    orders["nodes"] = 1 + (orders["customer"].notna() & ~orders["customer"].duplicated())
    is_evicted = (orders[list(max_size)].cumsum() > pd.Series(max_size)).any(axis="columns")
    delete_orders(graph, orders["key"][is_evicted].tolist())
    return int(is_evicted.sum())
