"""Clean training labels as in P-Companion (Hao et al., CIKM 2020).

With cp for co-purchases, cv for co-views and pv for purchases after a view:

    complements = cp - (cv or pv)          similar = (cv and pv) - cp

Supplied links are always kept. If a shop logs no views, products of one category replace cv and pv.
Shoppers view what they buy, so the views of products that their session bought together count for neither cv nor pv.
"""

import numpy as np
import pandas as pd

from pkgraph.data.cooccurrence import count_cooccurrences, pack_indices
from pkgraph.data.dataset import Dataset

MIN_LIFT = 2
MIN_SUPPORT = 2
SAME_CATEGORY_NEIGHBORS = 4


def build_clean_labels(
    dataset: Dataset, seed: int, walk_pairs: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Build the complement labels and the similarity labels.

    Args:
        dataset: The training data.
        seed: The seed for sampling same-category pairs, which are used if there are no other similar pairs.
        walk_pairs: The `source_index` and `target_index` of pairs that a random walk over the co-purchases joins. They
            are cleaned like co-purchases, and before that they have as much total weight as those.

    Returns:
        The complement pairs and the similar pairs, each with `source_index`, `target_index` and `weight`.
    """
    supplied_complements = dataset.get_supplied_links("complement")
    co_purchases = _find_cooccurring_pairs(dataset.purchases)
    views = _drop_views_of_co_purchases(dataset)
    co_views = pd.concat([_find_cooccurring_pairs(views), dataset.get_supplied_links("co_view")])
    view_purchases = _find_purchases_after_views(views, dataset.purchases)
    candidates = co_purchases
    if walk_pairs is not None and len(walk_pairs) and len(co_purchases):
        walk_weight = co_purchases["weight"].sum() / len(walk_pairs)
        candidates = pd.concat([co_purchases, walk_pairs[["source_index", "target_index"]].assign(weight=walk_weight)])

    if len(co_views):
        is_compared = _is_pair_in(candidates, co_views) | _is_pair_in(candidates, view_purchases)
        complement_pairs = candidates[~is_compared]
        has_purchase = _is_pair_in(co_views, view_purchases) | view_purchases.empty
        similar_pairs = co_views[has_purchase & ~_is_pair_in(co_views, pd.concat([co_purchases, supplied_complements]))]
    else:
        source_categories = dataset.primary_categories[candidates["source_index"]]
        target_categories = dataset.primary_categories[candidates["target_index"]]
        complement_pairs = candidates[(source_categories != target_categories) | (source_categories < 0)]
        similar_pairs = co_views
    similar_pairs = pd.concat([similar_pairs, dataset.get_supplied_links("substitute")])
    if similar_pairs.empty:
        similar_pairs = _sample_same_category_pairs(dataset.primary_categories, seed)
    complement_pairs = pd.concat([complement_pairs, supplied_complements])
    return _sum_pair_weights(complement_pairs), _sum_pair_weights(similar_pairs.dropna())


def _find_cooccurring_pairs(lines: pd.DataFrame) -> pd.DataFrame:
    pairs = count_cooccurrences(lines, MIN_SUPPORT)
    pairs = pairs[pairs["lift"] >= MIN_LIFT]
    # Weighting by support alone would let the pairs of bestsellers dominate training.
    smoothed_lift = (pairs["support"] - 1) / (pairs["sessions"] / pairs["lift"] + 1)
    return pairs[["source_index", "target_index"]].assign(weight=smoothed_lift**2)


def _drop_views_of_co_purchases(dataset: Dataset) -> pd.DataFrame:
    purchases = dataset.purchases[dataset.purchases.duplicated("session", keep=False)]
    view_keys, purchase_keys = (
        pack_indices(lines["session"], lines["product_index"]) for lines in (dataset.views, purchases)
    )
    return dataset.views[~np.isin(view_keys, purchase_keys)]


def _find_purchases_after_views(views: pd.DataFrame, purchases: pd.DataFrame) -> pd.DataFrame:
    lines = views.merge(purchases, on=["session", "shopper"]).query(
        "product_index_x != product_index_y and time_x <= time_y"
    )
    pairs = (
        lines.groupby(["product_index_x", "product_index_y"])["shopper"]
        .nunique()
        .rename_axis(["source_index", "target_index"])
        .rename("weight")
        .reset_index()
    )
    return pairs[pairs["weight"] >= MIN_SUPPORT]


def _sample_same_category_pairs(categories: np.ndarray, seed: int) -> pd.DataFrame:
    """Pair each product with random others of its category. `target_index` is NaN where the category has too few."""
    products = pd.DataFrame({"source_index": np.flatnonzero(categories >= 0)}).sample(frac=1, random_state=seed)
    groups = products.groupby(categories[products["source_index"]])["source_index"]
    offsets = range(1, SAME_CATEGORY_NEIGHBORS + 1)
    return pd.concat([products.assign(target_index=groups.shift(offset), weight=1) for offset in offsets])


def _is_pair_in(pairs: pd.DataFrame, other_pairs: pd.DataFrame) -> np.ndarray:
    other_index = pd.MultiIndex.from_frame(other_pairs[["source_index", "target_index"]])
    return np.asarray(pd.MultiIndex.from_frame(pairs[["source_index", "target_index"]]).isin(other_index))


def _sum_pair_weights(pairs: pd.DataFrame) -> pd.DataFrame:
    return (
        pairs.astype({"source_index": "int64", "target_index": "int64", "weight": float})
        .groupby(["source_index", "target_index"], as_index=False)
        .sum()
    )
