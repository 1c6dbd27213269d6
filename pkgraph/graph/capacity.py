"""A server's size limits. Order and Customer nodes use only the capacity that all other data leaves."""

from urllib.parse import urlsplit

from pkgraph import cypher, resources
from pkgraph.errors import StateError
from pkgraph.graph import order_graph
from pkgraph.graph.client import GraphClient
from pkgraph.graph.order_graph import GraphSize
from pkgraph.progress import format_count, log_info

LIMIT_VARIABLES = {"nodes": "PKGRAPH_MAX_NODES", "edges": "PKGRAPH_MAX_EDGES"}
AURA_DOMAIN = ".databases.neo4j.io"
AURA_FREE_LIMITS = {"nodes": 200_000, "edges": 400_000}
# Orders fill the graph up to this share of a limit. The rest is for writes that reserve nothing, such as a new rule's.
MAX_ORDER_FILL_RATIO = 0.9


def reserve_capacity(
    graph: GraphClient, growth: GraphSize, advice: str, planned_order_size: GraphSize | None = None
) -> None:
    """Check a planned write against the server's limits, evict the Order nodes that it displaces, and log the size.

    Args:
        graph: The database client, under the writer lock.
        growth: What the write adds, apart from orders.
        advice: A sentence for the error message that says how to write less.
        planned_order_size: The size of the orders' subgraph after the write if it had no limit. None for unchanged.

    Raises:
        StateError: A limit would be exceeded even with no Order node.
    """
    current_size = _read_graph_size(graph)
    limits = _get_limits(graph, current_size)
    stored_order_size = order_graph.read_order_graph_size(graph)
    base_size = {
        element: count - stored_order_size[element] + growth.get(element, 0) for element, count in current_size.items()
    }
    for element, limit in limits.items():
        if base_size[element] > max(limit, current_size[element] - stored_order_size[element]):
            raise StateError(
                f"The graph would hold {_describe_size(base_size)}, and the server's limit is taken to be {limit:,} "
                f"{element}, so nothing was written. {advice} If the limit is higher, set {LIMIT_VARIABLES[element]} "
                "to it, or to 0 for none."
            )
    quota = _compute_quota(limits, base_size)
    if any(stored_order_size[element] > count for element, count in quota.items()):
        evicted_nodes = format_count(order_graph.evict_oldest_orders(graph, quota), "Order node")
        log_info(f"Deleted the oldest {evicted_nodes} to stay within the server's limit. Their sessions stay stored.")
    planned_size = {
        element: base_size[element] + min(count, quota.get(element, count))
        for element, count in (planned_order_size or stored_order_size).items()
    }
    variables = " and ".join(LIMIT_VARIABLES.values())
    log_info(f"The graph will hold {_describe_size(planned_size)}. If the server has a limit, set {variables}.")


def read_order_quota(graph: GraphClient) -> GraphSize:
    """Return the maximum size of the orders' subgraph in `graph`, for each element that the server limits."""
    current_size = _read_graph_size(graph)
    if not (limits := _get_limits(graph, current_size)):
        return {}
    order_size = order_graph.read_order_graph_size(graph)
    return _compute_quota(limits, {element: count - order_size[element] for element, count in current_size.items()})


def _read_graph_size(graph: GraphClient) -> GraphSize:
    return graph.execute_read(cypher.load_query("read/shop/graph_size"))[0]


def _get_limits(graph: GraphClient, current_size: GraphSize) -> GraphSize:
    """Return the limit of each element that has one.

    No query returns Aura's tier, so an Aura database within the free tier's limits is assumed to have them.
    """
    is_aura = (urlsplit(graph.config.uri).hostname or "").endswith(AURA_DOMAIN)
    is_free_tier = is_aura and all(current_size[element] <= limit for element, limit in AURA_FREE_LIMITS.items())
    limits = {}
    for element, variable in LIMIT_VARIABLES.items():
        limit = resources.read_integer_setting(variable)
        if limit is None and is_free_tier:
            limit = AURA_FREE_LIMITS[element]
        if limit:
            limits[element] = limit
    return limits


def _compute_quota(limits: GraphSize, base_size: GraphSize) -> GraphSize:
    return {
        element: max(int(MAX_ORDER_FILL_RATIO * limit) - base_size[element], 0) for element, limit in limits.items()
    }


def _describe_size(size: GraphSize) -> str:
    return f"about {size['nodes']:,} nodes and {size['edges']:,} edges"
