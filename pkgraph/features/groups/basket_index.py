"""The precomputed arrays behind the basket features. They are plain dataclasses, so serving can store them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.linalg

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.blend.linked_products import LinkedProducts
from pkgraph.features.content import compute_idf
from pkgraph.features.cooccurrence_graph import MAX_DEGREE, CooccurrenceGraph
from pkgraph.features.counts import HALF_LIFE, SessionCounts, compute_recency_weights

MAX_EASE_PRODUCTS = 4_000  # EASE covers only the bestsellers, because it inverts a dense matrix
MIN_EASE_PENALTY = 5
MAX_EASE_PENALTY = 300
SESSIONS_PER_PENALTY_UNIT = 100
EASE_WEIGHT_EXPONENT = 0.25
MAX_INDEXED_SESSIONS = 300_000
MAX_PROFILE_SIZE = 300
MAX_TYPE_TARGETS = 20
TYPE_HALF_ORDER_COUNT = 10
NORM_ORDER = 4  # the norm of a basket's scores that approximates their maximum

LONG_TERM_HALF_LIFE = HALF_LIFE / 2
SHORT_TERM_HALF_LIFE = HALF_LIFE / 8
CONFIDENCE_SMOOTHING = 20
LOG_LIFT_SMOOTHING = 2
ORDER_COUNT_SMOOTHING = 3


@dataclass(frozen=True)
class CustomerIndex:
    """The purchase history of each shopper.

    Attributes:
        shoppers: [shoppers] The shopper number of each row.
        order_counts: [shoppers] The number of sessions.
        purchase_counts: [shoppers, products] The number of sessions with each product.
        long_term_counts: [shoppers, products] The same, decayed with LONG_TERM_HALF_LIFE.
        short_term_counts: [shoppers, products] The same, decayed with SHORT_TERM_HALF_LIFE.
        shopper_sessions: [shoppers, indexed sessions] Each shopper's own sessions.
        inverted_index: [products, shoppers] The unit TF-IDF vectors of the returning shoppers in the sample.
        profiles: [shoppers, products] The largest long-term counts per order.
    """

    shoppers: np.ndarray
    order_counts: np.ndarray
    purchase_counts: Matrix
    long_term_counts: Matrix
    short_term_counts: Matrix
    shopper_sessions: Matrix
    inverted_index: Matrix
    profiles: Matrix


@dataclass(frozen=True)
class SessionIndex:
    """The last MAX_INDEXED_SESSIONS sessions, for nearest-neighbor search.

    Attributes:
        products: [sessions, products] Binary rows.
        unit_products: [sessions, products] The same with unit length.
        vectors: [sessions, products] Unit TF-IDF vectors.
        inverted_index: [products, sessions] The transpose of `vectors`.
    """

    products: Matrix
    unit_products: Matrix
    vectors: Matrix
    inverted_index: Matrix


@dataclass(frozen=True)
class BasketIndex:
    """Everything that `BasketFeatures` reads. A matrix is [products, products] unless its shape is given."""

    sessions: SessionIndex
    customers: CustomerIndex

    idf: np.ndarray  # [products], over sessions
    bestsellers: np.ndarray  # the products with any session, in descending order of support
    bestseller_rates: np.ndarray  # their shares of the sessions
    popularity: dict[str, np.ndarray]  # [products] for each popularity feature

    confidence: Matrix
    confidence_powers: Matrix  # raised to NORM_ORDER
    cosine: Matrix
    cosine_powers: Matrix  # raised to NORM_ORDER
    log_lift: Matrix
    adjacency: Matrix
    confirmed_pairs: Matrix
    type_targets: Matrix  # the best products of the types that go with each product's type

    ease_products: np.ndarray  # the sorted products that EASE covers
    ease_weights: np.ndarray  # [EASE products, EASE products]
    ease_to_products: Matrix  # [EASE products, products], one-hot

    warm_neighbor_weights: Matrix
    basket_neighbor_weights: Matrix  # content cosines, sharpened for a basket's products
    profile_neighbor_weights: Matrix  # content cosines, sharpened further for a customer's profile
    word_vectors: Matrix  # [products, words]

    categories: np.ndarray  # [products]
    category_matrix: Matrix  # [products, categories]
    parent_categories: np.ndarray  # [products]
    parent_category_matrix: Matrix  # [products, categories]
    category_lifts: Matrix  # [categories, categories]
    category_self_lifts: np.ndarray  # [categories + 1]; the last entry is for products without a category


def build_basket_index(graph: CooccurrenceGraph, unsampled_purchases: pd.DataFrame | None = None) -> BasketIndex:
    """Precompute the arrays of the basket features.

    Args:
        graph: The graph of purchases, or of views in a shop without co-purchases.
        unsampled_purchases: The lines of the customers who are not in the graph's sample of sessions.
    """
    counts, similarity = graph.counts, graph.similarity
    pairs = counts.pairs
    confidence = pairs["support"] / (counts.product_support[pairs["source_index"]] + CONFIDENCE_SMOOTHING)
    top_confidence = sparse.keep_top_k(counts.build_pair_matrix(confidence), MAX_DEGREE)
    top_cosine = sparse.keep_top_k(counts.build_pair_matrix(pairs["cosine"]), MAX_DEGREE)
    log_lift = np.log((pairs["support"] + LOG_LIFT_SMOOTHING) / (pairs["expected"] + LOG_LIFT_SMOOTHING))
    bestsellers = np.argsort(-counts.product_support, kind="stable")[: np.count_nonzero(counts.product_support)]
    ease_products = np.sort(bestsellers[:MAX_EASE_PRODUCTS])
    ease_input_weights = counts.lines["shopper_weight"] ** EASE_WEIGHT_EXPONENT
    ease_weights = _fit_ease(counts.build_session_matrix(ease_input_weights)[:, ease_products])
    session_matrix = counts.build_session_matrix()
    idf = compute_idf(session_matrix)
    return BasketIndex(
        sessions=_build_session_index(session_matrix[-MAX_INDEXED_SESSIONS:], idf),
        customers=_build_customer_index(counts, unsampled_purchases, idf),
        idf=idf,
        bestsellers=bestsellers,
        bestseller_rates=counts.product_support[bestsellers] / max(counts.session_count, 1),
        popularity=counts.popularity,
        confidence=top_confidence,
        confidence_powers=top_confidence.power(NORM_ORDER),
        cosine=top_cosine,
        cosine_powers=top_cosine.power(NORM_ORDER),
        log_lift=counts.build_pair_matrix(log_lift),
        adjacency=graph.adjacency,
        confirmed_pairs=graph.confirmed_pairs,
        type_targets=_build_type_targets(graph),
        ease_products=ease_products,
        ease_weights=ease_weights,
        ease_to_products=sparse.encode_one_hot(ease_products, counts.product_count),
        warm_neighbor_weights=graph.warm_neighbor_weights,
        basket_neighbor_weights=similarity.neighbors.power(3),
        profile_neighbor_weights=similarity.neighbors.power(4),
        word_vectors=similarity.word_vectors,
        categories=similarity.categories,
        category_matrix=similarity.category_matrix,
        parent_categories=similarity.parent_categories,
        parent_category_matrix=sparse.encode_one_hot(similarity.parent_categories, similarity.category_matrix.shape[1]),
        category_lifts=graph.category_lifts,
        category_self_lifts=np.pad(graph.category_lifts.diagonal(), (0, 1)),
    )


def _build_type_targets(graph: CooccurrenceGraph) -> Matrix:
    """Return the weights of each product's linked products, which fade as the product's own orders grow."""
    sales = graph.counts.product_support
    weights = LinkedProducts(graph.similarity, sales).retrieve_targets(np.arange(len(sales)))
    return sparse.scale_rows(sparse.keep_top_k(weights, MAX_TYPE_TARGETS), 1 / (1 + sales / TYPE_HALF_ORDER_COUNT))


def _build_session_index(session_matrix: Matrix, idf: np.ndarray) -> SessionIndex:
    vectors = sparse.normalize_l2(sparse.scale_columns(session_matrix, idf))
    return SessionIndex(session_matrix, sparse.normalize_l2(session_matrix), vectors, sparse.transpose_csr(vectors))


def _build_customer_index(
    counts: SessionCounts, unsampled_purchases: pd.DataFrame | None, idf: np.ndarray
) -> CustomerIndex:
    sampled_lines = counts.lines
    history = pd.concat(
        [sampled_lines[["session", "shopper", "product_index", "time"]], unsampled_purchases], ignore_index=True
    )
    sessions_by_shopper = history.groupby("shopper")["session"].nunique()
    order_counts = sessions_by_shopper.to_numpy(np.float32)
    rows = sessions_by_shopper.index.get_indexer(history["shopper"])

    def sum_purchases(weights: np.ndarray | float) -> Matrix:
        return sparse.build_matrix(rows, history["product_index"], (len(order_counts), counts.product_count), weights)

    purchase_counts = sum_purchases(1)
    long_term_counts = sum_purchases(compute_recency_weights(history["time"], LONG_TERM_HALF_LIFE))
    shopper_sessions = sparse.build_matrix(
        rows[: len(sampled_lines)], sampled_lines["row"], (len(order_counts), counts.sampled_session_count)
    )
    is_sampled = np.diff(shopper_sessions.indptr) > 0
    vectors = sparse.scale_rows(sparse.scale_columns(purchase_counts.sqrt(), idf), (order_counts > 1) & is_sampled)
    vectors.eliminate_zeros()
    purchase_rates = sparse.scale_rows(long_term_counts, 1 / (order_counts + ORDER_COUNT_SMOOTHING))
    return CustomerIndex(
        shoppers=sessions_by_shopper.index.to_numpy(),
        order_counts=order_counts,
        purchase_counts=purchase_counts,
        long_term_counts=long_term_counts,
        short_term_counts=sum_purchases(compute_recency_weights(history["time"], SHORT_TERM_HALF_LIFE)),
        shopper_sessions=sparse.binarize_values(shopper_sessions)[:, -MAX_INDEXED_SESSIONS:],
        inverted_index=sparse.transpose_csr(sparse.normalize_l2(vectors)),
        profiles=sparse.keep_top_k(purchase_rates, MAX_PROFILE_SIZE),
    )


def _fit_ease(interactions: Matrix) -> np.ndarray:
    """Return the EASE weights (Steck, 2019) of X = `interactions`: B = I - P / diag(P), with P = (XᵀX + λI)⁻¹."""
    gram = (interactions.T @ interactions).toarray()
    if not len(gram):
        return gram
    penalty = min(MAX_EASE_PENALTY, MIN_EASE_PENALTY + interactions.shape[0] / SESSIONS_PER_PENALTY_UNIT)
    gram[np.diag_indices_from(gram)] += penalty
    precision = scipy.linalg.inv(gram, overwrite_a=True, check_finite=False)
    weights = precision / -precision.diagonal()
    np.fill_diagonal(weights, 0)
    return np.ascontiguousarray(weights)
