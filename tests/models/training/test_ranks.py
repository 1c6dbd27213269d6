"""Filtered ranks."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from pkgraph.data import sparse
from pkgraph.models.training.ranks import compute_filtered_ranks, compute_ranks

pytestmark = pytest.mark.quick


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=12))
def test_rank_averages_ties_among_unfiltered_candidates(candidates):
    scores, is_excluded = map(np.array, zip(*candidates, strict=True))
    expected_rank = rankdata(-np.concatenate([scores[:1], scores[1:][~is_excluded[1:]]]))[0]
    score_matrix = torch.tensor(scores[None], dtype=torch.float)
    ranks = compute_ranks(lambda rows: score_matrix[rows], np.array([0]), sparse.Matrix(is_excluded[None]))
    assert ranks == [expected_rank]


@pytest.mark.parametrize("score", [0.0, torch.nan])
def test_constant_scores_give_median_rank(score):
    triples = torch.tensor([[0, 0, 1], [0, 0, 2], [0, 1, 3], [4, 0, 5]])
    assert compute_filtered_ranks(lambda heads, _: torch.full((len(heads), 10), score), triples[:1], triples, 10) == [5]
