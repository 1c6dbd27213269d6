"""Split a dataset into training data and held-out data."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pkgraph.data.dataset import Dataset
from pkgraph.text import is_descriptive_word

COLD_START_SHARE = 0.07  # of the products
LINK_SHARE_FACTOR = 0.4  # times the test share, because a missing link also removes the paths through it
UNSEEN_QUERY_FACTOR = 0.7  # times the test share
UNTIMED_QUERY_SHARE = 0.3  # without times, only this share of the queries has clicks held out by session
MAX_RARE_QUERY_CLICKS = 5
MASKED_SHARE = 0.08  # of the products, for categories and for words
MAX_MASKED_PRODUCTS = 4_000
MIN_MASKED_WORD_PRODUCTS = 3
MAX_TEST_SHRINKAGE = 3  # a time cutoff is rejected if tied times shrink the test set by more than this factor


@dataclass(frozen=True)
class DatasetSplit:
    """Hold a dataset and its two parts, which share its node indices.

    Attributes:
        full: The dataset before the split.
        train: The data that a model may learn from.
        test: The held-out data.
        cold_start_mask: [products] Whether a product's training history was removed to simulate a new product.
        cutoff_time: The last time in the training sessions, or None if the split is random.
    """

    full: Dataset
    train: Dataset
    test: Dataset
    cold_start_mask: np.ndarray
    cutoff_time: int | None


def split_dataset(dataset: Dataset, test_share: float, seed: int) -> DatasetSplit:
    """Hold out the latest sessions and links, some products' histories, and some categories and words.

    Sessions and links that have no times are held out at random. A pair is held out in both directions and under
    every relation.

    Args:
        dataset: The dataset to split.
        test_share: The share of the sessions to hold out.
        seed: The seed of all random draws.

    Returns:
        The split.
    """
    rng = np.random.default_rng(seed)
    end_times = compute_session_end_times(dataset)
    cutoff_time = _choose_session_cutoff(dataset, end_times, test_share)
    test_sessions = end_times.index[_mark_test_rows(end_times, cutoff_time, test_share, rng)]
    is_test_purchase = dataset.purchases["session"].isin(test_sessions)
    is_test_view = dataset.views["session"].isin(test_sessions)
    is_test_click = _mark_test_clicks(dataset, test_sessions, cutoff_time, test_share, rng)
    is_test_link = _mark_test_links(dataset, cutoff_time, test_share, rng)

    product_count = len(dataset.products)
    cold_start_mask = rng.random(product_count) < COLD_START_SHARE
    # Links to a cold-start product are in neither part, since they would dominate the other products' test targets.
    is_test_link |= cold_start_mask[dataset.links["source_index"]]
    is_train_link = ~(is_test_link | cold_start_mask[dataset.links["target_index"]])

    masked_share = min(MASKED_SHARE, MAX_MASKED_PRODUCTS / max(product_count, 1))
    is_test_membership = (rng.random(product_count) < masked_share)[dataset.memberships["product_index"]]
    is_test_word = _mark_test_words(dataset, rng.random(product_count) < masked_share, rng)

    train_counts = test_counts = None
    if dataset.aggregated_counts:
        train_counts, test_counts = dataset.aggregated_counts.split_last_slice(cold_start_mask)
    train_dataset = replace(
        dataset,
        purchases=dataset.purchases[~is_test_purchase & ~cold_start_mask[dataset.purchases["product_index"]]],
        views=dataset.views[~is_test_view & ~cold_start_mask[dataset.views["product_index"]]],
        clicks=dataset.clicks[~is_test_click],
        links=dataset.links[is_train_link],
        memberships=dataset.memberships[~is_test_membership],
        product_words=dataset.product_words[~is_test_word],
        aggregated_counts=train_counts,
    )
    test_dataset = replace(
        dataset,
        purchases=dataset.purchases[is_test_purchase],
        views=dataset.views[is_test_view],
        clicks=dataset.clicks[is_test_click],
        links=dataset.links[is_test_link],
        memberships=dataset.memberships[is_test_membership],
        product_words=dataset.product_words[is_test_word],
        aggregated_counts=test_counts,
    )
    return DatasetSplit(dataset, train_dataset, test_dataset, cold_start_mask, cutoff_time)


def split_sessions_by_time(dataset: Dataset, share: float, rng: np.random.Generator) -> list[Dataset]:
    """Split the sessions by end time, and leave the catalog and the links whole.

    Args:
        dataset: The dataset to split.
        share: The share of the sessions in the validation set, and in the test set.
        rng: The generator that orders sessions with equal or unknown times.

    Returns:
        The training, validation and test datasets.
    """
    percentiles = compute_session_end_times(dataset).sample(frac=1, random_state=rng).rank(method="first", pct=True)
    session_parts = (percentiles > 1 - 2 * share).astype(int) + (percentiles > 1 - share)

    def select_part(lines: pd.DataFrame, part: int) -> pd.DataFrame:
        return lines[lines["session"].map(session_parts) == part]

    return [
        replace(
            dataset,
            purchases=select_part(dataset.purchases, part),
            views=select_part(dataset.views, part),
            clicks=select_part(dataset.clicks, part),
        )
        for part in range(3)
    ]


def compute_session_end_times(dataset: Dataset) -> pd.Series:
    """Return the time of each session's last purchase, view or click, indexed by session."""
    lines = pd.concat([frame[["session", "time"]] for frame in (dataset.purchases, dataset.views, dataset.clicks)])
    return lines.groupby("session")["time"].max()


def compute_pair_keys(links: pd.DataFrame, product_count: int) -> np.ndarray:
    """Return an integer key for each pair in `links` that is the same for both directions."""
    endpoints = links[["source_index", "target_index"]].to_numpy(np.int64)
    return np.asarray(endpoints.min(1) * product_count + endpoints.max(1))


def _choose_session_cutoff(dataset: Dataset, end_times: pd.Series, test_share: float) -> int | None:
    counts = dataset.aggregated_counts
    if counts and counts.slices["slice"].any():
        # Aggregated counts can be split only at the start of their last slice.
        return int(counts.slices["end"].drop_duplicates().nlargest(2).min()) or None
    return _find_cutoff_time(end_times, test_share)


def _find_cutoff_time(times: pd.Series, test_share: float) -> int | None:
    """Return the time that `test_share` of `times` exceed, or None if too many are unknown or tied."""
    valid_times = times[times > 0]
    if len(valid_times) <= len(times) / 2:
        return None
    cutoff_time = int(valid_times.quantile(1 - test_share, interpolation="lower"))
    return cutoff_time if (valid_times > cutoff_time).mean() >= test_share / MAX_TEST_SHRINKAGE else None


def _mark_test_rows(
    times: pd.Series, cutoff_time: int | None, random_share: float, rng: np.random.Generator
) -> np.ndarray:
    """Mark the `times` after `cutoff_time`, and `random_share` of those that cannot be compared with it."""
    random_mask = rng.random(len(times)) < random_share
    return random_mask if cutoff_time is None else np.where(times > 0, times > cutoff_time, random_mask)


def _mark_test_clicks(
    dataset: Dataset, test_sessions: pd.Index, cutoff_time: int | None, test_share: float, rng: np.random.Generator
) -> pd.Series:
    """Mark the clicks of test sessions, and all clicks of a sample of queries."""
    is_test_click = dataset.clicks["session"].isin(test_sessions)
    queries = dataset.clicks["query"].to_numpy()
    query_count = len(dataset.queries)
    # The sample simulates unseen queries. A time split alone gives few, and a random split none.
    is_unseen_query = rng.random(query_count) < test_share * UNSEEN_QUERY_FACTOR
    if cutoff_time is None:
        is_test_click &= (rng.random(query_count) < UNTIMED_QUERY_SHARE)[queries]
    else:
        is_unseen_query &= np.bincount(queries, minlength=query_count) <= MAX_RARE_QUERY_CLICKS
    return is_test_click | is_unseen_query[queries]


def _mark_test_links(
    dataset: Dataset, cutoff_time: int | None, test_share: float, rng: np.random.Generator
) -> np.ndarray:
    """Mark all links of the pairs that were first linked after the cutoff."""
    pair_keys = compute_pair_keys(dataset.links, len(dataset.products))
    first_times = dataset.links["time"].groupby(pair_keys).min()
    cutoff_time = cutoff_time or _find_cutoff_time(first_times, test_share)
    is_test_pair = _mark_test_rows(first_times, cutoff_time, test_share * LINK_SHARE_FACTOR, rng)
    return np.isin(pair_keys, first_times.index[is_test_pair])


def _mark_test_words(dataset: Dataset, product_mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mark one word of each product in `product_mask`: one that other products share, and never its only word."""
    words = dataset.product_words
    is_descriptive = dataset.words["id"].map(is_descriptive_word).to_numpy(bool)
    is_eligible = (
        product_mask[words["product_index"]]
        & is_descriptive[words["word_index"]]
        & words.duplicated("product_index", keep=False)
    )
    candidates = words[
        is_eligible & (words.groupby("word_index")["product_index"].transform("size") >= MIN_MASKED_WORD_PRODUCTS)
    ]
    return np.asarray(
        words.index.isin(candidates.sample(frac=1, random_state=rng).drop_duplicates("product_index").index)
    )
