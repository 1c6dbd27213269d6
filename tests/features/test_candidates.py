"""The candidate table, and its check of declared feature names."""

import numpy as np
import pytest

from pkgraph.data import sparse
from pkgraph.data.request_batch import RequestBatch
from pkgraph.features.candidates import CandidateFeatures
from pkgraph.features.declarations import UndeclaredFeatureError, declare_features

pytestmark = pytest.mark.quick

FEATURE_NAMES = declare_features("text.absolute", with_relative=["counts.support"])
SUPPORT = sparse.build_matrix([0, 0, 0, 0, 0], [0, 1, 2, 3, 4], (1, 5), [9, 8, 4, 2, 1])


@pytest.fixture
def requests():
    """One request for product 0, in a catalog whose product 1 is not allowed."""
    source = sparse.encode_one_hot(np.array([0]), 5)
    return RequestBatch("complement", np.array([0]), source, np.arange(5) != 1, source)


@pytest.fixture
def candidates(requests):
    return CandidateFeatures(requests, {"counts.support": (SUPPORT, 2)}, FEATURE_NAMES)


def test_retrieval_skips_excluded_and_masked_targets(candidates):
    assert candidates.targets.tolist() == [2, 3]


def test_relative_feature_is_divided_by_request_maximum(candidates):
    assert candidates["counts.support/relative"].tolist() == [1, 0.5]


def test_declared_feature_without_data_is_zero(candidates):
    assert candidates["text.absolute"].tolist() == [0, 0]


@pytest.mark.parametrize("name", ["counts.suport", "text.absolute/relative"])
def test_reading_undeclared_feature_raises(candidates, name):
    with pytest.raises(UndeclaredFeatureError, match=name):
        candidates[name]


def test_writing_undeclared_feature_raises(candidates):
    with pytest.raises(UndeclaredFeatureError, match=r"text\.other"):
        candidates.add_feature("text.other", np.ones(2))


def test_writing_undeclared_relative_variant_raises(candidates):
    with pytest.raises(UndeclaredFeatureError, match="absolute/relative"):
        candidates.add_feature("text.absolute", np.ones(2), with_relative=True)


def test_undeclared_sparse_feature_raises(requests):
    with pytest.raises(UndeclaredFeatureError, match=r"counts\.other"):
        CandidateFeatures(requests, {"counts.other": (SUPPORT, 2)}, FEATURE_NAMES)
