"""Google Analytics 4 events as BigQuery exports them, in Parquet or JSON Lines.

The views and searches of one visit are one session. Each purchase is a separate session, keyed by its transaction id.
"""

from collections.abc import Iterable, Iterator
from importlib.resources import files

import duckdb
import pyarrow as pa

from pkgraph.errors import InputError
from pkgraph.loaders.export_format import ExportFormat
from pkgraph.loaders.formats.raw_table import BATCH_ROW_COUNT, ColumnIndices, RawTable
from pkgraph.loaders.plain import EVENTS, Source
from pkgraph.loaders.platform import PRODUCT_HANDLE_URL_PATTERN
from pkgraph.progress import format_count


def _build_string_struct(*field_names: str) -> pa.StructType:
    return pa.struct([(name, pa.string()) for name in field_names])


EXPORT_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("event_name", "event_timestamp", "user_pseudo_id", "user_id"), pa.string()),
        "event_params": pa.list_(
            pa.struct({"key": pa.string(), "value": _build_string_struct("string_value", "int_value")})
        ),
        "ecommerce": _build_string_struct("transaction_id"),
        "items": pa.list_(_build_string_struct("item_id", "item_name", "quantity", "price", "coupon")),
    }
)
EVENT_COLUMNS = (
    *("session_id", "product_id", "event", "timestamp", "query", "customer_id", "quantity", "status", "promotion"),
    *("price", "product_name", "order_id", "visitor_id"),
)
_COUNT_SQL_BY_NOUN = {
    "event": "count(name)",
    "user": "count(DISTINCT visitor)",
    "session": "count(DISTINCT visit_id)",
    "view_item event": "count(*) FILTER (name = 'view_item')",
    "search event": "count(*) FILTER (is_search)",
    "purchase event": "count(*) FILTER (name = 'purchase')",
    "bought line": "coalesce(sum(len(items)) FILTER (name = 'purchase'), 0)",
}


def read_events(raw_table: RawTable, column_indices: ColumnIndices) -> Source:
    """Return the events table of a BigQuery export. Columns are read by name, so `column_indices` is unused.

    Raises:
        InputError: The file format has no nested values, or the columns were renamed.
    """
    read_nested_batches = raw_table.read_nested_batches
    if read_nested_batches is None:
        raise InputError(f"{raw_table.name}: GA4 events hold lists, so export them from BigQuery as Parquet or JSON.")
    if "event_name" not in raw_table.titles:
        raise InputError(f"{raw_table.header_location}: GA4 columns must keep BigQuery's names, such as event_name.")
    messages: list[str] = []

    def convert_batches() -> Iterator[pa.Table]:
        with duckdb.connect(config={"temp_directory": ""}) as connection:
            _create_events_table(connection, raw_table.name, read_nested_batches(EXPORT_SCHEMA))
            messages.append(_summarize_events(connection))
            yield from map(pa.table, connection.sql(_read_sql("select_rows")).to_arrow_reader(BATCH_ROW_COUNT))

    return Source(raw_table, EVENTS, list(EVENT_COLUMNS), convert_batches(), messages=messages)


def _create_events_table(connection: duckdb.DuckDBPyConnection, input_name: str, batches: Iterable[pa.Table]) -> None:
    connection.from_arrow(EXPORT_SCHEMA.append(pa.field("line", pa.int64())).empty_table()).create("raw_events")
    connection.execute(_read_sql("parse_events"))
    parsed_events_sql = f"FROM parse_events('{PRODUCT_HANDLE_URL_PATTERN}')"
    connection.execute(f"CREATE TABLE events AS {parsed_events_sql}")
    for batch in batches:
        connection.register("batch", batch)
        try:
            connection.execute("INSERT INTO raw_events BY NAME FROM batch")
        except (duckdb.ConversionException, duckdb.BinderException, duckdb.TypeMismatchException):
            raise InputError(f"{input_name}: event_params, ecommerce and items are not nested as in GA4.") from None
        connection.execute(f"INSERT INTO events {parsed_events_sql}; DELETE FROM raw_events")


def _summarize_events(connection: duckdb.DuckDBPyConnection) -> str:
    counts = connection.sql(f"SELECT {', '.join(_COUNT_SQL_BY_NOUN.values())} FROM events").fetchall()[0]
    return f"read {', '.join(map(format_count, counts, _COUNT_SQL_BY_NOUN))}."


def _read_sql(name: str) -> str:
    return files(__package__).joinpath(f"{name}.sql").read_text(encoding="utf-8")


EXPORT_FORMAT = ExportFormat(
    column_titles={column: (column,) for column in EXPORT_SCHEMA.names},
    required_column_groups=[("event_name",), ("event_params",)],
    read_source=read_events,
)
