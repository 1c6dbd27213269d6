"""The interface of a feature group, and the functions that groups share for scores and reasons."""

from typing import ClassVar, Protocol

import numpy as np

from pkgraph.data.request_batch import RequestBatch
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures


class FeatureGroup(Protocol):
    """The features of one task. The extractor calls the methods in the order below.

    Attributes:
        feature_names: Every name that the group writes, from `declare_features`.
    """

    feature_names: ClassVar[frozenset[str]]

    def compute_sparse_features(self, requests: RequestBatch) -> SparseFeatures:
        """Return the features that are computed for all targets of `requests`, and that retrieve the candidates."""

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the features that are computed only for the retrieved `candidates`."""

    def compute_heuristic_scores(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return a score in [0, 1] for each of `candidates`, from fixed weights."""

    def explain_candidates(self, candidates: CandidateFeatures, indices: np.ndarray) -> np.ndarray:
        """Return the reason for each candidate at `indices`, which is shown if no observed edge explains the pair."""


def combine_noisy_or(*probabilities: np.ndarray) -> np.ndarray:
    """Return 1 - Π(1 - p) over the arrays `probabilities`, each clipped to [0, 1]."""
    return np.asarray(1 - np.prod([1 - np.clip(probability, 0, 1) for probability in probabilities], axis=0))


def select_reasons(*cases: tuple[np.ndarray, np.ndarray | str], default: str) -> np.ndarray:
    """Return, for each candidate, the text of the first case whose condition holds.

    Args:
        *cases: Pairs of a boolean mask [candidates] and a text, or an array of texts [candidates].
        default: The text where no condition holds.
    """
    conditions = [condition for condition, _ in cases]
    return np.select(conditions, [np.asarray(text, object) for _, text in cases], default)


def format_integers(values: np.ndarray) -> np.ndarray:
    """Return `values` rounded and formatted as an object array of strings, which supports concatenation with `+`."""
    unique_values, inverse_indices = np.unique(np.rint(values).astype(int), return_inverse=True)
    return unique_values.astype(str).astype(object)[inverse_indices]
