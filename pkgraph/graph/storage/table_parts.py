"""Storage of the session tables and other large tables as Parquet, in parts of one node each.

A part's key is its SHA-256, so an unchanged part is not written again. The shop record lists the parts. A load replaces
those lists in one transaction, so the graph has all of its sessions or none. Changing this changes the graph's format.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pkgraph import cypher
from pkgraph.errors import BusyError, DamageError
from pkgraph.graph import nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import GRAPH_FORMAT_VERSION, TABLE_PART
from pkgraph.home import RESTORE_ADVICE
from pkgraph.ingest.workspace import Workspace
from pkgraph.progress import show_progress

# The property of the shop record that lists each table's parts.
PART_PROPERTIES = {
    "sessions": "session_parts",
    "lines": "line_parts",
    "session_copies": "copy_parts",
    "exports": "export_parts",
    "erasures": "erasure_parts",
    "catalog_sources": "source_parts",
}
SESSION_TABLES = ("sessions", "lines", "session_copies", "exports")
CATALOG_TABLES = ("erasures", "catalog_sources")  # those that a load needs even if it reads no session
ALL_TABLES = SESSION_TABLES + CATALOG_TABLES

ROWS_PER_PART = 245_760  # two of DuckDB's row groups
GRAPH_CHANGED_MESSAGE = "A load changed the graph while it was being read. Try again when it ends."


def read_parts(graph: GraphClient, workspace: Workspace, tables: Sequence[str] = ALL_TABLES) -> int:
    """Fill workspace tables from their stored parts.

    Args:
        graph: The database client.
        workspace: Its `tables` must be empty.
        tables: The names of the tables to read.

    Returns:
        The format version of the parts.

    Raises:
        BusyError: A concurrent load deleted a part.
        DamageError: A part does not match its checksum.
    """
    shop_properties = _read_shop_properties(graph)
    for table in tables:
        for key in shop_properties.get(PART_PROPERTIES[table], ()):
            rows = pq.read_table(pa.BufferReader(_read_part(graph, key)))
            workspace.execute_with_batch(rows, f"INSERT INTO {table} BY NAME FROM batch")
    return int(shop_properties["format"])


def verify_parts(graph: GraphClient) -> None:
    """Read every part, and raise DamageError if one does not match its checksum."""
    for key in nodes.read_node_keys(graph, TABLE_PART):
        _read_part(graph, key)


def write_parts(graph: GraphClient, workspace: Workspace, tables: Sequence[str] = ALL_TABLES) -> None:
    """Replace the stored parts of some tables, and delete the parts that no table lists.

    Args:
        graph: The database client, under the writer lock.
        workspace: Holds the new content of `tables`.
        tables: The names of the tables to write. The others keep their parts.
    """
    stored_keys = set(nodes.read_node_keys(graph, TABLE_PART))
    row_counts = {table: workspace.fetch_value(f"SELECT count(*) FROM {table}") for table in tables}
    new_properties: dict[str, Any] = {"format": GRAPH_FORMAT_VERSION}
    if "sessions" in row_counts:
        new_properties["sessions"] = row_counts["sessions"]
    with show_progress("Storing tables", sum(row_counts.values())) as advance_progress:
        for table in tables:
            part_keys = []
            for rows in workspace.iter_batches(f"FROM {table}", ROWS_PER_PART):
                part_keys.append(_write_part(graph, rows, stored_keys))
                advance_progress(rows.num_rows)
            new_properties[PART_PROPERTIES[table]] = part_keys
    shop_properties = _read_shop_properties(graph) | new_properties
    graph.execute_write(cypher.load_query("write/shop/update_record"), properties=new_properties)
    listed_keys = {key for name in PART_PROPERTIES.values() for key in shop_properties.get(name, ())}
    for key in stored_keys - listed_keys:
        nodes.delete_nodes(graph, TABLE_PART, [key])


def _read_shop_properties(graph: GraphClient) -> dict[str, Any]:
    (row,) = graph.execute_read(cypher.load_query("read/shop/record_properties"))
    (shop_properties,) = row.values()
    return dict(shop_properties)


def _read_part(graph: GraphClient, key: str) -> bytes:
    if not (rows := graph.execute_read(cypher.load_query("read/tables/part"), key=key)):
        raise BusyError(GRAPH_CHANGED_MESSAGE)
    content = bytes(rows[0]["bytes"])
    if hashlib.sha256(content).hexdigest() != key:
        raise DamageError(f"The database is damaged: a part of its sessions has the wrong checksum. {RESTORE_ADVICE}")
    return content


def _write_part(graph: GraphClient, rows: pa.Table, stored_keys: set[str]) -> str:
    """Store `rows` as a part unless its key is in `stored_keys`, and return the key."""
    stream = pa.BufferOutputStream()
    pq.write_table(rows, stream, compression="zstd", write_statistics=False)
    content = stream.getvalue().to_pybytes()
    key = hashlib.sha256(content).hexdigest()
    if key not in stored_keys:
        query = cypher.load_query("write/nodes/upsert", **TABLE_PART.identifiers)
        graph.execute_write(query, rows=[{"key": key, "bytes": content}])
    return key
