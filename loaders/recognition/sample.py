"""The first rows of an input, which confirm or refute what its titles suggest."""

from contextlib import suppress
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from pkgraph.loaders.formats.raw_table import RawTable
from pkgraph.loaders.vocabulary import load_null_words

SAMPLE_ROW_COUNT = 20_000


class Sample:
    """The stripped cells of the first rows of `raw_table`, read on first use. A null word is an empty string."""

    def __init__(self, raw_table: RawTable) -> None:
        self._raw_table = raw_table
        self._cells_by_index: dict[int, list[str]] = {}

    def get_cells(self, index: int) -> list[str]:
        """Return the cell of each row in the column at `index`."""
        if index not in self._cells_by_index:
            texts = self._rows[f"column {index}"].to_pylist() if self._rows else []
            null_words = load_null_words()
            cells = ((text or "").strip() for text in texts)
            self._cells_by_index[index] = ["" if cell in null_words else cell for cell in cells]
        return self._cells_by_index[index]

    def get_values(self, index: int) -> list[str]:
        """Return the non-blank cells of the column at `index`."""
        return list(filter(None, self.get_cells(index)))

    def has_repeats(self, index: int) -> bool:
        """Return whether a value occurs twice in the column at `index`."""
        values = self.get_values(index)
        return len(set(values)) < len(values)

    def list_rows(self, *indices: int) -> list[tuple[str, ...]]:
        """Return the cells at `indices` of the rows in which none of them is blank."""
        return list(filter(all, zip(*map(self.get_cells, indices), strict=True)))

    @cached_property
    def _rows(self) -> pa.Table | None:
        column_indices = {f"column {index}": index for index in range(len(self._raw_table.titles))}
        with suppress(pa.ArrowException):  # an unused column may have a type that has no text form
            for batch in self._raw_table.read_batches(column_indices):
                return batch.filter(pc.is_null(batch["fault"])).slice(0, SAMPLE_ROW_COUNT)
        return None
