"""Synchronize the graph's observed edges with the workspace's derived tables."""

from collections.abc import Iterator

import pyarrow as pa

from pkgraph.graph import edge_lists, nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import CATEGORY_PARENT, LED_TO, SELLS_WITH, VARIANT_PARENT, EdgeType
from pkgraph.ingest.workspace import Workspace
from pkgraph.progress import show_progress
from pkgraph.relations import RELATIONS

_RELATION_EDGE_TYPES = {
    name: EdgeType.from_relation(relation, is_inferred=False) for name, relation in RELATIONS.items()
}
# The derived table of each edge type. It has `source`, `target` and the edge's properties.
EDGE_TABLES = {
    "complement_edges": _RELATION_EDGE_TYPES["complement"],
    **{f"observed_{name}": edge_type for name, edge_type in _RELATION_EDGE_TYPES.items() if name != "complement"},
    "category_parents": CATEGORY_PARENT,
    "variant_parents": VARIANT_PARENT,
    "category_pairs": SELLS_WITH,
    "search_outcomes": LED_TO,
}


def count_observed_edges(workspace: Workspace) -> int:
    """Return the number of observed edges of all types that `workspace` derives."""
    workspace.require(*EDGE_TABLES)
    return sum(workspace.fetch_value(f"SELECT count(*) FROM {table}") for table in EDGE_TABLES)


def iter_edge_tables(workspace: Workspace) -> Iterator[tuple[EdgeType, pa.Table]]:
    """Yield each observed edge type with its edges, sorted by source and target."""
    workspace.require(*EDGE_TABLES)
    for table, edge_type in EDGE_TABLES.items():
        yield edge_type, workspace.fetch_arrow(f"FROM {table} ORDER BY source, target")


def write_observed_edges(graph: GraphClient, workspace: Workspace) -> None:
    """Replace the edge lists in `graph` that differ from those that `workspace` derives."""
    workspace.require(*EDGE_TABLES)
    source_types = {edge_type.source for edge_type in EDGE_TABLES.values()}
    keys_by_type = {node_type: nodes.read_node_keys(graph, node_type) for node_type in source_types}
    for table, edge_type in EDGE_TABLES.items():
        workspace.execute(f"CREATE OR REPLACE TABLE stored_edges AS FROM {table} LIMIT 0")
        source_keys = keys_by_type[edge_type.source]
        for batch in edge_lists.read_edge_lists(graph, edge_type, source_keys, workspace.get_schema(table)):
            workspace.execute_with_batch(batch, "INSERT INTO stored_edges FROM batch")
        workspace.execute(f"""
            CREATE OR REPLACE TABLE changed_sources AS
            SELECT source FROM (FROM {table} EXCEPT ALL FROM stored_edges)
            UNION SELECT source FROM (FROM stored_edges EXCEPT ALL FROM {table})
        """)
        sources = workspace.fetch_column("FROM changed_sources ORDER BY source")
        edges = workspace.fetch_arrow(f"FROM {table} SEMI JOIN changed_sources USING (source) ORDER BY source, target")
        with show_progress(f"Writing {edge_type.type}", edges.num_rows) as advance_progress:
            edge_lists.replace_edge_lists(graph, edge_type, sources, edges, advance_progress)
