"""The SQL that maps workspace tables to nodes and back. Changing it changes the graph's format.

The workspace table `stored_<label>` mirrors the nodes that the graph has, so that only differences are written.
"""

from pkgraph.graph.schema import (
    ALIAS,
    CATEGORY,
    FORGOTTEN_CUSTOMER,
    LINKS,
    PRODUCT,
    SEARCH_QUERY,
    SENT_LIST,
    VARIANT,
    WORD,
    NodeType,
)
from pkgraph.graph.storage.node_properties import CATALOG_PROPERTIES, PRODUCT_PROPERTIES, VARIANT_PROPERTIES
from pkgraph.ingest.derived.constants import LINE_DETAILS_SQL
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.columns import VARIANT_AGGREGATE_COLUMNS

# The links of one source and relation are one node, with an array for each of their columns. Neo4j's arrays cannot
# hold nulls, so a null is stored as a sentinel. An array of nothing but sentinels is omitted.
_LINK_ARRAYS = (("origin", "origins", "''"), ("time", "times", "0"), ("weight", "weights", "'NaN'"))
_PACKED_LINK_ARRAYS_SQL = ", ".join(
    f"if(list_bool_and([coalesce(link.{column}, {sentinel}) = {sentinel} FOR link IN link_list]), NULL, "
    f"[coalesce(link.{column}, {sentinel}) FOR link IN link_list]) AS {array}"
    for column, array, sentinel in _LINK_ARRAYS
)
_UNPACKED_LINK_ARRAYS_SQL = ", ".join(
    f"nullif(unnest({array}), {sentinel}) AS {column}" for column, array, sentinel in _LINK_ARRAYS
)
_LINK_NODES_SQL = f"""
    SELECT relation || ':' || source_id AS key, relation, source_id, [link.target_id FOR link IN link_list] AS targets,
        {_PACKED_LINK_ARRAYS_SQL}, [link.load FOR link IN link_list] AS loads
    FROM (
        SELECT relation, source_id, list_sort(
            list({{target_id: target_id, origin: origin, 'time': time, weight: weight, load: load}})
        ) AS link_list
        FROM links GROUP BY ALL
    )
"""

# For each node type that a load writes, the query for all nodes that the graph should have.
EXPECTED_NODES_SQL = {
    FORGOTTEN_CUSTOMER: "SELECT value AS customer FROM erasures WHERE kind = 'customer'",
    PRODUCT: f"SELECT {', '.join(PRODUCT_PROPERTIES)} FROM product_nodes JOIN product_attributes USING (id)",
    VARIANT: f"SELECT {', '.join(VARIANT_PROPERTIES)} FROM variant_nodes",
    WORD: "SELECT text FROM words",
    CATEGORY: "SELECT path, name FROM categories",
    SEARCH_QUERY: "SELECT text, searches, clicked, bought FROM search_nodes",
    ALIAS: "SELECT alias, product_id FROM aliases",
    LINKS: _LINK_NODES_SQL,
}
# The derived tables that those queries read.
NODE_TABLES = ("product_nodes", "variant_nodes", "product_attributes", "words", "categories", "search_nodes")
# The catalog's Product nodes without reading the sessions. The titles and prices that lines gave them are as stored.
CATALOG_PRODUCTS_SQL = f"""
    SELECT node.* REPLACE ({LINE_DETAILS_SQL})
    FROM (FROM catalog_product_nodes LEFT JOIN product_sizes USING (id)) AS node
    LEFT JOIN stored_{PRODUCT.label} AS details ON details.id = node.id
"""

CATALOG_NODE_TYPES = (PRODUCT, VARIANT, ALIAS, SENT_LIST)
OTHER_NODE_TYPES = (FORGOTTEN_CUSTOMER, WORD, CATEGORY, SEARCH_QUERY, LINKS)
PUBLIC_NODE_TYPES = (PRODUCT, VARIANT, WORD, CATEGORY, SEARCH_QUERY)  # those that users query and edges connect


def get_stored_table(node_type: NodeType) -> str:
    """Return the name of the workspace table that mirrors the stored nodes of `node_type`."""
    return f"stored_{node_type.label}"


def create_stored_node_tables(workspace: Workspace) -> None:
    """Create the empty table `stored_<label>` for each node type, and `read_time`, which has the current time."""
    workspace.execute("CREATE TABLE read_time AS SELECT epoch_us(now()) AS time")
    schema_queries = EXPECTED_NODES_SQL | {
        PRODUCT: _select_nulls(PRODUCT_PROPERTIES),
        VARIANT: _select_nulls(VARIANT_PROPERTIES),
        WORD: _select_nulls({"text": "TEXT"}),
        CATEGORY: _select_nulls({"path": "TEXT", "name": "TEXT"}),
        SEARCH_QUERY: _select_nulls({"text": "TEXT", "searches": "BIGINT", "clicked": "BIGINT", "bought": "BIGINT"}),
        SENT_LIST: "FROM upload_history",
    }
    for node_type, query in schema_queries.items():
        workspace.execute(f"CREATE TABLE {get_stored_table(node_type)} AS FROM ({query}) LIMIT 0")


def fill_catalog_tables(workspace: Workspace) -> None:
    """Fill `catalog`, `aliases` and `upload_history` from the mirrored nodes of `CATALOG_NODE_TYPES`."""
    own_values = ", ".join(
        f"if(list_contains(inherited, '{name}'), NULL, {name}) AS {name}"
        for name in ("title", *VARIANT_AGGREGATE_COLUMNS)
    )
    products = f"(SELECT * REPLACE ({own_values}) FROM {get_stored_table(PRODUCT)} WHERE origin = 'catalog')"
    workspace.execute(f"""
        INSERT INTO catalog BY NAME {_select_catalog_rows(products)};
        INSERT OR IGNORE INTO catalog BY NAME {_select_catalog_rows(get_stored_table(VARIANT))};
        INSERT INTO upload_history FROM {get_stored_table(SENT_LIST)};
        INSERT INTO aliases FROM {get_stored_table(ALIAS)}
    """)


def fill_links_table(workspace: Workspace) -> None:
    """Fill `links` from the mirrored link nodes."""
    workspace.execute(f"""
        INSERT INTO links BY NAME
        SELECT relation, source_id, unnest(targets) AS target_id, unnest(loads) AS load, {_UNPACKED_LINK_ARRAYS_SQL}
        FROM {get_stored_table(LINKS)}
    """)


def _select_nulls(sql_types: dict[str, str]) -> str:
    return "SELECT " + ", ".join(f"NULL::{sql_type} AS {name}" for name, sql_type in sql_types.items())


def _select_catalog_rows(nodes_sql: str) -> str:
    """Return a query for the catalog rows of some nodes, whose `price` may be a sale price."""
    return f"""
        SELECT id AS product_id, {", ".join(CATALOG_PROPERTIES)}
        FROM (SELECT * REPLACE (if(sale_price IS NULL, price, regular_price) AS price) FROM {nodes_sql})
    """
