"""Reading and writing checkpoints."""

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from pkgraph.config import ModelSettings
from pkgraph.errors import DamageError, StateError
from pkgraph.models.checkpoint import CHECKPOINT_FORMAT, Checkpoint, ModelMetadata, read_checkpoint, write_checkpoint

pytestmark = pytest.mark.quick

CHECKPOINT = Checkpoint(
    ModelMetadata("pkg", 7, ModelSettings(dimensions=2), tasks=("complement",), example_counts={"complement": 3}),
    node_ids={"product": ["A", "B"]},
    arrays={"table": np.array([[1, 2], [3, 4]], np.float32)},
)


def test_checkpoint_round_trips_through_file(tmp_path):
    write_checkpoint(tmp_path / "model", CHECKPOINT)
    checkpoint = read_checkpoint(tmp_path / "model")
    assert (checkpoint.metadata, checkpoint.node_ids) == (CHECKPOINT.metadata, CHECKPOINT.node_ids)
    np.testing.assert_equal(checkpoint.arrays, CHECKPOINT.arrays)


def test_select_rows_returns_zeros_for_unseen_ids():
    assert CHECKPOINT.select_rows("table", "product", pd.Index(["B", "C", "A"])).tolist() == [[3, 4], [0, 0], [1, 2]]


def test_read_checkpoint_rejects_truncated_file(tmp_path):
    path = tmp_path / "model"
    write_checkpoint(path, CHECKPOINT)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(DamageError, match="pkgraph train"):
        read_checkpoint(path)


def test_write_checkpoint_does_not_overwrite_newer_format(tmp_path):
    path = tmp_path / "model"
    save_file({"table": np.zeros(1)}, path, {"format": str(CHECKPOINT_FORMAT + 1)})
    original_content = path.read_bytes()
    with pytest.raises(StateError):
        write_checkpoint(path, CHECKPOINT)
    assert path.read_bytes() == original_content
