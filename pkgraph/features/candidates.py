"""The candidate targets of a request batch, with one column for each feature."""

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.request_batch import RequestBatch
from pkgraph.data.sparse import Matrix
from pkgraph.features.declarations import RELATIVE_SUFFIX, UndeclaredFeatureError

# Maps a feature name to its values [requests, targets] and the number of candidates that it retrieves per request.
SparseFeatures = dict[str, tuple[Matrix, int]]

EXCLUSION_PENALTY = 1e30  # subtracted from excluded pairs, so that no feature retrieves them


class CandidateFeatures:
    """A feature table with one row for each candidate (request, target) pair, sorted by request and then target.

    Args:
        requests: The request batch.
        sparse_features: The features that retrieve the candidates. One that retrieves any also gets a relative column.
        feature_names: The declared names. Reading or writing any other raises `UndeclaredFeatureError`.

    Attributes:
        rows: [candidates] The index of each candidate's request.
        targets: [candidates] The index of each candidate's target.
        columns: The features written so far, in insertion order, which is the ranker's column order.
        is_eligible: [candidates] Whether the candidate may be listed.
        is_supplied: [candidates] Whether the shop supplied the link, which is then listed without being scored.
        sample_weights: [candidates] or a scalar. The candidate's weight in ranker training.
    """

    def __init__(self, requests: RequestBatch, sparse_features: SparseFeatures, feature_names: frozenset[str]) -> None:
        self.requests = requests
        self._feature_names = feature_names
        request_count, target_count = requests.excluded_pairs.shape
        self._keys = _retrieve_candidate_keys(requests, sparse_features)
        self.rows, self.targets = np.divmod(self._keys, target_count)
        offsets = np.searchsorted(self.rows, np.arange(request_count + 1))
        self._mask = Matrix((np.ones(len(self), np.float32), self.targets, offsets), (request_count, target_count))
        candidate_counts = np.diff(offsets)
        self._segment_sizes = candidate_counts[candidate_counts > 0]
        self._segment_starts = offsets[:-1][candidate_counts > 0]
        self.columns: dict[str, np.ndarray] = {}
        self.is_eligible = np.ones(len(self), bool)
        self.is_supplied = np.zeros(len(self), bool)
        self.sample_weights: np.ndarray | float = 1
        for name, (values, candidate_count) in sparse_features.items():
            self.add_feature(name, self.gather_values(values), with_relative=candidate_count > 0)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> np.ndarray:
        """Return the column `name`, or zeros if the feature is declared and the shop has no data for it.

        Raises:
            UndeclaredFeatureError: `name` is not declared.
        """
        self._require_declared(name)
        return self.columns[name] if name in self.columns else np.zeros(len(self), np.float32)

    @property
    def sources(self) -> np.ndarray:
        """[candidates] The source of each candidate's request."""
        return np.asarray(self.requests.source_indices[self.rows])

    def add_feature(self, name: str, values: np.ndarray, *, with_relative: bool = False) -> None:
        """Store a feature column as float32.

        Args:
            name: The feature's declared name.
            values: [candidates] The feature's values.
            with_relative: Whether to also store "<name>/relative", the values divided by their request's maximum.

        Raises:
            UndeclaredFeatureError: `name`, or its relative variant, is not declared.
        """
        self._require_declared(name)
        self.columns[name] = values = np.asarray(values, np.float32)
        if with_relative:
            self.add_feature(name + RELATIVE_SUFFIX, sparse.divide_or_zero(values, self.compute_request_max(values)))

    def gather_values(self, matrix: Matrix) -> np.ndarray:
        """Return each candidate's entry in `matrix` [requests, targets]."""
        if matrix.shape[0] == 1:
            return np.asarray(matrix.toarray()[0, self.targets], np.float32)
        entries = self._mask.multiply(matrix).tocsr()
        keys = sparse.get_row_indices(entries) * entries.shape[1] + entries.indices
        column = np.zeros(len(self), np.float32)
        column[np.searchsorted(self._keys, keys)] = entries.data
        return column

    def compute_request_max(self, values: np.ndarray) -> np.ndarray:
        """Return, for each candidate, the maximum of `values` [candidates] within its request."""
        return np.repeat(np.maximum.reduceat(values, self._segment_starts), self._segment_sizes)

    def select_top_k(self, scores: np.ndarray, k: int) -> np.ndarray:
        """Return the indices of each request's `k` best eligible candidates with a positive score.

        Args:
            scores: [candidates] The scores.
            k: The maximum number of candidates per request.

        Returns:
            Candidate indices, sorted by request, descending score and ascending target.
        """
        indices = np.flatnonzero(self.is_eligible & (scores > 0))
        order = indices[np.lexsort((-scores[indices], self.rows[indices]))]
        rows = self.rows[order]
        ranks = np.arange(len(order)) - np.searchsorted(rows, rows)
        return np.asarray(order[ranks < k])

    def _require_declared(self, name: str) -> None:
        if name not in self._feature_names:
            raise UndeclaredFeatureError(
                f"Feature {name!r} is not declared for task {self.requests.task!r}. "
                "Add it to `feature_names` of the task's feature group."
            )


def _retrieve_candidate_keys(requests: RequestBatch, sparse_features: SparseFeatures) -> np.ndarray:
    """Return the sorted, unique `row * target_count + target` keys of every feature's top candidates."""
    target_count = requests.excluded_pairs.shape[1]
    target_filter = sparse.build_diagonal(requests.target_mask)
    penalties = sparse.binarize_values(requests.excluded_pairs) * EXCLUSION_PENALTY
    key_arrays = [np.array([-1])]  # a sentinel, so that np.diff keeps the smallest key
    for values, candidate_count in sparse_features.values():
        if candidate_count and values.nnz:
            penalized_values = values - penalties if penalties.nnz else values
            top_values = sparse.matmul_top_k(penalized_values, target_filter, candidate_count)
            key_arrays.append(sparse.get_row_indices(top_values) * target_count + top_values.indices)
    keys = np.sort(np.concatenate(key_arrays))
    return np.asarray(keys[1:][np.diff(keys) > 0])


def rank_within_groups(scores: np.ndarray, *group_keys: np.ndarray) -> np.ndarray:
    """Return the zero-based rank of each of `scores`, highest first, among those with equal `group_keys`."""
    order = np.lexsort((-scores, *group_keys))
    is_start = np.zeros(len(order), bool)
    for keys in group_keys:
        is_start[1:] |= np.diff(keys[order]) != 0
    positions = np.arange(len(order))
    ranks = np.empty_like(positions)
    ranks[order] = positions - np.maximum.accumulate(positions * is_start)
    return ranks
