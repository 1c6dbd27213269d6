"""The scores of searches and baskets in NumPy, so that serving them imports no torch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from pkgraph.data import sparse
from pkgraph.data.request_batch import RequestBatch, build_empty_predictions
from pkgraph.data.sparse import Matrix

MAX_BLOCK_ELEMENTS = 2**22
CHUNK_SIZE = 32
PARTITION_SAMPLE_SIZE = 1024  # the number of targets from which the partition function is estimated
PAIR_BATCH_SIZE = 4096  # the embeddings of this many pairs fit in the CPU cache
MIN_EXPONENT = -80  # smaller exponents give subnormal floats, which are slow


@dataclass(frozen=True)
class ContextScores:
    """The softmax scores of a request batch, with logit(request, target) = sources[request] · targets[target] + bias.

    Attributes:
        sources: The embedding of each request, [requests, d]. A request whose embedding is zero gets no list.
        targets: The embedding of each product, [products, d].
        bias: The log prior of each product, [products].
    """

    sources: np.ndarray
    targets: np.ndarray
    bias: np.ndarray

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best products of each request as `row`, `target` and `score`. Ties go to the lower index."""
        frames = [build_empty_predictions()]
        for first_row, logits in self._iterate_blocks(requests):
            logits[~self.sources[first_row : first_row + len(logits)].any(1)] = -np.inf
            rows, targets, _ = _select_top_k(logits, k)
            logits -= logits.max(1, keepdims=True, initial=np.finfo(np.float32).min)
            odds = np.exp(np.maximum(logits, MIN_EXPONENT, out=logits), out=logits)
            scores = odds[rows, targets] / odds.sum(1)[rows]
            frames.append(pd.DataFrame({"row": first_row + rows, "target": targets, "score": scores}))
        return pd.concat(frames, ignore_index=True)

    def retrieve_top_k(self, requests: RequestBatch, k: int) -> Matrix:
        """Return a sparse matrix [requests, products] with the reciprocal ranks of each request's `k` best products."""
        entries = []
        for first_row, logits in self._iterate_blocks(requests):
            rows, targets, ranks = _select_top_k(logits, k)
            entries.append((first_row + rows, targets, 1 / (ranks + 1)))
        rows, targets, reciprocal_ranks = map(np.concatenate, zip(*entries, strict=True))
        return sparse.build_matrix(rows, targets, requests.excluded_pairs.shape, reciprocal_ranks)

    def scale_bias(self, weight: float) -> "ContextScores":
        """Return a copy with the popularity bias multiplied by `weight`."""
        return replace(self, bias=self.bias * weight)

    def score_pairs(self, rows: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `lift` (a log lift) and the `logit` of each pair of a request in `rows` and one of `targets`."""
        # A softmax determines the lifts only up to a constant factor, which is estimated at quantiles of the prior.
        quantiles = (np.arange(PARTITION_SAMPLE_SIZE) + 0.5) / PARTITION_SAMPLE_SIZE
        sampled_targets = self.targets[np.searchsorted(softmax(self.bias).cumsum(dtype=float), quantiles)]
        log_mean_lifts = logsumexp(self.sources @ sampled_targets.T, 1) - np.log(np.float32(PARTITION_SAMPLE_SIZE))
        lifts = compute_dot_products(self.sources, self.targets, rows, targets) - log_mean_lifts[rows]
        return {"lift": lifts, "logit": lifts + self.bias[targets]}

    def _iterate_blocks(self, requests: RequestBatch) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the first row of each block and its logits, which are -inf where excluded or padded to CHUNK_SIZE."""
        target_count = len(self.targets)
        bias = np.where(requests.target_mask, self.bias, np.float32(-np.inf))
        block_size = max(min(MAX_BLOCK_ELEMENTS // target_count, len(requests)), 1)
        buffer = np.empty((block_size, target_count + -target_count % CHUNK_SIZE), np.float32)
        for first_row in range(0, len(requests), block_size):
            block = slice(first_row, first_row + block_size)
            logits = buffer[: len(self.sources[block])]
            logits[:, target_count:] = -np.inf
            np.matmul(self.sources[block], self.targets.T, out=logits[:, :target_count])
            logits[:, :target_count] += bias
            logits[requests.excluded_pairs[block].nonzero()] = -np.inf
            yield first_row, logits


def compute_dot_products(
    sources: np.ndarray, targets: np.ndarray, source_indices: np.ndarray, target_indices: np.ndarray
) -> np.ndarray:
    """Return `sources[source_indices[i]] · targets[target_indices[i]]` for each i."""
    products = np.empty(len(source_indices), np.float32)
    for start in range(0, len(products), PAIR_BATCH_SIZE):
        batch = slice(start, start + PAIR_BATCH_SIZE)
        products[batch] = np.vecdot(sources.take(source_indices[batch], 0), targets.take(target_indices[batch], 0))
    return products


def _select_top_k(logits: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, the column and the zero-based rank of each row's `k` largest finite entries."""
    # The k-th largest of the chunks' maxima is a lower bound of the k-th largest entry, so few entries are sorted.
    chunk_maxima = logits.reshape(len(logits), CHUNK_SIZE, -1).max(1)
    bounds = np.full((len(logits), 1), np.finfo(np.float32).min)
    if k <= chunk_maxima.shape[1]:
        bounds = np.maximum(bounds, np.partition(chunk_maxima, -k)[:, [-k]])
    rows, columns = np.divmod(np.flatnonzero(logits >= bounds), logits.shape[1])
    order = np.lexsort((-logits[rows, columns], rows))
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    return rows[ranks < k], columns[order][ranks < k], ranks[ranks < k]
