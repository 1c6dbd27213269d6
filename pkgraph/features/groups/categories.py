"""The feature group of `is_a`: a product's category. No ranker input uses the product's own category."""

from typing import ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.data.sparse import Matrix
from pkgraph.features import tokens
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.content import ContentSimilarity, compute_idf, find_nearest_neighbors
from pkgraph.features.cooccurrence_graph import CooccurrenceGraph
from pkgraph.features.declarations import declare_features
from pkgraph.features.groups.base import combine_noisy_or, format_integers, select_reasons
from pkgraph.features.groups.category_classifiers import TermVotes, compute_svm_scores
from pkgraph.features.paths import PathSimilarity

NEIGHBOR_COUNT = 30
NEIGHBOR_BIGRAM_WEIGHT = 0.05
SESSION_SMOOTHING = 5

# The SVM's inputs, weighted relative to the text vector.
NGRAM_LENGTH = 4
PREFIX_WEIGHT = 0.5
SUFFIX_WEIGHT = 0.3
NGRAM_WEIGHT = 0.7
LAST_WORD_WEIGHT = 0.35
FIRST_WORD_WEIGHT = 0.2

# The heuristic score.
NEIGHBOR_VOTE_WEIGHT = 0.7
SVM_WEIGHT = 0.7
SVM_SATURATION = 2  # the exp(margin) that counts in full
WORD_VOTE_WEIGHT = 0.2
PARTNER_VOTE_WEIGHT = 0.2

# The shares of the neighbors' votes from which a reason applies.
MIN_REASON_SHARE = 0.01
MIN_MISPLACED_SHARE = 0.6  # for the predicted category
MAX_MISPLACED_OWN_SHARE = 0.05  # for the product's current categories


class CategoryFeatures:
    """The features of the categories that a product may belong to.

    Args:
        dataset: The catalog, with its category memberships.
        similarity: The content similarity of the dataset's products.
        paths: The path similarity over all relations.
        purchase_graph: The graph of complements.
    """

    feature_names: ClassVar = declare_features(
        "category.siblings",
        "paths.session_lift",
        "popularity.category_size",
        "text.document_length",
        with_relative=[
            "membership",
            "text.word_votes",
            "text.bigram_votes",
            "text.last_word_votes",
            "text.first_word_votes",
            "text.brand_votes",
            "text.svm_score",
            "text.neighbors",
            "text.nearest_neighbors",
            "text.purity_weighted_neighbors",
            "paths.partner_votes",
        ],
    )

    def __init__(
        self, dataset: Dataset, similarity: ContentSimilarity, paths: PathSimilarity, purchase_graph: CooccurrenceGraph
    ) -> None:
        self._similarity = similarity
        self._paths = paths
        shape = similarity.category_matrix.shape
        self._memberships = sparse.build_matrix(
            dataset.memberships["product_index"], dataset.memberships["category_index"], shape
        )
        self._is_labeled = self._memberships.getnnz(1) > 0
        self._category_sizes = sparse.sum_axis(self._memberships, 0)
        self._neighbors = find_nearest_neighbors(similarity.text_vectors, self._is_labeled, NEIGHBOR_COUNT)
        self._term_votes = self._build_term_votes(dataset)
        word_weights = np.sqrt(self._term_votes["text.word_votes"].purity)
        weighted_words = sparse.scale_columns(similarity.word_vectors, word_weights)
        weighted_terms = sp.hstack([weighted_words, NEIGHBOR_BIGRAM_WEIGHT * similarity.bigram_matrix], "csr")
        weighted_vectors = sparse.normalize_l2(weighted_terms)
        self._purity_weighted_neighbors = find_nearest_neighbors(weighted_vectors, self._is_labeled, NEIGHBOR_COUNT)
        self._svm_scores = compute_svm_scores(self._build_svm_inputs(dataset), similarity.categories, shape[1])
        self._parent_matrix = sparse.encode_one_hot(similarity.category_parents[:-1], shape[1])
        self._session_counts = sparse.transpose_csr(purchase_graph.category_product_counts)

    def compute_sparse_features(self, requests: RequestBatch) -> SparseFeatures:
        """Return the classifier and neighbor features of the products in `requests`."""
        products = requests.source_indices
        memberships = self._memberships
        cosines = self._neighbors[products]
        neighbor_votes = sparse.normalize_l1(cosines.power(2), smoothing=0.05) @ memberships
        purity_weights = sparse.normalize_l1(self._purity_weighted_neighbors[products].power(4), smoothing=0.01)
        return {
            **{name: (votes.compute_votes(products), 4) for name, votes in self._term_votes.items()},
            "text.svm_score": (self._svm_scores[products], 6),
            "text.neighbors": (neighbor_votes, 8),
            "text.nearest_neighbors": (cosines.power(8) @ memberships, 3),
            "text.purity_weighted_neighbors": (purity_weights @ memberships, 6),
            "category.siblings": (neighbor_votes @ self._parent_matrix @ self._parent_matrix.T, 0),
            "paths.partner_votes": (self._paths.transitions[products] @ memberships, 2),
            "paths.session_lift": (self._compute_session_lifts(products), 0),
            "membership": (memberships[products], 20),
        }

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add each category's size and each product's text length to `candidates`."""
        candidates.add_feature("popularity.category_size", self._category_sizes[candidates.targets])
        candidates.add_feature("text.document_length", self._similarity.word_matrix.getnnz(1)[candidates.sources])

    def compute_heuristic_scores(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return the noisy-or of the votes and the SVM scores of `candidates`."""
        neighbor_votes = (candidates["text.neighbors"] + candidates["text.purity_weighted_neighbors"]) / 2
        svm_confidence = (candidates["text.svm_score"] / SVM_SATURATION).clip(0, 1)
        return combine_noisy_or(
            NEIGHBOR_VOTE_WEIGHT * neighbor_votes,
            SVM_WEIGHT * (candidates["text.svm_score/relative"] ** 4 * svm_confidence),
            WORD_VOTE_WEIGHT * candidates["text.word_votes"],
            PARTNER_VOTE_WEIGHT * candidates["paths.partner_votes"],
        )

    def explain_candidates(self, candidates: CandidateFeatures, indices: np.ndarray) -> np.ndarray:
        """Return the reason for each of the `candidates` at `indices`, with a prefix for a misplaced product."""
        vote_shares = candidates["text.neighbors"][indices]
        reasons = select_reasons(
            (vote_shares >= MIN_REASON_SHARE, format_integers(100 * vote_shares) + "% of similar products are here"),
            default="predicted from its words and partners",
        )
        is_top_prediction = np.diff(candidates.rows[indices], prepend=-1) > 0
        is_member = candidates["membership"][indices] > 0
        own_shares = candidates.compute_request_max(candidates["text.neighbors"] * candidates["membership"].clip(0, 1))
        is_misplaced = (
            is_top_prediction
            & ~is_member
            & self._is_labeled[candidates.sources[indices]]
            & (own_shares[indices] < MAX_MISPLACED_OWN_SHARE)
            & (vote_shares >= MIN_MISPLACED_SHARE)
        )
        return np.where(is_misplaced, "looks misplaced: " + reasons, reasons)

    def _compute_session_lifts(self, products: np.ndarray) -> Matrix:
        """Return the [products, categories] lift of each category in the sessions of `products`."""
        shares = sparse.normalize_l1(self._session_counts[products], SESSION_SMOOTHING)
        category_totals = sparse.sum_axis(self._session_counts, 0)
        return sparse.scale_columns(shares, 1 / (category_totals + SESSION_SMOOTHING)) * self._session_counts.sum()

    def _build_term_votes(self, dataset: Dataset) -> dict[str, TermVotes]:
        similarity = self._similarity
        product_words = dataset.product_words
        is_alphabetic = dataset.words["id"].str.isalpha().to_numpy()[product_words["word_index"]]
        last_words = product_words[is_alphabetic].drop_duplicates("product_index", keep="last")
        first_words = product_words.drop_duplicates("product_index")
        shape = similarity.word_matrix.shape
        term_matrices = {
            "text.word_votes": similarity.word_matrix,
            "text.bigram_votes": similarity.bigram_matrix,
            "text.last_word_votes": sparse.build_matrix(last_words["product_index"], last_words["word_index"], shape),
            "text.first_word_votes": sparse.build_matrix(
                first_words["product_index"], first_words["word_index"], shape
            ),
            "text.brand_votes": similarity.brand_matrix,
        }
        return {name: TermVotes(term_matrix, self._memberships) for name, term_matrix in term_matrices.items()}

    def _build_svm_inputs(self, dataset: Dataset) -> Matrix:
        similarity = self._similarity
        words = dataset.words["id"]
        _, word_ngrams = tokens.fit_vocabulary([tokens.extract_character_ngrams(word, NGRAM_LENGTH) for word in words])
        ngrams = sparse.binarize_values(similarity.word_matrix @ word_ngrams)
        blocks = [
            similarity.text_vectors,
            PREFIX_WEIGHT * sparse.normalize_l2(similarity.word_vectors @ _encode_strings(words.str[:NGRAM_LENGTH])),
            SUFFIX_WEIGHT * sparse.normalize_l2(similarity.word_vectors @ _encode_strings(words.str[-NGRAM_LENGTH:])),
            NGRAM_WEIGHT * sparse.normalize_l2(sparse.scale_columns(ngrams, compute_idf(ngrams))),
            LAST_WORD_WEIGHT * self._term_votes["text.last_word_votes"].terms,
            FIRST_WORD_WEIGHT * self._term_votes["text.first_word_votes"].terms,
        ]
        return sp.hstack(blocks, "csr", np.float64)


def _encode_strings(strings: pd.Series) -> Matrix:
    """Return one-hot rows with one column for each distinct string."""
    codes, unique_strings = pd.factorize(strings, sort=True)
    return sparse.encode_one_hot(codes, len(unique_strings))
