"""Filtered ranks for link prediction, with ties averaged."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.models.scoring import MAX_BLOCK_ELEMENTS


@torch.no_grad()
def compute_ranks(score_rows: Callable[[slice], Tensor], targets: np.ndarray, excluded_pairs: Matrix) -> np.ndarray:
    """Return the rank of each row's target, starting from 1.

    Tied candidates get the mean of their ranks, so a model with constant scores ranks every target in the middle.

    Args:
        score_rows: Returns the scores [rows, candidates] of a slice of rows. The result is modified in place.
        targets: The true candidate of each row.
        excluded_pairs: The candidates to filter out of each row, such as its other positives.
    """
    ranks = [np.zeros(0)]
    block_size = max(MAX_BLOCK_ELEMENTS // excluded_pairs.shape[1], 1)
    for start in range(0, len(targets), block_size):
        rows = slice(start, start + block_size)
        scores = score_rows(rows).nan_to_num_(-torch.inf, torch.inf, -torch.inf)
        target_columns = torch.tensor(targets[rows], dtype=torch.long, device=scores.device)[:, None]
        target_scores = scores.gather(1, target_columns)
        # NaN is neither greater than nor equal to the target's score.
        block_exclusions = excluded_pairs[rows]
        scores[sparse.get_row_indices(block_exclusions), block_exclusions.indices.astype(np.int64)] = torch.nan
        scores.scatter_(1, target_columns, torch.nan)
        higher_counts = (scores > target_scores).sum(1, dtype=torch.int32)
        tie_counts = (scores == target_scores).sum(1, dtype=torch.int32)
        ranks.append((1 + higher_counts + tie_counts / 2).cpu().numpy())
    return np.concatenate(ranks)


def compute_filtered_ranks(
    score_all_tails: Callable[[Tensor, Tensor], Tensor], triples: Tensor, filter_triples: Tensor, entity_count: int
) -> np.ndarray:
    """Return the filtered rank of each triple's tail among all entities.

    Args:
        score_all_tails: Maps head ids [n] and relation ids [n] to scores [n, entity_count].
        triples: The triples to rank, as rows of head, relation and tail.
        filter_triples: All true triples. Their tails do not compete with the tail that is ranked.
        entity_count: The number of entities.
    """
    test_rows = triples.cpu().numpy()
    filter_rows = filter_triples.cpu().numpy()
    query_keys = np.concatenate([rows[:, 1] * entity_count + rows[:, 0] for rows in (test_rows, filter_rows)])
    unique_keys, key_indices = np.unique(query_keys, return_inverse=True)
    true_tails = sparse.build_matrix(key_indices[len(test_rows) :], filter_rows[:, 2], (len(unique_keys), entity_count))
    return compute_ranks(
        lambda rows: score_all_tails(triples[rows, 0], triples[rows, 1]),
        test_rows[:, 2],
        true_tails[key_indices[: len(test_rows)]],
    )


def compute_mrr(ranks: np.ndarray) -> float:
    """Return the mean reciprocal rank."""
    return float((1 / ranks).mean())


def add_inverse_triples(triples: Tensor, relation_count: int) -> Tensor:
    """Return the triples followed by their inverses (t, r + relation_count, h), so that heads are ranked as tails."""
    return torch.cat([triples, triples.flip(1) + triples.new_tensor([0, relation_count, 0])])
