"""One order on each row: its products are a list in one cell, or are in numbered columns."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256

import pyarrow as pa

from pkgraph.loaders.formats.basket_lines import ITEM_SEPARATOR
from pkgraph.loaders.plain import Source
from pkgraph.loaders.shapes.cell_rules import list_role_columns

_SEPARATORS = (ITEM_SEPARATOR, "|", "\n", ";", ",")  # in order of preference


def find_separator(cells: list[str]) -> str:
    """Return the separator of the lists in `cells`."""
    text = "".join(cells)
    return next((separator for separator in _SEPARATORS if separator in text), _SEPARATORS[-1])


def split_basket(cell: str, separator: str) -> list[str]:
    """Return the items of a list such as "A, B" or "['A', 'B']"."""
    is_literal = cell.startswith("[") and cell.endswith("]")
    items = [item.strip(" \"'") for item in cell[1:-1].split(",")] if is_literal else cell.split(separator)
    return [item.strip() for item in items if item.strip()]


def expand_baskets(source: Source, separator: str | None) -> Source:
    """Return `source` with one row for each product, and with a `session_id` if it has none.

    Args:
        source: Events with one or more `basket` columns.
        separator: The separator within a cell, or None if each cell is one product.
    """
    basket_columns = list_role_columns(source.columns, "basket")
    has_ids = "session_id" in source.columns

    def expand_batches() -> Iterator[pa.Table]:
        # An id is the digest of all baskets so far, so a file that has grown repeats its ids and another file does not.
        digest = sha256()
        for batch in source.batches:
            row_indices, product_ids, session_ids = [], [], []
            for row_index, cells in enumerate(zip(*(batch[name].to_pylist() for name in basket_columns), strict=True)):
                items = [item for cell in cells for item in split_basket(cell or "", separator or ITEM_SEPARATOR)]
                if items:
                    digest.update(repr(items).encode())
                product_ids += items or [""]
                row_indices += [row_index] * max(len(items), 1)
                session_ids += [f"basket {digest.hexdigest()[:32]}"] * len(items) or [""]
            batch = batch.take(pa.array(row_indices, pa.int64()))
            batch = batch.append_column("product_id", pa.array(product_ids, pa.string()))
            yield batch if has_ids else batch.append_column("session_id", pa.array(session_ids, pa.string()))

    source.messages.append(f"read each {source.unit} as one order, with all of its products.")
    columns = list(dict.fromkeys([*source.columns, "session_id", "product_id"]))
    return replace(source, columns=columns, batches=expand_batches())
