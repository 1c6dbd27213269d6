"""Ranking features from the PKG embedding, which every task shares."""

from pkgraph.data.request_batch import BatchScorer, RequestBatch
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.declarations import UndeclaredFeatureError, declare_features
from pkgraph.relations import SESSION_RELATIONS

DEFAULT_CANDIDATE_COUNT = 30
CANDIDATE_COUNTS = {"is_a": 5, "describe": 0, "search": 10}
RECIPROCAL_RANK = "pkg.reciprocal_rank"
GAP_SUFFIX = "_gap"  # the distance from the request's maximum

# Maps each key of `BatchScorer.score_pairs` to its feature name.
SCORE_FEATURES = {
    "lift": "pkg.log_lift",
    "logit": "pkg.logit",
    **{relation: f"pkg.{relation}" for relation in (*SESSION_RELATIONS, "substitute")},
    **{f"{relation}_back": f"pkg.{relation}_reverse" for relation in SESSION_RELATIONS},
}


def get_embedding_feature_names() -> frozenset[str]:
    """Return the declared names of the embedding features."""
    names = SCORE_FEATURES.values()
    return declare_features(*names, *(name + GAP_SUFFIX for name in names), with_relative=[RECIPROCAL_RANK])


def retrieve_embedding_candidates(scorer: BatchScorer, requests: RequestBatch) -> SparseFeatures:
    """Return the reciprocal ranks of the targets that `scorer` ranks highest for `requests`."""
    candidate_count = CANDIDATE_COUNTS.get(requests.task, DEFAULT_CANDIDATE_COUNT)
    if not candidate_count:
        return {}
    return {RECIPROCAL_RANK: (scorer.retrieve_top_k(requests, candidate_count), candidate_count)}


def add_embedding_features(scorer: BatchScorer, candidates: CandidateFeatures) -> None:
    """Add each pair score of `scorer` to `candidates`, with its gap to the request's maximum.

    Raises:
        UndeclaredFeatureError: `scorer` returns a score that SCORE_FEATURES does not name.
    """
    for key, scores in scorer.score_pairs(candidates.rows, candidates.targets).items():
        if key not in SCORE_FEATURES:
            raise UndeclaredFeatureError(f"Embedding score {key!r} is not declared in SCORE_FEATURES.")
        candidates.add_feature(SCORE_FEATURES[key], scores)
        candidates.add_feature(SCORE_FEATURES[key] + GAP_SUFFIX, candidates.compute_request_max(scores) - scores)
