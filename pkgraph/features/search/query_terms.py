"""The expansion of a query into terms, each with the index rows that can stand for it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise

from pkgraph.features.search import analyzer, lexicon
from pkgraph.features.search.analyzer import Word
from pkgraph.features.search.text_index import TextIndex, list_code_keys
from pkgraph.features.search.type_index import MAX_TYPE_NAME_WORDS
from pkgraph.features.search.word_forms import WordForms, list_quantity_forms

MAX_QUERY_LENGTH = 300  # characters
MAX_QUERY_WORDS = 16
MIN_PIECE_LENGTH = 3  # shorter pieces of an unknown word match by chance

# The weight of a match, relative to the word as typed.
TYPE_WEIGHT = 0.92
NESTED_TYPE_WEIGHT = 0.7  # a name within a longer one, such as "bag" in "saddle bag"
FALLBACK_TYPE_WEIGHT = 0.4  # a jacket for "raincoat", in a shop that has none
CHARACTER_WEIGHT = 0.4  # one ideograph of a pair
MIN_IDEOGRAPH = "\u3400"  # earlier characters are letters or kana, and so are those from MIN_HANGUL on
MIN_HANGUL = "\uac00"


@dataclass
class Term:
    """One word of a query.

    Attributes:
        text: The normalized word, with its spelling corrected.
        weights: The weight of each row of the postings that matches the term.
        is_head: Whether the word names the kind of product.
        confidence: The factor of all weights, which is below 1 for a corrected word.
    """

    text: str
    weights: dict[int, float] = field(default_factory=dict)
    is_head: bool = False
    confidence: float = 1

    def add_rows(self, rows: Iterable[int], weight: float) -> None:
        """Let each of `rows`, except -1, match the term with at least `weight`."""
        for row in rows:
            if row >= 0:
                self.weights[row] = max(self.weights.get(row, 0), weight * self.confidence)


@dataclass(frozen=True)
class ExpandedQuery:
    """A query in the terms of an index.

    Attributes:
        text: The normalized words, with their spelling as typed.
        terms: The words to match, without stop words.
        phrases: A term for each pair of adjacent words.
        code_row: The row of the SKU or id that the whole query is, or -1.
        unknown_words: The terms that no product's text matches, even after correction. They may name a type.
        names_type: Whether a term names a product type, which the shop may not sell.
        is_unsold: Whether all terms together name a type, of whose kind the shop has no product.
    """

    text: str
    terms: list[Term]
    phrases: list[Term]
    code_row: int
    unknown_words: list[str]
    names_type: bool
    is_unsold: bool


class QueryExpander:
    """Expands queries. It has no mutable state, so threads may share it.

    Args:
        index: The catalog's text index.
        is_dictionary_word: Returns whether a word that the catalog lacks is spelled correctly, if that is known.
    """

    def __init__(self, index: TextIndex, is_dictionary_word: Callable[[str], bool] | None) -> None:
        self._index = index
        self._language = lexicon.get_language(index.language)
        self._forms = WordForms(index, is_dictionary_word)

    def expand_query(self, query: str) -> ExpandedQuery:
        """Return the terms of `query`, which is the text as typed."""
        query = query[:MAX_QUERY_LENGTH]
        words = analyzer.analyze_text(query)[:MAX_QUERY_WORDS]
        terms = self._build_query_terms(words, analyzer.find_head_noun(query, self._language))
        phrases = self._join_adjacent_terms(terms)
        unknown_words = {term.text for term in terms if not self._has_products(term)}
        names_type = self._add_types(terms)
        terms = [term for term in terms if self._has_products(term) or term.text not in lexicon.FILLER_WORDS]
        # A query of stop words alone keeps them: "the" may be "thé".
        terms = [term for term in terms if term.text not in self._language.stop_words] or terms
        code_rows = map(self._index.codes.find_token, list_code_keys(query))
        return ExpandedQuery(
            text=" ".join(word.text for word in words),
            terms=terms,
            phrases=phrases,
            code_row=next((row for row in code_rows if row >= 0), -1),
            unknown_words=[term.text for term in terms if term.text in unknown_words],
            names_type=names_type,
            is_unsold=self._check_unsold(terms),
        )

    def _build_query_terms(self, words: list[Word], head: str) -> list[Term]:
        texts = [word.text for word in words]
        # A word that matches when joined to its neighbor, as in "tooth brush", is not misspelled.
        joined_texts = {text for pair in pairwise(texts) if self._find_joined_rows(pair) for text in pair}
        terms = []
        for word in words:
            word_terms = self._build_run_terms(word) if word.is_unsegmented else [self._build_term(word.text)]
            if word.unit:
                self._add_tokens(word_terms[0], list_quantity_forms(word))
            elif not (word.is_unsegmented or self._has_products(word_terms[0]) or word.text in joined_texts):
                word_terms = self._resolve_unknown_word(word)
            word_terms[-1].is_head = head == (word.pieces[-1] if word.is_unsegmented else word.text)
            terms += word_terms
        return terms

    def _build_term(self, text: str, confidence: float = 1) -> Term:
        term = Term(text, confidence=confidence)
        self._add_tokens(term, self._forms.list_forms(text))
        return term

    def _build_run_terms(self, word: Word) -> list[Term]:
        """Return a term for each pair of characters, or for the only character."""
        terms = [Term(text) for text in [left + right for left, right in pairwise(word.pieces)] or word.pieces]
        for term in terms:
            ideographs = [character for character in term.text if MIN_IDEOGRAPH <= character < MIN_HANGUL]
            self._add_tokens(term, dict.fromkeys(ideographs, CHARACTER_WEIGHT) | {term.text: 1})
        return terms

    def _resolve_unknown_word(self, word: Word) -> list[Term]:
        """Return the terms of a word that no product has in any form."""
        if len(word.pieces) > 1:
            terms = [self._build_term(piece) for piece in word.pieces]
            is_match = any(len(term.text) >= MIN_PIECE_LENGTH and self._has_products(term) for term in terms)
            return terms if is_match else [Term(word.text)]
        texts, confidence = self._forms.correct_word(word.text)
        terms = [self._build_term(text, confidence) for text in texts]
        if len(terms) == 1:
            # The word as typed may have clicks.
            self._add_tokens(terms[0], self._forms.list_completions(word.text) | {word.text: 1})
        return terms

    def _join_adjacent_terms(self, terms: list[Term]) -> list[Term]:
        """Let the joined form of each pair of `terms`, and of all, match its parts. Return the pairs as terms."""
        phrases = []
        for left, right in pairwise(terms):
            phrase = Term(analyzer.join_tokens(left.text, right.text))
            rows = self._find_joined_rows((left.text, right.text))
            for term in (left, right, phrase):
                term.add_rows(rows, 1)
            # Sizes with other units, or with none, still match as a pair of numbers: "2x4" and "2 in. x 4 in.".
            left_piece, right_piece = (
                analyzer.parse_word(left.text).pieces[-1],
                analyzer.parse_word(right.text).pieces[0],
            )
            phrase.add_rows(self._find_joined_rows((left_piece, right_piece)), 1)
            phrases.append(phrase)
        if len(phrases) > 1:
            rows = self._find_joined_rows([term.text for term in terms])
            for term in terms:
                term.add_rows(rows, 1)
        return phrases

    def _find_joined_rows(self, texts: Iterable[str]) -> list[int]:
        token = reduce(analyzer.join_tokens, texts)
        rows = map(self._index.tokens.find_token, (token, *self._language.inflect_word(token)))
        return [row for row in rows if self._index.count_products(row)]

    def _add_types(self, terms: list[Term]) -> bool:
        """Let each span of `terms` that names a product type match its products. Return whether any span does."""
        first_type_row = len(self._index.tokens.tokens)
        stop_words = self._language.stop_words
        named_spans: list[range] = []
        for length in range(MAX_TYPE_NAME_WORDS, 0, -1):
            for start in range(len(terms) - length + 1):
                span = range(start, start + length)
                texts = [terms[index].text for index in span]
                if length > 1 and (texts[0] in stop_words or texts[-1] in stop_words):
                    continue
                type_indices = self._index.type_names.find_types(texts, self._language)
                if not type_indices:
                    continue
                is_nested = any(span[0] in other and span[-1] in other for other in named_spans)
                named_spans.append(span)
                rows = [first_type_row + index for index in type_indices]
                fallbacks = self._index.type_names.fallbacks[type_indices]
                for index in span:
                    terms[index].add_rows((first_type_row + fallbacks[fallbacks >= 0]).tolist(), FALLBACK_TYPE_WEIGHT)
                    terms[index].add_rows(rows, NESTED_TYPE_WEIGHT if is_nested else TYPE_WEIGHT)
        return bool(named_spans)

    def _check_unsold(self, terms: list[Term]) -> bool:
        index = self._index
        if not 0 < len(terms) <= MAX_TYPE_NAME_WORDS:
            return False
        type_indices = index.type_names.find_types([term.text for term in terms], self._language)
        has_products = any(index.count_products(len(index.tokens.tokens) + type_index) for type_index in type_indices)
        return bool(type_indices) and not has_products and (index.type_names.fallbacks[type_indices] < 0).all().item()

    def _has_products(self, term: Term) -> bool:
        return any(map(self._index.count_products, term.weights))

    def _add_tokens(self, term: Term, token_weights: dict[str, float]) -> None:
        for token, weight in token_weights.items():
            term.add_rows([self._index.tokens.find_token(token)], weight)
