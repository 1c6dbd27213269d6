"""JSON Lines, or a small JSON list of objects. Numbers are kept as text, because an id may be a number."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from pkgraph.errors import InputError
from pkgraph.loaders.formats import limits, streams
from pkgraph.loaders.formats.raw_table import BATCH_ROW_COUNT, ColumnIndices, RawTable, build_text_batch

SUFFIXES = (".jsonl", ".ndjson", ".json")
NESTED_BATCH_ROW_COUNT = 5_000

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_json_lines(path: streams.FilePath, encoding: str) -> RawTable:
    """Scan a JSON file for its keys. Rows are read on demand.

    Args:
        path: The file, optionally compressed.
        encoding: The text encoding.

    Raises:
        InputError: The file is empty, is not valid JSON, or exceeds a limit.
    """
    # Writers omit keys whose value is null, so the header is the union of all records' keys.
    merged_record: dict[str, Any] = {}
    for _, record in _read_records(path, encoding):
        merged_record |= record
        limits.check_column_count(str(path), len(merged_record))
    titles = list(merged_record)
    if not titles:
        raise InputError(f"{path}: the file is empty.")
    with streams.open_text(path, encoding) as stream:
        unit = "row" if _is_list_start(stream.readline()) else "line"

    def read_batches(column_indices: ColumnIndices) -> Iterator[pa.Table]:
        for line_numbers, records in _read_chunks(path, encoding, BATCH_ROW_COUNT):
            columns = {
                column: [serialize_cell(record.get(titles[index])) for record in records]
                for column, index in column_indices.items()
            }
            yield build_text_batch(f"{path}, {unit}", columns, line_numbers)

    def read_nested_batches(schema: pa.Schema) -> Iterator[pa.Table]:
        for line_numbers, records in _read_chunks(path, encoding, NESTED_BATCH_ROW_COUNT):
            yield pa.Table.from_pylist(records, schema).append_column("line", pa.array(line_numbers))

    location = f"{path}, {unit} 1"
    return RawTable(
        str(path), location, titles, read_batches, unit, is_typed=True, read_nested_batches=read_nested_batches
    )


def serialize_cell(value: Any) -> str | None:
    """Return a nested value as cell text: list items joined with "|", and any other non-string value as JSON."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list):
        return "|".join(filter(None, map(serialize_cell, value)))
    return json.dumps(value, ensure_ascii=False, default=str)


def _is_list_start(first_line: str) -> bool:
    return first_line.lstrip().startswith("[")


def _read_chunks(
    path: streams.FilePath, encoding: str, row_count: int
) -> Iterator[tuple[list[int], list[dict[str, Any]]]]:
    """Yield the line numbers and the records of up to `row_count` rows at a time."""
    numbered_records = _read_records(path, encoding)
    while chunk := list(islice(numbered_records, row_count)):
        yield [line_number for line_number, _ in chunk], [record for _, record in chunk]


def _read_records(path: streams.FilePath, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    with streams.open_text(path, encoding) as stream:
        for line_number, line in enumerate(stream, 1):
            if line_number == 1 and _is_list_start(line):
                yield from enumerate(_parse_list(path, line + stream.read(limits.MAX_LINE_BYTES)), 1)
                return
            try:
                record = _DECODER.decode(line) if line.strip() else {}
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"{path}, line {line_number}: this is not one complete JSON object, as JSON Lines requires."
                )
            yield line_number, record


def _parse_list(path: streams.FilePath, text: str) -> list[dict[str, Any]]:
    if len(text) > limits.MAX_LINE_BYTES:
        raise InputError(f"{path}: this JSON list is over {limits.MAX_LINE_BYTES:,} characters. Save it as JSON Lines.")
    try:
        records: list[Any] = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not valid JSON: {error.msg}.") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path}: a JSON list must hold one object for each row.")
    return records
