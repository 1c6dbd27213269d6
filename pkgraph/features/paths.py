"""Path-based similarity between products, over the edges of all relations."""

from functools import cached_property

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.cooccurrence_graph import MAX_DEGREE, CooccurrenceGraph, compute_random_walk

STRUCTURAL_NEIGHBOR_COUNT = 30


class PathSimilarity:
    """The undirected union of `graphs`, and the [products, products] similarities derived from it.

    Attributes:
        graphs: The graphs that have edges, by relation.
        adjacency: Each pair's maximum weight over all relations and both directions.
        degree: [products] The row sums of `adjacency`.
        transitions: `adjacency` with smoothed, normalized rows.
    """

    def __init__(self, graphs: dict[str, CooccurrenceGraph]) -> None:
        self.graphs = {relation: graph for relation, graph in graphs.items() if graph.adjacency.nnz}
        max_weights = sparse.build_empty(*next(iter(graphs.values())).adjacency.shape)
        for graph in self.graphs.values():
            max_weights = max_weights.maximum(graph.adjacency).maximum(graph.reverse_adjacency)
        self.adjacency = sparse.keep_top_k(max_weights, MAX_DEGREE)
        self.degree = sparse.sum_axis(self.adjacency)
        self.transitions = sparse.normalize_l1(self.adjacency, smoothing=1)

    @cached_property
    def random_walk(self) -> Matrix:
        """The expected visits of a random walk from each product."""
        return compute_random_walk(self.adjacency)

    @cached_property
    def reverse_random_walk(self) -> Matrix:
        """The transpose of `random_walk`."""
        return sparse.transpose_csr(self.random_walk)

    @cached_property
    def structural_neighbors(self) -> Matrix:
        """The smoothed cosines of the products with the most similar rows in `adjacency`."""
        vectors = sparse.scale_rows(self.adjacency, 1 / np.sqrt(sparse.sum_axis(self.adjacency.power(2)) + 1))
        cosines = sparse.matmul_top_k(vectors, sparse.transpose_csr(vectors), STRUCTURAL_NEIGHBOR_COUNT + 1)
        return sparse.remove_diagonal(cosines)

    @cached_property
    def reverse_structural_neighbors(self) -> Matrix:
        """The transpose of the squared and normalized `structural_neighbors`."""
        return sparse.transpose_csr(sparse.normalize_l1(self.structural_neighbors.power(2), smoothing=0.1))
