"""The values of one attribute for all products, and their vectorized comparison."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

AGREE, NOT_STATED, CONFLICT = 1, 0, -1
# Two products without a common value conflict if their certainties add up to twice `STATED`.
GUESSED, STATED, EXCLUSIVE = 0, 1, 2


class ValueSets:
    """Hold a set of values for each product.

    Args:
        product_values: The values of each product. An empty collection means that it states none.
        certainties: `GUESSED`, `STATED` or `EXCLUSIVE` for each product. By default, all are `STATED`.

    Attributes:
        set_indices: The index of each product's set among the distinct sets, or 0 for the empty set.
        certainties: The certainty of each product.
    """

    def __init__(self, product_values: Sequence[Collection[str]], certainties: Sequence[int] | None = None) -> None:
        indices_by_set: dict[frozenset[str], int] = {frozenset(): 0}
        set_indices = [indices_by_set.setdefault(frozenset(values), len(indices_by_set)) for values in product_values]
        self.set_indices = np.array(set_indices, np.int32)
        self.certainties = np.array([STATED] * len(set_indices) if certainties is None else certainties, np.int8)
        self._sets = list(indices_by_set)
        columns, values = pd.factorize(np.array([value for values in self._sets for value in values], object))
        row_starts = np.cumsum([0, *map(len, self._sets)])
        self._matrix = sparse.csr_matrix(
            (np.ones(len(columns), bool), columns, row_starts), shape=(len(self._sets), len(values))
        )

    def get_values(self, product_index: int) -> frozenset[str]:
        """Return the values of one product."""
        return self._sets[self.set_indices[product_index]]

    def compare_pairs(self, first_indices: np.ndarray, second_indices: np.ndarray) -> np.ndarray:
        """Return `AGREE`, `CONFLICT` or `NOT_STATED` for each pair of products, as int8. The indices are broadcast."""
        first_indices, second_indices = np.broadcast_arrays(first_indices, second_indices)
        results = np.full(first_indices.shape, NOT_STATED, np.int8)
        if len(self._sets) == 1 or not results.size:
            return results
        is_stated = self.set_indices > 0
        are_both_stated = is_stated[first_indices] & is_stated[second_indices]
        first_indices, second_indices = first_indices[are_both_stated], second_indices[are_both_stated]
        keys = self.set_indices[first_indices].astype(np.int64) * len(self._sets) + self.set_indices[second_indices]
        key_indices, distinct_keys = pd.factorize(keys)
        first_sets, second_sets = np.divmod(distinct_keys, len(self._sets))
        has_overlap = self._matrix[first_sets].multiply(self._matrix[second_sets]).getnnz(axis=1) > 0
        is_certain = self.certainties[first_indices] + self.certainties[second_indices] >= 2 * STATED
        results[are_both_stated] = np.where(has_overlap[key_indices], AGREE, np.where(is_certain, CONFLICT, NOT_STATED))
        return results
