"""Migration of the CatBoost trees in a format 1 checkpoint."""

from pkgraph.features.legacy_names import migrate_feature_name
from pkgraph.models.ranker import CANDIDATE_RECALL_KEY, deserialize_trees, serialize_trees

LEGACY_CANDIDATE_RECALL_KEY = "answers_among_candidates"


def migrate_ranker_trees(trees: bytes, task: str) -> bytes:
    """Return serialized trees with the current feature names and metadata keys. Their splits are unchanged.

    Args:
        trees: The serialized CatBoost model from a format 1 checkpoint.
        task: The task that the model ranks.
    """
    booster = deserialize_trees(trees)
    booster.set_feature_names([migrate_feature_name(name, task) for name in booster.feature_names_])
    metadata = booster.get_metadata()
    if LEGACY_CANDIDATE_RECALL_KEY in metadata:
        metadata[CANDIDATE_RECALL_KEY] = metadata[LEGACY_CANDIDATE_RECALL_KEY]
        del metadata[LEGACY_CANDIDATE_RECALL_KEY]
    return serialize_trees(booster)
