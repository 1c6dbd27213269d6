"""Orders whose number, date, customer or status stand only on their first row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pkgraph.loaders.plain import Source
from pkgraph.loaders.shapes.cell_rules import read_trimmed_cells, set_column
from pkgraph.loaders.vocabulary import build_footer_pattern

FILLED_IDS_MESSAGE = "read each row with blank order cells as a further line of the order above it."

_ORDER_COLUMNS = ("timestamp", "customer_id", "status", "cancelled")


def fill_order_cells(source: Source, has_plain_header: bool) -> Source:
    """Return `source` with the cells of each order's first row copied to the blank cells of its further rows.

    A row with no order id continues the order above only if the first batch shows that the file has this layout.

    Args:
        source: Order lines.
        has_plain_header: Whether the id's title is `session_id`. Such a file is changed only if it has that layout,
            and has a further order column as evidence of it.
    """
    order_columns = [column for column in _ORDER_COLUMNS if column in source.columns]
    if has_plain_header and not order_columns:
        return source

    def fill_batches() -> Iterator[pa.Table]:
        should_fill_ids = None
        last_order_row = None
        for batch in source.batches:
            if should_fill_ids is None and (should_fill_ids := _has_ids_on_first_rows(batch, order_columns)):
                source.messages.append(FILLED_IDS_MESSAGE)
            if has_plain_header and not should_fill_ids:
                yield batch
                continue
            rows = pa.concat_tables([last_order_row, batch]) if last_order_row else batch
            rows = _fill_rows(rows, order_columns, bool(should_fill_ids))
            order_rows = rows.filter(pc.is_valid(rows["session_id"]))
            last_order_row = order_rows.slice(max(len(order_rows) - 1, 0))
            yield rows.slice(len(rows) - len(batch))

    return replace(source, batches=fill_batches())


def _find_further_lines(rows: pa.Table, order_columns: list[str]) -> pa.ChunkedArray:
    """Return whether each row has a product, and has no cell of an order."""
    labels = [read_trimmed_cells(rows, column) for column in ("product_id", "title") if column in rows.column_names]
    is_footer = pc.match_substring_regex(pc.coalesce(*labels), build_footer_pattern())
    is_line = pc.and_(pc.invert(pc.fill_null(is_footer, True)), pc.is_null(rows["fault"]))
    for column in ("session_id", *order_columns):
        is_line = pc.and_(is_line, pc.is_null(read_trimmed_cells(rows, column)))
    return is_line


def _has_ids_on_first_rows(rows: pa.Table, order_columns: list[str]) -> bool:
    """Return whether no order id repeats, and the lines without one lack the order cells that the others have."""
    ids = read_trimmed_cells(rows, "session_id")
    first_rows = rows.filter(pc.is_valid(ids))
    if not 0 < len(first_rows) < len(rows) or pc.count_distinct(ids).as_py() < len(first_rows):
        return False
    has_order_cells = any(read_trimmed_cells(first_rows, name).null_count < len(first_rows) for name in order_columns)
    return (has_order_cells or not order_columns) and bool(pc.any(_find_further_lines(rows, order_columns)).as_py())


def _fill_rows(rows: pa.Table, order_columns: list[str], should_fill_ids: bool) -> pa.Table:
    ids = read_trimmed_cells(rows, "session_id")
    if should_fill_ids:
        ids = pc.if_else(_find_further_lines(rows, order_columns), pc.fill_null_forward(ids), ids)
    rows = set_column(rows, "session_id", ids)
    if not len(rows):
        return rows
    is_first_row = np.append(True, pc.fill_null(pc.not_equal(ids[1:], ids[:-1]), True).to_numpy())
    first_row_indices = np.maximum.accumulate(np.where(is_first_row, np.arange(len(rows)), 0))
    for column in order_columns:
        cells = read_trimmed_cells(rows, column)
        first_cells = cells.take(first_row_indices)
        # A flag below an unflagged first row shows that the column voids single lines, so a blank cell means sold.
        is_line_flag = column == "cancelled" and pc.any(pc.and_(cells.is_valid(), first_cells.is_null())).as_py()
        rows = set_column(rows, column, pc.coalesce(cells, "false" if is_line_flag else first_cells))
    return rows
