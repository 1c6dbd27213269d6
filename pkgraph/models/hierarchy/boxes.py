"""Box embeddings of a hierarchy (Dasgupta et al., 2020), in which an ancestor's box contains its descendants' boxes.

    P(parent | child) = volume(parent ∩ child) / volume(child)
    loss              = binary cross-entropy of a node's ancestors against sampled non-ancestors

The corners of an intersection are a smooth maximum and minimum, and each side length passes through a softplus, so
disjoint boxes have a gradient. A box is [..., 2, dimensions]: the lower corner and the upper corner.
"""

import torch
from torch import Tensor
from torch.nn import functional

from pkgraph.models.hierarchy.poincare import sample_batches

LEARNING_RATE = 0.1
NEGATIVE_WEIGHT = 0.1
INTERSECTION_TEMPERATURE = 0.05
VOLUME_TEMPERATURE = 0.2
INIT_NOISE_RANGE = 0.2
MIN_SOFTPLUS_INPUT = -20  # below this, log(softplus(x)) is replaced with its asymptote x to avoid underflow
MAX_PROBABILITY = 1 - 1e-6


def compute_log_containment(child: Tensor, parent: Tensor) -> Tensor:
    """Compute log P(parent | child).

    Args:
        child: [..., 2, dimensions].
        parent: [..., 2, dimensions], broadcastable with `child`.

    Returns:
        [...], at most 0.
    """
    temperature = INTERSECTION_TEMPERATURE
    lower = temperature * torch.logaddexp(child[..., 0, :] / temperature, parent[..., 0, :] / temperature)
    upper = -temperature * torch.logaddexp(-child[..., 1, :] / temperature, -parent[..., 1, :] / temperature)
    return (_compute_log_volume(lower, upper) - _compute_log_volume(*child.unbind(-2))).clamp_max(0)


def compute_box_distance(child: Tensor, parent: Tensor) -> Tensor:
    """Compute the asymmetric distance -log P(parent | child).

    Args:
        child: [..., 2, dimensions].
        parent: [..., 2, dimensions], broadcastable with `child`.

    Returns:
        [...], at least 0.
    """
    return -compute_log_containment(child, parent)


def fit_box_embeddings(
    pairs: Tensor, node_count: int, dimensions: int, epochs: int, generator: torch.Generator
) -> Tensor:
    """Train box embeddings with Adam and a linearly decaying learning rate.

    Args:
        pairs: [pairs, 2], each node with each of its ancestors.
        node_count: The number of nodes.
        dimensions: The size of each corner.
        epochs: The number of passes over `pairs`.
        generator: A CPU random generator.

    Returns:
        [node_count, 2, dimensions].
    """
    noise = torch.rand(node_count, 2, dimensions, generator=generator) * INIT_NOISE_RANGE
    initial_boxes = (noise + torch.tensor([[-1.0], [1.0]])).to(pairs.device)
    if not len(pairs):
        return initial_boxes
    flat_boxes = initial_boxes.flatten(1).requires_grad_()
    optimizer = torch.optim.Adam([flat_boxes], LEARNING_RATE)

    def gather_boxes(indices: Tensor) -> Tensor:
        return functional.embedding(indices, flat_boxes).unflatten(-1, (2, -1))

    for epoch in range(epochs):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / epochs)
        for nodes, candidates, is_false_negative in sample_batches(pairs, node_count, generator):
            log_probabilities = compute_log_containment(gather_boxes(nodes), gather_boxes(candidates))
            log_complements = torch.log1p(-log_probabilities[:, 1:].exp().clamp_max(MAX_PROBABILITY))
            log_complements = log_complements.masked_fill(is_false_negative[:, 1:], 0)
            loss = (-log_probabilities[:, 0] - NEGATIVE_WEIGHT * log_complements.sum(1)).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return flat_boxes.detach().unflatten(1, (2, -1))


def _compute_log_volume(lower: Tensor, upper: Tensor) -> Tensor:
    side_lengths = (upper - lower) / VOLUME_TEMPERATURE
    log_lengths = functional.softplus(side_lengths.clamp_min(MIN_SOFTPLUS_INPUT)).log()
    return (log_lengths + (side_lengths - MIN_SOFTPLUS_INPUT).clamp_max(0)).sum(-1)
