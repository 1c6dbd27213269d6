"""The files of serving arrays."""

import stat
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

from pkgraph.home import Home
from pkgraph.pipeline.serving import store

pytestmark = pytest.mark.quick

ARRAYS = {
    "mask": np.array([True, False, True]),
    "numbers": np.arange(5000),
    "transposed": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "empty": np.zeros((0, 0), np.float32),
}


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture
def path(home):
    path = store.get_serving_path(home, "search")
    store.write_serving_arrays(path, "key", ARRAYS)
    return path


def test_arrays_survive_round_trip(path):
    np.testing.assert_equal(store.read_serving_arrays(path, "key"), ARRAYS)


def test_file_is_valid_safetensors(path):
    arrays = load_file(path)
    np.testing.assert_equal({name: arrays[name] for name in ARRAYS}, ARRAYS)


def test_file_with_other_cache_key_is_ignored(path):
    assert store.read_serving_arrays(path, "other key") is None


@pytest.mark.parametrize("byte_count", [0, 40, 1000, -1])
def test_truncated_file_is_ignored(path, byte_count):
    path.write_bytes(path.read_bytes()[:byte_count])
    assert store.read_serving_arrays(path, "key") is None


@pytest.mark.parametrize(("old_text", "new_text"), [(b'"I64"', b'"OBJ"'), (b"5000", b"5001"), (b"{", b"[")])
def test_file_with_malformed_header_is_ignored(path, old_text, new_text):
    path.write_bytes(path.read_bytes().replace(old_text, new_text, 1))
    assert store.read_serving_arrays(path, "key") is None


def test_file_has_owner_only_permissions(path):
    assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o600


def test_write_error_is_ignored(tmp_path):
    path = store.get_serving_path(Home(tmp_path / "missing"), "search")
    store.write_serving_arrays(path, "key", ARRAYS)
    assert not path.exists()


def test_delete_removes_partial_files_and_legacy_cache(home, path):
    for leftover_path in (home.path / "answers.cache", path.with_name(f".{path.name}.x.partial")):
        leftover_path.touch()
    store.delete_serving_arrays(home)
    assert not [entry for entry in home.path.rglob("*") if entry.is_file()]
