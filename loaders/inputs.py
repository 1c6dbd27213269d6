"""Opening a file or a DataFrame, and recognising its table from the header."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pkgraph.errors import InputError
from pkgraph.loaders import plain
from pkgraph.loaders.cells import normalize_cells
from pkgraph.loaders.export_format import ExportFormat
from pkgraph.loaders.formats import basket_lines, columnar, delimited, json_lines, streams, workbook, xml_feed
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable, TitlePredicate, normalize_header
from pkgraph.loaders.kept_columns import add_kept_columns, find_kept_columns
from pkgraph.loaders.mapping import ColumnMappings, rename_mapped_columns
from pkgraph.loaders.plain import Source, TableSchema
from pkgraph.loaders.platform import Platform
from pkgraph.loaders.recognition import reader
from pkgraph.loaders.recognition.header_vocabulary import is_vocabulary_title, list_role_names, load_roles
from pkgraph.loaders.registry import PLATFORMS
from pkgraph.progress import format_count, log_info

TableInput: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_PLAIN_KEY_TITLES = {normalize_header("product_id"), normalize_header("source_id")}
_NANOSECONDS_PER_MICROSECOND = 1000
_ESSENTIAL_COLUMNS = ("title", "price", "category", "in_stock", "status")
_MIN_KNOWN_TITLE_COUNT = 2  # a product in a file with no header may have the name of one column
_TABLE_SUFFIXES = {  # of the files that are read from an archive of several
    *(".csv", ".tsv", ".txt", ".tab", ".dat"),
    *(*columnar.PARQUET_SUFFIXES, *json_lines.SUFFIXES, *xml_feed.SUFFIXES, *workbook.SUFFIXES),
}


@contextmanager
def open_sources(
    table_input: TableInput, encoding: str, input_number: int = 1, column_mappings: ColumnMappings | None = None
) -> Iterator[list[Source]]:
    """Open an input and recognise it as a platform's export or as a plain table.

    Args:
        table_input: A file path or a DataFrame.
        encoding: The encoding of a text file.
        input_number: The number that identifies a DataFrame in messages.
        column_mappings: The `--map` options and the saved mappings.

    Yields:
        One source per recognised sheet of a workbook or file of an archive, or one source for any other input.

    Raises:
        InputError: The input is not recognised, or reading it fails inside the `with` block.
    """
    mappings = column_mappings or ColumnMappings()
    _check_mapped_columns(mappings)
    input_name = _get_input_name(table_input, input_number)
    with streams.translate_read_errors(input_name):
        known_titles = _collect_known_titles() | mappings.normalized_titles

        def is_known_title(title: str) -> bool:
            return normalize_header(title) in known_titles or is_vocabulary_title(title)

        raw_tables = _read_raw_tables(table_input, input_name, encoding, is_known_title, allow_baskets=True)
        has_other_tables = mappings.has_multiple_inputs or len(raw_tables) > 1

        def read_mapped_table(raw_table: RawTable) -> Source:
            is_skippable = has_other_tables and bool(mappings.explicit_pairs)
            source = _read_source(mappings.attach_mapping(raw_table, is_skippable and _has_exact_header(raw_table)))
            if source.table is not plain.PRODUCTS or source.is_stock_only:
                return source
            mappings.catalog_tables.append(raw_table)
            kept_indices = find_kept_columns(raw_table, mappings.kept_names)
            return add_kept_columns(source, raw_table, kept_indices) if kept_indices else source

        yield _read_valid_tables(raw_tables, read_mapped_table)


@contextmanager
def open_table(table_input: TableInput, encoding: str, *, expected_table: TableSchema) -> Iterator[Source]:
    """Open an input that must contain one specific table.

    Cells are not normalized, so that a response can repeat its request exactly.

    Args:
        table_input: A file path or a DataFrame.
        encoding: The encoding of a text file.
        expected_table: The schema of the table.

    Raises:
        InputError: A required column is missing, or reading fails inside the `with` block.
    """
    input_name = _get_input_name(table_input, 1)
    with streams.translate_read_errors(input_name):
        known_titles = set(map(normalize_header, expected_table.columns))
        raw_tables = _read_raw_tables(
            table_input, input_name, encoding, lambda title: normalize_header(title) in known_titles
        )
        yield _read_valid_tables(raw_tables, lambda raw_table: plain.read_expected_table(raw_table, expected_table))[0]


@cache
def _load_export_formats() -> list[tuple[Platform, ExportFormat]]:
    """Return all export formats in order of precedence."""
    formats = [(platform, export_format) for platform in PLATFORMS for export_format in platform.load_export_formats()]
    return sorted(formats, key=lambda pair: pair[1].is_fallback)


@cache
def _collect_known_titles() -> frozenset[str]:
    export_titles = (export_format.normalized_titles for _, export_format in _load_export_formats())
    names = list_role_names().union(*(table.columns for table in plain.TABLE_SCHEMAS))
    return frozenset(map(normalize_header, names)).union(*export_titles)


def _check_mapped_columns(mappings: ColumnMappings) -> None:
    for column, _ in mappings.explicit_pairs:
        if normalize_header(column) not in _collect_known_titles():
            valid_columns = dict.fromkeys(name for schema in plain.TABLE_SCHEMAS for name in schema.columns)
            raise InputError(f"--map {column}: pkgraph's column name comes first, one of {', '.join(valid_columns)}.")


def _get_input_name(table_input: TableInput, input_number: int) -> str:
    return f"frame {input_number}" if isinstance(table_input, pd.DataFrame) else os.fspath(table_input)


def _read_raw_tables(
    table_input: TableInput, input_name: str, encoding: str, is_known_title: TitlePredicate, allow_baskets: bool = False
) -> list[RawTable]:
    if isinstance(table_input, pd.DataFrame):
        return [columnar.read_dataframe(input_name, table_input)]
    path = Path(table_input)
    file_paths = streams.list_files(path)
    table_paths = [file_path for file_path in file_paths if streams.get_format_suffix(file_path) in _TABLE_SUFFIXES]
    if table_paths and (other_count := len(file_paths) - len(table_paths)):
        log_info(f"Left out {format_count(other_count, 'file')} of {input_name} that no table format matches.")
    modified_time = min(path.stat().st_mtime_ns, time.time_ns()) // _NANOSECONDS_PER_MICROSECOND
    return [
        replace(raw_table, modified_time=modified_time)
        for file_path in table_paths or file_paths
        for raw_table in _read_file(file_path, encoding, is_known_title, allow_baskets)
    ]


def _read_file(
    path: streams.FilePath, encoding: str, is_known_title: TitlePredicate, allow_baskets: bool
) -> list[RawTable]:
    suffix = streams.get_format_suffix(path)
    if suffix in columnar.PARQUET_SUFFIXES:
        return [columnar.read_parquet(path)]
    if suffix in json_lines.SUFFIXES:
        return [json_lines.read_json_lines(path, encoding)]
    if suffix in xml_feed.SUFFIXES:
        namespaces = [platform.xml_namespace for platform in PLATFORMS if platform.xml_namespace]
        return [xml_feed.read_xml_feed(path, encoding, namespaces)]
    if suffix in workbook.SUFFIXES:
        return workbook.read_workbook(path, is_known_title)
    if suffix == ".numbers":
        raise InputError(f"{path}: save this sheet as CSV or as an Excel workbook, and load that.")
    raw_table = delimited.read_delimited(path, encoding, is_known_title)
    if allow_baskets and sum(map(is_known_title, raw_table.titles)) < _MIN_KNOWN_TITLE_COUNT:
        return [basket_lines.read_basket_lines(path, encoding) or raw_table]
    return [raw_table]


def _read_valid_tables(raw_tables: list[RawTable], read_table: Callable[[RawTable], Source]) -> list[Source]:
    """Return the sources of the tables that have their required columns, and log the others. Raise if there is none."""
    sources = []
    errors = []
    for raw_table in raw_tables:
        try:
            sources.append(read_table(raw_table))
        except plain.MissingColumnError as error:
            errors.append(error)
    if not sources:
        raise errors[0]
    for table_error in errors:
        log_info(f"Left out {table_error}")
    return sources


def _has_exact_header(raw_table: RawTable) -> bool:
    """Return whether `raw_table` is a platform package's export or a plain table, which need no `--map`."""
    is_export = any(export_format.match_header(raw_table.titles) for _, export_format in _load_export_formats())
    return is_export or reader.has_plain_header(raw_table)


def _read_source(raw_table: RawTable) -> Source:
    source = _read_platform_export(rename_mapped_columns(raw_table)) or reader.read_table(raw_table)
    return normalize_cells(source)


def _list_unread_titles(source: Source, column_indices: ColumnIndices) -> list[str]:
    """Return the titles that a platform's catalog reader skips, although they name a column that its result lacks."""
    if source.table is not plain.PRODUCTS or source.is_stock_only:
        return []
    missing_roles = [load_roles(source.table.name)[name] for name in _ESSENTIAL_COLUMNS if name not in source.columns]
    return [
        title
        for index, title in enumerate(source.raw_table.titles)
        if index not in column_indices.values() and any(role.match_title(title) for role in missing_roles)
    ]


def _read_platform_export(raw_table: RawTable) -> Source | None:
    if any(normalize_header(title) in _PLAIN_KEY_TITLES for title in raw_table.titles):
        return None
    for platform, export_format in _load_export_formats():
        if column_indices := export_format.match_header(raw_table.titles):
            source = export_format.read_source(raw_table, column_indices)
            is_event_table = source.table is plain.EVENTS
            return replace(
                source,
                format=platform.name,
                ignored_titles=_list_unread_titles(source, column_indices),
                has_whole_orders=is_event_table and platform.has_whole_orders,
                has_unique_sessions=is_event_table and platform.has_unique_sessions,
            )
    return None
