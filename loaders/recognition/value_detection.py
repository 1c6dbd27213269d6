"""Detecting a plain table's status, event or stock column under a non-standard title.

Ignoring such a column would load views and cancelled orders as purchases, and drafts as available products.
"""

from collections import Counter

import pyarrow.compute as pc

from pkgraph.loaders.formats.raw_table import RawTable
from pkgraph.loaders.plain import TableSchema
from pkgraph.loaders.recognition import advice
from pkgraph.loaders.recognition.header import Header
from pkgraph.loaders.recognition.header_vocabulary import load_roles
from pkgraph.loaders.vocabulary import MEANINGS, find_meaning

MIN_RECOGNISED_SHARE = 0.9  # of the cells of a column whose title is not recognised
MAX_DISTINCT_VALUES = 200


def detect_columns(
    header: Header, table: TableSchema, missing_columns: list[str], unused_indices: list[int]
) -> dict[str, list[int]]:
    """Return the index of each missing column that the file has under another title.

    Args:
        header: The file's header.
        table: Its plain table.
        missing_columns: The columns of `table` that have a `vocabulary_kind`, and are not yet selected.
        unused_indices: The indices of the file's columns that are not yet selected.

    Raises:
        InputError: Several columns match one missing column.
    """
    kinds = {spec.name: spec.vocabulary_kind or "" for spec in table.column_specs}
    detected_indices = {}
    for column in missing_columns:
        role = load_roles(table.name)[column]
        title_matches = [index for index in unused_indices if role.match_title(header.titles[index])]
        matches = _find_matching_indices(header, kinds[column], unused_indices, title_matches)
        if len(matches) > 1:
            raise advice.build_ambiguous_column_error(header, column, matches)
        if matches:
            detected_indices[column] = matches
            unused_indices = [index for index in unused_indices if index not in matches]
    return detected_indices


def _find_matching_indices(header: Header, kind: str, indices: list[int], title_matches: list[int]) -> list[int]:
    """Return the best candidates among `indices`. Recognised values are stronger evidence than a recognised title."""
    value_matches = [
        index
        for index in indices
        if _has_kind_values(kind, Counter(header.sample.get_values(index)), header.titles[index])
    ]
    full_counts = _count_values(header.raw_table, sorted({*title_matches, *value_matches}))
    meanings = {index: {find_meaning(kind, value) for value in counts} for index, counts in full_counts.items()}
    default_meaning = MEANINGS[kind][0]
    non_default_matches = [index for index in meanings if meanings[index] - {default_meaning, None}]
    unknown_value_matches = [index for index in title_matches if None in meanings[index]]
    return non_default_matches or unknown_value_matches or title_matches[:1]


def _has_kind_values(kind: str, counts: Counter[str], title: str) -> bool:
    """Return whether enough of a column's values are non-boolean words of the vocabulary `kind`."""
    if len(counts) > MAX_DISTINCT_VALUES:
        return False
    recognised_count = sum(
        count for value, count in counts.items() if find_meaning(kind, value) and not find_meaning("boolean", value)
    )
    has_status_title = kind.endswith("_status") and "status" in title.lower()
    return recognised_count > 0 and (has_status_title or recognised_count >= MIN_RECOGNISED_SHARE * counts.total())


def _count_values(raw_table: RawTable, indices: list[int]) -> dict[int, Counter[str]]:
    """Count the non-blank values of each column in the whole file."""
    counts: dict[int, Counter[str]] = {index: Counter() for index in indices}
    column_indices = {f"column {index}": index for index in indices}
    entry_limit = MAX_DISTINCT_VALUES + 2  # one blank value, and one more to exceed the limit
    for batch in raw_table.read_batches(column_indices) if indices else ():
        valid_rows = batch.filter(pc.is_null(batch["fault"]))
        for column, index in column_indices.items():
            for entry in pc.value_counts(valid_rows[column])[:entry_limit].to_pylist():
                if value := (entry["values"] or "").strip():
                    counts[index][value] += entry["counts"]
    return counts
