"""Reads and writes of edges as adjacency lists. A table has `source`, `target` and then the edge properties."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pkgraph import cypher
from pkgraph.data.arrow import build_arrow_table
from pkgraph.graph.client import LIST_LOCK_NAME, GraphClient, Statement
from pkgraph.graph.schema import EdgeType

MAX_PAGE_LISTS = 2_000
MAX_PAGE_EDGES = 100_000  # a page is one record, which must fit in a transaction's memory
EDGES_PER_TRANSACTION = 30_000


def count_edges(graph: GraphClient, edge_type: EdgeType) -> int:
    """Return the number of relationships with the type of `edge_type`, from Neo4j's count store."""
    return int(graph.execute_read(cypher.load_query("read/edges/count", type=edge_type.type))[0]["count"])


def paginate_sources(graph: GraphClient, edge_type: EdgeType, sources: Sequence[str]) -> Iterator[Sequence[str]]:
    """Split `sources` into pages of at most MAX_PAGE_LISTS lists and about MAX_PAGE_EDGES edges of `edge_type`."""
    page_size = MAX_PAGE_LISTS
    if len(sources) > 1 and count_edges(graph, edge_type) > MAX_PAGE_EDGES:
        (row,) = graph.execute_read(cypher.load_query("read/edges/max_list_length", **edge_type.identifiers))
        page_size = min(page_size, MAX_PAGE_EDGES // max(row["length"], 1) + 1)
    return (sources[start : start + page_size] for start in range(0, len(sources), page_size))


def read_edge_lists(
    graph: GraphClient, edge_type: EdgeType, sources: Sequence[str], schema: pa.Schema
) -> Iterator[pa.Table]:
    """Read the edges of some source nodes.

    Args:
        graph: The database.
        edge_type: The type of the edges.
        sources: The keys of the source nodes.
        schema: `source`, `target` and the edge properties to read.

    Yields:
        One table for each page of sources, or none if the graph has no edge of the type.
    """
    if not count_edges(graph, edge_type):
        return
    property_expressions = "".join(f", r.{name}" for name in schema.names[2:])
    query = cypher.load_query("read/edges/lists", **edge_type.identifiers, values=property_expressions)
    for page in paginate_sources(graph, edge_type, sources):
        yield build_arrow_table(graph.execute_read(query, sources=page)[0]["rows"], schema)


def replace_edge_lists(
    graph: GraphClient,
    edge_type: EdgeType,
    sources: Sequence[str],
    table: pa.Table,
    advance: Callable[[int], None] = lambda _: None,
    new_ranks: Sequence[list[int]] | None = None,
) -> None:
    """Replace the edges of some source nodes. Each node's list is replaced within one transaction.

    Args:
        graph: The database.
        edge_type: The type of the edges.
        sources: The keys of the source nodes. One that has no row in `table` loses its edges.
        table: The new edges. Every `source` must be in `sources`.
        advance: A progress callback, called with the number of edges in each transaction.
        new_ranks: For each source, the new `rank` of each existing edge in order of rank, or 0 to delete it. The edges
            of `table` are then added to those that remain. None deletes every existing edge.
    """
    if not len(sources):
        return
    _increment_list_version(graph, edge_type, is_writing=True)
    stored_edge_count = count_edges(graph, edge_type)
    delete_query = cypher.load_query("write/edges/delete", **edge_type.identifiers)
    rerank_query = cypher.load_query("write/edges/rerank", **edge_type.identifiers)
    lock_statement = (cypher.load_query("write/locks/acquire"), {"name": LIST_LOCK_NAME})

    source_indices = pc.index_in(table["source"], pa.array(sources, pa.string())).to_numpy()
    row_order = np.argsort(source_indices, kind="stable")
    row_offsets = np.searchsorted(source_indices[row_order], np.arange(len(sources) + 1))
    visited_edge_count = stored_edge_count if new_ranks is None else sum(map(len, new_ranks))
    for start, stop in _split_sources(row_offsets, visited_edge_count):
        row_indices = row_order[row_offsets[start] : row_offsets[stop]]
        batch_sources = sources[start:stop]
        statements: list[Statement] = []
        if new_ranks is not None:
            statements.append((rerank_query, {"sources": batch_sources, "new_ranks": new_ranks[start:stop]}))
        elif stored_edge_count:
            statements.append((delete_query, {"sources": batch_sources}))
        if len(row_indices):
            batch_source_indices = source_indices[row_indices] - start
            statements.append(
                build_create_statement(edge_type, batch_sources, batch_source_indices, table.take(row_indices))
            )
        if statements:
            graph.execute_transaction([lock_statement, *statements])
        advance(len(row_indices))
    _increment_list_version(graph, edge_type, is_writing=False)


def _split_sources(row_offsets: np.ndarray, stored_edge_count: int) -> Iterator[tuple[int, int]]:
    """Return ranges of source indices that each create and delete about EDGES_PER_TRANSACTION edges."""
    source_count = len(row_offsets) - 1
    deletion_cost = 1 + stored_edge_count // source_count
    cumulative_cost = row_offsets + np.arange(source_count + 1) * deletion_cost
    starts = np.searchsorted(cumulative_cost, np.arange(0, cumulative_cost[-1], EDGES_PER_TRANSACTION))
    return pairwise(np.unique([*starts, source_count]).tolist())


def build_create_statement(
    edge_type: EdgeType, sources: Sequence[str], source_indices: np.ndarray, edges: pa.Table
) -> Statement:
    """Return the statement that creates edges between existing nodes.

    Args:
        edge_type: The type of the edges.
        sources: The keys of the source nodes.
        source_indices: For each row of `edges`, the index of its source in `sources`.
        edges: The new edges.
    """
    property_names = edges.column_names[2:]
    property_map = ", ".join(f"{name}: ${name}[i]" for name in property_names)
    targets = pc.unique(edges["target"])
    parameters = {
        "sources": sources,
        "targets": targets.to_pylist(),
        "source_indices": source_indices.tolist(),
        "target_indices": pc.index_in(edges["target"], targets).to_pylist(),
        **{name: edges[name].to_pylist() for name in property_names},
    }
    return cypher.load_query("write/edges/create", **edge_type.identifiers, values=property_map), parameters


def _increment_list_version(graph: GraphClient, edge_type: EdgeType, is_writing: bool) -> None:
    """Update the counter with which `GraphClient.read_consistent_lists` detects a concurrent write."""
    query = cypher.load_query("write/locks/increment_list_version")
    graph.execute_write(query, type=edge_type.type, writing=is_writing)
