"""Tests of the paper's splits."""

import pandas as pd
import pytest

from pkgraph.evaluation.paper.splits import TEST, VALIDATION, PaperSplits
from pkgraph.evaluation.paper.tasks import NEXT_ITEM_TASK
from pkgraph.features.cooccurrence_graph import RELATION_GRAPH_DEGREE, build_relation_graph
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from tests.support.shops import build_orders, generate_planted_shop

PLANTED_SHOP = generate_planted_shop()


def collect_unordered_pairs(sources, targets):
    return {frozenset(pair) for pair in zip(sources, targets, strict=True)}


@pytest.fixture(scope="module")
def splits():
    return PaperSplits(build_dataset_from_inputs(*PLANTED_SHOP.tables), 0)


@pytest.fixture(scope="module")
def link_request_sets(splits):
    return [splits.labeled_requests[split][task] for split in (VALIDATION, TEST) for task in ("complement", "co_view")]


def test_relation_graph_links_co_purchased_products_within_degree_limit():
    orders = build_orders(*["TPB"] * 5, *[["B", f"x{index % 60}"] for index in range(600)])
    dataset = build_dataset_from_inputs(orders)
    edges = build_relation_graph(dataset)
    tent, pegs, bag = dataset.get_ids("product").get_indexer(list("TPB"))
    assert {pegs, bag} <= set(edges["target_index"][edges["source_index"] == tent])
    assert edges.groupby("source_index").size().max() == RELATION_GRAPH_DEGREE
    assert (edges["source_index"] != edges["target_index"]).all()
    assert set(edges["relation"]) == {"complement"}


def test_link_requests_exclude_head_and_other_edges_but_not_label(link_request_sets):
    for request_set in link_request_sets:
        excluded_pairs = request_set.requests.excluded_pairs
        assert not request_set.labels.multiply(excluded_pairs).nnz
        assert (excluded_pairs.getnnz(1) == RELATION_GRAPH_DEGREE).all()


@pytest.mark.parametrize("dataset_key", ["sessions", "graph", "both"])
def test_held_out_pairs_are_absent_from_training_data(splits, link_request_sets, dataset_key):
    held_out_pairs = set()
    for request_set in link_request_sets:
        held_out_pairs |= collect_unordered_pairs(request_set.requests.source_indices, request_set.labels.indices)
    assert len(held_out_pairs) > 500
    dataset = splits.datasets[dataset_key]
    assert not held_out_pairs & collect_unordered_pairs(dataset.links["source_index"], dataset.links["target_index"])
    for lines in (dataset.purchases, dataset.views):
        cooccurrences = lines.merge(lines, on="session")
        assert not held_out_pairs & collect_unordered_pairs(
            cooccurrences["product_index_x"], cooccurrences["product_index_y"]
        )


def test_masked_categories_are_absent_from_training_data(splits):
    for dataset in splits.datasets.values():
        assert not splits.is_masked[dataset.memberships["product_index"]].any()


def test_training_sessions_precede_held_out_sessions(splits):
    cutoff_time = PLANTED_SHOP.events.groupby("session_id")["timestamp"].max().quantile(0.8, interpolation="higher")
    for dataset in splits.datasets.values():
        last_time = pd.concat([dataset.purchases, dataset.views, dataset.clicks])["time"].max()
        assert pd.Timestamp(last_time, unit="us") <= cutoff_time


def test_every_test_head_has_training_edge(splits):
    training_heads = set(splits.datasets["graph"].links.query("relation == 'complement'")["source_index"])
    assert set(splits.labeled_requests[TEST]["complement"].requests.source_indices) <= training_heads


def test_next_item_label_follows_session_prefix():
    orders = build_orders(*["CAB"] * 400)
    orders["timestamp"] = pd.date_range("2026", periods=len(orders), freq="min")
    splits = PaperSplits(build_dataset_from_inputs(orders), 0)
    for split in (VALIDATION, TEST):
        request_set = splits.labeled_requests[split][NEXT_ITEM_TASK]
        prefixes = [tuple(basket.indices) for basket in request_set.requests.input_products]
        assert len(request_set) == 40
        assert set(zip(prefixes, request_set.labels.indices, strict=True)) == {((2,), 0), ((0, 2), 1)}


def test_class_labels_skip_common_root_category(splits):
    assert splits.labels["department"].nunique() == 5
    assert splits.labels["category"].nunique() == 24
