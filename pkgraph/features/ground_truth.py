"""Labeled requests from the test part of a split. The ranker trains on them, and `evaluate` scores them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pkgraph.data import request_batch, sparse
from pkgraph.data.cooccurrence import count_cooccurrences, is_significant
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.data.sparse import Matrix
from pkgraph.data.splitting import DatasetSplit
from pkgraph.features.content import ContentSimilarity
from pkgraph.features.counts import SessionCounts
from pkgraph.relations import BASKET

MIN_SHOPPERS = 2
MIN_LIFT = 2
MIN_SUBSTITUTIONS = 100


@dataclass(frozen=True)
class LabeledRequests:
    """Requests with their relevant targets.

    Attributes:
        requests: The request batch.
        labels: [requests, targets] Nonzero where a target is relevant.
    """

    requests: RequestBatch
    labels: Matrix

    def __len__(self) -> int:
        return len(self.requests)

    def __getitem__(self, rows: np.ndarray) -> "LabeledRequests":
        return LabeledRequests(self.requests[rows], self.labels[rows])


def sample_labeled_requests(split: DatasetSplit, task: str, limit: int, seed: int) -> LabeledRequests:
    """Return a random sample of the requests that have a relevant, allowed target in the test part.

    Args:
        split: The train and test parts of a dataset.
        task: The task's name.
        limit: The maximum number of requests.
        seed: The random seed.
    """
    rng = np.random.default_rng(seed)
    if task == BASKET:
        population = _label_baskets(split, limit, rng)
    elif task == "search":
        population = _label_searches(split)
    else:
        population = _label_products(split, task)
    requests = population.requests
    allowed_labels = sparse.scale_columns(sparse.binarize_values(population.labels), requests.target_mask)
    labels = sparse.remove_cells(allowed_labels, requests.excluded_pairs)
    labeled_rows = np.flatnonzero(labels.getnnz(1))
    return LabeledRequests(requests, labels)[np.sort(rng.permutation(labeled_rows)[:limit])]


def _label_products(split: DatasetSplit, relation: str) -> LabeledRequests:
    """Return one request for each product."""
    requests = request_batch.build_product_requests(split.train, relation, np.arange(len(split.full.products)))
    shape = requests.excluded_pairs.shape
    if relation == "is_a":
        memberships = split.test.memberships
        return LabeledRequests(
            requests, sparse.build_matrix(memberships["product_index"], memberships["category_index"], shape)
        )
    if relation == "describe":
        product_words = split.test.product_words
        return LabeledRequests(
            requests, sparse.build_matrix(product_words["product_index"], product_words["word_index"], shape)
        )
    pairs = _find_substitute_pairs(split) if relation == "substitute" else _find_session_pairs(split, relation)
    # A linked pair that is not among the held-out links is neither positive nor negative, so it is excluded.
    all_links = sparse.build_matrix(split.full.links["source_index"], split.full.links["target_index"], shape)
    test_links = sparse.build_matrix(split.test.links["source_index"], split.test.links["target_index"], shape)
    reverse_test_links = test_links.T.multiply(~split.cold_start_mask[None]).tocsr()
    excluded_pairs = sparse.remove_cells(all_links + all_links.T, test_links + reverse_test_links)
    return LabeledRequests(
        requests.exclude_pairs(excluded_pairs), sparse.build_matrix(pairs["source_index"], pairs["target_index"], shape)
    )


def _find_session_pairs(split: DatasetSplit, relation: str) -> pd.DataFrame:
    """Return the test part's high-lift pairs and supplied links."""
    pairs = _find_high_lift_pairs(split.test, relation, len(split.full.products))
    if relation == "complement" and len(pairs):
        a, b = pairs.to_numpy().T
        pairs = pairs[~ContentSimilarity(split.full).find_invalid_complements(a, b)]
    return pd.concat(
        [pairs, split.test.get_supplied_links(relation)[["source_index", "target_index"]]]
    ).drop_duplicates()


def _find_high_lift_pairs(dataset: Dataset, relation: str, product_count: int) -> pd.DataFrame:
    lines = dataset.get_session_lines(relation)
    aggregated_counts = dataset.get_aggregated_counts(relation)
    pairs = count_cooccurrences(lines, MIN_SHOPPERS)
    if aggregated_counts:
        pairs = (
            pd.concat([pairs, aggregated_counts.pairs])
            .groupby(["source_index", "target_index"], as_index=False)["support"]
            .sum()
        )
    counts = SessionCounts(lines, product_count, aggregated_counts)
    expected = counts.compute_expected_support(pairs["source_index"].to_numpy(), pairs["target_index"].to_numpy())
    return pairs[(pairs["support"] >= MIN_LIFT * expected) & is_significant(pairs["support"], expected)][
        ["source_index", "target_index"]
    ]


def _find_substitute_pairs(split: DatasetSplit) -> pd.DataFrame:
    """Return the supplied substitutes or, if they are too few, the pairs that are co-viewed and not co-purchased."""
    supplied_pairs = split.test.get_supplied_links("substitute")[["source_index", "target_index"]]
    if len(supplied_pairs) >= MIN_SUBSTITUTIONS:
        return supplied_pairs
    train_complements = split.train.get_supplied_links("complement")[["source_index", "target_index"]]
    complements = pd.concat([_find_session_pairs(split, "complement"), train_complements]).drop_duplicates()
    co_views = _find_session_pairs(split, "co_view").merge(complements, how="left", indicator=True)
    alternatives = co_views[co_views["_merge"] == "left_only"][["source_index", "target_index"]]
    return alternatives if len(alternatives) >= MIN_SUBSTITUTIONS else supplied_pairs


def _label_searches(split: DatasetSplit) -> LabeledRequests:
    """Return one request for each search, labeled with its clicks. Searches without a time are grouped by query."""
    clicks = split.test.clicks
    search_indices = clicks.groupby(["query", clicks["session"] * (clicks["time"] > 0)]).ngroup().to_numpy()
    query_indices = clicks["query"].groupby(search_indices).first()
    requests = request_batch.build_search_requests(split.train, split.full.queries["text"].iloc[query_indices].tolist())
    return LabeledRequests(
        requests, sparse.build_matrix(search_indices, clicks["product_index"], requests.excluded_pairs.shape)
    )


def _label_baskets(split: DatasetSplit, limit: int, rng: np.random.Generator) -> LabeledRequests:
    """Return leave-one-out requests for up to `limit` baskets. Every second request is anonymous."""
    lines = split.test.purchases[~split.cold_start_mask[split.test.purchases["product_index"]]]
    multi_product_sessions = lines["session"][lines["session"].duplicated()].unique()
    sampled_sessions = rng.permutation(multi_product_sessions)[:limit]
    lines = lines[lines["session"].isin(sampled_sessions)].sample(frac=1, random_state=rng)
    rows, sessions = pd.factorize(lines["session"], sort=True)
    is_held_out = ~lines["session"].duplicated().to_numpy()
    shape = (len(sessions), len(split.full.products))
    shoppers = np.where(np.arange(len(sessions)) % 2, -1, lines["shopper"].groupby(rows).first())
    baskets = sparse.build_matrix(rows[~is_held_out], lines["product_index"][~is_held_out], shape)
    labels = sparse.build_matrix(rows[is_held_out], lines["product_index"][is_held_out], shape)
    return LabeledRequests(request_batch.build_basket_requests(split.train, baskets, shoppers), labels)
