"""The sources of a user's scores: an object that is trained on each dataset, or a fixed table."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from pkgraph.data.dataset import Dataset
from pkgraph.errors import InputError
from pkgraph.features.extractor import PAIR_RELATIONS
from pkgraph.models.custom.protocol import CUSTOM_MODEL_PREFIX, CustomModel
from pkgraph.models.custom.scores import StoredScores, encode_scores

TABLE_SOURCE_NAME = "table"
MODEL_NAME_PATTERN = re.compile(r"[\w.+=-]+( [\w.+=-]+)*")
MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class ScoreSource:
    """A source of a user's scores.

    Attributes:
        name: The model's name, with CUSTOM_MODEL_PREFIX, or TABLE_SOURCE_NAME.
        compute_scores: Returns the scores for a dataset, under a random seed.
    """

    name: str
    compute_scores: Callable[[Dataset, int], StoredScores]


def create_model_source(model: Any) -> ScoreSource:
    """Return the source that trains the user's object `model`.

    Raises:
        InputError: The object does not follow `CustomModel`.
    """
    if isinstance(model, type):
        raise InputError(f"The model {model.__name__} is a class. Pass an instance, such as {model.__name__}().")
    class_name = type(model).__name__
    if not callable(getattr(model, "fit_predict", None)):
        raise InputError(
            f"A model is a name, or an object with the method fit_predict(graph). This {class_name} has no such method."
        )
    name = getattr(model, "name", class_name)
    if not isinstance(name, str) or len(name) > MAX_NAME_LENGTH or not MODEL_NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"{class_name}.name must be 1 to {MAX_NAME_LENGTH} letters, digits, single spaces or _.+=-, not {name!r}."
        )
    return ScoreSource(CUSTOM_MODEL_PREFIX + name, partial(_fit_and_score, model))


def create_table_source(pairs: pd.DataFrame) -> ScoreSource:
    """Return the source of the fixed scores in `pairs`.

    Args:
        pairs: `source_id`, `target_id`, `score`, and `relation`, which is "" for a row that applies to every relation.

    Raises:
        InputError: `pairs` has no rows.
    """
    if pairs.empty:
        raise InputError("The table of pair scores has no rows.")
    names = sorted(set(pairs["relation"]) - {""} | set(PAIR_RELATIONS))
    tables = {name: pairs[pairs["relation"].isin([name, ""])] for name in names}
    output = {name: table for name, table in tables.items() if len(table)}
    return ScoreSource(
        TABLE_SOURCE_NAME, lambda dataset, seed: encode_scores(output, dataset.get_ids("product"), "The pair scores")
    )


def _fit_and_score(model: CustomModel, dataset: Dataset, seed: int) -> StoredScores:
    from torch_geometric import seed_everything

    from pkgraph.models.custom.hetero_data import build_hetero_data

    graph = build_hetero_data(dataset)
    seed_everything(seed)
    description = f"The result of {type(model).__name__}.fit_predict"
    return encode_scores(model.fit_predict(graph), dataset.get_ids("product"), description)
