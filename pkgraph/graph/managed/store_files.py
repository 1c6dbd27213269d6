"""Detection of deleted or truncated store files. Neo4j starts with them, and fails only when a query reads the gap."""

import json
import math
from pathlib import Path

from pkgraph.errors import DamageError
from pkgraph.home import RESTORE_ADVICE, read_json, write_private_text

PAGE_BYTES = 8192
SIZES_FILE_NAME = "store-sizes.json"
STORE_DIRECTORY = "databases/neo4j"
# The id and count files are omitted, since Neo4j rebuilds them.
RECORD_FILE_PATTERNS = (
    "neostore.*store.db",
    "neostore.*.strings",
    "neostore.*.arrays",
    "neostore.*.names",
    "neostore.*.keys",
)


def record_sizes(data_directory: Path) -> None:
    """Record the size of each record file. Neo4j never shrinks one, so a recorded size is never lowered."""
    recorded_sizes = _read_recorded_sizes(data_directory)
    actual_sizes = _measure_sizes(data_directory)
    max_sizes = {
        name: max(recorded_sizes.get(name, 0), actual_sizes.get(name, 0)) for name in recorded_sizes | actual_sizes
    }
    if max_sizes != recorded_sizes:
        write_private_text(data_directory / SIZES_FILE_NAME, json.dumps(max_sizes))


def check_sizes(data_directory: Path) -> None:
    """Compare the record files in `data_directory` with their recorded sizes.

    Raises:
        DamageError: A file is missing or smaller than recorded or, if no sizes are recorded, ends inside a page.
    """
    min_sizes = _read_recorded_sizes(data_directory)
    actual_sizes = _measure_sizes(data_directory)
    if not min_sizes:
        min_sizes = {name: math.ceil(size / PAGE_BYTES) * PAGE_BYTES for name, size in actual_sizes.items()}
    for name, min_size in min_sizes.items():
        prefix = f"The database is damaged: {data_directory / STORE_DIRECTORY / name}"
        if name not in actual_sizes:
            raise DamageError(f"{prefix} is missing. {RESTORE_ADVICE}")
        if actual_sizes[name] < min_size:
            raise DamageError(f"{prefix} has {actual_sizes[name]:,} of at least {min_size:,} bytes. {RESTORE_ADVICE}")


def _read_recorded_sizes(data_directory: Path) -> dict[str, int]:
    return read_json(data_directory / SIZES_FILE_NAME, "Delete it.")


def _measure_sizes(data_directory: Path) -> dict[str, int]:
    paths = [path for pattern in RECORD_FILE_PATTERNS for path in (data_directory / STORE_DIRECTORY).glob(pattern)]
    return {path.name: path.stat().st_size for path in paths}
