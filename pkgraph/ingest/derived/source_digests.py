"""Compute a digest of the inputs of each list. An update scores a list again when its digest changes."""

import pandas as pd

from pkgraph.ingest.workspace import Workspace
from pkgraph.relations import Relation

COUNT_GROWTH_FACTOR = 1.05  # a count changes the digest once it has grown by about this factor
_EVENTS_BY_RELATION = {"complement": "purchase", "co_view": "view", "substitute": "view", "describe": "search"}


def compute_source_digests(workspace: Workspace, relation: Relation) -> pd.DataFrame:
    """Return the `id` and `digest` of each source node of `relation`, in the dataset's order."""
    if relation.source == "word":
        return _compute_word_digests(workspace)
    return _compute_product_digests(workspace, _EVENTS_BY_RELATION.get(relation.name))


def _compute_word_digests(workspace: Workspace) -> pd.DataFrame:
    workspace.require("observed_search", "product_words", "products", "words")
    return workspace.fetch_frame(f"""
        SELECT text AS id, hash(product_digest, floor(log({COUNT_GROWTH_FACTOR}, click_count))) AS digest
        FROM words
        LEFT JOIN (
            SELECT word AS text, sum(hash(id)) AS product_digest
            FROM product_words JOIN products USING (product_index) GROUP BY word
        ) USING (text)
        LEFT JOIN (
            SELECT source AS text, 1 + sum(support) + count(supplied) AS click_count
            FROM observed_search GROUP BY source
        ) USING (text)
        ORDER BY word_index
    """)


def _compute_product_digests(workspace: Workspace, event: str | None) -> pd.DataFrame:
    workspace.require("interactions", "products", "supplied_links")
    query = f"""
        SELECT id, hash(
            title, description, brand, category, price, listed, floor(log({COUNT_GROWTH_FACTOR}, event_count)),
            link_digest
        ) AS digest
        FROM products
        LEFT JOIN (
            SELECT product_index, count(*) AS event_count FROM interactions WHERE event = $event GROUP BY product_index
        ) USING (product_index)
        LEFT JOIN (
            SELECT id, sum(hash(relation, source, target, weight, records)) AS link_digest
            FROM (SELECT *, unnest([source, target]) AS id FROM supplied_links) GROUP BY id
        ) USING (id)
        ORDER BY product_index
    """
    return workspace.fetch_frame(query, event=event)
