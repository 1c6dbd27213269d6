"""Inference from the rows that a platform's catalog export lacks: deleted variants, renamed and absent products."""

from pkgraph.ingest.merging import retirement
from pkgraph.ingest.merging.catalog_merge import is_catalog_export
from pkgraph.ingest.merging.skip_reasons import OUTDATED_EXPORT
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.platform import Platform
from pkgraph.loaders.registry import PLATFORMS, get_platform

MIN_WHOLE_CATALOG_SHARE = 0.8  # of the other stored products that an export must have to be the whole catalog
MIN_SHARED_WORD_SHARE = 0.66  # of the longer of two similar titles, unless it has all words of the shorter


def reconcile_catalogs(workspace: Workspace, inputs: list[StagedInput], load: int, force: bool) -> None:
    """Retire and rename the products that a load's catalog exports lack, and create `renamed_products`.

    Args:
        workspace: The workspace, after all of `inputs` are merged, since a platform may split one export into files.
        inputs: The load's inputs.
        load: The number of the load.
        force: Whether any share of the catalog may be retired.
    """
    workspace.create_table("renamed_products", "old_id TEXT, new_id TEXT", [])
    outdated_tables = workspace.fetch_column("FROM outdated_inputs")
    catalogs = [staged for staged in inputs if is_catalog_export(staged) and staged.table not in outdated_tables]
    for platform_name in sorted({staged.source.format for staged in catalogs}):
        exports = [staged for staged in catalogs if staged.source.format == platform_name]
        workspace.execute(f"""
            CREATE OR REPLACE TABLE unreferenced_products AS
            SELECT product_id FROM catalog
            ANTI JOIN (FROM referenced_products WHERE kind = '{platform_name}') USING (product_id)
            WHERE platform = '{platform_name}'
        """)
        _retire_deleted_variants(workspace, exports, get_platform(platform_name))
        _detect_renames(workspace, platform_name, load)
        _apply_renames(workspace)
        retirement.retire_missing_products(workspace, exports, load, force)
    if catalogs:
        for platform in PLATFORMS:
            if platform.product_id_url_pattern:
                _convert_feed_items_to_aliases(workspace, platform)


def _retire_deleted_variants(workspace: Workspace, exports: list[StagedInput], platform: Platform) -> None:
    """Retire the variants that `exports` lack although they have the variants' parent and siblings."""
    rows_sql = " UNION ALL ".join(
        f"SELECT product_id, parent_id FROM {staged.table} WHERE skip IS DISTINCT FROM '{OUTDATED_EXPORT}'"
        for staged in exports
    )
    workspace.execute(f"""
        UPDATE catalog SET retired = true
        WHERE product_id IN (FROM unreferenced_products) AND parent_id IN (SELECT parent_id FROM ({rows_sql}))
            AND ({platform.is_product_feed} OR parent_id IN (SELECT product_id FROM ({rows_sql})))
    """)


def _detect_renames(workspace: Workspace, platform_name: str, load: int) -> None:
    """Create `detected_renames`, which pairs each removed product with the one added product that matches it."""
    # Equal title and SKU suffice. In a whole catalog, where absence means deletion, so do the title alone, several
    # SKUs, or a SKU with a similar title or a unique description. One SKU alone does not, since shops reuse SKUs.
    workspace.execute(f"""
        CREATE OR REPLACE TABLE platform_products AS
        SELECT parent.product_id AS id, lower(parent.title) AS title,
            parent.product_id IN (FROM unreferenced_products) AS is_removed, parent.load = {load} AS is_added,
            parent.retired, parent.description,
            list_distinct(regexp_extract_all(lower(parent.title), '[\\pL\\pN]+')) AS words,
            coalesce(list(DISTINCT member.sku) FILTER (member.sku IS NOT NULL), []) AS skus
        FROM catalog AS parent
        JOIN catalog AS member ON coalesce(member.parent_id, member.product_id) = parent.product_id
        WHERE parent.platform = '{platform_name}' AND parent.parent_id IS NULL GROUP BY ALL;

        CREATE OR REPLACE TABLE rename_candidates AS
        WITH match_keys AS (
            SELECT id, is_removed, is_added, unnest(list_append(skus, 'title ' || title)) AS match_key
            FROM platform_products
        ), unique_matches AS (
            SELECT min(id) FILTER (is_removed) AS old_id, min(id) FILTER (is_added) AS new_id FROM match_keys
            WHERE match_key IS NOT NULL GROUP BY match_key HAVING count(*) = 2 AND old_id <> new_id
        )
        SELECT DISTINCT old_id, new_id, old.title = new.title AS has_same_title,
            list_has_any(old.skus, new.skus) AS has_same_sku, old.skus = [] OR new.skus = [] AS has_no_sku,
            len(list_intersect(old.words, new.words)) >= least(
                len(old.words), len(new.words), {MIN_SHARED_WORD_SHARE} * greatest(len(old.words), len(new.words))
            ) OR len(list_intersect(old.skus, new.skus)) > 1 OR (
                old.description = new.description
                AND (SELECT count(*) FROM platform_products WHERE description = old.description) = 2
            ) AS is_similar
        FROM unique_matches
        JOIN platform_products AS old ON old.id = old_id JOIN platform_products AS new ON new.id = new_id;

        CREATE OR REPLACE TABLE detected_renames AS
        WITH coverage AS (
            SELECT coalesce(avg((NOT is_removed)::INT) >= {MIN_WHOLE_CATALOG_SHARE}, false) AS is_whole_catalog
            FROM platform_products
            WHERE is_added IS NOT true AND NOT retired AND id NOT IN (SELECT old_id FROM rename_candidates)
        )
        SELECT old_id, new_id FROM rename_candidates, coverage
        WHERE (has_same_title AND has_same_sku) OR (is_whole_catalog AND ((has_same_sku AND is_similar) OR has_no_sku))
        QUALIFY count(*) OVER (PARTITION BY old_id) = 1 AND count(*) OVER (PARTITION BY new_id) = 1
    """)


def _apply_renames(workspace: Workspace) -> None:
    """Move the keys of each renamed product to its successor, and delete its rows."""
    # `former` has the lowest precedence in key resolution, so an id that returns is a separate product again.
    workspace.execute("""
        UPDATE catalog
        SET former = list_sort(list_distinct(list_concat(catalog.former, predecessors.former_keys))),
            load = predecessors.load
        FROM (
            SELECT new_id, min(load) AS load,
                flatten(list(list_concat([product_id, sku, title], former))) AS former_keys
            FROM detected_renames JOIN catalog ON old_id = coalesce(parent_id, product_id) GROUP BY new_id
        ) AS predecessors WHERE product_id = new_id;

        DELETE FROM catalog WHERE coalesce(parent_id, product_id) IN (SELECT old_id FROM detected_renames);
        DELETE FROM catalog_sources WHERE product_id NOT IN (SELECT product_id FROM catalog);
        INSERT INTO renamed_products FROM detected_renames
    """)


def _convert_feed_items_to_aliases(workspace: Workspace, platform: Platform) -> None:
    """Replace each feed item whose URL is the page of one of the platform's products with aliases of that product."""
    workspace.execute(
        """
        CREATE OR REPLACE TABLE duplicate_feed_items AS
        SELECT item.product_id, item.parent_id, product.product_id AS target_id
        FROM catalog AS item JOIN catalog AS product ON product.product_id = regexp_extract(item.url, $url_pattern, 1)
        WHERE list_contains($feed_names::TEXT[], item.platform) AND product.platform = $platform_name
        """,
        url_pattern=platform.product_id_url_pattern,
        feed_names=[feed.name for feed in PLATFORMS if feed.is_product_feed],
        platform_name=platform.name,
    )
    workspace.execute("""
        INSERT OR IGNORE INTO aliases
        SELECT alias, min(target_id)
        FROM (SELECT unnest([product_id, parent_id]) AS alias, target_id FROM duplicate_feed_items)
        WHERE alias <> target_id GROUP BY alias HAVING count(DISTINCT target_id) = 1;

        DELETE FROM catalog WHERE product_id IN (SELECT product_id FROM duplicate_feed_items)
    """)
