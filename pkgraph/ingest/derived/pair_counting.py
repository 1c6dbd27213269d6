"""Count product pairs over the workspace's baskets, which may be too large for DataFrames."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pkgraph.data.cooccurrence import SessionLines, compute_session_sizes, iter_pair_blocks
from pkgraph.ingest.base_workspace import BaseWorkspace

SELECTED_PAIR_INPUTS = ("all_baskets", "bulk_orders")  # the tables that `count_selected_pairs` reads


def fetch_session_lines(workspace: BaseWorkspace, query: str) -> dict[str, np.ndarray]:
    """Return the `session`, `shopper` and `product_index` columns of `query` as SessionLines.

    `query` must return each product at most once for each session.
    """
    return workspace.fetch_arrays(
        f"SELECT session, shopper, product_index FROM ({query}) ORDER BY session, product_index"
    )


def count_pair_occurrences(lines: SessionLines) -> int:
    """Return the number of unordered product pairs, summed over the sessions in `lines`."""
    sizes = compute_session_sizes(lines)
    return int((sizes * (sizes - 1) // 2).sum())


def count_pairs(
    workspace: BaseWorkspace,
    lines: SessionLines,
    output_table: str,
    min_support: int = 1,
    predicate: str = "true",
    weight_columns: Sequence[str] = (),
) -> None:
    """Create a table with both directions of each pair of `iter_pair_blocks`.

    The table also has `confidence`: the share of the sessions with `source_index` that contain `target_index`.

    Args:
        workspace: The workspace in which to create the table.
        lines: The lines to count.
        output_table: The table to create or replace.
        min_support: The minimum number of distinct shoppers of a pair.
        predicate: A SQL condition that a pair with `source_index` < `target_index` must meet.
        weight_columns: The columns of `lines` for which to compute a weighted support.
    """
    for block_index, block in enumerate(iter_pair_blocks(lines, min_support, weight_columns)):
        statement = "INSERT INTO unordered_pairs" if block_index else "CREATE OR REPLACE TABLE unordered_pairs AS"
        batch = pa.Table.from_pandas(block, preserve_index=False)
        workspace.execute_with_batch(batch, f"{statement} FROM batch WHERE {predicate}")
    session_counts = np.bincount(lines["product_index"])
    workspace.execute_with_batch(
        pa.table({"source_index": np.arange(len(session_counts)), "total": session_counts}),
        f"""
        CREATE OR REPLACE TABLE {output_table} AS
        SELECT * EXCLUDE (total), sessions / total AS confidence
        FROM (
            FROM unordered_pairs UNION ALL
            SELECT * REPLACE (target_index AS source_index, source_index AS target_index) FROM unordered_pairs
        )
        JOIN batch USING (source_index);
        DROP TABLE unordered_pairs
        """,
    )


def count_selected_pairs(workspace: BaseWorkspace, event: str, pairs_query: str, output_table: str) -> None:
    """Create a table with the counts of selected pairs over all sessions, including bulk orders.

    The table has `source_index`, `target_index`, `support`, `sessions`, `confidence` and `lift`, for both directions of
    each selected pair that a session contains.

    Args:
        workspace: A workspace in which SELECTED_PAIR_INPUTS are built.
        event: "purchase" or "view".
        pairs_query: A query that returns the product indices `source_index` and `target_index`.
        output_table: The table to create or replace.
    """
    workspace.execute(f"""
        CREATE OR REPLACE TABLE selected_pairs AS
        SELECT DISTINCT least(source_index, target_index) AS source_index,
            greatest(source_index, target_index) AS target_index
        FROM ({pairs_query})
    """)
    selected_lines = f"""(
        SELECT session, shopper, product_index, shopper IN (SELECT shopper FROM bulk_orders) AS is_bulk_shopper
        FROM all_baskets
        WHERE event = '{event}' AND product_index IN (SELECT unnest([source_index, target_index]) FROM selected_pairs)
    )"""
    # Enumerating the pairs of a bulk order takes quadratic time, so its shopper's sessions are joined instead.
    count_pairs(
        workspace,
        fetch_session_lines(workspace, f"FROM {selected_lines} WHERE NOT is_bulk_shopper"),
        "enumerated_pairs",
        predicate="(source_index, target_index) IN (FROM selected_pairs)",
    )
    workspace.execute(f"""
        CREATE OR REPLACE TABLE {output_table} AS
        WITH bulk_lines AS MATERIALIZED (
            FROM {selected_lines} WHERE is_bulk_shopper
        ), bulk_pairs AS (
            SELECT source_index, target_index, count(DISTINCT source_line.shopper) AS support, count(*) AS sessions
            FROM selected_pairs
            JOIN bulk_lines AS source_line ON source_line.product_index = source_index
            JOIN bulk_lines AS target_line ON target_line.product_index = target_index
                AND target_line.session = source_line.session
            GROUP BY source_index, target_index
        ), pair_totals AS (
            SELECT source_index, target_index, sum(support)::BIGINT AS support, sum(sessions)::BIGINT AS sessions FROM (
                SELECT source_index, target_index, support, sessions FROM enumerated_pairs
                UNION ALL FROM bulk_pairs
                UNION ALL SELECT target_index, source_index, support, sessions FROM bulk_pairs
            ) GROUP BY source_index, target_index
        ), product_totals AS (
            SELECT product_index, count(*) AS total FROM {selected_lines} GROUP BY product_index
        )
        SELECT pair_totals.*, sessions / source_totals.total AS confidence,
            confidence * (SELECT count(DISTINCT session) FROM all_baskets WHERE event = '{event}') / target_totals.total
                AS lift
        FROM pair_totals
        JOIN product_totals AS source_totals ON source_totals.product_index = source_index
        JOIN product_totals AS target_totals ON target_totals.product_index = target_index;
        DROP TABLE enumerated_pairs;
        DROP TABLE selected_pairs
    """)


def select_strongest_pairs(table: str, max_pairs_per_product: int) -> str:
    """Return a query for each product's best pairs in `table`, ranked by support times log lift."""
    rank = "row_number() OVER (PARTITION BY source_index ORDER BY support * ln(lift) DESC, target_index)"
    return f"FROM {table} QUALIFY {rank} <= {max_pairs_per_product}"
