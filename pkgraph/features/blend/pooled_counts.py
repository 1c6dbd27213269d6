"""Lifts from the orders of similar products, which exist long before a pair's own count means anything.

Each lift is (observed + k) / (expected + k). It is 1 without orders, and approaches the observed lift as they grow.
"""

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.content import ContentSimilarity
from pkgraph.features.counts import SessionCounts
from pkgraph.features.declarations import declare_features

PAIR_SMOOTHING = 2
NEIGHBOR_SMOOTHING = 2
GROUP_SMOOTHING = 5
MAX_POOLED_PARTNERS = 400
CANDIDATE_COUNT = 30


class PooledCounts:
    """The co-occurrence counts of a shop, pooled over content neighbors, types and categories.

    Args:
        counts: The session counts.
        similarity: The content similarity of the products.
        support: [products, products] Each pair's distinct shoppers.
    """

    feature_names = declare_features(
        "counts.log_lift", "knowledge.type_log_lift", "category.log_lift", with_relative=["text.pooled_log_lift"]
    )

    def __init__(self, counts: SessionCounts, similarity: ContentSimilarity, support: Matrix) -> None:
        self._similarity = similarity
        self._support = support
        self._weights = counts.cooccurrence_weights
        self._groups = {
            "knowledge.type_log_lift": _GroupCounts(similarity.types.type_matrix, support, self._weights),
            "category.log_lift": _GroupCounts(similarity.category_matrix, support, self._weights),
        }

    def compute_sparse_features(self, sources: np.ndarray) -> SparseFeatures:
        """Return the positive log lifts of the neighbors of `sources` with the neighbors of each target."""
        neighbors = self._similarity.neighbors + sparse.build_diagonal(np.ones(len(self._weights)))
        partners = sparse.matmul_top_k(neighbors[sources], self._support, MAX_POOLED_PARTNERS)
        support = partners @ sparse.transpose_csr(neighbors)
        weights = neighbors @ self._weights
        expected = weights[sources][sparse.get_row_indices(support)] * weights[support.indices]
        log_lifts = _compute_log_lifts(support.data, expected, NEIGHBOR_SMOOTHING)
        return {"text.pooled_log_lift": (sparse.replace_data(support, log_lifts.clip(0)), CANDIDATE_COUNT)}

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the log lift of the pair itself, and of the pair's types and categories, to `candidates`."""
        a, b = candidates.sources, candidates.targets
        support = candidates.gather_values(self._support[candidates.requests.source_indices])
        expected = self._weights[a] * self._weights[b]
        candidates.add_feature("counts.log_lift", _compute_log_lifts(support, expected, PAIR_SMOOTHING))
        for name, group_counts in self._groups.items():
            candidates.add_feature(name, group_counts.compute_log_lifts(a, b))


class _GroupCounts:
    """The summed support of each pair of groups, where `membership` [products, groups] has one-hot or empty rows."""

    def __init__(self, membership: Matrix, support: Matrix, weights: np.ndarray) -> None:
        group_products = sparse.transpose_csr(membership)
        self._lookup = sparse.CellLookup(group_products @ support @ membership)
        self._groups = np.full(membership.shape[0], -1)
        self._groups[sparse.get_row_indices(membership)] = membership.indices
        self._weights = np.append(group_products @ weights, 0)

    def compute_log_lifts(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        sources, targets = self._groups[a], self._groups[b]
        support = self._lookup(np.where(targets >= 0, sources, -1), targets.clip(0))[0]
        return _compute_log_lifts(support, self._weights[sources] * self._weights[targets], GROUP_SMOOTHING)


def _compute_log_lifts(support: np.ndarray, expected: np.ndarray, smoothing: float) -> np.ndarray:
    return np.asarray(np.log((support + smoothing) / (expected + smoothing)))
