"""The paper's metrics (section 7.4)."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler

from pkgraph.data.sparse import Matrix
from pkgraph.evaluation.metrics import RANK_DISCOUNTS, TOP_K, compute_margin_of_error, is_relevant

# A tie that is truncated at this depth has a mean rank far above TOP_K, so the truncation changes no metric.
RETRIEVAL_DEPTH = 4 * TOP_K
MAX_PROBE_TRAINING_SIZE = 10_000  # products
PROBE_INVERSE_REGULARIZATION = 0.1
PROBE_MAX_ITERATIONS = 50


@dataclass(frozen=True)
class MetricEstimate:
    """The value of a metric on a test set.

    Attributes:
        metric: The metric's name.
        value: The point estimate.
        error: The half width of the 95% confidence interval, if it is defined.
        sample_size: The number of test examples.
    """

    metric: str
    value: float
    error: float | None
    sample_size: int


def compute_ranking_metrics(predictions: pd.DataFrame, labels: Matrix) -> pd.DataFrame:
    """Compute the ranking metrics at `TOP_K`, assigning tied scores their mean rank.

    Args:
        predictions: Columns `row`, `target` and `score`.
        labels: [requests, targets], positive for a relevant target.

    Returns:
        Columns `hit`, `ndcg`, `recall` and `map`, with one row per request.
    """
    predictions = predictions.reset_index(drop=True)
    ranks = predictions.groupby("row")["score"].rank(method="average", ascending=False)
    hits = predictions.assign(rank=ranks)[is_relevant(predictions, labels) & (ranks <= TOP_K)]
    ranks_among_hits = hits.groupby("row")["score"].rank(method="average", ascending=False)
    label_counts = np.minimum(labels.getnnz(1), TOP_K)

    def sum_by_request(values: pd.Series | np.ndarray) -> np.ndarray:
        return np.bincount(hits["row"], values, len(label_counts))

    hit_counts = sum_by_request(np.ones(len(hits)))
    metrics = {
        "hit": hit_counts > 0,
        "ndcg": sum_by_request(1 / np.log2(hits["rank"] + 1)) / RANK_DISCOUNTS.cumsum()[label_counts - 1],
        "recall": hit_counts / label_counts,
        "map": sum_by_request(ranks_among_hits / hits["rank"]) / label_counts,
    }
    return pd.DataFrame(metrics, dtype=float).clip(upper=1)


def summarize_metrics(request_metrics: pd.DataFrame, names: tuple[str, ...]) -> list[MetricEstimate]:
    """Average metrics over requests.

    Args:
        request_metrics: The result of `compute_ranking_metrics`.
        names: The metrics to summarize.

    Returns:
        One estimate per name.
    """
    return [
        MetricEstimate(name, values.mean(), compute_margin_of_error(values), len(values))
        for name, values in request_metrics[list(names)].items()
    ]


def evaluate_linear_probe(
    embeddings: np.ndarray, labels: pd.Series, is_masked: np.ndarray, seed: int
) -> list[MetricEstimate]:
    """Fit a logistic regression on the unmasked products, and score it on the masked products.

    Args:
        embeddings: [products, dimensions].
        labels: The class of each product. Products without one are ignored.
        is_masked: Whether each product is in the test set.
        seed: The seed of the training sample.

    Returns:
        The micro-averaged and the macro-averaged F1 score.
    """
    features = StandardScaler().fit_transform(embeddings)
    classes = pd.factorize(labels)[0]
    has_label = classes >= 0
    training_indices = np.random.default_rng(seed).permutation(np.flatnonzero(~is_masked & has_label))
    training_indices = training_indices[:MAX_PROBE_TRAINING_SIZE]
    test_classes = classes[is_masked & has_label]
    classifier = LogisticRegression(C=PROBE_INVERSE_REGULARIZATION, max_iter=PROBE_MAX_ITERATIONS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        classifier.fit(features[training_indices], classes[training_indices])
        predictions = classifier.predict(features[is_masked & has_label])
        micro_f1 = f1_score(test_classes, predictions, average="micro")
        macro_f1 = f1_score(test_classes, predictions, average="macro")
    micro_error = compute_margin_of_error(pd.Series(predictions == test_classes, dtype=float))
    return [
        MetricEstimate("micro_f1", micro_f1, micro_error, len(predictions)),
        MetricEstimate("macro_f1", macro_f1, None, len(predictions)),
    ]
