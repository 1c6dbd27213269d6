"""Recording a file of events, and deciding which of the earlier files were created after it."""

from dataclasses import astuple

from pkgraph.data.arrow import build_arrow_table
from pkgraph.ingest.merging import session_store
from pkgraph.ingest.merging.session_types import Export
from pkgraph.ingest.merging.skip_reasons import MODIFIED_TIME_TOLERANCE
from pkgraph.ingest.source_tables import EXPORTS_PER_LOAD
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace

MIN_PREFIX_SHARE = 0.9  # of a stored export's early sessions that an input must have to be an older version of it


def record_export(workspace: Workspace, staged: StagedInput, load: int, force: bool) -> Export:
    """Add a row for an events input to the table `exports`, and return it.

    Args:
        workspace: Holds the input as `incoming_events` and `incoming_sessions`.
        staged: The input.
        load: The number of the load.
        force: Whether the input counts as the newest export.
    """
    source = staged.source
    newest_time = workspace.fetch_value("""
        SELECT if(bool_or(coalesce(status, 'sold') = 'sold' AND quantity >= 0), max(time), NULL) FROM incoming_events
        WHERE NOT is_future(time)
    """)
    modified_time = source.raw_table.modified_time
    newer_export_ids = [
        export_id
        for export_id, stored in session_store.read_exports(workspace).items()
        if not force and stored.format == source.format and _is_newer(workspace, stored, newest_time, modified_time)
    ]
    export = Export(
        id=workspace.fetch_value(f"SELECT greatest(max(id) + 1, {load * EXPORTS_PER_LOAD}) FROM exports"),
        format=source.format,
        columns=staged.columns,
        key_kind=source.key_kind,
        has_whole_orders=source.has_whole_orders,
        has_unique_sessions=source.has_unique_sessions,
        is_forced=force,
        newest_time=newest_time,
        modified_time=modified_time,
        newer_exports=sorted(newer_export_ids),
    )
    batch = build_arrow_table([astuple(export)], workspace.get_schema("exports"))
    workspace.execute_with_batch(batch, "INSERT INTO exports FROM batch")
    return export


def _is_newer(workspace: Workspace, stored: Export, newest_time: int | None, modified_time: int | None) -> bool:
    """Return whether the export `stored` was created after the input that has these times."""
    # The orders' own times take precedence, since copying a file changes its modification time. An input that ends
    # earlier is older if it has the stored export's sessions up to its end. Otherwise, it may be a later selection.
    if newest_time is not None and stored.newest_time is not None:
        if stored.newest_time < newest_time:
            return False
        if stored.newest_time > newest_time and _is_prefix_of(workspace, stored, newest_time):
            return True
    if modified_time is None or stored.modified_time is None:
        return False
    return stored.modified_time > modified_time + MODIFIED_TIME_TOLERANCE


def _is_prefix_of(workspace: Workspace, stored: Export, end_time: int) -> bool:
    """Return whether the input has nearly all sessions that the export `stored` has up to `end_time`."""
    prefix_share = workspace.fetch_value(f"""
        SELECT coalesce(avg((base_key(key) IN (SELECT base_key(key) FROM incoming_sessions))::INT), 0) FROM sessions
        WHERE list_contains(exports, {stored.id}) AND key IN (SELECT key FROM lines WHERE time <= {end_time})
    """)
    return bool(prefix_share >= MIN_PREFIX_SHARE)
