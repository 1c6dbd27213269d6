"""Spectral initialization of the product embeddings.

Products that co-occur then have similar embeddings before the first step, which does most of a short training's work.
"""

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from pkgraph.data import sparse
from pkgraph.models.pkg.graph import TrainingGraph
from pkgraph.models.pkg.task import LinkTask

MAX_NORM = 3.0  # the embedding norm of a product that occurs in many groups
DEGREE_SMOOTHING = 10  # a product in this many groups gets half of the maximum squared norm
POWER_ITERATIONS = 5  # these remove the noise of sessions. Supplied links have none, and get one iteration


def compute_spectral_embeddings(graph: TrainingGraph, tasks: list[LinkTask], dimensions: int, seed: int) -> Tensor:
    """Return the leading right singular vectors of the normalized group-product incidence matrix.

    Args:
        graph: The training graph.
        tasks: The tasks whose training examples form the matrix.
        dimensions: The embedding size.
        seed: The seed of the randomized SVD.

    Returns:
        A tensor [products, dimensions]. A product that is in no group gets zeros.
    """
    blocks = [_build_incidence_matrix(graph, task) for task in tasks]
    incidence = sp.vstack([sparse.build_empty(0, graph.product_count), *blocks], "csr")
    embeddings = np.zeros((graph.product_count, dimensions), np.float32)
    rank = min(dimensions + 1, *incidence.shape)
    if rank > 1:
        degrees = incidence.getnnz(0)
        normalized_incidence = sparse.scale_columns(
            sparse.scale_rows(incidence, (incidence.getnnz(1) + 1) ** -0.5), (degrees + DEGREE_SMOOTHING) ** -0.5
        )
        iteration_count = 1 if all(task.has_source for task in tasks) else POWER_ITERATIONS
        _, singular_values, right_vectors = randomized_svd(
            normalized_incidence, rank, n_oversamples=0, n_iter=iteration_count, random_state=seed
        )
        embeddings[:, : rank - 1] = right_vectors[1:].T * singular_values[1:]  # the first component is popularity
        target_norms = MAX_NORM * np.sqrt(degrees / (degrees + DEGREE_SMOOTHING))
        embeddings *= sparse.divide_or_zero(target_norms, np.linalg.norm(embeddings, axis=1))[:, None]
    return torch.from_numpy(embeddings)


def _build_incidence_matrix(graph: TrainingGraph, task: LinkTask) -> sparse.Matrix:
    """Return the matrix [groups, products]. A supplied list also contains its source product."""
    groups, products = task.train.edges.numpy()
    incidence = sparse.build_matrix(groups, products, (graph.data[task.group].num_nodes, graph.product_count))
    return incidence + sparse.build_diagonal(incidence.getnnz(1) > 0) if task.has_source else incidence
