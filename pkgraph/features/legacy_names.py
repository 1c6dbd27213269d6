"""The feature names in the rankers of a format 1 checkpoint, mapped to the current ones."""

from pkgraph.features.declarations import RELATIVE_SUFFIX
from pkgraph.relations import BASKET

_LEGACY_RELATIVE_SUFFIX = "/best"
_PAIR_RELATIONS = ("complement", "co_view", "substitute")
_ENDPOINTS = ("source", "target")

_EMBEDDING_SCORES = {
    "pkg.lift": "pkg.log_lift",
    "pkg.logit": "pkg.logit",
    **{f"pkg.{relation}": f"pkg.{relation}" for relation in _PAIR_RELATIONS},
    **{f"pkg.{relation}_back": f"pkg.{relation}_reverse" for relation in _PAIR_RELATIONS},
}
_RECENCY_NAMES = {
    "recency.lately": "recency.long_term",
    "recency.lately_trend": "recency.long_term_trend",
    "recency.last": "recency.short_term",
    "recency.last_trend": "recency.short_term_trend",
}
_SHARED_NAMES = {
    **_EMBEDDING_SCORES,
    **{f"{old_name}_behind": f"{new_name}_gap" for old_name, new_name in _EMBEDDING_SCORES.items()},
    **_RECENCY_NAMES,
    "pkg.place": "pkg.reciprocal_rank",
    "formula.score": "heuristic.score",
    "text.neighbours": "text.neighbors",
    "text.neighbours_lists": "text.neighbor_adjacency",
    "text.nearest": "text.nearest_neighbors",
    "text.page_length": "text.document_length",
}
_PAIR_NAMES = {
    **{
        f"{old_name}_{endpoint}": f"{new_name}_{endpoint}"
        for old_name, new_name in _RECENCY_NAMES.items()
        for endpoint in _ENDPOINTS
    },
    **{
        f"paths.{old_direction}_{relation}{old_suffix}": f"paths.{new_direction}_{relation}{new_suffix}"
        for old_direction, new_direction in (("via", "outgoing"), ("beside", "incoming"))
        for old_suffix, new_suffix in (("", ""), ("_back", "_reverse"))
        for relation in _PAIR_RELATIONS
    },
    "popularity.source_partners": "popularity.source_degree",
    "popularity.target_partners": "popularity.target_degree",
    "popularity.source_out": "popularity.source_out_degree",
    "popularity.target_out": "popularity.target_out_degree",
    "popularity.source_in": "popularity.source_in_degree",
    "popularity.target_in": "popularity.target_in_degree",
    "popularity.source_returned": "popularity.source_reciprocity",
    "popularity.target_returned": "popularity.target_reciprocity",
    "popularity.confirmed": "popularity.significant_in_degree",
    "paths.shared": "paths.resource_allocation",
    "paths.common": "paths.common_neighbors",
    "paths.peers": "paths.structural_similarity",
    "paths.peers_lists": "paths.structural_neighbor_adjacency",
    "paths.target_peers": "paths.target_structural_neighbors",
    "paths.partners_peers": "paths.partner_structural_neighbors",
    "paths.walk": "paths.random_walk",
    "paths.walk_back": "paths.reverse_random_walk",
    "paths.overlap_of_source": "paths.source_overlap",
    "paths.overlap_of_target": "paths.target_overlap",
    "text.like_its_partners": "text.partner_neighbors",
    "text.newcomers": "text.cold_start_targets",
    "text.neighbours_confidence": "text.neighbor_confidence",
    "text.neighbours_partners": "text.neighbor_merged_adjacency",
    "text.neighbours_paths": "text.neighbor_two_hop",
    "text.brand_lists": "text.brand_adjacency",
    "text.nearest_lists": "text.nearest_neighbor_adjacency",
    "text.guide": "text.max_neighbor_cosine",
    "text.price_ratio": "text.log_price_ratio",
    "text.pooled_surplus_2": "text.pooled_residual_2",
    "text.pooled_surplus_6": "text.pooled_residual_6",
    "text.confirmed": "text.significant_share",
    "category.best": "category.top_targets",
    "category.lift_of_target": "category.target_lift",
    "category.share_of_target": "category.target_share",
    "category.lift_of_source": "category.source_lift",
    "category.share_in_own_list": "category.adjacency_share",
    "category.confirmed": "category.significant_share",
    "category.foreseen": "category.predicted_support",
    "category.updated_lift": "category.posterior_lift",
    "category.promised": "category.weighted_log_lift",
    "pkg.updated_lift": "pkg.posterior_lift",
    "pkg.promised": "pkg.weighted_log_lift",
    "counts.votes": "counts.weighted_support",
    "counts.expected": "counts.expected_support",
    "counts.repeats": "counts.repeat_ratio",
    "counts.small_baskets": "counts.small_basket_lift",
}
_BASKET_NAMES = {
    "counts.lists": "counts.adjacency",
    "counts.regression": "counts.ease",
    "counts.surprise": "counts.log_lift",
    "counts.strongest": "counts.confidence_norm",
    "counts.closest": "counts.cosine_norm",
    "paths.sessions": "paths.session_knn",
    "paths.shoppers": "paths.shopper_knn",
    "popularity.size": "popularity.request_size",
    "popularity.of_basket": "popularity.mean_idf",
    "category.own_lift": "category.self_lift",
    "customer.closest_orders": "customer.nearest_orders",
    "customer.last": "customer.short_term_share",
    "customer.lookalikes": "customer.content_neighbors",
    "customer.bought": "customer.purchase_rate",
    "customer.lately": "customer.long_term_count",
    "customer.visits": "customer.order_count",
    "customer.share": "customer.purchase_share",
    "customer.times": "customer.purchase_count",
    "customer.type": "customer.category_share",
    "customer.known_share": "customer.repeat_share",
}
_SEARCH_NAMES = {
    "text.letters": "text.trigram_cosine",
    "text.coverage": "text.word_coverage",
    "text.letter_coverage": "text.trigram_coverage",
    "text.last_word": "text.last_word_match",
    "text.last_word_ends": "text.last_word_suffix_match",
    "text.ending": "text.suffix_coverage",
    "text.phrases": "text.bigram_matches",
    "text.pieces": "text.subword_coverage",
    "text.numbers": "text.number_matches",
    "text.like_the_best": "text.top_match_neighbors",
    "counts.same_query": "counts.same_query_share",
    "counts.pooled": "counts.pooled_share",
    "counts.similar_queries": "counts.similar_query_share",
    "counts.similar_clicks": "counts.similar_query_clicks",
    "counts.words": "counts.word_click_share",
    "counts.asked_with": "counts.query_profile_cosine",
    "counts.times_asked": "counts.query_click_count",
    "recency.same_query": "recency.same_query_long_term",
    "recency.same_query_last": "recency.same_query_short_term",
    "recency.similar_queries": "recency.similar_query_short_term",
    "paths.like_the_clicked": "paths.clicked_neighbors",
    "popularity.sold": "popularity.purchases",
}
_CATEGORY_NAMES = {
    "text.words": "text.word_votes",
    "text.phrases": "text.bigram_votes",
    "text.last_word": "text.last_word_votes",
    "text.first_word": "text.first_word_votes",
    "text.brand": "text.brand_votes",
    "text.linear": "text.svm_score",
    "text.telling_neighbours": "text.purity_weighted_neighbors",
    "paths.partners": "paths.partner_votes",
    "paths.sessions": "paths.session_lift",
    "popularity.size": "popularity.category_size",
}
_WORD_NAMES = {
    "text.implied": "text.cooccurring_words",
    "counts.searched": "counts.search_clicks",
    "popularity.rarity": "popularity.idf",
}
_NAMES_BY_TASK = {
    **dict.fromkeys(_PAIR_RELATIONS, _PAIR_NAMES),
    BASKET: _BASKET_NAMES,
    "search": _SEARCH_NAMES,
    "is_a": _CATEGORY_NAMES,
    "describe": _WORD_NAMES,
}


def migrate_feature_name(legacy_name: str, task: str) -> str:
    """Return the current name of the format 1 feature `legacy_name` of `task`. An unmapped name is unchanged."""
    if legacy_name.endswith(_LEGACY_RELATIVE_SUFFIX):
        return migrate_feature_name(legacy_name.removesuffix(_LEGACY_RELATIVE_SUFFIX), task) + RELATIVE_SUFFIX
    return (_SHARED_NAMES | _NAMES_BY_TASK[task]).get(legacy_name, legacy_name)
