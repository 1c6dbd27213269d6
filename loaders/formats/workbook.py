"""Excel and OpenDocument workbooks. Each sheet is a table whose values are converted to text."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from pkgraph.errors import InputError
from pkgraph.loaders.formats import limits, streams
from pkgraph.loaders.formats.raw_table import (
    BATCH_ROW_COUNT,
    HEADER_SEARCH_ROW_COUNT,
    REPEATED_HEADER_FAULT,
    ColumnIndices,
    RawTable,
    TitlePredicate,
    build_text_batch,
    score_header_candidate,
)

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
EXACT_NUMBER_LIMIT = 10**15  # a spreadsheet keeps 15 significant digits
MAX_EMPTY_CELL_COUNT = 5_000_000  # calamine allocates 32 bytes for every cell up to a sheet's furthest value

_STRAY_CELL_ADVICE = "Delete any stray cell far from the table, or save the sheet as CSV."
_CELL_REFERENCE_PATTERN = re.compile(rb'<(?:\w+:)?c\s(?:[^<>]*\s)?r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>')
_SCAN_CHUNK_BYTES = 2**22

_Rows = list[list[Any]]


def read_workbook(path: streams.FilePath, is_known_title: TitlePredicate) -> list[RawTable]:
    """Read a workbook into memory, and return one table per non-empty sheet.

    Args:
        path: The workbook, optionally compressed.
        is_known_title: Returns whether a cell is a title by which a header is recognised.

    Raises:
        InputError: The workbook is malformed, is empty, or exceeds a limit.
    """
    rows_by_sheet = _read_sheets(path)
    if not rows_by_sheet:
        raise InputError(f"{path}: the file is empty.")
    raw_tables = []
    for sheet_name, rows in rows_by_sheet.items():
        name = f"{path}, sheet {sheet_name}" if len(rows_by_sheet) > 1 else str(path)
        first_rows = [list(map(_format_cell, row)) for row in rows[:HEADER_SEARCH_ROW_COUNT]]
        candidates = (row for row in first_rows if any(row))
        titles = max(candidates, key=lambda row: score_header_candidate(row, is_known_title), default=first_rows[0])
        header_index = first_rows.index(titles)
        read_batches = partial(_read_batches, name, rows, header_index)
        raw_tables.append(RawTable(name, f"{name}, row {header_index + 1}", titles, read_batches, "row", is_typed=True))
    return raw_tables


def _read_sheets(path: streams.FilePath) -> dict[str, _Rows]:
    try:
        with streams.open_seekable(path) as stream:
            _check_uncompressed_size(path, stream)
            stream.seek(0)
            with CalamineWorkbook.from_filelike(stream) as workbook:
                rows_by_sheet = {
                    name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                    for name in workbook.sheet_names
                }
    except CalamineError as error:
        message = f"{path}: cannot be read as a workbook: {error}"
        if "limit" in str(error):  # calamine limits the number of cells
            message += f". {_STRAY_CELL_ADVICE}"
        raise InputError(message) from error
    return {name: rows for name, rows in rows_by_sheet.items() if rows}


def _check_uncompressed_size(path: streams.FilePath, stream: IO[bytes]) -> None:
    if not zipfile.is_zipfile(stream):
        return
    with zipfile.ZipFile(stream) as archive:
        byte_count = sum(member.file_size for member in archive.infolist())
    limits.check_compression_ratio(path, streams.get_stored_size(path), byte_count)
    if byte_count > limits.MAX_WORKBOOK_BYTES:
        raise InputError(f"{path}: this unpacks to over {limits.MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            # A cell takes several bytes of XML, so a sheet with more cells than bytes is nearly empty.
            is_sheet = "worksheets/" in member.filename
            if is_sheet and _measure_sheet_area(archive, member) > MAX_EMPTY_CELL_COUNT + member.file_size:
                raise InputError(f"{path}: a sheet spans millions of empty cells. {_STRAY_CELL_ADVICE}")


def _measure_sheet_area(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Return the number of cells from A1 to the last row and the last column of an XLSX sheet that have a value."""
    row_count = 0
    column_names: set[bytes] = set()
    with archive.open(member) as stream:
        tail = b""
        while chunk := stream.read(_SCAN_CHUNK_BYTES):
            if references := _CELL_REFERENCE_PATTERN.findall(tail + chunk):
                names, row_numbers = zip(*references, strict=True)
                column_names.update(names)
                row_count = max(row_count, *map(int, set(row_numbers)))
            tail = chunk[-200:]  # a tag may span two chunks
    column_numbers = (
        sum((letter - ord("@")) * 26**power for power, letter in enumerate(name[::-1])) for name in column_names
    )
    return row_count * max(column_numbers, default=0)


def _read_batches(name: str, rows: _Rows, header_index: int, column_indices: ColumnIndices) -> Iterator[pa.Table]:
    for start_index in range(header_index + 1, len(rows), BATCH_ROW_COUNT):
        batch_rows = rows[start_index : start_index + BATCH_ROW_COUNT]
        row_numbers = list(range(start_index + 1, start_index + len(batch_rows) + 1))
        columns = {}
        for column, index in column_indices.items():
            values = [row[index] for row in batch_rows]
            if column.endswith("_id"):
                _check_ids_exact(name, column, values, row_numbers)
            columns[column] = list(map(_format_cell, values))
        faults = [REPEATED_HEADER_FAULT if row == rows[header_index] else None for row in batch_rows]
        yield build_text_batch(f"{name}, row", columns, row_numbers, faults)


def _check_ids_exact(name: str, column: str, values: list[Any], row_numbers: list[int]) -> None:
    for row_number, value in zip(row_numbers, values, strict=True):
        if isinstance(value, float) and abs(value) >= EXACT_NUMBER_LIMIT:
            raise InputError(
                f"{name}, row {row_number}: {column} is a number too long to be exact. Save the ids as text."
            )


def _format_cell(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
