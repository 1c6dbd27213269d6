"""A user's scores in a checkpoint: as the whole model, or as a feature of the default model's rankers."""

from dataclasses import replace

import numpy as np

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata
from pkgraph.models.custom.predictor import CustomPredictor
from pkgraph.models.custom.scores import StoredScores
from pkgraph.models.custom.sources import TABLE_SOURCE_NAME
from pkgraph.progress import log_warning


def fit_custom_model(dataset: Dataset, config: TrainingConfig, device: None) -> Checkpoint:
    """Train the user's object `config.custom_model` on `dataset`, and return a checkpoint of its scores."""
    assert config.custom_model
    scores = config.custom_model.compute_scores(dataset, config.seed)
    source_counts = {
        relation: len(arrays["sources"] if "sources" in arrays else np.unique(arrays["source_indices"]))
        for relation, arrays in scores.relations.items()
    }
    return Checkpoint(ModelMetadata(example_counts=source_counts), *scores.to_checkpoint_fields())


def load_custom_model(checkpoint: Checkpoint, dataset: Dataset, device: None = None) -> CustomPredictor:
    """Return the predictor of the user's scores in `checkpoint`. It has no tasks if there are none."""
    return CustomPredictor(read_stored_scores(checkpoint), dataset, checkpoint.metadata.model_name)


def read_stored_scores(checkpoint: Checkpoint) -> StoredScores:
    """Return the user's scores in `checkpoint`."""
    return StoredScores.from_checkpoint_fields(checkpoint.node_ids, checkpoint.arrays)


def fit_pair_scores(training_split: Dataset, config: TrainingConfig) -> CustomPredictor | None:
    """Return the pair scores that the rankers are trained on, or None if `config` has none.

    Args:
        training_split: The data without the rankers' labels, which is all that a user's object may see.
        config: The training options.
    """
    source = config.pair_scores
    if source is None:
        return None
    scores = source.compute_scores(training_split, config.seed)
    if source.name == TABLE_SOURCE_NAME:
        log_warning(
            "A table of pair scores must not be computed from this shop's sessions or links: it would leak the labels "
            "of the ranker and of `evaluate`. Pass such a model as an object, which is trained on each split."
        )
    return CustomPredictor(scores, training_split, source.name)


def add_pair_scores(checkpoint: Checkpoint, dataset: Dataset, config: TrainingConfig) -> Checkpoint:
    """Add the pair scores that the trained rankers read at prediction, and log a warning if none reads any.

    Args:
        checkpoint: The default model, whose rankers were trained on the result of `fit_pair_scores`.
        dataset: All the training data.
        config: The training options, with `pair_scores`.
    """
    assert config.pair_scores
    all_scores = config.pair_scores.compute_scores(dataset, config.seed)
    scores = all_scores.select_relations(checkpoint.metadata.ranker_request_counts)
    if not scores.relations:
        log_warning(
            f"The pair scores are unused, since no ranker was trained for {', '.join(all_scores.relations)}. "
            "A ranker needs 100 held-out requests and 400 positive labels, and its relation in any --relation."
        )
        return checkpoint
    checkpoint = checkpoint.replace_metadata(
        pair_score_source=config.pair_scores.name, pair_score_relations=list(scores.relations)
    )
    return store_scores(checkpoint, scores)


def store_scores(checkpoint: Checkpoint, scores: StoredScores) -> Checkpoint:
    """Return `checkpoint` with `scores` beside its own parameters."""
    node_ids, arrays = scores.to_checkpoint_fields()
    return replace(checkpoint, node_ids=checkpoint.node_ids | node_ids, arrays=checkpoint.arrays | arrays)
