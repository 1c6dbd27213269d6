"""The feature group of `describe`: the words that a product's text lacks."""

from typing import ClassVar

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.content import ContentSimilarity, compute_idf
from pkgraph.features.declarations import declare_features
from pkgraph.features.groups.base import combine_noisy_or, select_reasons

MAX_WORDS_PER_CATEGORY = 50
MAX_COOCCURRING_WORDS = 30
WORD_FREQUENCY_SMOOTHING = 2
HEURISTIC_WEIGHTS = {"text.neighbors": 0.6, "category.share": 0.3, "text.cooccurring_words": 0.3}
CLICK_SATURATION = 5  # the number of clicks that scores 0.5


class WordFeatures:
    """The features of the words that may describe a product.

    Args:
        dataset: The source of the queries and clicks.
        similarity: The content similarity of the dataset's products.
    """

    feature_names: ClassVar = declare_features(
        "popularity.idf",
        "text.document_length",
        with_relative=[
            "text.neighbors",
            "text.nearest_neighbors",
            "text.cooccurring_words",
            "category.share",
            "counts.search_clicks",
        ],
    )

    def __init__(self, dataset: Dataset, similarity: ContentSimilarity) -> None:
        self._similarity = similarity
        self._documents = documents = sparse.binarize_values(similarity.word_matrix)
        self._idf = compute_idf(documents)

        category_sizes = sparse.sum_axis(similarity.category_matrix, 0)
        category_word_counts = sparse.transpose_csr(similarity.category_matrix) @ documents
        category_word_shares = sparse.scale_rows(category_word_counts, 1 / (category_sizes + 1))
        self._category_word_shares = sparse.keep_top_k(category_word_shares, MAX_WORDS_PER_CATEGORY)

        clicks = dataset.clicks.merge(dataset.query_words).drop_duplicates(["product_index", "word_index", "shopper"])
        self._click_counts = sparse.build_matrix(clicks["product_index"], clicks["word_index"], documents.shape)

        pair_counts = sparse.matmul_top_k(sparse.transpose_csr(documents), documents, MAX_COOCCURRING_WORDS)
        confidence = sparse.scale_rows(pair_counts, 1 / (documents.getnnz(0) + WORD_FREQUENCY_SMOOTHING))
        self._squared_confidence = sparse.remove_diagonal(confidence).power(2)

    def compute_sparse_features(self, requests: RequestBatch) -> SparseFeatures:
        """Return the retrieval features of the products in `requests`."""
        products = requests.source_indices
        cosines = self._similarity.neighbors[products]
        return {
            "text.neighbors": (sparse.normalize_l1(cosines.power(2), smoothing=0.1) @ self._documents, 15),
            "text.nearest_neighbors": (cosines.power(6) @ self._documents, 5),
            "text.cooccurring_words": (self._documents[products] @ self._squared_confidence, 8),
            "category.share": (self._similarity.category_matrix[products] @ self._category_word_shares, 8),
            "counts.search_clicks": (self._click_counts[products], 10),
        }

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add each word's IDF and each product's text length to `candidates`."""
        candidates.add_feature("popularity.idf", self._idf[candidates.targets])
        candidates.add_feature("text.document_length", self._documents.getnnz(1)[candidates.sources])

    def compute_heuristic_scores(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return the noisy-or of the weighted text features and the saturated click counts of `candidates`."""
        click_counts = candidates["counts.search_clicks"]
        text_scores = [weight * candidates[name] for name, weight in HEURISTIC_WEIGHTS.items()]
        return combine_noisy_or(*text_scores, click_counts / (click_counts + CLICK_SATURATION))

    def explain_candidates(self, candidates: CandidateFeatures, indices: np.ndarray) -> np.ndarray:
        """Return the reason for each of the `candidates` at `indices`."""
        return select_reasons(
            (candidates["counts.search_clicks"][indices] > 0, "shoppers find it by this word"),
            (candidates["text.neighbors"][indices] > 0, "on the pages of similar products"),
            (candidates["category.share"][indices] > 0, "on other pages in its category"),
            default="goes with the words on its page",
        )
