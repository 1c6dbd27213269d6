"""Reading the inferred edges. `edge_writer` writes them."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import pyarrow as pa

from pkgraph import cypher
from pkgraph.data.arrow import build_arrow_table
from pkgraph.graph import edge_lists, nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import EdgeType
from pkgraph.relations import Relation

LIST_SCHEMA = pa.schema(
    {
        "source_id": pa.string(),
        "target_id": pa.string(),
        "rank": pa.int64(),
        "score": pa.float64(),
        "novel": pa.bool_(),
        "reason": pa.string(),
        "source": pa.string(),
        "target": pa.string(),
    }
)


def read_inferred_edges(
    graph: GraphClient, relations: list[Relation], top: int | None, source_ids: Sequence[str] | None = None
) -> pd.DataFrame:
    """Read published lists.

    Args:
        graph: The database client.
        relations: The relations to read.
        top: The maximum length of a list, or None for no limit.
        source_ids: The nodes whose lists are read, or None for all.

    Returns:
        The column `relation` and those of LIST_SCHEMA.
    """
    pages = [LIST_SCHEMA.empty_table().add_column(0, "relation", pa.nulls(0, pa.string()))]
    for relation in relations:
        edge_type = EdgeType.from_relation(relation, is_inferred=True)
        if source_ids is None and not edge_lists.count_edges(graph, edge_type):
            continue
        keys = nodes.read_node_keys(graph, edge_type.source) if source_ids is None else source_ids
        query = cypher.load_query("read/inferred/published_lists", **edge_type.identifiers)
        for page_keys in edge_lists.paginate_sources(graph, edge_type, keys):
            (record,) = graph.read_consistent_lists(partial(graph.execute_read, query, sources=page_keys, top=top))
            page = build_arrow_table(record["rows"], LIST_SCHEMA)
            pages.append(page.add_column(0, "relation", pa.repeat(relation.name, page.num_rows)))
    return pa.concat_tables(pages).to_pandas()


def check_novel_pairs(graph: GraphClient, pairs: pd.DataFrame) -> list[bool]:
    """Return for each pair of products, in the columns `source` and `target`, whether no observed edge joins it."""
    query = cypher.load_query("read/inferred/novel_pairs")
    (record,) = graph.execute_read(query, sources=list(pairs["source"]), targets=list(pairs["target"]))
    return list(record["novel"])
