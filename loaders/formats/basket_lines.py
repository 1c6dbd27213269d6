"""Text files with no header and one basket on each line, such as `oats,milk,honey`."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa

from pkgraph.errors import InputError
from pkgraph.loaders.formats import streams
from pkgraph.loaders.formats.delimited import DELIMITERS
from pkgraph.loaders.formats.raw_table import (
    BATCH_ROW_COUNT,
    HEADER_SEARCH_ROW_COUNT,
    ColumnIndices,
    RawTable,
    build_text_batch,
    normalize_header,
)
from pkgraph.personal_data import has_personal_data

BASKET_TITLE = "basket"  # as the first line, it declares this format
ITEM_SEPARATOR = "\x1f"  # follows each item in the table's only column
SAMPLE_CHARACTER_COUNT = 200_000
MAX_COMMON_SIZE_SHARE = 0.8  # of the baskets that may have one size; the rows of a table all do
MIN_MOVING_SHARE = 0.25  # of the first items that are also a later item of some basket; those of a table never are


def read_basket_lines(path: streams.FilePath, encoding: str) -> RawTable | None:
    """Return a table with the one column `basket`, or None if the file is not evidently a list of baskets."""
    with streams.open_text(path, encoding) as stream:
        lines = stream.readlines(SAMPLE_CHARACTER_COUNT)
    text = "".join(lines)
    delimiter = " " if "".join(text.split()).isdigit() else max(DELIMITERS, key=text.count)
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    except csv.Error:
        return None
    is_declared = normalize_header(lines[0]) == BASKET_TITLE
    has_position_header = len(rows[0]) > 2 and rows[0] == list(map(str, range(len(rows[0]))))  # as pandas writes
    header_line_count = int(is_declared or has_position_header)
    if not is_declared and not _are_basket_rows(rows[header_line_count:]):
        return None

    def read_batches(column_indices: ColumnIndices) -> Iterator[pa.Table]:
        numbered_cells = islice(_read_cells(path, encoding, delimiter), header_line_count, None)
        while chunk := list(islice(numbered_cells, BATCH_ROW_COUNT)):
            columns = {column: [cell for _, cell in chunk] for column in column_indices}
            yield build_text_batch(f"{path}, line", columns, [line_number for line_number, _ in chunk])

    return RawTable(str(path), f"{path}, line 1", [BASKET_TITLE], read_batches)


def is_basket_list(baskets: Sequence[Sequence[str]]) -> bool:
    """Return whether non-empty `baskets` vary in size and in their items' positions, unlike the rows of a table."""
    if not baskets or max(Counter(map(len, baskets)).values()) > MAX_COMMON_SIZE_SHARE * len(baskets):
        return False
    first_items = [basket[0] for basket in baskets if basket]
    later_items = {item for basket in baskets for item in basket[1:]}
    numbers = [int(item) for item in first_items if item.isdecimal() and len(item) < 20]
    is_counter = len(numbers) >= len(first_items) - 1 and numbers == sorted(numbers)
    return not is_counter and sum(item in later_items for item in first_items) >= MIN_MOVING_SHARE * len(first_items)


def _are_basket_rows(rows: list[list[str]]) -> bool:
    baskets = [list(filter(None, row)) for row in rows]
    has_gaps = any(row[: len(basket)] != basket for row, basket in zip(rows, baskets, strict=True))
    items = (item for basket in baskets[:HEADER_SEARCH_ROW_COUNT] for item in basket)
    return not has_gaps and is_basket_list(list(filter(None, baskets))) and not any(map(has_personal_data, items))


def _read_cells(path: streams.FilePath, encoding: str, delimiter: str) -> Iterator[tuple[int, str]]:
    with streams.open_text(path, encoding) as stream:
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                yield reader.line_num, "".join(item + ITEM_SEPARATOR for item in row)
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: this is not valid CSV: {error}.") from error
