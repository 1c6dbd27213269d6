"""Count the categories that are bought together."""

import numpy as np
import pandas as pd

from pkgraph.data.cooccurrence import count_cooccurrences, is_significant
from pkgraph.data.dataset import Dataset

MIN_SUPPORT = 2
MIN_LIFT = 1.5
MAX_P_VALUE = 0.01
MAX_PAIRS_PER_CATEGORY = 30


def count_category_pairs(dataset: Dataset) -> pd.DataFrame:
    """Count the pairs of primary categories that are significant in orders, or that have supplied complement links.

    Args:
        dataset: The dataset to count.

    Returns:
        The category indices `source_index` and `target_index`, `support`, `lift`, the number of supplied `links` and a
        training `weight`.
    """
    pairs = _count_purchased_pairs(dataset).merge(_count_linked_pairs(dataset), how="outer").fillna(0)
    pairs = pairs.assign(weight=pairs["weight"] + pairs["links"]).sort_values(
        ["weight", "source_index", "target_index"], ascending=False
    )
    pairs = pairs.groupby("source_index").head(MAX_PAIRS_PER_CATEGORY)
    pairs = pairs.astype(dict.fromkeys(["source_index", "target_index", "support", "links"], np.int64))
    # This evens out the categories' total weights, so that small categories learn their partners too.
    weights = pairs["weight"] / np.sqrt(pairs.groupby("source_index")["weight"].transform("sum"))
    return pairs.assign(weight=weights).sort_values(["source_index", "target_index"], ignore_index=True)


def _count_purchased_pairs(dataset: Dataset) -> pd.DataFrame:
    lines = dataset.purchases.assign(
        product_index=dataset.primary_categories[dataset.purchases["product_index"]]
    ).query("product_index >= 0")
    pairs = count_cooccurrences(lines[["session", "shopper", "product_index"]].drop_duplicates(), MIN_SUPPORT)
    # A large basket has many more pairs, so the expectation also accounts for how often a category is in any pair.
    partner_counts = (
        lines.drop_duplicates(["session", "product_index"]).groupby("session")["product_index"].transform("size") - 1
    )
    degrees = np.bincount(lines.loc[partner_counts.index, "product_index"], partner_counts, len(dataset.categories))
    expected_sessions = np.maximum(
        pairs["sessions"] / pairs["lift"],
        degrees[pairs["source_index"]] * degrees[pairs["target_index"]] / max(degrees.sum(), 1),
    )
    pairs = pairs.assign(
        lift=pairs["sessions"] / expected_sessions, weight=(pairs["support"] - 1) ** 2 / (expected_sessions + 1) ** 2
    )
    pairs = pairs[(pairs["lift"] >= MIN_LIFT) & is_significant(pairs["support"], expected_sessions, MAX_P_VALUE)]
    return pairs[["source_index", "target_index", "support", "lift", "weight"]]


def _count_linked_pairs(dataset: Dataset) -> pd.DataFrame:
    links = dataset.get_supplied_links("complement")
    pairs = pd.DataFrame(
        {column: dataset.primary_categories[links[column]] for column in ("source_index", "target_index")}
    )
    return (
        pairs.query("source_index >= 0 and target_index >= 0 and source_index != target_index")
        .value_counts()
        .rename("links")
        .reset_index()
    )
