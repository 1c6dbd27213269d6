"""Define the workspace's source tables, from which every derived table is built.

Times are microseconds since 1970 in UTC. `load` is the number of the load that added a row.

    catalog           One row for each product or variant. `pkgraph.loaders.columns` specifies its columns.
    catalog_sources   For each product and file kind, the columns and the time of the newest file that listed it.
    aliases           Alternative product keys.
    exports           One row for each loaded file of events.
    sessions, lines   The merged state of each session. `exports` has the ids of the files that contained it.
    session_copies    Each distinct copy of a session on which files disagree, so that a load can be undone.
    links             The supplied links.
    erasures          What `forget` excludes: a `customer` hash, an `order` digest, or all data `before` a time.
    upload_history    For each product, the page versions of past uploads, as JSON.
"""

from pkgraph.loaders.columns import CATALOG_TABLE_COLUMNS_SQL

KEY_SUFFIX_SEPARATOR = "\x1e"  # precedes the suffix that distinguishes two sessions with the same id
EXPORTS_PER_LOAD = 2**20  # export id = load number * EXPORTS_PER_LOAD + index within the load
MICROSECONDS_PER_DAY = 86_400 * 10**6
CLOCK_SKEW_MICROSECONDS = 2 * MICROSECONDS_PER_DAY

SOURCE_TABLE_COLUMNS = {
    "catalog": CATALOG_TABLE_COLUMNS_SQL,
    "catalog_sources": "product_id TEXT, kind TEXT, columns TEXT[], modified_time BIGINT, load BIGINT",
    "aliases": "alias TEXT PRIMARY KEY, product_id TEXT",
    "exports": """
        id BIGINT, format TEXT, columns TEXT[], key_kind TEXT, has_whole_orders BOOLEAN, has_unique_sessions BOOLEAN,
        is_forced BOOLEAN, newest_time BIGINT, modified_time BIGINT, newer_exports BIGINT[]
    """,
    "sessions": """
        key TEXT, customer TEXT, visitor TEXT, status TEXT, returned TEXT[], order_id TEXT, load BIGINT,
        exports BIGINT[]
    """,
    "lines": """
        key TEXT, position BIGINT, product_key TEXT, event TEXT, time BIGINT, quantity DOUBLE, query TEXT,
        promotion TEXT, price DOUBLE, title TEXT, alternate_key TEXT, load BIGINT
    """,
    "session_copies": """
        key TEXT, customer TEXT, visitor TEXT, status TEXT, returned TEXT[], order_id TEXT, exports BIGINT[],
        lines STRUCT(
            product_key TEXT, event TEXT, time BIGINT, quantity DOUBLE, query TEXT, promotion TEXT, price DOUBLE,
            title TEXT, alternate_key TEXT, load BIGINT
        )[]
    """,
    "links": "relation TEXT, source_id TEXT, target_id TEXT, origin TEXT, time BIGINT, weight DOUBLE, load BIGINT",
    "erasures": "kind TEXT, value TEXT, time BIGINT",
    "upload_history": "id TEXT, versions TEXT",
}

_MACROS_SQL = f"""
    CREATE MACRO base_key(key) AS split_part(key, '{KEY_SUFFIX_SEPARATOR}', 1);
    CREATE MACRO session_number(key) AS ltrim(base_key(key)[strpos(key, ':') + 1:], '#');
    CREATE MACRO is_future(event_time) AS event_time > epoch_us(now()) + {CLOCK_SKEW_MICROSECONDS};
"""


def build_schema_sql() -> str:
    """Return the statements that create the empty source tables and the SQL macros."""
    statements = [f"CREATE TABLE {table} ({columns});" for table, columns in SOURCE_TABLE_COLUMNS.items()]
    return "".join(statements) + _MACROS_SQL
