"""The state of a session as a pure function of the copies of it that several files contain."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pkgraph.ingest.merging.session_types import DETAIL_COLUMNS, Export, Line, Session

# The fields of a line that a file may lack, and their columns in the events table.
_OPTIONAL_COLUMNS_BY_FIELD = {
    "time": "timestamp",
    "quantity": "quantity",
    "promotion": "promotion",
    **{name: name for name in DETAIL_COLUMNS},
}


def merge_copies(copies: Iterable[tuple[Sequence[int], Session]], exports: Mapping[int, Export]) -> Session:
    """Return the session that results from applying its copies in the order in which they were loaded.

    Args:
        copies: Each distinct copy, after the ids of the exports that contain it.
        exports: The exports by id.
    """
    history = [(export_id, copy) for export_ids, copy in copies for export_id in export_ids]
    history.sort(key=lambda entry: entry[0])
    first_id, session = history[0]
    applied_exports = [exports[first_id]]
    earlier_states: list[tuple[object, ...]] = []
    for export_id, copy in history[1:]:
        export = exports[export_id]
        merged_session = _apply_newer_copy(session, copy, export, is_same_load=export.load == applied_exports[-1].load)
        if not _is_proven_newest(export, applied_exports):
            # A refund is final, and so is a platform's cancellation.
            is_final = session.status == "refunded" or (session.status == "cancelled" and export.has_whole_orders)
            is_older = any(applied_export.id in export.newer_exports for applied_export in applied_exports)
            is_reversion = merged_session.order_state in earlier_states
            if is_older or is_reversion or (is_final and merged_session.status is None):
                session = _apply_older_copy(session, copy, export)
                continue
        if merged_session.order_state != session.order_state:
            earlier_states.append(session.order_state)
        session = merged_session
        applied_exports.append(export)
    return session


def _is_proven_newest(export: Export, applied_exports: list[Export]) -> bool:
    if export.is_forced:
        return True
    if end_times := [other.newest_time for other in applied_exports if other.newest_time is not None]:
        return export.newest_time is not None and export.newest_time > max(end_times)
    return False


def _apply_newer_copy(session: Session, copy: Session, export: Export, is_same_load: bool) -> Session:
    """Return `session` with everything that `copy` states overwritten."""
    new_lines = _fill_absent_columns(copy.lines, session, export)
    retained_lines = _select_retained_lines(session, copy, new_lines, export, is_same_load)
    is_status_stated = copy.status is not None or (_has_order_states(export) and bool(copy.products))
    return Session(
        customer=copy.customer or session.customer,
        visitor=copy.visitor or session.visitor or (session.customer if export.has_unique_sessions else None),
        status=copy.status if is_status_stated else session.status,
        returned=copy.returned if is_status_stated else session.returned,
        order_id=session.order_id or copy.order_id,
        lines=_combine_lines(session, retained_lines, new_lines),
    )


def _has_order_states(export: Export) -> bool:
    """Return whether the export gives the full state of each order. Otherwise, it may continue a session."""
    return export.has_status and not export.has_unique_sessions


def _select_retained_lines(
    session: Session, copy: Session, new_lines: tuple[Line, ...], export: Export, is_same_load: bool
) -> tuple[Line, ...]:
    """Return the lines of `session` that a newer `copy` does not replace."""
    if export.has_whole_orders:
        return ()
    if not copy.products or copy.status is not None:
        return session.lines
    if _has_order_states(export) and (session.products & copy.products or not is_same_load):
        return tuple(line for line in session.lines if not line.is_sale)
    if _has_shared_line(session, new_lines):
        times = [line.time for line in new_lines if line.is_sale and line.time is not None]
        return tuple(line for line in session.lines if not (line.is_sale and _is_within_range(line.time, times)))
    return session.lines


def _apply_older_copy(session: Session, copy: Session, export: Export) -> Session:
    """Return `session` with only the values that it lacks, or a final status, taken from `copy`."""
    is_continuation = not (export.has_status and session.products) and not _has_shared_line(session, copy.lines)
    new_lines = tuple(line for line in copy.lines if is_continuation or not line.is_sale)
    is_final = copy.status == "cancelled" and export.has_whole_orders
    return replace(
        session,
        customer=session.customer or copy.customer,
        status=copy.status if is_final else session.status,
        lines=_combine_lines(session, session.lines, new_lines),
    )


def _has_shared_line(session: Session, lines: Iterable[Line]) -> bool:
    """Return whether a sale in `lines` is also in `session`. A missing time matches any time."""
    stored_sales = {(line.product_key, line.time) for line in session.lines if line.is_sale}
    return any(
        (line.product_key, line.time) in stored_sales
        or (line.product_key, None) in stored_sales
        or (line.time is None and line.product_key in session.products)
        for line in lines
        if line.is_sale
    )


def _is_within_range(time: int | None, times: list[int]) -> bool:
    return time is None or not times or min(times) <= time <= max(times)


def _fill_absent_columns(lines: tuple[Line, ...], session: Session, export: Export) -> tuple[Line, ...]:
    """Return `lines` with the stored values of the columns that `export` lacks."""
    stored_lines = {(line.product_key, line.event, line.query): line for line in session.lines if line.quantity >= 0}
    absent_fields = [field for field, column in _OPTIONAL_COLUMNS_BY_FIELD.items() if column not in export.columns]
    filled_lines = []
    for line in lines:
        stored_line = stored_lines.get((line.product_key, line.event, line.query))
        if stored_line and line.quantity >= 0 and line.time in (None, stored_line.time):
            filled_lines.append(line._replace(**{field: getattr(stored_line, field) for field in absent_fields}))
        else:
            filled_lines.append(line)
    return tuple(filled_lines)


def _combine_lines(session: Session, retained_lines: tuple[Line, ...], new_lines: tuple[Line, ...]) -> tuple[Line, ...]:
    """Return `retained_lines`, then the other `new_lines`, each with the number of the load that first added it."""
    first_loads = {line.identity: line.load for line in session.lines}
    retained_identities = {line.identity for line in retained_lines}
    added_lines = (
        line._replace(load=first_loads.get(line.identity, line.load))
        for line in new_lines
        if line.identity not in retained_identities
    )
    return (*retained_lines, *added_lines)
