"""Pair features pooled from the sessions of similar products: the only session features that a new product has."""

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import CandidateFeatures
from pkgraph.features.cooccurrence_graph import CooccurrenceGraph
from pkgraph.features.declarations import declare_features

COSINE_EXPONENTS = (2, 6)  # with the larger, only the nearest neighbors have weight
MIN_COSINE = 1e-6
# Few training requests have a new source. The trees can identify those, so upweighting keeps their scores calibrated.
COLD_START_SAMPLE_WEIGHT = 3


class ColdStartFeatures:
    """The counts of a source's warm neighbors and of its category.

    Args:
        graph: The relation's graph.
        support: [products, products] Each pair's distinct shoppers.
    """

    feature_names = declare_features(
        "popularity.significant_in_degree",
        with_relative=[
            *(f"text.pooled_lift_{exponent}" for exponent in COSINE_EXPONENTS),
            *(f"text.pooled_residual_{exponent}" for exponent in COSINE_EXPONENTS),
            "category.significant_share",
            "text.significant_share",
        ],
    )

    def __init__(self, graph: CooccurrenceGraph, support: Matrix) -> None:
        self._graph = graph
        self._support = support
        significant_pairs = sparse.binarize_values(graph.counts.above_chance_pairs)
        category_pair_counts = sparse.transpose_csr(graph.similarity.category_matrix) @ significant_pairs
        self._product_shares = sparse.normalize_l1(significant_pairs, smoothing=1)
        self._category_shares = sparse.normalize_l1(category_pair_counts, smoothing=3)
        self._in_degrees = sparse.sum_axis(self._product_shares, 0)

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the pooled features to `candidates`, and raise the sample weights of sources without sessions."""
        sources = candidates.requests.source_indices
        counts = self._graph.counts
        cosines = self._graph.warm_neighbors[sources]
        relative_cosines = sparse.scale_rows(cosines, 1 / cosines.max(1).toarray().ravel().clip(MIN_COSINE))
        for exponent in COSINE_EXPONENTS:
            weights = relative_cosines.power(exponent)
            support = candidates.gather_values(weights @ self._support)
            pooled_weights = weights @ counts.cooccurrence_weights
            expected = pooled_weights[candidates.rows] * counts.cooccurrence_weights[candidates.targets]
            candidates.add_feature(f"text.pooled_lift_{exponent}", (support + 1) / (expected + 1), with_relative=True)
            residual = (support - expected) / np.sqrt(expected + 1)
            candidates.add_feature(f"text.pooled_residual_{exponent}", residual, with_relative=True)

        category_shares = self._graph.similarity.category_matrix[sources] @ self._category_shares
        neighbor_shares = self._graph.warm_neighbor_weights[sources] @ self._product_shares
        for name, shares in (
            ("category.significant_share", category_shares),
            ("text.significant_share", neighbor_shares),
        ):
            candidates.add_feature(name, candidates.gather_values(shares), with_relative=True)
        candidates.add_feature("popularity.significant_in_degree", self._in_degrees[candidates.targets])
        candidates.sample_weights = np.where(
            counts.product_support[candidates.sources] > 0, 1, COLD_START_SAMPLE_WEIGHT
        )
