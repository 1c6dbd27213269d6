"""Rules that compute a plain column from other cells of the same row, such as a status from a flag."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from pkgraph.loaders.cells import is_false_value, is_true_value, strip_zero_fraction, sum_quantities
from pkgraph.loaders.plain import Source
from pkgraph.loaders.vocabulary import find_meaning, load_null_words


def get_column_name(role: str, position: int) -> str:
    """Return the batch column for the file column at `position` among those of `role`."""
    return f"{role} {position}" if position else role


def list_role_columns(columns: Sequence[str], role: str) -> list[str]:
    """Return those of the batch's `columns` that belong to `role`."""
    return [column for column in columns if column.partition(" ")[0] == role]


def read_trimmed_cells(batch: pa.Table, column: str) -> pa.ChunkedArray:
    """Return a column of `batch` without surrounding whitespace, and with null for a blank cell."""
    cells = pc.utf8_trim_whitespace(batch[column].cast(pa.string()))
    return pc.if_else(pc.equal(cells, ""), None, cells)


def set_column(batch: pa.Table, column: str, cells: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return `batch` with `cells` as its new or replaced `column`."""
    if column in batch.column_names:
        return batch.set_column(batch.column_names.index(column), column, cells)
    return batch.append_column(column, cells)


def apply_replacements(source: Source, replacements: Mapping[str, Mapping[str, str]]) -> Source:
    """Return `source` with a profile's `replacements` of patterns applied to the cells of each role."""

    def replace_cells(batch: pa.Table) -> pa.Table:
        for role in replacements.keys() & source.columns:
            cells = read_trimmed_cells(batch, role)
            for pattern, replacement in replacements[role].items():
                cells = pc.replace_substring_regex(cells, pattern, replacement)
            batch = set_column(batch, role, cells)
        return batch

    return replace(source, batches=map(replace_cells, source.batches))


def join_date_and_time(source: Source) -> Source:
    """Return events with `time_of_day` appended to each `timestamp` that is a date without a time."""

    def join_cells(batch: pa.Table) -> pa.Table:
        dates = read_trimmed_cells(batch, "timestamp")
        days = pc.replace_substring_regex(dates, r"[ T]00:00:00(\.0+)?$", "")
        is_day = pc.match_substring_regex(days, r"^[^:]*[-./ ][^:]*[-./ ][^:]*$")
        times = pc.binary_join_element_wise(days, read_trimmed_cells(batch, "time_of_day"), " ")
        return set_column(batch, "timestamp", pc.coalesce(pc.if_else(is_day, times, None), dates))

    return replace(source, batches=map(join_cells, source.batches)) if "time_of_day" in source.columns else source


def apply_event_rules(source: Source) -> Source:
    """Return events with `cancelled` as their status, without refunded units, and with `line_total` as their price."""
    source = _compute_column(source, "status", ["cancelled"], _apply_cancellation)
    source = _compute_column(source, "quantity", ["refunded_quantity"], _subtract_refund)
    if "line_total" not in source.columns:
        return source
    batches = (batch.append_column("price", batch["line_total"]) for batch in source.batches)
    return replace(source, columns=[*source.columns, "price"], batches=batches, has_line_totals=True)


def apply_catalog_rules(source: Source) -> Source:
    """Return a catalog with its flags, subcategories and per-location quantities folded into the plain columns."""
    if location_columns := list_role_columns(source.columns, "in_stock")[1:]:
        source = _compute_column(source, "in_stock", location_columns, lambda *cells: sum_quantities(list(cells)))
    rules: list[tuple[str, str, Callable[[str, str], str]]] = [
        ("in_stock", "tracking", lambda stock, tracking: "" if get_tracking_level(tracking) == "none" else stock),
        ("in_stock", "is_sold_out", lambda stock, flag: "sold out" if is_true_value(flag) else stock),
        ("status", "is_purchasable", lambda status, flag: "not for sale" if is_false_value(flag) else status),
        ("status", "is_inactive", lambda status, flag: "archived" if is_true_value(flag) else status),
        ("category", "subcategory", _join_category_levels),
        ("sale_price", "sale_price", lambda price, _: price if re.search("[1-9]", price) else ""),  # 0 means no sale
        ("sale_price", "is_discounted", lambda price, flag: "" if is_false_value(flag) else price),
    ]
    for column, input_column, compute_cell in rules:
        source = _compute_column(source, column, [input_column], compute_cell)
    return source


def fill_missing_ids(source: Source) -> Source:
    """Return a catalog in which a product that has no id is identified by its SKU or its title."""

    def fill_ids(batch: pa.Table) -> pa.Table:
        keys = [read_trimmed_cells(batch, name) for name in ("product_id", "sku", "title") if name in source.columns]
        return set_column(batch, "product_id", pc.coalesce(*keys))

    return replace(source, batches=map(fill_ids, source.batches))


def get_tracking_level(cell: str) -> str | None:
    """Return whether stock is tracked for "none", for the "product" or for each "variant", or None if unknown."""
    return "none" if is_false_value(cell) else find_meaning("tracking", cell)


def _subtract_refund(quantity: str, refunded_quantity: str) -> str:
    """Return the units that were kept. Exports write a refunded quantity with either sign."""
    units, refunded_units = strip_zero_fraction(quantity), strip_zero_fraction(refunded_quantity).removeprefix("-")
    return str(int(units) - int(refunded_units)) if units.isdecimal() and refunded_units.isdecimal() else quantity


def _join_category_levels(*levels: str) -> str:
    return " > ".join(level for level in levels if level and level not in load_null_words())


def _apply_cancellation(status: str, flag: str) -> str:
    if is_false_value(flag) or flag.startswith("0000"):
        return status or "sold"
    return status if not flag or flag in load_null_words() else "cancelled"


def _compute_column(source: Source, column: str, input_columns: list[str], compute_cell: Callable[..., str]) -> Source:
    """Set `column` to `compute_cell` of its own cell and those of `input_columns`, if the source has these."""
    if not set(input_columns) <= set(source.columns):
        return source

    def compute_batches() -> Iterator[pa.Table]:
        for batch in source.batches:
            arguments = [
                read_trimmed_cells(batch, name).fill_null("").to_pylist()
                if name in source.columns
                else [""] * len(batch)
                for name in (column, *input_columns)
            ]
            yield set_column(batch, column, pa.array(map(cache(compute_cell), *arguments), pa.string()))

    return replace(source, columns=list(dict.fromkeys([*source.columns, column])), batches=compute_batches())
