"""Retirement of the products that a whole catalog lacks. A later file that has such a product reactivates it."""

from pkgraph.errors import InputError, StateError
from pkgraph.ingest.merging.catalog_merge import RETIREMENT_KIND, record_source
from pkgraph.ingest.merging.skip_reasons import MODIFIED_TIME_TOLERANCE
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.columns import CATALOG_COLUMNS
from pkgraph.loaders.plain import PRODUCTS
from pkgraph.progress import format_count

MAX_RETIRED_SHARE = 0.2  # without --force
MAX_ABSENT_SHARE = 0.5  # an export that lacks more is a selection, which implies nothing about the other products
MIN_FILTERED_PRODUCTS = 3
EXAMPLE_COUNT = 3

# List columns are tried last, because any one of their many values can separate a group by chance.
_FILTER_COLUMNS = sorted(
    (column for column in CATALOG_COLUMNS if column.filter_label), key=lambda column: column.is_list
)


def retire_unreferenced_products(workspace: Workspace, inputs: list[StagedInput], load: int, force: bool) -> None:
    """Retire the catalog rows that no input refers to, as `--full-catalog` requests.

    Args:
        workspace: The workspace, after `inputs` are merged.
        inputs: The load's inputs.
        load: The number of the load.
        force: Whether to ignore newer files and `MAX_RETIRED_SHARE`.

    Raises:
        InputError: No input is a catalog.
        StateError: Over `MAX_RETIRED_SHARE` of the products would be retired.
    """
    if not (catalogs := [staged for staged in inputs if staged.source.table is PRODUCTS]):
        raise InputError("--full-catalog needs a products file, and none of these files is one.")
    ids_sql = f"""
        SELECT product_id FROM catalog WHERE NOT retired
            AND product_id NOT IN (SELECT product_id FROM referenced_products)
            AND product_id NOT IN ({_select_newer_products(catalogs, force)})
    """
    missing_count, live_count = _count_products(workspace, ids_sql, "true")
    if missing_count > MAX_RETIRED_SHARE * live_count and not force:
        raise StateError(
            f"--full-catalog would retire {missing_count:,} of {live_count:,} products, which is over a fifth. "
            "If the export really is complete, add --force."
        )
    if row_count := _retire_rows(workspace, ids_sql, catalogs, load):
        catalogs[-1].source.messages.append(
            f"absent from the full catalog, so retired: {format_count(row_count, 'catalog row')}."
        )


def retire_missing_products(workspace: Workspace, exports: list[StagedInput], load: int, force: bool) -> None:
    """Retire the products that a platform's whole catalog lacks, or add a message that says why they are kept.

    Args:
        workspace: Holds `unreferenced_products`, the platform's stored rows that `exports` lack.
        exports: The load's catalog exports of one platform.
        load: The number of the load.
        force: Whether to ignore newer files and `MAX_RETIRED_SHARE`.
    """
    platform_name = exports[0].source.format
    workspace.execute(f"""
        UPDATE catalog SET absent = NULL
        WHERE platform = '{platform_name}' AND product_id NOT IN (FROM unreferenced_products);

        CREATE OR REPLACE TABLE missing_products AS
        SELECT * FROM catalog SEMI JOIN unreferenced_products USING (product_id)
        WHERE NOT retired AND product_id NOT IN ({_select_newer_products(exports, force)} AND kind = '{platform_name}')
            AND coalesce(parent_id, product_id) NOT IN (
                SELECT product_id FROM referenced_products WHERE kind = '{platform_name}'
            )
    """)
    ids_sql = "SELECT product_id FROM missing_products"
    missing_count, live_count = _count_products(workspace, ids_sql, f"platform = '{platform_name}'")
    is_selection = missing_count >= MAX_ABSENT_SHARE * live_count and missing_count > 1
    if not missing_count or is_selection:
        return
    workspace.execute(f"UPDATE catalog SET absent = true WHERE product_id IN ({ids_sql})")
    if missing_count >= MIN_FILTERED_PRODUCTS and (filter_label := _find_filter_label(workspace, platform_name)):
        outcome = f"and looks filtered by {filter_label}, so none is retired. --full-catalog retires them."
    elif missing_count > MAX_RETIRED_SHARE * live_count and not force:
        outcome = "which is over a fifth, so none is retired. If it is the whole catalog, add --force."
    else:
        example_ids = workspace.fetch_value(f"""
            SELECT min(id, {EXAMPLE_COUNT})
            FROM (SELECT DISTINCT coalesce(parent_id, product_id) AS id FROM missing_products)
        """)
        _retire_rows(workspace, ids_sql, exports, load)
        outcome = f"now retired until an export names them again: {', '.join(map(repr, example_ids))}."
    exports[-1].source.messages.append(
        f"lacks {missing_count:,} of {format_count(live_count, 'stored product')}, {outcome}"
    )


def _select_newer_products(catalogs: list[StagedInput], force: bool) -> str:
    """Return a query for the products that a file newer than `catalogs` has, and that are therefore not missing."""
    modified_time = _get_modified_time(catalogs)
    threshold = "NULL" if force or modified_time is None else modified_time + MODIFIED_TIME_TOLERANCE
    return f"SELECT product_id FROM catalog_sources WHERE modified_time > {threshold}"


def _get_modified_time(catalogs: list[StagedInput]) -> int | None:
    return max(filter(None, (staged.source.raw_table.modified_time for staged in catalogs)), default=None)


def _count_products(workspace: Workspace, ids_sql: str, condition: str) -> tuple[int, int]:
    """Count the products whose rows are all in `ids_sql`, and those that were live before the load."""
    ((missing_count, live_count),) = workspace.fetch_rows(f"""
        SELECT count(*) FILTER (is_missing), count(*) FILTER (was_live) FROM (
            SELECT bool_and(product_id IN ({ids_sql})) AS is_missing,
                bool_or(product_id IN (FROM live_products_before)) AS was_live
            FROM catalog WHERE NOT retired AND product_id NOT IN (SELECT alias FROM aliases) AND {condition}
            GROUP BY coalesce(nullif(parent_id, '0'), product_id)
        )
    """)
    return missing_count, live_count


def _find_filter_label(workspace: Workspace, platform_name: str) -> str | None:
    """Return the label of a column whose values separate the missing products from the exported ones."""
    for column in _FILTER_COLUMNS:
        value_list = column.name if column.is_list else f"[{column.name}]"
        ((missing_count, value_count, is_separated),) = workspace.fetch_rows(f"""
            WITH exported_values AS (
                SELECT DISTINCT unnest({value_list}) AS value FROM catalog
                WHERE platform = '{platform_name}' AND parent_id IS NULL
                    AND product_id NOT IN (FROM unreferenced_products)
            ), missing_values AS (
                SELECT list_filter({value_list}, lambda value: NOT list_contains(exported_list, value)) AS unique_values
                FROM missing_products, (SELECT list(value) AS exported_list FROM exported_values WHERE value NOT NULL)
                WHERE parent_id IS NULL
            )
            SELECT count(*), count(DISTINCT unique_values[1]), bool_and(coalesce(len(unique_values) > 0, false))
            FROM missing_values
        """)
        # Products that each have a value of their own were not filtered out as a group.
        if is_separated and value_count * MIN_FILTERED_PRODUCTS <= missing_count:
            return column.filter_label
    return None


def _retire_rows(workspace: Workspace, ids_sql: str, catalogs: list[StagedInput], load: int) -> int:
    """Retire the rows in `ids_sql` as of the modification time of `catalogs`, and return their count."""
    workspace.execute(f"CREATE OR REPLACE TABLE retired_rows AS {ids_sql}")
    record_source(workspace, "FROM retired_rows", RETIREMENT_KIND, [], _get_modified_time(catalogs), load)
    return int(workspace.fetch_value("UPDATE catalog SET retired = true WHERE product_id IN (FROM retired_rows)"))
