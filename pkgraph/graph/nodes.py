"""Batched reads and writes of nodes."""

from collections.abc import Iterator

import pyarrow as pa

from pkgraph import cypher
from pkgraph.data.arrow import build_arrow_table
from pkgraph.errors import StateError
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import RELATIONSHIP_TYPE_NAMES, NodeType, count_nodes

MAX_BATCH_ROWS = 10_000
MAX_BATCH_BYTES = 8_000_000
DELETE_BATCH_SIZE = 500


def iter_node_pages(graph: GraphClient, node_type: NodeType, schema: pa.Schema) -> Iterator[pa.Table]:
    """Read pkgraph's nodes of one type with keyset pagination.

    Args:
        graph: The database.
        node_type: The type of the nodes.
        schema: The properties to read. The first must be the key.

    Yields:
        Tables of at most MAX_BATCH_ROWS nodes, in key order.
    """
    query = cypher.load_query("read/nodes/page", **node_type.identifiers)
    last_key = ""
    while rows := graph.execute_read(query, names=schema.names, after=last_key, limit=MAX_BATCH_ROWS)[0]["rows"]:
        yield build_arrow_table(rows, schema)
        last_key = rows[-1][0]


def read_nodes(graph: GraphClient, node_type: NodeType, schema: pa.Schema) -> pa.Table:
    """Return the properties in `schema`, which starts with the key, for all nodes of `node_type` in key order."""
    return pa.concat_tables([schema.empty_table(), *iter_node_pages(graph, node_type, schema)])


def read_string_properties(graph: GraphClient, node_type: NodeType, *property_names: str) -> pa.Table:
    """Return the key and the string properties `property_names` of all nodes of `node_type`."""
    return read_nodes(graph, node_type, pa.schema([(name, pa.string()) for name in (node_type.key, *property_names)]))


def read_node_keys(graph: GraphClient, node_type: NodeType) -> list[str]:
    """Return the sorted keys of all nodes of `node_type`."""
    return list(read_string_properties(graph, node_type)[0].to_pylist())


def check_key_conflicts(graph: GraphClient, node_type: NodeType, required_keys: set[str]) -> None:
    """Check, before a write, that only pkgraph's own nodes of `node_type` have any of `required_keys`.

    Raises:
        StateError: A node that pkgraph did not write has one of the keys.
    """
    unowned_keys = graph.execute_read(cypher.load_query("read/nodes/unowned_keys", **node_type.identifiers))[0]["keys"]
    if conflicts := [key for key in unowned_keys if isinstance(key, str) and key in required_keys]:
        raise StateError(
            f"The graph has a {node_type.label} with {node_type.key} {conflicts[0]!r} that pkgraph did not write, and "
            "it will not change that node. Delete it or give it another label, then load again."
        )


def upsert_nodes(graph: GraphClient, node_type: NodeType, table: pa.Table) -> None:
    """Create or update nodes.

    Args:
        graph: The database.
        node_type: The type of the nodes.
        table: One row for each node. A null removes its property, and properties without a column are unchanged.
    """
    query_name = "write/nodes/upsert"
    if table.num_rows and not count_nodes(graph, node_type):  # no node to match, and no property to remove
        table = table.select([name for name in table.column_names if table[name].null_count < table.num_rows])
        query_name = "write/nodes/create"
    query = cypher.load_query(query_name, **node_type.identifiers)
    batch_size = min(MAX_BATCH_ROWS, MAX_BATCH_BYTES * table.num_rows // max(table.nbytes, 1) + 1)
    for batch in table.to_batches(batch_size):
        graph.execute_write(query, rows=batch.to_pylist())


def delete_nodes(graph: GraphClient, node_type: NodeType, keys: list[str]) -> None:
    """Delete the nodes with `keys` and pkgraph's edges on them. A node with a user's edge is relabelled PkgFormer."""
    query = cypher.load_query("write/nodes/delete", **node_type.identifiers)
    for start in range(0, len(keys), DELETE_BATCH_SIZE):
        graph.execute_write(query, keys=keys[start : start + DELETE_BATCH_SIZE], types=RELATIONSHIP_TYPE_NAMES)
