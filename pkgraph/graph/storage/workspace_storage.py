"""Reading the workspace's source tables from the graph, and writing back the nodes that differ."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd
import pyarrow as pa

from pkgraph import cypher
from pkgraph.graph import journal, nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.schema import FORGOTTEN_CUSTOMER, PRODUCT, VARIANT, NodeType
from pkgraph.graph.storage import catalog_reader, kept_properties, node_tables, table_parts
from pkgraph.graph.storage.node_tables import EXPECTED_NODES_SQL, NODE_TABLES, PUBLIC_NODE_TYPES, get_stored_table
from pkgraph.ingest import migration
from pkgraph.ingest.key_resolver import KeyResolver
from pkgraph.ingest.workspace import Workspace

UPDATE_BATCH_SIZE = 10_000  # nodes in one transaction

# The node properties that depend on no session and no link.
_CATALOG_NODES_SQL = {
    PRODUCT: node_tables.CATALOG_PRODUCTS_SQL,
    VARIANT: "FROM variant_nodes",
}


def read_workspace(graph: GraphClient, workspace: Workspace) -> int:
    """Fill all source tables from the graph. Those of format 1 are upgraded as far as reading them requires.

    Args:
        graph: The database client.
        workspace: A workspace with empty source tables.

    Returns:
        The format version of the stored data.

    Raises:
        BusyError: A concurrent load replaced the sessions.
    """
    _read_catalog_nodes(graph, workspace)
    _read_other_nodes(graph, workspace)
    stored_format = table_parts.read_parts(graph, workspace)
    if stored_format == 1:
        commands = [entry["files"][0] for entry in journal.read_entries(graph, journal.LOAD_LABEL)]
        forgotten_customers = workspace.fetch_column(f"FROM {get_stored_table(FORGOTTEN_CUSTOMER)}")
        migration.upgrade_tables(workspace, forgotten_customers, commands)
    return stored_format


def read_catalog_tables(graph: GraphClient, workspace: Workspace) -> None:
    """Fill the source tables except those of sessions and links, from a `graph` in the current format."""
    _read_catalog_nodes(graph, workspace)
    table_parts.read_parts(graph, workspace, table_parts.CATALOG_TABLES)


def read_behavior_tables(graph: GraphClient, workspace: Workspace) -> None:
    """Fill the source tables that `read_catalog_tables` left empty. The writer lock must be held across both calls."""
    _read_other_nodes(graph, workspace)
    table_parts.read_parts(graph, workspace, table_parts.SESSION_TABLES)


def read_mirrored_catalog(workspace: Workspace, *properties: str) -> tuple[pd.DataFrame, KeyResolver]:
    """Return the result of `catalog_reader.read_catalog` from a workspace whose mirror of the nodes is current."""
    return _read_catalog(workspace, get_stored_table, properties)


def read_expected_catalog(workspace: Workspace, *properties: str) -> tuple[pd.DataFrame, KeyResolver]:
    """Return the result that `catalog_reader.read_catalog` will have once the workspace is written."""
    workspace.require("product_nodes", "product_attributes", "variant_nodes")
    return _read_catalog(workspace, lambda node_type: f"({EXPECTED_NODES_SQL[node_type]})", properties)


def list_public_nodes(workspace: Workspace) -> dict[NodeType, pa.Table]:
    """Return the expected nodes of each type that users query, in order of key."""
    workspace.require(*NODE_TABLES)
    return {
        node_type: workspace.fetch_arrow(f"FROM ({EXPECTED_NODES_SQL[node_type]}) ORDER BY {node_type.key}")
        for node_type in PUBLIC_NODE_TYPES
    }


def record_stored_nodes(workspace: Workspace, node_type: NodeType, rows: pa.Table) -> None:
    """Record that the graph has `rows` as nodes of `node_type`, so that they are not written again."""
    workspace.execute_with_batch(rows, f"INSERT INTO {get_stored_table(node_type)} BY NAME FROM batch")


def count_planned_nodes(workspace: Workspace) -> dict[NodeType, int]:
    """Return the number of nodes of each type that the graph will have after `write_nodes_and_parts`."""
    workspace.require(*NODE_TABLES)
    return {
        node_type: workspace.fetch_value(f"SELECT count(*) FROM ({query})")
        for node_type, query in EXPECTED_NODES_SQL.items()
    }


def check_key_conflicts(graph: GraphClient, workspace: Workspace) -> None:
    """Raise StateError if a node that pkgraph did not write has the key of an expected node."""
    workspace.require(*NODE_TABLES)
    for node_type in PUBLIC_NODE_TYPES:
        expected_keys = workspace.fetch_column(f"SELECT {node_type.key} FROM ({EXPECTED_NODES_SQL[node_type]})")
        nodes.check_key_conflicts(graph, node_type, set(expected_keys))


def write_nodes_and_parts(graph: GraphClient, workspace: Workspace) -> None:
    """Write the nodes that differ from the stored ones, and all table parts, and then delete the obsolete nodes.

    Args:
        graph: The database client, under the writer lock.
        workspace: A workspace that has all source tables.
    """
    workspace.require(*NODE_TABLES)
    for node_type, query in EXPECTED_NODES_SQL.items():
        changed_nodes = workspace.fetch_arrow(
            f"FROM (({query}) EXCEPT FROM {get_stored_table(node_type)}) ORDER BY {node_type.key}"
        )
        nodes.upsert_nodes(graph, node_type, changed_nodes)
    kept_properties.write_kept_properties(graph, workspace)
    table_parts.write_parts(graph, workspace)
    _record_next_price_change(graph, workspace)
    for node_type, query in EXPECTED_NODES_SQL.items():
        obsolete_keys = workspace.fetch_column(
            f"SELECT {node_type.key} FROM {get_stored_table(node_type)} ANTI JOIN ({query}) USING ({node_type.key})"
        )
        nodes.delete_nodes(graph, node_type, obsolete_keys)


def write_catalog_changes(graph: GraphClient, workspace: Workspace) -> None:
    """Write a load that changes no count, with the same result as `write_nodes_and_parts`.

    Args:
        graph: The database client, under the writer lock.
        workspace: A workspace that has the tables of `read_catalog_tables`, and the same products as the graph.
    """
    _write_catalog_properties(graph, workspace)
    kept_properties.write_kept_properties(graph, workspace)
    table_parts.write_parts(graph, workspace, table_parts.CATALOG_TABLES)
    _record_next_price_change(graph, workspace)


def write_prices(graph: GraphClient, workspace: Workspace) -> None:
    """Write the prices of the sales that have started or ended, and record when the next one does."""
    _write_catalog_properties(graph, workspace)
    _record_next_price_change(graph, workspace)


def _read_catalog(
    workspace: Workspace, get_nodes_sql: Callable[[NodeType], str], properties: Sequence[str]
) -> tuple[pd.DataFrame, KeyResolver]:
    def read_nodes(node_type: NodeType, schema: pa.Schema) -> pa.Table:
        query = f"SELECT {', '.join(schema.names)} FROM {get_nodes_sql(node_type)} ORDER BY {node_type.key}"
        return workspace.fetch_arrow(query).cast(schema)

    return catalog_reader.build_catalog(read_nodes, properties)


def _read_catalog_nodes(graph: GraphClient, workspace: Workspace) -> None:
    node_tables.create_stored_node_tables(workspace)
    _mirror_nodes(graph, workspace, node_tables.CATALOG_NODE_TYPES)
    node_tables.fill_catalog_tables(workspace)


def _read_other_nodes(graph: GraphClient, workspace: Workspace) -> None:
    _mirror_nodes(graph, workspace, node_tables.OTHER_NODE_TYPES)
    node_tables.fill_links_table(workspace)


def _mirror_nodes(graph: GraphClient, workspace: Workspace, node_types: Iterable[NodeType]) -> None:
    """Copy the stored nodes of `node_types` to their `stored_<label>` tables."""
    # Most shops have few of the catalog's columns, and requesting the others would take most of the time.
    existing_names = set(graph.execute_read(cypher.load_query("read/nodes/property_keys"))[0]["names"])
    for node_type in node_types:
        table_schema = workspace.get_schema(get_stored_table(node_type))
        fields = [field for field in table_schema if field.name == node_type.key or field.name in existing_names]
        for page in nodes.iter_node_pages(graph, node_type, pa.schema(fields)):
            record_stored_nodes(workspace, node_type, page)


def _write_catalog_properties(graph: GraphClient, workspace: Workspace) -> None:
    """Update the existing Product and Variant nodes and their mirror, in the properties in which some node differs."""
    workspace.require("catalog_product_nodes", "product_sizes", "variant_nodes")
    for node_type, query in _CATALOG_NODES_SQL.items():
        stored_table = get_stored_table(node_type)
        stored_names = workspace.get_schema(stored_table).names
        names = [name for name in workspace.get_schema(f"({query})").names if name in stored_names]
        joined_nodes = f"FROM ({query}) AS expected JOIN {stored_table} AS stored USING (id)"
        conditions = {name: f"expected.{name} IS DISTINCT FROM stored.{name}" for name in names}
        (change_flags,) = workspace.fetch_rows(
            f"SELECT {', '.join(f'bool_or({condition})' for condition in conditions.values())} {joined_nodes}"
        )
        if changed_names := [name for name, has_changed in zip(names, change_flags, strict=True) if has_changed]:
            new_values = ", ".join(f"'{name}': expected.{name}" for name in changed_names)
            is_changed = " OR ".join(conditions[name] for name in changed_names)
            updates_sql = f"SELECT id, {{{new_values}}} AS properties {joined_nodes} WHERE {is_changed}"
            _update_nodes(graph, workspace, node_type, updates_sql)
            assignments = ", ".join(f"{name} = expected.{name}" for name in changed_names)
            workspace.execute(
                f"UPDATE {stored_table} SET {assignments} FROM ({query}) AS expected "
                f"WHERE expected.id = {stored_table}.id"
            )


def _update_nodes(graph: GraphClient, workspace: Workspace, node_type: NodeType, updates_sql: str) -> None:
    """Set the `properties` of each node `id` in `updates_sql`, sending each distinct value once in a batch."""
    batches = workspace.fetch_arrow(f"""
        SELECT list({{'keys': node_keys, 'properties': properties}}) AS node_groups FROM (
            SELECT batch_index, properties, list(id ORDER BY id) AS node_keys FROM (
                SELECT *, (row_number() OVER (ORDER BY id) - 1) // {UPDATE_BATCH_SIZE} AS batch_index
                FROM ({updates_sql})
            ) GROUP BY batch_index, properties
        ) GROUP BY batch_index ORDER BY batch_index
    """)
    query = cypher.load_query("write/nodes/update", **node_type.identifiers)
    for node_groups in batches["node_groups"]:
        graph.execute_write(query, groups=node_groups.as_py())


def _record_next_price_change(graph: GraphClient, workspace: Workspace) -> None:
    """Store the next start or end of a sale. One that passed while prices were derived is due at once."""
    next_time = workspace.fetch_value("""
        SELECT min(time) FROM (SELECT unnest([sale_starts, sale_ends]) AS time FROM catalog WHERE sale_price NOT NULL)
        WHERE time > (FROM read_time)
    """)
    graph.execute_write(cypher.load_query("write/shop/update_record"), properties={"next_price_change": next_time})
