"""Tests of the paper's experiments on datasets."""

import copy

import numpy as np
import pytest

from pkgraph.evaluation.paper.plan import plan_experiments
from pkgraph.evaluation.paper.results import PaperResults
from pkgraph.evaluation.paper.splits import TEST, PaperSplits
from pkgraph.evaluation.paper.tasks import TASK_REQUIREMENTS
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.pipeline.evaluation.paper import parse_training_configs, run_experiments
from pkgraph.pipeline.evaluation.paper_experiment import run_experiment
from tests.support.shops import build_catalog, build_links, build_orders, generate_planted_shop

PLANTED_SHOP = generate_planted_shop()


def run_first_experiment(splits, config):
    return run_experiment(plan_experiments(config.model, splits)[0], splits, config, "cpu", PaperResults("", ""))


def select_planted_edges(splits, task):
    """Return the test requests of a link task whose label is a planted edge."""
    test_set = splits.labeled_requests[TEST][task]
    product_ids = splits.datasets["graph"].get_ids("product")
    pairs = zip(product_ids[test_set.requests.source_indices], product_ids[test_set.labels.indices], strict=True)
    return test_set[np.flatnonzero([target in PLANTED_SHOP.truth[task][source] for source, target in pairs])]


@pytest.fixture(scope="module")
def splits():
    return PaperSplits(build_dataset_from_inputs(*PLANTED_SHOP.tables), 0)


@pytest.fixture(scope="module")
def kge_scores(splits):
    """The test scores of ComplEx, with the link tasks restricted to planted edges.

    The relation graph has 20 edges per product, but a product has only 9 planted partners with sessions. Almost half
    of the held-out edges therefore come from random co-occurrences, which no model can predict. Hit@10 over all edges
    is about 0.5 at any training budget, so it measures the noise fraction and not the model.
    """
    planted_splits = copy.copy(splits)
    planted_sets = {task: select_planted_edges(splits, task) for task in ("complement", "co_view")}
    planted_splits.labeled_requests = splits.labeled_requests | {TEST: splits.labeled_requests[TEST] | planted_sets}
    config = parse_training_configs(["complex"], 0, {"max_examples": 100_000, "dimensions": 32})["complex"]
    return {(row.task, row.metric): row for row in run_first_experiment(planted_splits, config).rows}


@pytest.mark.parametrize(("task", "metric"), [("complement", "hit"), ("co_view", "hit"), ("search_seen", "recall")])
def test_kge_baseline_recovers_planted_edges(kge_scores, task, metric):
    score = kge_scores[task, metric]
    assert score.questions >= 150
    assert score.value > 0.9  # chance is 0.05


def test_tuned_models_have_equal_training_budgets(splits, monkeypatch):
    budgets = {}
    fit_model = lifecycle.fit_model

    def record_budget(dataset, config, device):
        settings = config.settings
        budgets.setdefault(config.model, []).append((settings.dimensions, settings.epochs, settings.max_examples))
        return fit_model(dataset, config, device)

    monkeypatch.setattr(lifecycle, "fit_model", record_budget)
    for config in parse_training_configs(["pkg", "hole", "fm"], 0, {"max_examples": 600}).values():
        run_first_experiment(splits, config)
    assert budgets["pkg"] == budgets["hole"] == budgets["fm"] == [(100, 5, 100)] * 3 + [(100, 30, 600)]


@pytest.mark.parametrize(
    "tables",
    [[build_catalog("A")], [build_orders("AB", "CD")], [build_catalog(*"AB"), build_links("substitute", "AB")]],
)
def test_insufficient_data_skips_and_logs_every_task(tables, caplog):
    caplog.set_level("INFO", "pkgraph")
    splits = PaperSplits(build_dataset_from_inputs(*tables), 0)
    scores = run_experiments(splits, parse_training_configs(None, 0, {}), "cpu", PaperResults("", ""), lambda: None)
    assert scores.empty
    assert caplog.text.count("Left out") == len(TASK_REQUIREMENTS)
