"""A relation between products as a weighted graph, built from sessions and supplied links."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.sparse import Matrix
from pkgraph.features.content import ContentSimilarity, find_nearest_neighbors
from pkgraph.features.counts import SessionCounts, compute_lifts
from pkgraph.knowledge.fit.value_sets import CONFLICT

MAX_SESSION_DEGREE = 40  # edges from sessions per product
MAX_DEGREE = 200
EDGE_WEIGHT_SMOOTHING = 2  # the shrunk lift at which an edge has weight 0.5
MIN_WARM_DEGREE = 0.5  # the sum of edge weights from which a product is warm
MIN_NEIGHBOR_COSINE = 0.3  # the content cosine from which a product inherits a warm neighbor's confirmed pairs
MIN_SIGNAL_SHARE = 0.1
NEIGHBOR_WEIGHT_SMOOTHING = 0.2

# Shoppers collect a family if enough of them, and enough of its sessions, have several of its members at once.
MIN_COLLECTION_SIZE = 3
MIN_COLLECTOR_COUNT = 3
MIN_COLLECTION_SHARE = 0.05

MIN_LINKED_ALTERNATIVE_SHARE = 0.1

WALK_DECAY = 0.5  # the probability that a walk continues rather than restarts
WALK_BEAM_WIDTH = 30  # the endpoints of the second step that the third step extends
WALK_ENDPOINT_COUNT = 3 * WALK_BEAM_WIDTH
RELATION_GRAPH_DEGREE = 20
EPSILON = 1e-9


class CloseNeighbors(NamedTuple):
    """The warm neighbors whose cosine is at least MIN_NEIGHBOR_COSINE, as [products, products] indicators."""

    product_to_warm: Matrix
    warm_to_cold: Matrix


class CooccurrenceGraph:
    """The weighted adjacency of one relation, and the matrices derived from it.

    Args:
        dataset: The source of the supplied links.
        relation: The relation's name.
        similarity: The content similarity of the products.
        counts: The session counts of the relation's event type.
    """

    def __init__(self, dataset: Dataset, relation: str, similarity: ContentSimilarity, counts: SessionCounts) -> None:
        self.similarity = similarity
        self.counts = counts
        self.supplied_links = _build_link_matrix(dataset, relation)

    @cached_property
    def shrunk_lift(self) -> Matrix:
        """[products, products] Each pair's excess lift, shrunk toward 0."""
        return self.counts.build_pair_matrix(self.counts.pairs["shrunk_lift"])

    @cached_property
    def adjacency(self) -> Matrix:
        """[products, products] Edge weights in (0, 1]. A supplied link has weight 1."""
        lifts = sparse.keep_top_k(self.shrunk_lift, MAX_SESSION_DEGREE)
        weights = sparse.replace_data(lifts, lifts.data / (lifts.data + EDGE_WEIGHT_SMOOTHING))
        return weights.maximum(sparse.binarize_values(sparse.keep_top_k(self.supplied_links, MAX_DEGREE)))

    @cached_property
    def reverse_adjacency(self) -> Matrix:
        """[products, products] The strongest incoming edges of each product."""
        return sparse.keep_top_k(sparse.transpose_csr(self.adjacency), MAX_DEGREE)

    @cached_property
    def has_history(self) -> np.ndarray:
        """[products] Whether the product occurs in any session or supplied link."""
        link_counts = self.supplied_links.getnnz(0) + self.supplied_links.getnnz(1)
        return np.asarray((self.counts.product_support > 0) | (link_counts > 0))

    @cached_property
    def warm_neighbors(self) -> Matrix:
        """[products, products] The content cosines of the nearest products that have edges."""
        is_warm = sparse.sum_axis(self.adjacency) >= min(MIN_WARM_DEGREE, self.adjacency.max())
        return find_nearest_neighbors(self.similarity.content_vectors, is_warm)

    @cached_property
    def warm_neighbor_weights(self) -> Matrix:
        """[products, products] The squares of `warm_neighbors`, normalized to sum to less than 1."""
        return sparse.normalize_l1(self.warm_neighbors.power(2), NEIGHBOR_WEIGHT_SMOOTHING)

    @cached_property
    def close_neighbors(self) -> CloseNeighbors:
        """The warm neighbors that are similar enough to share their confirmed pairs."""
        product_to_warm = sparse.replace_data(self.warm_neighbors, self.warm_neighbors.data >= MIN_NEIGHBOR_COSINE)
        product_to_warm = sparse.scale_rows(product_to_warm, self.similarity.is_distinguishable)
        cold_to_warm = sparse.scale_rows(product_to_warm, ~self.has_history)
        return CloseNeighbors(product_to_warm, sparse.transpose_csr(cold_to_warm))

    @cached_property
    def confirmed_pairs(self) -> Matrix:
        """[products, products] The pairs that are significant in the sessions, or that the shop supplied."""
        return self.counts.significant_pairs + self.supplied_links

    @cached_property
    def has_signal(self) -> bool:
        """Whether enough above-chance pairs survive the multiple-testing correction to rule out random sessions."""
        above_chance_count = max(self.counts.above_chance_pairs.nnz, self.counts.session_count > 0)
        return bool(self.confirmed_pairs.nnz >= MIN_SIGNAL_SHARE * above_chance_count)

    @cached_property
    def excludes_alternatives(self) -> bool:
        """False if the shop has only links, of which many join alternatives, so that it evidently wants those."""
        a, b = self.supplied_links.nonzero()
        if self.counts.session_count or not len(a):
            return True
        return bool(self.similarity.find_invalid_complements(a, b).mean() < MIN_LINKED_ALTERNATIVE_SHARE)

    @cached_property
    def accepts_other_wearers(self) -> np.ndarray:
        """[products] Whether a shop that links alternatives has linked the product to one for another wearer."""
        is_accepting = np.zeros(self.similarity.product_count, bool)
        if not self.excludes_alternatives:
            a, b = self.supplied_links.nonzero()
            is_conflict = self.similarity.knowledge.fit.compare_pairs(a, b, "wearer") == CONFLICT
            is_accepting[a[is_conflict]] = True
        return is_accepting

    @cached_property
    def is_collected(self) -> np.ndarray:
        """[products] Whether shoppers collect the product's family."""
        families = self.similarity.knowledge.families.indices
        lines = self.counts.lines.assign(family=families[self.counts.lines["product_index"]]).query("family >= 0")
        sessions = lines.groupby(["family", "session", "shopper"], as_index=False).size()
        collections = sessions[sessions["size"] >= MIN_COLLECTION_SIZE].groupby("family")
        shares = collections.size() / sessions["family"].value_counts()
        is_collected = (collections["shopper"].nunique().reindex(shares.index) >= MIN_COLLECTOR_COUNT) & (
            shares >= MIN_COLLECTION_SHARE
        )
        return np.isin(families, shares.index[is_collected])

    @cached_property
    def confirmed_category_pairs(self) -> Matrix:
        """[categories, categories] The pairs that are significant in the sessions, or that a confirmed pair joins."""
        category_matrix = self.similarity.category_matrix
        lines = self.counts.lines[["session", "shopper", "product_index", "time"]]
        category_lines = lines.assign(product_index=self.similarity.categories[lines["product_index"]]).query(
            "product_index >= 0"
        )
        category_counts = SessionCounts(
            category_lines.drop_duplicates(["session", "product_index"]), category_matrix.shape[1]
        )
        joined_pairs = sparse.transpose_csr(category_matrix) @ self.confirmed_pairs @ category_matrix
        return category_counts.significant_pairs + joined_pairs

    @cached_property
    def category_product_counts(self) -> Matrix:
        """[categories, products] Co-occurrence counts, plus the number of supplied links."""
        category_matrix = self.similarity.category_matrix
        link_counts = sparse.transpose_csr(category_matrix) @ sparse.binarize_values(self.supplied_links)
        return self.counts.count_by_group(category_matrix) + link_counts

    @cached_property
    def category_pair_counts(self) -> Matrix:
        """[categories, categories] `category_product_counts`, summed by the product's category."""
        return self.category_product_counts @ self.similarity.category_matrix

    @cached_property
    def category_lifts(self) -> Matrix:
        """[categories, categories] The lifts of `category_pair_counts`."""
        return compute_lifts(self.category_pair_counts)


def compute_random_walk(adjacency: Matrix, first_step_width: int | None = None) -> Matrix:
    """Return the expected visits of a three-step random walk with restart, computed without sampling.

    The transition matrix is D^-½ A D^-½ with normalized rows, as in the product relation graph of Xu et al. (2020).
    The second and third steps keep only their most probable endpoints.

    Args:
        adjacency: [products, products] The edge weights A.
        first_step_width: The number of endpoints that the first step keeps. By default it keeps all.

    Returns:
        The [products, products] visits, with an empty diagonal.
    """
    scale = 1 / np.sqrt(sparse.sum_axis(adjacency) + EPSILON)
    transitions = sparse.normalize_l1(sparse.scale_rows(sparse.scale_columns(adjacency, scale), scale))
    if first_step_width:
        transitions = sparse.keep_top_k(transitions, first_step_width)
    second_step = sparse.remove_diagonal(sparse.matmul_top_k(transitions, transitions, WALK_ENDPOINT_COUNT))
    third_step = sparse.matmul_top_k(sparse.keep_top_k(second_step, WALK_BEAM_WIDTH), transitions, WALK_ENDPOINT_COUNT)
    return sparse.remove_diagonal(transitions + WALK_DECAY * second_step + WALK_DECAY**2 * third_step)


def build_relation_graph(dataset: Dataset) -> pd.DataFrame:
    """Return the product relation graph: for each relation, the products that each product's walk visits most.

    An edge's weight in the walk is its number of distinct shoppers plus the weight of a supplied link.

    Args:
        dataset: The sessions and supplied links.

    Returns:
        A frame with the columns of `Dataset.links`.
    """
    edge_frames = []
    for relation in ("co_view", "complement", "substitute"):
        links = _build_link_matrix(dataset, relation)
        weights = links.maximum(links.T)
        lines = dataset.get_session_lines(relation)
        if relation != "substitute" and len(lines):
            counts = SessionCounts(lines, len(dataset.products), dataset.get_aggregated_counts(relation))
            weights += counts.build_pair_matrix(counts.pairs["support"])
        edges = sparse.keep_top_k(compute_random_walk(weights, MAX_DEGREE), RELATION_GRAPH_DEGREE).sorted_indices()
        edge_frames.append(
            pd.DataFrame(
                {"relation": relation, "source_index": sparse.get_row_indices(edges), "target_index": edges.indices}
            )
        )
    return pd.concat(edge_frames, ignore_index=True).assign(weight=1.0, time=0)


def _build_link_matrix(dataset: Dataset, relation: str) -> Matrix:
    links = dataset.get_supplied_links(relation)
    return sparse.build_matrix(
        links["source_index"], links["target_index"], (len(dataset.products),) * 2, links["weight"]
    )
