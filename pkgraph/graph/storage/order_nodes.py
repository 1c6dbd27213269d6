"""The projection of the stored sessions to Order and Customer nodes, with their PLACED and CONTAINS edges.

An order's node, edges and digest are written in one transaction. So a load compares only digests, and reads no edge.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pkgraph import cypher
from pkgraph.errors import ConstraintError
from pkgraph.graph import capacity, edge_lists, nodes, order_graph, schema
from pkgraph.graph.client import LIST_LOCK_NAME, GraphClient, Statement
from pkgraph.graph.order_graph import GraphSize
from pkgraph.graph.schema import CONTAINS, CUSTOMER, ORDER, PLACED, EdgeType, NodeType
from pkgraph.ingest.workspace import Workspace
from pkgraph.progress import format_count, log_info, log_warning, show_progress

MAX_ORDER_LINES = 5_000_000
LINES_PER_IMPORT_FILE = 1_000_000
ORDER_WRITE_COST = 4  # the work of writing an order's node and PLACED edge, in CONTAINS edges

_DIGEST_SCHEMA = pa.schema({ORDER.key: pa.string(), "pkgraph_digest": pa.int64()})
_LINE_COLUMNS_SQL = "key AS source, product_id AS target, quantity, price"


def compute_planned_size(workspace: Workspace) -> GraphSize:
    """Return the size of the orders' subgraph that `workspace` gives on a server with no limit."""
    orders_sql = _select_newest_orders(workspace, {})
    (sizes,) = workspace.fetch_rows(f"SELECT max(cumulative_nodes), max(cumulative_edges) FROM {orders_sql}")
    return {"nodes": sizes[0] or 0, "edges": sizes[1] or 0}


def list_import_nodes(workspace: Workspace) -> dict[NodeType, pa.Table]:
    """Return the Order and Customer nodes of `workspace` for an offline import."""
    orders_sql = _select_newest_orders(workspace, {})
    order_columns = f"key AS {ORDER.key}, digest AS pkgraph_digest, id, source, time, total"
    return {
        ORDER: workspace.fetch_arrow(f"SELECT {order_columns} FROM {orders_sql} ORDER BY session"),
        CUSTOMER: workspace.fetch_arrow(
            f"SELECT DISTINCT customer AS id, house_account FROM {orders_sql} WHERE customer NOT NULL ORDER BY id"
        ),
    }


def iter_import_edges(workspace: Workspace) -> Iterator[tuple[EdgeType, pa.Table]]:
    """Yield the edges of `list_import_nodes` in batches. No other query may use `workspace` until the last one."""
    orders_sql = _select_newest_orders(workspace, {})
    placed_sql = f"SELECT customer AS source, key AS target FROM {orders_sql} WHERE customer NOT NULL ORDER BY session"
    yield PLACED, workspace.fetch_arrow(placed_sql)
    # An order's edges are adjacent in the store, so that expanding it reads few pages.
    lines_sql = f"SELECT {_LINE_COLUMNS_SQL} FROM order_lines SEMI JOIN {orders_sql} USING (session) ORDER BY session"
    for lines in workspace.iter_batches(lines_sql, LINES_PER_IMPORT_FILE):
        yield CONTAINS, lines


def write_order_nodes(graph: GraphClient, workspace: Workspace, is_external: bool) -> None:
    """Make the graph's orders equal to the newest ones of the workspace, writing only those that differ.

    Args:
        graph: The database client, under the writer lock. It has a node for each product of `workspace`.
        workspace: A workspace that has all source tables.
        is_external: Whether the server is the user's own, and so may have size limits.
    """
    shop_record = schema.read_shop_record(graph)
    if shop_record and shop_record.order_count is None:
        schema.create_order_schema(graph)  # a graph of format 1 lacks it
    orders_sql = _select_newest_orders(workspace, capacity.read_order_quota(graph) if is_external else {})
    workspace.create_table("stored_orders", "key TEXT, digest BIGINT", [])
    for page in nodes.iter_node_pages(graph, ORDER, _DIGEST_SCHEMA):
        workspace.execute_with_batch(page, "INSERT INTO stored_orders FROM batch")
    obsolete_keys = workspace.fetch_column(f"SELECT key FROM stored_orders ANTI JOIN {orders_sql} USING (key)")
    nodes.delete_nodes(graph, ORDER, obsolete_keys)  # first, to free the capacity for the new orders

    # Both tables are sorted, so that reading one batch skips the other row groups.
    workspace.execute(f"""
        CREATE OR REPLACE TABLE changed_orders AS
        SELECT *, (sum(line_count + {ORDER_WRITE_COST}) OVER (ORDER BY cumulative_lines))::BIGINT
            // {edge_lists.EDGES_PER_TRANSACTION} AS batch_index
        FROM {orders_sql} ANTI JOIN stored_orders USING (key, digest) ORDER BY cumulative_lines;

        CREATE OR REPLACE TABLE changed_order_lines AS
        SELECT batch_index, {_LINE_COLUMNS_SQL}
        FROM order_lines JOIN (SELECT session, batch_index FROM changed_orders) USING (session)
        ORDER BY batch_index, session
    """)
    rejected_keys = _write_changed_orders(graph, workspace)
    workspace.execute("DROP TABLE stored_orders; DROP TABLE changed_orders; DROP TABLE changed_order_lines")
    order_graph.delete_orders(graph, rejected_keys)
    record_order_count(graph, workspace)


def record_order_count(graph: GraphClient, workspace: Workspace) -> None:
    """Store the number of orders of `workspace` in the shop record, and log a note if some have no node in `graph`."""
    workspace.require("order_nodes")
    order_count = workspace.fetch_value("SELECT count(*) FROM order_nodes")
    graph.execute_write(cypher.load_query("write/shop/update_record"), properties={"orders": order_count})
    coverage = order_graph.read_order_coverage(graph)
    if coverage.order_count < order_count:
        day_clause = f", from {coverage.first_day}" if coverage.first_day else ""
        log_info(
            f"The graph has Order nodes for the newest {coverage.order_count:,} of {format_count(order_count, 'order')}"
            f"{day_clause}. The limits are {MAX_ORDER_LINES:,} order lines and the server's own. "
            "Counts and training use every order."
        )


def _select_newest_orders(workspace: Workspace, quota: GraphSize) -> str:
    """Return a subquery for the newest rows of `order_nodes` that fit in MAX_ORDER_LINES and in `quota`."""
    workspace.require("order_lines", "order_nodes")
    limits = {"lines": MAX_ORDER_LINES, **quota}
    return f"(FROM order_nodes WHERE {' AND '.join(f'cumulative_{name} <= {limit}' for name, limit in limits.items())})"


def _write_changed_orders(graph: GraphClient, workspace: Workspace) -> list[str]:
    """Write `changed_orders`, newest first, and return the keys of those that a user's constraint kept unwritten."""
    batches = workspace.fetch_rows("SELECT batch_index, count(*) FROM changed_orders GROUP BY ALL ORDER BY ALL")
    with show_progress("Writing orders", sum(order_count for _, order_count in batches)) as advance_progress:
        for batch_index, order_count in batches:
            try:
                graph.execute_transaction(_build_batch_statements(workspace, batch_index))
            except ConstraintError as error:
                log_warning(f"A constraint of this database rejects pkgraph's orders, so some have no node. {error}")
                return workspace.fetch_column(f"SELECT key FROM changed_orders WHERE batch_index >= {batch_index}")
            advance_progress(order_count)
    return []


def _build_batch_statements(workspace: Workspace, batch_index: int) -> list[Statement]:
    """Return the statements that replace the nodes and edges of one batch of `changed_orders`."""
    batch_filter = f"WHERE batch_index = {batch_index}"
    orders = workspace.fetch_arrow(f"""
        SELECT key, digest, id, source, strftime(time, '%Y-%m-%dT%H:%M:%S.%fZ') AS time, total
        FROM changed_orders {batch_filter}
    """)
    customers = workspace.fetch_arrow(f"""
        SELECT customer AS id, house_account, list(key) AS order_keys
        FROM changed_orders {batch_filter} AND customer NOT NULL GROUP BY ALL
    """)
    lines = workspace.fetch_arrow(f"SELECT * EXCLUDE (batch_index) FROM changed_order_lines {batch_filter}")
    order_columns = orders.to_pydict()
    order_indices = pc.index_in(lines["source"], orders["key"]).to_numpy()
    return [
        # The next command waits for this lock, so it cannot miss the last commit of a killed one.
        (cypher.load_query("write/locks/acquire"), {"name": LIST_LOCK_NAME}),
        (cypher.load_query("write/orders/upsert"), order_columns),
        (cypher.load_query("write/orders/link_customers"), {"customers": customers.to_pylist()}),
        edge_lists.build_create_statement(CONTAINS, order_columns["key"], order_indices, lines),
    ]
