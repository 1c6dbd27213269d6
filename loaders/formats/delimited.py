"""CSV and TSV files, with any common delimiter and with optional title rows above the header."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from operator import itemgetter

import pyarrow as pa

from pkgraph.errors import InputError
from pkgraph.loaders.formats import streams
from pkgraph.loaders.formats.limits import MAX_CELL_LENGTH
from pkgraph.loaders.formats.raw_table import (
    BATCH_ROW_COUNT,
    HEADER_SEARCH_ROW_COUNT,
    REPEATED_HEADER_FAULT,
    ColumnIndices,
    RawTable,
    TitlePredicate,
    build_text_batch,
    normalize_header,
    score_header_candidate,
)

DELIMITERS = ",;\t|"
CHUNK_ROW_COUNT = 2_000  # small enough that the cells are still in the CPU cache when they are transposed


@dataclass(frozen=True)
class _Header:
    titles: list[str]
    delimiter: str
    last_line_number: int  # a quoted title may span lines


def read_delimited(path: streams.FilePath, encoding: str, is_known_title: TitlePredicate) -> RawTable:
    """Detect the header row and the delimiter of a text file. Rows are read on demand.

    Args:
        path: The file, optionally compressed.
        encoding: The text encoding.
        is_known_title: Returns whether a cell is a title by which a header is recognised.

    Raises:
        InputError: The file is empty or is not text in `encoding`.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    with streams.open_text(path, encoding) as stream:
        first_lines = [line[:MAX_CELL_LENGTH] for line in islice(stream, HEADER_SEARCH_ROW_COUNT)]
    candidates = list(_parse_header_candidates(first_lines))
    if not candidates:
        raise InputError(f"{path}: the file is empty.")
    header = max(candidates, key=lambda candidate: score_header_candidate(candidate.titles, is_known_title))
    if "\0" in first_lines[header.last_line_number - 1].strip("\0\r\n"):  # UTF-16 without a BOM, or binary data
        raise streams.build_encoding_error(path, header.last_line_number, encoding)

    def read_batches(column_indices: ColumnIndices) -> Iterator[pa.Table]:
        chunks = _read_chunks(path, encoding, header, column_indices)
        while batch_chunks := list(islice(chunks, BATCH_ROW_COUNT // CHUNK_ROW_COUNT)):
            yield pa.concat_tables(batch_chunks)

    location = f"{path}, line {header.last_line_number}"
    return RawTable(str(path), location, header.titles, read_batches, is_decimal_point_likely=header.delimiter != ";")


def _parse_header_candidates(lines: list[str]) -> Iterator[_Header]:
    """Yield the row that starts on each line, parsed with each delimiter."""
    for line_index, delimiter in product(range(len(lines)), DELIMITERS):
        reader = csv.reader(lines[line_index:], delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            if lines[line_index].strip() and (cells := next(reader)):
                yield _Header(cells, delimiter, line_index + reader.line_num)


def _read_chunks(
    path: streams.FilePath, encoding: str, header: _Header, column_indices: ColumnIndices
) -> Iterator[pa.Table]:
    titles = header.titles
    column_count = len(titles)
    select_cells = itemgetter(*column_indices.values(), 0)  # the extra index guarantees a tuple for a single column
    stride = len(column_indices) + 1
    is_query_list = list(map(normalize_header, titles)) == ["query"]  # queries may contain unquoted delimiters
    first_data_line = header.last_line_number + 1
    with streams.open_text(path, encoding) as stream:
        data_lines = islice(stream, header.last_line_number, None)
        # In a single-column file, leading spaces follow no delimiter, so they are part of the cell.
        reader = csv.reader(data_lines, delimiter=header.delimiter, strict=True, skipinitialspace=column_count > 1)
        line_number = first_data_line  # of the next row's first line; a quoted cell may span lines
        while True:
            cells: list[str] = []
            line_numbers: list[int] = []
            faults: list[str | None] = []
            try:
                for row in islice(reader, CHUNK_ROW_COUNT):
                    fault = None
                    if len(row) != column_count or (row == titles and column_count > 1):
                        row = [header.delimiter.join(row)] if is_query_list else row
                        fault = _find_row_fault(row, titles)
                        row += [""] * (column_count - len(row))
                    cells += select_cells(row)
                    line_numbers.append(line_number)
                    faults.append(fault)
                    line_number = first_data_line + reader.line_num
            except csv.Error as error:
                cause = f"a cell is over {MAX_CELL_LENGTH:,} characters, or " if "limit" in str(error) else ""
                raise InputError(
                    f'{path}, line {line_number}: {cause}a quote (") opens and does not close at the end of its cell.'
                ) from error
            if not line_numbers:
                return
            columns = {column: cells[offset::stride] for offset, column in enumerate(column_indices)}
            yield build_text_batch(f"{path}, line", columns, line_numbers, faults)


def _find_row_fault(row: list[str], titles: list[str]) -> str | None:
    """Return the fault of an irregular row. Trailing empty cells, which spreadsheets add and drop, are valid."""
    if row == titles:
        return REPEATED_HEADER_FAULT
    if "".join(row[len(titles) :]).strip():
        return "has more cells than the header"
    if len(row) == 1 and len(titles) > 1 and row[0].strip():
        return "has only one cell"
    return None
