"""Top-k retrieval in blocks."""

from unittest import mock

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.data import sparse
from pkgraph.data.request_batch import RequestBatch
from pkgraph.models import scoring

REQUEST_COUNT = 7


@given(st.integers(0, 10**6), st.integers(1, 150), st.integers(1, 40))
def test_blockwise_top_k_matches_stable_full_sort(seed, target_count, k):
    rng = np.random.default_rng(seed)
    shape = (REQUEST_COUNT, target_count)
    sources, targets = (rng.integers(-2, 3, (row_count, 3)).astype(np.float32) for row_count in shape)
    target_mask = rng.random(target_count) < 0.8
    excluded_pairs = sparse.build_matrix(
        rng.integers(REQUEST_COUNT, size=30), rng.integers(target_count, size=30), shape
    )
    requests = RequestBatch("", np.arange(REQUEST_COUNT), sparse.build_empty(*shape), target_mask, excluded_pairs)
    scorer = scoring.FactorizedScores(
        torch.tensor(sources), torch.tensor(targets), torch.zeros(target_count), is_softmax=False
    )

    with mock.patch.object(scoring, "MAX_BLOCK_ELEMENTS", 200):
        predictions = scorer.predict_top_k(requests, k)

    is_eligible = target_mask & (excluded_pairs.toarray() == 0)
    for row in range(REQUEST_COUNT):
        order = np.argsort(-(targets @ sources[row]), kind="stable")
        expected_targets = order[is_eligible[row, order]][:k]
        assert predictions["target"][predictions["row"] == row].tolist() == expected_targets.tolist()
    assert predictions["score"].between(0, 1).all()
