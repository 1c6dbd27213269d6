"""Validation of a user's object and of its output."""

import numpy as np
import pandas as pd
import pytest
import torch

from pkgraph import Embeddings
from pkgraph.errors import InputError, TrainingError
from pkgraph.models.custom.scores import encode_scores
from pkgraph.models.custom.sources import create_model_source
from pkgraph.models.registry import create_training_config
from pkgraph.shop.model_arguments import create_evaluation_configs, parse_pair_scores
from tests.models.custom.fixed_model import FixedModel, build_pair_scores

pytestmark = pytest.mark.quick

PRODUCT_IDS = pd.Index(list("ABC"))
VECTORS = np.ones((3, 2))


@pytest.mark.parametrize(
    ("model", "expected_message"),
    [
        (object(), "no such method"),
        (FixedModel, "Pass an instance"),
        (FixedModel({}, name="two\nlines"), "name must be"),
        (FixedModel({}, name=None), "name must be"),
    ],
)
def test_invalid_object_is_rejected(model, expected_message):
    with pytest.raises(InputError, match=expected_message):
        create_model_source(model)


@pytest.mark.parametrize(
    ("output", "expected_message"),
    [
        (None, "expected a dict"),
        ({}, "not an empty one"),
        ({"search": Embeddings(VECTORS)}, "'search' is not one of"),
        ({"complement": np.eye(3)}, "expected pkgraph.Embeddings"),
        ({"complement": Embeddings(VECTORS.T)}, r"shape \[2, 3\]\. Expected \[3, dimensions\]"),
        ({"complement": Embeddings(VECTORS, np.ones((3, 4)))}, r"`targets` has the shape \[3, 4\]"),
        ({"complement": Embeddings(VECTORS, bias=np.ones((3, 1)))}, r"`bias` has the shape \[3, 1\]"),
        ({"complement": Embeddings({"product": VECTORS})}, "not a dense array"),
        ({"complement": build_pair_scores()}, "no rows"),
        ({"complement": build_pair_scores(AB=1).drop(columns="score")}, "expected the columns"),
        ({"complement": build_pair_scores(AB="high")}, "not a dense array"),
        ({"complement": build_pair_scores(AZ=1)}, "target_id is not a product id in 1 row, such as 'Z'"),
        ({"complement": pd.concat([build_pair_scores(AB=1)] * 2)}, "more than one row"),
    ],
)
def test_invalid_output_is_rejected(output, expected_message):
    with pytest.raises(InputError, match=expected_message):
        encode_scores(output, PRODUCT_IDS, "output")


@pytest.mark.parametrize(
    "scores", [Embeddings(VECTORS * np.nan), Embeddings(VECTORS * 1e30), build_pair_scores(AB=np.inf)]
)
def test_non_finite_output_is_rejected(scores):
    with pytest.raises(TrainingError, match="NaN, infinite"):
        encode_scores({"complement": scores}, PRODUCT_IDS, "output")


def test_tensor_with_gradient_is_copied():
    vectors = torch.ones(3, 2, dtype=torch.bfloat16, requires_grad=True)
    scores = encode_scores({"complement": Embeddings(vectors)}, PRODUCT_IDS, "output")
    assert np.array_equal(scores.relations["complement"]["targets"], VECTORS)


def test_settings_are_rejected_for_object():
    with pytest.raises(InputError, match="Settings do not apply to custom:fixed"):
        create_training_config(create_model_source(FixedModel({})), 0, {"epochs": 1})


def test_pair_scores_are_rejected_for_model_without_ranker():
    with pytest.raises(InputError, match="pkg has none"):
        create_training_config("pkg", 0, {}, pair_scores=parse_pair_scores(build_pair_scores(AB=1)))


def test_evaluation_of_object_alone_includes_default_models():
    configs = create_evaluation_configs(FixedModel({}), 0, {"epochs": 1}, None)
    assert [config.model for config in configs] == ["custom:fixed", "evidence", "pkg", "p-companion", "auto"]


def test_evaluation_rejects_objects_with_equal_names():
    with pytest.raises(InputError, match="same name"):
        create_evaluation_configs([FixedModel({}), FixedModel({})], 0, {}, None)
