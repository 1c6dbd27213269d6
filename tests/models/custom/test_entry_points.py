"""A user's scores as a feature of the ranker, and the data that a user's object may see."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pkgraph.data.splitting import split_dataset
from pkgraph.evaluation.holdout import Holdout
from pkgraph.features.pair_scores import PAIR_SCORE_REASON
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.checkpoint import read_checkpoint, write_checkpoint
from pkgraph.models.default_model import RANKER_LABEL_FRACTION
from pkgraph.models.registry import create_training_config
from pkgraph.pipeline.evaluation.holdout import evaluate_models
from pkgraph.shop.model_arguments import create_evaluation_configs, parse_pair_scores
from tests.models.custom.fixed_model import FixedModel, build_pair_scores
from tests.support.model_requests import predict_lists_by_id
from tests.support.shops import build_orders

SOLD_PAIR_COUNT = 900
UNSOLD_PAIR_COUNT = 20
PAIRS = np.random.default_rng(0).permutation(2 * (SOLD_PAIR_COUNT + UNSOLD_PAIR_COUNT)).astype(str).reshape(-1, 2)
UNSOLD_PAIRS = PAIRS[SOLD_PAIR_COUNT:]


def create_config(pair_scores):
    return create_training_config("auto", 0, {"epochs": 1}, "complement", pair_scores=parse_pair_scores(pair_scores))


def predict_unsold_complements(checkpoint, dataset):
    model = lifecycle.load_model(checkpoint, dataset, "cpu")
    return predict_lists_by_id(model, dataset, "complement", UNSOLD_PAIRS[:, 0].tolist(), k=1)


@pytest.fixture(scope="module")
def dataset():
    """Each pair sells in one hour only, so no count predicts a later pair."""
    orders = build_orders(*np.repeat(PAIRS[:SOLD_PAIR_COUNT], 3, axis=0))
    orders["timestamp"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(orders.index // 6, unit="h")
    return build_dataset_from_inputs(pd.DataFrame({"product_id": PAIRS.ravel(), "price": 1}), orders)


@pytest.fixture(scope="module")
def inverted_model():
    """Gives each product's partner a lower score than a wrong product, so a ranker must learn to invert it."""
    ids = PAIRS.ravel()
    tables = [
        pd.DataFrame({"source_id": ids, "target_id": PAIRS[:, ::-1].ravel(), "score": 0.3}),
        pd.DataFrame({"source_id": ids, "target_id": np.roll(ids, 2), "score": 0.9}),
    ]
    return FixedModel({"complement": pd.concat(tables)})


@pytest.fixture(scope="module")
def checkpoint(dataset, inverted_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    write_checkpoint(path, lifecycle.fit_model(dataset, create_config(inverted_model), "cpu"))
    return read_checkpoint(path)


@pytest.fixture(scope="module")
def unsold_complements(checkpoint, dataset):
    return predict_unsold_complements(checkpoint, dataset)


def test_ranker_learns_from_pair_scores_without_following_their_order(unsold_complements):
    assert unsold_complements["target_id"].tolist() == UNSOLD_PAIRS[:, 1].tolist()


def test_reason_credits_pair_scores(unsold_complements):
    assert set(unsold_complements["model_reason"]) == {PAIR_SCORE_REASON}


@pytest.mark.usefixtures("checkpoint")
def test_object_sees_no_ranker_label_before_final_fit(dataset, inverted_model):
    first_edges, final_edges = (graph["order", "contains", "product"] for graph in inverted_model.graphs)
    assert first_edges.time.max() * 10**6 <= split_dataset(dataset, RANKER_LABEL_FRACTION, 0).cutoff_time
    assert final_edges.num_edges == len(dataset.purchases)


def test_update_keeps_pair_scores(checkpoint, dataset):
    updated_checkpoint = lifecycle.update_model(
        checkpoint, dataset, replace(create_config(None), is_update=True), "cpu"
    )
    assert predict_unsold_complements(updated_checkpoint, dataset)["target_id"].tolist() == UNSOLD_PAIRS[:, 1].tolist()


def test_evaluated_object_sees_only_training_split(dataset, inverted_model):
    model, holdout = FixedModel(inverted_model.output), Holdout(dataset, 0)
    scores = evaluate_models(holdout, create_evaluation_configs(model, 0, {}, None)[:1], "cpu")
    (graph,) = model.graphs
    assert max(int(times.max()) for times in graph.time_dict.values()) <= holdout.cut.timestamp()
    assert graph["order", "contains", "product"].num_edges == len(holdout.events)
    assert scores.query("task == 'complement' and segment == 'all'").set_index("model")["recall"]["custom:fixed"] == 1


def test_table_without_ranker_logs_leakage_and_unused_warnings(caplog):
    small_dataset = build_dataset_from_inputs(build_orders(*["AB", "CD"] * 3))
    checkpoint = lifecycle.fit_model(small_dataset, create_config(build_pair_scores(AB=1)), "cpu")
    assert "would leak the labels" in caplog.text and "The pair scores are unused" in caplog.text
    assert not checkpoint.metadata.pair_score_source
