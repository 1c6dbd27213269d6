"""The features of product pairs that are computed only for the ranker, and for substitutes."""

from functools import cached_property

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.cooccurrence_graph import CooccurrenceGraph
from pkgraph.features.counts import CONFIDENCE_SMOOTHING, COSINE_SMOOTHING, POPULARITY_FEATURES, RATE_SCALE
from pkgraph.features.declarations import declare_features
from pkgraph.features.groups.cold_start import ColdStartFeatures
from pkgraph.features.groups.pair_matrices import PairMatrices, PairRankerMatrices
from pkgraph.features.paths import PathSimilarity
from pkgraph.relations import SESSION_RELATIONS

MAX_LOG_PRIOR_LIFT = 10
MIN_PRIOR_LIFT = 0.3
TWO_HOP_BEAM_WIDTH = 20

ENDPOINTS = ("source", "target")
DEGREE_STATISTICS = ("degree", "out_degree", "in_degree", "reciprocity")
METAPATH_FEATURES = [
    f"paths.{direction}_{relation}"
    for relation in (*SESSION_RELATIONS, "substitute")
    for direction in ("outgoing", "incoming")
]


class PairRankerFeatures:
    """The part of `PairFeatures` that the heuristic score of complements and co-views does not need.

    Args:
        relation: "complement", "co_view" or "substitute".
        graph: The relation's graph.
        paths: The path similarity over all relations.
        base_matrices: The matrices that `PairFeatures` has built from `graph`.
    """

    feature_names = ColdStartFeatures.feature_names | declare_features(
        *(f"popularity.{endpoint}_{statistic}" for endpoint in ENDPOINTS for statistic in DEGREE_STATISTICS),
        *(f"{name}_{endpoint}" for endpoint in ENDPOINTS for name in POPULARITY_FEATURES),
        *(f"{name}_reverse" for name in METAPATH_FEATURES),
        "paths.common_neighbors",
        "text.max_neighbor_cosine",
        "category.share",
        "category.source_lift",
        "category.adjacency_share",
        "category.posterior_lift",
        "pkg.posterior_lift",
        "counts.expected_support",
        "counts.lift",
        "counts.confidence",
        "counts.reverse_confidence",
        "counts.repeat_ratio",
        with_relative=[
            *METAPATH_FEATURES,
            "text.brand_adjacency",
            "text.nearest_neighbor_adjacency",
            "text.neighbor_merged_adjacency",
            "text.neighbor_two_hop",
            "paths.target_structural_neighbors",
            "paths.partner_structural_neighbors",
            "paths.reverse_random_walk",
            "paths.source_overlap",
            "paths.target_overlap",
            "category.lift",
            "category.target_lift",
            "category.target_share",
            "category.predicted_support",
            "category.weighted_log_lift",
            "pkg.weighted_log_lift",
            "counts.cosine",
            "counts.small_basket_lift",
        ],
    )

    def __init__(
        self, relation: str, graph: CooccurrenceGraph, paths: PathSimilarity, base_matrices: PairMatrices
    ) -> None:
        self._relation = relation
        self._graph = graph
        self._paths = paths
        self._base_matrices = base_matrices
        self.matrices = PairRankerMatrices(graph, base_matrices)

    def compute_link_features(
        self, sources: np.ndarray, source_edges: Matrix, merged_edges: Matrix, neighbor_edges: Matrix
    ) -> SparseFeatures:
        """Return the link prediction features for a relation that has supplied links.

        Args:
            sources: [requests] The source products.
            source_edges: [requests, products] Their rows of the relation's adjacency.
            merged_edges: [requests, products] Their rows of the adjacency of all relations.
            neighbor_edges: [requests, products] The weighted mean of their warm neighbors' edges.
        """
        graph, paths = self._graph, self._paths
        nearest_weights = sparse.normalize_l1(graph.warm_neighbors[sources].power(6), smoothing=1e-4)
        edge_shares = sparse.normalize_l1(source_edges, smoothing=1)
        features: SparseFeatures = {
            "text.brand_adjacency": (graph.similarity.brand_matrix[sources] @ self.matrices.brand_adjacency, 10),
            "text.nearest_neighbor_adjacency": (nearest_weights @ graph.adjacency, 20),
            "text.neighbor_merged_adjacency": (graph.warm_neighbor_weights[sources] @ paths.adjacency, 10),
            "text.neighbor_two_hop": (sparse.keep_top_k(neighbor_edges, TWO_HOP_BEAM_WIDTH) @ paths.transitions, 10),
            "paths.common_neighbors": (merged_edges @ paths.adjacency, 0),
            "paths.target_structural_neighbors": (merged_edges @ paths.reverse_structural_neighbors, 10),
            "paths.reverse_random_walk": (paths.reverse_random_walk[sources], 5),
            "paths.partner_structural_neighbors": (edge_shares @ paths.structural_neighbors, 10),
        }
        for relation, first_hop_graph in paths.graphs.items():
            first_hops = {"outgoing": first_hop_graph.adjacency, "incoming": first_hop_graph.reverse_adjacency}
            for direction, adjacency in first_hops.items():
                transitions = sparse.normalize_l1(adjacency[sources], smoothing=1)
                features[f"paths.{direction}_{relation}"] = (transitions @ graph.adjacency, 5)
                features[f"paths.{direction}_{relation}_reverse"] = (transitions @ graph.reverse_adjacency, 0)
        return features

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the popularity, overlap, category, cold-start and count features that the shop has data for."""
        graph = self._graph
        self._add_popularity_features(candidates)
        if not graph.adjacency.nnz:
            return
        if graph.supplied_links.nnz:
            self._add_overlap_features(candidates)
        max_cosines = graph.warm_neighbors[candidates.requests.source_indices].max(1).toarray().ravel()
        candidates.add_feature("text.max_neighbor_cosine", max_cosines[candidates.rows])
        self._add_category_features(candidates)
        if graph.counts.session_count:
            if self._relation in SESSION_RELATIONS:
                self._cold_start_features.add_candidate_features(candidates)
            self._add_count_features(candidates)

    @cached_property
    def _cold_start_features(self) -> ColdStartFeatures:
        return ColdStartFeatures(self._graph, self._base_matrices.support)

    def _add_popularity_features(self, candidates: CandidateFeatures) -> None:
        graph = self._graph
        for endpoint, products in zip(ENDPOINTS, (candidates.sources, candidates.targets), strict=True):
            candidates.add_feature(f"popularity.{endpoint}_degree", self._paths.degree[products])
            candidates.add_feature(f"popularity.{endpoint}_out_degree", sparse.sum_axis(graph.adjacency)[products])
            candidates.add_feature(f"popularity.{endpoint}_in_degree", sparse.sum_axis(graph.adjacency, 0)[products])
            if graph.counts.session_count:
                for name, values in graph.counts.popularity.items():
                    candidates.add_feature(f"{name}_{endpoint}", values[products])

    def _add_overlap_features(self, candidates: CandidateFeatures) -> None:
        for endpoint, products in zip(ENDPOINTS, (candidates.sources, candidates.targets), strict=True):
            overlap = candidates["paths.common_neighbors"] / (self._paths.degree[products] + 1)
            candidates.add_feature(f"paths.{endpoint}_overlap", overlap, with_relative=True)
            reciprocity = self.matrices.reciprocity[products].toarray().ravel()
            candidates.add_feature(f"popularity.{endpoint}_reciprocity", reciprocity)

    def _add_category_features(self, candidates: CandidateFeatures) -> None:
        graph, matrices = self._graph, self.matrices
        sources = candidates.requests.source_indices
        categories, category_matrix = graph.similarity.categories, graph.similarity.category_matrix
        lifts, shares = matrices.category_target_lookup(categories[candidates.sources], candidates.targets)
        candidates.add_feature("category.target_lift", lifts, with_relative=True)
        candidates.add_feature("category.target_share", shares, with_relative=True)
        source_categories = category_matrix[sources]
        values_by_target_category = {
            "category.lift": source_categories @ graph.category_lifts,
            "category.share": source_categories @ matrices.category_shares,
            "category.source_lift": matrices.product_category_lifts[sources],
            "category.adjacency_share": sparse.normalize_l1(graph.adjacency[sources], smoothing=1) @ category_matrix,
        }
        for name, matrix in values_by_target_category.items():
            values = sparse.gather_cells(matrix, candidates.rows, categories[candidates.targets])
            candidates.add_feature(name, values, with_relative=name == "category.lift")

    def _add_count_features(self, candidates: CandidateFeatures) -> None:
        counts = self._graph.counts
        sources = candidates.requests.source_indices
        support = candidates.gather_values(self._base_matrices.support[sources])
        session_support = candidates.gather_values(self._base_matrices.session_support[sources])
        small_basket_support = candidates.gather_values(self.matrices.small_basket_support[sources])
        expected = counts.compute_expected_support(candidates.sources, candidates.targets)
        source_support = counts.product_support[candidates.sources]
        target_support = counts.product_support[candidates.targets]

        candidates.add_feature("counts.expected_support", expected * RATE_SCALE / counts.session_count)
        candidates.add_feature("counts.lift", (support + 1) / (expected + 1))
        candidates.add_feature("counts.confidence", support / (source_support + CONFIDENCE_SMOOTHING))
        candidates.add_feature("counts.reverse_confidence", support / (target_support + CONFIDENCE_SMOOTHING))
        cosine = support / np.sqrt(source_support * target_support + COSINE_SMOOTHING)
        candidates.add_feature("counts.cosine", cosine, with_relative=True)
        candidates.add_feature("counts.repeat_ratio", sparse.divide_or_zero(session_support, support))
        candidates.add_feature("counts.small_basket_lift", small_basket_support / (expected + 1), with_relative=True)
        predicted_support = expected * candidates["category.lift"] * RATE_SCALE / counts.session_count
        candidates.add_feature("category.predicted_support", predicted_support, with_relative=True)

        prior_lifts = {
            "category": candidates["category.lift"],
            "pkg": np.exp(candidates["pkg.log_lift"].clip(None, MAX_LOG_PRIOR_LIFT)),
        }
        for family, prior_lift in prior_lifts.items():
            # The posterior mean of a Poisson rate under a Gamma(1, 1 / prior_lift) prior.
            posterior_lift = (support + 1) / (expected + 1 / np.maximum(prior_lift, MIN_PRIOR_LIFT))
            posterior_support = expected * posterior_lift * RATE_SCALE / counts.session_count
            candidates.add_feature(f"{family}.posterior_lift", posterior_lift)
            weighted_log_lift = posterior_support * np.log(posterior_lift).clip(0)
            candidates.add_feature(f"{family}.weighted_log_lift", weighted_log_lift, with_relative=True)
