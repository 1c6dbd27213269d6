"""Merging, in Python, the incoming sessions that differ from a stored session with the same id."""

from collections import defaultdict
from dataclasses import dataclass

from pkgraph.data.arrow import build_arrow_table
from pkgraph.ingest.merging import session_store
from pkgraph.ingest.merging.session_matching import find_best_matches, is_same_session
from pkgraph.ingest.merging.session_merge import merge_copies
from pkgraph.ingest.merging.session_store import HEADER_COLUMNS_SQL, LINE_LIST_SQL, StoredSession
from pkgraph.ingest.merging.session_types import Export, Session
from pkgraph.ingest.merging.skip_reasons import ALREADY_LOADED, OUTDATED_EXPORT
from pkgraph.ingest.source_tables import KEY_SUFFIX_SEPARATOR
from pkgraph.ingest.workspace import Workspace

AMBIGUOUS_ORDER = "several stored orders have this number"
MAX_CHANCE_MISMATCHES = (
    2  # more sessions than this must differ from the stored ones for an export to be another store's
)


@dataclass(frozen=True)
class _IncomingSession:
    """A session of the input, with its key before any suffix and the row index of each line."""

    base_key: str
    copy: Session
    row_indices: list[int]


def merge_conflicting_sessions(workspace: Workspace, export: Export, keys_sql: str) -> None:
    """Merge some incoming sessions with the stored sessions that have their ids, and extend `unused_rows`.

    Args:
        workspace: Holds `incoming_sessions`, `incoming_lines` and `unused_rows`.
        export: The input's record.
        keys_sql: A query for the keys of the incoming sessions to merge.
    """
    if not (incoming_sessions := _read_incoming_sessions(workspace, keys_sql)):
        return
    stored_sessions = session_store.read_sessions(
        workspace, f"SELECT key FROM sessions WHERE base_key(key) IN (SELECT base_key(key) FROM ({keys_sql}))"
    )
    sessions_by_base_key: dict[str, dict[str, Session]] = defaultdict(dict)
    for key, stored in stored_sessions.items():
        sessions_by_base_key[key.partition(KEY_SUFFIX_SEPARATOR)[0]][key] = stored.current
    is_other_store = _is_other_store(incoming_sessions, sessions_by_base_key, export)

    exports = session_store.read_exports(workspace)
    unused_rows: list[tuple[int, str]] = []
    changed_sessions: dict[str, StoredSession] = {}
    for incoming in incoming_sessions:
        same_id_sessions = sessions_by_base_key[incoming.base_key]
        candidates = {key: session for key, session in same_id_sessions.items() if key not in changed_sessions}
        matching_keys = find_best_matches(candidates, incoming.copy, export, is_other_store)
        if len(matching_keys) > 1:
            unused_rows += [(row_index, AMBIGUOUS_ORDER) for row_index in incoming.row_indices]
        elif matching_keys:
            key = matching_keys[0]
            stored = stored_sessions[key]
            stored.add_copy(incoming.copy, export.id)
            stored.current = merge_copies(stored.copies, exports)
            changed_sessions[key] = stored
            unused_rows += _list_unused_rows(candidates[key], stored.current, incoming)
        else:
            key = _allocate_key(incoming.base_key, stored_sessions, changed_sessions)
            changed_sessions[key] = StoredSession(incoming.copy, [([export.id], incoming.copy)])
    session_store.write_sessions(workspace, changed_sessions)
    batch = build_arrow_table(unused_rows, workspace.get_schema("unused_rows"))
    workspace.execute_with_batch(batch, "INSERT INTO unused_rows FROM batch")


def _read_incoming_sessions(workspace: Workspace, keys_sql: str) -> list[_IncomingSession]:
    rows = workspace.fetch_rows(f"""
        SELECT base_key(key), line_list, row_indices, {HEADER_COLUMNS_SQL} FROM incoming_sessions JOIN (
            SELECT key, {LINE_LIST_SQL} AS line_list, list(position ORDER BY position) AS row_indices
            FROM incoming_lines AS lines WHERE key IN ({keys_sql}) GROUP BY key
        ) USING (key) ORDER BY row_indices[1]
    """)
    return [
        _IncomingSession(base_key, session_store.build_session(header, lines), row_indices)
        for base_key, lines, row_indices, *header in rows
    ]


def _is_other_store(
    incoming_sessions: list[_IncomingSession], sessions_by_base_key: dict[str, dict[str, Session]], export: Export
) -> bool:
    """Return whether most of the incoming ids that are already stored belong to different sessions."""
    match_count = mismatch_count = 0
    for incoming in incoming_sessions:
        candidates = sessions_by_base_key[incoming.base_key].values()
        if not candidates or incoming.copy.is_adjustment:
            continue
        if any(is_same_session(stored, incoming.copy, export, is_other_store=True) for stored in candidates):
            match_count += 1
        else:
            mismatch_count += 1
    return mismatch_count > max(match_count, MAX_CHANCE_MISMATCHES)


def _allocate_key(
    base_key: str, stored_sessions: dict[str, StoredSession], changed_sessions: dict[str, StoredSession]
) -> str:
    """Return `base_key`, with the lowest numeric suffix that makes it unique if it is in use."""
    key = base_key
    suffix = 1
    while key in stored_sessions or key in changed_sessions:
        suffix += 1
        key = f"{base_key}{KEY_SUFFIX_SEPARATOR}{suffix}"
    return key


def _list_unused_rows(old_session: Session, new_session: Session, incoming: _IncomingSession) -> list[tuple[int, str]]:
    """Return the row index and the reason of each incoming line that did not change the stored session."""
    old_lines = {line.content for line in old_session.lines}
    new_lines = {line.content for line in new_session.lines}
    # A line that was already stored counts as used if its session changed otherwise, as in a cancellation.
    if old_session.header != new_session.header or old_lines - new_lines:
        return []
    copy = incoming.copy
    has_ignored_status = copy.status is not None and copy.status != new_session.status
    has_ignored_lines = bool({line.identity for line in copy.lines} - {line.identity for line in new_session.lines})
    reason = OUTDATED_EXPORT if has_ignored_status or (copy.products and has_ignored_lines) else ALREADY_LOADED
    added_lines = new_lines - old_lines
    return [
        (row_index, reason)
        for row_index, line in zip(incoming.row_indices, copy.lines, strict=True)
        if line.content not in added_lines
    ]
