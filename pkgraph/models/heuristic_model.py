"""The `evidence` model: a fixed formula over the extracted features. It has no parameters and does not import torch."""

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata


def fit_heuristic_model(dataset: Dataset, config: TrainingConfig, device: None) -> Checkpoint:
    """Return an empty checkpoint, since the features are extracted when the model is loaded."""
    return Checkpoint(ModelMetadata(), node_ids={}, arrays={})


def update_heuristic_model(
    checkpoint: Checkpoint, dataset: Dataset, config: TrainingConfig, device: None
) -> Checkpoint:
    """Return `checkpoint` unchanged, since it has no parameters."""
    return checkpoint


def load_heuristic_model(checkpoint: Checkpoint, dataset: Dataset, device: None) -> FeatureExtractor:
    """Return the feature extractor of `dataset`, which scores candidates with its formula."""
    return FeatureExtractor(dataset)
