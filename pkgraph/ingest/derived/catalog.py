"""Build the tables of resolved product keys, link endpoints and categories."""

from pkgraph.ingest.base_workspace import KEY_RESOLVER_INPUTS, BaseWorkspace
from pkgraph.ingest.derived.constants import PRODUCT_SOURCE_RELATIONS, PRODUCT_TARGET_RELATIONS
from pkgraph.ingest.derived.definition import register_table
from pkgraph.text import CATEGORY_SEPARATOR, list_path_prefixes, parse_category_paths, tokenize_text


@register_table("catalog_keys", inputs=("aliases", "catalog"))
def build_catalog_keys(workspace: BaseWorkspace) -> None:
    """Create `catalog_keys (key, id, ambiguous, variant)`: the product of each catalog row."""
    is_indirect = "parent_id IS NOT NULL OR product_id IN (SELECT alias FROM aliases)"
    indirect_ids = workspace.fetch_column(f"SELECT product_id FROM catalog WHERE {is_indirect}")
    _create_key_table(workspace, "catalog_keys", indirect_ids)
    workspace.execute(
        f"INSERT INTO catalog_keys SELECT product_id, product_id, false, false FROM catalog WHERE NOT ({is_indirect})"
    )


@register_table("link_keys", inputs=(*KEY_RESOLVER_INPUTS, "links"))
def build_link_keys(workspace: BaseWorkspace) -> None:
    """Create `link_keys (key, id, ambiguous, variant)`: the product of each link key that is no catalog id."""
    keys = workspace.fetch_column(f"""
        SELECT source_id FROM links WHERE relation IN {PRODUCT_SOURCE_RELATIONS}
        UNION SELECT target_id FROM links WHERE relation IN {PRODUCT_TARGET_RELATIONS}
        EXCEPT SELECT product_id FROM catalog
    """)
    _create_key_table(workspace, "link_keys", keys)


def _create_key_table(workspace: BaseWorkspace, table: str, keys: list[str]) -> None:
    rows = []
    for key in keys:
        # Accessed only if there is a key, since the resolver of an empty catalog reads the lines.
        resolver = workspace.key_resolver
        product_id = resolver.resolve_key(key)
        is_ambiguous = not product_id and bool(resolver.find_candidates(key))
        rows.append((key, product_id, is_ambiguous, key in resolver.parents))
    workspace.create_table(table, "key TEXT, id TEXT, ambiguous BOOLEAN, variant BOOLEAN", rows)


@register_table("link_endpoints", inputs=("links", "page_links", "product_keys"))
def build_link_endpoints(workspace: BaseWorkspace) -> None:
    """Create `link_endpoints (key, node_type, id)`: the products, words and categories that link cells refer to."""
    product_rows = workspace.fetch_rows("""
        SELECT key, id FROM product_keys WHERE id IS NOT NULL
        UNION SELECT target, target FROM page_links WHERE target IS NOT NULL
    """)
    texts = workspace.fetch_column("""
        SELECT DISTINCT if(relation = 'search', source_id, target_id) FROM links
        WHERE relation IN ('search', 'describe')
    """)
    category_cells = workspace.fetch_column("SELECT DISTINCT target_id FROM links WHERE relation = 'is_a'")
    rows = [(key, "product", product_id) for key, product_id in product_rows]
    rows += [(text, "word", word) for text in texts for word in set(tokenize_text(text))]
    rows += [(cell, "category", path) for cell in category_cells for path in parse_category_paths(cell)]
    workspace.create_table("link_endpoints", "key TEXT, node_type TEXT, id TEXT", rows)


@register_table("categories", inputs=("product_categories",))
def build_categories(workspace: BaseWorkspace) -> None:
    """Create `categories (category_index, path, name, parent)`: each product category and its ancestors."""
    product_paths = workspace.fetch_column("SELECT DISTINCT path FROM product_categories")
    paths = sorted({prefix for path in product_paths for prefix in list_path_prefixes(path)})
    rows = []
    for index, path in enumerate(paths):
        parent, _, name = path.rpartition(CATEGORY_SEPARATOR)
        rows.append((index, path, name, parent or None))
    workspace.create_table("categories", "category_index INT, path TEXT, name TEXT, parent TEXT", rows)
