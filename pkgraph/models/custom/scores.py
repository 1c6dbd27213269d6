"""Validation of a user's scores, and their conversion to the arrays that a checkpoint stores."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pkgraph.errors import InputError, TrainingError
from pkgraph.features.extractor import PAIR_RELATIONS
from pkgraph.models.custom.protocol import Embeddings
from pkgraph.progress import format_count

PAIR_COLUMNS = ("source_id", "target_id", "score")
KEY_PREFIX = "custom."
PRODUCT_IDS_KEY = f"{KEY_PREFIX}product"
MAX_MAGNITUDE = 1e15  # a dot product of smaller values fits a float32

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class StoredScores:
    """A user's validated scores.

    Attributes:
        product_ids: The product that each row or index of the arrays refers to.
        relations: By relation, either `sources`, `targets` and `bias`, or `source_indices`, `target_indices` and
            `scores`.
    """

    product_ids: list[str]
    relations: dict[str, Arrays]

    @classmethod
    def from_checkpoint_fields(cls, node_ids: Mapping[str, list[str]], arrays: Arrays) -> Self:
        """Return the scores among a checkpoint's `node_ids` and `arrays`. They have no relation if it has none."""
        relations: dict[str, Arrays] = {}
        for key, array in arrays.items():
            if key.startswith(KEY_PREFIX):
                _, relation, name = key.split(".")
                relations.setdefault(relation, {})[name] = array
        return cls(node_ids.get(PRODUCT_IDS_KEY, []), relations)

    def to_checkpoint_fields(self) -> tuple[dict[str, list[str]], Arrays]:
        """Return the entries that store these scores in a checkpoint's `node_ids` and `arrays`."""
        arrays = {
            f"{KEY_PREFIX}{relation}.{name}": array
            for relation, relation_arrays in self.relations.items()
            for name, array in relation_arrays.items()
        }
        return {PRODUCT_IDS_KEY: self.product_ids}, arrays

    def select_relations(self, names: Collection[str]) -> Self:
        """Return the scores of the relations in `names`."""
        return type(self)(self.product_ids, {name: arrays for name, arrays in self.relations.items() if name in names})


def encode_scores(output: object, product_ids: pd.Index, description: str) -> StoredScores:
    """Validate and copy a user's scores.

    Args:
        output: The result of `CustomModel.fit_predict`.
        product_ids: The shop's products, in index order.
        description: The name of `output` in error messages.

    Raises:
        InputError: A type, a relation, a shape, a column or an id is invalid.
        TrainingError: A value is NaN, infinite, or too large.
    """
    if not isinstance(output, Mapping) or not output:
        found = "an empty one" if isinstance(output, Mapping) else type(output).__name__
        raise InputError(f"{description}: expected a dict such as {{'complement': Embeddings(vectors)}}, not {found}.")
    relations = {}
    for relation, scores in output.items():
        if relation not in PAIR_RELATIONS:
            raise InputError(f"{description}: the relation {relation!r} is not one of {', '.join(PAIR_RELATIONS)}.")
        location = f"{description}, {relation}"
        if isinstance(scores, Embeddings):
            relations[relation] = _encode_embeddings(scores, len(product_ids), location)
        elif isinstance(scores, pd.DataFrame):
            relations[relation] = _encode_pairs(scores, product_ids, location)
        else:
            raise InputError(
                f"{location}: expected pkgraph.Embeddings or a frame with the columns {', '.join(PAIR_COLUMNS)}, "
                f"not {type(scores).__name__}."
            )
    return StoredScores(product_ids.tolist(), relations)


def _encode_embeddings(embeddings: Embeddings, product_count: int, location: str) -> Arrays:
    sources = _convert_numbers(embeddings.sources, f"{location}: `sources`")
    if sources.ndim != 2 or len(sources) != product_count or not sources.size:
        raise InputError(
            f"{location}: `sources` has the shape {list(sources.shape)}. Expected [{product_count}, dimensions], "
            "with a row for each product node."
        )
    arrays = {"sources": sources, "targets": sources, "bias": np.zeros(product_count)}
    for name in ("targets", "bias"):
        if getattr(embeddings, name) is not None:
            values = _convert_numbers(getattr(embeddings, name), f"{location}: `{name}`")
            if values.shape != arrays[name].shape:
                raise InputError(
                    f"{location}: `{name}` has the shape {list(values.shape)}. Expected {list(arrays[name].shape)}."
                )
            arrays[name] = values
    return {name: values.astype(np.float32, order="C") for name, values in arrays.items()}


def _encode_pairs(pairs: pd.DataFrame, product_ids: pd.Index, location: str) -> Arrays:
    if any(list(pairs.columns).count(column) != 1 for column in PAIR_COLUMNS):
        raise InputError(f"{location}: expected the columns {', '.join(PAIR_COLUMNS)}, not {list(pairs.columns)}.")
    if pairs.empty:
        raise InputError(f"{location}: the frame has no rows. Omit a relation that has no scores.")
    indices = {}
    for endpoint in ("source", "target"):
        ids = pairs[f"{endpoint}_id"].astype(str)
        indices[f"{endpoint}_indices"] = endpoint_indices = product_ids.get_indexer(ids).astype(np.int32)
        unknown_ids = ids[endpoint_indices < 0]
        if len(unknown_ids):
            raise InputError(
                f"{location}: {endpoint}_id is not a product id in {format_count(len(unknown_ids), 'row')}, such as "
                f"{unknown_ids.iloc[0]!r}. A product id looks like {product_ids[0]!r}; a variant's id is not one."
            )
    repeated_pairs = pairs[pd.DataFrame(indices).duplicated().to_numpy()]
    if len(repeated_pairs):
        source_id, target_id = repeated_pairs[["source_id", "target_id"]].astype(str).iloc[0]
        raise InputError(f"{location}: the pair ({source_id!r}, {target_id!r}) has more than one row.")
    return indices | {"scores": _convert_numbers(pairs["score"], f"{location}: `score`")}


def _convert_numbers(values: Any, description: str) -> np.ndarray:
    """Return a float64 copy of an array, or of a tensor on any device."""
    try:
        numbers = np.array(values.detach().cpu().double().numpy() if hasattr(values, "detach") else values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{description} is not a dense array of numbers: {error}") from error
    if invalid_count := int(np.count_nonzero(~(np.abs(numbers) < MAX_MAGNITUDE))):
        raise TrainingError(
            f"{description} is NaN, infinite or beyond {MAX_MAGNITUDE:g} in {format_count(invalid_count, 'element')}. "
            "The saved model and the lists are unchanged."
        )
    return numbers
