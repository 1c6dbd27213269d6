"""Conversion of one input to a table of typed rows, each usable or marked with the reason to skip it."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pkgraph.data.arrow import MISSING_VALUES
from pkgraph.ingest.id_hashing import IdHasher
from pkgraph.ingest.staging import column_parsers, session_completion, table_rules
from pkgraph.ingest.staging.format_detection import ParseOptions, build_timestamp_expression, list_distinct_cells
from pkgraph.ingest.staging.redaction import Redactor
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.staging.staging_query import StagingQuery, build_membership_sql
from pkgraph.ingest.staging.table_rules import MAX_KEY_LENGTH
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.column_spec import CellType, Column
from pkgraph.loaders.columns import SALE_COLUMNS
from pkgraph.loaders.plain import EVENTS, PRODUCTS, Source

TRIMMED_CHARACTERS = "\0 \u00a0\u3000\ufeff\t\n\r"


@dataclass(frozen=True)
class _InvalidCells:
    """The cells of one column that cannot be parsed. `reason` is empty if they are not reported."""

    column: Column
    condition: str
    reason: str


def stage_raw_cells(workspace: Workspace, source: Source, table: str, options: ParseOptions) -> StagedInput:
    """Parse the table `raw` into a new workspace table, and drop `raw`.

    Args:
        workspace: Holds `raw`, and receives the table.
        source: The input that `copy_raw_cells` has read.
        table: The name of the new table.
        options: The conventions that the input's content cannot determine.

    Raises:
        InputError: The input has an unknown status, event or stock value, or ambiguous numbers or dates.
    """
    columns = list(source.columns)
    if "in_stock" in columns and "stock" not in columns:
        table_rules.copy_stock_quantities(workspace)
        columns.append("stock")

    query = _create_query(source, columns)
    invalid_cells = _add_parsed_columns(workspace, source, options, query)
    invalid_cells += _add_timestamp_columns(workspace, source, options, query)
    if source.table is PRODUCTS:
        table_rules.add_catalog_rules(workspace, source, options, query)
    elif source.table is EVENTS:
        table_rules.add_event_rules(source, query)
    else:
        query.skip_conditions |= query.parse_failures

    for cells in invalid_cells:
        cells_sql = query.build_cell_select(cells.column.name, cells.condition)
        if cells.column.vocabulary_kind:
            column_parsers.reject_unknown_values(workspace, source, cells.column, cells_sql)
        elif source.table is PRODUCTS and cells.reason:
            column_parsers.report_nulled_cells(workspace, source, cells.reason, cells_sql)
    workspace.execute(f"CREATE TABLE {table} AS {query.build_select()}; DROP TABLE raw")
    if source.table is EVENTS:
        session_completion.complete_sessions(workspace, source, table)

    if source.is_sales_report:  # its rows are counted, so it states quantities even without that column
        columns.append("quantity")
    implied_columns = {column.name: column.implied_columns for column in source.table.column_specs}
    columns += [name for source_column in source.columns for name in implied_columns[source_column]]
    return StagedInput(source, table, list(dict.fromkeys(columns)))


def copy_raw_cells(workspace: Workspace, source: Source, hasher: IdHasher) -> None:
    """Create the table `raw` from the trimmed and redacted text of `source`, whose ids `hasher` hashes."""
    column_definitions = ", ".join(f"{column.name} TEXT" for column in source.table.column_specs)
    workspace.create_table("raw", f"{column_definitions}, line BIGINT, fault TEXT", [])
    select_list = ", ".join(f"nullif({name}, '') AS {name}" for name in source.columns)
    redactor = Redactor(hasher)
    for batch in source.batches:
        cells = {name: pc.utf8_trim(batch[name].cast(pa.string()), TRIMMED_CHARACTERS) for name in source.columns}
        if source.table is EVENTS:
            cells = redactor.redact_batch(cells)
        rows = pa.table(cells | {"line": batch["line"], "fault": batch["fault"]})
        workspace.execute_with_batch(rows, f"INSERT INTO raw BY NAME SELECT {select_list}, line, fault FROM batch")


def _create_query(source: Source, columns: list[str]) -> StagingQuery:
    """Return a query that copies every column as text, with the checks that all tables share."""
    specs = source.table.column_specs
    conditions = {"empty row": " AND ".join(f"raw.{name} IS NULL" for name in columns)}
    conditions |= {f"no {name}": f"raw.{name} IS NULL" for name in source.table.required_columns}
    conditions |= {
        f"{column.name} is over {MAX_KEY_LENGTH:,} characters": f"length(raw.{column.name}) > {MAX_KEY_LENGTH}"
        for column in specs
        if column.is_key
    }
    return StagingQuery({column.name: f"raw.{column.name}" for column in specs}, conditions)


def _add_parsed_columns(
    workspace: Workspace, source: Source, options: ParseOptions, query: StagingQuery
) -> list[_InvalidCells]:
    """Parse each distinct cell in Python, join the values into `query`, and return the columns with invalid cells."""
    invalid_cells = []
    for column in source.table.column_specs:
        if (parser := column_parsers.build_column_parser(workspace, source, column, options)) is None:
            continue
        name = column.name
        cells = list_distinct_cells(workspace, name)
        parsed_cells = parser.parse_cells(cells)
        workspace.create_table(f"parsed_{name}", f"text TEXT, value {column.sql_type}", parsed_cells)
        query.joins.append(f"LEFT JOIN parsed_{name} ON parsed_{name}.text = raw.{name}")
        query.expressions[name] = f"parsed_{name}.value"
        condition = f"raw.{name} IS NOT NULL AND parsed_{name}.text IS NULL"
        reason = f"{name} {parser.failure}" if parser.failure and column.is_strict else ""
        if reason:
            query.parse_failures[reason] = condition
        if len(parsed_cells) < len(cells):
            invalid_cells.append(_InvalidCells(column, condition, reason))
    return invalid_cells


def _add_timestamp_columns(
    workspace: Workspace, source: Source, options: ParseOptions, query: StagingQuery
) -> list[_InvalidCells]:
    """Parse the timestamps in `query`, except a sale's, and return the columns that may have invalid cells."""
    invalid_cells = []
    for column in source.table.column_specs:
        name = column.name
        if column.cell_type is not CellType.TIMESTAMP or name in SALE_COLUMNS:
            continue
        if name not in source.columns:
            query.expressions[name] = "NULL::BIGINT"
            continue
        query.timestamp_expressions[f"{name}_micros"] = build_timestamp_expression(workspace, source, name, options)
        query.expressions[name] = f"raw.{name}_micros"
        condition = f"raw.{name}_micros IS NULL AND NOT {build_membership_sql(f'raw.{name}', MISSING_VALUES)}"
        reason = f"{name} is not a date"
        query.parse_failures[reason] = condition
        invalid_cells.append(_InvalidCells(column, condition, reason))
    return invalid_cells
