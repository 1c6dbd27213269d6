"""Count the products that occur together in sessions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammainc

from pkgraph.data.parallel import map_in_threads

BLOCK_SIZE = 2**21  # the number of pairs, or of array elements, that one step processes
# Added to each product's pair count. It bounds the products in a block, so that the block's sort keys fit an int64.
MIN_PRODUCT_COST = 16
MAX_P_VALUE = 0.003
PACKED_INDEX_BITS = 32

# The arrays `session`, `shopper` and `product_index`, sorted by session and product, with no repeated row.
SessionLines = Mapping[str, np.ndarray]


def is_significant(
    support: pd.Series, expected_support: pd.Series | np.ndarray, max_p_value: float = MAX_P_VALUE
) -> np.ndarray:
    """Return whether P(X >= `support`) < `max_p_value`, where X is Poisson with the mean `expected_support`."""
    return np.asarray(gammainc(support, expected_support) < max_p_value)


def pack_indices(high_indices: ArrayLike, low_indices: ArrayLike) -> np.ndarray:
    """Pack two arrays of non-negative 32-bit indices into int64 keys that sort by `high_indices` first."""
    return np.asarray(high_indices).astype(np.int64) << PACKED_INDEX_BITS | np.asarray(low_indices)


def mark_run_starts(values: np.ndarray) -> np.ndarray:
    """Return a mask of the first element of each run of equal `values`."""
    return np.concatenate([np.ones(min(len(values), 1), bool), values[1:] != values[:-1]])


def compute_session_sizes(lines: SessionLines) -> np.ndarray:
    """Return the number of lines of each session in `lines`."""
    return np.diff(np.flatnonzero(np.concatenate([mark_run_starts(lines["session"]), [True]])))


def bincount_in_chunks(codes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return `np.bincount(codes, weights)`, computed in chunks because NumPy copies its input to 64 bits."""
    bin_count = int(codes.max(initial=-1)) + 1
    chunks = (slice(start, start + BLOCK_SIZE) for start in range(0, len(codes) + 1, BLOCK_SIZE))
    return np.asarray(
        sum(np.bincount(codes[chunk], None if weights is None else weights[chunk], bin_count) for chunk in chunks)
    )


def iter_pair_blocks(
    lines: SessionLines, min_support: int, weight_columns: Sequence[str] = ()
) -> Iterator[pd.DataFrame]:
    """Count each product pair `source_index` < `target_index`, for one range of products `source_index` at a time.

    Args:
        lines: The lines to count.
        min_support: The minimum `support` of a returned pair.
        weight_columns: Columns of `lines`. Each gives a column that sums every shopper's largest weight.

    Returns:
        At least one frame with `source_index`, `target_index`, `support` (the distinct shoppers with both in one
        session), `sessions` (the sessions with both), the weighted supports, and `lift` (`sessions` over its
        expectation under independence).
    """
    products = lines["product_index"]
    session_sizes = compute_session_sizes(lines)
    session_counts = bincount_in_chunks(products)
    # A line pairs with the lines that follow it in its session.
    partner_counts = np.repeat(session_sizes.cumsum(dtype=np.int32), session_sizes)
    partner_counts -= np.arange(1, len(products) + 1, dtype=np.int32)
    # Each key packs a line's product and index, since sort is several times faster than argsort.
    line_keys = np.flatnonzero(partner_counts)
    for chunk in np.array_split(line_keys, len(line_keys) // BLOCK_SIZE + 1):
        chunk |= products[chunk].astype(np.int64) << PACKED_INDEX_BITS
    line_keys.sort()
    product_offsets = np.searchsorted(line_keys, np.arange(len(session_counts) + 1) << PACKED_INDEX_BITS)

    def count_block(product_range: tuple[int, int]) -> pd.DataFrame:
        start, end = product_range
        line_indices = line_keys[product_offsets[start] : product_offsets[end]] & (2**PACKED_INDEX_BITS - 1)
        pairs = _count_line_pairs(lines, line_indices, partner_counts, start, min_support, weight_columns)
        confidence = pairs["sessions"] / session_counts[pairs["source_index"]]
        return pairs.assign(lift=confidence * len(session_sizes) / session_counts[pairs["target_index"]])

    return map_in_threads(count_block, _partition_products(bincount_in_chunks(products, partner_counts)))


def _partition_products(pair_counts: np.ndarray) -> list[tuple[int, int]]:
    """Return at least one range of product indices, each with about BLOCK_SIZE pairs."""
    if not len(pair_counts):
        return [(0, 0)]
    cumulative_costs = np.concatenate([[0], (pair_counts + MIN_PRODUCT_COST).cumsum()])
    starts = np.searchsorted(cumulative_costs, np.arange(0, cumulative_costs[-1], BLOCK_SIZE))
    return list(pairwise(np.unique([*starts, len(pair_counts)])))


def _count_line_pairs(
    lines: SessionLines,
    line_indices: np.ndarray,
    partner_counts: np.ndarray,
    first_product: int,
    min_support: int,
    weight_columns: Sequence[str],
) -> pd.DataFrame:
    """Count the pairs that the lines at `line_indices` form with the following lines of their sessions."""
    line_indices = line_indices[
        np.argsort(pack_indices(lines["product_index"][line_indices], lines["shopper"][line_indices]))
    ]
    partner_counts = partner_counts[line_indices]
    shoppers = lines["shopper"][line_indices]

    # Expand to one element for each occurrence of a pair. `anchors` is the position of its line in `line_indices`.
    anchors = np.repeat(np.arange(len(line_indices)), partner_counts)
    partner_offsets = line_indices + 1 + partner_counts - partner_counts.cumsum()
    partners = lines["product_index"][partner_offsets[anchors] + np.arange(len(anchors))]

    # Sorting the packed (a, b, anchor) keys groups the occurrences by pair, and within a pair by shopper.
    anchor_bits = len(line_indices).bit_length()
    partner_bits = int(partners.max(initial=0)).bit_length()
    product_keys = (lines["product_index"][line_indices].astype(np.int64) - first_product) << partner_bits
    keys = (product_keys[anchors] | partners) << anchor_bits | anchors
    keys.sort()
    pair_keys = keys >> anchor_bits
    anchors = keys & (2**anchor_bits - 1)

    is_pair_start = mark_run_starts(pair_keys)
    shopper_starts = np.flatnonzero(is_pair_start | mark_run_starts(shoppers[anchors]))
    pair_starts = np.flatnonzero(is_pair_start[shopper_starts])  # positions in `shopper_starts`
    support = np.diff(pair_starts, append=len(shopper_starts))
    is_frequent = support >= min_support
    frequent_keys = pair_keys[shopper_starts[pair_starts[is_frequent]]]
    columns = {
        "source_index": ((frequent_keys >> partner_bits) + first_product).astype(np.int32),
        "target_index": (frequent_keys & (2**partner_bits - 1)).astype(np.int32),
        "support": support[is_frequent],
        "sessions": np.diff(shopper_starts[pair_starts], append=len(pair_keys))[is_frequent],
    }
    for name in weight_columns:
        max_weights = np.maximum.reduceat(lines[name][line_indices][anchors], shopper_starts)
        columns[name] = np.add.reduceat(max_weights, pair_starts, dtype=np.float64)[is_frequent]
    return pd.DataFrame(columns, copy=False)


def count_cooccurrences(lines: pd.DataFrame, min_support: int, weight_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Count the product pairs in a dataset's lines.

    Args:
        lines: A frame with `session`, `shopper` and `product_index`, in any order, with each product once in a session.
        min_support: The minimum number of distinct shoppers of a returned pair.
        weight_columns: The columns of `lines` for which to compute a weighted support.

    Returns:
        The columns of `iter_pair_blocks` for both directions of each pair, sorted by `source_index` and `target_index`.
    """
    order = np.argsort(pack_indices(lines["session"].to_numpy(np.int64), lines["product_index"].to_numpy(np.int64)))
    columns = {name: lines[name].to_numpy(np.int32)[order] for name in ("session", "shopper", "product_index")}
    columns |= {name: lines[name].to_numpy()[order] for name in weight_columns}
    pairs = pd.concat(iter_pair_blocks(columns, min_support, weight_columns))
    pairs = pd.concat(
        [pairs, pairs.rename(columns={"source_index": "target_index", "target_index": "source_index"})],
        ignore_index=True,
    )
    return pairs.take(np.argsort(pack_indices(pairs["source_index"], pairs["target_index"]))).reset_index(drop=True)
