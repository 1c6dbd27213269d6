"""Writing each kept catalog column as a property of its own, which Cypher can read.

The property `kept_columns` is the record, and these properties are a projection of it. The shop record has their names,
and a digest of their values that is cleared during a write, so that the next load completes an interrupted one.
"""

from collections.abc import Collection
from typing import Any

from pkgraph import cypher
from pkgraph.data.kept_columns import parse_column, split_columns
from pkgraph.graph.client import GraphClient
from pkgraph.graph.nodes import MAX_BATCH_ROWS
from pkgraph.graph.schema import PRODUCT, VARIANT
from pkgraph.graph.storage.node_properties import PRODUCT_PROPERTIES
from pkgraph.ingest.workspace import Workspace
from pkgraph.progress import log_info

COLLISION_PREFIX = "catalog_"

_RESERVED_NAMES = frozenset({*PRODUCT_PROPERTIES, "embedding", "pkgraph"})
_NODES_SQL = f"""(
    SELECT '{PRODUCT.label}' AS label, id, kept_columns FROM catalog_product_nodes
    UNION ALL SELECT '{VARIANT.label}', id, kept_columns FROM variant_nodes
)"""


def get_property_name(column: str, columns: Collection[str]) -> str:
    """Return the property of the kept `column`: its name, with a prefix if pkgraph has a property of that name.

    Args:
        column: The name of a kept column.
        columns: The names of all kept columns.
    """
    name = column
    while name in _RESERVED_NAMES or (name != column and name in columns):
        name = COLLISION_PREFIX + name
    return name


def write_kept_properties(graph: GraphClient, workspace: Workspace) -> None:
    """Make the kept properties of the Product and Variant nodes equal to the catalog's kept columns.

    Args:
        graph: The database client, under the writer lock. It must have the catalog's nodes.
        workspace: Holds the catalog.
    """
    workspace.require("catalog_product_nodes", "variant_nodes")
    digest = workspace.fetch_value(
        f"SELECT sum(md5_number_lower(node::TEXT))::TEXT FROM {_NODES_SQL} AS node WHERE kept_columns IS NOT NULL"
    )
    shop_properties = graph.execute_read(cypher.load_query("read/shop/record_properties"))[0]["properties"]
    old_names = shop_properties.get("kept_properties", [])
    is_current = digest == shop_properties.get("kept_digest") if digest else not old_names
    if is_current:
        return
    documents = workspace.fetch_rows(f"SELECT (label, id), kept_columns FROM {_NODES_SQL} WHERE kept_columns NOT NULL")
    columns: dict[str, dict[tuple[str, str], str]] = split_columns(documents)
    values_by_name: dict[str, Any] = {name: {} for name in old_names}  # a name with no values is removed
    new_names = []
    for column, cells in sorted(columns.items()):
        name = get_property_name(column, columns)
        if name != column and name not in old_names:
            log_info(f"The kept column {column!r} is the property {name}, since pkgraph has a property {column}.")
        values_by_name[name] = parse_column(cells)
        new_names.append(name)
    _record_state(graph, list(values_by_name), None)
    _update_nodes(graph, workspace, values_by_name)
    _record_state(graph, new_names, digest)


def _update_nodes(graph: GraphClient, workspace: Workspace, values_by_name: dict[str, Any]) -> None:
    """Set each property to its value for the node's (label, id). Names are parameters, so they need no escaping."""
    for node_type in (PRODUCT, VARIANT):
        label = node_type.label
        query = cypher.load_query("write/nodes/update", **node_type.identifiers)
        for batch in workspace.iter_batches(f"SELECT id FROM {_NODES_SQL} WHERE label = '{label}'", MAX_BATCH_ROWS):
            node_groups = [
                {
                    "keys": [key],
                    "properties": {name: values.get((label, key)) for name, values in values_by_name.items()},
                }
                for key in batch["id"].to_pylist()
            ]
            graph.execute_write(query, groups=node_groups)


def _record_state(graph: GraphClient, names: list[str], digest: str | None) -> None:
    properties = {"kept_properties": names or None, "kept_digest": digest}
    graph.execute_write(cypher.load_query("write/shop/update_record"), properties=properties)
