"""The conversion of dataclasses to arrays and back, through a file."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pytest

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.pipeline.serving import store
from pkgraph.pipeline.serving.array_codec import decode_record, encode_record
from tests.support.shops import build_catalog, build_orders

pytestmark = pytest.mark.quick


@dataclass
class SampleRecord:
    matrix: sparse.Matrix
    tokens: list[str]
    columns: dict[str, np.ndarray]
    payload: bytes | None


def round_trip_record(record, directory):
    path = directory / "record.safetensors"
    store.write_serving_arrays(path, "key", encode_record(record))
    return decode_record(type(record), store.read_serving_arrays(path, "key"))


@pytest.mark.parametrize("payload", [None, b"", b"trees"])
def test_record_survives_round_trip(tmp_path, payload):
    matrix = sparse.build_matrix([0, 1], [2, 0], (2, 4), [1, 2])
    record = SampleRecord(matrix, ["größe", ""], {"b": np.ones(2), "a": np.zeros(1)}, payload)
    restored_record = round_trip_record(record, tmp_path)
    assert np.array_equal(restored_record.matrix.toarray(), matrix.toarray())
    assert (restored_record.tokens, restored_record.payload) == (record.tokens, payload)
    np.testing.assert_equal(list(restored_record.columns.items()), list(record.columns.items()))


def test_dataset_survives_round_trip(tmp_path):
    dataset = build_dataset_from_inputs(build_catalog("A", "B"), build_orders("AB", customer_id="zoe"))
    restored_dataset = round_trip_record(dataset, tmp_path)
    for field in fields(Dataset):
        frame = getattr(dataset, field.name)
        if isinstance(frame, pd.DataFrame):
            pd.testing.assert_frame_equal(getattr(restored_dataset, field.name), frame)
    pd.testing.assert_frame_equal(restored_dataset.knowledge.catalog, dataset.knowledge.catalog)


def test_restored_matrix_is_not_copied_on_use(tmp_path):
    record = SampleRecord(sparse.build_diagonal(np.ones(5000)), [], {}, None)
    matrix = round_trip_record(record, tmp_path).matrix
    assert not matrix.data.flags.owndata
    assert np.shares_memory(sparse.Matrix(matrix).data, matrix.data)


def test_object_array_is_rejected():
    record = SampleRecord(sparse.build_empty(1, 1), [], {"objects": np.array([print])}, None)
    with pytest.raises(TypeError, match="columns/objects"):
        encode_record(record)
