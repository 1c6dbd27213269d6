"""Deciding which stored session, among those with the same id, an incoming copy belongs to."""

from pkgraph.ingest.merging.session_types import Export, Session
from pkgraph.ingest.source_tables import MICROSECONDS_PER_DAY

MAX_GAP_MICROSECONDS = MICROSECONDS_PER_DAY  # two exports of one order may be in different time zones


def measure_gap(first: Session, second: Session) -> int:
    """Return the microseconds between two sessions, or 0 if they overlap or either has no times."""
    if not first.times or not second.times:
        return 0
    return max(first.times[0] - second.times[-1], second.times[0] - first.times[-1], 0)


def is_same_session(stored: Session, copy: Session, export: Export, is_other_store: bool) -> bool:
    """Return whether two sessions with one id are the same, rather than those of two stores, tills or customers.

    Args:
        stored: The stored session.
        copy: The incoming session.
        export: The file that contains `copy`.
        is_other_store: Whether most of the export's other stored ids belong to different sessions.
    """
    if export.has_unique_sessions:
        return True
    if stored.order_id and copy.order_id:
        return stored.order_id == copy.order_id
    gap = measure_gap(stored, copy)
    has_shared_product = bool(stored.products & copy.products)
    if stored.customer and copy.customer and stored.customer != copy.customer:
        # The order's e-mail address may have changed.
        return export.has_status and has_shared_product and bool(copy.times) and stored.times[:1] == copy.times[:1]
    if gap == 0:
        return True
    # A cancellation or a credit note has a date of its own, and may be loaded before its order.
    is_adjustment_pair = _is_adjusted_by(stored, copy) or _is_adjusted_by(copy, stored)
    if is_adjustment_pair and not (is_other_store or export.has_whole_orders):
        return True
    if export.has_status and stored.products and copy.products:
        if gap <= MAX_GAP_MICROSECONDS:
            return has_shared_product or _has_same_customer(stored, copy)
        return _has_same_customer(stored, copy) and stored.products == copy.products and not is_other_store
    return gap <= MAX_GAP_MICROSECONDS


def find_best_matches(candidates: dict[str, Session], copy: Session, export: Export, is_other_store: bool) -> list[str]:
    """Return the keys of the stored sessions that match an incoming one best.

    Args:
        candidates: The stored sessions that have the id of `copy`, by key.
        copy: The incoming session.
        export: The file that contains `copy`.
        is_other_store: As in `is_same_session`.

    Returns:
        No key if none matches, and several only if they are tied.
    """
    scores = {
        key: (
            _has_same_customer(stored, copy),
            measure_gap(stored, copy) == 0,
            len({line.product_key for line in copy.lines} & stored.products),
            0 if copy.is_adjustment else -measure_gap(stored, copy),
        )
        for key, stored in candidates.items()
        if is_same_session(stored, copy, export, is_other_store)
    }
    best_score = max(scores.values(), default=None)
    return [key for key, score in scores.items() if score == best_score]


def _has_same_customer(stored: Session, copy: Session) -> bool:
    return stored.customer is not None and stored.customer == copy.customer


def _is_adjusted_by(order: Session, adjustment: Session) -> bool:
    """Return whether `adjustment` cancels or credits `order`. Both must have times."""
    return adjustment.is_adjustment and adjustment.products <= order.products and adjustment.times[0] >= order.times[0]
