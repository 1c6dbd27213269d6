"""The row-sparse operations against torch's dense equivalents."""

import pytest
import torch
from torch.nn import functional

from pkgraph.models.pkg.sparse_ops import RowSparseAdagrad, WeightedBagSum

pytestmark = pytest.mark.quick

GENERATOR = torch.Generator().manual_seed(0)
BAG_INDICES = torch.tensor([0, 0, 2, 2, 2])
MEMBER_INDICES = torch.tensor([3, 1, 1, 0, 3])
WEIGHTS = torch.rand(5, generator=GENERATOR)
INITIAL_TABLE = torch.randn(9, 4, generator=GENERATOR)


def sum_sparse_bags(table, row_indices):
    embeddings = functional.embedding(row_indices, table, sparse=True)
    return WeightedBagSum.apply(embeddings, BAG_INDICES, MEMBER_INDICES, WEIGHTS, 4)


def sum_dense_bags(table, row_indices):
    return torch.zeros(4, 4).index_add(0, BAG_INDICES, table[row_indices][MEMBER_INDICES] * WEIGHTS[:, None])


def train_two_steps(optimizer_class, sum_bags):
    table = INITIAL_TABLE.clone().requires_grad_()
    scale = torch.ones(4, requires_grad=True)
    optimizer = optimizer_class([table, scale], 0.1, initial_accumulator_value=1e-6)
    for row_indices in ([1, 2, 5, 8], [7, 2, 2, 0]):
        optimizer.zero_grad()
        (sum_bags(table, torch.tensor(row_indices)) * scale).square().sum().backward()
        optimizer.step()
    return table, scale


def test_sparse_training_steps_match_dense_torch_steps():
    table, scale = train_two_steps(RowSparseAdagrad, sum_sparse_bags)
    expected_table, expected_scale = train_two_steps(torch.optim.Adagrad, sum_dense_bags)
    assert not torch.allclose(table, INITIAL_TABLE)
    assert torch.allclose(table, expected_table, atol=1e-5)
    assert torch.allclose(scale, expected_scale, atol=1e-5)
