"""Shopify's order export: one row per order line, with the order-level cells on the first row or on all rows.

Names, addresses, phone numbers, notes and discount codes never reach the output batches.
"""

from collections.abc import Iterator

import duckdb
import pyarrow as pa

from pkgraph.loaders.cells import SCIENTIFIC_NOTATION_PATTERN
from pkgraph.loaders.export_format import ExportFormat
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable
from pkgraph.loaders.plain import EVENTS, Source

COLUMN_TITLES = {
    "name": ("Name",),
    "id": ("Id",),
    "email": ("Email",),
    "created": ("Created at",),
    "financial": ("Financial Status",),
    "cancelled": ("Cancelled at", "Canceled at"),
    "fulfillment": ("Fulfillment Status",),
    "line_fulfillment": ("Lineitem fulfillment status",),
    "code": ("Discount Code",),
    "discount": ("Discount Amount",),
    "quantity": ("Lineitem quantity",),
    "line_name": ("Lineitem name",),
    "sku": ("Lineitem sku",),
    "price": ("Lineitem price",),
    "compare_at": ("Lineitem compare at price",),
    "line_discount": ("Lineitem discount",),
}


def _build_amount_sql(column: str) -> str:
    """Return SQL that parses an amount for comparison, ignoring its currency and thousands separators."""
    digits_sql = rf"regexp_replace({column}, '[^\d.,]|[.,](\d{{3}})', '\1', 'g')"
    return f"coalesce(try_cast({column} AS DOUBLE), try_cast(replace({digits_sql}, ',', '.') AS DOUBLE))"


EVENT_COLUMN_SQL = {
    "session_id": "name",
    "product_id": "ltrim(sku, ' ''')",
    "product_name": "line_name",
    "order_id": f"if(regexp_matches(id, '{SCIENTIFIC_NOTATION_PATTERN}'), NULL, id)",
    "timestamp": "created",
    "customer_id": "email",
    "quantity": "quantity",
    "price": "price",
    "status": "if(trim(cancelled) <> '', 'cancelled', financial)",
    "order_fulfillment": "lower(fulfillment)",
    "line_fulfillment": "lower(line_fulfillment)",
    # A discount code can contain a customer's name, so only its presence is recorded.
    "promotion": f"""CASE
        WHEN trim(code) <> '' OR {_build_amount_sql("discount")} > 0 THEN 'discount'
        WHEN {_build_amount_sql("line_discount")} > 0
            OR {_build_amount_sql("compare_at")} > {_build_amount_sql("price")} THEN 'reduced' END""",
}


def read_orders(raw_table: RawTable, column_indices: ColumnIndices) -> Source:
    """Return the events table of an order export, with one purchase per order line."""
    null_columns_sql = "".join(f", NULL::TEXT AS {column}" for column in COLUMN_TITLES if column not in column_indices)
    select_list_sql = ", ".join(f"{expression} AS {column}" for column, expression in EVENT_COLUMN_SQL.items())
    query = f"SELECT {select_list_sql}, line, fault FROM (SELECT * {null_columns_sql} FROM batch)"

    def convert_batches() -> Iterator[pa.Table]:
        with duckdb.connect() as connection:
            for batch in raw_table.read_batches(column_indices):
                connection.register("batch", batch)
                yield connection.sql(query).to_arrow_table()

    return Source(raw_table, EVENTS, list(EVENT_COLUMN_SQL), convert_batches(), key_kind="sku")


EXPORT_FORMAT = ExportFormat(
    column_titles=COLUMN_TITLES,
    required_column_groups=[("name",), ("line_name", "sku")],
    read_source=read_orders,
)
