"""Poincaré embeddings of a hierarchy (Nickel and Kiela, 2017; equations 2 and 10 of the PKG paper).

    d(u, v) = arcosh(1 + 2 |u - v|² / ((1 - |u|²) (1 - |v|²)))
    loss    = -log softmax(-d) of a node's ancestor among sampled non-ancestors

Points are float64, because they converge toward the boundary, where float32 cannot distinguish them.
"""

from collections.abc import Callable, Iterator

import geoopt
import torch
from torch import Tensor
from torch.nn import functional

POINCARE_BALL = geoopt.PoincareBall()
BATCH_SIZE = 256
NEGATIVE_COUNT = 50
LEARNING_RATE = 0.1
BURN_IN_LEARNING_RATE = LEARNING_RATE / 10
BURN_IN_FRACTION = 0.07  # of the epochs
INIT_RANGE = 1e-3
MIN_BOUNDARY_GAP = 1e-15  # the lower bound of 1 - |u|²
ARCOSH_EPSILON = 1e-12  # the derivative of arcosh is infinite at 1


def compute_poincare_distance(u: Tensor, v: Tensor) -> Tensor:
    """Compute the geodesic distance between points in the Poincaré ball.

    Args:
        u: [..., dimensions].
        v: [..., dimensions], broadcastable with `u`.

    Returns:
        [...], with finite values and gradients.
    """
    u_gap = (1 - u.square().sum(-1)).clamp_min(MIN_BOUNDARY_GAP)
    v_gap = (1 - v.square().sum(-1)).clamp_min(MIN_BOUNDARY_GAP)
    denominator = u_gap * v_gap
    return torch.acosh(1 + (2 * (u - v).square().sum(-1) / denominator).clamp_min(ARCOSH_EPSILON))


def sample_batches(
    pairs: Tensor, node_count: int, generator: torch.Generator
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Shuffle the pairs into one epoch of batches, and sample uniform negatives.

    Args:
        pairs: [pairs, 2], each node with each of its ancestors.
        node_count: The number of nodes.
        generator: A CPU random generator.

    Yields:
        The nodes [batch, 1], their candidates [batch, 1 + NEGATIVE_COUNT] with the ancestor in column 0, and a mask
        of the candidates that are false negatives.
    """
    positive_keys = (pairs[:, 0] * node_count + pairs[:, 1]).sort().values
    for batch in pairs[torch.randperm(len(pairs), generator=generator)].split(BATCH_SIZE):
        nodes = batch[:, :1]
        negatives = torch.randint(node_count, (len(batch), NEGATIVE_COUNT), generator=generator)
        candidates = torch.cat([batch[:, 1:], negatives.to(pairs.device)], 1)
        keys = nodes * node_count + candidates
        key_indices = torch.searchsorted(positive_keys, keys).clamp_max(len(positive_keys) - 1)
        is_false_negative = (positive_keys[key_indices] == keys) | (candidates == nodes)
        is_false_negative[:, 0] = False
        yield nodes, candidates, is_false_negative


def fit_poincare_embeddings(
    pairs: Tensor, node_count: int, dimensions: int, epochs: int, generator: torch.Generator
) -> Tensor:
    """Train Poincaré embeddings with Riemannian SGD.

    Args:
        pairs: [pairs, 2], each node with each of its ancestors.
        node_count: The number of nodes.
        dimensions: The size of each embedding.
        epochs: The number of passes over `pairs`.
        generator: A CPU random generator.

    Returns:
        [node_count, dimensions], float64 points in the ball.
    """
    initial_points = (torch.rand(node_count, dimensions, dtype=torch.float64, generator=generator) * 2 - 1) * INIT_RANGE
    if not len(pairs):
        return initial_points.to(pairs.device)
    points = geoopt.ManifoldParameter(initial_points.to(pairs.device), manifold=POINCARE_BALL)
    optimizer = geoopt.optim.RiemannianSGD([points], lr=LEARNING_RATE)
    for epoch in range(epochs):
        is_burn_in = epoch < BURN_IN_FRACTION * epochs
        optimizer.param_groups[0]["lr"] = BURN_IN_LEARNING_RATE if is_burn_in else LEARNING_RATE
        for nodes, candidates, is_false_negative in sample_batches(pairs, node_count, generator):
            distances = compute_poincare_distance(
                functional.embedding(nodes, points), functional.embedding(candidates, points)
            )
            logits = (-distances).masked_fill(is_false_negative, -torch.inf)
            loss = -logits.log_softmax(1)[:, 0].sum()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return points.detach().as_subclass(Tensor)


def evaluate_reconstruction(
    embeddings: Tensor, pairs: Tensor, distance_function: Callable[[Tensor, Tensor], Tensor] = compute_poincare_distance
) -> tuple[float, float]:
    """Rank each node's ancestors among its non-ancestors by distance.

    Args:
        embeddings: [nodes, ...].
        pairs: [pairs, 2], each node with each of its ancestors.
        distance_function: The distance from one embedding to every embedding.

    Returns:
        The mean rank and the mean average precision.
    """
    ranks = []
    average_precisions = []
    for node in pairs[:, 0].unique():
        ancestors = pairs[pairs[:, 0] == node, 1]
        distances = distance_function(embeddings[node], embeddings)
        ancestor_distances = distances[ancestors].sort().values
        distances[ancestors] = torch.inf
        distances[node] = torch.inf
        false_positive_counts = (distances[None] <= ancestor_distances[:, None]).sum(1)
        true_positive_counts = torch.arange(1, len(ancestors) + 1)
        ranks.append(false_positive_counts + 1.0)
        average_precisions.append((true_positive_counts / (true_positive_counts + false_positive_counts)).mean())
    return torch.cat(ranks).mean().item(), torch.stack(average_precisions).mean().item()
