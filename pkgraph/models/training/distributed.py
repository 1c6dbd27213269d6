"""Data-parallel training on workers that torchrun starts. Each step uses the mean of the workers' gradients."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

from pkgraph.errors import TrainingError

Value = TypeVar("Value")
COLLECTIVE_TIMEOUT = timedelta(hours=2)  # workers read a large shop at different speeds


@contextmanager
def join_process_group() -> Iterator[None]:
    """Initialize the process group and select this worker's GPU, and destroy the group on exit."""
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    distributed.init_process_group("gloo", timeout=COLLECTIVE_TIMEOUT)  # Gloo supports both CPUs and GPUs
    try:
        yield
    finally:
        distributed.destroy_process_group()


def get_rank_and_world_size() -> tuple[int, int]:
    """Return this worker's rank and the number of workers, or (0, 1) without a process group."""
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def broadcast_from_primary(value: Value) -> Value:
    """Return the `value` of rank 0 on every worker."""
    values = [value]
    if distributed.is_initialized():
        distributed.broadcast_object_list(values)
    return values[0]


def check_equal_across_workers(value: object) -> None:
    """Check that this worker's `value` equals that of rank 0.

    Raises:
        TrainingError: If the values differ.
    """
    if broadcast_from_primary(value) != value:
        raise TrainingError("The workers have different data or options. Start them again, with the same command.")


def average_gradients(tables: list[nn.Parameter], dense_parameters: list[nn.Parameter]) -> None:
    """Replace each gradient with the mean over all workers.

    Both collectives are dense. Gloo's threads assign the name of each finished operation to one `std::string` without
    a lock. The name of the sparse all-reduce is long enough to be on the heap, so two threads can free it twice.

    Args:
        tables: Embedding tables with sparse gradients. Only the rows that have a gradient are sent.
        dense_parameters: All other parameters.
    """
    _, world_size = get_rank_and_world_size()
    if world_size == 1:
        return
    row_indices = _gather_row_indices(tables)
    gradients = [_select_gradient_rows(table, rows) for table, rows in zip(tables, row_indices, strict=True)]
    gradients += [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in dense_parameters]
    buffer = torch.cat([gradient.flatten() for gradient in gradients])
    distributed.all_reduce(buffer)
    chunks = buffer.div_(world_size).split([gradient.numel() for gradient in gradients])
    means = [chunk.view_as(gradient) for chunk, gradient in zip(chunks, gradients, strict=True)]
    for table, rows, mean in zip(tables, row_indices, means, strict=False):
        table.grad = torch.sparse_coo_tensor(rows[None], mean, table.shape, check_invariants=False)
    for weight, mean in zip(dense_parameters, means[len(tables) :], strict=True):
        weight.grad = mean


def _gather_row_indices(tables: list[nn.Parameter]) -> list[Tensor]:
    """Return, for each table, the sorted indices of the rows that have a gradient on any worker."""
    row_counts = [len(table) for table in tables]
    mask = torch.zeros(sum(row_counts), dtype=torch.uint8, device=tables[0].device)
    for table, table_mask in zip(tables, mask.split(row_counts), strict=True):
        if table.grad is not None:
            table_mask[table.grad._indices()[0]] = 1
    distributed.all_reduce(mask, distributed.ReduceOp.MAX)
    return [table_mask.nonzero()[:, 0] for table_mask in mask.split(row_counts)]


def _select_gradient_rows(table: nn.Parameter, row_indices: Tensor) -> Tensor:
    """Return the sparse gradient of `table` as a dense [len(row_indices), dimensions] tensor."""
    rows = table.new_zeros(len(row_indices), table.shape[1])
    if table.grad is not None:
        rows.index_add_(0, torch.searchsorted(row_indices, table.grad._indices()[0]), table.grad._values())
    return rows
