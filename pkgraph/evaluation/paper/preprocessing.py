"""The paper's preprocessing (section 7.1): frequency filters and classification labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pkgraph.data.dataset import Dataset
from pkgraph.evaluation.metrics import count_product_interactions
from pkgraph.text import CATEGORY_SEPARATOR

MIN_PRODUCT_FREQUENCY = 10
MIN_WORD_FREQUENCY = 3
MIN_FREQUENT_PRODUCTS = 100  # with fewer, no product is removed
MAX_CATEGORY_DEPTH = 9


def drop_rare_products(dataset: Dataset) -> Dataset:
    """Remove the products with fewer than `MIN_PRODUCT_FREQUENCY` interactions, and mark the others as on sale.

    Args:
        dataset: The data to filter.

    Returns:
        The data with reindexed products.
    """
    is_frequent = count_product_interactions(dataset) >= MIN_PRODUCT_FREQUENCY
    if is_frequent.sum() < MIN_FREQUENT_PRODUCTS:
        is_frequent[:] = True
    table_names = ("product_words", "memberships", "purchases", "views", "clicks")
    return replace(
        dataset,
        aggregated_counts=None,
        # Current availability is unrelated to availability at the time of the test sessions.
        products=dataset.products[is_frequent].reset_index(drop=True).assign(listed=True, available=True),
        knowledge=dataset.knowledge.select_products(is_frequent),
        links=_reindex_nodes(dataset.links, is_frequent, "source_index", "target_index"),
        **{name: _reindex_nodes(getattr(dataset, name), is_frequent, "product_index") for name in table_names},
    )


def drop_rare_words(dataset: Dataset) -> Dataset:
    """Remove the words with fewer than `MIN_WORD_FREQUENCY` occurrences, and the clicks whose query becomes empty.

    Args:
        dataset: The data to filter.

    Returns:
        The data with reindexed words.
    """
    occurrences = pd.concat(
        [dataset.product_words["word_index"], dataset.clicks.merge(dataset.query_words)["word_index"]]
    )
    is_frequent = np.bincount(occurrences, minlength=len(dataset.words)) >= MIN_WORD_FREQUENCY
    query_words = _reindex_nodes(dataset.query_words, is_frequent, "word_index")
    return replace(
        dataset,
        words=dataset.words[is_frequent].reset_index(drop=True),
        product_words=_reindex_nodes(dataset.product_words, is_frequent, "word_index"),
        query_words=query_words,
        clicks=dataset.clicks[dataset.clicks["query"].isin(query_words["query"])],
    )


def build_class_labels(dataset: Dataset) -> pd.DataFrame:
    """Derive the labels of the classification tasks from each product's primary category.

    Args:
        dataset: The data with all category memberships.

    Returns:
        One row per product. `department` is the shortest path prefix that is not constant, and `category` is one
        level longer. Both are missing for a product without a category.
    """
    primary_paths = pd.Series(dataset.primary_categories).map(dataset.categories["id"]).dropna()
    path_parts = primary_paths.astype(object).str.split(CATEGORY_SEPARATOR)

    def truncate_paths(depth: int) -> pd.Series:
        return path_parts.map(lambda parts: CATEGORY_SEPARATOR.join(parts[:depth]))

    levels = [truncate_paths(depth) for depth in range(1, MAX_CATEGORY_DEPTH + 1)]
    varying_levels = [level for level in levels if level.nunique() > 1] or [path_parts[:0]]
    departments = varying_levels[0]
    categories = varying_levels[1] if len(varying_levels) > 1 else departments
    return pd.DataFrame({"department": departments, "category": categories}, index=range(len(dataset.products)))


def _reindex_nodes(rows: pd.DataFrame, node_mask: np.ndarray, *columns: str) -> pd.DataFrame:
    """Drop the rows that reference a node outside `node_mask`, and renumber the remaining nodes."""
    rows = rows[np.all([node_mask[rows[column]] for column in columns], axis=0)]
    new_indices = node_mask.cumsum() - 1
    return rows.assign(**{column: new_indices[rows[column]] for column in columns}).reset_index(drop=True)
