"""Digests that tell, without reading the sessions, how much of the graph a catalog load invalidates."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version

from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.column_spec import ChangeScope
from pkgraph.loaders.columns import CATALOG_COLUMNS


@dataclass(frozen=True)
class CatalogDigests:
    """Digests of the state after a load, apart from its sessions, links and availability.

    Attributes:
        counts: The digest of the data that key resolution, words and pair counts depend on.
        attributes: The digest of the other data that models and serving arrays depend on.
    """

    counts: str
    attributes: str


def compute_catalog_digests(workspace: Workspace) -> CatalogDigests:
    """Return the digests of the workspace's catalog, aliases, page links and erasures."""
    workspace.require("catalog_product_nodes", "free_products", "page_links")
    # An upload can change which page links are the shop's own, although no catalog cell changes.
    count_queries = [_select_columns(ChangeScope.COUNTS), "FROM aliases", "FROM page_links", "FROM erasures"]
    # A product with neither a title nor a price takes its price from the sessions.
    count_queries.append("SELECT id FROM catalog_product_nodes WHERE title IS NULL AND price IS NULL")
    count_queries.append("FROM free_products")  # they are service lines
    # A product can inherit its price from the variants on sale, so a status can change the price.
    attribute_queries = [_select_columns(ChangeScope.ATTRIBUTES), "SELECT id, price FROM catalog_product_nodes"]
    return CatalogDigests(_hash_results(workspace, count_queries), _hash_results(workspace, attribute_queries))


def classify_change(old_digests: CatalogDigests, new_digests: CatalogDigests) -> ChangeScope:
    """Return the scope of a load that has no events or links, from the digests before and after it."""
    if new_digests.counts != old_digests.counts:
        return ChangeScope.COUNTS
    if new_digests.attributes != old_digests.attributes:
        return ChangeScope.ATTRIBUTES
    return ChangeScope.AVAILABILITY


def _select_columns(scope: ChangeScope) -> str:
    names = dict.fromkeys(["product_id", *(column.name for column in CATALOG_COLUMNS if column.change_scope is scope)])
    return f"SELECT {', '.join(names)} FROM catalog"


def _hash_results(workspace: Workspace, queries: list[str]) -> str:
    """Return a digest of the rows of `queries`, in any order, and of the release, which may count differently."""
    row_sums = [
        workspace.fetch_value(f"SELECT sum(md5_number_lower(result_row::TEXT)) FROM ({query}) AS result_row")
        for query in queries
    ]
    return hashlib.sha256(repr((version("pkgraph"), row_sums)).encode()).hexdigest()
