"""Session counts of products, product pairs and categories.

A pair's support counts distinct shoppers. In the other counts, a shopper's repeats of one product share a total weight
of 1, so that one shopper's repeat purchases cannot dominate a list.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.aggregated_counts import AggregatedCounts, compute_focus_weights
from pkgraph.data.cooccurrence import count_cooccurrences, is_significant
from pkgraph.data.sparse import Matrix
from pkgraph.features.significance import find_significant_pairs

MAX_LINES_FOR_ALL_PAIRS = 200_000  # above this, a pair needs two shoppers
MIN_LIFT = 1.5
HALF_LIFE = 0.2  # as a fraction of the time span of the data
SHORT_HALF_LIFE = HALF_LIFE / 6
SPAN_START_QUANTILE = 0.01  # a few outlying timestamps do not stretch the span
RATE_SCALE = 1e4  # counts are given per this many sessions, so that their meaning is stable as a shop grows
FIXED_POINT_SCALE = 1024  # weights are integers, so that their sums do not depend on the order of addition
ZERO_TOLERANCE = 1e-3

# Pseudo-counts that are added to denominators.
LIFT_SMOOTHING = 3
SESSION_COUNT_SMOOTHING = 10  # lets a shop with very few orders have a pair above chance
SESSION_SIZE_SMOOTHING = 20
PAIR_TOTAL_SMOOTHING = 20
SUPPORT_SMOOTHING = 2
CONFIDENCE_SMOOTHING = 5
COSINE_SMOOTHING = 25
TREND_SMOOTHING = 3
AFFINITY_SMOOTHING = 10
AFFINITY_CONFIDENCE_EXPONENT = 0.1

# With very few orders no count is significant, so a pair in this share of both products' sessions is accepted too.
MIN_INSEPARABLE_SHARE = 0.9
MIN_INSEPARABLE_SUPPORT = 3

# A product is out of season if its earlier rate would have given it this many sessions since its last one,
MIN_MISSED_SESSIONS = 8
MIN_DORMANT_MICROSECONDS = 45 * 86_400 * 10**6  # and if that one is this old.
DORMANT_ACTIVITY = 0.1

POPULARITY_FEATURES = (
    "popularity.sessions",
    "popularity.shoppers",
    "popularity.basket_size",
    "recency.long_term",
    "recency.long_term_trend",
    "recency.short_term",
    "recency.short_term_trend",
)


def compute_recency_weights(times: pd.Series, half_life: float = HALF_LIFE) -> np.ndarray:
    """Return exponentially decaying weights that are 1 at the latest time.

    Args:
        times: Timestamps. 0 means unknown, and is weighted as one half-life old.
        half_life: The half-life, as a fraction of the time span.
    """
    valid_times = times[times > 0]
    if valid_times.nunique() < 2:
        return np.ones(len(times))
    time_span = max(valid_times.max() - valid_times.quantile(SPAN_START_QUANTILE), 1)
    return np.asarray(np.where(times > 0, 0.5 ** ((valid_times.max() - times) / time_span / half_life), 0.5))


def compute_lifts(counts: Matrix) -> Matrix:
    """Return each entry of `counts` divided by its smoothed expectation under independent rows and columns."""
    row_sums = sparse.sum_axis(counts)
    column_sums = sparse.sum_axis(counts, 0)
    expected = row_sums[sparse.get_row_indices(counts)] * column_sums[counts.indices] / max(row_sums.sum(), 1)
    return sparse.replace_data(counts, counts.data / (expected + LIFT_SMOOTHING))


class SessionCounts:
    """Product and pair statistics of one event type.

    Args:
        lines: Session lines with `session`, `shopper`, `product_index` and `time`.
        product_count: The number of products.
        aggregated_counts: The counts of the sessions that `lines` omits. They are included in the product totals and
            in `pairs`, but not in the session matrix or the recency weights.

    Attributes:
        product_support: [products] The number of sessions with each product.
        shopper_counts: [products] The number of distinct shoppers of each product.
    """

    def __init__(
        self, lines: pd.DataFrame, product_count: int, aggregated_counts: AggregatedCounts | None = None
    ) -> None:
        self.product_count = product_count
        self._aggregated_counts = aggregated_counts
        session_indices, session_ids = pd.factorize(lines["session"])
        self.sampled_session_count = len(session_ids)
        self.session_count = self.sampled_session_count
        if aggregated_counts:
            self.session_count += int(aggregated_counts.slices["sessions"].sum())
        self._inverse_sampling_rate = self.session_count / max(self.sampled_session_count, 1)
        self.has_timestamps = lines["time"].nunique() > 1
        self.lines = lines.assign(
            row=session_indices,
            size=np.bincount(session_indices)[session_indices],
            recent=np.ceil(FIXED_POINT_SCALE * compute_recency_weights(lines["time"])),
            shopper_weight=1 / lines.groupby(["shopper", "product_index"])["product_index"].transform("size"),
        )
        self.product_support = self._sum_over_all_sessions(1, "sessions")
        self.shopper_counts = self._sum_over_all_sessions(self.lines["shopper_weight"], "shoppers")

    def compute_expected_support(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the number of sessions expected to contain both products of each pair by chance.

        Products that are bought in large baskets co-occur more often than independence predicts, so this is the
        larger of the estimates with and without session sizes.
        """
        independent_support = self.compute_independent_support(a, b)
        return np.asarray(np.maximum(independent_support, self.cooccurrence_weights[a] * self.cooccurrence_weights[b]))

    def compute_independent_support(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the expected support of each pair if products enter sessions independently."""
        support = self.product_support
        return np.asarray(support[a] * support[b] / (self.session_count + SESSION_COUNT_SMOOTHING))

    @cached_property
    def cooccurrence_weights(self) -> np.ndarray:
        """[products] The co-occurrence degree over the root of its total, shrunk toward the mean session size."""
        other_line_counts = self.lines["size"] - 1
        degrees = self._sum_over_all_sessions(other_line_counts, "others")
        prior = SESSION_SIZE_SMOOTHING * other_line_counts.mean()
        mean_degrees = (degrees + prior) / (self.product_support + SESSION_SIZE_SMOOTHING)
        normalizer = np.sqrt(degrees.sum(dtype=float) + PAIR_TOTAL_SMOOTHING)
        return np.asarray(self.product_support * mean_degrees / normalizer)

    def sum_by_product(self, weights: pd.Series | float) -> np.ndarray:
        """Return [products] sums of `weights`, which has one value per line or is a scalar."""
        line_weights = np.broadcast_to(weights, len(self.lines))
        return np.bincount(self.lines["product_index"], line_weights, self.product_count).astype(np.float32)

    def build_session_matrix(self, weights: pd.Series | float = 1) -> Matrix:
        """Return the [sessions, products] matrix of `weights`, which has one value per line or is a scalar."""
        shape = (self.sampled_session_count, self.product_count)
        return sparse.build_matrix(self.lines["row"], self.lines["product_index"], shape, weights)

    def build_pair_matrix(self, values: pd.Series) -> Matrix:
        """Return the [products, products] matrix of `values`, which has one value per row of `pairs`."""
        return sparse.build_matrix(
            self.pairs["source_index"], self.pairs["target_index"], (self.product_count,) * 2, values
        )

    @cached_property
    def popularity(self) -> dict[str, np.ndarray]:
        """The [products] arrays of POPULARITY_FEATURES. The recency features need timestamps."""
        scale = RATE_SCALE / max(self.session_count, 1)
        log_size_sums = self.sum_by_product(np.log(self.lines["size"]))
        features = {
            "popularity.sessions": self.product_support * scale,
            "popularity.shoppers": self.shopper_counts * scale,
            "popularity.basket_size": sparse.divide_or_zero(log_size_sums, self.sum_by_product(1)),
        }
        if self.has_timestamps:
            for name, half_life in (("recency.long_term", HALF_LIFE), ("recency.short_term", SHORT_HALF_LIFE)):
                weights = compute_recency_weights(self.lines["time"], half_life)
                recent_support = self.sum_by_product(weights) / weights.mean() * self._inverse_sampling_rate
                features[name] = recent_support * scale
                features[f"{name}_trend"] = recent_support / (self.product_support + TREND_SMOOTHING)
        return features

    @cached_property
    def activity(self) -> np.ndarray:
        """[products] 1, or DORMANT_ACTIVITY for a product that used to sell and has stopped."""
        lines = self.lines[self.lines["time"] > 0]
        activity = np.ones(self.product_count, np.float32)
        session_times = np.sort(lines.groupby("session")["time"].max())
        times = lines.groupby("product_index")["time"].agg(["min", "max", "size"])
        start, end = np.searchsorted(session_times, times["min"]), np.searchsorted(session_times, times["max"], "right")
        missed_counts = (times["size"] - 1) / (end - start + SESSION_COUNT_SMOOTHING) * (len(session_times) - end)
        is_dormant = (missed_counts >= MIN_MISSED_SESSIONS) & (
            times["max"].max() - times["max"] >= MIN_DORMANT_MICROSECONDS
        )
        activity[times.index[is_dormant]] = DORMANT_ACTIVITY
        return activity

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The statistics of each co-occurring pair (`source_index`, `target_index`), listed in both directions."""
        lines = self.lines.assign(focus=compute_focus_weights(self.lines["size"].to_numpy()))
        min_support = 1 if len(lines) <= MAX_LINES_FOR_ALL_PAIRS else 2
        pairs = count_cooccurrences(lines, min_support, ("recent", "focus"))
        if self._aggregated_counts:
            pairs = pd.concat([pairs, self._aggregated_counts.pairs])
            pairs = pairs.groupby(["source_index", "target_index"], as_index=False)[
                ["support", "sessions", "recent", "focus"]
            ].sum()
        a, b = pairs["source_index"].to_numpy(), pairs["target_index"].to_numpy()
        support = pairs["support"]
        expected = self.compute_expected_support(a, b)

        def compute_shrunk_lift(baseline: np.ndarray) -> pd.Series:
            excess_support = (support - baseline) * (support >= MIN_LIFT * baseline)
            return excess_support / (expected + LIFT_SMOOTHING) * support / (support + SUPPORT_SMOOTHING)

        # `affinity` uses the independence baseline: a pair that only large sessions explain still co-occurs.
        lift = compute_shrunk_lift(self.compute_independent_support(a, b))
        focus_sums = self._sum_over_all_sessions(lines["focus"], "focus")
        focus_cosine = pairs["focus"] / np.sqrt(focus_sums[a] * focus_sums[b] + FIXED_POINT_SCALE**2)
        confidence = support / (self.product_support[a] + CONFIDENCE_SMOOTHING)
        confidence_factor = confidence**AFFINITY_CONFIDENCE_EXPONENT
        return pairs.assign(
            expected=expected,
            shrunk_lift=compute_shrunk_lift(expected),
            affinity=np.sqrt(lift / (lift + AFFINITY_SMOOTHING) * focus_cosine) * confidence_factor,
            cosine=support / np.sqrt(self.product_support[a] * self.product_support[b] + COSINE_SMOOTHING),
            recent=pairs["recent"] / max(self.lines["recent"].mean(), 1) * self._inverse_sampling_rate,
            focus=pairs["focus"] / FIXED_POINT_SCALE,
        )

    @cached_property
    def above_chance_pairs(self) -> Matrix:
        """[products, products] The pairs that are significant without a multiple-testing correction."""
        if not self.session_count:
            return sparse.build_empty(self.product_count, self.product_count)
        support = self.pairs["support"]
        pairs = self.pairs[(support > 1) & is_significant(support, self.pairs["expected"])]
        return sparse.build_matrix(pairs["source_index"], pairs["target_index"], (self.product_count,) * 2)

    @cached_property
    def significant_pairs(self) -> Matrix:
        """[products, products] The pairs that are significant after that correction, or that almost always co-occur."""
        if not self.session_count:
            return sparse.build_empty(self.product_count, self.product_count)
        a, b = self.pairs["source_index"].to_numpy(), self.pairs["target_index"].to_numpy()
        support = self.pairs["support"].to_numpy()
        expected = self.pairs["expected"].to_numpy()
        is_discovery = find_significant_pairs(support, expected, self.product_support, self.compute_expected_support)
        min_session_counts = MIN_INSEPARABLE_SHARE * np.maximum(self.product_support[a], self.product_support[b])
        is_inseparable = (support >= MIN_INSEPARABLE_SUPPORT) & (
            self.pairs["sessions"].to_numpy() >= min_session_counts
        )
        return sparse.build_matrix(a, b, (self.product_count,) * 2, is_discovery | is_inseparable)

    def count_by_group(self, membership: Matrix) -> Matrix:
        """Count the shoppers who had a product in a session with another product of a group.

        Args:
            membership: [products, groups] One-hot rows. A product is in at most one group.

        Returns:
            The [groups, products] counts.
        """
        shopper_weights = self.lines["shopper_weight"]
        session_groups = self.build_session_matrix() @ membership
        line_groups = membership[self.lines["product_index"]]
        is_sole_member = np.zeros(len(self.lines), bool)
        if line_groups.nnz:
            session_groups.sort_indices()
            line_indices = sparse.get_row_indices(line_groups)
            session_indices = self.lines["row"].to_numpy()[line_indices]
            is_sole_member[line_indices] = session_groups[session_indices, line_groups.indices] == 1
        sole_member_counts = self.sum_by_product(shopper_weights * is_sole_member)
        self_counts = sparse.scale_columns(sparse.transpose_csr(membership), sole_member_counts)
        group_sessions = sparse.transpose_csr(sparse.binarize_values(session_groups))
        counts = group_sessions @ self.build_session_matrix(shopper_weights) - self_counts
        return sparse.remove_cells(counts, sparse.replace_data(counts, counts.data < ZERO_TOLERANCE))

    def _sum_over_all_sessions(self, weights: pd.Series | float, aggregated_column: str) -> np.ndarray:
        """Return `sum_by_product(weights)` plus the column `aggregated_column` of the aggregated counts."""
        sums = self.sum_by_product(weights)
        if self._aggregated_counts:
            products = self._aggregated_counts.products
            sums += np.bincount(products["product_index"], products[aggregated_column], self.product_count)
        return sums
