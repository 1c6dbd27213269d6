"""Merging all staged inputs of one load, including its aliases and links."""

from pkgraph.ingest.key_resolver import find_cycle
from pkgraph.ingest.merging import catalog_merge, event_merge, reconciliation, retirement
from pkgraph.ingest.merging.skip_reasons import DUPLICATE_ROW, build_cycle_error, skip_rows
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.plain import EVENTS, LINKS, PRODUCTS

_LINK_KEY_COLUMNS = ("relation", "source_id", "target_id", "origin")


def merge_load(
    workspace: Workspace, inputs: list[StagedInput], load: int, *, full_catalog: bool = False, force: bool = False
) -> None:
    """Merge the inputs of one load into the workspace's source tables.

    Args:
        workspace: Holds the staged and the source tables.
        inputs: The staged inputs, in the order in which they apply.
        load: The number of the load.
        full_catalog: Whether to retire the products that no input refers to.
        force: Whether older exports override newer ones, and any share of the catalog may be retired.

    Raises:
        InputError: Aliases or parent ids form a cycle, or `full_catalog` is set and no input is a catalog.
        StateError: `full_catalog` would retire too many products.
    """
    catalog_merge.create_load_tables(workspace)
    for staged in inputs:
        table = staged.source.table
        if table is PRODUCTS:
            catalog_merge.merge_catalog(workspace, staged, load, force)
        elif table is EVENTS:
            event_merge.merge_events(workspace, staged, load, force)
        elif table is LINKS:
            _merge_links(workspace, staged, load)
        else:
            _merge_aliases(workspace, staged)
    reconciliation.reconcile_catalogs(workspace, inputs, load, force)
    if full_catalog:
        retirement.retire_unreferenced_products(workspace, inputs, load, force)


def _merge_aliases(workspace: Workspace, staged: StagedInput) -> None:
    is_ambiguous = "count(DISTINCT product_id) OVER (PARTITION BY alias) > 1"
    skip_rows(workspace, staged, "the alias stands for several products", is_ambiguous)
    skip_rows(workspace, staged, DUPLICATE_ROW, "row_number() OVER (PARTITION BY alias ORDER BY row_index) > 1")
    stored_aliases = dict(workspace.fetch_rows("FROM aliases"))
    new_aliases = dict(workspace.fetch_rows(f"SELECT alias, product_id FROM {staged.usable_rows_sql}"))
    aliases = {alias: target for alias, target in (stored_aliases | new_aliases).items() if alias != target}
    while cycle := find_cycle(aliases):
        # When a product returns to an earlier id, that id stops being an alias.
        restored_ids = [key for key in cycle if key not in new_aliases and key in new_aliases.values()]
        if not restored_ids:
            raise build_cycle_error(workspace, staged, "alias", cycle, "leads back to itself through other aliases")
        del aliases[restored_ids[0]]
    workspace.create_table("aliases", "alias TEXT PRIMARY KEY, product_id TEXT", list(aliases.items()))


def _merge_links(workspace: Workspace, staged: StagedInput, load: int) -> None:
    key_columns = ", ".join(_LINK_KEY_COLUMNS)
    has_later_duplicate = f"row_number() OVER (PARTITION BY {key_columns}, timestamp ORDER BY row_index DESC) > 1"
    skip_rows(workspace, staged, "a later row has the same link", has_later_duplicate)
    is_same_link = " AND ".join(f"links.{name} IS NOT DISTINCT FROM incoming.{name}" for name in _LINK_KEY_COLUMNS)
    workspace.execute(f"""
        INSERT INTO links
        SELECT {key_columns}, timestamp, NULL, {load} FROM {staged.usable_rows_sql} AS incoming
        WHERE NOT EXISTS (FROM links WHERE {is_same_link} AND links.time IS NOT DISTINCT FROM incoming.timestamp)
    """)
    if "weight" in staged.columns:  # a link has one weight, however many times it was recorded
        workspace.execute(f"""
            UPDATE links SET weight = incoming.weight FROM (
                SELECT {key_columns}, first(weight ORDER BY timestamp DESC NULLS LAST) AS weight
                FROM {staged.usable_rows_sql} GROUP BY ALL
            ) AS incoming WHERE {is_same_link}
        """)
