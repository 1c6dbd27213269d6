"""Training and serving `--model pkg` with its neighborhood decoders."""

import importlib
import sys
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Batch

from pkgraph.data import request_batch, sparse
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import default_model, lifecycle, ranker
from pkgraph.models.checkpoint import read_checkpoint
from pkgraph.models.pkg.decoder import entry_points, trainer
from pkgraph.models.pkg.decoder.inference import SCALER_PREFIX, InputScaler, NeighborhoodDecoder
from pkgraph.models.pkg.decoder.neighborhood import BasketSampler
from pkgraph.models.pkg.decoder.network import DecoderNetwork
from pkgraph.models.pkg.decoder.predictor import get_decoder_arrays
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.registry import create_training_config
from pkgraph.pipeline.serving.array_codec import decode_record, encode_record
from pkgraph.pipeline.serving.model_arrays import ModelArrays, export_model_arrays, restore_model
from pkgraph.relations import BASKET
from tests.models.format_1.inputs import generate_tables, get_checkpoint_path
from tests.models.pkg.decoder.repeat_shop import FAVORITES, PRODUCT_COUNT, format_product_id, generate_repeat_orders
from tests.support.model_requests import build_requests
from tests.support.shops import build_catalog, build_orders

SETTINGS = {"max_examples": 12_000, "dimensions": 16, "negatives": 32}
CATALOG = build_catalog(*map(format_product_id, range(PRODUCT_COUNT)))
ORDERS = generate_repeat_orders()


class TorchImportBlocker:
    """An import finder that rejects torch and PyG."""

    def find_spec(self, name, path, target=None):
        assert not name.startswith("torch"), f"{name} was imported"


def fit_checkpoint(dataset, **settings):
    return lifecycle.fit_model(dataset, create_training_config("pkg", 0, SETTINGS | settings), "cpu")


def build_customer_requests(dataset, is_anonymous=False):
    """Return each customer's basket with their first favorite, and their other favorites [customers, products]."""
    lines = dataset.purchases
    counts = sparse.build_matrix(lines["shopper"], lines["product_index"], (lines["shopper"].max() + 1, PRODUCT_COUNT))
    shoppers = np.flatnonzero(counts.getnnz(1))
    favorites = np.argsort(-counts[shoppers].toarray(), 1)[:, : FAVORITES.shape[1]]
    baskets = sparse.encode_one_hot(favorites[:, 0], PRODUCT_COUNT)
    shoppers = np.full_like(shoppers, -1) if is_anonymous else shoppers
    return request_batch.build_basket_requests(dataset, baskets, shoppers), favorites[:, 1:]


def compute_favorite_precision(model, dataset, is_anonymous=False):
    requests, favorites = build_customer_requests(dataset, is_anonymous)
    predictions = model.predict_top_k(requests, 1)
    return (favorites[predictions["row"]] == predictions[["target"]].to_numpy()).any(1).sum() / len(requests)


@pytest.fixture(scope="module")
def dataset():
    return build_dataset_from_inputs(CATALOG, ORDERS)


@pytest.fixture(scope="module")
def checkpoint(dataset):
    return fit_checkpoint(dataset)


@pytest.fixture(scope="module")
def model(checkpoint, dataset):
    return lifecycle.load_model(checkpoint, dataset, "cpu")


def test_history_predicts_repeat_purchases(model, dataset):
    assert compute_favorite_precision(model, dataset) > 0.9
    assert compute_favorite_precision(model, dataset, is_anonymous=True) < 0.6


def test_new_customer_gets_own_products_without_training(checkpoint):
    new_orders = build_orders(*[["p10", "p20", "p30"]] * 8, customer_id="new", timestamp=ORDERS["timestamp"].max())
    dataset = build_dataset_from_inputs(CATALOG, ORDERS, new_orders)
    lines = dataset.purchases
    shopper = lines["shopper"][lines["time"] == lines["time"].max()].mode().item()
    empty_basket = sparse.build_empty(1, PRODUCT_COUNT)
    requests = request_batch.build_basket_requests(dataset, empty_basket, np.array([shopper]))
    assert set(lifecycle.load_model(checkpoint, dataset, "cpu").predict_top_k(requests, 3)["target"]) == {10, 20, 30}


def test_forgotten_customer_gets_anonymous_list(checkpoint, dataset):
    requests = build_customer_requests(dataset)[0][:1]
    remaining_data = replace(
        dataset, purchases=dataset.purchases[dataset.purchases["shopper"] != requests.source_indices[0]]
    )
    model = lifecycle.load_model(checkpoint, remaining_data, "cpu")
    expected = model.predict_top_k(replace(requests, source_indices=np.array([-1])), 10)
    pd.testing.assert_frame_equal(model.predict_top_k(requests, 10), expected)


def test_checkpoint_stores_no_customer(checkpoint):
    assert set(checkpoint.node_ids) == {"product", "word", "category", "trait"}
    assert all(len(FAVORITES) not in array.shape for array in checkpoint.arrays.values())


def test_customer_setting_disables_history(dataset):
    model = lifecycle.load_model(fit_checkpoint(dataset, customer="none", pair_decoder="dot"), dataset, "cpu")
    named, anonymous = (build_customer_requests(dataset, is_anonymous)[0] for is_anonymous in (False, True))
    assert set(model.decoders) == {BASKET}
    pd.testing.assert_frame_equal(model.predict_top_k(named, 5), model.predict_top_k(anonymous, 5))


def test_decoder_trained_without_customers_ignores_later_history(dataset):
    anonymous_data = build_dataset_from_inputs(CATALOG, ORDERS.drop(columns="customer_id"))
    model = lifecycle.load_model(fit_checkpoint(anonymous_data), dataset, "cpu")
    named, anonymous = (
        model.predict_top_k(build_customer_requests(dataset, is_anonymous)[0], 20) for is_anonymous in (False, True)
    )
    assert len(named.merge(anonymous, on=["row", "target"])) > 0.9 * len(named)


def test_dot_decoders_give_published_scores(dataset):
    checkpoint = fit_checkpoint(dataset, basket_decoder="dot", pair_decoder="dot", features="ids")
    requests = request_batch.build_product_requests(dataset, "complement", np.arange(3))
    predictions = lifecycle.load_model(checkpoint, dataset, "cpu").predict_top_k(requests, 1)
    inputs, outputs = (checkpoint.arrays[f"embeddings.{role}_product"] for role in ("input", "complement"))
    bias = PKGPredictor(checkpoint, dataset, torch.device("cpu")).build_scorer(requests).bias.numpy()
    logits = np.where(np.eye(3, PRODUCT_COUNT), -np.inf, inputs[:3] @ outputs.T + bias)
    assert predictions["target"].tolist() == logits.argmax(1).tolist()


@pytest.mark.parametrize(("min_requests", "has_decoder"), [(100, True), (10_000, False)])
def test_default_model_has_basket_decoder_given_enough_requests(dataset, monkeypatch, min_requests, has_decoder):
    monkeypatch.setattr(default_model, "MIN_DECODER_REQUESTS", min_requests)
    monkeypatch.setattr(ranker, "MIN_POSITIVES", 200)
    monkeypatch.setattr(ranker, "MAX_TREES", 20)
    config = replace(create_training_config("auto", 0, SETTINGS), tasks=(BASKET,))
    checkpoint = lifecycle.fit_model(dataset, config, "cpu")
    arrays = export_model_arrays(checkpoint, dataset, BASKET)
    assert (bool(arrays.decoder), bool(arrays.trees)) == (has_decoder, not has_decoder)
    assert compute_favorite_precision(restore_model(arrays, dataset, BASKET), dataset) > 0.9


def test_update_keeps_decoders(checkpoint, dataset):
    config = create_training_config("pkg", 0, SETTINGS)
    updated_checkpoint = lifecycle.update_model(checkpoint, dataset, config, "cpu")
    assert set(lifecycle.load_model(updated_checkpoint, dataset, "cpu").decoders) == {BASKET}


@pytest.mark.parametrize("dated_fraction", [1, 0.7, 0.4])
def test_training_neighborhoods_contain_no_later_purchase(dated_fraction, monkeypatch):
    """With under half of the orders dated, the split is random instead of chronological."""
    orders = ORDERS.assign(timestamp=ORDERS["timestamp"].where(ORDERS["session_id"] % 10 < 10 * dated_fraction))
    dataset = build_dataset_from_inputs(CATALOG, orders)
    sample_labels = mock.Mock(wraps=entry_points.sample_labeled_requests)
    fit_decoder = mock.Mock(return_value={})
    monkeypatch.setattr(entry_points, "sample_labeled_requests", sample_labels)
    monkeypatch.setattr(entry_points, "fit_task_decoder", fit_decoder)
    fit_checkpoint(dataset, max_examples=400, pair_decoder="dot")

    label_lines = sample_labels.call_args.args[0].test.purchases
    extractor, embedding_model, *_ = fit_decoder.call_args.args
    neighborhood_lines = extractor.dataset.purchases
    assert not neighborhood_lines["session"].isin(label_lines["session"]).any()
    assert not label_lines["time"].between(1, neighborhood_lines["time"].max() - 1).any()
    assert embedding_model.graph.data["basket"].num_nodes <= neighborhood_lines["session"].nunique()


def test_numpy_decoder_matches_network(checkpoint, dataset, monkeypatch):
    monkeypatch.setattr(trainer, "BASE_SAMPLING_RATE", 1)
    requests, favorites = build_customer_requests(dataset)
    serving_arrays = export_model_arrays(checkpoint, dataset, BASKET)
    sampler = BasketSampler(serving_arrays.basket_index, serving_arrays.history, serving_arrays.embedding)
    candidates = FeatureExtractor(dataset).extract_features(requests, serving_arrays.embedding)
    arrays = get_decoder_arrays(checkpoint, BASKET)
    builder = trainer.SubgraphBuilder(sampler, 0)
    builder.scalers = {
        name.removeprefix(SCALER_PREFIX): InputScaler(*array)
        for name, array in arrays.items()
        if name.startswith(SCALER_PREFIX)
    }
    network = DecoderNetwork({node_type: len(scaler.means) for node_type, scaler in builder.scalers.items()})
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    subgraphs = builder.build_subgraphs(candidates, sparse.encode_one_hot(favorites[:, 0], PRODUCT_COUNT))
    expected_logits = network.eval()(Batch.from_data_list(list(subgraphs))).detach()
    logits = NeighborhoodDecoder(arrays, lambda: sampler).compute_logits(sampler.sample_neighborhood(candidates))
    np.testing.assert_allclose(logits, expected_logits, atol=1e-4)


@pytest.mark.parametrize("task", [BASKET, "search"])
def test_serving_arrays_match_full_model(checkpoint, model, dataset, task):
    requests = build_customer_requests(dataset)[0]
    if task == "search":
        requests = request_batch.build_search_requests(dataset, ["item", "zebra"])
    arrays = decode_record(ModelArrays, encode_record(export_model_arrays(checkpoint, dataset, task)))
    expected = model.predict_top_k(requests, 5)
    assert len(expected)
    pd.testing.assert_frame_equal(restore_model(arrays, dataset, task).predict_top_k(requests, 5), expected)


@pytest.mark.parametrize("model_name", ["pkg", "auto"])
def test_serving_imports_no_torch(checkpoint, dataset, model_name, tmp_path, monkeypatch):
    if model_name == "auto":
        checkpoint = read_checkpoint(get_checkpoint_path(model_name, tmp_path))
        dataset = build_dataset_from_inputs(*generate_tables())
    requests = [
        build_requests(dataset, BASKET, dataset.get_ids("product")[:1]),
        build_requests(dataset, "search", ["item thing7"]),
    ]
    importlib.import_module("catboost")  # an extension module cannot be imported twice
    monkeypatch.setattr(sys, "meta_path", [TorchImportBlocker(), *sys.meta_path])
    with mock.patch.dict(sys.modules):
        for name in [name for name in sys.modules if name.startswith(("torch", "pkgraph"))]:
            del sys.modules[name]
        importlib.import_module("pkgraph.pipeline.serving.model_cache")
        serving = importlib.import_module("pkgraph.pipeline.serving.model_arrays")
        for batch in requests:
            arrays = serving.export_model_arrays(checkpoint, dataset, batch.task)
            assert len(serving.restore_model(arrays, dataset, batch.task).predict_top_k(batch, 1)) == 1
