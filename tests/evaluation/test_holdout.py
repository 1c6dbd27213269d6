"""Tests of the hold-out: the absence of leakage, and the interface for external models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from pkgraph.config import ModelSettings
from pkgraph.data.request_batch import build_product_requests
from pkgraph.data.splitting import DatasetSplit, split_dataset
from pkgraph.errors import InputError
from pkgraph.evaluation.holdout import TEST_FRACTION, Holdout
from pkgraph.features.ground_truth import sample_labeled_requests
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.pkg.graph import TrainingGraph
from tests.support.predictions import extract_ranker_features
from tests.support.shops import build_links, build_orders, generate_planted_shop

PLANTED_SHOP = generate_planted_shop()
PAIR_IDS = ["00-0", "13-0"]
SCORED_TASKS = ("complement", "basket", "is_a")


@dataclass(frozen=True)
class LeakageCase:
    """Two splits whose final orders contain the pair `PAIR_IDS`, or only its first product."""

    split_with_pair: DatasetSplit
    control_split: DatasetSplit

    @property
    def splits(self):
        return self.split_with_pair, self.control_split


def split_with_final_orders(basket):
    orders = build_orders(*[basket] * 20, timestamp=PLANTED_SHOP.events["timestamp"].max())
    return split_dataset(build_dataset_from_inputs(*PLANTED_SHOP.tables, orders), TEST_FRACTION, 0)


def get_pair_indices(split):
    return split.full.get_ids("product").get_indexer(PAIR_IDS)


def build_perfect_lists(holdout, task):
    labels = holdout.truth(task)
    return labels.assign(rank=labels.groupby(labels.columns[0]).cumcount() + 1)


@pytest.fixture(scope="module")
def leakage_case():
    return LeakageCase(split_with_final_orders(PAIR_IDS), split_with_final_orders(PAIR_IDS[:1]))


@pytest.fixture(scope="module")
def holdout():
    return Holdout(build_dataset_from_inputs(*PLANTED_SHOP.tables), 0)


def test_pair_after_cutoff_becomes_test_label(leakage_case):
    def count_pair_labels(split):
        source, target = get_pair_indices(split)
        test_set = sample_labeled_requests(split, "complement", 10**6, 0)
        return test_set.labels[test_set.requests.source_indices == source][:, target].nnz

    assert count_pair_labels(leakage_case.split_with_pair) == 1
    assert count_pair_labels(leakage_case.control_split) == 0


def test_pair_after_cutoff_does_not_change_features(leakage_case):
    def extract_features(split):
        requests = build_product_requests(split.train, "complement", get_pair_indices(split))
        return pd.DataFrame(extract_ranker_features(split.train, requests).columns)

    pd.testing.assert_frame_equal(*map(extract_features, leakage_case.splits))


def test_pair_after_cutoff_does_not_change_training_graph(leakage_case):
    edges, control_edges = (
        TrainingGraph(split.train, ModelSettings(), 0).data.edge_index_dict for split in leakage_case.splits
    )
    assert all(edges[edge_type].equal(control_edges[edge_type]) for edge_type in edges)


def test_cutoff_separates_training_and_test_purchases(leakage_case):
    for split in leakage_case.splits:
        assert split.train.purchases["time"].max() <= split.cutoff_time < split.test.purchases["time"].min()


def test_link_is_held_out_in_both_directions_and_all_relations():
    pairs = [(source, target) for source, targets in PLANTED_SHOP.truth["complement"].items() for target in targets]
    links = [build_links("complement", *pairs), build_links("co_view", *pairs[::3])]
    split = split_dataset(build_dataset_from_inputs(PLANTED_SHOP.products, *links), TEST_FRACTION, 0)
    training_pairs = {frozenset(pair) for pair in split.train.links[["source_index", "target_index"]].to_numpy()}
    test_pairs = {frozenset(pair) for pair in split.test.links[["source_index", "target_index"]].to_numpy()}
    assert len(test_pairs) > 50
    assert not training_pairs & test_pairs


def test_events_precede_cutoff(holdout):
    assert holdout.events["timestamp"].max() <= holdout.cut


def test_plain_tables_reproduce_training_purchases(holdout):
    dataset = build_dataset_from_inputs(holdout.products, holdout.events, holdout.links)
    assert len(dataset.purchases) == len(holdout.training_dataset.purchases)


@pytest.mark.parametrize("task", SCORED_TASKS)
def test_labels_and_requests_have_same_keys(holdout, task):
    assert set(holdout.truth(task).iloc[:, 0]) == set(holdout.questions(task).iloc[:, 0])


@pytest.mark.parametrize("task", SCORED_TASKS)
def test_perfect_lists_score_one(holdout, task):
    scores = holdout.score(build_perfect_lists(holdout, task), task)
    assert scores.iloc[0][["hit", "recall", "ndcg"]].tolist() == pytest.approx(np.ones(3))


@pytest.mark.parametrize("task", SCORED_TASKS)
def test_empty_lists_score_zero(holdout, task):
    assert holdout.score(build_perfect_lists(holdout, task)[:0], task)["recall"][0] == 0


def test_score_rejects_unknown_target(holdout):
    with pytest.raises(InputError, match="'unknown' is not in this shop"):
        holdout.score(build_perfect_lists(holdout, "is_a").assign(target_id="unknown"), "is_a")
