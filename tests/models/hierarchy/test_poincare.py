"""Tests of Poincaré embeddings."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.models.hierarchy.poincare import (
    POINCARE_BALL,
    compute_poincare_distance,
    evaluate_reconstruction,
    fit_poincare_embeddings,
)

SEED_STRATEGY = st.integers(0, 10**6)


def sample_points(count, seed):
    generator = torch.Generator().manual_seed(seed)
    return POINCARE_BALL.expmap0(torch.randn(count, 4, dtype=torch.float64, generator=generator))


def list_ancestor_pairs(parents):
    pairs = []
    for node in parents:
        ancestor = node
        while ancestor in parents:
            ancestor = parents[ancestor]
            pairs.append((node, ancestor))
    return torch.tensor(pairs)


@given(SEED_STRATEGY)
def test_distance_matches_geoopt(seed):
    u, v = sample_points(2, seed)
    assert torch.isclose(compute_poincare_distance(u, v), POINCARE_BALL.dist(u, v), rtol=1e-5)


@given(SEED_STRATEGY)
def test_distance_satisfies_metric_axioms(seed):
    u, v, w = sample_points(3, seed)
    assert compute_poincare_distance(u, v) == compute_poincare_distance(v, u)
    assert compute_poincare_distance(u, w) <= compute_poincare_distance(u, v) + compute_poincare_distance(v, w) + 1e-9


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_distance_and_gradient_are_finite_for_identical_and_boundary_points(dtype):
    points = torch.tensor([[0.3, 0.0], [0.3, 0.0], [1 - 1e-8, 0.0]], dtype=dtype, requires_grad=True)
    distances = compute_poincare_distance(points[:, None], points)
    distances.sum().backward()
    assert distances.isfinite().all()
    assert points.grad.isfinite().all()


def test_embeddings_reconstruct_balanced_tree():
    pairs = list_ancestor_pairs({child: (child - 1) // 4 for child in range(1, 85)})
    points = fit_poincare_embeddings(pairs, 85, dimensions=5, epochs=300, generator=torch.Generator().manual_seed(0))
    _, mean_average_precision = evaluate_reconstruction(points, pairs)
    assert mean_average_precision > 0.85


def test_embeddings_of_path_graph_stay_inside_ball():
    pairs = list_ancestor_pairs({child: child - 1 for child in range(1, 30)})
    points = fit_poincare_embeddings(pairs, 30, dimensions=5, epochs=100, generator=torch.Generator())
    assert (points.norm(dim=1) < 1).all()
