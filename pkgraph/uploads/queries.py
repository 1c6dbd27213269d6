"""The workspace queries of the upload planner."""

from collections import defaultdict

from pkgraph.ingest.derived.constants import MIN_PUBLIC_SHOPPERS
from pkgraph.ingest.derived.page_links import LATEST_EXPORTS_SQL
from pkgraph.ingest.key_resolver import format_line_key
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.upload_format import PageLink, UploadCatalog, UploadProduct
from pkgraph.uploads.plan import Exclusion


def read_upload_catalog(workspace: Workspace, platform_name: str) -> UploadCatalog:
    """Return all products, and the SKU lookup tables of the platform `platform_name`."""
    workspace.require("product_nodes", "variant_nodes")
    product_rows = workspace.fetch_rows(f"""
        SELECT id, title, status_meaning, published, price, stock, platform,
            coalesce(absent, false), coalesce(retired, false), page_substitutes,
            coalesce(upload_key, ''), coalesce(upload_sku, ''), coalesce(upload_title, ''),
            coalesce(upload_status, ''), coalesce(upload_display, ''),
            coalesce(columns, []), coalesce(latest_export.load, 0)
        FROM product_nodes LEFT JOIN {LATEST_EXPORTS_SQL} AS latest_export ON id = product_id
        WHERE same_as IS NULL ORDER BY id
    """)
    sku_rows = workspace.fetch_rows(f"""
        SELECT upload_sku, min(upload_key) FROM catalog WHERE platform = '{platform_name}'
        GROUP BY upload_sku HAVING count(*) = 1
    """)
    parent_ids = workspace.fetch_column(
        "SELECT DISTINCT parent_id FROM variant_nodes WHERE sku IS NULL AND NOT retired"
    )
    return UploadCatalog(
        products={row[0]: UploadProduct(*row) for row in product_rows},
        upload_keys_by_sku=dict(sku_rows),
        parents_of_skuless_variants=frozenset(parent_ids),
    )


def read_exported_links(workspace: Workspace) -> dict[tuple[str, str], list[PageLink]]:
    """Return the links of each non-empty (product id, slot) in the loaded exports, in page order."""
    workspace.require("page_links")
    rows = workspace.fetch_rows(
        "SELECT id, slot, key, coalesce(target, key), own FROM page_links ORDER BY id, slot, position"
    )
    links = defaultdict(list)
    for product_id, slot, key, target_id, is_manual in rows:
        links[product_id, slot].append(PageLink(key, target_id, is_manual))
    return dict(links)


def find_unlisted_co_purchases(workspace: Workspace, catalog: UploadCatalog) -> list[Exclusion]:
    """Return, for each listed product, the unlisted or unmatched product most often bought with it."""
    workspace.require("indexed_sessions", "line_keys", "products", "baskets", "unmatched_service_keys")
    rows = workspace.fetch_rows(f"""
        WITH unlisted_purchases AS (
            SELECT DISTINCT session, coalesce(id, product_key) AS target
            FROM lines JOIN indexed_sessions USING (key) JOIN line_keys ON line_keys.key = product_key
            WHERE event = 'purchase' AND NOT ambiguous
                AND (id IS NULL OR id IN (SELECT id FROM products WHERE NOT listed))
        )
        SELECT id, target, count(*) AS order_count
        FROM unlisted_purchases JOIN baskets USING (session) JOIN products USING (product_index)
        WHERE event = 'purchase' AND listed AND target NOT IN (SELECT key FROM unmatched_service_keys)
        GROUP BY id, target HAVING count(DISTINCT shopper) >= {MIN_PUBLIC_SHOPPERS}
        QUALIFY row_number() OVER (PARTITION BY id ORDER BY order_count DESC, target) = 1
        ORDER BY order_count DESC, id
    """)
    return [
        Exclusion(
            source_id=source_id,
            source=catalog.get_title(source_id),
            target_id=format_line_key(target_key),
            target=format_line_key(catalog.get_title(target_key)),
            reason=f"in {order_count:,} of its orders, but not in the catalog",
        )
        for source_id, target_key, order_count in rows
    ]
