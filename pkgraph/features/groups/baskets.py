"""The feature group of basket completion."""

from typing import ClassVar

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.request_batch import RequestBatch
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.counts import POPULARITY_FEATURES
from pkgraph.features.declarations import declare_features
from pkgraph.features.groups.base import combine_noisy_or, format_integers, select_reasons
from pkgraph.features.groups.basket_index import NORM_ORDER, ORDER_COUNT_SMOOTHING, BasketIndex

BESTSELLER_COUNT = 30
SESSION_NEIGHBOR_COUNT = 100
SHOPPER_NEIGHBOR_COUNT = 10
HEURISTIC_WEIGHTS = {
    "counts.ease": 1,
    "counts.cosine": 0.1,
    "counts.adjacency": 0.05,
    "text.neighbor_adjacency": 0.02,
    "knowledge.top_targets": 0.05,
    "text.neighbors": 0.002,
    "customer.purchase_rate": 0.3,
    "popularity.bestsellers": 0.01,
}


class BasketFeatures:
    """The features of the products that may complete a basket, computed from `index`."""

    feature_names: ClassVar = declare_features(
        *POPULARITY_FEATURES,
        "popularity.request_size",
        "popularity.mean_idf",
        "counts.log_lift",
        "counts.confidence_norm",
        "category.in_basket",
        "category.parent_in_basket",
        "category.lift",
        "category.self_lift",
        "text.cosine",
        "customer.order_count",
        "customer.purchase_share",
        "customer.purchase_count",
        "customer.category_share",
        "customer.repeat_share",
        with_relative=[
            "counts.confidence",
            "counts.cosine",
            "counts.cosine_norm",
            "counts.adjacency",
            "counts.ease",
            "paths.session_knn",
            "paths.shopper_knn",
            "knowledge.top_targets",
            "text.neighbors",
            "text.neighbor_adjacency",
            "popularity.bestsellers",
            "customer.similar_orders",
            "customer.nearest_orders",
            "customer.short_term_share",
            "customer.content_neighbors",
            "customer.purchase_rate",
            "customer.long_term_count",
        ],
    )

    def __init__(self, index: BasketIndex) -> None:
        self.index = index
        self._shoppers = pd.Index(index.customers.shoppers)

    def compute_sparse_features(self, requests: RequestBatch) -> SparseFeatures:
        """Return the retrieval features of the baskets and customers in `requests`."""
        index, sessions, history = self.index, self.index.sessions, self.index.customers
        baskets = requests.input_products
        customers = self._encode_customers(requests)
        basket_vectors = sparse.normalize_l2(sparse.scale_columns(baskets, index.idf))
        ease_scores = Matrix((baskets[:, index.ease_products] @ index.ease_weights).clip(0)) @ index.ease_to_products
        session_cosines = sparse.matmul_top_k(basket_vectors, sessions.inverted_index, SESSION_NEIGHBOR_COUNT)
        features: SparseFeatures = {
            "counts.confidence": (sparse.normalize_l1(baskets) @ index.confidence, 25),
            "counts.cosine": (baskets @ index.cosine, 30),
            "counts.adjacency": (baskets @ index.adjacency, 25),
            "counts.ease": (ease_scores, 50),
            "paths.session_knn": (session_cosines.power(3) @ sessions.products, 30),
            "text.neighbors": (baskets @ index.basket_neighbor_weights, 15),
            "text.neighbor_adjacency": (baskets @ index.warm_neighbor_weights @ index.adjacency, 5),
            "knowledge.top_targets": (baskets @ index.type_targets, 10),
            "popularity.bestsellers": (self._build_bestseller_matrix(requests), 10),
        }
        if customers is not None:
            features |= self._compute_order_features(customers, basket_vectors)
        if history.inverted_index.nnz:
            shopper_cosines = sparse.matmul_top_k(basket_vectors, history.inverted_index, SHOPPER_NEIGHBOR_COUNT)
            features["paths.shopper_knn"] = (shopper_cosines.power(4) @ history.profiles, 30)
        if customers is not None:
            order_weights = 1 / (customers @ history.order_counts + ORDER_COUNT_SMOOTHING)
            purchase_rates = sparse.scale_rows(customers @ history.purchase_counts, order_weights)
            features["customer.purchase_rate"] = (purchase_rates, 50)
            features["customer.long_term_count"] = (customers @ history.long_term_counts, 50)
        return features

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the popularity, count, category, text and customer features to `candidates`."""
        index = self.index
        baskets = candidates.requests.input_products
        rows, targets = candidates.rows, candidates.targets
        candidates.add_feature("popularity.request_size", baskets.getnnz(1)[rows])
        candidates.add_feature("popularity.mean_idf", (sparse.normalize_l1(baskets) @ index.idf)[rows])
        for name, values in index.popularity.items():
            candidates.add_feature(name, values[targets])
        candidates.add_feature("counts.log_lift", candidates.gather_values(baskets @ index.log_lift))
        confidence_norms = candidates.gather_values(baskets @ index.confidence_powers) ** (1 / NORM_ORDER)
        candidates.add_feature("counts.confidence_norm", confidence_norms)
        cosine_norms = candidates.gather_values(baskets @ index.cosine_powers) ** (1 / NORM_ORDER)
        candidates.add_feature("counts.cosine_norm", cosine_norms, with_relative=True)
        self._add_category_features(candidates)
        basket_words = sparse.normalize_l2(baskets @ index.word_vectors)
        candidates.add_feature("text.cosine", sparse.dot_rows(basket_words, index.word_vectors, rows, targets))
        customers = self._encode_customers(candidates.requests)
        if customers is not None:
            self._add_customer_features(candidates, customers)

    def compute_heuristic_scores(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return the noisy-or of the features of `candidates` under HEURISTIC_WEIGHTS."""
        return combine_noisy_or(*(weight * candidates[name] for name, weight in HEURISTIC_WEIGHTS.items()))

    def explain_candidates(self, candidates: CandidateFeatures, indices: np.ndarray) -> np.ndarray:
        """Return the reason for each of the `candidates` at `indices`."""
        confirmed_pairs = self.index.confirmed_pairs
        purchase_counts = candidates["customer.purchase_count"][indices]
        is_confirmed = candidates.gather_values(candidates.requests.input_products @ confirmed_pairs)[indices] > 0
        has_neighbor_edge = (candidates["text.neighbor_adjacency"][indices] > 0) & (confirmed_pairs.nnz > 0)
        return select_reasons(
            (purchase_counts > 0, "in " + format_integers(purchase_counts) + " of this customer's orders"),
            (is_confirmed, "goes with a product in the basket"),
            (candidates["knowledge.top_targets"][indices] > 0, "its type goes with a product in the basket"),
            (has_neighbor_edge, "goes with products like those in the basket"),
            (candidates["text.neighbors"][indices] > 0, "like a product in the basket"),
            (candidates["popularity.bestsellers"][indices] > 0, "a bestseller"),
            default="predicted from similar baskets",
        )

    def _encode_customers(self, requests: RequestBatch) -> Matrix | None:
        """Return the one-hot [requests, shoppers] matrix, or None if every customer feature would be 0."""
        if not self.index.customers.inverted_index.nnz or not (requests.source_indices >= 0).any():
            return None
        return sparse.encode_one_hot(self._shoppers.get_indexer(requests.source_indices), len(self._shoppers))

    def _build_bestseller_matrix(self, requests: RequestBatch) -> Matrix:
        """Return a [requests, products] matrix with the session shares of the allowed bestsellers in every row."""
        ranks = np.flatnonzero(requests.target_mask[self.index.bestsellers])[:BESTSELLER_COUNT]
        rates = np.tile(self.index.bestseller_rates[ranks], len(requests))
        products = np.tile(self.index.bestsellers[ranks], len(requests))
        return Matrix((rates, products, np.arange(len(requests) + 1) * len(ranks)), requests.input_products.shape)

    def _compute_order_features(self, customers: Matrix, basket_vectors: Matrix) -> SparseFeatures:
        sessions, history = self.index.sessions, self.index.customers
        orders = customers @ history.shopper_sessions
        cosines = sparse.dot_rows(basket_vectors, sessions.vectors, sparse.get_row_indices(orders), orders.indices)
        order_cosines = sparse.replace_data(orders, cosines)
        profiles = sparse.normalize_l1(customers @ history.profiles)
        return {
            "customer.similar_orders": (sparse.normalize_l1(order_cosines, smoothing=0.1) @ sessions.unit_products, 20),
            "customer.nearest_orders": (order_cosines.power(3) @ sessions.products, 5),
            "customer.short_term_share": (sparse.normalize_l1(customers @ history.short_term_counts, smoothing=1), 10),
            "customer.content_neighbors": (profiles @ self.index.profile_neighbor_weights, 5),
        }

    def _add_category_features(self, candidates: CandidateFeatures) -> None:
        index = self.index
        baskets = candidates.requests.input_products
        rows = candidates.rows
        target_categories = index.categories[candidates.targets]
        target_parents = index.parent_categories[candidates.targets]
        category_counts = baskets @ index.category_matrix
        parent_counts = baskets @ index.parent_category_matrix
        mean_lifts = sparse.normalize_l1(category_counts) @ index.category_lifts
        candidates.add_feature("category.in_basket", sparse.gather_cells(category_counts, rows, target_categories))
        candidates.add_feature("category.parent_in_basket", sparse.gather_cells(parent_counts, rows, target_parents))
        candidates.add_feature("category.lift", sparse.gather_cells(mean_lifts, rows, target_categories))
        candidates.add_feature("category.self_lift", index.category_self_lifts[target_categories])

    def _add_customer_features(self, candidates: CandidateFeatures, customers: Matrix) -> None:
        history = self.index.customers
        rows = candidates.rows
        purchase_counts = customers @ history.purchase_counts
        long_term_counts = customers @ history.long_term_counts
        candidates.add_feature("customer.order_count", (customers @ history.order_counts)[rows])
        purchase_shares = sparse.normalize_l1(long_term_counts, smoothing=5)
        candidates.add_feature("customer.purchase_share", candidates.gather_values(purchase_shares))
        candidates.add_feature("customer.purchase_count", candidates.gather_values(purchase_counts))
        category_shares = sparse.normalize_l1(long_term_counts @ self.index.category_matrix)
        target_categories = self.index.categories[candidates.targets]
        candidates.add_feature("customer.category_share", sparse.gather_cells(category_shares, rows, target_categories))
        basket_shares = sparse.normalize_l1(candidates.requests.input_products)
        repeat_shares = sparse.sum_axis(basket_shares.multiply(sparse.binarize_values(purchase_counts)))
        candidates.add_feature("customer.repeat_share", repeat_shares[rows])
