"""Structural features of a candidate pair, computed from the matches of the source concept's neighbors."""

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.taxonomy.concepts import EncodedOntology, gather_entries


def compute_neighbor_features(
    source: EncodedOntology, target: EncodedOntology, matches: Matrix, sources: np.ndarray, targets: np.ndarray
) -> dict[str, np.ndarray]:
    """Compute where the matches of each source's neighbors lie relative to the candidate target.

    The feature "siblings.in_subtree", for example, is the fraction of the source's siblings whose match is in the
    target's subtree. The source's own match contributes to no feature.

    Args:
        source: The ontology to match.
        target: The ontology to match it to.
        matches: [sources, targets], the current matches.
        sources: The source index of each candidate pair.
        targets: The target index of each candidate pair.

    Returns:
        One value per pair for each feature name.
    """
    target_parents = target.parents[targets]
    target_grandparents = target.grandparents[targets]
    target_ancestors = target.ancestors[targets]
    target_tails = target.triple_adjacency[targets]

    def sum_over_concepts(fractions: Matrix, concepts_by_pair: Matrix) -> np.ndarray:
        pair_indices = sparse.get_row_indices(concepts_by_pair)
        values = gather_entries(fractions, sources[pair_indices], concepts_by_pair.indices)
        return np.bincount(pair_indices, values, len(sources)).clip(0, 1)

    other_match_counts = sparse.sum_axis(matches, 0)[targets] - gather_entries(matches, sources, targets)
    features = {
        "target.has_other_match": other_match_counts.clip(0, 1),
        "target.log_other_matches": np.log1p(other_match_counts),
    }
    for group, match_counts in _count_neighbor_matches(source, matches).items():
        fractions = sparse.normalize_l1(match_counts.tocsr())
        subtree_fractions = fractions @ target.ancestors_or_self
        group_features = {
            "has_match": sparse.sum_axis(fractions)[sources],
            "at_target": gather_entries(fractions, sources, targets) > 0,
            "at_parent": sum_over_concepts(fractions, target_parents),
            "at_ancestor": sum_over_concepts(fractions, target_ancestors),
            "in_subtree": gather_entries(subtree_fractions, sources, targets),
            "in_parent_subtree": sum_over_concepts(subtree_fractions, target_parents),
            "in_grandparent_subtree": sum_over_concepts(subtree_fractions, target_grandparents + target_parents),
        }
        if target.triple_adjacency.nnz:
            group_features["at_tail"] = sum_over_concepts(fractions, target_tails)
            group_features["at_head"] = gather_entries(fractions @ target.triple_adjacency, sources, targets)
        features |= {f"{group}.{name}": values for name, values in group_features.items()}
    return features


def _count_neighbor_matches(source: EncodedOntology, matches: Matrix) -> dict[str, Matrix]:
    """Return, per group of neighbors, how many of each source's neighbors match each target."""
    match_counts = {
        "parents": source.parents @ matches,
        "ancestors": source.ancestors @ matches,
        "children": source.parents.T @ matches,
        "siblings": _count_sibling_matches(source.parents, matches),
        "cousins": _count_sibling_matches(source.grandparents, matches),
    }
    if source.triple_adjacency.nnz:
        match_counts["tails"] = source.triple_adjacency @ matches
        match_counts["heads"] = source.triple_adjacency.T @ matches
    return match_counts


def _count_sibling_matches(parents: Matrix, matches: Matrix) -> Matrix:
    """Count the matches of the other concepts that share a column of `parents`."""
    return parents @ (parents.T @ matches) - sparse.scale_rows(matches, sparse.sum_axis(parents))
