"""The parser for each type of cell, and the reporting of cells that cannot be parsed."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pkgraph.errors import InputError
from pkgraph.ingest.staging import cell_parsers
from pkgraph.ingest.staging.format_detection import ParseOptions, detect_decimal_mark
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.column_spec import CellType, Column
from pkgraph.loaders.plain import Source
from pkgraph.loaders.vocabulary import MEANINGS
from pkgraph.personal_data import has_personal_data
from pkgraph.progress import format_count
from pkgraph.relations import RELATIONS
from pkgraph.text import CATEGORY_LIMITS_DESCRIPTION

MAX_REPORTED_VALUES = 12
MAX_REPORTED_LENGTH = 100  # characters of a value


@dataclass(frozen=True)
class ColumnParser:
    """The parser of one column.

    A cell that cannot be parsed stops the load if the column has a `vocabulary_kind`. Otherwise, it becomes NULL in a
    catalog, and its row is skipped in any other table.

    Attributes:
        parse_cell: Returns the value of a cell, or raises ValueError.
        failure: Completes the sentence "The column ..." for such a cell.
    """

    parse_cell: Callable[[str], Any]
    failure: str = ""

    def parse_cells(self, cells: list[str]) -> list[tuple[str, Any]]:
        """Return the text and the value of each of `cells` that can be parsed."""
        pairs = []
        for text in cells:
            with suppress(ValueError):
                pairs.append((text, self.parse_cell(text)))
        return pairs


def build_column_parser(
    workspace: Workspace, source: Source, column: Column, options: ParseOptions
) -> ColumnParser | None:
    """Return the parser for a column of the table `raw`.

    Args:
        workspace: Holds the table `raw`.
        source: The input that `raw` was read from.
        column: The column's specification.
        options: The decimal mark and the vocabulary.

    Returns:
        The parser, or None for text and timestamps, which SQL handles.

    Raises:
        InputError: The column's decimal mark is ambiguous.
    """
    vocabulary_kind = column.vocabulary_kind or ""
    match column.cell_type:
        case CellType.NUMBER:
            decimal_mark = detect_decimal_mark(workspace, source, column.name, options)
            return ColumnParser(partial(cell_parsers.parse_number, decimal_mark=decimal_mark), "is not a number")
        case CellType.INTEGER:
            decimal_mark = detect_decimal_mark(workspace, source, column.name, options)
            return ColumnParser(partial(cell_parsers.parse_integer, decimal_mark=decimal_mark), "is not an integer")
        case CellType.BOOLEAN:
            return ColumnParser(cell_parsers.parse_boolean, "is not yes or no")
        case CellType.TAG_LIST:
            return ColumnParser(cell_parsers.split_tags)
        case CellType.CODE_LIST:
            return ColumnParser(partial(cell_parsers.split_list, "|"))
        case CellType.CATEGORY:
            return ColumnParser(cell_parsers.parse_category, f"is {CATEGORY_LIMITS_DESCRIPTION}")
        case CellType.RELATION:
            return ColumnParser(cell_parsers.parse_relation, f"is not one of {', '.join(RELATIONS)}")
        case CellType.EVENT:
            return ColumnParser(partial(options.vocabulary.get_meaning, vocabulary_kind))
        case CellType.STATUS:
            return ColumnParser(partial(cell_parsers.parse_status, options.vocabulary, vocabulary_kind))
        case CellType.STOCK_FLAG:
            return ColumnParser(partial(cell_parsers.parse_in_stock, options.vocabulary))
    return None


def reject_unknown_values(workspace: Workspace, source: Source, column: Column, cells_sql: str) -> None:
    """Stop the load if a column has values that the vocabulary lacks.

    Args:
        workspace: The workspace in which `cells_sql` runs.
        source: The input, for the message.
        column: A column that has a `vocabulary_kind`.
        cells_sql: A query for the `text` and the `line` of each cell that could not be parsed.

    Raises:
        InputError: `cells_sql` has a row. The message suggests `--meaning` options.
    """
    value_rows = workspace.fetch_rows(
        f"SELECT text, count(*) AS row_count, min(line) FROM ({cells_sql}) GROUP BY text ORDER BY row_count DESC, text"
    )
    if not value_rows:
        return
    cell_count = sum(row_count for _, row_count, _ in value_rows)
    # Free text may be personal, so it is never quoted.
    is_free_text = len(value_rows) > MAX_REPORTED_VALUES and len(value_rows) > cell_count / 2
    quotable_rows = [
        (text, row_count, line)
        for text, row_count, line in value_rows
        if not is_free_text and len(text) <= MAX_REPORTED_LENGTH and not has_personal_data(text)
    ]
    if not (reported_rows := quotable_rows[:MAX_REPORTED_VALUES]):
        raise InputError(
            f"{source.name}: the column {column.name} holds free text. Rename it if it is not the {column.name}."
        )
    value_list = ", ".join(
        f"{text!r} ({format_count(row_count, 'row')}, from {source.unit} {line})"
        for text, row_count, line in reported_rows
    )
    if len(value_rows) > len(reported_rows):
        value_list += f" and {len(value_rows) - len(reported_rows):,} more"
    meanings = MEANINGS[column.vocabulary_kind or ""]
    example_options = " ".join(f"--meaning {shlex.quote(f'{text}={meanings[1]}')}" for text, _, _ in reported_rows)
    raise InputError(
        f"{source.name}: unknown {column.name} {value_list}. Nothing was loaded. Give each value one of the meanings "
        f"{', '.join(meanings)}, which the home remembers. For example, add {example_options}"
    )


def report_nulled_cells(workspace: Workspace, source: Source, reason: str, cells_sql: str) -> None:
    """Add a message to `source` that counts the catalog cells that `cells_sql` selects, with the `reason`."""
    ((cell_count, first_line),) = workspace.fetch_rows(f"SELECT count(*), min(line) FROM ({cells_sql})")
    if cell_count:
        source.messages.append(
            f"left {format_count(cell_count, 'cell')} blank, from {source.unit} {first_line}, whose {reason}. "
            "Their rows are used."
        )
