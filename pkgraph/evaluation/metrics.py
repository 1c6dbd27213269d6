"""Top-k ranking metrics with confidence intervals, and the calibration error."""

from typing import Any

import numpy as np
import pandas as pd

from pkgraph.data.dataset import Dataset
from pkgraph.data.sparse import Matrix

TOP_K = 10
RANK_DISCOUNTS = 1 / np.log2(np.arange(TOP_K) + 2)
MIN_REQUEST_COUNT = 30
INSUFFICIENT_DATA_NOTE = "too thin to tell"
Z_SCORE_95 = 1.96
CALIBRATION_BIN_COUNT = 10


def is_relevant(predictions: pd.DataFrame, labels: Matrix) -> np.ndarray:
    """Test each prediction against the labels.

    Args:
        predictions: Columns `row` and `target`.
        labels: [requests, targets], positive for a relevant target.

    Returns:
        One boolean per prediction.
    """
    if predictions.empty:
        return np.zeros(0, bool)
    return np.asarray(labels[predictions["row"].to_numpy(), predictions["target"].to_numpy()]).ravel() > 0


def compute_request_metrics(predictions: pd.DataFrame, labels: Matrix) -> pd.DataFrame:
    """Compute hit rate, recall and NDCG at `TOP_K`. The denominator of recall is capped at `TOP_K`.

    Args:
        predictions: Columns `row` and `target`, in rank order, with at most `TOP_K` targets per request.
        labels: [requests, targets], positive for a relevant target.

    Returns:
        Columns `hit`, `recall` and `ndcg`, with one row per request. A request without predictions scores 0.
    """
    is_hit = is_relevant(predictions, labels)
    label_counts = np.minimum(labels.getnnz(1), TOP_K)
    discounts = RANK_DISCOUNTS[predictions.groupby("row").cumcount()]
    hit_counts = np.bincount(predictions["row"], is_hit, len(label_counts))
    dcg = np.bincount(predictions["row"], is_hit * discounts, len(label_counts))
    ideal_dcg = RANK_DISCOUNTS.cumsum()[label_counts - 1]
    metrics = {"hit": hit_counts > 0, "recall": hit_counts / label_counts, "ndcg": dcg / ideal_dcg}
    return pd.DataFrame(metrics, dtype=float)


def summarize_metrics(request_metrics: pd.DataFrame) -> dict[str, Any]:
    """Average the metrics over requests.

    Args:
        request_metrics: The result of `compute_request_metrics`.

    Returns:
        A result row: the request count `questions`, each metric's mean and margin of error, and a `note`.
    """
    summary: dict[str, Any] = {"questions": len(request_metrics)}
    for name, values in request_metrics.items():
        summary[name] = values.mean()
        summary[f"{name}_error"] = compute_margin_of_error(values)
    summary["note"] = INSUFFICIENT_DATA_NOTE if len(request_metrics) < MIN_REQUEST_COUNT else ""
    return summary


def compute_margin_of_error(values: pd.Series) -> float:
    """Compute the half width of the 95% confidence interval of a mean.

    The pseudo-observations 0 and 1 are added to the variance, so that it is positive when all values are equal.

    Args:
        values: One value from 0 to 1 per request.

    Returns:
        The margin of error, or NaN for no values.
    """
    if not len(values):
        return np.nan
    return float(Z_SCORE_95 * np.std([*values, 0, 1], ddof=1) / np.sqrt(len(values)))


def compute_calibration_error(probabilities: np.ndarray, outcomes: np.ndarray) -> float:
    """Compute the expected calibration error over equal-width bins.

    Args:
        probabilities: The predicted probabilities.
        outcomes: The binary outcome of each prediction.

    Returns:
        The mean absolute difference between predicted and observed frequency, or NaN for no predictions.
    """
    if not len(probabilities):
        return np.nan
    bin_indices = np.minimum(probabilities * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    return float(np.abs(np.bincount(bin_indices, probabilities - outcomes)).sum() / len(probabilities))


def count_product_interactions(dataset: Dataset) -> np.ndarray:
    """Count the purchases, views, clicks and supplied links of each product.

    Args:
        dataset: The data to count.

    Returns:
        One count per product.
    """
    columns = [
        dataset.purchases["product_index"],
        dataset.views["product_index"],
        dataset.clicks["product_index"],
        dataset.links["source_index"],
        dataset.links["target_index"],
    ]
    return np.bincount(pd.concat(columns), minlength=len(dataset.products))
