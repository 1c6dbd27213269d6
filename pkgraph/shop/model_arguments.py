"""The `model` and `pair_scores` arguments, which may be a user's own objects."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from pkgraph.config import TrainingConfig
from pkgraph.errors import InputError
from pkgraph.models import registry
from pkgraph.shop.types import ModelArgument, ModelArguments, PairScores

if TYPE_CHECKING:
    from pkgraph.models.custom.sources import ScoreSource


def parse_model(model: ModelArgument | None) -> "str | ScoreSource | None":
    """Return a model's name or None unchanged, and a user's object as a validated source of scores."""
    if model is None or isinstance(model, str):
        return model
    from pkgraph.models.custom.sources import create_model_source

    return create_model_source(model)


def parse_pair_scores(pair_scores: PairScores | None) -> "ScoreSource | None":
    """Read a file or a frame of pair scores, or validate a user's object.

    Raises:
        InputError: The table or the object is invalid.
    """
    if pair_scores is None:
        return None
    from pkgraph.models.custom import sources
    from pkgraph.pipeline.serving.request_tables import PAIR_SCORE_TABLE, read_request_table

    if isinstance(pair_scores, str | os.PathLike | pd.DataFrame):
        return sources.create_table_source(read_request_table(pair_scores, PAIR_SCORE_TABLE, "utf-8"))
    return sources.create_model_source(pair_scores)


def create_evaluation_configs(
    models: ModelArguments, seed: int, settings: Mapping[str, Any], pair_scores: PairScores | None
) -> list[TrainingConfig]:
    """Validate the arguments of `Shop.evaluate`.

    Args:
        models: Names and user objects. Without a name, the default evaluation models are added.
        seed: The random seed.
        settings: The settings of the named models.
        pair_scores: If given, the default model is evaluated with them too.

    Returns:
        A configuration for each training. A user's own come first, so that an invalid one fails early.

    Raises:
        InputError: An argument is invalid, or two objects have the same name.
    """
    is_collection = isinstance(models, Iterable) and not isinstance(models, str) and not hasattr(models, "fit_predict")
    arguments: Any = models if is_collection else [models]
    parsed_models = [model for model in map(parse_model, arguments) if model is not None]
    names = [model for model in parsed_models if isinstance(model, str)] or registry.get_default_evaluation_models()
    configs = [
        registry.create_training_config(model, seed, {}) for model in parsed_models if not isinstance(model, str)
    ]
    if len({config.model for config in configs}) < len(configs):
        raise InputError("Two of the models have the same name. Give each object its own `name` attribute.")
    if pair_scores is not None:
        default_config = registry.create_training_config(registry.DEFAULT_MODEL, seed, settings)
        configs.append(replace(default_config, pair_scores=parse_pair_scores(pair_scores)))
    return configs + [registry.create_training_config(name, seed, settings) for name in dict.fromkeys(names)]
