"""Candidate retrieval and feature extraction for every task. With its heuristic scores, this is `--model evidence`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from pkgraph.data.dataset import Dataset
from pkgraph.data.parallel import map_in_threads
from pkgraph.data.request_batch import EmbeddingModel, Model, RequestBatch, build_empty_predictions
from pkgraph.features import embedding, pair_scores
from pkgraph.features.candidates import CandidateFeatures
from pkgraph.features.content import ContentSimilarity
from pkgraph.features.cooccurrence_graph import CooccurrenceGraph
from pkgraph.features.counts import SessionCounts
from pkgraph.features.declarations import declare_features
from pkgraph.features.groups.base import FeatureGroup
from pkgraph.features.groups.basket_index import build_basket_index
from pkgraph.features.groups.baskets import BasketFeatures
from pkgraph.features.groups.categories import CategoryFeatures
from pkgraph.features.groups.pairs import PairFeatures
from pkgraph.features.groups.search import SearchFeatures
from pkgraph.features.groups.search_index import build_search_index
from pkgraph.features.groups.words import WordFeatures
from pkgraph.features.noise_filter import find_insignificant_pairs, find_surplus_pairs
from pkgraph.features.paths import PathSimilarity
from pkgraph.features.search.relevance import cap_weak_matches
from pkgraph.progress import show_progress
from pkgraph.relations import BASKET, SESSION_RELATIONS

PAIR_RELATIONS = (*SESSION_RELATIONS, "substitute")
BATCH_SIZE = 2048
SEARCH_BATCH_SIZE = 256  # smaller, because a query's trigrams match much of the catalog
MAX_PREDICTED_SCORE = 0.999  # only a supplied link scores 1
HEURISTIC_SCORE = "heuristic.score"
PREDICTION_COLUMNS = ("row", "target", "score", "model_reason", "is_insignificant", "is_lead")

FEATURE_GROUPS: dict[str, type[FeatureGroup]] = {
    **dict.fromkeys(PAIR_RELATIONS, PairFeatures),
    "describe": WordFeatures,
    "search": SearchFeatures,
    "is_a": CategoryFeatures,
    BASKET: BasketFeatures,
}


def get_feature_names(task: str) -> frozenset[str]:
    """Return the names of all features that are declared for `task`."""
    shared_names = embedding.get_embedding_feature_names() | declare_features(with_relative=[HEURISTIC_SCORE])
    return FEATURE_GROUPS[task].feature_names | shared_names | pair_scores.FEATURE_NAMES


class FeatureExtractor:
    """Retrieves candidates and computes their features. Each task's matrices are built on first use.

    Args:
        dataset: The data that the features are computed from.
        feature_groups: Feature groups restored from serving arrays, by task. If given, only their tasks are supported.
        pair_score_model: A user's scores, which retrieve candidates and are features of the relations between products.
    """

    def __init__(
        self,
        dataset: Dataset,
        feature_groups: Mapping[str, FeatureGroup] | None = None,
        pair_score_model: Model | None = None,
    ) -> None:
        self.dataset = dataset
        self._pair_score_model = pair_score_model
        self._feature_groups = {(task, False): group for task, group in (feature_groups or {}).items()}
        self.tasks = list(feature_groups) if feature_groups else self._find_supported_tasks()

    @cached_property
    def similarity(self) -> ContentSimilarity:
        """The content similarity of the dataset's products."""
        return ContentSimilarity(self.dataset)

    @cached_property
    def graphs(self) -> dict[str, CooccurrenceGraph]:
        """The co-occurrence graph of each of PAIR_RELATIONS. Substitutes use the counts of views."""
        dataset = self.dataset
        counts = {
            relation: SessionCounts(
                dataset.get_session_lines(relation), len(dataset.products), dataset.get_aggregated_counts(relation)
            )
            for relation in SESSION_RELATIONS
        }
        counts["substitute"] = counts["co_view"]
        return {
            relation: CooccurrenceGraph(dataset, relation, self.similarity, counts[relation])
            for relation in PAIR_RELATIONS
        }

    @cached_property
    def paths(self) -> PathSimilarity:
        """The path similarity over the union of `graphs`."""
        return PathSimilarity(self.graphs)

    def get_feature_group(self, task: str, is_heuristic_only: bool = False) -> FeatureGroup:
        """Return the feature group of a task, building it on first use.

        Args:
            task: The task's name.
            is_heuristic_only: Whether the group may omit the features that only the ranker reads.
        """
        key = (task, is_heuristic_only and task in SESSION_RELATIONS)
        if key not in self._feature_groups:
            self._feature_groups[key] = self._build_feature_group(*key)
        return self._feature_groups[key]

    def extract_features(
        self, requests: RequestBatch, embedding_model: EmbeddingModel | None = None
    ) -> CandidateFeatures:
        """Retrieve the candidates of one batch and compute their features.

        Args:
            requests: The request batch.
            embedding_model: The source of the embedding features. Without one, ranker-only features may be omitted.
        """
        group = self.get_feature_group(requests.task, is_heuristic_only=embedding_model is None)
        sparse_features = group.compute_sparse_features(requests)
        scorer = None
        if embedding_model is not None and requests.task in embedding_model.tasks:
            scorer = embedding_model.build_scorer(requests)
            sparse_features |= embedding.retrieve_embedding_candidates(scorer, requests)
        if self._pair_score_model and requests.task in PAIR_RELATIONS and requests.task in self._pair_score_model.tasks:
            sparse_features |= pair_scores.compute_pair_score_features(self._pair_score_model, requests)
        candidates = CandidateFeatures(requests, sparse_features, get_feature_names(requests.task))
        if not len(candidates):
            return candidates
        if scorer is not None:
            embedding.add_embedding_features(scorer, candidates)
        group.add_candidate_features(candidates)
        candidates.add_feature(HEURISTIC_SCORE, group.compute_heuristic_scores(candidates), with_relative=True)
        if requests.task == "search":
            # A query that matches no text and no clicks has no results, whatever the embedding retrieves.
            candidates.is_eligible = candidates.compute_request_max(candidates[HEURISTIC_SCORE]) > 0
        return candidates

    def extract_batches(
        self, requests: RequestBatch, embedding_model: EmbeddingModel | None = None
    ) -> Iterator[tuple[int, CandidateFeatures]]:
        """Split `requests` into batches and apply `extract_features` to them in threads.

        Yields:
            The index of a batch's first request, and its candidates. Batches without candidates are skipped.
        """
        batches = list(requests.iter_blocks(SEARCH_BATCH_SIZE if requests.task == "search" else BATCH_SIZE))

        def extract_batch(indexed_batch: tuple[int, RequestBatch]) -> tuple[int, CandidateFeatures]:
            offset, batch = indexed_batch
            return offset, self.extract_features(batch, embedding_model)

        # The first batch runs alone, because it builds the matrices that all batches share.
        results = chain(map(extract_batch, batches[:1]), map_in_threads(extract_batch, batches[1:]))
        return ((offset, candidates) for offset, candidates in results if len(candidates))

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best targets of each of `requests` by heuristic score, with PREDICTION_COLUMNS."""
        return self.rank_candidates(self.extract_batches(requests), requests, k)

    def rank_candidates(
        self,
        batches: Iterable[tuple[int, CandidateFeatures]],
        requests: RequestBatch,
        k: int,
        predictor: Callable[[CandidateFeatures], np.ndarray] | None = None,
    ) -> pd.DataFrame:
        """Score candidates and select the best of each request.

        Args:
            batches: The result of `extract_batches` for `requests`.
            requests: The requests of all batches.
            k: The maximum number of targets per request.
            predictor: Returns the candidates' scores. By default, their heuristic scores are used.

        Returns:
            A frame with PREDICTION_COLUMNS, sorted by `row` and then by rank.
        """
        is_pair_task = requests.task in PAIR_RELATIONS
        is_heuristic = predictor is None
        # A ranker learns to reject chance pairs by itself, provided that it had significant pairs to learn from.
        should_test_pairs = is_pair_task and (is_heuristic or not self.graphs[requests.task].has_signal)
        batch_results = []
        with _show_ranking_progress(requests) as advance_progress:
            for offset, candidates in batches:
                predictions = candidates[HEURISTIC_SCORE] if predictor is None else predictor(candidates)
                if requests.task == "search":
                    predictions = cap_weak_matches(candidates, predictions)
                scores = np.where(candidates.is_supplied, 1, predictions.clip(0, MAX_PREDICTED_SCORE))
                sort_keys = scores
                if is_pair_task:  # supplied links come first, in descending order of weight
                    sort_keys = scores + candidates.is_supplied * candidates["supplied/relative"]
                is_insignificant = np.zeros(len(candidates), bool)
                if should_test_pairs:
                    is_insignificant = find_insignificant_pairs(candidates, self.graphs)
                if is_pair_task:
                    candidates.is_eligible &= ~find_surplus_pairs(candidates, self.graphs, scores, is_insignificant)
                if requests.omits_insignificant:
                    candidates.is_eligible &= ~is_insignificant
                indices = candidates.select_top_k(sort_keys, k)
                is_lead = np.zeros(len(indices), bool)
                if requests.task == "complement":
                    is_lead = candidates["knowledge.is_lead"][indices] > 0
                reasons = self.get_feature_group(requests.task, is_heuristic).explain_candidates(candidates, indices)
                if pair_scores.SCORE in candidates.columns:
                    reasons = pair_scores.credit_pair_scores(candidates, indices, reasons)
                rows, targets = offset + candidates.rows[indices], candidates.targets[indices]
                batch_results.append((rows, targets, scores[indices], reasons, is_insignificant[indices], is_lead))
                advance_progress(len(candidates.requests))
        if not batch_results:
            return build_empty_predictions().assign(model_reason="", is_insignificant=False, is_lead=False)
        columns = map(np.concatenate, zip(*batch_results, strict=True))
        return pd.DataFrame(dict(zip(PREDICTION_COLUMNS, columns, strict=True)), copy=False)

    def _find_supported_tasks(self) -> list[str]:
        """Return the tasks that the dataset has data for."""
        has_data = {
            **{relation: self._has_pairs(relation) for relation in SESSION_RELATIONS},
            "substitute": True,
            "describe": len(self.dataset.product_words) > 0,
            "search": len(self.dataset.words) > 0,
            "is_a": len(self.dataset.memberships) > 0,
            BASKET: True,
        }
        has_data["complement"] = has_data["complement"] or bool(self.similarity.types.strengths.any())
        return [task for task in has_data if has_data[task]]

    def _has_pairs(self, relation: str) -> bool:
        has_session_pairs = self.dataset.get_session_lines(relation)["session"].duplicated().any()
        return bool(has_session_pairs or len(self.dataset.get_supplied_links(relation)))

    def _build_feature_group(self, task: str, is_heuristic_only: bool) -> FeatureGroup:
        if task in PAIR_RELATIONS:
            return PairFeatures(task, self.graphs[task], self.paths, is_heuristic_only)
        if task == BASKET:
            if self._has_pairs("complement") or "co_view" not in self.tasks:
                return BasketFeatures(build_basket_index(self.graphs["complement"], self.dataset.unsampled_purchases))
            return BasketFeatures(build_basket_index(self.graphs["co_view"]))
        if task == "is_a":
            return CategoryFeatures(self.dataset, self.similarity, self.paths, self.graphs["complement"])
        if task == "search":
            return SearchFeatures(build_search_index(self.dataset, self.similarity))
        return WordFeatures(self.dataset, self.similarity)


def _show_ranking_progress(requests: RequestBatch) -> AbstractContextManager[Callable[[int], None]]:
    """Return a progress bar, or a no-op for a single request, whose latency the bar would increase."""
    if len(requests) > 1:
        return show_progress(f"Ranking {requests.task}", len(requests))
    return nullcontext(lambda step_count: None)
