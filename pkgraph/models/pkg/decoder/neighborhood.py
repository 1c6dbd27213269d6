"""The subgraph around a request: its candidates, and the two-hop paths that reach them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import CandidateFeatures
from pkgraph.features.declarations import is_ranker_input
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.features.groups.basket_index import BasketIndex
from pkgraph.models.pkg.context_scores import compute_dot_products
from pkgraph.models.pkg.decoder.history import OrderHistory
from pkgraph.models.pkg.serving import ContextPredictor

FIRST_HOP_FANOUT = 20
MIN_EDGE_WEIGHT = 1e-3  # bounds the logarithm of a weight
CUSTOMER_HALF_LIFE = 10  # orders


class Paths(NamedTuple):
    """The paths of one type, each from a request through one node to a candidate."""

    features: np.ndarray  # [paths, features]
    candidates: np.ndarray  # [paths] the index of the candidate at which each ends


class Neighborhood(NamedTuple):
    """The input of the decoder for a batch of requests."""

    candidates: CandidateFeatures
    features: dict[str, np.ndarray]  # [candidates] by name, in addition to the columns of `candidates`
    paths: dict[str, Paths]  # by type

    @property
    def feature_names(self) -> list[str]:
        """The features that a decoder may read."""
        return [*filter(is_ranker_input, self.candidates.columns), *self.features]

    def stack_features(self, names: list[str]) -> np.ndarray:
        """Return the features `names` as [candidates, len(names)]."""
        return np.stack([self.features[name] if name in self.features else self.candidates[name] for name in names]).T


class NeighborhoodSampler(Protocol):
    """The source of one task's neighborhoods."""

    def sample_neighborhood(self, candidates: CandidateFeatures) -> Neighborhood:
        """Return the features of `candidates` and the paths to them."""


class PairSampler:
    """A sampler of the neighbors that two products share.

        common_neighbor     source -(any relation)- product -(the relation)- target
        source_neighbor     source -(similar text)- product -(the relation)- target
        target_neighbor     source -(the relation)- product -(similar text)- target

    Args:
        extractor: The graphs of the dataset.
        relation: "complement" or "co_view".
        embeddings: The input embedding of each product, [products, d].
    """

    def __init__(self, extractor: FeatureExtractor, relation: str, embeddings: np.ndarray) -> None:
        self._extractor = extractor
        self._relation = relation
        self._unit_embeddings = _normalize_rows(embeddings)

    def sample_neighborhood(self, candidates: CandidateFeatures) -> Neighborhood:
        """Return the features of `candidates`, and the paths over each source's strongest edges."""
        sources = candidates.requests.source_indices
        graph, paths = self._extractor.graphs[self._relation], self._extractor.paths
        hops = {
            "common_neighbor": (paths.adjacency, graph.adjacency),
            "source_neighbor": (graph.warm_neighbors, graph.adjacency),
            "target_neighbor": (graph.adjacency, graph.similarity.neighbors),
        }
        paths_by_type = {}
        for path_type, (adjacency, second_hop) in hops.items():
            first_hop = sparse.keep_top_k(adjacency[sources], FIRST_HOP_FANOUT)
            edge_sources, neighbors = sources[sparse.get_row_indices(first_hop)], first_hop.indices
            edge_features = [
                _compute_log_weights(first_hop.data),
                compute_dot_products(self._unit_embeddings, self._unit_embeddings, edge_sources, neighbors),
                np.log1p(graph.counts.shopper_counts[neighbors]),
                np.log1p(paths.degree[neighbors]),
            ]
            paths_by_type[path_type] = _find_paths(candidates, first_hop, edge_features, second_hop)
        return Neighborhood(candidates, {}, paths_by_type)


@dataclass(frozen=True)
class BasketSampler:
    """A sampler of a basket's products and of its customer's orders.

        member      basket -(contains)- product -(bought with)- target
        order       basket -(same customer)- earlier order -(contains)- target

    Attributes:
        index: The co-purchases.
        history: The orders of each shopper.
        embedding: The embeddings of the products.
    """

    index: BasketIndex
    history: OrderHistory
    embedding: ContextPredictor

    def sample_neighborhood(self, candidates: CandidateFeatures) -> Neighborhood:
        """Return the features of `candidates`, and the paths over each basket's products and its customer's orders."""
        index, history = self.index, self.history
        inputs, targets = self.embedding.input_embeddings, self.embedding.target_embeddings
        baskets = candidates.requests.input_products
        basket_embeddings = _normalize_rows(baskets @ inputs)
        member_rows = sparse.get_row_indices(baskets)
        member_features = [index.idf[baskets.indices], np.log(baskets.getnnz(1)[member_rows])]

        orders = history.select_orders(candidates.requests.source_indices)
        order_rows = sparse.get_row_indices(orders)
        order_products = history.order_products[orders.indices]
        order_indices = np.arange(orders.nnz)
        basket_vectors, order_vectors = (
            sparse.normalize_l2(sparse.scale_columns(products, index.idf)) for products in (baskets, order_products)
        )
        order_embeddings = _normalize_rows(order_products @ inputs)
        order_features = [
            np.log1p(history.ages[orders.indices]),
            np.log(orders.data),
            np.log(orders.getnnz(1)[order_rows]),
            np.log(order_products.getnnz(1)),
            np.sqrt(sparse.dot_rows(basket_vectors, order_vectors, order_rows, order_indices)),
            compute_dot_products(basket_embeddings, order_embeddings, order_rows, order_indices),
        ]
        order_weights = sparse.build_matrix(
            order_rows, order_indices, (orders.shape[0], orders.nnz), 0.5 ** (orders.data / CUSTOMER_HALF_LIFE)
        )
        customer_embeddings = _normalize_rows(order_weights @ order_embeddings)

        pairs = (candidates.rows, candidates.targets)
        features = {
            "pkg.customer_output": compute_dot_products(customer_embeddings, targets, *pairs),
            "pkg.customer_input": compute_dot_products(customer_embeddings, self._unit_embeddings, *pairs),
            "pkg.basket_input": compute_dot_products(basket_embeddings, self._unit_embeddings, *pairs),
        }
        paths = {
            "member": _find_paths(candidates, baskets, member_features, index.cosine),
            "order": _find_paths(candidates, orders, order_features, history.order_products),
        }
        return Neighborhood(candidates, features, paths)

    @cached_property
    def _unit_embeddings(self) -> np.ndarray:
        return _normalize_rows(self.embedding.input_embeddings)


def _find_paths(
    candidates: CandidateFeatures, first_hop: Matrix, edge_features: list[np.ndarray], second_hop: Matrix
) -> Paths:
    """Return the paths that end at a candidate, with their first edge's features and their second edge's weight.

    Args:
        candidates: The candidates of the requests.
        first_hop: [requests, nodes] The first edges.
        edge_features: Arrays with one value for each stored cell of `first_hop`.
        second_hop: [nodes, products] The weights of the second edges.
    """
    second_edges = second_hop[first_hop.indices]
    first_edges = sparse.get_row_indices(second_edges)
    target_count = second_hop.shape[1]
    keys = sparse.get_row_indices(first_hop)[first_edges] * target_count + second_edges.indices
    candidate_keys = candidates.rows * target_count + candidates.targets
    indices = np.searchsorted(candidate_keys[:-1], keys)
    is_match = candidate_keys[indices] == keys
    first_features = np.stack(edge_features, 1, dtype=np.float32)[first_edges[is_match]]
    features = np.column_stack([first_features, _compute_log_weights(second_edges.data[is_match])])
    return Paths(features, indices[is_match])


def _compute_log_weights(weights: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(weights.clip(MIN_EDGE_WEIGHT)))


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + sparse.NORM_EPSILON)[:, None])
