"""Merging an events input into the stored sessions.

New sessions and exact duplicates, which are nearly all, are merged in SQL. The others go through `conflict_merge`.
"""

from pkgraph.ingest.merging import conflict_merge, export_order
from pkgraph.ingest.merging.session_store import HEADER_COLUMNS_SQL, build_append_sql, build_has_column_sql
from pkgraph.ingest.merging.session_types import DETAIL_COLUMNS, Export
from pkgraph.ingest.merging.skip_reasons import ALREADY_LOADED, DUPLICATE_ROW
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace

SESSIONS_PER_BATCH = 100_000

_IDENTITY_COLUMNS_SQL = "product_key, event, time, query, quantity"


def merge_events(workspace: Workspace, staged: StagedInput, load: int, force: bool) -> None:
    """Merge the sessions of one input, and mark its rows that add nothing as skipped.

    Args:
        workspace: Holds the staged and the stored tables.
        staged: An events input.
        load: The number of the load.
        force: Whether the input overrides newer exports.
    """
    _create_incoming_tables(workspace, staged, load)
    export = export_order.record_export(workspace, staged, load, force)
    workspace.execute("""
        CREATE OR REPLACE TABLE conflicting_keys AS
        SELECT key FROM incoming_sessions
        WHERE base_key(key) <> key OR key IN (SELECT base_key(key) FROM sessions)
    """)
    has_conflicts = bool(workspace.fetch_rows("FROM conflicting_keys LIMIT 1"))
    if has_conflicts:
        _merge_exact_duplicates(workspace, export)
    workspace.execute(f"""
        INSERT INTO sessions BY NAME
        SELECT *, {load} AS load, [{export.id}] AS exports
        FROM incoming_sessions ANTI JOIN conflicting_keys USING (key);

        INSERT INTO lines BY NAME FROM incoming_lines ANTI JOIN conflicting_keys USING (key)
    """)
    if has_conflicts:
        workspace.execute("DELETE FROM conflicting_keys WHERE key IN (SELECT key FROM exact_duplicates)")
        batch_count = workspace.fetch_value("SELECT count(*) FROM conflicting_keys") // SESSIONS_PER_BATCH + 1
        for batch_index in range(batch_count):
            keys_sql = f"FROM conflicting_keys WHERE hash(base_key(key)) % {batch_count} = {batch_index}"
            conflict_merge.merge_conflicting_sessions(workspace, export, keys_sql)
    workspace.execute(f"""
        UPDATE {staged.table} AS staged SET skip = reason FROM unused_rows WHERE row_index = unused_rows.position;
        DROP TABLE incoming_sessions
    """)


def _create_incoming_tables(workspace: Workspace, staged: StagedInput, load: int) -> None:
    """Create `incoming_events`, `incoming_sessions`, `incoming_lines`, and `unused_rows` for the duplicate rows."""
    # The status belongs to the order. If only some of its lines are void, those are `returned`.
    # A refunded line with a negative amount is a credit, which is netted and voids nothing.
    # Equal lines are one, except in whole orders. Hashes find the few candidates, so a large input is not sorted.
    workspace.execute(f"""
        CREATE OR REPLACE VIEW incoming_events AS
        SELECT '{staged.source.format}:' || session_id AS key, coalesce(product_id, '') AS product_key, event,
            timestamp AS time, if(event = 'search', query, NULL) AS query, quantity, promotion, price, title,
            alternate_key, customer_id, visitor_id, order_id, row_index AS position,
            if(status = 'refunded' AND product_id NOT NULL AND (quantity < 0 OR price < 0), NULL, status) AS status
        FROM {staged.usable_rows_sql};

        CREATE OR REPLACE TABLE incoming_sessions AS
        SELECT key, min(customer_id) AS customer, min(visitor_id) AS visitor, min(order_id) AS order_id,
            if(bool_or(status = 'sold'), NULL, min(status)) AS status, NULL::TEXT[] AS returned
        FROM incoming_events GROUP BY key;

        UPDATE incoming_sessions SET returned = returned_keys FROM (
            SELECT key, list_sort(list(DISTINCT product_key)) AS returned_keys FROM incoming_events
            WHERE status <> 'sold' GROUP BY key
        ) AS void_lines WHERE incoming_sessions.key = void_lines.key AND status IS NULL;

        CREATE OR REPLACE TABLE unused_rows AS
        SELECT position, '{DUPLICATE_ROW}' AS reason FROM incoming_events
        WHERE NOT {staged.source.has_whole_orders} AND hash(key, {_IDENTITY_COLUMNS_SQL}) IN (
            SELECT hash(key, {_IDENTITY_COLUMNS_SQL}) AS digest FROM incoming_events GROUP BY digest HAVING count(*) > 1
        )
        QUALIFY row_number() OVER (
            PARTITION BY key, {_IDENTITY_COLUMNS_SQL}, price ORDER BY promotion NULLS LAST, position
        ) > 1;

        CREATE OR REPLACE VIEW incoming_lines AS
        SELECT key, position, {_IDENTITY_COLUMNS_SQL}, promotion, price, title, alternate_key, {load} AS load
        FROM incoming_events ANTI JOIN unused_rows USING (position)
    """)


def _merge_exact_duplicates(workspace: Workspace, export: Export) -> None:
    """Add the export's id to each stored session whose only copy equals the input's, and create `exact_duplicates`.

    One of `DETAIL_COLUMNS` is compared only if both have it. A stored session that lacks it takes the input's values.
    """
    stored_sessions = "(FROM sessions WHERE base_key(key) IN (SELECT base_key(key) FROM conflicting_keys))"
    detail_columns = [name for name in DETAIL_COLUMNS if name in export.columns]
    incoming_digests = _select_digests(
        "incoming_sessions", "(FROM incoming_lines SEMI JOIN conflicting_keys USING (key))", detail_columns
    )
    stored_digests = _select_digests(
        stored_sessions, f"(FROM lines SEMI JOIN {stored_sessions} USING (key))", detail_columns
    )
    detail_flags = "".join(
        f", NOT {build_has_column_sql('stored.exports', name)} AS lacks_{name}" for name in detail_columns
    )
    detail_conditions = "".join(
        f" AND (lacks_{name} OR incoming.{name}_digest = stored.{name}_digest)" for name in detail_columns
    )
    workspace.execute(f"""
        CREATE OR REPLACE TABLE exact_duplicates AS
        SELECT incoming.key, stored.key AS stored_key {detail_flags}
        FROM ({incoming_digests}) AS incoming
        JOIN ({stored_digests}) AS stored USING (base, header_digest, lines_digest)
        WHERE stored.key NOT IN (SELECT key FROM session_copies) {detail_conditions};

        UPDATE sessions SET exports = {build_append_sql(export.id)}
        WHERE key IN (SELECT stored_key FROM exact_duplicates)
    """)
    if detail_columns:
        _fill_detail_columns(workspace, detail_columns)
    workspace.execute(f"""
        INSERT INTO unused_rows
        SELECT position, '{ALREADY_LOADED}' FROM incoming_lines SEMI JOIN exact_duplicates USING (key)
    """)


def _fill_detail_columns(workspace: Workspace, columns: list[str]) -> None:
    """Copy `columns` from the incoming lines to the equal stored lines of the `exact_duplicates` that lack one."""
    incomplete_sessions = f"(FROM exact_duplicates WHERE {' OR '.join(f'lacks_{name}' for name in columns)})"
    line_rank = f"row_number() OVER (PARTITION BY stored_key ORDER BY {_IDENTITY_COLUMNS_SQL}, promotion, position)"
    workspace.execute(f"""
        UPDATE lines SET {", ".join(f"{name} = incoming.{name}" for name in columns)}
        FROM (
            SELECT lines.rowid AS row_id, stored_key, {line_rank} AS line_rank
            FROM lines JOIN {incomplete_sessions} ON stored_key = lines.key
        ) AS stored JOIN (
            SELECT *, {line_rank} AS line_rank FROM incoming_lines JOIN {incomplete_sessions} USING (key)
        ) AS incoming USING (stored_key, line_rank)
        WHERE lines.rowid = row_id
    """)


def _select_digests(sessions_sql: str, lines_sql: str, detail_columns: list[str]) -> str:
    """Return a query for each session with the digests of its header, its lines and each of `detail_columns`."""
    line_columns = f"{_IDENTITY_COLUMNS_SQL}, promotion"
    detail_digests = "".join(f", sum(hash({line_columns}, {name})) AS {name}_digest" for name in detail_columns)
    return f"""
        SELECT *, base_key(key) AS base, hash({HEADER_COLUMNS_SQL}) AS header_digest
        FROM {sessions_sql} JOIN (
            SELECT key, sum(hash({line_columns})) AS lines_digest {detail_digests} FROM {lines_sql} GROUP BY key
        ) USING (key)
    """
