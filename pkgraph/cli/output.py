"""Printing and saving of results.

Data goes to standard output and log messages to standard error. Text from the shop's files is escaped, so that neither
a terminal nor a spreadsheet executes it.
"""

import csv
import json
import logging
import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO

from pkgraph.errors import InputError
from pkgraph.formula_escaping import escape_key_cell, escape_text_cell

if TYPE_CHECKING:
    import pandas as pd

OutputFormat = Literal["table", "csv", "json"]

FILE_SUFFIXES = (".parquet", ".csv", ".tsv", ".jsonl", ".json")
MAX_WRAPPED_ROWS = 2_000  # wrapping cells to the terminal width is slow
SCORE_COLUMNS = ("score", "validation_mrr")

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_KEY_COLUMN_PATTERN = re.compile(r"(^|[_.])id$|^query$")


def replace_control_characters(text: str) -> str:
    """Return `text` with a space in place of each control character other than the newline."""
    return _CONTROL_CHARACTER_PATTERN.sub(" ", text)


class StderrHandler(logging.Handler):
    """A logging handler that prints messages to standard error, without control characters."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print the message of `record`."""
        print(replace_control_characters(record.getMessage()), file=sys.stderr, flush=True)


def print_frame(frame: "pd.DataFrame", output_format: OutputFormat) -> None:
    """Print a frame to standard output.

    Args:
        frame: The rows to print.
        output_format: "table", "csv" or "json".
    """
    if output_format == "json":
        text = json.dumps(_convert_to_records(frame), ensure_ascii=False, default=_encode_json_value)
        print(_CONTROL_CHARACTER_PATTERN.sub(lambda match: json.dumps(match[0])[1:-1], text))
    elif output_format == "csv":
        if sys.stdout.isatty():
            print(replace_control_characters(write_csv(frame, None, lineterminator="\n")), end="")
        else:
            write_csv(frame, sys.stdout, lineterminator="\n")
    elif len(frame.columns):
        print_table(frame)


def print_table(frame: "pd.DataFrame") -> None:
    """Print `frame` as aligned columns, wrapped to the terminal width if standard output is a terminal."""
    header = [replace_control_characters(str(name)) for name in frame.columns]
    rows = [[_format_cell(name, record[name]) for name in frame.columns] for record in _convert_to_records(frame)]
    numeric_mask = [dtype.kind in "iuf" for dtype in frame.dtypes]
    if sys.stdout.isatty() and len(frame) <= MAX_WRAPPED_ROWS:
        _print_wrapped_table(header, rows, numeric_mask)
    else:
        _print_plain_table(header, rows, numeric_mask)


def _print_wrapped_table(header: list[str], rows: list[list[str]], numeric_mask: list[bool]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name, is_numeric in zip(header, numeric_mask, strict=True):
        table.add_column(Text(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


def _print_plain_table(header: list[str], rows: list[list[str]], numeric_mask: list[bool]) -> None:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        padded_cells = []
        for cell, width, is_numeric in zip(row, widths, numeric_mask, strict=True):
            padding = " " * (width - cell_len(cell))
            padded_cells.append(padding + cell if is_numeric else cell + padding)
        print("  ".join(padded_cells).rstrip())


def validate_output_file(path: Path) -> None:
    """Check that `save_frame` can write to `path`.

    Raises:
        InputError: If the suffix is not in `FILE_SUFFIXES`, or the parent directory does not exist.
    """
    if path.suffix.lower() not in FILE_SUFFIXES:
        raise InputError(f"--out must end in one of {', '.join(FILE_SUFFIXES)}.")
    validate_parent_directory(path)


def validate_parent_directory(path: Path) -> None:
    """Check that the parent directory of `path` exists.

    Raises:
        InputError: If it does not.
    """
    if not path.parent.is_dir():
        raise InputError(f"The directory {path.parent} does not exist.")


def save_frame(frame: "pd.DataFrame", path: Path) -> None:
    """Write `frame` to `path`, in the format that the suffix of `path` selects."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        frame.to_parquet(path, index=False)
    elif suffix in (".json", ".jsonl"):
        frame.to_json(path, orient="records", lines=suffix == ".jsonl", force_ascii=False)
    else:
        write_csv(frame, path, sep="\t" if suffix == ".tsv" else ",")


def write_csv(frame: "pd.DataFrame", destination: Path | TextIO | None, **csv_options: str) -> Any:
    """Write a frame as CSV, and escape the cells that a spreadsheet would evaluate as formulas.

    Args:
        frame: The rows to write.
        destination: A path or a stream, or None to return the text.
        **csv_options: Keyword arguments for `DataFrame.to_csv`.

    Returns:
        The CSV text if `destination` is None, else None.
    """
    text_columns = {name: _escape_column(name, frame[name]) for name in frame.columns if frame[name].dtype.kind == "O"}
    # The writer may leave a lone carriage return unquoted, and a spreadsheet would start a new row there.
    has_carriage_return = any(
        column.astype("string").str.contains("\r", regex=False).any() for column in text_columns.values()
    )
    quoting = csv.QUOTE_NONNUMERIC if has_carriage_return else csv.QUOTE_MINIMAL
    return frame.assign(**text_columns).to_csv(destination, index=False, quoting=quoting, **csv_options)


def _escape_column(column_name: str, column: "pd.Series") -> "pd.Series":
    escape_cell = escape_key_cell if _KEY_COLUMN_PATTERN.search(column_name) else escape_text_cell
    return column.map(
        lambda value: escape_cell(value) if isinstance(value, str) else _serialize_nested_value(value),
        na_action="ignore",
    )


def _convert_to_records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    """Return one dictionary per row, with None for missing and infinite values."""
    is_finite = frame.notna() & ~frame.isin([math.inf, -math.inf])
    return list(frame.astype(object).where(is_finite, None).to_dict("records"))


def _encode_json_value(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return str(value)


def _format_cell(column_name: str, value: Any) -> str:
    if value is None:
        return ""
    if column_name == "match_rate" and isinstance(value, float):
        return f"{math.floor(value * 1000) / 1000:.1%}"  # rounded down, so that 100.0% means every row
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "; ".join(value)
    if isinstance(value, float):
        value = f"{value:.4f}" if column_name in SCORE_COLUMNS else f"{value:.10g}"
    return replace_control_characters(str(_serialize_nested_value(value))).replace("\n", " ")


def _serialize_nested_value(value: Any) -> Any:
    """Return a list, dictionary or array as JSON text, and any other value unchanged."""
    is_nested = isinstance(value, list | dict) or getattr(value, "ndim", 0) > 0
    return json.dumps(value, ensure_ascii=False, default=_encode_json_value) if is_nested else value
