"""Prediction helpers for tests that run a model on a dataset without Neo4j."""

import numpy as np

from pkgraph.data import request_batch, sparse
from pkgraph.relations import BASKET, RELATIONS


def build_requests(dataset, task, sources):
    """Return one request for each source: a query for "search", and otherwise a product id."""
    if task == "search":
        return request_batch.build_search_requests(dataset, sources)
    product_indices = dataset.get_ids("product").get_indexer(sources)
    if task == BASKET:
        baskets = sparse.encode_one_hot(product_indices, len(dataset.products))
        return request_batch.build_basket_requests(dataset, baskets, np.full(len(sources), -1))
    return request_batch.build_product_requests(dataset, task, product_indices)


def predict_lists_by_id(model, dataset, task, sources, k=10):
    """Return the top `k` predictions for each source, with the columns `source_id`, `target_id` and `rank` added."""
    predictions = model.predict_top_k(build_requests(dataset, task, sources), k).reset_index(drop=True)
    target_type = "product" if task == BASKET else RELATIONS[task].target
    return predictions.assign(
        source_id=np.array(sources)[predictions["row"]],
        target_id=dataset.get_ids(target_type)[predictions["target"]],
        rank=predictions.groupby("row").cumcount() + 1,
    )
