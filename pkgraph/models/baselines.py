"""The untrained baselines of `evaluate`, behind the same interface as the models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import CandidateFeatures
from pkgraph.features.declarations import declare_features
from pkgraph.features.extractor import PAIR_RELATIONS, FeatureExtractor
from pkgraph.relations import BASKET

CANDIDATE_COUNT = 200
BATCH_SIZE = 1024
FEATURE_NAMES = declare_features(with_relative=["score"])


def _score_bestsellers(extractor: FeatureExtractor, requests: RequestBatch) -> Matrix:
    """Return each target's frequency, which is the same for every request."""
    targets = _list_observed_targets(extractor.dataset, _get_relation(requests))
    frequencies = np.bincount(targets, minlength=len(requests.target_mask)) * requests.target_mask
    top_frequencies = sparse.keep_top_k(Matrix(frequencies[None], dtype=np.float32), CANDIDATE_COUNT)
    return top_frequencies[np.zeros(len(requests), int)]


def _score_cooccurrences(extractor: FeatureExtractor, requests: RequestBatch) -> Matrix:
    """Return the pair support, the click share for a query, or the common neighbors in a shop with only links."""
    if requests.task == "search":
        return _compute_search_feature(extractor, requests, "counts.same_query_share")
    counts = extractor.graphs[_get_relation(requests)].counts
    if not counts.session_count:
        return requests.input_products @ extractor.paths.adjacency @ extractor.paths.adjacency
    return requests.input_products @ counts.build_pair_matrix(counts.pairs["support"])


def _score_lift(extractor: FeatureExtractor, requests: RequestBatch) -> Matrix:
    """Return the shrunk lift, or the resource allocation index in a shop with only links."""
    graph = extractor.graphs[_get_relation(requests)]
    if not graph.counts.session_count:
        return requests.input_products @ extractor.paths.adjacency @ extractor.paths.transitions
    return requests.input_products @ graph.shrunk_lift


def _score_bm25(extractor: FeatureExtractor, requests: RequestBatch) -> Matrix:
    return _compute_search_feature(extractor, requests, "text.bm25")


def _compute_search_feature(extractor: FeatureExtractor, requests: RequestBatch, name: str) -> Matrix:
    values, _ = extractor.get_feature_group("search").compute_sparse_features(requests)[name]
    return values


def _get_relation(requests: RequestBatch) -> str:
    return "complement" if requests.task == BASKET else requests.task


def _list_observed_targets(dataset: Dataset, relation: str) -> pd.Series:
    if relation == "search":
        return dataset.clicks["product_index"]
    if relation == "is_a":
        return dataset.memberships["category_index"]
    if relation == "describe":
        return dataset.product_words["word_index"]
    return pd.concat(
        [dataset.get_session_lines(relation)["product_index"], dataset.get_supplied_links(relation)["target_index"]]
    )


@dataclass(frozen=True)
class BaselineSpec:
    """A baseline's tasks, and the function that returns its [requests, targets] scores."""

    tasks: tuple[str, ...]
    compute_scores: Callable[[FeatureExtractor, RequestBatch], Matrix]


BASELINE_SPECS = {
    "bestsellers": BaselineSpec((*PAIR_RELATIONS, BASKET, "search", "is_a", "describe"), _score_bestsellers),
    "co-counts": BaselineSpec((*PAIR_RELATIONS, BASKET, "search"), _score_cooccurrences),
    "lift": BaselineSpec((*PAIR_RELATIONS, BASKET), _score_lift),
    "bm25": BaselineSpec(("search",), _score_bm25),
}
BASELINE_NAMES = tuple(BASELINE_SPECS)


class Baseline:
    """A ranking by one statistic. Like the models, it omits invalid complements, which are never labeled relevant.

    Args:
        name: One of BASELINE_NAMES.
        extractor: The source of the counts and indexes.
    """

    def __init__(self, name: str, extractor: FeatureExtractor) -> None:
        self.name = name
        self._spec = BASELINE_SPECS[name]
        self._extractor = extractor
        self.tasks = list(self._spec.tasks)

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `row`, `target` and relative `score` of the `k` best targets of each of `requests`."""
        frames = []
        for offset, batch in requests.iter_blocks(BATCH_SIZE):
            scores = self._spec.compute_scores(self._extractor, batch)
            candidates = CandidateFeatures(batch, {"score": (scores, CANDIDATE_COUNT)}, FEATURE_NAMES)
            if batch.task == "complement" and len(self._extractor.dataset.purchases):
                similarity = self._extractor.similarity
                candidates.is_eligible = ~similarity.find_invalid_complements(candidates.sources, candidates.targets)
            indices = candidates.select_top_k(candidates["score"], k)
            columns = {
                "row": offset + candidates.rows[indices],
                "target": candidates.targets[indices],
                "score": candidates["score/relative"][indices],
            }
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames, ignore_index=True)
