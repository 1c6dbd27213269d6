"""The options that `--update` inherits from the saved model. An explicit option overrides the inherited value."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from pkgraph.config import TrainingConfig
from pkgraph.errors import DamageError
from pkgraph.home import Home
from pkgraph.models.checkpoint import ModelMetadata, read_checkpoint
from pkgraph.models.registry import DEFAULT_MODEL, create_training_config
from pkgraph.relations import TASKS

if TYPE_CHECKING:
    from pkgraph.models.custom.sources import ScoreSource


def resolve_training_config(
    home: Home,
    is_update: bool,
    model: "str | ScoreSource | None",
    seed: int | None,
    settings: Mapping[str, Any] | None,
    relations: Iterable[str] | str | None,
    pair_scores: "ScoreSource | None" = None,
) -> TrainingConfig:
    """Validate the options of `train`. An option that is None takes its inherited or its default value.

    Args:
        home: The home with the saved model.
        is_update: Whether to inherit options. Nothing is inherited from a model with another name.
        model: The value of `--model`, or a user's model.
        seed: The value of `--seed`.
        settings: The values of `--set`, by key.
        relations: The values of `--relation`.
        pair_scores: The user's scores for the rankers.

    Returns:
        The configuration of the training.

    Raises:
        InputError: If an option is invalid.
    """
    metadata = _read_saved_metadata(home) if is_update else None
    if metadata and model in (None, metadata.model_name):
        model = metadata.model_name
        settings = {**_find_non_default_settings(metadata), **(settings or {})}
        if seed is None:
            seed = metadata.seed
        if not relations and set(metadata.tasks) != set(TASKS):
            relations = metadata.tasks
    return create_training_config(model or DEFAULT_MODEL, seed or 0, settings or {}, relations, is_update, pair_scores)


def resolve_device_name(home: Home, is_update: bool, device: str | None) -> str:
    """Return the device to use. Only "cpu" is inherited, since a home may move to a machine without a GPU.

    Args:
        home: The home with the saved model.
        is_update: Whether to inherit the device.
        device: The value of `--device`, or None.
    """
    if is_update and device is None:
        metadata = _read_saved_metadata(home)
        if metadata and metadata.device == "cpu":
            return "cpu"
    return device or "auto"


def _find_non_default_settings(metadata: ModelMetadata) -> dict[str, Any]:
    defaults = asdict(create_training_config(metadata.model_name, metadata.seed, {}).settings)
    return {key: value for key, value in asdict(metadata.settings).items() if value != defaults[key]}


def _read_saved_metadata(home: Home) -> ModelMetadata | None:
    with suppress(DamageError):
        checkpoint = read_checkpoint(home.model_path, with_arrays=False)
        if checkpoint and checkpoint.metadata.shop_id == home.read_settings().shop_id:
            return checkpoint.metadata
    return None
