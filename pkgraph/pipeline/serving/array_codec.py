"""Conversion between a dataclass and a flat mapping of numeric arrays.

The type annotations drive both directions, so the arrays never name a class or a function. The supported types are
numeric arrays, CSR matrices, frames, `bytes`, `str`, `list[str]`, `dict[str, T]`, `T | None` and dataclasses of those.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import pyarrow as pa

from pkgraph.data.sparse import Matrix

Record = TypeVar("Record")

JSON_TYPES = (str, list[str])
CSR_ARRAYS = ("data", "indices", "indptr")


def encode_record(record: Any) -> dict[str, np.ndarray]:
    """Return the arrays that represent the dataclass instance `record`, named by their field paths.

    Raises:
        TypeError: A field's annotation or value is not supported.
    """
    return _encode_value(record, type(record), "")


def decode_record(record_type: type[Record], arrays: Mapping[str, np.ndarray]) -> Record:
    """Return the instance of `record_type` that `arrays` represent. Numeric data is not copied.

    Raises:
        KeyError: An array is missing.
        ValueError: An array is malformed.
    """
    record: Record = _decode_value(arrays, record_type, "")
    return record


def _encode_value(value: Any, annotation: Any, path: str) -> dict[str, np.ndarray]:
    if isinstance(annotation, UnionType):
        arrays = {} if value is None else _encode_value(value, _get_optional_type(annotation), path)
        return arrays | {f"{path}/is_none": np.array([value is None])}
    if annotation is np.ndarray and not value.dtype.hasobject:
        return {path: value}
    if annotation is Matrix and value.format == "csr":
        return {f"{path}/{name}": getattr(value, name) for name in CSR_ARRAYS} | {
            f"{path}/shape": np.array(value.shape)
        }
    if annotation is pd.DataFrame:
        return {path: np.frombuffer(_serialize_frame(value), np.uint8)}
    if annotation is bytes:
        return {path: np.frombuffer(value, np.uint8)}
    if annotation in JSON_TYPES:
        return {path: np.frombuffer(json.dumps(value).encode(), np.uint8)}
    if get_origin(annotation) is dict:
        arrays = _encode_value(list(value), list[str], path)
        for key, item in value.items():
            arrays |= _encode_value(item, get_args(annotation)[1], f"{path}/{key}")
        return arrays
    if is_dataclass(annotation):
        arrays = {}
        for name, field_type in _get_field_types(annotation).items():
            arrays |= _encode_value(getattr(value, name), field_type, f"{path}/{name}")
        return arrays
    raise TypeError(f"Field {path!r} of type {annotation} cannot be stored as serving arrays.")


def _decode_value(arrays: Mapping[str, np.ndarray], annotation: Any, path: str) -> Any:
    if isinstance(annotation, UnionType):
        return None if arrays[f"{path}/is_none"][0] else _decode_value(arrays, _get_optional_type(annotation), path)
    if annotation is np.ndarray:
        return arrays[path]
    if annotation is Matrix:
        return Matrix(tuple(arrays[f"{path}/{name}"] for name in CSR_ARRAYS), tuple(arrays[f"{path}/shape"]))
    if annotation is pd.DataFrame:
        return pa.ipc.open_stream(pa.py_buffer(arrays[path])).read_all().to_pandas(split_blocks=True)
    if annotation is bytes:
        return arrays[path].tobytes()
    if annotation in JSON_TYPES:
        return json.loads(arrays[path].tobytes())
    if get_origin(annotation) is dict:
        keys = _decode_value(arrays, list[str], path)
        return {key: _decode_value(arrays, get_args(annotation)[1], f"{path}/{key}") for key in keys}
    field_types = _get_field_types(annotation)
    return annotation(**{name: _decode_value(arrays, field_types[name], f"{path}/{name}") for name in field_types})


def _get_field_types(record_type: Any) -> dict[str, Any]:
    annotations = get_type_hints(record_type)
    return {field.name: annotations[field.name] for field in fields(record_type)}


def _get_optional_type(annotation: UnionType) -> Any:
    """Return T of `T | None`."""
    (value_type,) = set(get_args(annotation)) - {NoneType}
    return value_type


def _serialize_frame(frame: pd.DataFrame) -> pa.Buffer:
    """Return `frame` as an Arrow IPC stream of one batch, whose columns can be read without copying."""
    table = pa.Table.from_pandas(frame).combine_chunks()
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()
