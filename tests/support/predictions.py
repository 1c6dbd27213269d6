"""Helpers that train a model on frames and read its lists, without a database."""

from types import SimpleNamespace

import numpy as np

from pkgraph.data import request_batch
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.registry import create_training_config
from pkgraph.relations import RELATIONS
from tests.support.shops import build_orders

DEFAULT_MIN_SCORE = 0.01


def fit_and_load_model(dataset, model_name="evidence", **settings):
    """Train `model_name` on `dataset` with `settings`, and return its predictor."""
    checkpoint = lifecycle.fit_model(dataset, create_training_config(model_name, 0, settings), "cpu")
    return lifecycle.load_model(checkpoint, dataset, "cpu")


def build_requests(dataset, relation, sources):
    """Return the requests of `relation` for `sources`, which are queries or product ids."""
    if relation == "search":
        return request_batch.build_search_requests(dataset, sources)
    return request_batch.build_product_requests(dataset, relation, dataset.get_ids("product").get_indexer(sources))


def predict_lists(dataset, model, relation, sources, top=10):
    """Return the predictions of `model` for `sources`, with `source_id`, `target_id` and `rank`."""
    lists = model.predict_top_k(build_requests(dataset, relation, sources), top).reset_index(drop=True)
    return lists.assign(
        source_id=np.array(sources)[lists["row"]],
        target_id=dataset.get_ids(RELATIONS[relation].target)[lists["target"]],
        rank=lists.groupby("row").cumcount() + 1,
    )


def predict_scores(tables, source, relation="complement", model_name="evidence"):
    """Train on `tables`, and return the score of each target that would be published for `source`, best first."""
    dataset = build_dataset_from_inputs(*tables)
    lists = predict_lists(dataset, fit_and_load_model(dataset, model_name, epochs=3), relation, [source])
    lists = lists[(lists["score"] >= DEFAULT_MIN_SCORE) & ~lists.get("is_insignificant", np.False_)]
    return dict(zip(lists["target_id"], lists["score"], strict=True))


def extract_ranker_features(dataset, requests):
    """Return the candidates of `requests` with every ranker feature except those of an embedding."""
    return FeatureExtractor(dataset).extract_features(requests, SimpleNamespace(tasks=[]))


def build_filler_orders(order_count):
    """Return single-product orders, which raise the session count without adding pairs."""
    return build_orders(*[[f"x{index % 40}"] for index in range(order_count)], first=1000)
