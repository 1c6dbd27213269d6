"""The steps of staging events that depend on all rows of a session."""

from pkgraph.ingest.source_tables import KEY_SUFFIX_SEPARATOR, MICROSECONDS_PER_DAY
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.plain import Source

ADDED_ROW = "added to the quantity of an earlier row"
VOID_ROW = "void, in an order that also sells the product"
MIN_REUSED_ID_SHARE = 0.2  # of the order numbers that must have sales on several days, for the numbers to restart

_SALE_DAY_SQL = f"if(quantity > 0 AND coalesce(status, 'sold') = 'sold', timestamp // {MICROSECONDS_PER_DAY}, NULL)"
_LINE_IDENTITY_SQL = "session_id, product_id, timestamp, sign(quantity), price, status"


def complete_sessions(workspace: Workspace, source: Source, table: str) -> None:
    """Separate the sessions that share an id, and copy each order's values to all of its rows.

    Args:
        workspace: Holds `table`.
        source: The events input.
        table: The name of its staged table, which is modified in place.
    """
    if source.is_sales_report and _has_restarting_ids(workspace, table):
        source.messages.append("has order numbers that recur on other days, so each day's are separate orders.")
        _split_shared_ids(workspace, table, _SALE_DAY_SQL)
    if not source.has_unique_sessions:
        _split_shared_ids(workspace, table, "order_id" if "order_id" in source.columns else "customer_id")
    if source.has_whole_orders:
        _fill_order_values(workspace, table)
    if source.is_sales_report:
        _skip_void_rows_of_sold_products(workspace, table)
        _add_up_equal_lines(workspace, table)


def _has_restarting_ids(workspace: Workspace, table: str) -> bool:
    """Return whether many order numbers have sales on several days, as when a till restarts them."""
    reused_share = workspace.fetch_value(f"""
        SELECT avg((first_day < last_day)::INT) FROM (
            SELECT min({_SALE_DAY_SQL}) AS first_day, max({_SALE_DAY_SQL}) AS last_day
            FROM {table} WHERE skip IS NULL GROUP BY session_id
        )
    """)
    return bool((reused_share or 0) >= MIN_REUSED_ID_SHARE)


def _skip_void_rows_of_sold_products(workspace: Workspace, table: str) -> None:
    """Skip the void rows of a product that has a sold row in the same order, since merging voids by product."""
    # Void rows with a negative total reverse the sold row, so they are retained.
    is_void = "status IN ('cancelled', 'failed')"
    workspace.execute(f"""
        UPDATE {table} AS staged SET skip = '{VOID_ROW}' FROM (
            SELECT session_id, product_id FROM {table}
            WHERE skip IS NULL AND session_id IN (SELECT session_id FROM {table} WHERE {is_void})
            GROUP BY session_id, product_id
            HAVING bool_or(status = 'sold') AND sum(if(price < 0, -abs(quantity), quantity)) FILTER ({is_void}) >= 0
        ) AS sold
        WHERE staged.session_id = sold.session_id AND staged.product_id = sold.product_id AND skip IS NULL AND {is_void}
    """)


def _add_up_equal_lines(workspace: Workspace, table: str) -> None:
    """Sum the quantities of the lines of one order, product and price, since merging drops equal lines."""
    workspace.execute(f"""
        UPDATE {table} AS staged SET quantity = total_quantity, skip = if(is_first, NULL, '{ADDED_ROW}') FROM (
            SELECT row_index, sum(quantity) OVER equal_lines AS total_quantity,
                row_index = min(row_index) OVER equal_lines AS is_first
            FROM {table} WHERE skip IS NULL AND hash({_LINE_IDENTITY_SQL}) IN (
                SELECT hash({_LINE_IDENTITY_SQL}) AS digest FROM {table} GROUP BY digest HAVING count(*) > 1
            )
            WINDOW equal_lines AS (PARTITION BY {_LINE_IDENTITY_SQL})
        ) AS totals WHERE staged.row_index = totals.row_index
    """)


def _split_shared_ids(workspace: Workspace, table: str, column: str) -> None:
    """Add a suffix to each session id that has several values of the SQL `column`, as in two stores' joined files."""
    # A row with no value takes that of the previous row of its session id that has one, or else of the next.
    workspace.execute(f"""
        UPDATE {table} AS staged SET session_id = session_id || '{KEY_SUFFIX_SEPARATOR}' || suffix FROM (
            SELECT row_index, coalesce(
                last({column} IGNORE NULLS) OVER (session_rows ROWS UNBOUNDED PRECEDING),
                first({column} IGNORE NULLS) OVER (session_rows ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
            ) AS suffix
            FROM {table} WHERE session_id IN (
                SELECT session_id FROM {table} WHERE {column} NOT NULL
                GROUP BY session_id HAVING min({column}) <> max({column})
            )
            WINDOW session_rows AS (PARTITION BY session_id ORDER BY row_index)
        ) AS suffixes WHERE staged.row_index = suffixes.row_index
    """)


def _fill_order_values(workspace: Workspace, table: str) -> None:
    """Copy an order's time, status, customer, id and discount, which may be on its first row only, to all rows."""
    # A line that is pending in a fulfilled order was removed by an order edit.
    workspace.execute(f"""
        CREATE OR REPLACE TABLE {table} AS
        SELECT staged.* REPLACE (
            order_time AS timestamp, coalesce(void_status, status) AS status, order_customer AS customer_id,
            order_number AS order_id, coalesce(order_discount, promotion) AS promotion,
            if(is_fulfilled AND line_fulfillment = 'pending', 0, quantity) AS quantity
        )
        FROM {table} AS staged LEFT JOIN (
            SELECT session_id, min(timestamp) AS order_time, min(nullif(status, 'sold')) AS void_status,
                min(customer_id) AS order_customer, min(order_id) AS order_number,
                min(promotion) FILTER (promotion = 'discount') AS order_discount,
                bool_or(order_fulfillment = 'fulfilled') AND bool_or(line_fulfillment = 'fulfilled') AS is_fulfilled
            FROM {table} GROUP BY session_id
        ) USING (session_id)
    """)
