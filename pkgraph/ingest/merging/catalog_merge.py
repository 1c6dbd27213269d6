"""Merging a catalog input into the stored catalog."""

from pkgraph.ingest.key_resolver import find_cycle
from pkgraph.ingest.merging.skip_reasons import MODIFIED_TIME_TOLERANCE, OUTDATED_EXPORT, build_cycle_error, skip_rows
from pkgraph.ingest.staging.id_matching import match_stored_ids
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.columns import CATALOG_COLUMNS
from pkgraph.loaders.plain import PLAIN_FORMAT, PRODUCTS
from pkgraph.loaders.registry import get_platform
from pkgraph.progress import format_count

RETIREMENT_KIND = "retirement"  # the source kind that records the retirement of a product
MIN_OUTDATED_SHARE = 0.8  # of an export's products, for it to be an older version of the whole catalog


def create_load_tables(workspace: Workspace) -> None:
    """Create the tables that the catalog inputs of one load share.

    `live_products_before` has the rows that were not retired before the load, `referenced_products` the ids that
    each kind of input refers to, and `outdated_inputs` the older versions of a whole catalog.
    """
    workspace.execute("""
        CREATE OR REPLACE TABLE live_products_before AS SELECT product_id FROM catalog WHERE NOT retired;
        CREATE OR REPLACE TABLE referenced_products (product_id TEXT, kind TEXT);
        CREATE OR REPLACE TABLE outdated_inputs (name TEXT)
    """)


def is_catalog_export(staged: StagedInput) -> bool:
    """Return whether `staged` is a platform's export of its catalog, rather than a plain or an inventory file."""
    source = staged.source
    return source.table is PRODUCTS and source.format != PLAIN_FORMAT and not source.is_stock_only


def get_source_kind(staged: StagedInput) -> str:
    """Return the name that all versions of this catalog input share. For a catalog export, it is the platform's."""
    if is_catalog_export(staged):
        return staged.source.format
    return f"{staged.source.format}: {' '.join(sorted(staged.columns))}"


def merge_catalog(workspace: Workspace, staged: StagedInput, load: int, force: bool) -> None:
    """Insert or update the catalog rows of one input. A column that the input lacks keeps its stored values.

    Args:
        workspace: Holds the tables of `create_load_tables`.
        staged: A catalog input.
        load: The number of the load.
        force: Whether the input overrides newer files.

    Raises:
        InputError: The parent ids form a cycle.
    """
    source = staged.source
    kind = get_source_kind(staged)
    match_stored_ids(workspace, staged)
    _record_referenced_products(workspace, staged, kind)
    if not source.is_stock_only:  # in an inventory file, each location's row has its variant's total
        has_later_duplicate = "row_number() OVER (PARTITION BY product_id ORDER BY row_index DESC) > 1"
        skip_rows(workspace, staged, "a later row has the same product_id", has_later_duplicate)
    is_outdated = False
    if _find_newer_sources(workspace, staged, force):
        is_outdated = _skip_superseded_rows(workspace, staged, kind)
        _keep_newer_values(workspace, staged)
    _record_former_values(workspace, staged, load)
    if get_platform(source.format).declares_variants_on_parent:
        _keep_absent_parents(workspace, staged)
    if "kept_columns" in staged.columns:
        _merge_kept_columns(workspace, staged)
    _upsert_rows(workspace, staged, load, is_outdated)
    ids_sql = f"SELECT product_id FROM {staged.usable_rows_sql}"
    record_source(workspace, ids_sql, kind, staged.columns, source.raw_table.modified_time, load)
    parent_ids = dict(workspace.fetch_rows("SELECT product_id, parent_id FROM catalog WHERE parent_id <> product_id"))
    if cycle := find_cycle(parent_ids):
        raise build_cycle_error(workspace, staged, "product_id", cycle, "is its own ancestor through parent_id")


def record_source(
    workspace: Workspace, ids_sql: str, kind: str, columns: list[str], modified_time: int | None, load: int
) -> None:
    """Record in `catalog_sources` that a file has stated some columns of some products.

    Args:
        workspace: Holds the table.
        ids_sql: A query for the `product_id` of those products.
        kind: The file's source kind. Its earlier records for those products are replaced.
        columns: The columns that the file has.
        modified_time: The file's modification time in microseconds, or None for a frame.
        load: The number of the load.
    """
    workspace.execute(f"DELETE FROM catalog_sources WHERE kind = $kind AND product_id IN ({ids_sql})", kind=kind)
    workspace.execute(
        "INSERT INTO catalog_sources "
        f"SELECT DISTINCT product_id, $kind, $columns::TEXT[], $time, {load} FROM ({ids_sql})",
        kind=kind,
        columns=columns,
        time=modified_time,
    )


def _record_referenced_products(workspace: Workspace, staged: StagedInput, kind: str) -> None:
    """Record every id that the input refers to, including those of its skipped rows."""
    workspace.execute(
        f"""
        INSERT INTO referenced_products SELECT DISTINCT product_id, $kind FROM (
            SELECT unnest([product_id, parent_id]) AS product_id FROM {staged.table}
            UNION ALL SELECT unnest($referenced_ids::TEXT[])
        ) WHERE product_id IS NOT NULL
        """,
        kind=kind,
        referenced_ids=staged.source.referenced_ids,
    )


def _find_newer_sources(workspace: Workspace, staged: StagedInput, force: bool) -> bool:
    """Create `newer_sources`, the records of newer files for the input's products, and return whether it has rows."""
    modified_time = staged.source.raw_table.modified_time
    workspace.execute(
        f"""
        CREATE OR REPLACE TABLE newer_sources AS
        FROM catalog_sources SEMI JOIN {staged.usable_rows_sql} USING (product_id) WHERE modified_time > $time::BIGINT
        """,
        time=None if force or not modified_time else modified_time + MODIFIED_TIME_TOLERANCE,
    )
    return bool(workspace.fetch_rows("FROM newer_sources LIMIT 1"))


def _skip_superseded_rows(workspace: Workspace, staged: StagedInput, kind: str) -> bool:
    """Skip the rows that a newer file of this `kind` has, and return whether the input is an outdated whole catalog."""
    is_superseded = "product_id IN (SELECT product_id FROM newer_sources WHERE kind = $kind)"
    superseded_share = workspace.fetch_value(
        f"SELECT avg(({is_superseded})::INT) FROM {staged.usable_rows_sql}", kind=kind
    )
    is_outdated = bool(superseded_share >= MIN_OUTDATED_SHARE) and is_catalog_export(staged)
    if is_outdated:  # its other products have since been deleted or renamed
        workspace.execute("INSERT INTO outdated_inputs VALUES ($name)", name=staged.table)
        is_superseded += " OR list_has_any([product_id, parent_id], (SELECT flatten(list(former)) FROM catalog))"
    workspace.execute(
        f"UPDATE {staged.table} SET skip = '{OUTDATED_EXPORT}' WHERE skip IS NULL AND ({is_superseded})", kind=kind
    )
    return is_outdated


def _keep_newer_values(workspace: Workspace, staged: StagedInput) -> None:
    """Replace the input's volatile values with the stored ones that a newer file of any kind has stated."""
    cell_count = 0
    for name in (column.name for column in CATALOG_COLUMNS if column.is_volatile and column.name in staged.columns):
        cell_count += workspace.fetch_value(f"""
            UPDATE {staged.table} AS incoming SET {name} = catalog.{name} FROM catalog
            WHERE skip IS NULL AND incoming.product_id = catalog.product_id
                AND incoming.{name} IS DISTINCT FROM catalog.{name}
                AND incoming.product_id IN (SELECT product_id FROM newer_sources WHERE list_contains(columns, '{name}'))
        """)
    if cell_count:
        staged.source.messages.append(
            f"kept {format_count(cell_count, 'value')} of price, stock or status that a newer file has stated. "
            "--force overrides them."
        )


def _record_former_values(workspace: Workspace, staged: StagedInput, load: int) -> None:
    """Keep the values that the input replaces, because old orders and rules still refer to them."""
    for column in CATALOG_COLUMNS:
        if column.history_column and column.name in staged.columns:
            name, history = column.name, column.history_column
            workspace.execute(f"""
                UPDATE catalog SET {history} = list_sort(list_distinct(list_append({history}, catalog.{name})))
                FROM {staged.usable_rows_sql} AS incoming
                WHERE incoming.product_id = catalog.product_id AND catalog.{name} <> coalesce(incoming.{name}, '')
            """)
    if "sku" in staged.columns:
        workspace.execute(f"""
            UPDATE catalog SET sku_load = {load} FROM {staged.usable_rows_sql} AS incoming
            WHERE incoming.product_id = catalog.product_id AND incoming.sku <> coalesce(catalog.sku, '')
        """)


def _keep_absent_parents(workspace: Workspace, staged: StagedInput) -> None:
    """Keep a variant's stored parent and options if the parent's row, which declares them, is not in the input."""
    workspace.execute(f"""
        UPDATE {staged.table} AS incoming SET parent_id = catalog.parent_id, options = catalog.options FROM catalog
        WHERE incoming.product_id = catalog.product_id AND incoming.parent_id IS NULL AND catalog.parent_id IS NOT NULL
            AND NOT EXISTS (FROM {staged.table} AS parent WHERE parent.product_id = catalog.parent_id)
    """)


def _merge_kept_columns(workspace: Workspace, staged: StagedInput) -> None:
    """Add the stored kept columns that the input lacks to its `kept_columns`, and remove its blank ones."""
    workspace.execute(f"""
        UPDATE {staged.table} AS incoming SET kept_columns = nullif(json_merge_patch(
            coalesce((SELECT kept_columns FROM catalog WHERE catalog.product_id = incoming.product_id), '{{}}'),
            coalesce(kept_columns, '{{}}')
        )::TEXT, '{{}}')
    """)


def _upsert_rows(workspace: Workspace, staged: StagedInput, load: int, is_outdated: bool) -> None:
    """Write the usable rows to `catalog`. The new rows of an outdated export are retired from the start."""
    platform = "NULL" if staged.source.format == PLAIN_FORMAT else f"'{staged.source.format}'"
    assignments = "".join(f", {name} = excluded.{name}" for name in staged.columns if name != "product_id")
    # Only a platform's own export reactivates a product that it retired, and no file older than the retirement does.
    workspace.execute(f"""
        UPDATE catalog SET retired = false
        WHERE retired AND product_id IN (SELECT product_id FROM {staged.usable_rows_sql})
            AND (absent IS NULL OR {is_catalog_export(staged)})
            AND product_id NOT IN (SELECT product_id FROM newer_sources WHERE kind = '{RETIREMENT_KIND}');

        INSERT INTO catalog BY NAME
        SELECT DISTINCT {", ".join(staged.columns)}, {platform} AS platform, {load} AS load, {is_outdated} AS retired
        FROM {staged.usable_rows_sql}
        ON CONFLICT DO UPDATE SET platform = coalesce(excluded.platform, platform) {assignments}
    """)
