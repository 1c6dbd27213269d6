"""Input size limits. Each is far above real use, and bounds the memory and time that a malformed file consumes."""

from pkgraph.errors import InputError

MAX_CELL_LENGTH = 1_000_000  # characters
MAX_LINE_BYTES = 20_000_000
MAX_COLUMN_COUNT = 10_000
MAX_WORKBOOK_BYTES = 2_000_000_000  # uncompressed; a workbook is read into memory

# An export may have any size, so the limit applies to its compression ratio, above a fixed allowance.
MAX_COMPRESSION_RATIO = 500
DECOMPRESSION_ALLOWANCE_BYTES = 16_000_000


def check_compression_ratio(path: object, compressed_bytes: int, uncompressed_bytes: int) -> None:
    """Raise `InputError` if the sizes of the file at `path` exceed `MAX_COMPRESSION_RATIO`."""
    if uncompressed_bytes > DECOMPRESSION_ALLOWANCE_BYTES + MAX_COMPRESSION_RATIO * compressed_bytes:
        raise InputError(
            f"{path}: this unpacks to over {MAX_COMPRESSION_RATIO} times its size, which exceeds the limit. "
            "If you trust it, load it as an uncompressed CSV."
        )


def check_column_count(location: str, column_count: int) -> None:
    """Raise an `InputError` that names `location` if `column_count` exceeds `MAX_COLUMN_COUNT`."""
    if column_count > MAX_COLUMN_COUNT:
        raise InputError(f"{location}: there are over {MAX_COLUMN_COUNT:,} columns.")


def build_cell_length_error(location: str) -> InputError:
    """Return the error for a cell at `location` that exceeds `MAX_CELL_LENGTH`."""
    return InputError(f"{location}: a cell is over {MAX_CELL_LENGTH:,} characters.")
