"""The four plain tables, and an input that has been converted to one of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from pkgraph.errors import InputError
from pkgraph.loaders.column_spec import Column, Origin
from pkgraph.loaders.columns import COLUMNS_BY_TABLE
from pkgraph.loaders.formats.raw_table import RawTable, normalize_header
from pkgraph.loaders.mapping import describe_header

PLAIN_FORMAT = "plain"  # the format of an input that is no platform's export
SHOP_ORIGIN = "shop"  # the origin of a link that the shop selected manually

KeyKind = Literal["id", "sku"]


@dataclass(frozen=True)
class TableSchema:
    """The name and the columns of a table that an input can hold.

    Attributes:
        name: The table's name in messages.
        required_columns: The columns that a file must have.
        optional_columns: The columns that a file may have.
        platform_columns: The columns that only a platform's loader produces.
        column_specs: The specifications of all of these. A table that is never staged has none.
    """

    name: str
    required_columns: tuple[str, ...]
    optional_columns: tuple[str, ...] = ()
    platform_columns: tuple[str, ...] = ()
    column_specs: tuple[Column, ...] = field(default=(), compare=False, repr=False)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a plain file can have."""
        return self.required_columns + self.optional_columns


def _build_schema(table_name: str) -> TableSchema:
    specs = tuple(column for column in COLUMNS_BY_TABLE[table_name] if column.origin is not Origin.COMPUTED)
    names = {origin: tuple(column.name for column in specs if column.origin is origin) for origin in Origin}
    return TableSchema(table_name, names[Origin.REQUIRED], names[Origin.OPTIONAL], names[Origin.PLATFORM], specs)


PRODUCTS = _build_schema("products")
EVENTS = _build_schema("events")
LINKS = _build_schema("links")
ALIASES = _build_schema("aliases")
TABLE_SCHEMAS = (PRODUCTS, EVENTS, LINKS, ALIASES)


class MissingColumnError(InputError):
    """A table lacks a required column. Among the sheets of a workbook or the files of an archive, it is left out."""


@dataclass(frozen=True)
class Source:
    """One recognised input, converted to a plain table.

    Attributes:
        raw_table: The file or frame that it is read from.
        table: The plain table that it holds.
        columns: The columns that it has.
        batches: Tables of `columns`, `line` and `fault` (why a row is unusable). One line may yield several rows.
        format: The platform's name, or `PLAIN_FORMAT`.
        has_whole_orders: Whether each order is complete. Otherwise, events merge as a set.
        has_unique_sessions: Whether a session id identifies one session, whatever its customers and times.
        is_stock_only: Whether it is a platform's inventory file rather than a catalog export.
        key_kind: The kind of the lines' product keys, if the file declares it.
        is_sales_report: Whether it has order lines under a header other than pkgraph's, and not whole orders.
            Such a file may have one row for each unit, and order numbers that restart.
        has_line_totals: Whether the `price` of a line is that of its whole quantity.
        date_order: The platform's order of day and month, for dates that do not settle it.
        messages: Messages for the user, complete once `batches` is exhausted.
        ignored_titles: The titles of a plain table's columns that are not read.
        referenced_ids: Products that the file refers to, but has no row for.
    """

    raw_table: RawTable
    table: TableSchema
    columns: list[str]
    batches: Iterator[pa.Table]
    format: str = PLAIN_FORMAT
    has_whole_orders: bool = False
    has_unique_sessions: bool = False
    is_stock_only: bool = False
    key_kind: KeyKind | None = None
    is_sales_report: bool = False
    has_line_totals: bool = False
    date_order: Literal["dmy", "mdy"] | None = None
    messages: list[str] = field(default_factory=list)
    ignored_titles: list[str] = field(default_factory=list)
    referenced_ids: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The input's name in messages."""
        return self.raw_table.name

    @property
    def unit(self) -> str:
        """The word for one record in messages, such as "line" or "row"."""
        return self.raw_table.unit


def read_expected_table(raw_table: RawTable, table: TableSchema) -> Source:
    """Return a raw table as `table`, whose columns it must have under their own names.

    Raises:
        InputError: The header lacks a required column or repeats a column.
    """
    names_by_header = {normalize_header(name): name for name in table.columns}
    names = [names_by_header.get(normalize_header(title)) for title in raw_table.titles]
    location = raw_table.header_location
    if missing_columns := [name for name in table.required_columns if name not in names]:
        raise MissingColumnError(
            f"{location}: this should hold {table.name}, but has no column {' or '.join(missing_columns)}. "
            f"{describe_header(raw_table.titles)}"
        )
    if duplicate_columns := [name for name in table.columns if names.count(name) > 1]:
        raise InputError(f"{location}: the column {duplicate_columns[0]} stands twice. Remove or rename one.")
    indices = {name: names.index(name) for name in table.columns if name in names}
    return Source(raw_table, table, list(indices), raw_table.read_batches(indices))
