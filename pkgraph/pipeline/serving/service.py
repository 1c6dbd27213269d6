"""Search and basket requests, served by a model under the current stock and rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pkgraph.data import request_batch, sparse
from pkgraph.data.request_batch import Model, RequestBatch
from pkgraph.pipeline.serving.shop_arrays import ShopArrays
from pkgraph.progress import format_count, log_info
from pkgraph.ranking.policy import OVERFETCH_COUNT, ListPolicy
from pkgraph.ranking.reasons import get_model_reasons


class RecommendationService:
    """Turns queries and baskets into ranked lists. It has no mutable state, so threads may share it.

    Args:
        shop_arrays: The shop's data.
        policy: The current stock and rules.
    """

    def __init__(self, shop_arrays: ShopArrays, policy: ListPolicy) -> None:
        self._shop_arrays = shop_arrays
        self._dataset = shop_arrays.dataset
        self._policy = policy
        self._titles = self._dataset.products["title"].fillna(self._dataset.products["id"]).array

    @property
    def product_ids(self) -> pd.Index:
        """The id of each product."""
        return self._policy.ids

    def search_products(self, model: Model, queries: Sequence[str], top: int) -> pd.DataFrame:
        """Rank products for search queries.

        Args:
            model: A model that supports search.
            queries: The query texts. A repeated query is ranked once.
            top: The maximum length of a list.

        Returns:
            The columns `query`, `target_id`, `rank`, `score`, `reason` and `target`.
        """
        unique_queries = list(dict.fromkeys(queries))
        requests = request_batch.build_search_requests(self._dataset, unique_queries)
        return self._format_lists(self._rank_targets(model, requests, top), "query", unique_queries)

    def recommend_products(
        self,
        model: Model,
        session_ids: Sequence[str],
        product_keys: Sequence[str],
        customer_hashes: Sequence[str],
        top: int,
    ) -> pd.DataFrame:
        """Rank the products that complete baskets. A basket with no known product and no known customer is skipped.

        Args:
            model: A model that supports baskets.
            session_ids: The basket of each line.
            product_keys: The product of each line, or "".
            customer_hashes: The hashed customer of each line, or "".
            top: The maximum length of a list.

        Returns:
            The columns `session_id`, `target_id`, `rank`, `score`, `reason` and `target`.
        """
        rows, basket_ids = pd.factorize(np.array(session_ids, object))
        products = self._resolve_products(product_keys)
        shape = (len(basket_ids), len(self.product_ids))
        baskets = sparse.binarize_values(sparse.build_matrix(rows[products >= 0], products[products >= 0], shape))
        shoppers = self._resolve_shoppers(rows, customer_hashes, len(basket_ids))
        valid_rows = np.flatnonzero((baskets.getnnz(1) > 0) | (shoppers >= 0))
        requests = request_batch.build_basket_requests(self._dataset, baskets[valid_rows], shoppers[valid_rows])
        return self._format_lists(self._rank_targets(model, requests, top), "session_id", basket_ids[valid_rows])

    def _resolve_products(self, product_keys: Sequence[str]) -> np.ndarray:
        """Return each line's product index or -1, and log the unknown keys."""
        products = self._policy.get_product_indices(np.array([key.strip() for key in product_keys], object))
        unknown_keys = [key for key, product in zip(product_keys, products, strict=True) if key and product < 0]
        if unknown_keys:
            line_count = format_count(len(unknown_keys), "line")
            log_info(f"Left out {line_count} with an unknown product, such as {unknown_keys[0]!r}.")
        return products

    def _resolve_shoppers(self, rows: np.ndarray, customer_hashes: Sequence[str], basket_count: int) -> np.ndarray:
        """Return each basket's shopper number or -1, and log the number of unknown customers."""
        hashes_by_row = {row: hash_text for row, hash_text in zip(rows, customer_hashes, strict=True) if hash_text}
        shoppers = np.full(basket_count, -1)
        shoppers[list(hashes_by_row)] = self._shop_arrays.find_shoppers(list(hashes_by_row.values()))
        unknown_count = len(hashes_by_row) - int(np.count_nonzero(shoppers >= 0))
        if unknown_count:
            log_info(f"For {format_count(unknown_count, 'basket')}, the customer has no history here.")
        return shoppers

    def _rank_targets(self, model: Model, requests: RequestBatch, top: int) -> dict[str, np.ndarray]:
        requests = replace(requests, target_mask=requests.target_mask & self._policy.is_available)
        if len(requests):
            predictions = model.predict_top_k(requests, top + OVERFETCH_COUNT)
        else:
            predictions = request_batch.build_empty_predictions()
        candidates = {column: predictions[column].to_numpy() for column in ("row", "target", "score")}
        candidates["reason"] = np.add(*get_model_reasons(predictions))
        sources = {"row": sparse.get_row_indices(requests.input_products), "product": requests.input_products.indices}
        if requests.task == "search":
            # Services are included, so that a search for a gift card finds it.
            return self._policy.rerank_candidates("search", candidates, sources, top, True)
        return self._policy.rerank_candidates("complement", candidates, sources, top)

    def _format_lists(
        self, lists: dict[str, np.ndarray], key_column: str, request_keys: Sequence[str] | np.ndarray
    ) -> pd.DataFrame:
        columns = {
            key_column: pd.array(np.array(request_keys, object)[lists["row"]], "str"),
            "target_id": pd.array(self.product_ids.to_numpy()[lists["target"]], "str"),
            **{column: lists[column] for column in ("rank", "score", "reason")},
            "target": self._titles.take(lists["target"]),
        }
        return pd.DataFrame(columns, copy=False)
