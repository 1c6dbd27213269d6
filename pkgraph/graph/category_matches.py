"""The stored matches from the shop's categories to standard taxonomies. Each taxonomy is replaced independently."""

import pandas as pd
import pyarrow as pa

from pkgraph import cypher
from pkgraph.graph import edge_lists, nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import ALIAS, CATEGORY, INFERRED_MAPS_TO, MAPS_TO, STANDARD_CATEGORY, EdgeType
from pkgraph.loaders.registry import PLATFORMS
from pkgraph.text import CATEGORY_SEPARATOR

SCORE_SCHEMA = pa.schema({"rank": pa.int64(), "score": pa.float64(), "review": pa.bool_(), "reason": pa.string()})


def read_matches(graph: GraphClient, edge_type: EdgeType) -> pd.DataFrame:
    """Read the matches of all taxonomies.

    Args:
        graph: The database.
        edge_type: MAPS_TO or INFERRED_MAPS_TO.

    Returns:
        Rows of `source`, `target` (a node key), the target's `taxonomy`, `path` and `code`, and SCORE_SCHEMA's columns.
    """
    rows = graph.execute_read(cypher.load_query("read/catalog/category_matches", type=edge_type.type))[0]["rows"]
    return pd.DataFrame(rows, columns=["source", "target", "taxonomy", "path", "code", *SCORE_SCHEMA.names])


def replace_matches(
    graph: GraphClient, taxonomy: str, scored_matches: pd.DataFrame, confirmed_matches: pd.DataFrame
) -> None:
    """Replace one taxonomy's matches, and delete the standard categories that no match refers to.

    Args:
        graph: The database.
        taxonomy: The taxonomy's name.
        scored_matches: The predicted matches, with `source`, `path`, `code` and SCORE_SCHEMA's columns.
        confirmed_matches: The matches that the user confirmed, with `source`, `path` and `code`.
    """
    scored_matches = _add_target_keys(scored_matches, taxonomy)
    confirmed_matches = _add_target_keys(confirmed_matches, taxonomy)
    targets = pd.concat([scored_matches, confirmed_matches]).drop_duplicates("target")
    _upsert_standard_categories(graph, taxonomy, targets)

    category_paths = nodes.read_node_keys(graph, CATEGORY)
    referenced_keys = set(targets["target"])
    for edge_type, matches, property_fields in (
        (MAPS_TO, confirmed_matches, []),
        (INFERRED_MAPS_TO, scored_matches, list(SCORE_SCHEMA)),
    ):
        other_taxonomy_matches = read_matches(graph, edge_type).query("taxonomy != @taxonomy")
        schema = pa.schema([("source", pa.string()), ("target", pa.string()), *property_fields])
        tables = [
            pa.Table.from_pandas(frame, schema, preserve_index=False) for frame in (other_taxonomy_matches, matches)
        ]
        edge_lists.replace_edge_lists(graph, edge_type, category_paths, pa.concat_tables(tables))
        referenced_keys.update(other_taxonomy_matches["target"])
    unreferenced_keys = set(nodes.read_node_keys(graph, STANDARD_CATEGORY)) - referenced_keys
    nodes.delete_nodes(graph, STANDARD_CATEGORY, sorted(unreferenced_keys))


def read_google_categories(graph: GraphClient) -> pd.DataFrame:
    """Return `id`, `google_product_category` and `review` for each id that can occur in a Merchant Center feed.

    A platform's Google channel may assign its own item ids, which a loaded feed stores as aliases.
    """
    query = cypher.load_query("read/catalog/google_categories")
    parameters = {
        "synthetic_id_platforms": [platform.name for platform in PLATFORMS if platform.has_synthetic_variant_ids],
        "synthetic_id_suffixes": [
            platform.synthetic_id_suffix for platform in PLATFORMS if platform.synthetic_id_suffix
        ],
    }
    items = graph.read_consistent_lists(lambda: graph.execute_read(query, **parameters))[0]["rows"]
    match_by_item_id = {item_id: (code, needs_review) for item_id, code, needs_review, _ in items}
    match_by_feed_id = {item_id: match_by_item_id[item_id] for item_id, _, _, is_synthetic in items if not is_synthetic}
    feed_id_prefixes = tuple(platform.feed_id_prefix for platform in PLATFORMS if platform.feed_id_prefix)
    aliases = nodes.read_string_properties(graph, ALIAS, "product_id").to_pydict()
    for alias, item_id in zip(aliases[ALIAS.key], aliases["product_id"], strict=True):
        if alias.startswith(feed_id_prefixes) and item_id in match_by_item_id:
            match_by_feed_id[alias] = match_by_item_id[item_id]
    rows = [(feed_id, *match_by_feed_id[feed_id]) for feed_id in sorted(match_by_feed_id)]
    return pd.DataFrame(rows, columns=["id", "google_product_category", "review"]).astype({"review": bool})


def _add_target_keys(matches: pd.DataFrame, taxonomy: str) -> pd.DataFrame:
    return matches.assign(target=f"{taxonomy}:" + matches["code"].astype(str))


def _upsert_standard_categories(graph: GraphClient, taxonomy: str, targets: pd.DataFrame) -> None:
    leaf_names = [path.split(CATEGORY_SEPARATOR)[-1] for path in targets["path"]]
    categories = targets.assign(key=targets["target"], taxonomy=taxonomy, name=leaf_names)
    nodes.check_key_conflicts(graph, STANDARD_CATEGORY, set(categories["key"]))
    table = pa.Table.from_pandas(categories[["key", "taxonomy", "code", "path", "name"]], preserve_index=False)
    nodes.upsert_nodes(graph, STANDARD_CATEGORY, table)
