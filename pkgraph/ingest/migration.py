"""Migration of the tables of graph format 1. The next load or `forget` stores the result as format 2."""

import re
from collections.abc import Iterable
from datetime import date

import pyarrow as pa

from pkgraph.erasure_log import Erasure
from pkgraph.ingest import erasure
from pkgraph.ingest.id_hashing import IdHasher
from pkgraph.ingest.key_resolver import NAME_SEPARATOR
from pkgraph.ingest.source_tables import EXPORTS_PER_LOAD, KEY_SUFFIX_SEPARATOR
from pkgraph.ingest.staging.redaction import hash_session_ids
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.registry import PLATFORMS
from pkgraph.loaders.vocabulary import find_meaning
from pkgraph.personal_data import has_personal_data

_CUTOFF_COMMAND_PATTERN = re.compile(r"pkgraph forget --before (\S+)")


def upgrade_tables(workspace: Workspace, forgotten_customers: list[str], commands: Iterable[str]) -> None:
    """Fill the columns and tables that format 1 lacks.

    Args:
        workspace: Holds the tables as they were read from a graph of format 1.
        forgotten_customers: The hashes of the customers that were forgotten.
        commands: The first file name, or the `forget` command, of each load.
    """
    _fill_status_meanings(workspace)
    _create_exports(workspace)
    cutoff_days = [match[1] for command in commands if (match := _CUTOFF_COMMAND_PATTERN.fullmatch(command))]
    erasure.add_erasures(workspace, [Erasure("customer", customer_hash) for customer_hash in forgotten_customers])
    erasure.add_erasures(workspace, [erasure.build_cutoff_erasure(date.fromisoformat(day)) for day in cutoff_days])


def redact_sessions(workspace: Workspace, hasher: IdHasher) -> None:
    """Redact the stored sessions as staging redacts an input, so that later copies of them match.

    Args:
        workspace: Holds the sessions of a graph of format 1.
        hasher: Hashes the session ids that are not order numbers.
    """
    _hash_session_keys(workspace, hasher)
    texts = workspace.fetch_column(f"""
        SELECT DISTINCT query FROM lines WHERE query NOT NULL
        UNION SELECT split_part(product_key, '{NAME_SEPARATOR}', 2) FROM lines
    """)
    workspace.create_table("personal_texts", "text TEXT", [(text,) for text in texts if has_personal_data(text)])
    workspace.execute(f"""
        UPDATE lines SET promotion = 'promotion' WHERE promotion NOT IN ('discount', 'reduced');
        UPDATE lines SET product_key = split_part(product_key, '{NAME_SEPARATOR}', 1)
        WHERE split_part(product_key, '{NAME_SEPARATOR}', 2) IN (FROM personal_texts);
        DELETE FROM lines WHERE query IN (FROM personal_texts);
        DELETE FROM sessions WHERE key NOT IN (SELECT key FROM lines)
    """)


def _fill_status_meanings(workspace: Workspace) -> None:
    statuses = workspace.fetch_column("SELECT DISTINCT status FROM catalog WHERE status NOT NULL")
    rows = [(text, find_meaning("product_status", text)) for text in statuses]
    workspace.create_table("status_meanings", "text TEXT, meaning TEXT", rows)
    workspace.execute("""
        UPDATE catalog SET status_meaning = meaning FROM status_meanings WHERE status = text AND status_meaning IS NULL
    """)


def _create_exports(workspace: Workspace) -> None:
    """Record one export for each load and each format of which that load added sessions."""
    rows = [(platform.name, platform.has_whole_orders, platform.has_unique_sessions) for platform in PLATFORMS]
    workspace.create_table("format_flags", "format TEXT, has_whole_orders BOOLEAN, has_unique_sessions BOOLEAN", rows)
    workspace.execute(f"""
        CREATE TABLE inferred_exports AS
        SELECT load * {EXPORTS_PER_LOAD} + row_number() OVER (PARTITION BY load ORDER BY format) - 1 AS id, * FROM (
            SELECT sessions.load, split_part(key, ':', 1) AS format, {erasure.LAST_TIME_SQL} AS newest_time
            FROM sessions JOIN lines USING (key) GROUP BY ALL
        );

        INSERT INTO exports BY NAME
        SELECT id, format, ['timestamp', 'quantity', 'promotion', 'status'] AS columns,
            coalesce(has_whole_orders, false) AS has_whole_orders,
            coalesce(has_unique_sessions, false) AS has_unique_sessions,
            false AS is_forced, newest_time, [] AS newer_exports
        FROM inferred_exports LEFT JOIN format_flags USING (format) ORDER BY id;

        UPDATE sessions SET exports = [id] FROM inferred_exports
        WHERE sessions.load = inferred_exports.load AND split_part(key, ':', 1) = format
    """)


def _hash_session_keys(workspace: Workspace, hasher: IdHasher) -> None:
    """Replace the session keys and order ids with their normalized or hashed forms."""
    ids = workspace.fetch_arrow(
        "SELECT key, key[strpos(key, ':') + 1:] AS id, coalesce(order_id, '') AS order_id FROM sessions"
    )
    hashed_ids = {name: hash_session_ids(ids[name].cast(pa.string()), hasher) for name in ("id", "order_id")}
    workspace.execute_with_batch(
        pa.table({"old_key": ids["key"], **hashed_ids}),
        f"""
        CREATE TABLE key_replacements AS
        SELECT old_key, nullif(order_id, '') AS new_order_id, split_part(old_key, ':', 1) || ':' || id AS base,
            row_number() OVER (PARTITION BY base ORDER BY old_key <> base, old_key) AS suffix,
            base || if(suffix = 1, '', '{KEY_SUFFIX_SEPARATOR}' || suffix) AS new_key
        FROM batch
        """,
    )
    # Two orders whose ids differ only by a spreadsheet's ".0", and whose lines are equal, are one order.
    workspace.execute("""
        DELETE FROM lines WHERE key IN (SELECT old_key FROM key_replacements WHERE suffix > 1) AND key IN (
            SELECT key FROM (
                SELECT key, base, suffix, sum(hash(product_key, event, time)) AS digest
                FROM lines JOIN key_replacements ON key = old_key
                WHERE base IN (SELECT base FROM key_replacements WHERE suffix > 1) GROUP BY ALL
            ) QUALIFY row_number() OVER (PARTITION BY base, digest ORDER BY suffix) > 1
        );
        UPDATE sessions SET key = new_key, order_id = new_order_id FROM key_replacements WHERE key = old_key;
        UPDATE lines SET key = new_key FROM key_replacements WHERE key = old_key AND old_key <> new_key
    """)
