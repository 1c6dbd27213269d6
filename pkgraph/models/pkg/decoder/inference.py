"""A trained neighborhood decoder in NumPy, so that serving a basket imports no torch."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pkgraph.data import sparse
from pkgraph.features.candidates import CandidateFeatures
from pkgraph.models.pkg.decoder.neighborhood import Neighborhood, NeighborhoodSampler

CANDIDATE = "candidate"  # the node type of the candidates, beside one node type for each type of path
FEATURE_NAMES_KEY = "feature_names"
USES_CUSTOMER_KEY = "uses_customer"
CANDIDATE_RECALL_KEY = "candidate_recall"  # the share of the training requests that retrieved a label
SCALER_PREFIX = "scaler."  # followed by a node type
EMBEDDING_LOGIT = "pkg.logit"
MESSAGE_SMOOTHING = 0.01
MIN_DEVIATION = 0.1
SCORING_BATCH_SIZE = 2048  # the hidden layers of this many candidates fit in the CPU cache


class InputScaler(NamedTuple):
    """A scaler of heavy-tailed columns: clip to the training range, compress with asinh, and standardize."""

    minima: np.ndarray
    maxima: np.ndarray
    scales: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def from_sample(cls, values: np.ndarray) -> "InputScaler":
        """Fit a scaler to `values` [rows, columns]. A column's scale is the mean magnitude of its nonzero values."""
        if not len(values):
            values = np.zeros((1, values.shape[1]), np.float32)
        magnitudes = sparse.divide_or_zero(np.abs(values).sum(0), np.count_nonzero(values, 0))
        scales = np.where(magnitudes > 0, magnitudes, 1)
        compressed_values = np.arcsinh(values / scales)
        deviations = compressed_values.std(0).clip(MIN_DEVIATION)
        return cls(values.min(0), values.max(0), scales, compressed_values.mean(0), deviations)

    def scale_values(self, values: np.ndarray) -> np.ndarray:
        """Return the standardized `values` [rows, columns]."""
        compressed_values = np.arcsinh(values.clip(self.minima, self.maxima) / self.scales)
        return np.asarray((compressed_values - self.means) / self.deviations)


class NeighborhoodDecoder:
    """The forward pass of `DecoderNetwork`.

    Args:
        arrays: The network's state, its feature names and its scalers, from `fit_task_decoder`.
        create_sampler: Returns the source of the neighborhoods. It is called once, on first use.

    Attributes:
        uses_customer: Whether the decoder was trained on baskets that name their customer.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], create_sampler: Callable[[], NeighborhoodSampler]) -> None:
        self._arrays = arrays
        self._get_sampler = cache(create_sampler)
        self.uses_customer = bool(arrays[USES_CUSTOMER_KEY][0])
        self._feature_names: list[str] = json.loads(arrays[FEATURE_NAMES_KEY].tobytes())

    def __call__(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return each candidate's share of a softmax over its request's eligible ones, times the candidate recall."""
        logits = self.compute_logits(self._get_sampler().sample_neighborhood(candidates))
        logits = np.where(candidates.is_eligible, logits, logits.min()).astype(float)
        odds = np.exp(logits - candidates.compute_request_max(logits))
        normalizers = np.bincount(candidates.rows, odds * candidates.is_eligible).clip(1)[candidates.rows]
        return np.asarray(self._arrays[CANDIDATE_RECALL_KEY] * odds / normalizers)

    def compute_logits(self, neighborhood: Neighborhood) -> np.ndarray:
        """Return the logit of each candidate of `neighborhood`."""
        features = neighborhood.stack_features(self._feature_names)
        message_sums = []
        for path_type, paths in neighborhood.paths.items():
            inputs = self._scale_inputs(path_type, paths.features)
            messages = expit(self._apply_linear(f"messages.{path_type}", inputs))
            message_sums.append(sparse.encode_one_hot(paths.candidates, len(features)).T @ messages)
        sums = np.hstack(message_sums)
        logits = neighborhood.candidates[EMBEDDING_LOGIT].copy()
        for start in range(0, len(logits), SCORING_BATCH_SIZE):
            batch = slice(start, start + SCORING_BATCH_SIZE)
            inputs = self._scale_inputs(CANDIDATE, features[batch])
            hidden = np.hstack([inputs, np.log1p(sums[batch]), np.log(sums[batch] + MESSAGE_SMOOTHING) / 2 + 1])
            for layer in ("input_layer", "hidden_layer"):
                hidden = self._apply_linear(layer, hidden).clip(0)
            logits[batch] += self._apply_linear("output_layer", hidden)[:, 0]
        return logits

    def _scale_inputs(self, node_type: str, values: np.ndarray) -> np.ndarray:
        return InputScaler(*self._arrays[SCALER_PREFIX + node_type]).scale_values(values)

    def _apply_linear(self, layer: str, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(inputs @ self._arrays[f"{layer}.weight"].T + self._arrays[f"{layer}.bias"])
