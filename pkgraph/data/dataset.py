"""Define the dataset: the integer-coded frames that are the only input of features and models."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pkgraph.data.aggregated_counts import AggregatedCounts
from pkgraph.knowledge.catalog import CatalogKnowledge
from pkgraph.relations import NodeType


@dataclass(frozen=True)
class Dataset:
    """Hold a shop's catalog, sessions and links as integer-coded frames.

    The index columns `product_index`, `word_index`, `category_index` and `query` are row numbers in `products`,
    `words`, `categories` and `queries`. `source_index` and `target_index` are the products of a pair. Nodes are indexed
    in order of id and every frame is sorted, so a dataset does not depend on the order or the partition of the input
    files. A `time` is in microseconds since 1970, or 0 if unknown. The graph's stored counts are not included.

    Attributes:
        products: `id`, `title`, `brand` (lower case), `price`, `listed` (not retired), `available`.
        words: `id`, which is the word itself.
        categories: `id` (the path), `name`, `parent` (a category index, or -1 at a root).
        product_words: `product_index`, `word_index`, `position`.
        memberships: `product_index`, `category_index`, `primary`.
        purchases: `session`, `shopper`, `product_index`, `time`, with each product once in a session.
        views: The same columns as `purchases`.
        clicks: `query`, `shopper`, `product_index`, `session`, `time`, for the products clicked after a search.
        queries: `text`, which is the query's words joined by spaces.
        query_words: `query`, `word_index`, `position`.
        links: `relation`, `source_index`, `target_index`, `weight`, `time`, for the supplied pairs of products.
        customers: `customer` (the hashed id), `shopper`.
        knowledge: The products' text, and what is derived from it. All splits of a dataset share it.
        aggregated_counts: In a large shop, the counts of the sessions that `purchases` and `views` omit.
        unsampled_purchases: If requested in a large shop, the lines of the customers that `purchases` omits.
    """

    products: pd.DataFrame
    words: pd.DataFrame
    categories: pd.DataFrame
    product_words: pd.DataFrame
    memberships: pd.DataFrame
    purchases: pd.DataFrame
    views: pd.DataFrame
    clicks: pd.DataFrame
    queries: pd.DataFrame
    query_words: pd.DataFrame
    links: pd.DataFrame
    customers: pd.DataFrame
    knowledge: CatalogKnowledge
    aggregated_counts: AggregatedCounts | None = None
    unsampled_purchases: pd.DataFrame | None = None

    def get_ids(self, node_type: NodeType) -> pd.Index:
        """Return the ids of the nodes of `node_type`, in index order."""
        return pd.Index({"product": self.products, "word": self.words, "category": self.categories}[node_type]["id"])

    def get_session_lines(self, relation: str) -> pd.DataFrame:
        """Return the evidence for `relation`: `purchases` for "complement", and otherwise `views`."""
        return self.purchases if relation == "complement" else self.views

    def get_aggregated_counts(self, relation: str) -> AggregatedCounts | None:
        """Return the counts of the sessions that `get_session_lines(relation)` omits, or None if it omits none."""
        if self.aggregated_counts is None:
            return None
        event = "purchase" if relation == "complement" else "view"
        counts = self.aggregated_counts.filter_rows(f"event == '{event}'")
        return counts if len(counts.products) else None

    def get_supplied_links(self, relation: str) -> pd.DataFrame:
        """Return `source_index`, `target_index` and `weight` of the supplied links. Substitutes are symmetrized."""
        links = self.links[self.links["relation"] == relation][["source_index", "target_index", "weight"]]
        if relation != "substitute":
            return links
        reversed_links = links.rename(columns={"source_index": "target_index", "target_index": "source_index"})
        return pd.concat([links, reversed_links]).groupby(["source_index", "target_index"], as_index=False).sum()

    @cached_property
    def primary_categories(self) -> np.ndarray:
        """Return the index of each product's primary category, or -1 if it has none."""
        primary_memberships = self.memberships[self.memberships["primary"]]
        categories = np.full(len(self.products), -1)
        categories[primary_memberships["product_index"]] = primary_memberships["category_index"]
        return categories
