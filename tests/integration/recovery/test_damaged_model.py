"""Training replaces a damaged model file, but not one that a newer release wrote."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from pkgraph.errors import StateError
from pkgraph.models.checkpoint import read_checkpoint
from tests.support.shops import build_catalog


def test_training_replaces_damaged_model(shop):
    shop.load(build_catalog("A"))
    shop.home.model_path.write_bytes(b"truncated")
    assert "damaged" in shop.status().set_index("item")["value"]["model"]
    shop.train("evidence")
    assert read_checkpoint(shop.home.model_path) is not None


def test_training_preserves_model_with_newer_format(shop):
    shop.load(build_catalog("A"))
    save_file({"weights": np.zeros(1)}, shop.home.model_path, {"format": "99"})
    original_content = shop.home.model_path.read_bytes()
    with pytest.raises(StateError, match=r"model .* has format 99"):
        shop.train("evidence")
    assert shop.home.model_path.read_bytes() == original_content
