"""The NumPy predictor of searches and baskets must agree with the torch model that was trained."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from pkgraph.data import request_batch, sparse
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.checkpoint import read_checkpoint
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.pkg.sampler import iterate_node_batches
from pkgraph.models.pkg.serving import count_targets
from tests.models.format_1.inputs import generate_tables, get_checkpoint_path

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def dataset():
    return build_dataset_from_inputs(*generate_tables())


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return read_checkpoint(get_checkpoint_path("pkg", tmp_path_factory.mktemp("model")))


def load_predictor(checkpoint, dataset, **settings):
    checkpoint = checkpoint.replace_metadata(settings=replace(checkpoint.metadata.settings, **settings))
    return PKGPredictor(checkpoint, dataset, CPU)


@pytest.mark.parametrize("pooling", ["attention", "mean"])
def test_basket_embedding_matches_attention_layer(checkpoint, dataset, pooling):
    predictor = load_predictor(checkpoint, dataset, pooling=pooling)
    members = np.array([[0, 3, 7], [5, 0, 0], [0, 0, 0]])
    mask = np.arange(3) < np.array([[3], [1], [0]])
    baskets = sparse.build_matrix(mask.nonzero()[0], members[mask], (3, len(dataset.products)))
    scores = predictor.build_scorer(request_batch.build_basket_requests(dataset, baskets, np.full(3, -1)))
    inputs = (predictor.get_embeddings("product")[members], scores.targets[members], np.zeros_like(members), mask)
    expected = predictor.model.get_attention("complement")(*map(torch.tensor, inputs))
    np.testing.assert_allclose(scores.sources, expected, atol=1e-5)


def test_query_embedding_matches_attention_layer(checkpoint, dataset):
    predictor = load_predictor(checkpoint, dataset)
    scores = predictor.build_scorer(request_batch.build_search_requests(dataset, ["kind3 zebra thing9"]))
    members = torch.tensor(dataset.get_ids("word").get_indexer(["kind3", "thing9"]))[None]
    tables = predictor.model.embeddings
    attention = predictor.model.get_attention("search" if "search" in predictor.model.attention else "describe")
    expected = attention(
        tables["input_word"][members], tables["key_word"][members], torch.tensor([[1, 2]]), members >= 0
    )
    np.testing.assert_allclose(scores.sources, expected, atol=1e-5)


@pytest.mark.parametrize("features", ["catalog", "ids"])
def test_product_embeddings_match_sampled_encoding(checkpoint, dataset, features):
    predictor = load_predictor(checkpoint, dataset, features=features)
    task = next(task for task in predictor.graph.tasks if task.relation == "complement")
    batch = next(iterate_node_batches(predictor.graph.data, predictor.settings, task))
    expected = predictor.model.encode_products(batch, ["input"])
    np.testing.assert_allclose(predictor.get_embeddings("product")[batch["product"].n_id], expected, atol=1e-5)


@pytest.mark.parametrize("relation", ["complement", "co_view", "describe", "search"])
def test_target_counts_match_training_graph(checkpoint, dataset, relation):
    tasks = [task for task in load_predictor(checkpoint, dataset).graph.tasks if task.relation == relation]
    np.testing.assert_array_equal(count_targets(dataset, relation), sum(task.target_counts.numpy() for task in tasks))
