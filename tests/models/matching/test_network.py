"""Tests of the hyperbolic convolution."""

import pytest
import torch

from pkgraph.models.matching.network import HyperbolicConvolution


@pytest.fixture
def inputs_and_outputs():
    """One forward pass, where nodes 0 and 1 are the parents of node 2, and node 2 is the parent of node 3."""
    torch.manual_seed(0)
    layer = HyperbolicConvolution(4)
    points = layer.ball.expmap0(torch.randn(4, 4) * 5).requires_grad_()
    return points, layer(points, torch.tensor([[0, 1, 2], [2, 2, 3]]))


def test_hyperbolic_convolution_outputs_points_inside_ball(inputs_and_outputs):
    _, outputs = inputs_and_outputs
    assert (outputs.norm(dim=1) < 1).all()


def test_hyperbolic_convolution_maps_roots_to_origin(inputs_and_outputs):
    _, outputs = inputs_and_outputs
    assert not outputs[:2].any()


def test_hyperbolic_convolution_propagates_gradient_only_to_parents(inputs_and_outputs):
    points, outputs = inputs_and_outputs
    outputs[2].sum().backward()
    assert points.grad.isfinite().all()
    assert points.grad.any(1).tolist() == [True, True, False, False]
