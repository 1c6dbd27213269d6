"""The header and the rows of an input, independent of its file type and of the meaning of its columns."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from pkgraph.loaders.formats import limits
from pkgraph.personal_data import has_personal_data

BATCH_ROW_COUNT = 100_000
HEADER_SEARCH_ROW_COUNT = 50
REPEATED_HEADER_FAULT = "repeats the header"

_MAX_SCORED_CELL_COUNT = 500
_MAX_INSPECTED_CELL_LENGTH = 200
_NUMBER_OR_DATE_PATTERN = re.compile(r"\W{0,2}\d[\d.,:/ T+-]*$")

ColumnIndices = dict[str, int]  # the index in the header of each named column
TitlePredicate = Callable[[str], bool]


@dataclass(frozen=True)
class RawTable:
    """A header, and functions that read the rows below it.

    Attributes:
        name: The input's name in messages.
        header_location: The input's name and the header's line or row, for messages.
        titles: The header cells.
        read_batches: Yields the requested columns as text, plus each row's `line` number and `fault` (or null).
        unit: What the `line` column counts: "line" or "row".
        is_typed: Whether the file type has native numbers, which are converted to text with a decimal point.
        is_decimal_point_likely: Whether 1.234 is a decimal fraction when its column has no other evidence.
        read_nested_batches: Yields a schema's columns as lists and structs, plus `line`. None for flat file types.
        mapped_titles: The header title that `--map` assigns to each column, or "" for an ignored column.
        modified_time: The file's modification time, in microseconds since the Unix epoch.
    """

    name: str
    header_location: str
    titles: list[str]
    read_batches: Callable[[ColumnIndices], Iterator[pa.Table]]
    unit: str = "line"
    is_typed: bool = False
    is_decimal_point_likely: bool = True
    read_nested_batches: Callable[[pa.Schema], Iterator[pa.Table]] | None = None
    mapped_titles: Mapping[str, str] = field(default_factory=dict)
    modified_time: int | None = None

    def __post_init__(self) -> None:
        limits.check_column_count(self.header_location, len(self.titles))


def normalize_header(title: str) -> str:
    """Return `title` case-folded, without spaces and punctuation."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", title)).casefold()


def is_data_row(cells: Iterable[str]) -> bool:
    """Return whether a cell is a number, a date or personal data. Such a row is not a header and is never logged."""
    return any(
        _NUMBER_OR_DATE_PATTERN.match(cell.strip()) or has_personal_data(cell[:_MAX_INSPECTED_CELL_LENGTH])
        for cell in cells
    )


def score_header_candidate(cells: Sequence[str], is_known_title: TitlePredicate) -> tuple[int, bool, int]:
    """Return a sort key that is largest for the most likely header row.

    Args:
        cells: The candidate row.
        is_known_title: Returns whether a cell is the title of a supported column.

    Returns:
        The number of known titles, whether the row is free of data, and the number of non-blank cells.
    """
    cells = cells[:_MAX_SCORED_CELL_COUNT]
    known_title_count = len(set(map(normalize_header, filter(is_known_title, cells))))
    non_blank_count = sum(bool(cell.strip()) for cell in cells)
    return known_title_count, not is_data_row(cells), non_blank_count


def build_text_batch(
    location_prefix: str,
    columns: Mapping[str, Any],
    line_numbers: Sequence[int],
    faults: Sequence[str | None] | None = None,
) -> pa.Table:
    """Return a batch with the text columns, `line` and `fault`.

    Args:
        location_prefix: The text before a line number in an error message, such as "orders.csv, line".
        columns: Lists or Arrow arrays of text, by column name.
        line_numbers: Each row's line or row number, as a list or an Arrow array.
        faults: For each row, the reason why it is unusable, or None.

    Raises:
        InputError: A cell exceeds `MAX_CELL_LENGTH`.
    """
    text_arrays = {
        name: pa.array(cells, pa.string()) if isinstance(cells, list) else cells for name, cells in columns.items()
    }
    line_array = pa.array(line_numbers, pa.int64()) if isinstance(line_numbers, list) else line_numbers
    fault_array = pa.array(faults, pa.string()) if faults else pa.nulls(len(line_numbers), pa.string())
    batch = pa.table({**text_arrays, "line": line_array, "fault": fault_array})
    max_length = limits.MAX_CELL_LENGTH
    for cells in text_arrays.values():
        # Byte lengths are cheaper than character counts, and are an upper bound on them.
        if cells.nbytes > max_length and (pc.max(pc.binary_length(cells)).as_py() or 0) > max_length:
            oversized_lines = batch["line"].filter(pc.greater(pc.utf8_length(cells), max_length))
            if len(oversized_lines):
                raise limits.build_cell_length_error(f"{location_prefix} {oversized_lines[0]}")
    return batch
