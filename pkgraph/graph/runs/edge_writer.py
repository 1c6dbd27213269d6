"""The only writer of inferred edges. The caller holds the publisher lock.

For each relation, a table holds a digest of every edge that is in the graph, so that only the edges that differ are
written. The table is deleted while edges are written, so the write after an interrupted one replaces every list.
Another table holds the unavailable products, so that a stock change rebuilds only the lists that it can affect.
"""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from pkgraph.data.arrow import is_in
from pkgraph.graph import edge_lists, nodes, table_store
from pkgraph.graph.client import GraphClient
from pkgraph.graph.runs import run_store
from pkgraph.graph.schema import CATEGORY, GOES_WITH, EdgeType
from pkgraph.progress import show_progress
from pkgraph.ranking.list_diff import ListDiff, compute_edge_digests, compute_list_diff
from pkgraph.ranking.runs import RunPointer
from pkgraph.relations import Relation


@dataclass(frozen=True)
class EdgeInputs:
    """The inputs from which the edges of a relation are built.

    Attributes:
        version: A digest of all inputs except availability.
        unavailable_ids: The products that are not on sale, in order of id. Empty if the targets are not products.
    """

    version: str
    unavailable_ids: list[str]


@dataclass(frozen=True)
class EdgeUpdate:
    """A planned write of the edges of a relation.

    Attributes:
        relation: The relation to write.
        lists: The new lists, which may be those of some sources only.
        digests: The result of `compute_edge_digests` for all edges of the relation after the write.
        diff: The changes to the published edges, or None to replace every list.
    """

    relation: Relation
    lists: pd.DataFrame
    digests: pd.DataFrame
    diff: ListDiff | None


def read_edge_inputs(graph: GraphClient, pointer: RunPointer, relation: Relation) -> EdgeInputs | None:
    """Return the inputs of the published edges of a relation, or None unless those are completely written."""
    if relation.name not in pointer.edge_versions:
        return None
    unavailable_products = run_store.read_run_table(graph, _get_stock_table(relation))
    return EdgeInputs(pointer.edge_versions[relation.name], unavailable_products["id"].tolist())


def plan_update(graph: GraphClient, relation: Relation, lists: pd.DataFrame, *, rewrite_all: bool) -> EdgeUpdate:
    """Plan the write that makes `lists` all the inferred edges of a relation.

    Args:
        graph: The database client.
        relation: The relation to write.
        lists: The columns `source` and `target`, and the properties of the edges.
        rewrite_all: Whether to replace every list. Otherwise a list that differs only in `run` is left as it is.
    """
    digests = compute_edge_digests(lists)
    published_digests = None if rewrite_all else table_store.read_table(graph, _get_digests_table(relation))
    diff = None if published_digests is None else compute_list_diff(published_digests, digests, lists)
    return EdgeUpdate(relation, lists, digests, diff)


def plan_partial_update(graph: GraphClient, relation: Relation, sources: pd.Index, lists: pd.DataFrame) -> EdgeUpdate:
    """Plan the write that makes `lists` the edges of `sources`. The relation's edges must be completely written."""
    digests = compute_edge_digests(lists)
    published_digests = run_store.read_run_table(graph, _get_digests_table(relation))
    is_replaced = is_in(published_digests["source"], sources)
    diff = compute_list_diff(published_digests[is_replaced], digests, lists)
    return EdgeUpdate(relation, lists, pd.concat([published_digests[~is_replaced], digests]), diff)


def write_update(graph: GraphClient, pointer: RunPointer, update: EdgeUpdate, inputs: EdgeInputs) -> int:
    """Write the edges of a relation.

    Args:
        graph: The database client.
        pointer: The current pointer, whose edge version for the relation is updated and stored.
        update: The planned write.
        inputs: The inputs from which its lists were built.

    Returns:
        The number of lists that were rewritten.
    """
    relation, diff = update.relation, update.diff
    tables = {_get_stock_table(relation): pd.DataFrame({"id": inputs.unavailable_ids}, dtype="str")}
    if diff is None or diff.sources:
        digests_table = _get_digests_table(relation)
        pointer.edge_versions.pop(relation.name, None)
        run_store.write_pointer(graph, pointer, {digests_table: None})
        _write_edges(graph, relation, update.lists, diff)
        tables[digests_table] = update.digests
    pointer.edge_versions[relation.name] = inputs.version
    run_store.write_pointer(graph, pointer, tables)
    return int(update.lists["source"].nunique()) if diff is None else len(diff.sources)


def record_existing_lists(graph: GraphClient, relation: Relation, lists: pd.DataFrame) -> None:
    """Record that `lists` are the edges of a relation already, as after an offline import or a migration."""
    table_store.write_tables(graph, {_get_digests_table(relation): compute_edge_digests(lists)})


def write_category_links(graph: GraphClient, links: pd.DataFrame) -> None:
    """Replace all predicted links between categories with the rows of `links` whose categories exist."""
    if links.empty and not edge_lists.count_edges(graph, GOES_WITH):
        return
    paths = nodes.read_node_keys(graph, CATEGORY)
    links = links[is_in(links["source"], paths) & is_in(links["target"], paths)]
    edge_lists.replace_edge_lists(graph, GOES_WITH, paths, pa.Table.from_pandas(links, preserve_index=False))


def _write_edges(graph: GraphClient, relation: Relation, lists: pd.DataFrame, diff: ListDiff | None) -> None:
    """Apply `diff`, or replace the list of every node if it is None."""
    edge_type = EdgeType.from_relation(relation, is_inferred=True)
    if lists.empty and not edge_lists.count_edges(graph, edge_type):
        return
    if diff is None:
        sources, edges, new_ranks = nodes.read_node_keys(graph, edge_type.source), lists, None
    else:
        sources, edges, new_ranks = diff.sources, diff.created_edges, diff.new_ranks
    table = pa.Table.from_pandas(edges, preserve_index=False)
    with show_progress(f"Writing {edge_type.type}", table.num_rows) as advance_progress:
        edge_lists.replace_edge_lists(graph, edge_type, sources, table, advance_progress, new_ranks)


def _get_digests_table(relation: Relation) -> str:
    return f"edge_digests:{relation.name}"


def _get_stock_table(relation: Relation) -> str:
    return f"edge_stock:{relation.name}"
