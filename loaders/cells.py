"""Detecting and reversing the changes that spreadsheets and other programs make to cells."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from pkgraph.errors import InputError
from pkgraph.loaders.plain import Source
from pkgraph.loaders.vocabulary import find_meaning, load_null_words
from pkgraph.text import normalize_unicode

SCIENTIFIC_NOTATION_PATTERN = r"^\d([.,]\d+)?E\+\d\d$"  # a spreadsheet saves 4006381333931 as 4.00638E+12

# The columns in which a null word such as #N/A is a blank cell. In an id, it is text.
_NULLABLE_COLUMNS = frozenset(
    {
        "title",
        "description",
        "brand",
        "category",
        "tags",
        "sku",
        "barcode",
        "alternate_key",
        "options",
        "url",
        "image_url",
        "language",
        "translation_group",
        "price",
        "cost",
    }
)


def strip_zero_fraction(cell: str) -> str:
    """Return "12" for an integer id or code that was saved as "12.0". Other cells are unchanged."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)


def is_false_value(cell: str) -> bool:
    """Return whether `cell` means false in one of the supported languages."""
    return find_meaning("boolean", cell) == "no"


def is_true_value(cell: str) -> bool:
    """Return whether `cell` means true in one of the supported languages."""
    return find_meaning("boolean", cell) == "yes"


def sum_quantities(cells: list[str]) -> str:
    """Sum the stock of several locations, with negative and "not stocked" as 0. Other text is returned as it is."""
    quantities = ["0" if find_meaning("in_stock", cell) == "sold-out" else cell for cell in cells if cell]
    quantities = list(map(strip_zero_fraction, quantities))
    if non_numeric_cells := [cell for cell in quantities if not re.fullmatch(r"-?\d+", cell)]:
        return non_numeric_cells[0]
    return str(sum(max(int(cell), 0) for cell in quantities)) if quantities else ""


def normalize_cells(source: Source) -> Source:
    """Return `source` with its prose columns in Unicode NFC, and without null words. Ids are never changed.

    Iterating over the returned batches raises `InputError` if a spreadsheet has rounded an id.
    """
    prose_columns = [spec.name for spec in source.table.column_specs if spec.is_prose and spec.name in source.columns]

    def normalize_batches() -> Iterator[pa.Table]:
        for batch in source.batches:
            if not source.raw_table.is_typed:
                _check_ids_not_rounded(source, batch)
            for column in prose_columns:
                texts = pa.array([text and normalize_unicode(text) for text in batch[column].to_pylist()], pa.string())
                batch = batch.set_column(batch.column_names.index(column), column, texts)
            for column in _NULLABLE_COLUMNS.intersection(source.columns):
                is_null_word = pc.is_in(pc.utf8_trim_whitespace(batch[column]), pa.array(load_null_words()))
                batch = batch.set_column(
                    batch.column_names.index(column), column, pc.if_else(is_null_word, None, batch[column])
                )
            yield batch

    return replace(source, batches=normalize_batches())


def _check_ids_not_rounded(source: Source, batch: pa.Table) -> None:
    """Raise if an id is in scientific notation, which would merge distinct products, orders or customers."""
    # A line that has a product name can be resolved without these ids.
    exempt_columns = ("order_id", "product_id") if "product_name" in source.columns else ()
    for column in source.columns:
        if not column.endswith(("_id", "alias")) or column in exempt_columns:
            continue
        ids = batch[column].cast(pa.string())
        if not pc.any(pc.match_substring(ids, "E+")).as_py():  # much faster than the regular expression
            continue
        row_index = pc.index(pc.match_substring_regex(ids, SCIENTIFIC_NOTATION_PATTERN), True).as_py()
        if row_index >= 0:
            raise InputError(
                f"{source.name}, {source.unit} {batch['line'][row_index]}: a spreadsheet has rounded the {column} to "
                f"{ids[row_index]}. Export the file again, and load it without saving it in a spreadsheet."
            )
