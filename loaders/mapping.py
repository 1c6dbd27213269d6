"""The `--map COLUMN=TITLE` option: assigning a file's columns, and remembering the assignment for its header."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from pkgraph.errors import InputError
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable, is_data_row, normalize_header

MAX_DISPLAYED_TITLE_COUNT = 80
MAX_DISPLAYED_TITLE_LENGTH = 40


@dataclass
class ColumnMappings:
    """The column mappings of one command.

    Attributes:
        explicit_pairs: The (column, title) pairs of the `--map` options. An empty title ignores the column.
        saved_mappings: The title of each column, by header signature. `attach_mapping` adds entries.
        has_multiple_inputs: Whether the command has more than one input.
        kept_names: The titles of the catalog columns to keep as properties.
        catalog_tables: The catalogs that have been opened.
    """

    explicit_pairs: Sequence[tuple[str, str]] = ()
    saved_mappings: dict[str, dict[str, str]] = field(default_factory=dict)
    has_multiple_inputs: bool = False
    kept_names: Sequence[str] = ()
    catalog_tables: list[RawTable] = field(default_factory=list)
    _used_pairs: set[tuple[str, str]] = field(default_factory=set)
    _last_table: RawTable | None = None

    @property
    def normalized_titles(self) -> set[str]:
        """The normalized titles by which a mapped header row is recognised."""
        explicit_titles = {normalize_header(title) for _, title in self.explicit_pairs}
        return explicit_titles.union(*(signature.split("|") for signature in self.saved_mappings))

    def attach_mapping(self, raw_table: RawTable, should_skip_explicit_pairs: bool) -> RawTable:
        """Combine the saved mapping of the table's header with the matching explicit pairs, and save the result.

        Args:
            raw_table: The input.
            should_skip_explicit_pairs: Apply only those explicit pairs that ignore a column.

        Returns:
            The table with the result as its `mapped_titles`.
        """
        self._last_table = raw_table
        titles = set(map(normalize_header, raw_table.titles)) - {""}
        header_signature = "|".join(sorted(titles))
        matching_pairs = [
            (column, title)
            for column, title in self.explicit_pairs
            if not title or (normalize_header(title) in titles and not should_skip_explicit_pairs)
        ]
        self._used_pairs.update(matching_pairs)
        mapped_titles = self.saved_mappings.get(header_signature, {}) | dict(matching_pairs)
        if matching_pairs:
            self.saved_mappings[header_signature] = mapped_titles
        return replace(raw_table, mapped_titles=mapped_titles)

    def check_all_pairs_used(self) -> None:
        """Raise `InputError` if an explicit pair matched no input."""
        unused_pairs = [pair for pair in self.explicit_pairs if pair not in self._used_pairs]
        if not unused_pairs:
            return
        column, title = unused_pairs[0]
        message = f"--map {column}={title} fits none of these files."
        if self._last_table:
            message += f" {self._last_table.name}: {describe_header(self._last_table.titles)}"
        if self.has_multiple_inputs:
            message += " A file that is recognised without a --map takes one only when it is loaded alone."
        raise InputError(message)

    def check_kept_columns(self, names: Sequence[str]) -> None:
        """Raise `InputError` if one of the `--keep-column` options `names` is a title of no catalog."""
        titles = {normalize_header(title) for table in self.catalog_tables for title in table.titles} - {""}
        for name in names:
            if normalize_header(name) not in titles:
                headers = "".join(
                    f" {table.name}: {describe_header(table.titles)}" for table in self.catalog_tables[:1]
                )
                raise InputError(f"--keep-column {name}: no catalog among these files has this column.{headers}")


def rename_mapped_columns(raw_table: RawTable) -> RawTable:
    """Append each mapped column to the header, and blank its source title and any title that conflicts with it."""
    titles_by_column = {column: title for column, title in raw_table.mapped_titles.items() if title}
    normalized_titles = list(map(normalize_header, raw_table.titles))
    replaced_titles = set(map(normalize_header, [*titles_by_column, *titles_by_column.values()]))
    remaining_titles = ["" if normalize_header(title) in replaced_titles else title for title in raw_table.titles]
    source_indices = list(range(len(remaining_titles)))
    source_indices += [normalized_titles.index(normalize_header(title)) for title in titles_by_column.values()]

    def read_batches(column_indices: ColumnIndices) -> Iterator[pa.Table]:
        return raw_table.read_batches({column: source_indices[index] for column, index in column_indices.items()})

    return replace(raw_table, titles=[*remaining_titles, *titles_by_column], read_batches=read_batches)


def describe_header(titles: Sequence[str]) -> str:
    """Return a sentence that lists `titles`, unless they contain data that must not be logged."""
    if is_data_row(titles):
        return "The row holds numbers or contact details, so it is not shown. Does the file lack a header?"
    displayed_titles = [title.strip()[:MAX_DISPLAYED_TITLE_LENGTH] for title in titles[:MAX_DISPLAYED_TITLE_COUNT]]
    return f"Its columns are {', '.join(filter(None, displayed_titles))}."
