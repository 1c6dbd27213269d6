"""The pairs that the lists gained and lost since the previous run, as nodes for Cypher and the report."""

from typing import Any

import pandas as pd
import pyarrow as pa

from pkgraph.data.arrow import is_in
from pkgraph.graph import nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import CHANGE, SUMMARY

MAX_DETAILED_LISTS = 1_000  # changed lists of one relation that get a node: those of the best sellers
_PAIR_COLUMNS = ["source", "target"]
_ID_LIST = pa.list_(pa.string())
_CHANGE_SCHEMA = pa.schema(
    {"key": pa.string(), "relation": pa.string(), "product": pa.string(), "added": _ID_LIST, "removed": _ID_LIST}
)


def write_changes(
    graph: GraphClient, relation: str, previous_lists: pd.DataFrame, lists: pd.DataFrame, order_counts: pd.Series
) -> None:
    """Store the differences between two versions of a relation's lists. A change of rank is no difference.

    Args:
        graph: The database client.
        relation: The name of the relation.
        previous_lists: The columns `source` and `target` of the previous run.
        lists: The same columns of the current lists.
        order_counts: The number of orders of each product, indexed by id.
    """
    all_pairs = [lists[_PAIR_COLUMNS].assign(is_added=True), previous_lists[_PAIR_COLUMNS].assign(is_added=False)]
    changed_pairs = pd.concat(all_pairs).drop_duplicates(_PAIR_COLUMNS, keep=False)
    source_orders = order_counts.reindex(changed_pairs["source"].unique()).dropna()
    changed_sources = source_orders.sort_index().sort_values(ascending=False, kind="stable").index
    detailed_pairs = changed_pairs[changed_pairs["source"].isin(changed_sources[:MAX_DETAILED_LISTS])]

    rows: dict[str, dict[str, Any]] = {}
    for source, target, is_added in detailed_pairs.itertuples(index=False):
        key = f"{relation}:{source}"
        row = rows.setdefault(key, {"key": key, "relation": relation, "product": source, "added": [], "removed": []})
        row["added" if is_added else "removed"].append(target)
    nodes.upsert_nodes(graph, CHANGE, pa.Table.from_pylist(list(rows.values()), _CHANGE_SCHEMA))
    stored_keys = nodes.read_node_keys(graph, CHANGE)
    nodes.delete_nodes(
        graph, CHANGE, [key for key in stored_keys if key.startswith(f"{relation}:") and key not in rows]
    )

    added_count = int(changed_pairs["is_added"].sum())
    nonempty_count = int(is_in(changed_sources, lists["source"].unique()).sum())
    write_summary(
        graph,
        relation,
        changed=nonempty_count,
        emptied=len(changed_sources) - nonempty_count,
        added=added_count,
        removed=len(changed_pairs) - added_count,
    )


def write_summary(graph: GraphClient, relation: str, **properties: float | None) -> None:
    """Set `properties` on the summary node of a relation."""
    nodes.upsert_nodes(graph, SUMMARY, pa.Table.from_pylist([{"relation": relation, **properties}]))
