"""Detection of candidate pairs that only chance supports.

Without this filter, a list would be padded with pairs that a few shoppers happened to buy together.
"""

import numpy as np

from pkgraph.data import sparse
from pkgraph.features.candidates import CandidateFeatures, rank_within_groups
from pkgraph.features.cooccurrence_graph import MIN_NEIGHBOR_COSINE, CooccurrenceGraph
from pkgraph.features.type_relations import ANCESTOR_KINSHIP

MIN_CATALOG_SIZE = 30  # a smaller catalog's text and categories cannot rule out a substitute
MIN_SUBSTITUTE_COSINE = 0.15
MIN_SUBSTITUTE_COSINE_SUM = 0.95
MIN_OTHER_TYPE_CONFIDENCE = 0.4
MIN_CATEGORY_LIFT = 2
MAX_FAMILY_COMPLEMENTS = 2


def find_insignificant_pairs(candidates: CandidateFeatures, graphs: dict[str, CooccurrenceGraph]) -> np.ndarray:
    """Return a mask of the candidates that no significant count, supplied link, type or content similarity supports.

    Args:
        candidates: The candidates of a relation between products.
        graphs: The graph of each relation between products.
    """
    relation = candidates.requests.task
    if relation == "substitute":
        is_supported = _find_supported_substitutes(candidates, graphs)
    elif relation == "complement":
        is_supported = _find_supported_session_pairs(candidates, graphs[relation]) | _find_typed_complements(candidates)
    elif graphs[relation].counts.session_count:
        is_supported = _find_supported_session_pairs(candidates, graphs[relation])
    else:
        is_supported = np.ones(len(candidates), bool)
    return np.asarray(~is_supported & ~candidates.is_supplied)


def find_surplus_pairs(
    candidates: CandidateFeatures,
    graphs: dict[str, CooccurrenceGraph],
    scores: np.ndarray,
    is_insignificant: np.ndarray,
) -> np.ndarray:
    """Return a mask of the candidates that are left out of a list whatever its minimum score.

    They are a family's members after the first few complements, and, in a shop with no behavior that could speak for
    them, the substitutes that are nothing like the source.

    Args:
        candidates: The candidates of a relation between products.
        graphs: The graph of each relation between products.
        scores: [candidates] Their scores.
        is_insignificant: The result of `find_insignificant_pairs`.
    """
    relation = candidates.requests.task
    if relation == "substitute" and not any(graph.adjacency.nnz for graph in graphs.values()):
        return is_insignificant
    is_surplus = np.zeros(len(candidates), bool)
    if relation == "complement" and graphs[relation].excludes_alternatives:
        indices = np.flatnonzero((candidates["knowledge.same_family"] > 0) & candidates.is_eligible)
        is_surplus[indices] = rank_within_groups(scores[indices], candidates.rows[indices]) >= MAX_FAMILY_COMPLEMENTS
    return np.asarray(is_surplus & ~candidates.is_supplied)


def _find_typed_complements(candidates: CandidateFeatures) -> np.ndarray:
    """Return a mask of the pairs of linked types and, for a source with too few, of indirectly linked types."""
    is_linked = (candidates["knowledge.strength"] > 0) | (candidates["knowledge.refill"] > 0)
    return np.asarray(is_linked | (candidates["knowledge.is_indirect"] > 0))


def _can_reject_substitutes(graphs: dict[str, CooccurrenceGraph]) -> bool:
    """Return whether the catalog is informative, or the sessions are known to be only noise."""
    similarity = graphs["substitute"].similarity
    has_content = similarity.word_matrix.nnz > 0 or similarity.category_matrix.nnz > 0
    if has_content and similarity.product_count >= MIN_CATALOG_SIZE:
        return True
    has_sessions = any(graph.counts.session_count for graph in graphs.values())
    return has_sessions and not any(graph.confirmed_pairs.nnz for graph in graphs.values())


def _find_supported_substitutes(candidates: CandidateFeatures, graphs: dict[str, CooccurrenceGraph]) -> np.ndarray:
    sources = candidates.requests.source_indices
    is_co_viewed = candidates.gather_values(graphs["substitute"].counts.significant_pairs[sources]) > 0
    # Titles that share only a brand or a pack size are far apart for the encoder. Its cosine is 0 if there is none.
    encoder_cosines = candidates["text.encoder_cosine"]
    is_similar = (candidates["text.cosine"] >= MIN_SUBSTITUTE_COSINE) & (
        (encoder_cosines == 0) | (encoder_cosines + candidates["text.cosine"] >= MIN_SUBSTITUTE_COSINE_SUM)
    )
    if not _can_reject_substitutes(graphs):
        is_typed = graphs["substitute"].similarity.types.is_typed
        is_similar |= ~(is_typed[candidates.sources] | is_typed[candidates.targets])
    # An accessory, such as a tent's footprint, shares the product's name but is bought with it.
    is_co_purchased = candidates.gather_values(graphs["complement"].counts.above_chance_pairs[sources]) > 0
    is_same_category = candidates["category.same"] > 0
    is_same_kind = (candidates["knowledge.kinship"] >= ANCESTOR_KINSHIP) | (candidates["knowledge.same_family"] > 0)
    is_alike = is_same_category | ((is_similar | (candidates["knowledge.kinship"] > 0)) & ~is_co_purchased)
    is_other_kind = candidates["knowledge.other_type"] >= MIN_OTHER_TYPE_CONFIDENCE
    return np.asarray(is_same_kind | (is_co_viewed & ~is_co_purchased) | (is_alike & ~is_other_kind))


def _find_supported_session_pairs(candidates: CandidateFeatures, graph: CooccurrenceGraph) -> np.ndarray:
    sources = candidates.requests.source_indices
    similarity = graph.similarity
    is_supported = candidates.gather_values(graph.counts.significant_pairs[sources]) > 0

    product_to_warm, warm_to_cold = graph.close_neighbors
    inherited_pairs = product_to_warm[sources] @ graph.confirmed_pairs + graph.confirmed_pairs[sources] @ warm_to_cold
    is_supported |= candidates.gather_values(inherited_pairs) > 0

    if graph.supplied_links.nnz:  # paths of one or two supplied links
        links = graph.supplied_links + sparse.transpose_csr(graph.supplied_links)
        is_supported |= candidates.gather_values(links[sources] + links[sources] @ links) > 0

    has_category_lift = candidates["category.lift"] >= MIN_CATEGORY_LIFT
    if has_category_lift.any():
        category_pairs = similarity.category_matrix[sources] @ graph.confirmed_category_pairs
        target_categories = similarity.categories[candidates.targets]
        is_supported |= has_category_lift & (
            sparse.gather_cells(category_pairs, candidates.rows, target_categories) > 0
        )

    if candidates.requests.task == "co_view":
        is_supported |= candidates["text.cosine"] >= MIN_NEIGHBOR_COSINE
    return is_supported
