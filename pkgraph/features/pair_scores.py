"""Ranking features from a user's pair scores."""

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.request_batch import Model, RequestBatch
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.declarations import declare_features
from pkgraph.ranking.reasons import DEFAULT_MODEL_REASON

SCORE = "custom.score"
RECIPROCAL_RANK = "custom.reciprocal_rank"
FEATURE_NAMES = declare_features(RECIPROCAL_RANK, with_relative=[SCORE])
CANDIDATE_COUNT = 30
SCORED_TARGET_COUNT = 200  # per request; the features of other targets are 0
PAIR_SCORE_REASON = "predicted from the supplied pair scores"


def compute_pair_score_features(model: Model, requests: RequestBatch) -> SparseFeatures:
    """Return the scores and the reciprocal ranks that `model` gives the best targets of `requests`."""
    predictions = model.predict_top_k(requests, SCORED_TARGET_COUNT)
    cells = (predictions["row"], predictions["target"], requests.excluded_pairs.shape)
    return {
        SCORE: (sparse.build_matrix(*cells, predictions["score"]), CANDIDATE_COUNT),
        RECIPROCAL_RANK: (sparse.build_matrix(*cells, 1 / (predictions.groupby("row").cumcount() + 1)), 0),
    }


def credit_pair_scores(candidates: CandidateFeatures, indices: np.ndarray, reasons: np.ndarray) -> np.ndarray:
    """Return the `reasons` of the `candidates` at `indices`, with PAIR_SCORE_REASON where no other one applies."""
    is_retrieved = candidates[RECIPROCAL_RANK][indices] >= np.float32(1 / CANDIDATE_COUNT)
    return np.where(is_retrieved & (reasons == DEFAULT_MODEL_REASON), PAIR_SCORE_REASON, reasons)
