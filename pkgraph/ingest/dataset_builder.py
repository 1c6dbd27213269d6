"""Build a `Dataset` from the workspace's derived tables."""

from pkgraph.data.dataset import Dataset
from pkgraph.ingest.session_sampling import build_aggregated_counts, build_sample_predicate
from pkgraph.ingest.workspace import Workspace
from pkgraph.knowledge.catalog import CatalogKnowledge

_INPUTS = (
    "baskets",
    "categories",
    "customers",
    "normalized_clicks",
    "normalized_queries",
    "product_categories",
    "product_words",
    "products",
    "supplied_links",
    "words",
)

# The query of each frame that is never sampled.
_FRAME_QUERIES = {
    "products": """
        SELECT id, title, lower(brand) AS brand, price, listed, available FROM products ORDER BY product_index
    """,
    "words": "SELECT text AS id FROM words ORDER BY word_index",
    "categories": """
        SELECT child.path AS id, child.name, coalesce(parent.category_index, -1) AS parent
        FROM categories AS child LEFT JOIN categories AS parent ON parent.path = child.parent
        ORDER BY child.category_index
    """,
    "product_words": """
        SELECT product_index, word_index, position FROM product_words JOIN words ON text = word
        ORDER BY product_index, position, word_index
    """,
    "memberships": """
        SELECT product_index, category_index, "primary" FROM product_categories JOIN categories USING (path)
        ORDER BY ALL
    """,
    "clicks": """
        SELECT query, shopper, product_index, session, time FROM normalized_clicks JOIN normalized_queries USING (text)
        ORDER BY ALL
    """,
    "queries": "SELECT text FROM normalized_queries ORDER BY query",
    "query_words": """
        SELECT query, word_index, position FROM (
            SELECT query, unnest(tokens) AS text, generate_subscripts(tokens, 1) AS position
            FROM (SELECT query, string_split(text, ' ') AS tokens FROM normalized_queries)
        ) JOIN words USING (text) ORDER BY query, position
    """,
    "links": """
        SELECT relation, source_product.product_index AS source_index, target_product.product_index AS target_index,
            coalesce(weight, records) AS weight,
            coalesce(time, 0) AS time
        FROM supplied_links
        JOIN products AS source_product ON source_product.id = source
        JOIN products AS target_product ON target_product.id = target
        WHERE relation IN ('complement', 'co_view', 'substitute') ORDER BY relation, source_index, target_index
    """,
}
_CATALOG_SQL = "SELECT * EXCLUDE product_index FROM product_texts ORDER BY product_index"
_LINES_SQL = "SELECT session, shopper, product_index, coalesce(time, 0) AS time FROM baskets"


def build_dataset(workspace: Workspace, override_text: str = "", with_all_customers: bool = False) -> Dataset:
    """Build the dataset. A large shop's has the lines of a sample of shoppers, and counts of the other sessions.

    Args:
        workspace: The workspace with the shop's source tables.
        override_text: The content of the shop's types.toml.
        with_all_customers: Whether to include the customers outside the sample, and their purchases.

    Returns:
        The dataset.
    """
    workspace.require(*_INPUTS)
    sample_predicate = build_sample_predicate(workspace)
    line_filter = customer_filter = sample_predicate or "true"
    unsampled_purchases = None
    if with_all_customers and sample_predicate:
        customer_filter = "true"
        unsampled_purchases = workspace.fetch_frame(f"""
            {_LINES_SQL} SEMI JOIN customers USING (shopper)
            WHERE event = 'purchase' AND NOT ({sample_predicate}) ORDER BY session, product_index
        """)
    lines_query = f"{_LINES_SQL} WHERE event = $event AND {line_filter} ORDER BY session, time, product_index"
    return Dataset(
        **{name: workspace.fetch_frame(query) for name, query in _FRAME_QUERIES.items()},
        purchases=workspace.fetch_frame(lines_query, event="purchase"),
        views=workspace.fetch_frame(lines_query, event="view"),
        customers=workspace.fetch_frame(
            f"SELECT customers.* FROM customers, (SELECT 'purchase' AS event) WHERE {customer_filter} ORDER BY shopper"
        ),
        knowledge=build_knowledge(workspace, override_text),
        aggregated_counts=build_aggregated_counts(workspace, sample_predicate) if sample_predicate else None,
        unsampled_purchases=unsampled_purchases,
    )


def build_knowledge(workspace: Workspace, override_text: str) -> CatalogKnowledge:
    """Return the knowledge of the catalog in `workspace`, under `override_text`, the content of types.toml."""
    workspace.require("product_texts")
    return CatalogKnowledge(workspace.fetch_frame(_CATALOG_SQL), override_text)
