"""Tests of the initialization of word embeddings from the text encoder."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from pkgraph.config import ModelSettings
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.knowledge.encoder import ENCODER_VARIABLE, NO_ENCODER
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.pkg.pretrained import compute_word_embeddings
from pkgraph.models.pkg.trainer import PKGTrainer
from tests.support.knowledge.encoders import write_encoder
from tests.support.shops import build_catalog

CPU = torch.device("cpu")
SETTINGS = ModelSettings(dimensions=16, epochs=1, max_examples=2_000)
TITLES = ["couch", "sofa", "kettle", "teapot", "parka", "anorak"]


@pytest.fixture(scope="module")
def encoder_name(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"), "couch sofa settee", "kettle teapot", "parka anorak")


@pytest.fixture
def dataset(encoder_name, monkeypatch):
    monkeypatch.setenv(ENCODER_VARIABLE, encoder_name)
    searches = pd.DataFrame({"session_id": list("stuvw"), "product_id": "A", "event": "search", "query": "settee"})
    return build_dataset_from_inputs(build_catalog(*"ABCDEF", title=TITLES), searches)


def remove_encoder(dataset, monkeypatch):
    monkeypatch.setenv(ENCODER_VARIABLE, NO_ENCODER)
    return replace(dataset, knowledge=replace(dataset.knowledge))


def test_products_with_synonymous_titles_start_as_nearest_neighbors(dataset):
    checkpoint = PKGTrainer(replace(SETTINGS, learning_rate=1e-6), 0, CPU).fit(dataset)
    embeddings = PKGPredictor(checkpoint, dataset, CPU).get_embeddings("product")
    scores = embeddings @ embeddings.T
    np.fill_diagonal(scores, -np.inf)
    assert scores.argmax(1).tolist() == [1, 0, 3, 2, 5, 4]


def test_word_of_held_out_query_has_no_pretrained_embedding(dataset):
    word_index = dataset.get_ids("word").get_loc("settee")
    assert compute_word_embeddings(dataset, 8)[word_index].any()
    assert not compute_word_embeddings(replace(dataset, clicks=dataset.clicks[:0]), 8)[word_index].any()


def test_training_without_encoder_equals_random_start(dataset, monkeypatch):
    expected_arrays = PKGTrainer(replace(SETTINGS, word_start="random"), 0, CPU).fit(dataset).arrays
    arrays = PKGTrainer(SETTINGS, 0, CPU).fit(remove_encoder(dataset, monkeypatch)).arrays
    np.testing.assert_equal(arrays, expected_arrays)


def test_saved_model_does_not_need_encoder(dataset, monkeypatch):
    checkpoint = PKGTrainer(SETTINGS, 0, CPU).fit(dataset)
    expected_embeddings = PKGPredictor(checkpoint, dataset, CPU).get_embeddings("product")
    embeddings = PKGPredictor(checkpoint, remove_encoder(dataset, monkeypatch), CPU).get_embeddings("product")
    np.testing.assert_array_equal(embeddings, expected_embeddings)
