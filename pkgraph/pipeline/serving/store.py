"""The files of serving arrays in a home. They are derived from the graph and the model, and may be deleted at any time.

Each file is in the safetensors format, so reading one runs no code. The safetensors library copies arrays when it reads
them and does not align them, so this module encodes the format itself and memory-maps the files.
"""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from pkgraph.home import Home, delete_partial_files, write_atomically

DIRECTORY_NAME = "serving"
LEGACY_CACHE_NAME = "answers.cache"  # the pickle of release 0.1.0
HEADER_LENGTH_SIZE = 8  # bytes
ALIGNMENT = 64  # bytes
METADATA_ENTRY = "__metadata__"
PADDING_PREFIX = "__padding__."  # the format allows no gaps, so padding is stored as arrays
DTYPES = {
    "BOOL": np.dtype(bool),
    **{f"I{bit_count}": np.dtype(f"int{bit_count}") for bit_count in (8, 16, 32, 64)},
    **{f"U{bit_count}": np.dtype(f"uint{bit_count}") for bit_count in (8, 16, 32, 64)},
    **{f"F{bit_count}": np.dtype(f"float{bit_count}") for bit_count in (32, 64)},
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def get_serving_path(home: Home, name: str) -> Path:
    """Return the path of the file `name` among the serving arrays of `home`."""
    return home.path / DIRECTORY_NAME / f"{name}.safetensors"


def write_serving_arrays(path: Path, cache_key: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Atomically replace a file, with owner-only permissions. An OSError is ignored, since the file is optional.

    Args:
        path: The destination.
        cache_key: Identifies what the arrays were built from.
        arrays: Numeric arrays by name.
    """
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        delete_partial_files(path)
        with write_atomically(path) as file:
            _write_safetensors(file, arrays, {"cache_key": cache_key})


def read_serving_arrays(path: Path, cache_key: str) -> dict[str, np.ndarray] | None:
    """Map the arrays of a file into memory, copy-on-write, since one request touches few of their pages.

    Args:
        path: A file from `write_serving_arrays`.
        cache_key: The key that the file must have.

    Returns:
        The arrays by name, or None if the file is missing, malformed or has another key.
    """
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError), path.open("rb") as file:
        header_length = int.from_bytes(file.read(HEADER_LENGTH_SIZE), "little")
        header = json.loads(file.read(min(header_length, path.stat().st_size)))
        if header.pop(METADATA_ENTRY)["cache_key"] != cache_key:
            return None
        file.seek(0)
        # Windows cannot delete a mapped file, which `forget` must be able to do.
        content = np.fromfile(file, np.uint8) if sys.platform == "win32" else np.memmap(file, mode="c")
        buffer = content.data[HEADER_LENGTH_SIZE + header_length :]
        arrays = {name: _view_array(buffer, entry) for name, entry in header.items()}
        return {name: array for name, array in arrays.items() if not name.startswith(PADDING_PREFIX)}
    return None


def delete_serving_arrays(home: Home) -> None:
    """Delete the serving arrays of `home`, including partially written files and the cache of release 0.1.0."""
    legacy_path = home.path / LEGACY_CACHE_NAME
    legacy_path.unlink(missing_ok=True)
    delete_partial_files(legacy_path)
    directory = home.path / DIRECTORY_NAME
    # A partial file is deleted first, so that a concurrent writer cannot rename it past the second listing.
    for pattern in (".*", "*"):
        for path in list(directory.glob(pattern)):
            path.unlink(missing_ok=True)


def _write_safetensors(file: IO[bytes], arrays: Mapping[str, np.ndarray], metadata: dict[str, str]) -> None:
    padded_arrays = {}
    for name, array in arrays.items():
        padded_arrays[name] = array
        padded_arrays[PADDING_PREFIX + name] = np.zeros(-array.nbytes % ALIGNMENT, np.uint8)
    header: dict[str, Any] = {METADATA_ENTRY: metadata}
    offset = 0
    for name, array in padded_arrays.items():
        end = offset + array.nbytes
        header[name] = {"dtype": DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": [offset, end]}
        offset = end
    encoded_header = json.dumps(header).encode()
    header_length = len(encoded_header) + -(HEADER_LENGTH_SIZE + len(encoded_header)) % ALIGNMENT
    file.write(header_length.to_bytes(HEADER_LENGTH_SIZE, "little"))
    file.write(encoded_header.ljust(header_length))
    for array in padded_arrays.values():
        file.write(array.ravel().data)


def _view_array(buffer: memoryview, entry: dict[str, Any]) -> np.ndarray:
    # The memoryview is sliced, not an array: SciPy copies a matrix whose arrays are a small part of their base array.
    start, end = entry["data_offsets"]
    return np.frombuffer(buffer[start:end], DTYPES[entry["dtype"]]).reshape(entry["shape"])
