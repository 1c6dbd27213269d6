"""Deletion of behaviour from the workspace. The table `erasures` lists what later loads and restores exclude."""

from collections.abc import Iterable
from dataclasses import astuple
from datetime import UTC, date, datetime, time

from pkgraph.erasure_log import Erasure
from pkgraph.ingest.merging import session_store
from pkgraph.ingest.merging.session_matching import MAX_GAP_MICROSECONDS
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.registry import ANALYTICS_PLATFORM_NAMES

ERASABLE_TABLES = ("sessions", "lines", "links")
LAST_TIME_SQL = "max(time) FILTER (NOT is_future(time))"  # a session's last time that is not in the future

_ERASED_CUSTOMERS_SQL = "(SELECT value FROM erasures WHERE kind = 'customer')"
_CUTOFF_TIME_SQL = "(SELECT max(time) FROM erasures WHERE kind = 'before')"


def count_erasable_rows(workspace: Workspace) -> dict[str, int]:
    """Return the row count of each of `ERASABLE_TABLES`."""
    return {table: workspace.fetch_value(f"SELECT count(*) FROM {table}") for table in ERASABLE_TABLES}


def build_cutoff_erasure(day: date) -> Erasure:
    """Return the erasure of all behaviour before the start of `day` in UTC."""
    return Erasure("before", day.isoformat(), int(datetime.combine(day, time(), UTC).timestamp()) * 10**6)


def list_erasures(workspace: Workspace) -> list[Erasure]:
    """Return the rows of the table `erasures`, sorted."""
    return [Erasure(*row) for row in workspace.fetch_rows("FROM erasures ORDER BY ALL")]


def add_erasures(workspace: Workspace, erasures: Iterable[Erasure]) -> None:
    """Insert those of `erasures` that the table lacks. This deletes no behaviour."""
    rows = [astuple(erasure) for erasure in erasures]
    workspace.create_table("added_erasures", "kind TEXT, value TEXT, time BIGINT", rows)
    workspace.execute("INSERT INTO erasures FROM added_erasures EXCEPT FROM erasures")


def select_customer_sessions(hashes_sql: str) -> str:
    """Return a query for the keys of the sessions of which any copy has a customer in the subquery `hashes_sql`."""
    has_customer = f"customer IN {hashes_sql} OR visitor IN {hashes_sql} OR session_number(key) IN {hashes_sql}"
    return f"SELECT key FROM sessions WHERE {has_customer} UNION SELECT key FROM session_copies WHERE {has_customer}"


def apply_erasures(workspace: Workspace) -> bool:
    """Delete the sessions and links that the table `erasures` matches.

    A forgotten customer's orders are added to it by digest, since another file may have them without the customer.

    Returns:
        Whether any row was deleted.
    """
    if not _has_erasures(workspace):
        return False
    old_row_counts = count_erasable_rows(workspace)
    customer_keys_sql = select_customer_sessions(_ERASED_CUSTOMERS_SQL)
    workspace.execute(f"""
        INSERT INTO erasures
        SELECT 'order', md5(number), time FROM (
            SELECT unnest([session_number(key), ltrim(any_value(order_id), '#')]) AS number, min(time) AS time
            FROM sessions JOIN lines USING (key) WHERE key IN ({customer_keys_sql}) GROUP BY key
        ) WHERE number NOT NULL EXCEPT FROM erasures
    """)
    sessions_sql = f"""(
        SELECT key AS id, key, customer, order_id, min(time) AS first_time, {LAST_TIME_SQL} AS last_time
        FROM sessions JOIN lines USING (key) GROUP BY ALL
    )"""
    expired_keys_sql = f"SELECT key FROM {sessions_sql} WHERE last_time < {_CUTOFF_TIME_SQL}"
    session_store.delete_sessions(
        workspace, f"{customer_keys_sql} UNION {_select_erased_orders(sessions_sql)} UNION {expired_keys_sql}"
    )
    delete_erased_links(workspace)
    return count_erasable_rows(workspace) != old_row_counts


def delete_erased_links(workspace: Workspace) -> None:
    """Delete the links that are older than the latest cutoff erasure."""
    workspace.execute(f"DELETE FROM links WHERE time < {_CUTOFF_TIME_SQL}")


def skip_erased_events(workspace: Workspace, staged: StagedInput) -> None:
    """Mark the rows of the events input `staged` as skipped if the table `erasures` matches their session."""
    if not _has_erasures(workspace):
        return
    sessions_sql = f"""(
        SELECT session_id AS id, '{staged.source.format}:' || session_id AS key, min(customer_id) AS customer,
            min(order_id) AS order_id, min(time) AS first_time, {LAST_TIME_SQL} AS last_time
        FROM (SELECT *, timestamp AS time FROM {staged.table}) GROUP BY session_id
    )"""
    workspace.execute(f"""
        UPDATE {staged.table} SET skip = 'the customer was forgotten' WHERE session_id IN (
            SELECT session_id FROM {staged.table}
            WHERE customer_id IN {_ERASED_CUSTOMERS_SQL} OR visitor_id IN {_ERASED_CUSTOMERS_SQL}
                OR session_id IN {_ERASED_CUSTOMERS_SQL}
            UNION {_select_erased_orders(sessions_sql)}
        );
        UPDATE {staged.table} SET skip = 'older than the day of `forget --before`'
        WHERE skip IS NULL AND session_id IN (SELECT id FROM {sessions_sql} WHERE last_time < {_CUTOFF_TIME_SQL})
    """)


def replace_customer_hashes(workspace: Workspace, new_hashes: dict[str, str]) -> None:
    """Replace each stored customer hash that is a key of `new_hashes` with its value."""
    workspace.create_table("hash_replacements", "old_hash TEXT, new_hash TEXT", list(new_hashes.items()))
    workspace.execute("""
        UPDATE sessions SET customer = new_hash FROM hash_replacements WHERE customer = old_hash;
        UPDATE session_copies SET customer = new_hash FROM hash_replacements WHERE customer = old_hash;
        INSERT INTO erasures
        SELECT kind, new_hash, time FROM erasures JOIN hash_replacements ON value = old_hash EXCEPT FROM erasures
    """)


def _has_erasures(workspace: Workspace) -> bool:
    return bool(workspace.fetch_rows("FROM erasures LIMIT 1"))


def _select_erased_orders(sessions_sql: str) -> str:
    """Return a query for the ids of the sessions that are erased orders."""
    # A session with another customer is a different order, unless it is an analytics platform's copy of the order.
    is_analytics_copy = f"split_part(key, ':', 1) IN {list(ANALYTICS_PLATFORM_NAMES)}"
    return f"""
        SELECT id FROM (
            SELECT id, first_time, md5(unnest([session_number(key), ltrim(order_id, '#')])) AS value
            FROM {sessions_sql} WHERE customer IS NULL OR {is_analytics_copy}
        ) JOIN (FROM erasures WHERE kind = 'order') USING (value)
        WHERE coalesce(abs(first_time - time) <= {MAX_GAP_MICROSECONDS}, true)
    """
