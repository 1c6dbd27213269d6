"""Measure the published lists on the orders that were loaded after them.

For each product of a new order with several products, a list hits if it contains another product of that order.
"""

import pandas as pd
import pyarrow as pa

from pkgraph.ingest.workspace import Workspace

TOP_K = 10

# Each baseline is truncated to the length of the list that it is compared with.
_HIT_RATES_SQL = f"""
    WITH purchases AS (
        SELECT session, id, load, available FROM baskets JOIN products USING (product_index) ANTI JOIN services
            USING (id)
        WHERE event = 'purchase'
    ), requests AS (
        SELECT id AS source, session, list(id) OVER (PARTITION BY session) AS basket FROM purchases
        WHERE load > $load QUALIFY len(basket) > 1
    ), baseline AS (
        SELECT list(id ORDER BY order_count DESC, id)[:{TOP_K + 1}] AS bestsellers
        FROM (SELECT id, count(*) AS order_count FROM purchases WHERE load <= $load AND available GROUP BY id)
    ), predictions AS (
        SELECT source, list(target::TEXT ORDER BY rank)[:{TOP_K}] AS targets FROM published_lists GROUP BY source
    ), hits AS (
        SELECT
            session,
            picked_complements AS picks,
            list_has_any(basket, targets) AS is_list_hit,
            list_has_any(basket, [id FOR id IN bestsellers IF id <> source][:len(targets)]) AS is_bestseller_hit,
            list_has_any(basket, picks) AS is_pick_hit,
            list_has_any(basket, [id FOR id IN targets IF NOT list_contains(picks, id)][:len(picks)]) AS is_non_pick_hit
        FROM requests JOIN predictions USING (source) JOIN product_attributes ON product_attributes.id = source
        CROSS JOIN baseline
    )
    SELECT
        count(DISTINCT session) AS new_orders,
        avg(is_list_hit::INT) AS hit_lists,
        avg(coalesce(is_bestseller_hit, false)::INT) AS hit_bestsellers,
        avg(is_pick_hit::INT) AS hit_picks,
        avg(is_non_pick_hit::INT) FILTER (picks IS NOT NULL) AS hit_beside_picks
    FROM hits HAVING new_orders > 0
"""


def compute_hit_rates(workspace: Workspace, lists: pd.DataFrame, load: int) -> dict[str, float | None]:
    """Compute the hit rates of the published lists and their baselines.

    Args:
        workspace: The workspace with all loads.
        lists: The published complements, with `source`, `target` and `rank`.
        load: The number of the last load that `lists` were computed from.

    Returns:
        `new_orders`, `hit_lists`, `hit_bestsellers`, `hit_picks` and `hit_beside_picks`, or an empty dict if no
        later order has several products.
    """
    workspace.require("baskets", "product_attributes", "products", "services")
    workspace.execute_with_batch(
        pa.Table.from_pandas(lists[["source", "target", "rank"]]),
        "CREATE OR REPLACE TABLE published_lists AS FROM batch",
    )
    rows = workspace.fetch_arrow(_HIT_RATES_SQL, load=int(load)).to_pylist()
    return dict(rows[0]) if rows else {}
