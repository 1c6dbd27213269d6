"""Tests of the paper's metrics against manually computed values."""

import numpy as np
import pandas as pd
import pytest

from pkgraph.data import sparse
from pkgraph.evaluation.paper.metrics import compute_ranking_metrics, evaluate_linear_probe


@pytest.mark.quick
def test_ranking_metrics_assign_mean_rank_to_ties():
    """The relevant target ties for ranks 1 to 3 in the second request, and for ranks 1 to 40 in the third."""
    labels = sparse.build_matrix([0, 0, 1, 2], [1, 5, 0, 0], (3, 50))
    predictions = pd.DataFrame(
        {"row": [0] * 3 + [1] * 3 + [2] * 40, "target": [*range(3), *range(3), *range(40)], "score": [3, 2, *[1] * 44]}
    )
    second_discount = 1 / np.log2(3)
    expected = [[1, second_discount / (1 + second_discount), 0.5, 0.25], [1, second_discount, 1, 0.5], [0, 0, 0, 0]]
    assert compute_ranking_metrics(predictions, labels).to_numpy() == pytest.approx(np.array(expected))


@pytest.mark.quick
def test_linear_probe_scores_only_masked_products_with_labels():
    classes = np.arange(60) % 3
    labels = pd.Series(classes).where(np.arange(60) < 57)
    estimates = evaluate_linear_probe(np.eye(3)[classes], labels, is_masked=np.arange(60) >= 45, seed=0)
    summaries = [(estimate.metric, estimate.value, estimate.sample_size) for estimate in estimates]
    assert summaries == [("micro_f1", 1, 12), ("macro_f1", 1, 12)]
