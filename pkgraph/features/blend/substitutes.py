"""How far one product can replace another, from their catalog rows alone."""

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures, rank_within_groups
from pkgraph.features.content import ContentSimilarity
from pkgraph.features.declarations import declare_features
from pkgraph.features.semantic_similarity import keep_top_scores

BASE_SIMILARITY = 0.05
COSINE_WEIGHT = 0.6
CATEGORY_WEIGHT = 0.35
# The terms that stand in for behavior. They have half their weight at this degree of the source.
HALF_WEIGHT_DEGREE = 1
ENCODER_WEIGHT = 0.25
KINSHIP_WEIGHT = 0.4
FAMILY_WEIGHT = 0.15
WEARER_WEIGHT = 0.05
PARENT_CATEGORY_WEIGHT = 0.4  # relative to the category itself
OTHER_TYPE_PENALTY = 0.6  # the share of the similarity that two certain, unrelated types remove
MIN_UNIFORM_SHARE = 0.6
PRICE_DECAY = 0.3

CANDIDATE_COUNT = 20
MAX_KINDRED_TYPES = 5
MAX_PRODUCTS_PER_TYPE = 60


class SubstituteBlend:
    """The catalog features of substitutes, where `similarity` is the content of the products."""

    feature_names = declare_features(
        "knowledge.same_wearer",
        "knowledge.other_type",
        with_relative=["knowledge.same_type_targets", "text.encoder_neighbors"],
    )

    def __init__(self, similarity: ContentSimilarity) -> None:
        self._similarity = similarity
        self._types = types = similarity.types
        self._fit = similarity.knowledge.fit
        is_offered = rank_within_groups(types.confidences, types.codes) < MAX_PRODUCTS_PER_TYPE
        type_products = sparse.scale_columns(sparse.transpose_csr(types.type_matrix), is_offered)
        self._kindred_products = sparse.keep_top_k(Matrix(types.kinships), MAX_KINDRED_TYPES) @ type_products
        kindred_counts = (sparse.transpose_csr(similarity.category_matrix) @ types.type_matrix) @ Matrix(
            types.kinships > 0
        )
        category_sizes = sparse.sum_axis(similarity.category_matrix, 0)
        uniformities = sparse.divide_or_zero(kindred_counts.max(1).toarray().ravel(), category_sizes)
        self._is_in_uniform_category = np.append(uniformities >= MIN_UNIFORM_SHARE, False)[similarity.categories]

    def compute_sparse_features(self, sources: np.ndarray) -> SparseFeatures:
        """Return the products of kindred types, nearest in price first, and the nearest products by meaning."""
        pairs = self._kindred_products[self._types.codes[sources]]
        a, b = sources[sparse.get_row_indices(pairs)], pairs.indices
        price_gaps = np.abs(np.nan_to_num(np.log(self._similarity.prices[b] / self._similarity.prices[a])))
        weights = pairs.data * np.exp(-PRICE_DECAY * price_gaps) * ~self._fit.find_conflicts(a, b)
        features = {"knowledge.same_type_targets": (sparse.replace_data(pairs, weights), CANDIDATE_COUNT)}
        semantic = self._similarity.semantic_similarity
        if semantic.can_compare_all_pairs:
            cosines = keep_top_scores(semantic.compute_title_cosine_rows(sources), CANDIDATE_COUNT)
            features["text.encoder_neighbors"] = (cosines, CANDIDATE_COUNT)
        return features

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the features to `candidates`, and exclude refills and what fits another device or standard."""
        a, b = candidates.sources, candidates.targets
        types = self._types
        confidences = types.confidences[a] * types.confidences[b]
        candidates.add_feature("knowledge.same_wearer", self._fit.compare_pairs(a, b, "wearer") > 0)
        is_linked = types.get_pair_values(types.strengths + types.strengths.T, a, b) > 0
        # In a category of one kind of product, a member of another type is an add-on or else mistyped.
        is_mistyped = (candidates["category.same"] > 0) & self._is_in_uniform_category[a] & ~is_linked
        is_other_type = (candidates["knowledge.kinship"] == 0) & ~is_mistyped
        candidates.add_feature("knowledge.other_type", confidences * is_other_type)
        is_invalid = self._fit.find_variant_conflicts(a, b) | (candidates["knowledge.refill"] != 0)
        candidates.is_eligible &= candidates.is_supplied | ~is_invalid

    def compute_similarities(self, candidates: CandidateFeatures, degrees: np.ndarray) -> np.ndarray:
        """Return the similarity in [0, 1] of the catalog rows of each of `candidates`.

        Args:
            candidates: The candidates, with their features.
            degrees: [products] The summed weight of each product's edges from sessions and links.
        """
        fades = 1 / (1 + degrees[candidates.sources] / HALF_WEIGHT_DEGREE)
        category_matches = candidates["category.same"] + PARENT_CATEGORY_WEIGHT * candidates["category.same_parent"]
        content_sums = (
            BASE_SIMILARITY
            + COSINE_WEIGHT * candidates["text.cosine"]
            + CATEGORY_WEIGHT * category_matches / (1 + PARENT_CATEGORY_WEIGHT)
        )
        knowledge_sums = (
            ENCODER_WEIGHT * candidates["text.encoder_cosine"].clip(0)
            + KINSHIP_WEIGHT * candidates["knowledge.kinship"]
            + FAMILY_WEIGHT * candidates["knowledge.same_family"]
            + WEARER_WEIGHT * candidates["knowledge.same_wearer"]
        )
        max_knowledge_sum = ENCODER_WEIGHT + KINSHIP_WEIGHT + FAMILY_WEIGHT + WEARER_WEIGHT
        similarities = (content_sums + fades * knowledge_sums) / (1 + fades * max_knowledge_sum)
        price_factors = np.exp(-PRICE_DECAY * np.abs(candidates["text.log_price_ratio"]))
        type_factors = 1 - fades * OTHER_TYPE_PENALTY * candidates["knowledge.other_type"]
        return np.asarray(similarities * price_factors * type_factors)
