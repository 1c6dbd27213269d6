"""Sample a large shop's shoppers, and aggregate the sessions of the other shoppers into counts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pkgraph.data.aggregated_counts import AggregatedCounts, compute_focus_weights
from pkgraph.data.cooccurrence import PACKED_INDEX_BITS, bincount_in_chunks, compute_session_sizes, mark_run_starts
from pkgraph.ingest.derived.pair_counting import count_pairs, fetch_session_lines, select_strongest_pairs
from pkgraph.ingest.workspace import Workspace

MAX_SAMPLED_LINES = 4_000_000  # for each event type
SLICE_QUANTILES = [0.6, 0.8]  # of the sessions' end times
MAX_TIME = 2**62
# The thresholds of a pair in one slice.
MIN_SUPPORT = 3
MIN_Z_SCORE = 4
MAX_PAIRS_PER_PRODUCT = 50

_HASH_MULTIPLIER = 2654435761  # Knuth's multiplicative hash
_HASH_MODULUS = 2**32


def build_sample_predicate(workspace: Workspace) -> str | None:
    """Return a SQL condition on `event` and `shopper` that selects the sampled lines, or None if all lines fit.

    Each event type has its own sampling rate, so that many views do not thin out few purchases.
    """
    workspace.require("baskets")
    line_counts = workspace.fetch_rows(
        f"SELECT event, count(*) AS line_count FROM baskets GROUP BY event HAVING line_count > {MAX_SAMPLED_LINES}"
    )
    conditions = [
        f"(event <> '{event}' OR {_build_hash_sql('shopper')} < {MAX_SAMPLED_LINES / line_count})"
        for event, line_count in line_counts
    ]
    return " AND ".join(conditions) or None


def build_aggregated_counts(workspace: Workspace, sample_predicate: str) -> AggregatedCounts:
    """Count the sessions that are outside the sample, by event type and time slice.

    Args:
        workspace: The workspace to read.
        sample_predicate: The result of `build_sample_predicate`.

    Returns:
        The counts. If most lines have no time, sessions are assigned to slices by a hash of their index.
    """
    workspace.require("baskets")
    has_times = workspace.fetch_value(
        f"SELECT avg((time IS NOT NULL)::INT) > 0.5 FROM baskets WHERE {sample_predicate}"
    )
    end_time_sql = "coalesce(max(time), 0)" if has_times else _build_hash_sql("session")
    workspace.execute(f"""
        CREATE OR REPLACE TABLE session_end_times AS
        SELECT event, session, {end_time_sql} AS end_time, any_value({sample_predicate}) AS is_sampled
        FROM baskets GROUP BY event, session
    """)
    boundaries = workspace.fetch_value(
        f"SELECT quantile_disc(end_time, {SLICE_QUANTILES}) FROM session_end_times WHERE is_sampled"
    )
    slices, products, pairs = [], [], []
    for event in ("purchase", "view"):
        for slice_index, (start, end) in enumerate(zip([-1, *boundaries], [*boundaries, MAX_TIME], strict=True)):
            counts = _count_slice(workspace, event, start, end)
            labels = {"event": event, "slice": np.int8(slice_index)}
            slices.append(counts.slices.assign(end=end if has_times else 0, **labels))
            products.append(counts.products.assign(**labels))
            pairs.append(counts.pairs.assign(**labels))
    workspace.execute("DROP TABLE session_end_times")
    return AggregatedCounts(*(pd.concat(frames, ignore_index=True) for frames in (slices, products, pairs)))


def _build_hash_sql(column: str) -> str:
    """Return SQL that hashes an integer column to [0, 1)."""
    return f"({column}::BIGINT * {_HASH_MULTIPLIER} % {_HASH_MODULUS} / {_HASH_MODULUS})"


def _count_slice(workspace: Workspace, event: str, start: float, end: float) -> AggregatedCounts:
    """Count the unsampled sessions whose end time is in (`start`, `end`]."""
    sessions = f"""
        FROM session_end_times WHERE event = '{event}' AND NOT is_sampled AND end_time > {start} AND end_time <= {end}
    """
    query = f"FROM baskets SEMI JOIN ({sessions}) USING (session) WHERE event = '{event}'"
    lines = fetch_session_lines(workspace, query)
    session_sizes = compute_session_sizes(lines)
    lines["focus"] = np.repeat(compute_focus_weights(session_sizes).astype(np.int16), session_sizes)
    products = pd.DataFrame(
        {
            "sessions": bincount_in_chunks(lines["product_index"]),
            "shoppers": _count_distinct_shoppers(lines),
            "others": bincount_in_chunks(
                lines["product_index"], np.repeat((session_sizes - 1).astype(np.int16), session_sizes)
            ),
            "focus": bincount_in_chunks(lines["product_index"], lines["focus"]),
        }
    )
    is_significant = f"support - sessions / lift >= {MIN_Z_SCORE} * sqrt(sessions / lift)"
    count_pairs(workspace, lines, "slice_pairs", MIN_SUPPORT, is_significant, ("focus",))
    pairs = workspace.fetch_frame(f"""
        SELECT source_index, target_index, support::INT AS support, sessions::INT AS sessions, focus
        FROM ({select_strongest_pairs("slice_pairs", MAX_PAIRS_PER_PRODUCT)}) ORDER BY source_index, target_index
    """)
    workspace.execute("DROP TABLE slice_pairs")
    slices = pd.DataFrame({"sessions": [len(session_sizes)]})
    return AggregatedCounts(slices, products.rename_axis("product_index").reset_index(), pairs)


def _count_distinct_shoppers(lines: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the number of distinct shoppers of each product."""
    # The operations are in place, since this is the largest array of a large shop.
    keys = lines["product_index"].astype(np.int64)
    keys <<= PACKED_INDEX_BITS
    keys |= lines["shopper"]
    keys.sort()
    is_distinct = mark_run_starts(keys)
    keys >>= PACKED_INDEX_BITS
    return bincount_in_chunks(keys, is_distinct).astype(np.int64)
