"""The probability that two products are complements, from their types, their text and the shop's orders.

    prior = catalog terms + pooled order terms + lead bonus - REPEAT_WEIGHT * log(1 + rank within the target's type)
    logit = BIAS + prior + LIFT_WEIGHT * log lift of the pair

Without orders the order terms are 0, and types and text decide. With them, the lifts grow and the prior fades.
"""

import numpy as np
from scipy.special import expit

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.blend import indirect_products
from pkgraph.features.blend.linked_products import LinkedProducts
from pkgraph.features.blend.pooled_counts import PooledCounts
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures, rank_within_groups
from pkgraph.features.cooccurrence_graph import CooccurrenceGraph
from pkgraph.features.counts import MAX_LINES_FOR_ALL_PAIRS
from pkgraph.features.declarations import declare_features
from pkgraph.features.groups.base import combine_noisy_or
from pkgraph.features.semantic_similarity import keep_top_scores
from pkgraph.features.type_relations import NO_LINK
from pkgraph.knowledge.fit.value_sets import AGREE, CONFLICT

BIAS = -4.5
MIN_LINKED_SCORE = 0.0125  # so that the default minimum score keeps a linked pair of a product with few orders
HALF_WEIGHT_ORDER_COUNT = 40  # the source's orders at which the catalog's terms have half their weight
# Once this many shoppers have bought a pair, its own lift replaces half of its prior, so that counts order such pairs.
HALF_WEIGHT_SUPPORT = 3
OBSERVED_PRIOR = 3
OBSERVED_LIFT_WEIGHT = 1.5
CATALOG_WEIGHTS = {
    "knowledge.strength": 0.9,
    "knowledge.reverse_strength": 0.9,
    "knowledge.companion_share": 0.7,
    "knowledge.kinship": 0.6,
    "knowledge.fit": 0.8,
    "knowledge.refill": 0.5,
    "knowledge.same_brand": 1.7,
    "knowledge.price_band_gap": -0.3,
    "knowledge.excess_log_price": -0.5,
    "text.cosine": 3.0,
    "text.term_neighbors": 1.5,
    "text.centered_cosine": 2.5,
    "text.same_first_word": 0.8,  # usually the brand or the line
    "category.encoder_cosine": 0.9,
    "category.same_parent": 0.4,
}
ORDER_WEIGHTS = {
    "popularity.relative_log_sales": 0.3,
    "text.pooled_log_lift": 1.8,
    "knowledge.type_log_lift": 0.2,
    "category.log_lift": 0.9,
}
WEIGHTS = CATALOG_WEIGHTS | ORDER_WEIGHTS
LIFT_WEIGHT = 1.3
REPEAT_WEIGHT = 0.5
# Text predicts more of the pairs in later orders than types do, but they are often lookalikes. So the best products of
# the best few linked types lead the list, with a bonus that halves at LEAD_HALF_ORDER_COUNT orders of the source.
LEAD_COUNT = 3
LEAD_WEIGHT = 2.0
LEAD_STRENGTH_WEIGHT = 2.0  # in choosing those types
LEAD_HALF_ORDER_COUNT = 10
PRICE_RATIO_TOLERANCE = 2  # an add-on may cost this many times as much as the product before its score falls
MIN_LOOKALIKE_COSINE = 0.6  # the mean of the word cosine and the encoder's
MIN_CONTESTED_LOOKALIKE_COSINE = 0.4  # if a title disagrees with its product's type

TEXT_NEIGHBOR_COUNT = 200
# The numbers of candidates in a young shop. In a larger one, the orders retrieve nearly all that matter.
TYPE_CANDIDATE_COUNT = 60
TEXT_CANDIDATE_COUNT = 40
CATALOG_CANDIDATE_COUNT = 60
LARGE_SHOP_CANDIDATE_COUNT = 8


class ComplementBlend:
    """The features of the blend, which the ranker reads too.

    Args:
        graph: The graph of complements.
        support: [products, products] Each pair's distinct shoppers.
    """

    feature_names = PooledCounts.feature_names | declare_features(
        *WEIGHTS,
        "knowledge.type_rank",
        "knowledge.is_lead",
        "knowledge.is_indirect",
        with_relative=[
            "knowledge.top_targets",
            "knowledge.indirect_targets",
            "text.term_neighbors",
            "blend.catalog_score",
            "blend.score",
        ],
    )

    def __init__(self, graph: CooccurrenceGraph, support: Matrix) -> None:
        self._similarity = graph.similarity
        self._types = graph.similarity.types
        self._counts = counts = graph.counts
        self._support = support
        self._confirmed_pairs = graph.confirmed_pairs
        self._excludes_alternatives = graph.excludes_alternatives
        self._type_tables = {
            "knowledge.strength": self._types.strengths,
            "knowledge.reverse_strength": self._types.strengths.T,
            "knowledge.companion_share": self._types.companion_shares,
        }
        self._is_young = len(counts.lines) <= MAX_LINES_FOR_ALL_PAIRS
        self._pooled_counts = PooledCounts(counts, graph.similarity, support) if support.nnz else None
        self.linked_products = LinkedProducts(graph.similarity, counts.product_support)
        self._indirect_products = indirect_products.IndirectProducts(graph.similarity)
        self._relative_log_sales = np.log((counts.product_support + 1) / (counts.product_support.mean() + 1))

    def compute_sparse_features(self, sources: np.ndarray) -> SparseFeatures:
        """Return the retrieval features of the products `sources`."""
        if not self._is_young:
            return {
                "knowledge.top_targets": (self.linked_products.retrieve_targets(sources), LARGE_SHOP_CANDIDATE_COUNT)
            }
        cosines = self._similarity.find_term_neighbors(sources, TEXT_NEIGHBOR_COUNT)
        features: SparseFeatures = {
            "knowledge.top_targets": (self.linked_products.retrieve_targets(sources, cosines), TYPE_CANDIDATE_COUNT),
            "text.term_neighbors": (self._remove_same_category(sources, cosines), TEXT_CANDIDATE_COUNT),
        }
        if self._similarity.semantic_similarity.can_compare_all_pairs:
            features["knowledge.indirect_targets"] = (
                self._indirect_products.retrieve_targets(sources),
                indirect_products.CANDIDATE_COUNT,
            )
            features["blend.catalog_score"] = (
                self._retrieve_by_catalog_score(sources, cosines),
                CATALOG_CANDIDATE_COUNT,
            )
        return features | (self._pooled_counts.compute_sparse_features(sources) if self._pooled_counts else {})

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the features and "blend.score" to `candidates`, and exclude unconfirmed misfits and lookalikes."""
        a, b = candidates.sources, candidates.targets
        types, linked_products = self._types, self.linked_products
        confidences = types.confidences[a] * types.confidences[b]
        strengths = types.get_pair_values(types.strengths, a, b)
        fits = linked_products.compare_fit(a, b)
        is_confirmed = candidates.gather_values(self._confirmed_pairs[candidates.requests.source_indices]) > 0
        candidates.is_eligible &= ((fits != CONFLICT) & ~self._find_lookalikes(candidates)) | is_confirmed
        features = {
            **{name: types.get_pair_values(table, a, b) * confidences for name, table in self._type_tables.items()},
            "category.encoder_cosine": self._similarity.semantic_similarity.compute_category_cosines(a, b),
            "text.centered_cosine": self._similarity.semantic_similarity.center_cosines(
                candidates["text.encoder_cosine"], a, b
            ),
            "text.same_first_word": self._similarity.first_words[a] == self._similarity.first_words[b],
            "knowledge.fit": fits,
            "knowledge.same_brand": self._similarity.knowledge.fit.compare_pairs(a, b, "brand") == AGREE,
            "knowledge.price_band_gap": linked_products.compute_price_band_gaps(a, b),
            "knowledge.excess_log_price": (candidates["text.log_price_ratio"] - np.log(PRICE_RATIO_TOLERANCE)).clip(0),
            "popularity.relative_log_sales": self._relative_log_sales[b],
        }
        is_linked = (strengths > 0) | (candidates["knowledge.refill"] > 0)
        if (indirect_weights := candidates["knowledge.indirect_targets"]).any():
            features["knowledge.is_indirect"] = self._indirect_products.select_targets(
                candidates, indirect_weights, is_linked
            )
        for name, values in features.items():
            candidates.add_feature(name, values)
        if self._pooled_counts:
            self._pooled_counts.add_candidate_features(candidates)

        catalog_logits, order_logits = (
            sum(weight * candidates[name] for name, weight in weights.items())
            for weights in (CATALOG_WEIGHTS, ORDER_WEIGHTS)
        )
        order_counts = self._counts.shopper_counts[a]
        catalog_weights = 1 / (1 + order_counts / HALF_WEIGHT_ORDER_COUNT)
        catalog_logits = catalog_logits * catalog_weights
        type_ranks, is_lead = self._rank_types(candidates, catalog_logits + order_logits, strengths)
        candidates.add_feature("knowledge.type_rank", type_ranks)
        candidates.add_feature("knowledge.is_lead", is_lead)
        bonuses = LEAD_WEIGHT * is_lead * confidences / (1 + order_counts / LEAD_HALF_ORDER_COUNT)
        priors = catalog_logits + order_logits + bonuses - REPEAT_WEIGHT * np.log1p(type_ranks)
        support = candidates.gather_values(self._support[candidates.requests.source_indices])
        prior_weights = 1 / (1 + (support / HALF_WEIGHT_SUPPORT) ** 3)
        log_lifts = candidates["counts.log_lift"]
        priors = prior_weights * priors + (1 - prior_weights) * (OBSERVED_PRIOR + OBSERVED_LIFT_WEIGHT * log_lifts)
        scores = expit(BIAS + priors + LIFT_WEIGHT * log_lifts)
        min_scores = MIN_LINKED_SCORE * catalog_weights * (is_linked | (candidates["knowledge.is_indirect"] > 0))
        candidates.add_feature("blend.score", combine_noisy_or(scores, min_scores), with_relative=True)

    def _rank_types(
        self, candidates: CandidateFeatures, logits: np.ndarray, strengths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each candidate's rank within its type, and whether it is the best of one of the leading types."""
        logits = np.where(candidates.is_eligible, logits, -np.inf)
        groups = self._get_type_groups(candidates.sources, candidates.targets)
        type_ranks = rank_within_groups(logits, candidates.rows, groups)
        may_lead = (strengths > 0) & (type_ranks == 0) & candidates.is_eligible
        lead_logits = np.where(may_lead, logits + LEAD_STRENGTH_WEIGHT * strengths, -np.inf)
        return type_ranks, may_lead & (rank_within_groups(lead_logits, candidates.rows) < LEAD_COUNT)

    def _find_lookalikes(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return a mask of the `candidates` with nearly the source's title, which nothing else tells apart from it."""
        a, b = candidates.sources, candidates.targets
        categories, is_typed = self._similarity.categories, self._types.is_typed
        is_contested = self._similarity.knowledge.product_types["is_contested"].to_numpy()
        has_contested_type = is_contested[a] | is_contested[b]
        is_distinct = (categories[a] != categories[b]) | (candidates["knowledge.refill"] != 0)
        is_distinct |= is_typed[a] & is_typed[b] & ~has_contested_type
        mean_cosines = (candidates["text.cosine"] + candidates["text.encoder_cosine"]) / 2
        is_similar = mean_cosines >= np.where(has_contested_type, MIN_CONTESTED_LOOKALIKE_COSINE, MIN_LOOKALIKE_COSINE)
        return np.asarray(is_similar & ~is_distinct & self._excludes_alternatives)

    def _get_type_groups(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the type that each pair's link names, or else the target's own. An untyped target is alone."""
        types = self._types
        links = types.get_pair_values(types.link_rows, a, b)
        own_groups = np.where(types.is_typed[b], np.append(types.type_indices, 0)[types.codes[b]], -1 - b)
        return np.where(links == NO_LINK, own_groups, np.append(types.links["target"], 0)[links])

    def _retrieve_by_catalog_score(self, sources: np.ndarray, cosines: Matrix) -> Matrix:
        """Return the top [sources, products] sums of the terms of the logit that are cheap for all pairs."""
        types, semantic, first_words = self._types, self._similarity.semantic_similarity, self._similarity.first_words
        type_scores = sum(WEIGHTS[name] * table for name, table in self._type_tables.items())
        scores = np.asarray(type_scores)[types.codes[sources]][:, types.codes]
        scores += (WEIGHTS["text.cosine"] + WEIGHTS["text.term_neighbors"]) * cosines.toarray()
        products = np.arange(self._similarity.product_count)
        title_cosines = semantic.center_cosines(semantic.compute_title_cosine_rows(sources), sources[:, None], products)
        scores += WEIGHTS["text.centered_cosine"] * title_cosines
        scores += WEIGHTS["text.same_first_word"] * (first_words[sources, None] == first_words)
        scores += WEIGHTS["category.encoder_cosine"] * semantic.compute_category_cosine_rows(sources)
        scores += WEIGHTS["popularity.relative_log_sales"] * self._relative_log_sales
        categories = self._similarity.categories
        scores *= (categories[sources, None] != categories) | (categories < 0)
        return keep_top_scores(scores, CATALOG_CANDIDATE_COUNT)

    def _remove_same_category(self, sources: np.ndarray, cosines: Matrix) -> Matrix:
        """Return `cosines` [sources, products] without the pairs of one category, which would fill the top."""
        categories = self._similarity.categories
        source_categories = categories[sources[sparse.get_row_indices(cosines)]]
        is_same_category = (source_categories == categories[cosines.indices]) & (source_categories >= 0)
        return sparse.replace_data(cosines, cosines.data * ~is_same_category)
