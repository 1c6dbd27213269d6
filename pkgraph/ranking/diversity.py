"""Diversification of lists across product categories."""

import numpy as np
import pandas as pd

OVERFETCH_FACTOR = 5  # a diverse list is selected from this many times its length
REPEAT_DISCOUNT = 0.25  # applied once for each higher-ranked product of the same category


def diversify_lists(predictions: pd.DataFrame, categories: np.ndarray, length: int) -> pd.DataFrame:
    """Reorder each list so that repeated categories rank lower, and truncate it. Scores are unchanged.

    Args:
        predictions: The columns `row`, `target` and `score`, best first within each row.
        categories: The category index of each product. A product with -1 is a category of its own.
        length: The maximum length of a list.

    Returns:
        The retained rows of `predictions`, in their new order.
    """
    targets = predictions["target"].to_numpy()
    groups = np.where(categories[targets] >= 0, categories[targets], -1 - targets)
    repeat_counts = predictions.groupby([predictions["row"].to_numpy(), groups]).cumcount()
    discounted_scores = predictions["score"] * REPEAT_DISCOUNT**repeat_counts
    order = np.lexsort((-discounted_scores, predictions["row"]))
    return predictions.iloc[order].groupby("row").head(length)
