"""Self-attention pooling."""

import math

import pytest
import torch

from pkgraph.models.pkg.attention import AttentionPooling

pytestmark = pytest.mark.quick

INPUTS, OUTPUTS = torch.randn(2, 3, 5, 2, generator=torch.Generator().manual_seed(0))
ZERO_POSITIONS = torch.zeros(3, 5, dtype=torch.long)


@pytest.fixture
def layer():
    """A layer with FFN(x, y) = (relu(x), 2 relu(y - x) + 1), and position embeddings P1 = (0, 0) and P2 = (0, 1)."""
    layer = AttentionPooling(2)
    hidden_layer, _, output_layer = layer.feed_forward
    with torch.no_grad():
        hidden_layer.weight[:] = torch.tensor([[1.0, 0], [-1, 1]])
        hidden_layer.bias[:] = torch.tensor([0.0, 0])
        output_layer.weight[:] = torch.tensor([[1.0, 0], [0, 2]])
        output_layer.bias[:] = torch.tensor([0.0, 1])
        layer.position_embedding.weight[1:3] = torch.tensor([[0.0, 0], [0, 1]])
    return layer


def test_pooling_matches_equations_4_to_6(layer):
    # Z^I = (1, 0), (0, 1)   E^I = (1, 0), (0, 2)   F^I = (1, 1), (0, 5)
    # Z^O = (2, 0), (1, 1)   E^O = (2, 0), (1, 2)   F^O = (2, 1), (1, 3)
    # F^I F^Oᵀ = (3, 4), (5, 15)
    first_member_weights = [1 / (1 + math.exp(logit_gap / math.sqrt(2))) for logit_gap in (4 - 3, 15 - 5)]
    rows = [(weight * 1, (1 - weight) * 2) for weight in first_member_weights]
    expected_embedding = [sum(column) / 2 for column in zip(*rows, strict=True)]

    inputs = torch.tensor([[[1.0, 0], [0, 1], [9, 9]]])
    outputs = torch.tensor([[[2.0, 0], [1, 1], [9, 9]]])
    embeddings = layer(inputs, outputs, torch.tensor([[1, 2, 0]]), torch.tensor([[True, True, False]]))
    assert embeddings[0].tolist() == pytest.approx(expected_embedding, abs=1e-6)


def test_pooling_is_permutation_invariant_without_positions(layer):
    mask = torch.ones(3, 5, dtype=torch.bool)
    reversed_result = layer(INPUTS.flip(1), OUTPUTS.flip(1), ZERO_POSITIONS, mask)
    assert torch.allclose(layer(INPUTS, OUTPUTS, ZERO_POSITIONS, mask), reversed_result, atol=1e-6)


def test_single_member_context_returns_input_embedding(layer):
    mask = (torch.arange(5) == 0).repeat(3, 1)
    assert torch.allclose(layer(INPUTS, OUTPUTS, ZERO_POSITIONS, mask), INPUTS[:, 0])
