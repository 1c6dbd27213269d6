"""The `--keep-column` option: reading further catalog columns, whichever reader converts the file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable, normalize_header
from pkgraph.loaders.plain import Source


def find_kept_columns(raw_table: RawTable, names: Sequence[str]) -> ColumnIndices:
    """Return the index of each of `names` that is a title of `raw_table`."""
    titles = list(map(normalize_header, raw_table.titles))
    return {name: titles.index(normalize_header(name)) for name in names if normalize_header(name) in titles}


def add_kept_columns(source: Source, raw_table: RawTable, kept_indices: ColumnIndices) -> Source:
    """Return `source` with the column `kept_columns`: a JSON object of the kept cells of each row's line.

    Args:
        source: A catalog.
        raw_table: The table that it is read from, with its original header.
        kept_indices: The index of each kept column, by the name of its property.
    """
    # A kept column may be named "line" or "fault", so it is read under its index.
    column_indices = {f"column {index}": index for index in kept_indices.values()}

    def read_batches() -> Iterator[pa.Table]:
        documents_by_line = {}
        for batch in raw_table.read_batches(column_indices):
            for row in batch.to_pylist():
                cells = {name: (row[f"column {index}"] or "").strip() or None for name, index in kept_indices.items()}
                documents_by_line[row["line"]] = json.dumps(cells, ensure_ascii=False)
        for batch in source.batches:
            documents = [documents_by_line[line] for line in batch["line"].to_pylist()]
            yield batch.append_column("kept_columns", pa.array(documents, pa.string()))

    kept_titles = {raw_table.titles[index] for index in kept_indices.values()}
    return replace(
        source,
        columns=[*source.columns, "kept_columns"],
        batches=read_batches(),
        ignored_titles=[title for title in source.ignored_titles if title not in kept_titles],
    )
