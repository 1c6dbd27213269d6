"""Significance tests for co-occurring pairs, corrected for multiple testing.

Among 45,000 pairs from random orders, over a hundred have a p-value below 0.003. The threshold is therefore chosen to
control the false discovery rate (Benjamini and Hochberg, 1995). Counts are small integers that attain few distinct
p-values, so the expected number of false discoveries is summed over the pairs' own Poisson distributions.

A real shop also has many weakly related pairs, none of which is significant alone. They are accepted as a group if
their number clearly exceeds its expectation. A few strong pairs among random orders do not produce such an excess.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammainc

from pkgraph.data.cooccurrence import MAX_P_VALUE

MIN_SUPPORT = 2
FALSE_DISCOVERY_RATE = 0.05
MAX_FALSE_ALARM_RATE = 0.01  # the probability that random orders give a first discovery
MIN_EXCESS_RATIO = 1.25  # of the number of weak pairs to its expectation
MAX_EXCESS_P_VALUE = 1e-3
THRESHOLDS = np.geomspace(0.05, 1e-14, 50)
POPULARITY_BIN_COUNT = 48
SUPPORT_GRID_SIZE = 40
GRID_STEPS_PER_STANDARD_DEVIATION = 4
EPSILON = 1e-9


def find_significant_pairs(
    support: np.ndarray,
    expected: np.ndarray,
    item_support: np.ndarray,
    compute_expected: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Return a mask of the significant pairs.

    Args:
        support: [pairs] Each pair's count. Every pair is listed in both directions.
        expected: [pairs] Each pair's mean count under the null hypothesis.
        item_support: [items] Each item's number of sessions.
        compute_expected: Returns the mean counts under the null hypothesis for two arrays of item indices.
    """
    p_values = np.where(support >= MIN_SUPPORT, gammainc(support, expected), 1)
    if not (p_values <= THRESHOLDS[0]).any():
        return np.zeros(len(support), bool)
    discoveries = np.searchsorted(np.sort(p_values[p_values <= THRESHOLDS[0]]), THRESHOLDS, "right") / 2
    max_false_discoveries = np.maximum(FALSE_DISCOVERY_RATE * (discoveries - 1), MAX_FALSE_ALARM_RATE)
    false_discoveries = _estimate_false_discoveries(item_support, compute_expected)
    is_accepted = false_discoveries <= max_false_discoveries
    if discoveries[is_accepted].any():
        is_accepted |= _find_excess_thresholds(discoveries, false_discoveries, int(is_accepted.argmax()))
    return np.asarray(p_values <= THRESHOLDS[is_accepted].max(initial=0))


def _find_excess_thresholds(discoveries: np.ndarray, false_discoveries: np.ndarray, strict_index: int) -> np.ndarray:
    """Return a mask of the THRESHOLDS that add clearly more pairs to THRESHOLDS[strict_index] than chance would."""
    added_count = discoveries - discoveries[strict_index]
    expected_count = false_discoveries - false_discoveries[strict_index]
    is_large = added_count > MIN_EXCESS_RATIO * expected_count
    is_significant = gammainc(added_count, expected_count) < MAX_EXCESS_P_VALUE
    return np.asarray(is_large & is_significant & (THRESHOLDS <= MAX_P_VALUE))


def _estimate_false_discoveries(
    item_support: np.ndarray, compute_expected: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return the expected number of pairs that reach each of THRESHOLDS by chance, with items binned by support."""
    items = np.argsort(item_support, kind="stable")[np.count_nonzero(item_support < MIN_SUPPORT) :]
    log_support = np.log(item_support[items] / item_support[items[0]])
    bins = (log_support / (log_support[-1] + EPSILON) * POPULARITY_BIN_COUNT).astype(int)
    _, bin_starts, bin_sizes = np.unique(bins, return_index=True, return_counts=True)
    source_bins, target_bins = np.triu_indices(len(bin_sizes))
    source_sizes, target_sizes = bin_sizes[source_bins], bin_sizes[target_bins]
    pair_counts = np.where(
        source_bins == target_bins, source_sizes * (source_sizes - 1) / 2, source_sizes * target_sizes
    )
    median_items = items[bin_starts + bin_sizes // 2]
    a, b = median_items[source_bins], median_items[target_bins]
    means = compute_expected(a, b).astype(float)[:, None]
    grid_steps = np.maximum(np.sqrt(means) // GRID_STEPS_PER_STANDARD_DEVIATION, 1)
    support_grid = np.maximum(np.floor(means) + 1, MIN_SUPPORT) + grid_steps * np.arange(SUPPORT_GRID_SIZE)
    max_support = np.minimum(item_support[a], item_support[b])[:, None]
    p_values = np.where(support_grid <= max_support, gammainc(support_grid, means), 0)
    is_continuous = grid_steps[:, 0] > 1

    def count_false_discoveries(threshold: float) -> float:
        # A pair reaches a threshold with a probability equal to its largest attainable p-value below that threshold.
        attainable_p_values = np.where(p_values <= threshold, p_values, 0).max(1)
        return float(pair_counts @ np.where(is_continuous, threshold, attainable_p_values))

    return np.array([count_false_discoveries(threshold) for threshold in THRESHOLDS])
