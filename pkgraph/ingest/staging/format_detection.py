"""Detection of the decimal mark and the date order of a column of the table `raw`. Neither is ever guessed."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pkgraph.errors import InputError
from pkgraph.ingest.staging.cell_parsers import parse_numbers
from pkgraph.ingest.staging.timestamps import NUMERIC_DATE, DateOrder, build_microseconds_sql
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.plain import Source
from pkgraph.loaders.vocabulary import Vocabulary

_DECIMAL_MARKS_BY_OPTION = {"point": ".", "comma": ",", None: None}
_MAX_QUOTED_LENGTH = 30  # characters of a cell in an error message


@dataclass(frozen=True)
class ParseOptions:
    """The conventions of a file that its content cannot determine.

    Attributes:
        encoding: The text encoding.
        decimal: The decimal mark, or None to detect it.
        date_order: The order of day and month, or None to detect it.
        vocabulary: The meanings of status, event and stock values.
    """

    encoding: str = "utf-8"
    decimal: Literal["point", "comma"] | None = None
    date_order: DateOrder | None = None
    vocabulary: Vocabulary = field(default_factory=Vocabulary)


def list_distinct_cells(workspace: Workspace, column: str) -> list[str]:
    """Return the distinct non-null values of `column` in the rows that have no fault."""
    return workspace.fetch_column(f"SELECT DISTINCT {column} FROM raw WHERE {column} IS NOT NULL AND fault IS NULL")


def detect_decimal_mark(workspace: Workspace, source: Source, column: str, options: ParseOptions) -> str:
    """Return the decimal mark, "." or ",", under which more of a column parses.

    Args:
        workspace: Holds the table `raw`.
        source: The input that `raw` was read from.
        column: The name of a numeric column.
        options: Its `decimal` overrides detection, except in a format with typed numbers, where it breaks ties.

    Raises:
        InputError: The column is ambiguous, and `options.decimal` is None.
    """
    explicit_mark = _DECIMAL_MARKS_BY_OPTION.get(options.decimal)
    if explicit_mark and not source.raw_table.is_typed:
        return explicit_mark
    cells = list_distinct_cells(workspace, column)
    point_values = parse_numbers(cells, ".")
    comma_values = parse_numbers(cells, ",")
    ambiguous_cells = [text for text, value in point_values.items() if comma_values.get(text, value) != value]
    point_only_cells = point_values.keys() - comma_values.keys()
    comma_only_cells = comma_values.keys() - point_values.keys()
    is_point_likely = source.raw_table.is_decimal_point_likely and not any("," in text for text in ambiguous_cells)
    if point_only_cells and comma_only_cells:
        minority_cells = min(point_only_cells, comma_only_cells, key=len)
        ambiguous_cells = list(minority_cells)
    elif comma_only_cells:
        return ","
    elif point_only_cells or not ambiguous_cells or is_point_likely:
        return "."
    if explicit_mark:
        return explicit_mark
    line, text = workspace.fetch_rows(
        f"SELECT line, {column} FROM raw WHERE {column} IN $cells ORDER BY line", cells=ambiguous_cells
    )[0]
    raise InputError(
        f"{source.name}, {source.unit} {line}: the file does not settle which decimal mark the {column} {text!r} has. "
        "Pass --decimal point or --decimal comma."
    )


def build_timestamp_expression(workspace: Workspace, source: Source, column: str, options: ParseOptions) -> str:
    """Return SQL that converts a column of dates to microseconds since 1970.

    Args:
        workspace: Holds the table `raw`.
        source: The input that `raw` was read from.
        column: The name of the column.
        options: Its `date_order` overrides detection.

    Raises:
        InputError: The order of day and month is ambiguous.
    """
    return build_microseconds_sql(column, options.date_order or _detect_date_order(workspace, source, column))


def list_timestamp_expressions(workspace: Workspace, source: Source, column: str, options: ParseOptions) -> list[str]:
    """Return the result of `build_timestamp_expression`, or one expression for each date order if that is ambiguous."""
    try:
        return [build_timestamp_expression(workspace, source, column, options)]
    except InputError:
        return [build_microseconds_sql(column, "dmy"), build_microseconds_sql(column, "mdy")]


def find_date_orders(workspace: Workspace) -> set[DateOrder] | None:
    """Return the orders of day and month that `raw.timestamp` proves, or None if no date in it depends on them."""
    is_day_first, is_month_first, _, line, _ = _summarize_dates(workspace, "timestamp")
    proofs: dict[DateOrder, bool] = {"dmy": is_day_first, "mdy": is_month_first}
    return None if line is None else {order for order, is_proven in proofs.items() if is_proven}


def _summarize_dates(workspace: Workspace, column: str) -> tuple[Any, ...]:
    """Return whether a date starts with a day, with a month, or has no dots, and the first line and text to matter."""
    return workspace.fetch_rows(f"""
        SELECT bool_or(first_part > 12 AND second_part <= 12), bool_or(second_part > 12 AND first_part <= 12),
            bool_or(text[2:3] NOT LIKE '%.%'), min(line) FILTER (first_part <> second_part),
            arg_min(text, line) FILTER (first_part <> second_part)
        FROM (
            SELECT line, {column} AS text, regexp_extract({column}, '{NUMERIC_DATE}', 1)::INT AS first_part,
                regexp_extract({column}, '{NUMERIC_DATE}', 2)::INT AS second_part
            FROM raw WHERE regexp_matches({column}, '{NUMERIC_DATE}')
        )
    """)[0]


def _detect_date_order(workspace: Workspace, source: Source, column: str) -> DateOrder:
    is_day_first, is_month_first, has_undotted_date, line, text = _summarize_dates(workspace, column)
    if is_day_first != is_month_first:
        return "dmy" if is_day_first else "mdy"
    if line is None or not (has_undotted_date or is_month_first):  # dates with dots put the day first
        return "dmy"
    raise InputError(
        f"{source.name}, {source.unit} {line}: the file does not settle whether {text[:_MAX_QUOTED_LENGTH]!r} starts "
        "with the day or the month. Pass --date-order dmy or --date-order mdy."
    )
