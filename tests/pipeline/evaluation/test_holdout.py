"""Tests of `evaluate` on datasets."""

import numpy as np
import pytest

from pkgraph.evaluation.holdout import Holdout
from pkgraph.evaluation.metrics import INSUFFICIENT_DATA_NOTE
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.registry import create_training_config
from pkgraph.pipeline.evaluation.holdout import evaluate_models
from tests.support.shops import build_catalog, build_orders, generate_planted_shop


def evaluate_tables(tables, model_names):
    configs = [create_training_config(name, 0, {}) for name in model_names]
    return evaluate_models(Holdout(build_dataset_from_inputs(*tables), 0), configs, "cpu")


def select_basket_scores(scores):
    return scores.query("task == 'basket' and segment == 'all'").set_index("model")


@pytest.fixture(scope="module")
def planted_scores():
    return evaluate_tables(generate_planted_shop().tables, ["auto"])


@pytest.fixture(scope="module")
def random_basket_scores():
    """The scores on baskets of independent Zipf-distributed products."""
    product_ids = (np.random.default_rng(0).zipf(1.2, 16000) % 150).astype(str)
    return evaluate_tables([build_orders(*["ABCD"] * 4000).assign(product_id=product_ids)], ["auto", "evidence", "pkg"])


def test_default_model_outperforms_bestsellers(planted_scores):
    recalls = select_basket_scores(planted_scores)["recall"]
    assert recalls["auto"] > 5 * recalls["bestsellers"]


def test_default_model_is_calibrated(planted_scores):
    assert select_basket_scores(planted_scores)["calibration_error"]["auto"] < 0.05


def test_scores_include_baselines(planted_scores):
    assert {"bestsellers", "co-counts", "lift"} < set(select_basket_scores(planted_scores).index)


def test_scores_include_every_segment(planted_scores):
    assert set(planted_scores["segment"]) == {"all", "head", "tail", "new"}


def test_no_model_outperforms_bestsellers_on_random_baskets(random_basket_scores):
    scores = select_basket_scores(random_basket_scores)
    assert scores["recall"].max() <= scores["recall"]["bestsellers"] + scores["recall_error"]["bestsellers"]


def test_random_baskets_yield_insufficient_complement_labels(random_basket_scores):
    assert (random_basket_scores.query("task == 'complement'")["note"] == INSUFFICIENT_DATA_NOTE).all()


def test_scores_are_empty_without_events():
    assert evaluate_tables([build_catalog("A")], ["auto"]).empty


def test_small_test_set_is_marked_insufficient():
    scores = evaluate_tables([build_orders(*["AB", "CD"] * 20)], ["evidence"])
    assert set(scores["note"]) == {INSUFFICIENT_DATA_NOTE}
