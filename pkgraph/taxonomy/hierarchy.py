"""Validation and transitive closure of an is-a hierarchy."""

from graphlib import CycleError, TopologicalSorter

import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.errors import InputError


def compute_ancestors(parents: Matrix, ids: pd.Index) -> Matrix:
    """Return the transitive closure of a hierarchy.

    Args:
        parents: [nodes, nodes], nonzero at (child, parent).
        ids: The id of each node, for the error message.

    Returns:
        A binary [nodes, nodes] matrix that is 1 at (node, ancestor).

    Raises:
        InputError: The hierarchy has a cycle.
    """
    _check_acyclic(parents, ids)
    ancestors = sparse.binarize_values(parents)
    while True:
        expanded_ancestors = sparse.binarize_values(ancestors + ancestors @ ancestors)
        if expanded_ancestors.nnz == ancestors.nnz:
            return ancestors
        ancestors = expanded_ancestors


def _check_acyclic(parents: Matrix, ids: pd.Index) -> None:
    sorter: TopologicalSorter[int] = TopologicalSorter()
    child_indices, parent_indices = parents.nonzero()
    for child, parent in zip(child_indices.tolist(), parent_indices.tolist(), strict=True):
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1]
        raise InputError(f"The hierarchy has a cycle: {ids[min(cycle)]!r} is its own ancestor.") from None
