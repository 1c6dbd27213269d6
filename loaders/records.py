"""Row-by-row conversion of a catalog export to a plain table."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable, build_text_batch
from pkgraph.loaders.plain import PRODUCTS, Source, TableSchema

Record = dict[str, Any]  # a row's cells by column name, plus its `line` and `fault`

_UNCATEGORIZED_NAMES = ("uncategorized", "uncategorised")


def read_records(raw_table: RawTable, column_indices: ColumnIndices, export_columns: Iterable[str]) -> list[Record]:
    """Read all rows into memory, because the rows of a catalog refer to each other.

    Args:
        raw_table: The export.
        column_indices: The index of each export column that the file has.
        export_columns: The keys that every record has. A column that the file lacks is an empty string.

    Returns:
        One record per row, with stripped cells.
    """
    empty_record = dict.fromkeys(export_columns, "")
    records = []
    for batch in raw_table.read_batches(column_indices):
        for row in batch.to_pylist():
            cells = {column: _clean_cell(column, row[column] or "") for column in column_indices}
            if not row["fault"] and not any(cells.values()):
                row["fault"] = "empty row"
            records.append(empty_record | row | cells)
    return records


def _clean_cell(column: str, text: str) -> str:
    """Strip whitespace and a spreadsheet's apostrophe before a number."""
    if column == "title":  # an upload repeats the title verbatim
        return text.strip()
    return re.sub(r"^'(?=-?[\d.,]+$)", "", text.strip())


def build_source(
    raw_table: RawTable, rows: list[Record], columns: Iterable[str], schema: TableSchema = PRODUCTS
) -> Source:
    """Return a source of one batch.

    Args:
        raw_table: The export that the rows come from.
        rows: Rows of the plain table, each with its `line` and an optional `fault`.
        columns: The plain columns to include. A key that a row lacks is null.
        schema: The plain table.
    """
    cells = {column: [row.get(column) for row in rows] for column in columns}
    line_numbers = [row["line"] for row in rows]
    faults = [row.get("fault") for row in rows]
    batch = build_text_batch(f"{raw_table.name}, {raw_table.unit}", cells, line_numbers, faults)
    return Source(raw_table, schema, list(cells), iter([batch]))


def select_catalog_columns(dependencies: Mapping[str, Sequence[str]], column_indices: ColumnIndices) -> list[str]:
    """Return the catalog columns that the export provides. A load leaves all other columns unchanged.

    Args:
        dependencies: The export columns from which each catalog column is derived. One of them is sufficient.
        column_indices: The index of each export column that the file has.
    """
    columns = [column for column, export_columns in dependencies.items() if column_indices.keys() & export_columns]
    return ["product_id", *columns]


def format_options(options: Iterable[tuple[str, str]]) -> str:
    """Return an `options` cell such as "Size: M / Color: Red" for (name, value) pairs, skipping empty values."""
    return " / ".join(f"{name}: {value}" if name else value for name, value in options if value)


def format_categories(paths: Iterable[Sequence[str]]) -> str:
    """Return a `category` cell for paths given as lists of levels.

    The first path of the cell is the primary category, so ancestors of other paths move to the end.
    """
    cleaned_paths = [tuple(re.sub("[|>]", "/", level.strip()) for level in path if level.strip()) for path in paths]
    unique_paths = [
        path for path in dict.fromkeys(cleaned_paths) if path and path[0].lower() not in _UNCATEGORIZED_NAMES
    ]
    ancestor_paths = {path for path, next_path in pairwise(sorted(unique_paths)) if next_path[: len(path)] == path}
    unique_paths.sort(key=lambda path: path in ancestor_paths)
    return "|".join(" > ".join(path) for path in unique_paths)


def format_page_links(link_keys: list[str]) -> str:
    """Return the cell of a page link column: `link_keys` as a JSON list."""
    return json.dumps(link_keys, ensure_ascii=False)


def split_barcodes(cell: str) -> Record:
    """Return `barcode` and `other_barcodes` for a cell such as "gtin:00012345678905; A-1"."""
    barcodes = [re.sub(r"(?i)^(gtin|upc|ean|isbn|asin):", "", code.strip()) for code in re.split("[;|]", cell)]
    return {"barcode": barcodes[0], "other_barcodes": "|".join(barcodes[1:])}


def split_escaped_list(cell: str) -> list[str]:
    """Split `cell` at each comma that is not escaped with a backslash."""
    return [value.replace("\\,", ",") for value in re.split(r"(?<!\\),", cell)]
