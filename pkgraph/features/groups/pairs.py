"""The feature group of complements, co-views and substitutes."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.request_batch import RequestBatch
from pkgraph.features.blend.complements import ComplementBlend
from pkgraph.features.blend.substitutes import SubstituteBlend
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.content import ContentSimilarity
from pkgraph.features.cooccurrence_graph import MAX_DEGREE, CooccurrenceGraph
from pkgraph.features.counts import LIFT_SMOOTHING, RATE_SCALE
from pkgraph.features.declarations import declare_features
from pkgraph.features.groups import pair_reasons
from pkgraph.features.groups.base import combine_noisy_or
from pkgraph.features.groups.pair_matrices import PairMatrices
from pkgraph.features.groups.pair_ranker import PairRankerFeatures
from pkgraph.features.paths import PathSimilarity

# The heuristic score of complements and co-views.
AFFINITY_BASE_WEIGHT = 0.8
AFFINITY_RECENCY_WEIGHT = 0.2
CO_VIEW_COSINE_WEIGHT = 0.35
CO_VIEW_CATEGORY_WEIGHT = 0.04
NEIGHBOR_WEIGHT = 0.5
COLD_START_WEIGHT = 0.4
CATEGORY_BACKOFF_WEIGHT = 0.1
PATH_WEIGHT_WITH_LINKS = 0.3
PATH_WEIGHT_WITHOUT_LINKS = 0.02
# The values at which a saturating factor of that score is 0.5.
CATEGORY_LIFT_SATURATION = 10
SOURCE_SHOPPER_SATURATION = 50
SOURCE_LINK_SATURATION = 3
TARGET_SUPPORT_SATURATION = 10

# The heuristic score of substitutes.
SHARED_PATH_WEIGHT = 0.6
BEHAVIOR_WEIGHT = 0.75


class PairFeatures:
    """The features of one relation between products.

    Args:
        relation: "complement", "co_view" or "substitute".
        graph: The relation's graph.
        paths: The path similarity over all relations.
        is_heuristic_only: Whether to omit the features that only the ranker reads.
    """

    feature_names: ClassVar = (
        ContentSimilarity.feature_names
        | PairRankerFeatures.feature_names
        | ComplementBlend.feature_names
        | SubstituteBlend.feature_names
        | declare_features(
            with_relative=[
                "supplied",
                "text.neighbors",
                "text.neighbor_adjacency",
                "text.partner_neighbors",
                "text.cold_start_targets",
                "text.neighbor_confidence",
                "paths.resource_allocation",
                "paths.structural_similarity",
                "paths.structural_neighbor_adjacency",
                "paths.random_walk",
                "category.top_targets",
                "category.lift",
                "counts.shrunk_lift",
                "counts.affinity",
                "counts.support",
                "counts.weighted_support",
                "recency.lift",
            ]
        )
    )

    def __init__(
        self, relation: str, graph: CooccurrenceGraph, paths: PathSimilarity, is_heuristic_only: bool = False
    ) -> None:
        self._relation = relation
        self._graph = graph
        self._paths = paths
        self._similarity = graph.similarity
        self._counts = graph.counts
        self._uses_baskets = relation == "complement" and graph.counts.session_count > 0
        self._matrices = PairMatrices(graph)
        self._complements = ComplementBlend(graph, self._matrices.support) if relation == "complement" else None
        self._substitutes = SubstituteBlend(graph.similarity) if relation == "substitute" else None
        self._ranker_features = (
            None if is_heuristic_only else PairRankerFeatures(relation, graph, paths, self._matrices)
        )

    def compute_sparse_features(self, requests: RequestBatch) -> SparseFeatures:
        """Return the retrieval features of the source products in `requests`."""
        sources = requests.source_indices
        graph, paths, matrices = self._graph, self._paths, self._matrices
        ranker_matrices = self._ranker_features.matrices if self._ranker_features else None
        neighbor_weights = graph.warm_neighbor_weights[sources]
        source_edges = graph.adjacency[sources]
        merged_edges = paths.adjacency[sources]
        neighbor_edges = neighbor_weights @ graph.adjacency
        neighbor_count = self._get_neighbor_candidate_count()

        features: SparseFeatures = {"supplied": (graph.supplied_links[sources], MAX_DEGREE)}
        if ranker_matrices or neighbor_count:
            features["text.neighbors"] = (self._similarity.neighbors[sources], neighbor_count)
        features["paths.resource_allocation"] = (merged_edges @ paths.transitions, 20 if self._uses_baskets else 60)
        if ranker_matrices:
            features["paths.structural_similarity"] = (paths.structural_neighbors[sources], neighbor_count // 2)
        features["paths.random_walk"] = (paths.random_walk[sources], 20)
        if graph.adjacency.nnz:
            features["text.neighbor_adjacency"] = (neighbor_edges, 50)
            if ranker_matrices:
                edge_shares = sparse.normalize_l1(source_edges, smoothing=1)
                features["text.partner_neighbors"] = (edge_shares @ ranker_matrices.squared_neighbors, 15)
            features["text.cold_start_targets"] = (source_edges @ matrices.warm_to_cold, 5)
            source_categories = self._similarity.category_matrix[sources]
            features["category.top_targets"] = (source_categories @ matrices.category_top_targets, 30)
            if ranker_matrices:
                structural_weights = paths.structural_neighbors[sources].power(2)
                features["paths.structural_neighbor_adjacency"] = (structural_weights @ graph.adjacency, 30)
        if self._counts.session_count:
            if ranker_matrices:
                features["counts.shrunk_lift"] = (graph.shrunk_lift[sources], 60)
            features["counts.affinity"] = (matrices.affinity[sources], 50)
            features["counts.support"] = (matrices.support[sources] * (RATE_SCALE / self._counts.session_count), 15)
            if ranker_matrices:
                source_sessions = ranker_matrices.product_sessions[sources]
                features["counts.weighted_support"] = (source_sessions @ ranker_matrices.session_products, 15)
                features["text.neighbor_confidence"] = (neighbor_weights @ ranker_matrices.confidence, 10)
        if self._ranker_features and graph.supplied_links.nnz:
            features |= self._ranker_features.compute_link_features(sources, source_edges, merged_edges, neighbor_edges)
        if blend := self._complements or self._substitutes:
            features |= blend.compute_sparse_features(sources)
        return features

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the content, category and recency features, and mark the supplied and the ineligible `candidates`."""
        a, b = candidates.sources, candidates.targets
        sources = candidates.requests.source_indices
        similarity, graph, counts = self._similarity, self._graph, self._counts
        candidates.is_supplied = candidates["supplied"] > 0
        for name, values in similarity.compute_pair_features(a, b).items():
            candidates.add_feature(name, values, with_relative=name == "text.cosine")
        candidates.add_feature(
            "text.encoder_cosine", similarity.semantic_similarity.compute_title_cosines(a, b), with_relative=True
        )
        candidates.is_eligible = candidates.is_supplied | ~self._find_invalid_pairs(candidates)
        if blend := self._complements or self._substitutes:
            blend.add_candidate_features(candidates)
        if self._ranker_features:
            self._ranker_features.add_candidate_features(candidates)
        elif graph.adjacency.nnz:
            lifts = similarity.category_matrix[sources] @ graph.category_lifts
            candidates.add_feature(
                "category.lift", sparse.gather_cells(lifts, candidates.rows, similarity.categories[b])
            )
        if graph.adjacency.nnz and counts.session_count and counts.has_timestamps:
            recent_support = candidates.gather_values(self._matrices.recent_support[sources])
            recent_lift = recent_support / (counts.compute_expected_support(a, b) + LIFT_SMOOTHING)
            candidates.add_feature("recency.lift", recent_lift, with_relative=True)

    def compute_heuristic_scores(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return a score in [0, 1] for each of `candidates`."""
        if self._substitutes:
            return _score_substitutes(
                candidates, self._substitutes.compute_similarities(candidates, self._paths.degree)
            )
        scores = self._score_session_pairs(candidates)
        if self._complements:
            link_counts = self._graph.supplied_links.getnnz(1)[candidates.sources]
            scores = combine_noisy_or(scores, candidates["blend.score"] / (1 + link_counts / SOURCE_LINK_SATURATION))
        return np.asarray(scores * self._counts.activity[candidates.targets])

    def explain_candidates(self, candidates: CandidateFeatures, indices: np.ndarray) -> np.ndarray:
        """Return the reason for each of the `candidates` at `indices`."""
        if self._substitutes:
            return pair_reasons.explain_substitutes(candidates, indices, self._similarity)
        reasons = pair_reasons.explain_session_pairs(candidates, indices, self._graph)
        if not self._complements:
            return reasons
        link_reasons = self._complements.linked_products.explain_pairs(
            candidates.sources[indices], candidates.targets[indices]
        )
        return np.where(link_reasons != "", link_reasons, reasons)

    def _find_invalid_pairs(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return a mask of the `candidates` that no score may put in a list."""
        a, b = candidates.sources, candidates.targets
        is_invalid = self._similarity.knowledge.fit.find_conflicts(
            a, b, ignores_wearer=self._graph.accepts_other_wearers[a]
        )
        if self._complements and self._graph.excludes_alternatives:
            is_collected = (candidates["knowledge.same_family"] > 0) & self._graph.is_collected[a]
            is_invalid |= self._similarity.find_invalid_complements(a, b, candidates.columns) & ~is_collected
        return is_invalid

    def _get_neighbor_candidate_count(self) -> int:
        """Return the number of content neighbors to retrieve. They are rarely complements in a basket."""
        if self._relation == "substitute":
            return 40
        return 0 if self._uses_baskets else 20

    def _score_session_pairs(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return the pair's affinity, with a back-off to content neighbors, categories and paths."""
        affinity = candidates["counts.affinity"]
        if self._counts.has_timestamps:
            affinity = affinity * (AFFINITY_BASE_WEIGHT + AFFINITY_RECENCY_WEIGHT * candidates["recency.lift/relative"])
        category_lift = candidates["category.top_targets"]
        category_score = category_lift / (category_lift + CATEGORY_LIFT_SATURATION)
        # As a source's own history grows, it replaces that of its neighbors and its category.
        backoff_weight = 1 / (1 + self._counts.shopper_counts[candidates.sources] / SOURCE_SHOPPER_SATURATION)
        target_support = self._counts.product_support[candidates.targets]
        content_score = (
            CO_VIEW_COSINE_WEIGHT * candidates["text.cosine"] + CO_VIEW_CATEGORY_WEIGHT * candidates["category.same"]
        ) * (target_support / (target_support + TARGET_SUPPORT_SATURATION))
        path_weight = PATH_WEIGHT_WITH_LINKS if self._graph.supplied_links.nnz else PATH_WEIGHT_WITHOUT_LINKS
        path_strength = np.sqrt(candidates["paths.resource_allocation"].clip(0, 1))
        return combine_noisy_or(
            affinity,
            content_score * self._homophily,
            NEIGHBOR_WEIGHT * candidates["text.neighbor_adjacency"] * backoff_weight,
            COLD_START_WEIGHT * candidates["text.cold_start_targets"],
            CATEGORY_BACKOFF_WEIGHT * category_score * backoff_weight,
            path_weight * candidates["paths.resource_allocation/relative"] * path_strength,
            path_weight * candidates["paths.random_walk"],
        )

    @cached_property
    def _homophily(self) -> float:
        """The excess lift with which visitors co-view content neighbors, clipped to [0, 1]."""
        if self._relation != "co_view" or not self._counts.session_count:
            return 0
        neighbors = self._similarity.neighbors
        a, b = neighbors.nonzero()
        support = self._matrices.session_support.multiply(sparse.binarize_values(neighbors)).sum()
        return float(np.clip(support / (self._counts.compute_independent_support(a, b).sum() + 1) - 1, 0, 1))


def _score_substitutes(candidates: CandidateFeatures, content_score: np.ndarray) -> np.ndarray:
    """Return `content_score`, scaled up for the `candidates` that share graph neighbors or are co-viewed."""
    behavior_score = combine_noisy_or(
        np.sqrt(candidates["paths.resource_allocation/relative"]) * SHARED_PATH_WEIGHT,
        candidates["paths.structural_similarity"],
        candidates["counts.cosine"],
    )
    return np.asarray(content_score * (1 - BEHAVIOR_WEIGHT + BEHAVIOR_WEIGHT * behavior_score))
