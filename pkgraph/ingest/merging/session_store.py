"""Reading and writing, as Python objects, the sessions on which files disagree."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pkgraph.data.arrow import build_arrow_table
from pkgraph.ingest.merging.session_merge import merge_copies
from pkgraph.ingest.merging.session_types import DETAIL_COLUMNS, Export, Line, Session
from pkgraph.ingest.source_tables import EXPORTS_PER_LOAD
from pkgraph.ingest.workspace import Workspace

MAX_EXPORT_IDS = 20  # for each copy: the first id and the latest ones
HEADER_COLUMNS_SQL = "customer, visitor, status, returned, order_id"
LINE_LIST_SQL = f"list(row({', '.join(f'lines.{name}' for name in Line._fields)}) ORDER BY position)"

_RECENT_ID_COUNT = MAX_EXPORT_IDS - 2  # besides the first id and the one being added


@dataclass
class StoredSession:
    """A session together with its history.

    Attributes:
        current: The result of merging `copies`.
        copies: Each distinct copy, after the ids of the exports that contain it.
    """

    current: Session
    copies: list[tuple[list[int], Session]]

    def add_copy(self, copy: Session, export_id: int) -> None:
        """Record that the export `export_id` contains `copy`. This does not update `current`."""
        for index, (export_ids, stored_copy) in enumerate(self.copies):
            if stored_copy.content == copy.content:
                first_id, *later_ids = export_ids
                self.copies[index] = ([first_id, *later_ids[-_RECENT_ID_COUNT:], export_id], stored_copy)
                return
        self.copies.append(([export_id], copy))


def build_append_sql(export_id: int) -> str:
    """Return SQL that appends `export_id` to the column `exports`, truncated as in `StoredSession.add_copy`."""
    return f"exports[:1] || exports[greatest(2, len(exports) - {_RECENT_ID_COUNT - 1}):] || [{export_id}]"


def build_has_column_sql(export_ids_sql: str, column: str) -> str:
    """Return a SQL condition for whether one of the exports in the list `export_ids_sql` has `column`."""
    column_exports_sql = f"SELECT coalesce(list(id), []) FROM exports WHERE list_contains(columns, '{column}')"
    return f"list_has_any({export_ids_sql}, ({column_exports_sql}))"


def read_exports(workspace: Workspace) -> dict[int, Export]:
    """Return all loaded exports by id."""
    return {row["id"]: Export(**row) for row in workspace.fetch_arrow("FROM exports").to_pylist()}


def build_session(header: Sequence[Any], lines: list[Any]) -> Session:
    """Return a session from the values of `HEADER_COLUMNS_SQL` and `LINE_LIST_SQL`."""
    customer, visitor, status, returned, order_id = header
    return Session(customer, visitor, status, tuple(returned or ()), order_id, tuple(map(Line._make, lines)))


def read_sessions(workspace: Workspace, keys_sql: str) -> dict[str, StoredSession]:
    """Return, by key, the stored sessions whose keys the query `keys_sql` selects."""
    copies_by_key = defaultdict(list)
    for key, export_ids, lines, *header in workspace.fetch_rows(f"""
        SELECT key, exports, lines, {HEADER_COLUMNS_SQL} FROM session_copies WHERE key IN ({keys_sql})
        ORDER BY key, exports[1]
    """):
        copies_by_key[key].append((export_ids, build_session(header, [line.values() for line in lines])))
    sessions = {}
    for key, export_ids, lines, *header in workspace.fetch_rows(f"""
        SELECT key, exports, line_list, {HEADER_COLUMNS_SQL} FROM sessions
        JOIN (SELECT key, {LINE_LIST_SQL} AS line_list FROM lines WHERE key IN ({keys_sql}) GROUP BY key) USING (key)
        ORDER BY key
    """):
        session = build_session(header, lines)
        sessions[key] = StoredSession(session, copies_by_key[key] or [(export_ids, session)])
    return sessions


def write_sessions(workspace: Workspace, sessions: dict[str, StoredSession]) -> None:
    """Replace the stored sessions that have the keys of `sessions`. A session with no copies is deleted."""
    workspace.create_table("replaced_keys", "key TEXT", [(key,) for key in sessions])
    delete_sessions(workspace, "FROM replaced_keys")
    rows_by_table: dict[str, list[tuple[Any, ...]]] = {"sessions": [], "lines": [], "session_copies": []}
    for key, session in sessions.items():
        if not session.copies:
            continue
        all_export_ids = sorted(export_id for export_ids, _ in session.copies for export_id in export_ids)
        first_load = all_export_ids[0] // EXPORTS_PER_LOAD
        rows_by_table["sessions"].append((key, *_serialize_header(session.current), first_load, all_export_ids))
        rows_by_table["lines"] += [(key, position, *line) for position, line in enumerate(session.current.lines)]
        if len(session.copies) > 1:
            rows_by_table["session_copies"] += [
                (key, *_serialize_header(copy), export_ids, [line._asdict() for line in copy.lines])
                for export_ids, copy in session.copies
            ]
    for table, rows in rows_by_table.items():
        batch = build_arrow_table(rows, workspace.get_schema(table))
        workspace.execute_with_batch(batch, f"INSERT INTO {table} FROM batch")


def delete_sessions(workspace: Workspace, keys_sql: str) -> None:
    """Delete the sessions whose keys the query `keys_sql` selects, with their lines and copies."""
    workspace.execute(f"CREATE OR REPLACE TABLE deleted_keys AS {keys_sql}")
    for table in ("lines", "sessions", "session_copies"):
        workspace.execute(f"DELETE FROM {table} WHERE key IN (FROM deleted_keys)")


def remove_load(workspace: Workspace, load: int) -> None:
    """Restore the sessions to the state that they would have without the load numbered `load`."""
    other_exports_sql = f"list_filter(exports, lambda id: id // {EXPORTS_PER_LOAD} <> {load})"
    affected_keys_sql = f"SELECT key FROM sessions WHERE len({other_exports_sql}) < len(exports)"
    workspace.execute(f"DELETE FROM exports WHERE id // {EXPORTS_PER_LOAD} = {load}")
    exports = read_exports(workspace)
    sessions = read_sessions(workspace, f"{affected_keys_sql} AND key IN (SELECT key FROM session_copies)")
    for session in sessions.values():
        remaining_copies = []
        for export_ids, copy in session.copies:
            if remaining_ids := [export_id for export_id in export_ids if export_id in exports]:
                remaining_exports = [exports[export_id] for export_id in remaining_ids]
                remaining_copies.append((remaining_ids, _restrict_copy(copy, load, remaining_exports)))
        session.copies = remaining_copies
        if remaining_copies:
            session.current = merge_copies(remaining_copies, exports)
    write_sessions(workspace, sessions)

    for name in DETAIL_COLUMNS:
        workspace.execute(f"""
            UPDATE lines SET {name} = NULL
            WHERE {name} IS NOT NULL AND key IN ({affected_keys_sql} AND NOT {build_has_column_sql("exports", name)})
        """)
    workspace.execute(f"UPDATE sessions SET exports = {other_exports_sql} WHERE key IN ({affected_keys_sql})")
    delete_sessions(workspace, "SELECT key FROM sessions WHERE exports = []")
    # Format 1 recorded no copy for the lines that a load added to an earlier session.
    workspace.execute(f"""
        DELETE FROM lines WHERE load = {load} AND key IN (SELECT key FROM lines WHERE load <> {load});
        UPDATE sessions SET load = exports[1] // {EXPORTS_PER_LOAD} WHERE load = {load};
        UPDATE lines SET load = sessions.load FROM sessions WHERE lines.key = sessions.key AND lines.load = {load}
    """)


def _restrict_copy(copy: Session, removed_load: int, exports: list[Export]) -> Session:
    """Return `copy` as its remaining `exports` state it: without the columns that they lack, or `removed_load`."""
    blanks: dict[str, Any] = {
        name: None for name in DETAIL_COLUMNS if not any(name in export.columns for export in exports)
    }
    lines = (
        line._replace(load=exports[0].load if line.load == removed_load else line.load, **blanks) for line in copy.lines
    )
    return replace(copy, lines=tuple(lines))


def _serialize_header(session: Session) -> tuple[Any, ...]:
    return session.customer, session.visitor, session.status, list(session.returned) or None, session.order_id
