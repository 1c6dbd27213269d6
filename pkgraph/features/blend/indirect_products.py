"""The complements of a product whose type links to too few of the shop's products, or which has no type."""

from functools import cached_property

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import CandidateFeatures, rank_within_groups
from pkgraph.features.content import ContentSimilarity
from pkgraph.features.semantic_similarity import keep_top_scores
from pkgraph.knowledge.fit.standards import STANDARDS
from pkgraph.knowledge.fit.value_sets import AGREE, CONFLICT

MIN_LIST_LENGTH = 3  # a list with fewer entries is filled
FILLED_LIST_LENGTH = 5
CANDIDATE_COUNT = 30
MAX_PRICE_RATIO = 3
# An untyped product inherits a link that this share of its content neighbors have.
MIN_NEIGHBOR_SHARE = 0.5
MAX_KINDRED_NEIGHBOR_SHARE = 0.15  # if more of them are of the target's kind, the product may be too
UNTYPED_VOTE = 0.25  # how far an untyped neighbor counts against each link
NEIGHBOR_SMOOTHING = 0.05  # in squared cosines


class IndirectProducts:
    """Fills short lists with the products of indirectly linked types, where `similarity` is the products' content."""

    def __init__(self, similarity: ContentSimilarity) -> None:
        self._similarity = similarity
        self._types = similarity.types
        self._fit = similarity.knowledge.fit

    def retrieve_targets(self, sources: np.ndarray) -> Matrix:
        """Return [sources, products] weights of the products on sale that may fill the list of each of `sources`."""
        similarity, types = self._similarity, self._types
        strengths = types.indirect_strengths[types.codes[sources]]
        untyped_rows = np.flatnonzero(~types.is_typed[sources])
        if len(untyped_rows):
            strengths[untyped_rows] = self._pool_neighbor_strengths(sources[untyped_rows])
        is_affordable = ~(similarity.prices > MAX_PRICE_RATIO * similarity.prices[sources, None])
        weights = strengths[:, types.codes] * similarity.is_available * is_affordable
        return keep_top_scores(
            weights * (1 + similarity.semantic_similarity.compute_title_cosine_rows(sources)), CANDIDATE_COUNT
        )

    def select_targets(self, candidates: CandidateFeatures, weights: np.ndarray, is_linked: np.ndarray) -> np.ndarray:
        """Return a mask of the `candidates` that fill a list.

        Args:
            candidates: The candidates, whose eligibility is final.
            weights: [candidates] Their entries of `retrieve_targets`.
            is_linked: [candidates] Whether the pair has a link of its own.
        """
        rows, a, b = candidates.rows, candidates.sources, candidates.targets
        list_lengths = np.bincount(rows, is_linked * candidates.is_eligible * self._similarity.is_available[b])[rows]
        indices = np.flatnonzero((weights > 0) & candidates.is_eligible & ~is_linked & (list_lengths < MIN_LIST_LENGTH))
        indices = indices[~self._find_misfits(a[indices], b[indices])]
        type_ranks = rank_within_groups(weights[indices], rows[indices], self._types.codes[b[indices]])
        ranks = rank_within_groups(weights[indices] / np.sqrt(1 + type_ranks), rows[indices])
        is_selected = np.zeros(len(candidates), bool)
        is_selected[indices] = list_lengths[indices] + ranks < FILLED_LIST_LENGTH
        return is_selected

    def _find_misfits(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs that differ in any standard, since no link says which ones matter."""
        devices = self._fit.compare_pairs(a, b, "device_model")
        is_misfit = (devices == CONFLICT) | (self._fit.find_device_accessories()[b] & (devices != AGREE))
        for attribute in STANDARDS:
            is_misfit |= self._fit.compare_pairs(a, b, attribute) == CONFLICT
        return np.asarray(is_misfit)

    def _pool_neighbor_strengths(self, sources: np.ndarray) -> np.ndarray:
        """Return the [sources, codes] mean strengths of the links that most neighbors of each of `sources` have."""
        types = self._types
        shares = self._neighbor_type_shares[sources]
        is_inherited = shares @ (types.strengths > 0) >= MIN_NEIGHBOR_SHARE
        is_kindred = shares @ (types.kinships > 0) > MAX_KINDRED_NEIGHBOR_SHARE
        return np.asarray((shares @ types.strengths) * is_inherited * ~is_kindred)

    @cached_property
    def _neighbor_type_shares(self) -> Matrix:
        """[products, codes] The share of each type among a product's content neighbors in its own category."""
        neighbors, categories = self._similarity.neighbors, self._similarity.categories
        is_same_category = categories[sparse.get_row_indices(neighbors)] == categories[neighbors.indices]
        votes = np.where(self._types.is_typed, 1, UNTYPED_VOTE)[neighbors.indices]
        weights = sparse.replace_data(neighbors, neighbors.data**2 * is_same_category * votes)
        return sparse.normalize_l1(weights, NEIGHBOR_SMOOTHING) @ self._types.type_matrix
