"""Operations on a few rows of large embedding tables. On a CPU, torch's versions take over half of a training step."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


class RowSparseAdagrad(torch.optim.Adagrad):
    """Adagrad without decay, which takes the same steps as torch's but uses row indexing instead of sparse tensors."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update every parameter that has a gradient."""
        for group in self.param_groups:
            for parameter in group["params"]:
                gradient = parameter.grad
                if gradient is None:
                    continue
                accumulator = self.state[parameter]["sum"]
                if gradient.is_sparse:
                    _update_rows(parameter, gradient, accumulator, group["lr"])
                else:
                    parameter.addcdiv_(gradient, accumulator.addcmul_(gradient, gradient).sqrt(), value=-group["lr"])


class WeightedBagSum(torch.autograd.Function):
    """The weighted sum of each bag's embeddings, whose gradient is the same sum over the transposed edges."""

    @staticmethod
    def forward(
        context: Any, embeddings: Tensor, bag_indices: Tensor, member_indices: Tensor, weights: Tensor, bag_count: int
    ) -> Tensor:
        """Sum the embeddings of each bag.

        Args:
            context: The autograd context.
            embeddings: The members' embeddings, [members, d].
            bag_indices: The bag of each edge, in ascending order, [edges].
            member_indices: The member of each edge, [edges].
            weights: The weight of each edge, [edges].
            bag_count: The number of bags.

        Returns:
            The sums, [bag_count, d].
        """
        context.save_for_backward(bag_indices, member_indices, weights)
        context.member_count = len(embeddings)
        return _sum_bags(embeddings, bag_indices, member_indices, weights, bag_count)

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradient of `embeddings`, and None for the other inputs."""
        bag_indices, member_indices, weights = context.saved_tensors
        order = member_indices.int().argsort(stable=True)
        gradient = _sum_bags(
            output_gradient.contiguous(),
            member_indices,
            bag_indices.index_select(0, order),
            weights.index_select(0, order),
            context.member_count,
        )
        return gradient, None, None, None, None


def _update_rows(table: Tensor, gradient: Tensor, accumulator: Tensor, learning_rate: float) -> None:
    has_sorted_unique_rows = (gradient._indices()[0].diff() > 0).all()
    if not has_sorted_unique_rows:
        gradient = gradient.coalesce()
    row_indices = gradient._indices()[0]
    values = gradient._values()
    squared_sums = accumulator.index_select(0, row_indices).addcmul_(values, values)
    accumulator.index_copy_(0, row_indices, squared_sums)
    updated_rows = table.index_select(0, row_indices).addcmul_(values, squared_sums.rsqrt_(), value=-learning_rate)
    table.index_copy_(0, row_indices, updated_rows)


def _sum_bags(
    embeddings: Tensor, bag_indices: Tensor, member_indices: Tensor, weights: Tensor, bag_count: int
) -> Tensor:
    """Sum each bag. `member_indices` and `weights` must be sorted by bag, and `bag_indices` only gives the sizes."""
    bag_sizes = torch.bincount(bag_indices, minlength=bag_count)
    offsets = bag_sizes.cumsum(0) - bag_sizes
    return functional.embedding_bag(member_indices, embeddings, offsets, mode="sum", per_sample_weights=weights)
