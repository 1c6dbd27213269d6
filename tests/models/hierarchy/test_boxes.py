"""Tests of box embeddings."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.models.hierarchy.boxes import compute_log_containment

SEED_STRATEGY = st.integers(0, 10**6)


def sample_box_pair(seed):
    corners = torch.randn(2, 2, 3, generator=torch.Generator().manual_seed(seed)) * 30
    return corners.sort(1).values


@given(SEED_STRATEGY)
def test_log_containment_and_gradient_are_finite(seed):
    boxes = sample_box_pair(seed).requires_grad_()
    log_probability = compute_log_containment(*boxes)
    log_probability.backward()
    assert log_probability.isfinite()
    assert boxes.grad.isfinite().all()


@given(SEED_STRATEGY)
def test_log_containment_increases_with_parent_size(seed):
    child, parent = sample_box_pair(seed)
    larger_parent = parent + torch.tensor([[-1.0], [1.0]])
    assert compute_log_containment(child, parent) <= compute_log_containment(child, larger_parent) + 1e-3


@given(SEED_STRATEGY)
def test_log_containment_is_zero_for_enclosing_parent(seed):
    child, _ = sample_box_pair(seed)
    assert -1e-3 < compute_log_containment(child, torch.tensor([[-999.0], [999.0]])) <= 0
