"""Build the tables of service products and variant sizes, which are inputs of `product_attributes`."""

import re
from functools import cache

from pkgraph.ingest.base_workspace import BaseWorkspace
from pkgraph.ingest.derived.definition import register_table
from pkgraph.ingest.derived.services import classify_service
from pkgraph.ingest.key_resolver import NAME_SEPARATOR

_LABELED_SIZE_PATTERN = re.compile(r"(?:size|größe|taille|talla|maat)\s*[:=]\s*(.+?)\s*(?: / |[|,;]|$)", re.IGNORECASE)
_SIZE_PATTERN = re.compile(r"\d?x*[sml]|small|medium|large|\d{1,3}(\.5)?", re.IGNORECASE)
_SIZE_ABBREVIATIONS = {"SMALL": "S", "MEDIUM": "M", "LARGE": "L", "X-SMALL": "XS", "X-LARGE": "XL", "2XL": "XXL"}


def parse_size(options: str) -> str | None:
    """Return the size in `options`, such as "M" in "Size: M / Color: Red", "size=M" or "Medium / Red", or None."""
    if match := _LABELED_SIZE_PATTERN.search(options):
        sizes = [match[1]]
    else:
        values = (value.strip() for value in re.split("[/|,;]", options))
        sizes = [value for value in values if _SIZE_PATTERN.fullmatch(value)]
    if not sizes:
        return None
    size = sizes[0].upper()
    return _SIZE_ABBREVIATIONS.get(size, size)


@register_table("option_sizes", inputs=("catalog",))
def build_option_sizes(workspace: BaseWorkspace) -> None:
    """Create `option_sizes (options, size)`: the size in each distinct `options` cell, or NULL."""
    cells = workspace.fetch_column("SELECT DISTINCT options FROM catalog WHERE options IS NOT NULL")
    workspace.create_table("option_sizes", "options TEXT, size TEXT", [(cell, parse_size(cell)) for cell in cells])


@register_table("services", inputs=("free_products", "product_nodes"))
def build_services(workspace: BaseWorkspace) -> None:
    """Create `services (id, service)`: the products that are services, with their kind."""
    classify_title = cache(classify_service)
    products = workspace.fetch_rows("""
        SELECT id, coalesce(title, id), gift_card, origin = 'behaviour' OR list_contains(inherited, 'title') IS true
        FROM product_nodes
    """)
    free_ids = set(workspace.fetch_column("SELECT id FROM free_products"))
    rows = []
    for product_id, title, is_gift_card, is_from_lines in products:
        service = "gift card" if is_gift_card else classify_title(title, is_from_lines)
        if service or product_id in free_ids:
            rows.append((product_id, service or "free gift"))
    workspace.create_table("services", "id TEXT, service TEXT", rows)


@register_table("unmatched_service_keys", inputs=("line_keys",))
def build_unmatched_service_keys(workspace: BaseWorkspace) -> None:
    """Create `unmatched_service_keys (key, service)`: the line keys that name a service and match no product."""
    rows = []
    for key in workspace.fetch_column("SELECT key FROM line_keys WHERE id IS NULL"):
        if service := classify_service(key.rpartition(NAME_SEPARATOR)[2]):
            rows.append((key, service))
    workspace.create_table("unmatched_service_keys", "key TEXT, service TEXT", rows)
