"""Content similarity between products, from their catalog rows alone."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.sparse import Matrix
from pkgraph.features.declarations import declare_features
from pkgraph.features.semantic_similarity import SemanticSimilarity
from pkgraph.features.type_relations import ANCESTOR_KINSHIP, TypeRelations

NEIGHBOR_COUNT = 20
MAX_DOCUMENT_FREQUENCY = 2_500  # neighbor search ignores more frequent terms, which keeps it nearly linear
MAX_TITLE_LENGTH = 50  # characters of a title that a reason quotes
TITLE_WORD_COUNT = 12  # later words are treated as the description

# Weights in the content vectors, relative to a title word.
DESCRIPTION_WEIGHT = 0.5
BIGRAM_WEIGHT = 0.5
CATEGORY_WEIGHT = 0.4
PARENT_CATEGORY_WEIGHT = 0.2

# The word cosines from which two products are alternatives.
MIN_ALTERNATIVE_COSINE = 0.85
MIN_SIBLING_CATEGORY_COSINE = 0.5
MIN_SAME_CATEGORY_COSINE = 0.35
MIN_HOMOGENEOUS_COSINE = 0.2  # the mean within a category that holds one product type

# A word names a product type if it is this frequent in a large category, and this much more so than in the catalog.
MIN_LARGE_CATEGORY_SIZE = 20
MIN_TYPE_WORD_SHARE = 0.15
MIN_TYPE_WORD_LIFT = 5

MIN_REFILL_COSINE = 0.4  # from this word cosine, a refill is for the other product
MAX_TITLE_SHARE = 0.5  # a title that this share of the catalog has does not make two products alternatives

MAX_COMPLEMENT_PRICE_RATIO = 10  # a case complements a phone, but a phone does not complement a case


def compute_idf(documents: Matrix) -> np.ndarray:
    """Return the smoothed inverse document frequency of each column of `documents` [documents, terms]."""
    return np.asarray(np.log((documents.shape[0] + 1) / (documents.getnnz(0) + 0.5)))


def find_nearest_neighbors(vectors: Matrix, candidate_mask: np.ndarray, k: int = NEIGHBOR_COUNT) -> Matrix:
    """Return the [rows, rows] cosines of each row with its nearest other rows.

    Args:
        vectors: [rows, terms] Unit vectors.
        candidate_mask: [rows] Which rows may be neighbors.
        k: The number of neighbors. A row that is not a candidate itself gets one more.
    """
    candidates = sparse.scale_rows(vectors, candidate_mask)
    candidates.eliminate_zeros()
    return sparse.remove_diagonal(sparse.matmul_top_k(vectors, _build_inverted_index(candidates), k + 1))


def _build_inverted_index(vectors: Matrix) -> Matrix:
    return sparse.transpose_csr(sparse.scale_columns(vectors, vectors.getnnz(0) <= MAX_DOCUMENT_FREQUENCY))


class ContentSimilarity:
    """TF-IDF vectors, categories, brands and prices of the products in `dataset`. An index of -1 means none.

    Attributes:
        is_available: [products] 1 if the product is on sale. Serving arrays know only if it is listed.
        knowledge: The products' types, fit, families and encoder vectors.
        categories: [products] Each product's primary category.
        category_parents: [categories + 1] Each category's parent. The extra last entry maps -1 to -1.
        parent_categories: [products] The parent of each product's primary category.
        category_matrix: [products, categories] One-hot primary categories.
        brand_matrix: [products, brands] One-hot brands.
        word_matrix: [products, words] Term frequencies.
        bigram_matrix: [products, bigrams] The adjacent word pairs of each title.
    """

    feature_names = declare_features(
        "text.same_brand",
        "text.log_price_ratio",
        "category.same",
        "category.same_parent",
        "category.same_grandparent",
        "knowledge.kinship",
        "knowledge.refill",  # 1 if the target refills the source, and -1 for the reverse
        "knowledge.same_family",
        with_relative=["text.cosine", "text.encoder_cosine"],
    )

    def __init__(self, dataset: Dataset) -> None:
        products = dataset.products
        self.knowledge = dataset.knowledge
        self.product_count = len(products)
        self.titles = products["title"].fillna(products["id"]).str.slice(0, MAX_TITLE_LENGTH).to_numpy(object)
        self.prices = products["price"].where(products["price"] > 0).to_numpy(np.float32)
        self.is_available = products["listed" if "available" not in products else "available"].to_numpy(np.float32)
        self.brands = pd.factorize(products["brand"], sort=True)[0]
        self.categories = dataset.primary_categories
        self._category_paths = dataset.categories["id"]
        self.category_parents = np.pad(dataset.categories["parent"], (0, 1), constant_values=-1)
        self.parent_categories = self.category_parents[self.categories]
        self.category_matrix = sparse.encode_one_hot(self.categories, len(dataset.categories))
        self.brand_matrix = sparse.encode_one_hot(self.brands, self.brands.max(initial=-1) + 1)

        tokens = dataset.product_words
        word_count = len(dataset.words)
        is_title_word = tokens["position"] < TITLE_WORD_COUNT
        weights = np.where(is_title_word, 1, DESCRIPTION_WEIGHT)
        self.word_matrix = sparse.build_matrix(
            tokens["product_index"], tokens["word_index"], (self.product_count, word_count), weights
        )
        is_bigram_end = (tokens["product_index"].diff() == 0) & (tokens["position"].diff() == 1) & is_title_word
        bigram_keys = tokens["word_index"].shift(fill_value=0).astype("int64") * word_count + tokens["word_index"]
        bigram_indices, bigrams = pd.factorize(bigram_keys[is_bigram_end])
        shape = (self.product_count, len(bigrams))
        self.bigram_matrix = sparse.build_matrix(tokens["product_index"][is_bigram_end], bigram_indices, shape)

    @cached_property
    def word_vectors(self) -> Matrix:
        """[products, words] Unit TF-IDF vectors of the words."""
        return sparse.normalize_l2(sparse.scale_columns(self.word_matrix, compute_idf(self.word_matrix)))

    @cached_property
    def text_vectors(self) -> Matrix:
        """[products, terms] Unit TF-IDF vectors of the words, bigrams and brands that several products share."""
        terms = sp.hstack([self.word_matrix, BIGRAM_WEIGHT * self.bigram_matrix, self.brand_matrix], "csr")
        return sparse.normalize_l2(sparse.scale_columns(terms, compute_idf(terms) * (terms.getnnz(0) > 1)))

    @cached_property
    def content_vectors(self) -> Matrix:
        """[products, terms] Unit vectors of `text_vectors`, the category and the parent category."""
        parent_matrix = sparse.encode_one_hot(self.parent_categories, self.category_matrix.shape[1])
        blocks = [self.text_vectors, CATEGORY_WEIGHT * self.category_matrix, PARENT_CATEGORY_WEIGHT * parent_matrix]
        return sparse.normalize_l2(sp.hstack(blocks, "csr"))

    @cached_property
    def neighbors(self) -> Matrix:
        """[products, products] The cosines of each product's nearest `content_vectors`."""
        return find_nearest_neighbors(self.content_vectors, np.ones(self.product_count))

    @cached_property
    def first_words(self) -> np.ndarray:
        """[products] A code for the first word of each title."""
        return pd.factorize(np.array([title.casefold().partition(" ")[0] for title in self.titles], object))[0]

    @cached_property
    def types(self) -> TypeRelations:
        """The relations between the products' types."""
        return TypeRelations(self.knowledge)

    @cached_property
    def semantic_similarity(self) -> SemanticSimilarity:
        """The similarity of the products' titles and categories for the text encoder."""
        return SemanticSimilarity(self.knowledge, self._category_paths, self.categories)

    def find_term_neighbors(self, sources: np.ndarray, k: int) -> Matrix:
        """Return the [sources, products] cosines of the `k` nearest `text_vectors`, each below 1."""
        cosines = sparse.matmul_top_k(self.text_vectors[sources], self._term_index, k)
        return sparse.replace_data(cosines, cosines.data.clip(max=1 - np.finfo(np.float16).eps))

    def compute_pair_features(self, a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
        """Return the content features of the product pairs (`source_index`, `target_index`), by feature name."""

        def match_codes(codes: np.ndarray) -> np.ndarray:
            return np.asarray((codes[a] == codes[b]) & (codes[a] >= 0))

        types, is_refill = self.types, self.knowledge.fit.is_refill
        cosines = sparse.dot_rows(self.word_vectors, self.word_vectors, a, b)
        return {
            "knowledge.refill": (is_refill[b].astype(np.int8) - is_refill[a]) * (cosines >= MIN_REFILL_COSINE),
            "knowledge.kinship": types.get_pair_values(types.kinships, a, b),
            "knowledge.same_family": match_codes(self.knowledge.families.indices),
            "text.cosine": cosines,
            "text.same_brand": match_codes(self.brands),
            "category.same": match_codes(self.categories),
            "category.same_parent": match_codes(self.parent_categories),
            "category.same_grandparent": match_codes(self.category_parents[self.parent_categories]),
            "text.log_price_ratio": np.nan_to_num(np.log(self.prices[b] / self.prices[a])),
        }

    def find_invalid_complements(
        self, a: np.ndarray, b: np.ndarray, pair_features: Mapping[str, np.ndarray] | None = None
    ) -> np.ndarray:
        """Return a mask of the pairs whose target is an alternative to the source, or far more expensive.

        Args:
            a: [pairs] Source products.
            b: [pairs] Target products.
            pair_features: The result of `compute_pair_features(a, b)`, if it is already computed.
        """
        if pair_features is None:
            pair_features = self.compute_pair_features(a, b)
        is_too_expensive = pair_features["text.log_price_ratio"] > np.log(MAX_COMPLEMENT_PRICE_RATIO)
        return np.asarray(self._find_alternatives(a, b, pair_features) | is_too_expensive)

    def _find_alternatives(self, a: np.ndarray, b: np.ndarray, pair_features: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return a mask of the pairs of one product type, of which a shopper would buy either."""
        cosines = pair_features["text.cosine"]
        is_same_category = pair_features["category.same"] > 0
        is_sibling = (pair_features["category.same_parent"] > 0) & (pair_features["category.same_grandparent"] > 0)
        is_same_type = (cosines >= MIN_SAME_CATEGORY_COSINE) | self._is_in_homogeneous_category[a]
        shared_words = sparse.dot_rows(self._type_words, self._type_words, a[is_same_category], b[is_same_category])
        is_same_type[is_same_category] |= shared_words > 0
        is_alike = (
            (cosines >= MIN_ALTERNATIVE_COSINE)
            | (is_same_category & is_same_type)
            | (is_sibling & (cosines >= MIN_SIBLING_CATEGORY_COSINE))
            | ((pair_features["knowledge.kinship"] >= ANCESTOR_KINSHIP) & (self.categories[a] == self.categories[b]))
        )
        is_linked = self.types.get_pair_values(self.types.strengths, a, b) > 0  # a tent and its footprint
        is_alike = (is_alike & ~is_linked) | (pair_features["knowledge.same_family"] > 0)
        return np.asarray(is_alike & self.is_distinguishable[a] & (pair_features["knowledge.refill"] == 0))

    @cached_property
    def _term_index(self) -> Matrix:
        return _build_inverted_index(self.text_vectors)

    @cached_property
    def is_distinguishable(self) -> np.ndarray:
        """[products] False if most of the catalog has the product's title, so that only orders tell products apart."""
        title_codes = pd.factorize(self.titles)[0]
        title_counts = np.bincount(title_codes)[title_codes]
        return np.asarray(title_counts < max(MAX_TITLE_SHARE * self.product_count, MIN_LARGE_CATEGORY_SIZE // 2))

    @cached_property
    def _is_in_homogeneous_category(self) -> np.ndarray:
        """[products] Whether the titles in the product's category are similar enough to be one product type."""
        sizes = sparse.sum_axis(self.category_matrix, 0)
        cosine_sums = sparse.sum_axis((self.category_matrix.T @ self.word_vectors).power(2)) - sizes
        mean_cosines = sparse.divide_or_zero(cosine_sums, sizes * (sizes - 1))
        is_homogeneous = (mean_cosines >= MIN_HOMOGENEOUS_COSINE) & (sizes > 2)
        return np.asarray(np.pad(is_homogeneous, (0, 1))[self.categories])

    @cached_property
    def _type_words(self) -> Matrix:
        """[products, words] The words that name a product type within a large category, such as "yogurt"."""
        documents = sparse.binarize_values(self.word_matrix)
        sizes = sparse.sum_axis(self.category_matrix, 0)
        word_counts = sparse.transpose_csr(self.category_matrix) @ documents
        shares = sparse.scale_rows(word_counts, (sizes >= MIN_LARGE_CATEGORY_SIZE) / (sizes + 1))
        catalog_shares = sparse.sum_axis(documents, 0) / self.product_count
        is_frequent = shares.data >= MIN_TYPE_WORD_SHARE
        is_specific = shares.data >= MIN_TYPE_WORD_LIFT * catalog_shares[shares.indices]
        category_type_words = sparse.replace_data(shares, is_frequent & is_specific)
        return documents.multiply(self.category_matrix @ category_type_words).tocsr()
