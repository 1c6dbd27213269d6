"""Top-k retrieval from embeddings. Sources are scored in blocks, so memory stays linear in the catalog size."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pkgraph.data import sparse
from pkgraph.data.request_batch import RequestBatch, build_empty_predictions
from pkgraph.data.sparse import Matrix

MAX_BLOCK_ELEMENTS = 2**23
TOP_K_CHUNK_SIZE = 32
PARTITION_SAMPLE_SIZE = 1024  # the number of targets from which the partition function is estimated
PAIR_BATCH_SIZE = 4096  # the embeddings of this many pairs fit in the CPU cache
MIN_EXPONENT = -80  # smaller exponents give subnormal floats, which are slow
FLOAT32_MAGNITUDE_MASK = 0x7FFFFFFF


class _ScoredBlock(NamedTuple):
    first_row: int
    logits: Tensor  # [rows, targets], in a buffer that the next block reuses
    top_logits: Tensor  # [rows, k]
    top_targets: Tensor  # [rows, k]

    def find_valid_entries(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the row indices and the zero-based ranks of the top-k entries that are not masked."""
        row_indices, ranks = (self.top_logits > -torch.inf).cpu().numpy().nonzero()
        return row_indices, ranks


@dataclass(frozen=True)
class FactorizedScores:
    """The scores of a request batch, as logit(request, target) = sources[request] · targets[target] + bias[target].

    Attributes:
        sources: The embedding of each request, [requests, d].
        targets: The embedding of each target, [targets, d].
        bias: The bias of each target, [targets]. A bias of -inf excludes the target.
        is_softmax: Whether a score is the softmax probability. Otherwise it is the logit, clamped to [0, 1].
        auxiliary_factors: More pairs of source and target embeddings by name, whose dot products are ranker features.
        is_distance: Whether top-k retrieval uses the negative Euclidean distance instead of the dot product.
        request_mask: Which requests get a list, or None for all.
    """

    sources: Tensor
    targets: Tensor
    bias: Tensor
    is_softmax: bool = True
    auxiliary_factors: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)
    is_distance: bool = False
    request_mask: Tensor | None = None

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best targets of each request.

        Args:
            requests: The requests that `sources` embeds.
            k: The maximum length of a list.

        Returns:
            The columns `row`, `target` and `score`, best first within each row. Ties go to the lower target index.
        """
        frames = [build_empty_predictions()]
        for block in self._iterate_blocks(requests, k):
            if self.is_softmax:
                max_logits = block.top_logits[:, :1]
                scores = (block.top_logits - max_logits).exp() / _sum_exp_in_place(block.logits, max_logits)
            else:
                scores = block.top_logits.clamp(0, 1)
            row_indices, ranks = block.find_valid_entries()
            columns = {
                "row": block.first_row + row_indices,
                "target": block.top_targets.cpu().numpy()[row_indices, ranks],
                "score": scores.cpu().numpy()[row_indices, ranks],
            }
            frames.append(pd.DataFrame(columns))
        predictions = pd.concat(frames, ignore_index=True)
        if self.request_mask is None:
            return predictions
        return predictions[self.request_mask.cpu().numpy()[predictions["row"]]]

    def retrieve_top_k(self, requests: RequestBatch, k: int) -> Matrix:
        """Return a sparse matrix [requests, targets] with the reciprocal ranks of each request's `k` best targets."""
        entries = []
        for block in self._iterate_blocks(requests, k):
            row_indices, ranks = block.find_valid_entries()
            top_targets = block.top_targets.cpu().numpy()[row_indices, ranks]
            entries.append((block.first_row + row_indices, top_targets, 1 / (ranks + 1)))
        rows, targets, reciprocal_ranks = map(np.concatenate, zip(*entries, strict=True))
        return sparse.build_matrix(rows, targets, requests.excluded_pairs.shape, reciprocal_ranks)

    def scale_bias(self, weight: float) -> "FactorizedScores":
        """Return a copy with the popularity bias multiplied by `weight`. Excluded targets remain excluded."""
        return replace(self, bias=torch.where(self.bias.isfinite(), self.bias * weight, self.bias))

    def score_pairs(self, rows: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        """Score individual pairs of a request and a target.

        Args:
            rows: The request index of each pair.
            targets: The target index of each pair.

        Returns:
            Each pair's `lift` (a log lift) and `logit`, and its dot product under each name in `auxiliary_factors`.
        """
        row_indices = torch.as_tensor(rows, device=self.sources.device)
        target_indices = torch.as_tensor(targets, device=self.sources.device)
        factors = {"lift": (self.sources, self.targets), **self.auxiliary_factors}
        scores = {
            name: _compute_dot_products(source_table, target_table, row_indices, target_indices)
            for name, (source_table, target_table) in factors.items()
        }
        if self.is_softmax:  # a softmax determines the lifts only up to a constant factor
            scores["lift"] -= self._estimate_log_mean_lift()[rows]
        scores["logit"] = scores["lift"] + self.bias[target_indices]
        return {name: values.cpu().numpy() for name, values in scores.items()}

    def compute_log_partition(self) -> Tensor:
        """Return each source's log-sum-exp of the logits over all targets, [requests]."""
        block_size = max(MAX_BLOCK_ELEMENTS // 2 // len(self.targets), 1)
        # Both tensors are preallocated: small results between new blocks would keep the allocator from reusing a block.
        buffer = self.sources.new_empty(block_size, len(self.targets))
        log_partitions = self.sources.new_empty(len(self.sources), 1)
        for block, block_output in zip(self.sources.split(block_size), log_partitions.split(block_size), strict=True):
            logits = torch.addmm(self.bias, block, self.targets.T, out=buffer[: len(block)])
            max_logits = logits.amax(1, keepdim=True)
            block_output.copy_(max_logits + _sum_exp_in_place(logits, max_logits).log())
        return log_partitions[:, 0]

    def _estimate_log_mean_lift(self) -> Tensor:
        """Estimate each source's log E[exp(source · target)], from targets at even quantiles of the prior."""
        quantiles = (torch.arange(PARTITION_SAMPLE_SIZE, device=self.sources.device) + 0.5) / PARTITION_SAMPLE_SIZE
        sampled_targets = self.targets[torch.searchsorted(self.bias.softmax(0).cumsum(0), quantiles)]
        log_means: Tensor = (self.sources @ sampled_targets.T).logsumexp(1) - np.log(PARTITION_SAMPLE_SIZE)
        return log_means

    def _iterate_blocks(self, requests: RequestBatch, k: int) -> Iterator[_ScoredBlock]:
        device = self.sources.device
        target_count = len(self.targets)
        bias = self.bias.masked_fill(torch.tensor(~requests.target_mask, device=device), -torch.inf)
        excluded_rows = sparse.get_row_indices(requests.excluded_pairs)
        excluded_columns = requests.excluded_pairs.indices.astype(np.int64)
        block_size = min(max(MAX_BLOCK_ELEMENTS // max(target_count, 1), 1), max(len(requests), 1))
        padding = -target_count % TOP_K_CHUNK_SIZE
        buffer = torch.empty(block_size, target_count + padding, device=device)
        for first_row in range(0, len(requests), block_size):
            sources = self.sources[first_row : first_row + block_size]
            logits = buffer[: len(sources)]
            logits[:, target_count:] = -torch.inf
            if self.is_distance:
                torch.sub(bias, torch.cdist(sources, self.targets), out=logits[:, :target_count])
            else:
                torch.addmm(bias, sources, self.targets.T, out=logits[:, :target_count])
            start, stop = np.searchsorted(excluded_rows, [first_row, first_row + block_size])
            logits[excluded_rows[start:stop] - first_row, excluded_columns[start:stop]] = -torch.inf
            yield _ScoredBlock(first_row, logits, *_select_top_k(logits, k))


def pool_mean_embeddings(members: Matrix, embeddings: Tensor) -> Tensor:
    """Return the mean embedding of each row's members, ignoring members whose embedding is zero.

    Args:
        members: A sparse matrix [rows, nodes] of membership weights.
        embeddings: The embedding table, [nodes, d].

    Returns:
        A tensor [rows, d] on the device of `embeddings`.
    """
    table = embeddings.cpu().numpy()
    weights = sparse.normalize_l1(sparse.scale_columns(members, np.asarray(table.any(1))))
    return torch.tensor(weights @ table, device=embeddings.device)


def _compute_dot_products(sources: Tensor, targets: Tensor, source_indices: Tensor, target_indices: Tensor) -> Tensor:
    batches = zip(source_indices.split(PAIR_BATCH_SIZE), target_indices.split(PAIR_BATCH_SIZE), strict=True)
    return torch.cat(
        [
            sources.index_select(0, source_batch).mul_(targets.index_select(0, target_batch)).sum(1)
            for source_batch, target_batch in batches
        ]
    )


def _sum_exp_in_place(logits: Tensor, max_logits: Tensor) -> Tensor:
    """Return each row's sum of exp(logits - max_logits), overwriting `logits`."""
    return logits.sub_(max_logits).clamp_min_(MIN_EXPONENT).exp_().sum(1, keepdim=True)


def _select_top_k(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return each row's `k` largest values and their indices, searching only the `k` chunks with the largest maxima."""
    device = values.device
    chunk_maxima = values.view(len(values), -1, TOP_K_CHUNK_SIZE).amax(2)
    top_chunks = _find_stable_top_k(chunk_maxima, torch.arange(chunk_maxima.shape[1], device=device), k)
    indices = (top_chunks[..., None] * TOP_K_CHUNK_SIZE + torch.arange(TOP_K_CHUNK_SIZE, device=device)).flatten(1)
    indices = indices.gather(1, _find_stable_top_k(values.gather(1, indices), indices, k))
    return values.gather(1, indices), indices


def _find_stable_top_k(values: Tensor, tie_breakers: Tensor, k: int) -> Tensor:
    """Return the columns of each row's `k` largest values, with ties going to the lower tie breaker."""
    # topk orders ties arbitrarily, so each float32 and its tie breaker are packed into one sortable integer.
    bits = (values + 0.0).view(torch.int32).long()  # the addition turns -0.0 into 0.0
    sortable_bits = torch.where(bits < 0, bits ^ FLOAT32_MAGNITUDE_MASK, bits)
    return ((sortable_bits << 32) - tie_breakers).topk(min(k, values.shape[1])).indices
