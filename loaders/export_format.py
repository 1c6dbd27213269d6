"""How a platform's export is recognised by its header."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable, normalize_header
from pkgraph.loaders.plain import Source


@dataclass(frozen=True)
class ExportFormat:
    """One kind of file that a platform exports.

    Attributes:
        column_titles: The header titles of each export column, in order of preference.
        required_column_groups: A header matches if it has at least one column of every group.
        read_source: Converts a matching table to a plain table, given the index of each export column.
        is_fallback: Whether the format is tried only after all other formats of all platforms.
    """

    column_titles: Mapping[str, Sequence[str]]
    required_column_groups: Sequence[Sequence[str]]
    read_source: Callable[[RawTable, ColumnIndices], Source]
    is_fallback: bool = False

    @property
    def normalized_titles(self) -> set[str]:
        """The normalized titles of all export columns."""
        return {normalize_header(title) for titles in self.column_titles.values() for title in titles}

    def match_header(self, header_titles: Sequence[str]) -> ColumnIndices | None:
        """Return the index of each export column in `header_titles`, or None if the header does not match."""
        indices_by_title = _index_titles(header_titles)
        column_indices: ColumnIndices = {}
        for column, titles in self.column_titles.items():
            present_titles = [title for title in map(normalize_header, titles) if title in indices_by_title]
            if present_titles:
                column_indices[column] = indices_by_title[present_titles[0]]
        is_match = all(column_indices.keys() & group for group in self.required_column_groups)
        return column_indices if is_match else None


def _index_titles(header_titles: Sequence[str]) -> dict[str, int]:
    """Return the first index of each normalized title, and of both parts of a title of the form `label (key)`."""
    indices_by_title: dict[str, int] = {}
    indices_by_part: dict[str, int] = {}
    for index, title in enumerate(header_titles):
        indices_by_title.setdefault(normalize_header(title), index)
        # Matching the key allows a translated label. A metafield's label is user-defined, so it is ignored.
        label, _, key = normalize("NFKC", title).partition("(")
        for part in [key] if "metafields." in key.lower() else [label, key]:
            indices_by_part.setdefault(normalize_header(part), index)
    return indices_by_part | indices_by_title
