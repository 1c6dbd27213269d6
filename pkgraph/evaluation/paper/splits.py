"""The paper's train, validation and test splits (section 7.5)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import build_basket_requests, build_product_requests, build_search_requests
from pkgraph.data.splitting import compute_pair_keys, split_sessions_by_time
from pkgraph.evaluation.metrics import MIN_REQUEST_COUNT
from pkgraph.evaluation.paper.preprocessing import build_class_labels, drop_rare_products, drop_rare_words
from pkgraph.evaluation.paper.tasks import (
    CLASSIFICATION_TASKS,
    LINK_TASKS,
    NEW_QUERY_TASK,
    NEXT_ITEM_TASK,
    SEEN_QUERY_TASK,
    TASK_REQUIREMENTS,
)
from pkgraph.features.cooccurrence_graph import build_relation_graph
from pkgraph.features.ground_truth import LabeledRequests

HOLDOUT_FRACTION = 0.1  # for validation, and again for test
TRAIN, VALIDATION, TEST = range(3)
MAX_REQUEST_COUNTS = {VALIDATION: 2_000, TEST: 4_000}  # per task


class PaperSplits:
    """The training datasets and the labeled requests of the paper's experiments.

    No training dataset contains a later session or a masked category. Their keys are:

        sessions      the training sessions and supplied links, without the held-out pairs
        graph         the training edges of the product relation graph (PRG) as links, and no sessions
        both          the sessions of "sessions" and the links of "graph"
        impressions   purchases and views merged, for next-item prediction; absent unless the shop has both

    Args:
        dataset: All of the shop's data.
        seed: The random seed.

    Attributes:
        datasets: The training datasets, by key.
        labeled_requests: The requests of each ranking task, for `VALIDATION` and for `TEST`.
        labels: The class of each product, with one column per classification task.
        is_masked: Whether each product's categories are held out.
        removed_line_fraction: The fraction of the session lines that were removed to hide the held-out pairs.
        tasks: The tasks with enough test data.
    """

    def __init__(self, dataset: Dataset, seed: int) -> None:
        rng = np.random.default_rng(seed)
        periods = split_sessions_by_time(drop_rare_products(dataset), HOLDOUT_FRACTION, rng)
        training_data = drop_rare_words(periods[TRAIN])
        self.is_masked = rng.random(len(training_data.products)) < HOLDOUT_FRACTION
        self.labels = build_class_labels(training_data)
        memberships = training_data.memberships
        training_data = replace(training_data, memberships=memberships[~self.is_masked[memberships["product_index"]]])

        edges = build_relation_graph(training_data)
        edge_splits = _split_edges(edges, len(training_data.products), rng)
        session_data = _remove_pairs(training_data, edges[edge_splits != TRAIN])
        line_count = _count_session_lines(training_data)
        self.removed_line_fraction = (line_count - _count_session_lines(session_data)) / max(line_count, 1)
        combined_data = replace(session_data, links=edges[edge_splits == TRAIN])
        self.datasets = {
            "sessions": session_data,
            "graph": replace(combined_data, purchases=training_data.purchases[:0], views=training_data.views[:0]),
            "both": combined_data,
        }
        if len(training_data.purchases) and len(training_data.views):
            self.datasets["impressions"] = replace(
                training_data, purchases=_merge_impressions(training_data), views=training_data.views[:0]
            )

        self.labeled_requests: dict[int, dict[str, LabeledRequests]] = {}
        for split, max_count in MAX_REQUEST_COUNTS.items():
            request_sets = {
                task: _build_link_requests(session_data, edges, edge_splits == split, task) for task in LINK_TASKS
            }
            request_sets |= _build_query_requests(training_data, periods[split].clicks)
            impressions = _merge_impressions(periods[split])
            request_sets[NEXT_ITEM_TASK] = _build_next_item_requests(training_data, impressions, rng)
            self.labeled_requests[split] = {
                task: request_set[np.sort(rng.permutation(len(request_set))[:max_count])]
                for task, request_set in request_sets.items()
                if len(request_set) >= MIN_REQUEST_COUNT
            }
        available_tasks = {*self.labeled_requests[TEST], *filter(self._has_enough_labels, CLASSIFICATION_TASKS)}
        self.tasks = [task for task in TASK_REQUIREMENTS if task in available_tasks]

    def _has_enough_labels(self, task: str) -> bool:
        labels = self.labels[task]
        return bool(labels[self.is_masked].count() >= MIN_REQUEST_COUNT and labels[~self.is_masked].nunique() > 1)


def _count_session_lines(dataset: Dataset) -> int:
    return len(dataset.purchases) + len(dataset.views)


def _split_edges(edges: pd.DataFrame, product_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the split of each edge. An unordered pair has one split across all relations."""
    pair_keys = compute_pair_keys(edges, product_count)
    edge_splits = np.full(len(edges), TRAIN)
    # One edge per relation and head is reserved for training, so that no head is unseen.
    reserved_edges = edges.sample(frac=1, random_state=rng).drop_duplicates(["relation", "source_index"])
    assigned_keys = compute_pair_keys(reserved_edges, product_count)
    for relation in LINK_TASKS:
        relation_keys = np.unique(pair_keys[edges["relation"] == relation])
        for split, max_count in MAX_REQUEST_COUNTS.items():
            target_count = min(round(HOLDOUT_FRACTION * len(relation_keys)), max_count)
            missing_count = target_count - len(np.intersect1d(relation_keys, pair_keys[edge_splits == split]))
            sampled_keys = rng.permutation(np.setdiff1d(relation_keys, assigned_keys))[: max(missing_count, 0)]
            edge_splits[np.isin(pair_keys, sampled_keys)] = split
            assigned_keys = np.concatenate([assigned_keys, sampled_keys])
    return edge_splits


def _remove_pairs(dataset: Dataset, pairs: pd.DataFrame) -> Dataset:
    """Remove every link and every co-occurrence of the pairs."""
    product_count = len(dataset.products)
    is_held_out = np.isin(compute_pair_keys(dataset.links, product_count), compute_pair_keys(pairs, product_count))
    return replace(
        dataset,
        links=dataset.links[~is_held_out],
        purchases=_remove_cooccurrences(dataset.purchases, pairs, product_count),
        views=_remove_cooccurrences(dataset.views, pairs, product_count),
    )


def _remove_cooccurrences(lines: pd.DataFrame, pairs: pd.DataFrame, product_count: int) -> pd.DataFrame:
    """Remove the more frequent product of a pair from each session with both, since it has more other data."""
    endpoints = pairs[["source_index", "target_index"]].to_numpy(np.int64)
    # The product index breaks ties in frequency.
    sort_keys = np.bincount(lines["product_index"], minlength=product_count) * product_count + np.arange(product_count)
    sorted_endpoints = np.take_along_axis(endpoints, sort_keys[endpoints].argsort(1), 1)
    sorted_pairs = pd.DataFrame(sorted_endpoints, columns=["product_index", "frequent_product"]).drop_duplicates()
    leaks = lines[["session", "product_index"]].merge(sorted_pairs)
    line_keys = lines["session"].astype("int64") * product_count + lines["product_index"]
    leak_keys = leaks["session"].astype("int64") * product_count + leaks["frequent_product"]
    return lines[~line_keys.isin(leak_keys)]


def _merge_impressions(dataset: Dataset) -> pd.DataFrame:
    lines = pd.concat([dataset.purchases, dataset.views]).sort_values(["session", "time", "product_index"])
    return lines.drop_duplicates(["session", "product_index"], ignore_index=True)


def _build_link_requests(
    dataset: Dataset, edges: pd.DataFrame, is_held_out: np.ndarray, relation: str
) -> LabeledRequests:
    """Build one request per held-out edge, filtering the head's other edges of every split."""
    product_count = len(dataset.products)
    has_relation = (edges["relation"] == relation).to_numpy()
    heads, tails = edges[has_relation & is_held_out][["source_index", "target_index"]].to_numpy(np.int64).T
    labels = sparse.encode_one_hot(tails, product_count)
    adjacency = sparse.build_matrix(
        edges["source_index"][has_relation], edges["target_index"][has_relation], (product_count, product_count)
    )
    other_edges = sparse.remove_cells(adjacency[heads], labels)
    return LabeledRequests(build_product_requests(dataset, relation, heads).exclude_pairs(other_edges), labels)


def _build_query_requests(training_data: Dataset, clicks: pd.DataFrame) -> dict[str, LabeledRequests]:
    """Build one request per query and session, labeled with the clicked products."""
    request_indices = clicks.groupby(["query", "session"]).ngroup().to_numpy()
    queries = clicks["query"].groupby(request_indices).first()
    requests = build_search_requests(training_data, training_data.queries["text"].iloc[queries].tolist())
    labels = sparse.binarize_values(
        sparse.build_matrix(request_indices, clicks["product_index"], requests.excluded_pairs.shape)
    )
    request_set = LabeledRequests(requests, labels)
    is_seen = queries.isin(training_data.clicks["query"]).to_numpy()
    return {
        SEEN_QUERY_TASK: request_set[np.flatnonzero(is_seen)],
        NEW_QUERY_TASK: request_set[np.flatnonzero(~is_seen)],
    }


def _build_next_item_requests(training_data: Dataset, lines: pd.DataFrame, rng: np.random.Generator) -> LabeledRequests:
    """Build one request per session from a prefix of random length, breaking timestamp ties at random."""
    lines = lines[lines.duplicated("session", keep=False)].sample(frac=1, random_state=rng)
    lines = lines.sort_values(["session", "time"], kind="stable")
    request_indices = pd.factorize(lines["session"])[0]
    positions = lines.groupby("session").cumcount().to_numpy()
    prefix_lengths = rng.integers(1, np.bincount(request_indices))[request_indices]
    is_prefix = positions < prefix_lengths
    next_lines = lines[positions == prefix_lengths]
    product_count = len(training_data.products)
    baskets = sparse.build_matrix(
        request_indices[is_prefix], lines["product_index"][is_prefix], (len(next_lines), product_count)
    )
    return LabeledRequests(
        build_basket_requests(training_data, baskets, next_lines["shopper"].to_numpy()),
        sparse.encode_one_hot(next_lines["product_index"].to_numpy(), product_count),
    )
