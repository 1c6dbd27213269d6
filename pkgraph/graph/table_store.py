"""Tables stored in the graph as Parquet, for rows that no Cypher query reads. An edge a row would cost far more."""

import io
from collections.abc import Mapping, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pkgraph import cypher
from pkgraph.graph import nodes
from pkgraph.graph.client import GraphClient, Statement
from pkgraph.graph.schema import STORED_TABLE

MAX_PART_BYTES = 1_000_000


def list_tables(graph: GraphClient) -> set[str]:
    """Return the names of all stored tables."""
    return {key.rpartition("#")[0] for key in nodes.read_node_keys(graph, STORED_TABLE)}


def read_table(graph: GraphClient, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame | None:
    """Read a table as a frame. The caller holds the lock under which the table is written.

    Args:
        graph: The database client.
        name: The name of the table.
        columns: The columns to read, or None for all. Named text columns are read as categoricals, which is faster.

    Returns:
        The table, or None if it does not exist.
    """
    content = _read_bytes(graph, name)
    if not content:
        return None
    if columns is None:
        return pd.read_parquet(io.BytesIO(content))
    return (
        pq.ParquetFile(pa.BufferReader(content), read_dictionary=columns).read(columns).to_pandas(ignore_metadata=True)
    )


def read_arrow_table(graph: GraphClient, name: str) -> pa.Table:
    """Read the existing table `name` with its Parquet types."""
    return pq.read_table(pa.BufferReader(_read_bytes(graph, name)))


def write_tables(graph: GraphClient, tables: Mapping[str, pd.DataFrame | None]) -> None:
    """Replace tables in one transaction.

    Args:
        graph: The database client.
        tables: The new content of each table, or None to delete it.
    """
    if tables:
        graph.execute_transaction(build_statements(tables))


def build_statements(tables: Mapping[str, pd.DataFrame | None]) -> list[Statement]:
    """Return the statements of `write_tables`, for a caller that adds them to a larger transaction."""
    statements: list[Statement] = []
    for name, table in tables.items():
        content = b"" if table is None else table.to_parquet(index=False, compression="zstd")
        parts = [content[start : start + MAX_PART_BYTES] for start in range(0, len(content), MAX_PART_BYTES)]
        statements.append((cypher.load_query("write/tables/delete"), {"name": name}))
        statements.append((cypher.load_query("write/tables/create"), {"name": name, "parts": parts}))
    return statements


def _read_bytes(graph: GraphClient, name: str) -> bytes:
    return b"".join(part["bytes"] for part in graph.execute_read(cypher.load_query("read/tables/table"), name=name))
