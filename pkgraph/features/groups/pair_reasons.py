"""The reasons of the pairs of products that no observed edge and no link between types explains."""

import numpy as np

from pkgraph.features.candidates import CandidateFeatures
from pkgraph.features.content import ContentSimilarity
from pkgraph.features.cooccurrence_graph import CooccurrenceGraph
from pkgraph.features.groups.base import select_reasons
from pkgraph.features.type_relations import SAME_TYPE_KINSHIP

# The feature values from which a reason applies.
MIN_REASON_VALUE = 1e-9
MIN_SUBSTITUTE_TITLE_COSINE = 0.3
MIN_TITLE_COSINE = 0.1
MIN_CATEGORY_LIFT = 2


def explain_substitutes(
    candidates: CandidateFeatures, indices: np.ndarray, similarity: ContentSimilarity
) -> np.ndarray:
    """Return the reason for each of the substitute `candidates` at `indices`."""

    def has_feature(name: str, min_value: float = MIN_REASON_VALUE) -> np.ndarray:
        return np.asarray(candidates[name][indices] >= min_value)

    type_names = similarity.types.get_type_names(candidates.targets[indices])
    has_similar_title = has_feature("text.cosine", MIN_SUBSTITUTE_TITLE_COSINE)
    title_clauses = np.where(has_similar_title, ", similar title", "").astype(object)
    return select_reasons(
        (has_feature("knowledge.same_family"), "another version of the same article"),
        (has_feature("knowledge.kinship", SAME_TYPE_KINSHIP), "same type (" + type_names + ")" + title_clauses),
        (has_feature("category.same"), "same category" + title_clauses),
        (has_feature("knowledge.kinship"), "related type (" + type_names + ")" + title_clauses),
        (has_similar_title, "similar title"),
        (has_feature("counts.affinity"), "viewed in the same sessions"),
        (~has_feature("paths.resource_allocation"), "related catalog entries"),
        default="shares partners with it",
    )


def explain_session_pairs(candidates: CandidateFeatures, indices: np.ndarray, graph: CooccurrenceGraph) -> np.ndarray:
    """Return the reason for each of the complement or co-view `candidates` at `indices`, from their `graph`."""

    def has_feature(name: str, min_value: float = MIN_REASON_VALUE) -> np.ndarray:
        return np.asarray(candidates[name][indices] >= min_value)

    warm_neighbors = graph.warm_neighbors[candidates.requests.source_indices]
    nearest_neighbors = np.asarray(warm_neighbors.argmax(1)).ravel()[candidates.rows[indices]]
    is_cold_source = ~graph.has_history[candidates.sources[indices]]
    is_cold_target = ~graph.has_history[candidates.targets[indices]]
    is_typed_source = graph.similarity.types.is_typed[candidates.sources[indices]]
    is_indirect = has_feature("knowledge.is_indirect")
    has_neighbor_edge = has_feature("text.neighbor_adjacency")
    is_similar_to_partner = has_feature("text.cold_start_targets") | has_feature("text.partner_neighbors")
    has_category_lift = has_feature("category.top_targets") | has_feature("category.lift", MIN_CATEGORY_LIFT)
    return select_reasons(
        (has_feature("knowledge.refill"), "a refill or a spare part for it"),
        (has_neighbor_edge & is_cold_source, "new product, like " + graph.similarity.titles[nearest_neighbors]),
        (is_similar_to_partner & is_cold_target, "new product, like one that goes with this"),
        (has_neighbor_edge | (is_indirect & ~is_typed_source), "goes with similar products"),
        (has_category_lift, "their categories go together"),
        (has_feature("knowledge.reverse_strength"), "their types go together"),
        (is_indirect, "related types go together"),
        (has_feature("paths.resource_allocation") | has_feature("paths.random_walk"), "shares partners with it"),
        (has_feature("text.cosine", MIN_TITLE_COSINE), "similar title"),
        (has_feature("category.same"), "same category"),
        default="predicted from the product vectors",
    )
