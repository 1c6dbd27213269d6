"""The feature group of search: text matches, and the clicks after the same and similar queries."""

from functools import cache
from typing import ClassVar

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.request_batch import RequestBatch
from pkgraph.data.sparse import Matrix
from pkgraph.features import tokens
from pkgraph.features.candidates import CandidateFeatures, SparseFeatures
from pkgraph.features.declarations import declare_features
from pkgraph.features.groups.base import combine_noisy_or, format_integers, select_reasons
from pkgraph.features.groups.search_index import SearchIndex
from pkgraph.features.search import relevance
from pkgraph.features.search.analyzer import has_symbol_word
from pkgraph.features.search.query_terms import ExpandedQuery, QueryExpander
from pkgraph.features.search.text_matches import TextMatches

MIN_TRIGRAM_COSINE = 0.15  # a weaker match is chance
MIN_QUERY_COSINE = 2 * MIN_TRIGRAM_COSINE
SIMILAR_QUERY_COUNT = 30
MIN_SIMILAR_QUERY_SHARE = 0.02  # a query that matches no text needs this for any result
SIMILAR_QUERY_POOL_WEIGHT = 2  # in clicks after the same query
FEEDBACK_DOCUMENT_COUNT = 5  # the top matches whose content neighbors are retrieved
MIN_LITERAL_COVERAGE = 0.8  # a query that some product matches this well is not encoded

# The heuristic score.
TEXT_WEIGHT = 0.7
BROWSING_RELEVANCE = 0.1  # of every product, for a query that is only a price limit
TEXT_BASE_WEIGHT = 0.85
TEXT_POPULARITY_WEIGHT = 0.15
SAME_QUERY_WEIGHT = 0.5  # of the overall click share, and again of the recent one
SIMILAR_QUERY_WEIGHT = 0.3
WORD_CLICK_WEIGHT = 0.15
CLICKED_NEIGHBOR_WEIGHT = 0.01


class SearchFeatures:
    """The features of the products that may match a query, computed from `index`."""

    feature_names: ClassVar = declare_features(
        "unsold_coverage",
        "text.last_word_match",
        "text.last_word_suffix_match",
        "text.suffix_coverage",
        "text.number_matches",
        "text.query_length",
        "text.has_number",
        "text.document_length",
        "text.full_matches",
        "text.head_match",
        "text.is_accessory",
        "counts.same_query_clicks",
        "counts.query_click_count",
        "recency.same_query_short_term",
        with_relative=[
            "code_match",
            "browsing_score",
            "named_coverage",
            "text.relevance",
            "text.field_coverage",
            "text.semantic_similarity",
            "text.bm25",
            "text.trigram_cosine",
            "text.word_coverage",
            "text.trigram_coverage",
            "text.bigram_matches",
            "text.subword_coverage",
            "text.top_match_neighbors",
            "counts.same_query_share",
            "counts.pooled_share",
            "counts.similar_query_share",
            "counts.similar_query_clicks",
            "counts.word_click_share",
            "counts.query_profile_cosine",
            "paths.clicked_neighbors",
            "popularity.clicks",
            "popularity.purchases",
            "recency.same_query_long_term",
            "recency.similar_query_short_term",
            "recency.long_term",
            "recency.short_term",
            "recency.trend",
        ],
    )

    def __init__(self, index: SearchIndex) -> None:
        self.index = index
        self._logged_queries = pd.Index(index.clicks.queries, dtype=object)
        self._expander = QueryExpander(index.text, index.semantic.is_dictionary_word if index.semantic else None)
        self._relative_lengths = index.document_lengths / max(index.document_lengths.mean(), 1)

    def compute_sparse_features(self, requests: RequestBatch) -> SparseFeatures:
        """Return the text and click features of the queries in `requests`."""
        index = self.index
        expand_query = cache(self._expander.expand_query)
        queries = [expand_query(query.text) for query in requests.queries]
        matches = TextMatches(queries, index.text)

        subword_bags = [tokens.extract_subwords(query.text) for query in queries]
        subword_weights = sparse.scale_columns(index.subwords.encode_bags(subword_bags), index.subword_idf)
        numbers = index.subwords.encode_bags([set(filter(str.isdigit, bag)) for bag in subword_bags])

        trigram_bags = [tokens.extract_trigrams(query.text) for query in queries]
        trigram_weights = sparse.scale_columns(index.trigrams.encode_bags(trigram_bags), index.trigram_idf)
        # Out-of-vocabulary trigrams still count toward a query's norm.
        vocabulary_coverage = trigram_weights.getnnz(1) / np.array([max(len(bag), 1) for bag in trigram_bags])
        query_vectors = sparse.scale_rows(sparse.normalize_l2(trigram_weights), np.sqrt(vocabulary_coverage))

        is_unsold = np.array([query.is_unsold for query in queries], np.float32)
        bm25_scores = matches.compute_bm25(self._relative_lengths)
        field_coverage = matches.compute_field_coverage()
        head_matches = matches.compute_head_matches()
        last_word_matches, last_word_suffix_matches, suffix_coverage = matches.compute_suffix_matches()
        trigram_cosines = _prune_below(query_vectors @ index.title_vectors, MIN_TRIGRAM_COSINE)
        top_matches = _weight_top_matches(trigram_cosines) + _weight_top_matches(bm25_scores)
        features: SparseFeatures = {
            "code_match": (matches.find_code_matches(), 20),
            "browsing_score": (self._compute_browsing_scores(requests, queries), 60),
            "unsold_coverage": (sparse.scale_rows(field_coverage, is_unsold), 0),
            "text.bm25": (bm25_scores, 60),
            "text.trigram_cosine": (trigram_cosines, 50),
            "text.word_coverage": (matches.compute_coverage(), 20),
            "text.field_coverage": (field_coverage, 20),
            "text.head_match": (head_matches, 0),
            "named_coverage": (head_matches.multiply(field_coverage).tocsr(), 30),
            "text.semantic_similarity": (self._compute_similarities(requests, queries, field_coverage), 20),
            "text.trigram_coverage": (sparse.normalize_l1(trigram_weights) @ index.trigram_postings, 0),
            "text.last_word_match": (last_word_matches, 0),
            "text.last_word_suffix_match": (last_word_suffix_matches, 0),
            "text.suffix_coverage": (suffix_coverage, 0),
            "text.bigram_matches": (matches.count_phrase_matches(), 10),
            "text.subword_coverage": (sparse.normalize_l1(subword_weights) @ index.subword_postings, 10),
            "text.number_matches": (numbers @ index.subword_postings, 0),
            "text.top_match_neighbors": (top_matches @ index.neighbors, 10),
        }
        if index.clicks.counts.nnz:
            features |= self._compute_click_features(requests, query_vectors, matches)
        return features

    def add_candidate_features(self, candidates: CandidateFeatures) -> None:
        """Add the query-level and the product-level features to `candidates`."""
        queries = candidates.requests.source_indices
        rows = candidates.rows
        candidates.add_feature("text.query_length", np.array([len(query.split()) for query in queries])[rows])
        candidates.add_feature("text.has_number", np.array([any(map(str.isdigit, query)) for query in queries])[rows])
        click_totals = np.bincount(rows, candidates["counts.same_query_clicks"])
        candidates.add_feature("counts.query_click_count", click_totals[rows])
        candidates.add_feature("text.document_length", self.index.document_lengths[candidates.targets])
        full_match_counts = np.bincount(rows, candidates["text.word_coverage"] > relevance.FULL_COVERAGE)
        candidates.add_feature("text.full_matches", full_match_counts[rows])
        # This feature retrieves no candidates, so it has no relative column yet.
        candidates.add_feature("text.trigram_coverage", candidates["text.trigram_coverage"], with_relative=True)
        for name, values in self.index.popularity.items():
            candidates.add_feature(name, values[candidates.targets], with_relative=True)
        is_accessory = relevance.find_accessories(
            candidates, self.index.text.is_accessory[candidates.targets], self.index.prices[candidates.targets]
        )
        candidates.add_feature("text.is_accessory", is_accessory)
        candidates.add_feature("text.relevance", relevance.compute_relevance(candidates), with_relative=True)
        candidates.is_supplied = candidates["code_match"] > 0  # an exact SKU is first, whatever the model

    def compute_heuristic_scores(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return the noisy-or of the SKU, text and click scores of `candidates`."""
        is_browsing = candidates["browsing_score"] > 0
        text_score = TEXT_WEIGHT * candidates["text.relevance"] + BROWSING_RELEVANCE * is_browsing
        popularity = np.maximum(candidates["recency.long_term/relative"], candidates["popularity.purchases/relative"])
        same_query_score = (
            SAME_QUERY_WEIGHT * candidates["counts.same_query_share"]
            + SAME_QUERY_WEIGHT * candidates["recency.same_query_long_term"]
        )
        similar_query_shares = candidates["counts.similar_query_share"]
        scores = combine_noisy_or(
            candidates["code_match"],
            text_score * (TEXT_BASE_WEIGHT + TEXT_POPULARITY_WEIGHT * np.sqrt(popularity)),
            same_query_score,
            SIMILAR_QUERY_WEIGHT * similar_query_shares / (candidates.compute_request_max(similar_query_shares) + 1),
            WORD_CLICK_WEIGHT * candidates["counts.word_click_share"],
            CLICKED_NEIGHBOR_WEIGHT * candidates["paths.clicked_neighbors"],
        )
        # Unless some candidate is a match, the query is nonsense to this shop, and has no results.
        is_match = relevance.find_text_matches(candidates) | is_browsing | (candidates["code_match"] > 0)
        is_match |= (candidates["counts.word_click_share"] > 0) | (similar_query_shares >= MIN_SIMILAR_QUERY_SHARE)
        return np.asarray(scores * candidates.compute_request_max(is_match))

    def explain_candidates(self, candidates: CandidateFeatures, indices: np.ndarray) -> np.ndarray:
        """Return the reason for each of the `candidates` at `indices`."""
        click_counts = candidates["counts.same_query_clicks"][indices]
        shopper_texts = format_integers(click_counts) + np.where(click_counts == 1, " shopper", " shoppers").astype(
            object
        )
        coverage = candidates["text.word_coverage"][indices]
        related_clicks = (
            candidates["counts.similar_query_share"][indices] + candidates["counts.word_click_share"][indices]
        )
        return select_reasons(
            (candidates["code_match"][indices] > 0, "its SKU or id is the query"),
            (candidates["browsing_score"][indices] > 0, "its price is within the limit"),
            (click_counts > 0, shopper_texts + " clicked it after this search"),
            (coverage > relevance.FULL_COVERAGE, "its page matches every word"),
            (related_clicks > 0, "clicked after similar searches"),
            (coverage > 0, "its page matches some of the words"),
            (candidates["text.semantic_similarity"][indices] > 0, "its page has a similar meaning"),
            (candidates["text.trigram_cosine"][indices] > 0, "its title is spelled similarly"),
            default="like the products that match",
        )

    def _compute_browsing_scores(self, requests: RequestBatch, queries: list[ExpandedQuery]) -> Matrix:
        """Return every product's popularity, plus 1, for each query that is only a price limit."""
        pairs = zip(requests.queries, queries, strict=True)
        is_browsing = np.array([typed.has_price_limit and not expanded.terms for typed, expanded in pairs])
        if not is_browsing.any():
            return sparse.build_empty(*requests.excluded_pairs.shape)
        popularity = Matrix(self.index.popularity["popularity.purchases"][None] + 1, dtype=np.float32)
        return sparse.encode_one_hot(np.where(is_browsing, 0, -1), 1) @ popularity

    def _compute_similarities(self, requests: RequestBatch, queries: list[ExpandedQuery], coverage: Matrix) -> Matrix:
        """Return the semantic similarities of the queries that their words do not settle, and that are not nonsense."""
        semantic = self.index.semantic
        if semantic is None:
            return sparse.build_empty(*coverage.shape)
        best_coverages = coverage.max(1).toarray()[:, 0]
        texts = []
        for typed, query, best_coverage in zip(requests.queries, queries, best_coverages, strict=True):
            is_settled = query.code_row >= 0 or (best_coverage >= MIN_LITERAL_COVERAGE and not query.unknown_words)
            is_needed = not is_settled and (
                best_coverage > 0 or query.names_type or all(map(semantic.is_plausible_word, query.unknown_words))
            )
            texts.append(typed.text if is_needed else "")
        return semantic.compute_similarities(texts)

    def _compute_click_features(
        self, requests: RequestBatch, query_vectors: Matrix, matches: TextMatches
    ) -> SparseFeatures:
        index, clicks = self.index, self.index.clicks
        query_indices = self._logged_queries.get_indexer(pd.Index(requests.source_indices, object))
        # The log has no symbols, so the clicks after "c" say nothing of "c++".
        query_indices[[has_symbol_word(query.text) for query in requests.queries]] = -1
        same_query = sparse.encode_one_hot(query_indices, len(self._logged_queries))
        query_cosines = sparse.matmul_top_k(query_vectors, index.query_vectors, SIMILAR_QUERY_COUNT)
        query_cosines = _prune_below(query_cosines, MIN_QUERY_COSINE)
        nearest_weights = query_cosines.power(8)
        similar_shares = query_cosines.power(4) @ clicks.shares
        similar_short_term = sparse.normalize_l1(query_cosines.power(6) @ clicks.short_term_counts, smoothing=0.1)
        nearest_shares = sparse.normalize_l1(nearest_weights @ clicks.sqrt_long_term_counts, smoothing=0.05)
        long_term_counts = same_query @ clicks.long_term_counts
        short_term_counts = same_query @ clicks.short_term_counts
        pooled_counts = long_term_counts + SIMILAR_QUERY_POOL_WEIGHT * nearest_shares
        word_shares = sparse.normalize_l1(matches.expansions @ index.word_clicks, smoothing=1)
        return {
            "counts.same_query_share": (same_query @ clicks.shares, 30),
            "counts.same_query_clicks": (same_query @ clicks.counts, 0),
            "recency.same_query_long_term": (sparse.normalize_l1(long_term_counts, smoothing=0.1), 5),
            "recency.same_query_short_term": (sparse.normalize_l1(short_term_counts, smoothing=0.5), 0),
            "recency.similar_query_short_term": (similar_short_term, 5),
            "counts.pooled_share": (sparse.normalize_l1(pooled_counts), 5),
            "counts.similar_query_share": (similar_shares, 20),
            "counts.similar_query_clicks": (nearest_weights @ clicks.long_term_counts, 5),
            "counts.word_click_share": (matches.term_shares @ word_shares, 15),
            "counts.query_profile_cosine": (_prune_below(query_vectors @ index.query_profiles, MIN_TRIGRAM_COSINE), 10),
            "paths.clicked_neighbors": (similar_shares @ index.neighbors, 15),
        }


def _weight_top_matches(scores: Matrix) -> Matrix:
    """Return normalized weights that are concentrated on the highest `scores` of each query."""
    return sparse.normalize_l1(sparse.keep_top_k(scores, FEEDBACK_DOCUMENT_COUNT).power(4))


def _prune_below(matrix: Matrix, threshold: float) -> Matrix:
    """Remove the entries below `threshold` in place, and return `matrix`."""
    matrix.data[matrix.data < threshold] = 0
    matrix.eliminate_zeros()
    return matrix
