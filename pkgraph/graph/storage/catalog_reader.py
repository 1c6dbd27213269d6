"""Reading the stored catalog without DuckDB and without the sessions."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
import pyarrow as pa

from pkgraph.graph import nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import ALIAS, PRODUCT, VARIANT, NodeType
from pkgraph.graph.storage.node_properties import PRODUCT_PROPERTIES
from pkgraph.ingest.key_resolver import CatalogEntry, KeyResolver

_ARROW_TYPES = {
    "TEXT": pa.string(),
    "TEXT[]": pa.list_(pa.string()),
    "BOOLEAN": pa.bool_(),
    "DOUBLE": pa.float64(),
    "BIGINT": pa.int64(),
}


def read_catalog(graph: GraphClient, *properties: str) -> tuple[pd.DataFrame, KeyResolver]:
    """Read the products and their keys.

    Args:
        graph: The database client.
        *properties: The Product properties to read besides `id` and `title`.

    Returns:
        The products in order of id, except those that are aliases of another, and the resolver of product keys.
    """
    return build_catalog(partial(nodes.read_nodes, graph), properties)


def build_catalog(
    read_nodes: Callable[[NodeType, pa.Schema], pa.Table], properties: Sequence[str]
) -> tuple[pd.DataFrame, KeyResolver]:
    """Return the result of `read_catalog` from `read_nodes`, which reads some properties of one type in key order."""
    entry_fields = CatalogEntry._fields
    products = read_nodes(PRODUCT, _build_schema([*entry_fields, "same_as", *properties]))
    variants = read_nodes(VARIANT, _build_schema(entry_fields))
    entries = pa.concat_tables([products.select(entry_fields), variants])
    aliases = read_nodes(ALIAS, pa.schema({ALIAS.key: pa.string(), "product_id": pa.string()}))
    key_resolver = KeyResolver(
        map(CatalogEntry._make, zip(*entries.to_pydict().values(), strict=True)),
        dict(zip(*aliases.to_pydict().values(), strict=True)),
    )
    frame = products.select(["id", "title", "same_as", *properties]).to_pandas()
    is_canonical = frame.pop("same_as").isna()
    return frame[is_canonical].reset_index(drop=True), key_resolver


def _build_schema(property_names: Sequence[str]) -> pa.Schema:
    return pa.schema([(name, _ARROW_TYPES[PRODUCT_PROPERTIES[name]]) for name in property_names])
