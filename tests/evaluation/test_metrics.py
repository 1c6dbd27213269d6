"""Tests of the hold-out's metrics against manually computed values."""

import numpy as np
import pandas as pd
import pytest

from pkgraph.data import sparse
from pkgraph.evaluation.metrics import compute_calibration_error, compute_request_metrics

pytestmark = pytest.mark.quick


def test_request_metrics_match_reference_values():
    labels = sparse.build_matrix([0, 0, 1, 2], [1, 5, 2, 0], (3, 6))
    predictions = pd.DataFrame({"row": [0, 0, 1], "target": [0, 1, 2]})
    second_discount = 1 / np.log2(3)
    expected = [[1, 0.5, second_discount / (1 + second_discount)], [1, 1, 1], [0, 0, 0]]
    assert compute_request_metrics(predictions, labels).to_numpy() == pytest.approx(np.array(expected))


def test_calibration_error_matches_reference_value():
    probabilities = np.array([0.25, 0.25, 0.25, 0.25, 0.9])
    assert compute_calibration_error(probabilities, np.array([1, 0, 0, 0, 0])) == pytest.approx(0.18)
