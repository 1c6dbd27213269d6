"""Sparse matrix operations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.data import sparse


@pytest.mark.quick
@given(st.integers(0, 10**6), st.integers(1, 6))
def test_matmul_top_k_matches_dense_product(seed, k):
    rng = np.random.default_rng(seed)
    left, right = (sparse.Matrix((rng.random(shape) - 0.6).clip(0), dtype=np.float32) for shape in ((5, 7), (7, 9)))
    actual = sparse.matmul_top_k(left, right, k).toarray()
    dense_product = (left @ right).toarray()
    assert np.allclose(-np.sort(-actual)[:, :k], -np.sort(-dense_product)[:, :k], atol=1e-6)
    assert (np.count_nonzero(actual, axis=1) <= k).all()
