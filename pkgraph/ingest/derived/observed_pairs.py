"""Build the tables of the product pairs that become counted edges.

A small shop has an edge for every pair. In a larger one most pairs are chance, so only those with evidence are kept.
"""

from pkgraph.ingest.base_workspace import BaseWorkspace
from pkgraph.ingest.derived.constants import MIN_LIFT
from pkgraph.ingest.derived.definition import register_table
from pkgraph.ingest.derived.pair_counting import (
    SELECTED_PAIR_INPUTS,
    count_pair_occurrences,
    count_pairs,
    count_selected_pairs,
    fetch_session_lines,
    select_strongest_pairs,
)

MAX_SMALL_SHOP_PAIRS = 100_000
MIN_SUPPORT = 3
MAX_PAIRS_PER_PRODUCT = 100

_INPUTS = (*SELECTED_PAIR_INPUTS, "baskets", "products", "supplied_links")


@register_table("purchase_pairs", inputs=_INPUTS)
def build_purchase_pairs(workspace: BaseWorkspace) -> None:
    """Create `purchase_pairs`: the `support`, `sessions`, `lift` and `confidence` of the complement edges."""
    _create_edge_pairs(workspace, "purchase_pairs", "complement", "purchase")


@register_table("view_pairs", inputs=_INPUTS)
def build_view_pairs(workspace: BaseWorkspace) -> None:
    """Create `view_pairs`: the `support`, `sessions`, `lift` and `confidence` of the co-view edges."""
    _create_edge_pairs(workspace, "view_pairs", "co_view", "view")


def _create_edge_pairs(workspace: BaseWorkspace, table: str, relation: str, event: str) -> None:
    is_small_shop = _create_retained_pairs(workspace, event)
    supplied_pairs = f"""
        SELECT source_product.product_index AS source_index, target_product.product_index AS target_index
        FROM supplied_links
        JOIN products AS source_product ON source_product.id = source
        JOIN products AS target_product ON target_product.id = target
        WHERE relation = '{relation}'
    """
    # Bulk orders and weak counts create no edge, but an existing edge counts every order.
    has_bulk_orders = workspace.fetch_value(f"SELECT EXISTS (FROM bulk_orders WHERE event = '{event}')")
    has_supplied_pairs = workspace.fetch_value(f"SELECT EXISTS ({supplied_pairs})")
    if not has_bulk_orders and (is_small_shop or not has_supplied_pairs):
        workspace.execute(f"ALTER TABLE retained_pairs RENAME TO {table}")
        return
    workspace.execute(f"""
        CREATE OR REPLACE TABLE edge_pairs AS SELECT source_index, target_index
        FROM retained_pairs UNION {supplied_pairs};
        DROP TABLE retained_pairs
    """)
    count_selected_pairs(workspace, event, "FROM edge_pairs", "recounted_pairs")
    workspace.execute(f"""
        CREATE TABLE {table} AS FROM recounted_pairs SEMI JOIN edge_pairs USING (source_index, target_index);
        DROP TABLE recounted_pairs;
        DROP TABLE edge_pairs
    """)


def _create_retained_pairs(workspace: BaseWorkspace, event: str) -> bool:
    """Create the temporary table `retained_pairs`, and return whether it has every pair."""
    lines = fetch_session_lines(workspace, f"FROM baskets WHERE event = '{event}'")
    if count_pair_occurrences(lines) <= MAX_SMALL_SHOP_PAIRS:
        count_pairs(workspace, lines, "retained_pairs")
        return True
    count_pairs(workspace, lines, "frequent_pairs", MIN_SUPPORT, f"lift >= {MIN_LIFT}")
    workspace.execute(f"""
        CREATE OR REPLACE TABLE retained_pairs AS {select_strongest_pairs("frequent_pairs", MAX_PAIRS_PER_PRODUCT)};
        DROP TABLE frequent_pairs
    """)
    return False
