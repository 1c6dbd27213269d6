"""The NumPy scores must equal the torch scores."""

import numpy as np
import pandas as pd
import pytest
import torch

from pkgraph.data.request_batch import RequestBatch
from pkgraph.data.sparse import Matrix
from pkgraph.models.pkg import context_scores
from pkgraph.models.pkg.context_scores import ContextScores
from pkgraph.models.scoring import FactorizedScores

pytestmark = pytest.mark.quick

REQUEST_COUNT = 9


def generate_scores(target_count):
    """Return both implementations and their requests. Integer embeddings give many ties, and request 0 is empty."""
    rng = np.random.default_rng(target_count)
    sources, targets = (rng.integers(-2, 3, (count, 3)).astype(np.float32) for count in (REQUEST_COUNT, target_count))
    sources[0] = 0
    bias = rng.integers(-1, 1, target_count).astype(np.float32)
    excluded_pairs = Matrix(rng.random((REQUEST_COUNT, target_count)) < 0.2, dtype=np.float32)
    target_mask = rng.random(target_count) < 0.8
    requests = RequestBatch("basket", np.full(REQUEST_COUNT, -1), excluded_pairs, target_mask, excluded_pairs)
    torch_scores = FactorizedScores(
        *map(torch.tensor, (sources, targets, bias)), request_mask=torch.tensor(sources.any(1))
    )
    return ContextScores(sources, targets, bias), torch_scores, requests


@pytest.mark.parametrize("target_count", [1, 5, 32, 333])
@pytest.mark.parametrize("k", [1, 10, 500])
def test_top_k_matches_torch(target_count, k, monkeypatch):
    monkeypatch.setattr(context_scores, "MAX_BLOCK_ELEMENTS", 4 * target_count)
    scores, torch_scores, requests = generate_scores(target_count)
    expected = torch_scores.predict_top_k(requests, k).reset_index(drop=True)
    pd.testing.assert_frame_equal(scores.predict_top_k(requests, k), expected, rtol=1e-4)
    assert (scores.retrieve_top_k(requests, k) != torch_scores.retrieve_top_k(requests, k)).nnz == 0


def test_pair_scores_match_torch():
    scores, torch_scores, _ = generate_scores(50)
    pairs = (np.arange(REQUEST_COUNT), np.arange(REQUEST_COUNT) * 5)
    actual, expected = (pd.DataFrame(scorer.score_pairs(*pairs)) for scorer in (scores, torch_scores))
    pd.testing.assert_frame_equal(actual, expected, atol=1e-4)
