"""Fitting, updating and loading any registered model. torch is imported only for a model that uses it."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import Model
from pkgraph.errors import StateError, TrainingError, get_first_line
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata
from pkgraph.models.registry import get_model_spec
from pkgraph.models.spec import ModelSpec, import_entry_point
from pkgraph.progress import log_warning
from pkgraph.relations import NodeType

if TYPE_CHECKING:
    import torch

GPU_ERROR_PATTERN = "CUDA|cuDNN|CUBLAS|CUSPARSE"

Result = TypeVar("Result")


def check_device(config: TrainingConfig, device: str) -> None:
    """Validate the value of `--device`, without importing torch if the model and the value do not require it.

    Raises:
        InputError: If the device does not exist or does not work.
    """
    if get_model_spec(config.model).uses_torch or device not in ("auto", "cpu"):
        _resolve_torch_device(device)


def run_with_cpu_fallback(function: Callable[[str], Result], device: str) -> Result:
    """Return `function(device)`, or `function("cpu")` if the GPU that "auto" selected fails or runs out of memory."""
    try:
        return function(device)
    except RuntimeError as error:
        if device != "auto" or not re.search(GPU_ERROR_PATTERN, str(error)):
            raise
        log_warning(f"The GPU failed, so this runs on the CPU: {get_first_line(error)}")
    return function("cpu")


def fit_model(dataset: Dataset, config: TrainingConfig, device: str) -> Checkpoint:
    """Train a model from scratch.

    Args:
        dataset: The training data.
        config: The model's name and its training options.
        device: The value of `--device`.

    Returns:
        The trained model, with the options in its metadata.

    Raises:
        StateError: If the dataset lacks the data that the model requires.
        TrainingError: If the training diverges.
    """
    if dataset.products.empty:
        raise StateError("There is nothing to learn from: the shop has no products. Start with `pkgraph load FILE...`.")
    spec = get_model_spec(config.model)
    fit_function = import_entry_point(spec.fit_path)
    checkpoint: Checkpoint = run_with_cpu_fallback(
        lambda device_name: fit_function(dataset, config, _resolve_model_device(spec, device_name)),
        device if spec.uses_torch else "cpu",  # a GPU error in a user's model is not retried
    )
    if config.pair_scores:
        from pkgraph.models.custom.entry_points import add_pair_scores

        checkpoint = add_pair_scores(checkpoint, dataset, config)
    return checkpoint.replace_metadata(
        model_name=config.model, seed=config.seed, settings=config.settings, tasks=config.tasks, device=device
    )


def update_model(checkpoint: Checkpoint, dataset: Dataset, config: TrainingConfig, device: str) -> Checkpoint:
    """Resume the training of a model whose specification has `can_resume`.

    Args:
        checkpoint: The model to resume from.
        dataset: All the current data.
        config: The training options, which must match those of `checkpoint`.
        device: The value of `--device`.

    Returns:
        The updated model.
    """
    spec = get_model_spec(config.model)
    assert spec.update_path, f"The model {spec.name!r} declares no update_path."
    update_function = import_entry_point(spec.update_path)
    updated_checkpoint: Checkpoint = run_with_cpu_fallback(
        lambda device_name: update_function(checkpoint, dataset, config, _resolve_model_device(spec, device_name)),
        device,
    )
    if checkpoint.metadata.pair_score_source:
        from pkgraph.models.custom.entry_points import read_stored_scores, store_scores

        updated_checkpoint = store_scores(updated_checkpoint, read_stored_scores(checkpoint))
    return updated_checkpoint.replace_metadata(device=device)


def load_model(checkpoint: Checkpoint, dataset: Dataset, device: str) -> Model:
    """Load a trained model for prediction.

    Args:
        checkpoint: The trained model.
        dataset: The data to predict on, which may be newer than the training data.
        device: The value of `--device`.

    Returns:
        The model's predictor.

    Raises:
        TrainingError: If a parameter is NaN or infinite.
    """
    spec = get_model_spec(checkpoint.metadata.model_name)
    model: Model = _load_predictor(spec, spec.load_path, checkpoint, dataset, device)
    return model


def select_serving_checkpoint(checkpoint: Checkpoint, dataset: Dataset, task: str) -> Checkpoint:
    """Return `checkpoint`, or that of its `fallback_model` if it has one and cannot serve `task` on `dataset`."""
    fallback_model = get_model_spec(checkpoint.metadata.model_name).fallback_model
    if fallback_model is None or task in load_model(checkpoint, dataset, "cpu").tasks:
        return checkpoint
    return Checkpoint(ModelMetadata(model_name=fallback_model), node_ids={}, arrays={})


def get_embeddings(checkpoint: Checkpoint, dataset: Dataset, node_type: NodeType) -> np.ndarray | None:
    """Return a model's embeddings of the nodes in `dataset`.

    Args:
        checkpoint: The trained model.
        dataset: The data whose nodes are embedded.
        node_type: The type of those nodes.

    Returns:
        An array [nodes, dimensions], or None if the model has no embeddings of this node type.
    """
    spec = get_model_spec(checkpoint.metadata.model_name)
    if not spec.has_embeddings:
        return None
    predictor = _load_predictor(spec, spec.embedding_load_path or spec.load_path, checkpoint, dataset, "cpu")
    embeddings: np.ndarray | None = predictor.get_embeddings(node_type)
    return embeddings


def can_publish_relation(checkpoint: Checkpoint, model: Model, relation_name: str) -> bool:
    """Return whether `model`, which was loaded from `checkpoint`, has lists to publish for a relation."""
    if relation_name not in model.tasks:
        return False
    metadata = checkpoint.metadata
    return relation_name in metadata.example_counts or get_model_spec(metadata.model_name).publishes_fallback_lists


def measure_task_transfer(dataset: Dataset, config: TrainingConfig, device: str) -> pd.DataFrame:
    """Train the PKG model on one task at a time, and record the effect on every task.

    Args:
        dataset: The training data.
        config: The training options.
        device: The value of `--device`.

    Returns:
        One row for each round, indexed by the trained relation, with the change of each relation's validation MRR.
    """
    from pkgraph.models.pkg.trainer import PKGTrainer

    return PKGTrainer(config.settings, config.seed, _resolve_torch_device(device)).measure_task_transfer(dataset)


def check_finite_parameters(checkpoint: Checkpoint) -> None:
    """Check the arrays of `checkpoint`.

    Raises:
        TrainingError: If a parameter is NaN or infinite.
    """
    if not all(np.isfinite(array).all() for array in checkpoint.arrays.values()):
        raise TrainingError("The model has parameters that are not finite, so nothing was published. Train again.")


def _load_predictor(spec: ModelSpec, path: str, checkpoint: Checkpoint, dataset: Dataset, device: str) -> Any:
    check_finite_parameters(checkpoint)
    return import_entry_point(path)(checkpoint, dataset, _resolve_model_device(spec, device))


def _resolve_model_device(spec: ModelSpec, device: str) -> "torch.device | None":
    return _resolve_torch_device(device) if spec.uses_torch else None


def _resolve_torch_device(device: str) -> "torch.device":
    from pkgraph.models.training.devices import resolve_device

    return resolve_device(device)
