"""The features of a new product, as the extractor computes them for the ranker."""

import pytest

from pkgraph.ingest.ingestion import build_dataset_from_inputs
from tests.support.predictions import build_requests, extract_ranker_features
from tests.support.shops import generate_planted_shop

NEW_PRODUCT = "00-9"
WARM_PRODUCT = "00-4"
COMPLEMENT_PREFIX = "01-"


@pytest.fixture(scope="module")
def dataset():
    return build_dataset_from_inputs(*generate_planted_shop().tables)


@pytest.fixture(scope="module")
def candidates(dataset):
    return extract_ranker_features(dataset, build_requests(dataset, "complement", [NEW_PRODUCT, WARM_PRODUCT]))


def test_new_product_has_zero_support(candidates):
    assert not candidates["counts.support"][candidates.rows == 0].any()


@pytest.mark.parametrize(
    "name", ["text.pooled_lift_6", "text.pooled_residual_2", "text.significant_share", "category.significant_share"]
)
def test_pooled_feature_ranks_planted_complements_first(dataset, candidates, name):
    is_new_source = candidates.rows == 0
    values = candidates[name][is_new_source]
    is_complement = dataset.get_ids("product")[candidates.targets[is_new_source]].str.startswith(COMPLEMENT_PREFIX)
    assert values[is_complement].max() > values[~is_complement].max()


def test_new_product_has_higher_sample_weight(candidates):
    is_new_source = candidates.rows == 0
    assert candidates.sample_weights[is_new_source].min() > candidates.sample_weights[~is_new_source].max() == 1
