"""Test the dataset of a shop that has more lines than MAX_SAMPLED_LINES."""

from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import build_product_requests
from pkgraph.data.splitting import split_dataset
from pkgraph.features.counts import SessionCounts
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.ingest import session_sampling
from pkgraph.ingest.dataset_builder import build_dataset
from pkgraph.ingest.workspace import open_workspace
from tests.support.shops import generate_planted_shop
from tests.support.staged_rows import merge_inputs


class DatasetPair(NamedTuple):
    full: Dataset
    sampled: Dataset


def build_dataset_pair(*inputs):
    with open_workspace() as workspace:
        merge_inputs(workspace, inputs)
        full_dataset = build_dataset(workspace)
        with patch.object(session_sampling, "MAX_SAMPLED_LINES", 500):
            return DatasetPair(full_dataset, build_dataset(workspace))


def count_purchases(dataset):
    return SessionCounts(dataset.purchases, len(dataset.products), dataset.get_aggregated_counts("complement"))


@pytest.fixture(scope="module")
def late_pair_datasets():
    """Return the planted shop's datasets, with products 0 and 70 bought together only at the latest time."""
    shop = generate_planted_shop()
    late_orders = pd.DataFrame({"session_id": np.repeat(range(9000, 9040), 2), "product_id": ["00-0", "07-0"] * 40})
    late_orders["timestamp"] = shop.events["timestamp"].max()
    return build_dataset_pair(shop.products, pd.concat([shop.events, late_orders]))


@pytest.fixture(scope="module")
def view_heavy_datasets():
    """Return the datasets of a shop in which only the views exceed the limit."""
    shop = generate_planted_shop()
    events = pd.concat([shop.events.query("event == 'view'"), shop.events.query("event == 'purchase'")[:300]])
    return build_dataset_pair(shop.products, events)


def test_small_shop_has_no_aggregated_counts(late_pair_datasets):
    assert late_pair_datasets.full.aggregated_counts is None


def test_sample_size_is_near_line_limit(late_pair_datasets):
    assert 300 < len(late_pair_datasets.sampled.purchases) < 700


def test_sampled_dataset_counts_every_session(late_pair_datasets):
    full_counts, sampled_counts = map(count_purchases, late_pair_datasets)
    assert sampled_counts.session_count == full_counts.session_count
    assert (sampled_counts.product_support == full_counts.product_support).all()


def test_split_keeps_late_aggregated_pairs_out_of_training_data(late_pair_datasets):
    split = split_dataset(late_pair_datasets.sampled, 0.25, 0)
    train_support, test_support = (
        count_purchases(dataset).pairs.query("source_index == 0 and target_index == 70")["support"].sum()
        for dataset in (split.train, split.test)
    )
    assert train_support == 0
    assert test_support >= 39


def test_sampled_dataset_ranks_planted_complement_first(late_pair_datasets):
    dataset = late_pair_datasets.sampled
    requests = build_product_requests(dataset, "complement", np.arange(1, 9))
    assert (FeatureExtractor(dataset).predict_top_k(requests, 1)["target"] // 10 == 1).all()


def test_view_sampling_keeps_all_purchases_and_customers(view_heavy_datasets):
    full_dataset, sampled_dataset = view_heavy_datasets
    assert len(sampled_dataset.views) < len(full_dataset.views)
    assert sampled_dataset.purchases.equals(full_dataset.purchases)
    assert sampled_dataset.customers.equals(full_dataset.customers)


def test_view_sampling_keeps_complement_counts(view_heavy_datasets):
    expected_pairs, actual_pairs = (
        FeatureExtractor(dataset).graphs["complement"].counts.pairs for dataset in view_heavy_datasets
    )
    pd.testing.assert_frame_equal(actual_pairs, expected_pairs, check_dtype=False)


def test_split_with_only_sampled_views_predicts_complements(view_heavy_datasets):
    full_dataset, sampled_dataset = view_heavy_datasets
    requests = build_product_requests(full_dataset, "complement", np.arange(len(full_dataset.products)))
    train_dataset = split_dataset(sampled_dataset, 0.25, 0).train
    assert len(FeatureExtractor(train_dataset).predict_top_k(requests, 1))
