"""Define batches of ranking requests, and the protocols of the models that score them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.price_limits import SearchQuery, parse_search_query
from pkgraph.data.sparse import Matrix
from pkgraph.relations import BASKET
from pkgraph.text import is_descriptive_word, tokenize_query


@dataclass(frozen=True)
class RequestBatch:
    """Hold requests of one task. Each row requests one ranked list.

    Attributes:
        task: A relation name, or BASKET.
        source_indices: [requests] The product index, the query's words, or the basket's shopper index (-1 if unknown).
        input_products: [requests, products] The source product or the basket's products.
        target_mask: [targets] Whether a target may appear in a list.
        excluded_pairs: [requests, targets] Nonzero at the pairs to leave out.
        omits_insignificant: Whether a model that tests pairs against chance leaves out those that fail.
        queries: The query of each search request, and nothing for another task.
    """

    task: str
    source_indices: np.ndarray
    input_products: Matrix
    target_mask: np.ndarray
    excluded_pairs: Matrix
    queries: Sequence[SearchQuery] = ()
    omits_insignificant: bool = False

    def __len__(self) -> int:
        return len(self.source_indices)

    def __getitem__(self, rows: slice | np.ndarray) -> "RequestBatch":
        return replace(
            self,
            source_indices=self.source_indices[rows],
            input_products=self.input_products[rows],
            excluded_pairs=self.excluded_pairs[rows],
            queries=np.array(self.queries, object)[rows].tolist() if self.queries else (),
        )

    def exclude_pairs(self, pairs: Matrix) -> "RequestBatch":
        """Return a copy that also excludes the nonzero cells of `pairs` [requests, targets]."""
        return replace(self, excluded_pairs=self.excluded_pairs + pairs)

    def iter_blocks(self, block_size: int) -> Iterator[tuple[int, "RequestBatch"]]:
        """Yield the first row index and the requests of each block of at most `block_size` rows."""
        for start in range(0, len(self), block_size):
            yield start, self if len(self) <= block_size else self[start : start + block_size]


def build_product_requests(dataset: Dataset, relation: str, products: np.ndarray) -> RequestBatch:
    """Build one request for each source product.

    Args:
        dataset: The dataset that defines the targets.
        relation: The name of a relation whose source is a product.
        products: The indices of the source products.

    Returns:
        The requests. They exclude the source itself, and for `describe` the words that it already has.
    """
    product_count = len(dataset.products)
    input_products = sparse.encode_one_hot(products, product_count)
    if relation == "is_a":
        target_mask = np.bincount(dataset.memberships["category_index"], minlength=len(dataset.categories)) > 0
        excluded_pairs = sparse.build_empty(len(products), len(target_mask))
    elif relation == "describe":
        words = dataset.product_words
        word_matrix = sparse.build_matrix(
            words["product_index"], words["word_index"], (product_count, len(dataset.words))
        )
        is_descriptive = dataset.words["id"].map(is_descriptive_word).to_numpy(bool)
        target_mask = is_descriptive & (sparse.sum_axis(word_matrix, 0) > 0)
        excluded_pairs = word_matrix[products]
    else:
        target_mask = dataset.products["listed"].to_numpy()
        excluded_pairs = input_products
    return RequestBatch(relation, products, input_products, target_mask, excluded_pairs)


def build_search_requests(dataset: Dataset, queries: Sequence[str]) -> RequestBatch:
    """Build one search request for each query.

    Args:
        dataset: The dataset whose listed products are the targets.
        queries: The queries as typed.

    Returns:
        The requests. Each excludes the products outside its price limit, so that every model respects it.
    """
    products = dataset.products
    titles = products["title"]
    prices = products["price"].to_numpy(float, na_value=np.nan)
    parsed_queries = [parse_search_query(query, titles) for query in queries]
    texts = np.array([" ".join(tokenize_query(query.text)) for query in parsed_queries], dtype=object)
    excluded_products = [query.find_excluded_products(prices) for query in parsed_queries]
    rows = np.repeat(np.arange(len(texts)), list(map(len, excluded_products)))
    shape = (len(texts), len(products))
    excluded_pairs = sparse.build_matrix(rows, np.concatenate([[], *excluded_products]), shape)
    listed_mask = products["listed"].to_numpy()
    return RequestBatch("search", texts, sparse.build_empty(*shape), listed_mask, excluded_pairs, parsed_queries)


def build_basket_requests(dataset: Dataset, baskets: Matrix, shoppers: np.ndarray) -> RequestBatch:
    """Build one request for each basket.

    Args:
        dataset: The dataset whose listed products are the targets.
        baskets: [requests, products] The products in each basket.
        shoppers: [requests] The shopper index of each basket, or -1.

    Returns:
        The requests. Each excludes the products in its basket.
    """
    return RequestBatch(BASKET, shoppers, baskets, dataset.products["listed"].to_numpy(), baskets)


def build_empty_predictions() -> pd.DataFrame:
    """Return a result of `Model.predict_top_k` with no rows."""
    return pd.DataFrame(
        {"row": np.zeros(0, np.int64), "target": np.zeros(0, np.int64), "score": np.zeros(0, np.float32)}
    )


class Model(Protocol):
    """Rank targets for the requests of each task in `tasks`."""

    tasks: list[str]

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Predict the best targets of each request.

        Args:
            requests: The requests to score.
            k: The maximum number of targets for each request.

        Returns:
            The request's `row`, `target` and `score` in [0, 1], best first, and optionally the model's reason.
        """


class BatchScorer(Protocol):
    """Score one batch of requests with an embedding model."""

    def retrieve_top_k(self, requests: RequestBatch, k: int) -> Matrix:
        """Return a matrix [requests, targets] that is nonzero at each request's `k` best targets."""

    def score_pairs(self, rows: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        """Return the feature values, by feature name, of the pairs of request `rows` and `targets`."""


class EmbeddingModel(Model, Protocol):
    """Extend `Model` with the scores that the ranker uses as features."""

    def build_scorer(self, requests: RequestBatch) -> BatchScorer:
        """Return a scorer for `requests`."""
