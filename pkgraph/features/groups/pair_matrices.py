"""The precomputed matrices behind the features of product pairs."""

from functools import cached_property

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.cooccurrence_graph import MAX_DEGREE, CooccurrenceGraph
from pkgraph.features.counts import compute_lifts

MAX_TARGETS_PER_CATEGORY = 100
CONFIDENCE_SMOOTHING = 20
CATEGORY_SHARE_SMOOTHING = 10
BRAND_SHARE_SMOOTHING = 5


class PairMatrices:
    """The matrices of `graph` that both the heuristic score and the ranker use.

    Attributes:
        category_product_lifts: [categories, products] The lift of each product given a category.
        support: [products, products] Each pair's distinct shoppers.
        session_support: [products, products] Each pair's sessions.
        recent_support: [products, products] Each pair's recency-weighted support.
        affinity: [products, products] Each pair's combination of lift, cosine and confidence.
        category_top_targets: [categories, products] The largest excess lifts of each category.
    """

    def __init__(self, graph: CooccurrenceGraph) -> None:
        self._graph = graph
        counts = graph.counts
        self.category_product_lifts = lifts = compute_lifts(graph.category_product_counts)
        self.support = counts.build_pair_matrix(counts.pairs["support"])
        self.session_support = counts.build_pair_matrix(counts.pairs["sessions"])
        self.recent_support = counts.build_pair_matrix(counts.pairs["recent"])
        self.affinity = counts.build_pair_matrix(counts.pairs["affinity"])
        excess_lifts = sparse.replace_data(lifts, (lifts.data - 1).clip(0))
        self.category_top_targets = sparse.keep_top_k(excess_lifts, MAX_TARGETS_PER_CATEGORY)

    @cached_property
    def warm_to_cold(self) -> Matrix:
        """[products, products] The weight of each warm product for the cold products that resemble it."""
        sharpened_weights = sparse.normalize_l1(self._graph.warm_neighbors.power(4), smoothing=0.1)
        return sparse.transpose_csr(sparse.scale_rows(sharpened_weights, ~self._graph.has_history))


class PairRankerMatrices:
    """The matrices of `graph` that only the ranker uses. They extend `matrices`.

    Attributes:
        squared_neighbors: [products, products] The squared cosines of each product's content neighbors.
        small_basket_support: [products, products] Each pair's support, discounted by session size.
        confidence: [products, products] The largest P(target | source) of each source.
        product_sessions: [products, sessions] The square roots of the shopper weights.
        session_products: [sessions, products] The same, divided by the square root of the session size.
        product_category_lifts: [products, categories] The transpose of `category_product_lifts`.
        category_shares: [categories, categories] P(target category | source category).
        brand_adjacency: [brands, products] The normalized sum of the edges of each brand's products.
        reciprocity: [products, 1] The share of each product's edge weight that is reciprocated.
    """

    def __init__(self, graph: CooccurrenceGraph, matrices: PairMatrices) -> None:
        self._graph = graph
        self._category_product_lifts = matrices.category_product_lifts
        counts = graph.counts
        shopper_weights = counts.lines["shopper_weight"]
        self.squared_neighbors = graph.similarity.neighbors.power(2)
        self.small_basket_support = counts.build_pair_matrix(counts.pairs["focus"])
        confidence = sparse.scale_rows(matrices.support, 1 / (counts.product_support + CONFIDENCE_SMOOTHING))
        self.confidence = sparse.keep_top_k(confidence, MAX_DEGREE)
        self.product_sessions = sparse.transpose_csr(counts.build_session_matrix(shopper_weights**0.5))
        self.session_products = counts.build_session_matrix((shopper_weights / counts.lines["size"]) ** 0.5)
        self.product_category_lifts = sparse.transpose_csr(matrices.category_product_lifts)
        self.category_shares = sparse.normalize_l1(graph.category_pair_counts, CATEGORY_SHARE_SMOOTHING)
        brand_edges = sparse.transpose_csr(graph.similarity.brand_matrix) @ graph.adjacency
        self.brand_adjacency = sparse.keep_top_k(sparse.normalize_l1(brand_edges, BRAND_SHARE_SMOOTHING), MAX_DEGREE)
        edge_shares = sparse.normalize_l1(graph.adjacency, smoothing=1)
        self.reciprocity = Matrix(edge_shares.multiply(graph.reverse_adjacency).sum(1))

    @cached_property
    def category_target_lookup(self) -> sparse.CellLookup:
        """Looks up a (category, product) pair's lift, and the product's share of the category's co-occurrences."""
        shares = sparse.normalize_l1(self._graph.category_product_counts, CATEGORY_SHARE_SMOOTHING)
        return sparse.CellLookup(self._category_product_lifts, shares)
