"""The source or target ontology of a matching, with concepts encoded as indices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.taxonomy.hierarchy import compute_ancestors

NO_CONCEPT = -1


@dataclass(frozen=True)
class EncodedOntology:
    """An ontology whose concepts are indices into `ids`. Every matrix is binary, [concepts, concepts].

    Attributes:
        ids: The sorted concept ids.
        names: Columns `concept` and `text`, sorted by concept, with the primary name first.
        titles: Columns `concept` and `text`: the titles of each concept's instances.
        hierarchy: Columns `child` and `parent`.
        triples: Columns `head`, `relation` and `tail`: every edge outside the hierarchy.
    """

    ids: pd.Index
    names: pd.DataFrame
    titles: pd.DataFrame
    hierarchy: pd.DataFrame
    triples: pd.DataFrame

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def parents(self) -> Matrix:
        """The adjacency matrix from child to parent."""
        return self._build_adjacency(self.hierarchy["child"], self.hierarchy["parent"])

    @cached_property
    def triple_adjacency(self) -> Matrix:
        """The adjacency matrix of `triples`, from head to tail."""
        return self._build_adjacency(self.triples["head"], self.triples["tail"])

    @cached_property
    def grandparents(self) -> Matrix:
        """The adjacency matrix from child to grandparent."""
        return sparse.binarize_values(self.parents @ self.parents)

    @cached_property
    def ancestors(self) -> Matrix:
        """The transitive closure of `parents`."""
        return compute_ancestors(self.parents, self.ids)

    @cached_property
    def ancestors_or_self(self) -> Matrix:
        """The reflexive transitive closure of `parents`."""
        return self.ancestors + sp.identity(len(self), np.float32, "csr")

    @cached_property
    def depths(self) -> np.ndarray:
        """The ancestor count of each concept. Sorting by it gives a topological order."""
        return np.asarray(self.ancestors.getnnz(1))

    @cached_property
    def roots(self) -> Matrix:
        """The columns of `ancestors` that belong to root concepts."""
        return sparse.scale_columns(self.ancestors, self.depths == 0)

    @cached_property
    def primary_parents(self) -> np.ndarray:
        """The index of each concept's first parent, or `NO_CONCEPT` for a root."""
        first_parents = self.hierarchy.groupby("child")["parent"].first()
        return np.asarray(first_parents.reindex(range(len(self)), fill_value=NO_CONCEPT), np.int64)

    def _build_adjacency(self, rows: pd.Series, columns: pd.Series) -> Matrix:
        return sparse.binarize_values(sparse.build_matrix(rows, columns, (len(self), len(self))))


def gather_entries(matrix: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `matrix[rows, columns]` without converting the matrix to a dense array.

    Args:
        matrix: A sparse matrix. Its indices are sorted in place, which enables a binary search.
        rows: The row index of each entry.
        columns: The column index of each entry.

    Returns:
        One float32 value per entry.
    """
    if not len(rows):
        return np.zeros(0, np.float32)
    matrix.sum_duplicates()
    return np.asarray(matrix[rows, columns], np.float32).ravel()
