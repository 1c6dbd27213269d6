"""The match of a batch of queries with a text index, as [queries, products] matrices."""

from collections.abc import Sequence

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.search.query_terms import ExpandedQuery, Term
from pkgraph.features.search.text_index import NORM_ORDER, TextIndex

BM25_K1 = 1.2
BM25_B = 0.6
MODIFIER_WEIGHT = 0.6  # a term that names the product, but is not the query's head noun
MIN_MATCH_WEIGHT = 0.35  # a weaker match does not count as a matched word


class TextMatches:
    """The matches of `queries` in `index`. A term's match has the weight of its best form in its best field.

    Attributes:
        expansions: [terms, rows] The weights of the rows of the postings, for the terms of all queries.
        weights: [terms, products] The weight of each term's match.
        term_shares: [queries, terms] Each term's share of its query's IDF.
    """

    def __init__(self, queries: Sequence[ExpandedQuery], index: TextIndex) -> None:
        self._queries = queries
        self._index = index
        self._terms = [term for query in queries for term in query.terms]
        self._membership = _build_membership([query.terms for query in queries])
        self.expansions = self._encode_terms(self._terms)
        self._powered_expansions = self.expansions.power(NORM_ORDER)
        self.weights = _take_root(self._powered_expansions @ index.field_postings)
        self._is_matched = sparse.replace_data(self.weights, self.weights.data >= MIN_MATCH_WEIGHT)
        product_counts = sparse.sum_axis(self._is_matched)
        # A term that matches nothing has no IDF, and lowers the coverage by a little.
        self._idf = np.where(product_counts > 0, np.log((self.weights.shape[1] + 1) / (product_counts + 0.5)), 1)
        self.term_shares = sparse.normalize_l1(sparse.scale_columns(self._membership, self._idf))

    def compute_coverage(self) -> Matrix:
        """Return the share of the query's IDF that the product matches in any field."""
        return self.term_shares @ self._is_matched

    def compute_field_coverage(self) -> Matrix:
        """Return the mean weight of the terms' matches. Rare terms count more, but less so than by their IDF."""
        return sparse.normalize_l1(sparse.scale_columns(self._membership, np.sqrt(1 + self._idf))) @ self.weights

    def compute_bm25(self, relative_lengths: np.ndarray) -> Matrix:
        """Return BM25 with the weights as term frequencies, given each product's length relative to the mean."""
        frequencies = self.weights.data
        length_norms = BM25_K1 * (1 - BM25_B + BM25_B * relative_lengths[self.weights.indices])
        saturated_weights = sparse.replace_data(
            self.weights, frequencies * (BM25_K1 + 1) / (frequencies + length_norms)
        )
        return sparse.scale_columns(self._membership, self._idf) @ saturated_weights

    def compute_head_matches(self) -> Matrix:
        """Return how well the query names what the product is."""
        term_weights = np.array([1 if term.is_head else MODIFIER_WEIGHT for term in self._terms], np.float32)
        selection = sparse.scale_columns(self._membership, term_weights**NORM_ORDER)
        return _take_root(selection @ self._powered_expansions @ self._index.head_postings)

    def compute_suffix_matches(self) -> tuple[Matrix, Matrix, Matrix]:
        """Return the last term's matches in any field and in the title's last words, and all terms' in those words."""
        is_last = np.diff(self._membership.indptr) > 0
        last_terms = sparse.encode_one_hot(np.where(is_last, self._membership.indptr[1:] - 1, -1), len(self._terms))
        suffix_matches = sparse.binarize_values(self.expansions @ self._index.suffix_postings)
        return last_terms @ self._is_matched, last_terms @ suffix_matches, self.term_shares @ suffix_matches

    def count_phrase_matches(self) -> Matrix:
        """Return the number of the query's pairs of adjacent words that are adjacent in a field."""
        phrases = [query.phrases for query in self._queries]
        expansions = self._encode_terms([phrase for query_phrases in phrases for phrase in query_phrases])
        return _build_membership(phrases) @ sparse.binarize_values(expansions @ self._index.field_postings)

    def find_code_matches(self) -> Matrix:
        """Return 1 for the products whose SKU or id is the whole query."""
        rows = np.array([query.code_row for query in self._queries])
        return sparse.encode_one_hot(rows, self._index.code_postings.shape[0]) @ self._index.code_postings

    def _encode_terms(self, terms: Sequence[Term]) -> Matrix:
        offsets = np.cumsum([0, *(len(term.weights) for term in terms)])
        rows = np.array([row for term in terms for row in term.weights], np.int32)
        weights = np.array([weight for term in terms for weight in term.weights.values()], np.float32)
        return Matrix((weights, rows, offsets), (len(terms), self._index.field_postings.shape[0]))


def _build_membership(groups: Sequence[Sequence[Term]]) -> Matrix:
    """Return the binary [groups, terms] matrix of the terms in each of `groups`."""
    offsets = np.cumsum([0, *map(len, groups)])
    return Matrix((np.ones(offsets[-1], np.float32), np.arange(offsets[-1]), offsets), (len(groups), offsets[-1]))


def _take_root(powered_weights: Matrix) -> Matrix:
    return sparse.replace_data(powered_weights, np.minimum(powered_weights.data, 1) ** (1 / NORM_ORDER))
