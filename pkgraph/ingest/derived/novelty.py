"""Decide whether a pair is observed or novel.

A pair is observed if an observed edge of any relation joins it in either direction, or if one order or view session
contains both products. The second condition matters because a large shop's weak pairs have no edge.
"""

import numpy as np

from pkgraph.data import sparse
from pkgraph.ingest.derived.pair_counting import SELECTED_PAIR_INPUTS, count_selected_pairs
from pkgraph.ingest.workspace import Workspace
from pkgraph.relations import RELATIONS, NodeType, Relation

# For each node type, a subquery with each node's `node_index` and `id`.
NODE_INDEX_SQL: dict[NodeType, str] = {
    "product": "(SELECT product_index AS node_index, id FROM products)",
    "word": "(SELECT word_index AS node_index, text AS id FROM words)",
    "category": "(SELECT category_index AS node_index, path AS id FROM categories)",
}
NODE_TABLES = ("products", "words", "categories")  # the tables that NODE_INDEX_SQL reads

_EVENTS_BY_RELATION = {"complement": "purchase", "co_view": "view"}


def build_observed_matrix(
    workspace: Workspace, relation: Relation, source_indices: np.ndarray, shape: tuple[int, int]
) -> sparse.Matrix:
    """Find all observed targets of the given sources.

    Args:
        workspace: The workspace to read.
        relation: The relation that determines the source and target node types.
        source_indices: The indices of the source nodes.
        shape: The total number of source nodes and of target nodes.

    Returns:
        A matrix [len(source_indices), targets] that is nonzero at the observed pairs.
    """
    workspace.require("all_baskets", *NODE_TABLES)
    edges = workspace.fetch_frame(f"""
        SELECT source_node.node_index AS source_index, target_node.node_index AS target_index
        FROM {_select_edge_pairs(workspace, relation)}
        JOIN {NODE_INDEX_SQL[relation.source]} AS source_node ON source_node.id = source
        JOIN {NODE_INDEX_SQL[relation.target]} AS target_node ON target_node.id = target
    """)
    observed_pairs = sparse.build_matrix(edges["source_index"], edges["target_index"], shape)[source_indices]
    for event in _get_session_events(relation).values():
        lines = workspace.fetch_arrays(f"SELECT session, product_index FROM all_baskets WHERE event = '{event}'")
        session_count = int(lines["session"].max(initial=0)) + 1
        sessions = sparse.build_matrix(lines["session"], lines["product_index"], (session_count, shape[1]))
        observed_pairs += sparse.transpose_csr(sessions)[source_indices] @ sessions
    return observed_pairs


def join_observed_counts(workspace: Workspace, relation: Relation, table: str) -> str:
    """Count the given pairs, and return a query that adds what is observed about each.

    Args:
        workspace: The workspace that holds `table`.
        relation: The relation of the pairs.
        table: A table with the node ids `source` and `target`.

    Returns:
        A query for the columns of `table`, `is_observed`, and the properties of the relation's observed edge. A pair
        with sessions and no edge has only `support` and `lift`. The query is valid until the next call.
    """
    workspace.require("products", *SELECTED_PAIR_INPUTS)
    edge_pairs = _select_edge_pairs(workspace, relation)
    own_edges = f"observed_{relation.name}"
    observed_pairs = f"FROM {edge_pairs}"
    edge_properties = f"FROM {own_edges}"
    for name, event in _get_session_events(relation).items():
        # The relation's own counts are needed even for a pair that another relation's edge joins.
        skipped_pairs = own_edges if name == relation.name else edge_pairs
        unlinked_pairs = f"(FROM {table} ANTI JOIN {skipped_pairs} USING (source, target))"
        session_pairs = _count_session_pairs(workspace, event, unlinked_pairs)
        observed_pairs += f" UNION SELECT source, target FROM {session_pairs}"
        if name == relation.name:
            edge_properties += f" UNION ALL BY NAME FROM {session_pairs} ANTI JOIN {own_edges} USING (source, target)"
    return f"""
        SELECT * REPLACE (is_observed IS NOT NULL AS is_observed) FROM {table}
        LEFT JOIN (SELECT *, true AS is_observed FROM ({observed_pairs})) USING (source, target)
        LEFT JOIN ({edge_properties}) USING (source, target)
    """


def _get_session_events(relation: Relation) -> dict[str, str]:
    """Return the event of each relation whose sessions can contain a pair of `relation`."""
    return _EVENTS_BY_RELATION if relation.source == relation.target else {}


def _select_edge_pairs(workspace: Workspace, relation: Relation) -> str:
    """Build the observed edges between the node types of `relation`, and return a subquery for their pairs."""
    node_types = (relation.source, relation.target)
    queries = []
    for name, other_relation in RELATIONS.items():
        if {other_relation.source, other_relation.target} != set(node_types):
            continue
        workspace.require(f"observed_{name}")
        if (other_relation.source, other_relation.target) == node_types:
            queries.append(f"SELECT source, target FROM observed_{name}")
        if (other_relation.target, other_relation.source) == node_types:
            queries.append(f"SELECT target AS source, source AS target FROM observed_{name}")
    return f"({' UNION '.join(queries)})"


def _count_session_pairs(workspace: Workspace, event: str, pairs: str) -> str:
    """Count the subquery `pairs` over all sessions, and return a subquery for `source`, `target`, `support`, `lift`."""
    output_table = f"unlinked_{event}_pairs"
    indexed_pairs = f"""
        SELECT source_product.product_index AS source_index, target_product.product_index AS target_index FROM {pairs}
        JOIN products AS source_product ON source_product.id = source
        JOIN products AS target_product ON target_product.id = target
    """
    count_selected_pairs(workspace, event, indexed_pairs, output_table)
    return f"""(
        SELECT source_product.id AS source, target_product.id AS target, support, lift FROM {output_table}
        JOIN products AS source_product ON source_product.product_index = source_index
        JOIN products AS target_product ON target_product.product_index = target_index
    )"""
