"""Lists from a user's stored scores."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from pkgraph import Embeddings
from pkgraph.data import request_batch, sparse
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.custom.predictor import CustomPredictor
from pkgraph.models.custom.scores import encode_scores
from tests.models.custom.fixed_model import build_pair_scores
from tests.support.model_requests import predict_lists_by_id
from tests.support.shops import build_catalog

pytestmark = pytest.mark.quick

PRODUCT_IDS = list("ABCDE")


@pytest.fixture(scope="module")
def dataset():
    return build_dataset_from_inputs(build_catalog(*PRODUCT_IDS))


def create_predictor(scores, dataset, scored_ids=PRODUCT_IDS):
    return CustomPredictor(encode_scores({"complement": scores}, pd.Index(scored_ids), "output"), dataset, "test")


@settings(max_examples=20)
@given(seed=st.integers(0, 1000), k=st.integers(1, 6), scale=st.sampled_from([1, 100]))
def test_embedding_lists_equal_brute_force_ranking(dataset, seed, k, scale):
    rng = np.random.default_rng(seed)
    sources, targets, bias = (scale * rng.integers(-2, 3, shape) for shape in ((5, 2), (5, 2), 5))  # integers give ties
    logits = np.where(np.eye(5), -np.inf, sources @ targets.T + bias)
    expected_targets = np.argsort(-logits, kind="stable")[:, : min(k, 4)]
    predictor = create_predictor(Embeddings(sources, targets, bias), dataset)
    lists = predict_lists_by_id(predictor, dataset, "complement", PRODUCT_IDS, k)
    assert lists["target"].tolist() == expected_targets.ravel().tolist()
    assert np.allclose(lists["score"], softmax(logits, axis=1)[lists["row"], lists["target"]], atol=1e-6)


@pytest.mark.parametrize(
    ("scores", "expected_scores"),
    [((0.2, 0.7, 0), [0.7, 0.2, 0]), ((2, 8, 1), [1, 0.25, 0.125]), ((0, 3, -1), [1, 0.25, 0])],
)
def test_pair_scores_are_scaled_only_outside_unit_range(dataset, scores, expected_scores):
    pairs = build_pair_scores(AA=0.5, **dict(zip(("AB", "AC", "AD"), scores, strict=True)))
    lists = predict_lists_by_id(create_predictor(pairs, dataset), dataset, "complement", PRODUCT_IDS)
    assert lists["target_id"].tolist() == list("CBD")
    assert np.allclose(lists["score"], expected_scores)


@pytest.mark.parametrize("scores", [Embeddings(-np.eye(3) - 1), build_pair_scores(BD=1, DB=1, BZ=1)])
def test_lists_omit_products_that_only_one_catalog_has(dataset, scores):
    lists = predict_lists_by_id(create_predictor(scores, dataset, list("BDZ")), dataset, "complement", PRODUCT_IDS)
    assert (lists["source_id"] + lists["target_id"]).tolist() == ["BD", "DB"]


def test_basket_averages_complement_scores(dataset):
    predictor = create_predictor(build_pair_scores(AB=1, AC=0.5, BC=0.5, AD=0.8), dataset)
    requests = request_batch.build_basket_requests(dataset, sparse.build_matrix([0, 0], [0, 1], (1, 5)), np.array([-1]))
    predictions = predictor.predict_top_k(requests, 5)
    assert predictions["target"].tolist() == [2, 3]
    assert np.allclose(predictions["score"], [0.5, 0.4])
