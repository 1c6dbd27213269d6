"""The catalog's tokens that can stand for one word of a query: inflections, compounds, corrections and conversions."""

from collections.abc import Callable

import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pkgraph.features.search import lexicon
from pkgraph.features.search.analyzer import Word
from pkgraph.features.search.text_index import TextIndex

# The weight of a form, relative to the word as typed.
INFLECTION_WEIGHT = 0.97
SYNONYM_WEIGHT = 0.95
CORRECTION_WEIGHT = 0.9
STEM_WEIGHT = 0.8
COMPOUND_END_WEIGHT = 0.8  # "coat" in "raincoat"
COMPLETION_WEIGHT = 0.75
COMPOUND_START_WEIGHT = 0.65  # "apfel" in "apfelsaft"
NUMBER_WEIGHT = 0.38  # the number of a quantity, with another unit or none

MIN_PART_LENGTH = 3  # characters of a prefix, and of each part of a compound
MIN_CORRECTED_WORD_LENGTH = 4
MIN_TWO_EDIT_WORD_LENGTH = 7
MAX_CORRECTION_CANDIDATES = 10
MAX_COMPLETIONS = 50

_UMLAUT_DIGRAPH_PATTERN = regex.compile(r"(?<=[aou])e")


def list_quantity_forms(quantity: Word) -> dict[str, float]:
    """Return the weight of each token that matches `quantity`: its conversions, and its number alone."""
    (number,) = quantity.pieces
    forms = {number: NUMBER_WEIGHT}
    unit = lexicon.UNITS[quantity.unit]
    if unit.dimension and regex.fullmatch(r"[0-9]+(\.[0-9]+)?", number):
        for symbol, other_unit in lexicon.UNITS.items():
            if other_unit.dimension == unit.dimension:
                forms[f"{float(number) * unit.size / other_unit.size:g}{symbol}"] = SYNONYM_WEIGHT
    return forms


class WordForms:
    """Finds the forms of a word in an index.

    Args:
        index: The catalog's text index.
        is_dictionary_word: Returns whether a word that the catalog lacks is spelled correctly, if that is known.
    """

    def __init__(self, index: TextIndex, is_dictionary_word: Callable[[str], bool] | None) -> None:
        self._index = index
        self._language = lexicon.get_language(index.language)
        self._is_dictionary_word = is_dictionary_word or (lambda word: False)

    def list_forms(self, word: str) -> dict[str, float]:
        """Return the weight of each token that would match `word`. The catalog need not have the token."""
        forms: dict[str, float] = {}
        if word.isalpha() and word not in self._language.stop_words:
            inflections = self._language.inflect_word(word)
            forms |= self._list_compounds([word, *inflections])
            forms |= dict.fromkeys(self._list_words_of_stem(word), STEM_WEIGHT)
            forms |= dict.fromkeys(inflections, INFLECTION_WEIGHT)
        return dict.fromkeys(lexicon.SYNONYMS.get(word, ()), SYNONYM_WEIGHT) | forms | {word: 1}

    def list_completions(self, fragment: str) -> dict[str, float]:
        """Return the weights of the shortest words that start with `fragment` or, if it is no word, end in it."""
        if len(fragment) < MIN_PART_LENGTH:
            return {}
        words = self._index.words.list_completions(fragment)
        if self._is_correctable(fragment):
            words += [word[::-1] for word in self._index.reversed_words.list_completions(fragment[::-1])]
        return dict.fromkeys(sorted(words, key=len)[:MAX_COMPLETIONS], COMPLETION_WEIGHT)

    def correct_word(self, word: str) -> tuple[list[str], float]:
        """Return the words that the unknown `word` stands for, and the confidence. It stays if nothing is near."""
        if not word.isalpha() or word in self._language.stop_words or word in lexicon.FILLER_WORDS:
            return [word], 1
        if self._index.type_names.find_types([word], self._language):
            return [word], 1
        is_correctable = self._is_correctable(word)
        if is_correctable and self._is_catalog_word(folded_word := _UMLAUT_DIGRAPH_PATTERN.sub("", word)):
            return [folded_word], 1
        if is_correctable and (nearest_word := self._find_nearest_word(word, 1)):
            return [nearest_word], CORRECTION_WEIGHT
        if parts := self._split_compound(word):
            return parts, CORRECTION_WEIGHT
        if (
            is_correctable
            and len(word) >= MIN_TWO_EDIT_WORD_LENGTH
            and (nearest_word := self._find_nearest_word(word, 2))
        ):
            return [nearest_word], CORRECTION_WEIGHT
        return [word], 1

    def _is_correctable(self, word: str) -> bool:
        return len(word) >= MIN_CORRECTED_WORD_LENGTH and not self._is_dictionary_word(word)

    def _is_catalog_word(self, word: str) -> bool:
        return any(form in self._index.words for form in (word, *self._language.inflect_word(word)))

    def _list_words_of_stem(self, word: str) -> list[str]:
        (stem,) = self._language.stem_words([word])
        if len(stem) < MIN_PART_LENGTH:
            return []
        # A stemmer may replace the last letter: "hoody" has the stem "hoodi".
        words = self._index.words.list_completions(stem[: max(len(stem) - 1, MIN_PART_LENGTH)])
        return [
            other
            for other, other_stem in zip(words, self._language.stem_words(words), strict=True)
            if other_stem == stem
        ]

    def _list_compounds(self, forms: list[str]) -> dict[str, float]:
        """Return the weights of the compounds that end in one of `forms` or, in some languages, start with one."""
        index, has_compounds = self._index, self._language.has_compounds
        compounds: dict[str, float] = {}
        for form in (form for form in forms if len(form) >= MIN_PART_LENGTH):
            if has_compounds:
                words = index.words.list_completions(form)
                compounds |= {word: COMPOUND_START_WEIGHT for word in words if len(word) - len(form) >= MIN_PART_LENGTH}
            for reversed_word in index.reversed_words.list_completions(form[::-1]):
                modifier = reversed_word[: len(form) - 1 : -1]
                if len(modifier) >= MIN_PART_LENGTH and (has_compounds or self._is_known_word(modifier)):
                    compounds[modifier + form] = COMPOUND_END_WEIGHT
        return compounds

    def _is_known_word(self, word: str) -> bool:
        return word in self._index.words or word in self._index.type_names.keys

    def _find_nearest_word(self, word: str, max_edits: int) -> str:
        """Return the most frequent catalog word within `max_edits` of `word` or of its plural or singular, or ""."""
        index = self._index
        matches = process.extract(
            word, index.words.tokens, scorer=OSA.distance, score_cutoff=max_edits + 1, limit=MAX_CORRECTION_CANDIDATES
        )
        words = [
            match
            for match, _, _ in matches
            if any(OSA.distance(word, form) <= max_edits for form in (match, *self._language.inflect_word(match)))
        ]
        return max(
            words,
            key=lambda match: (match[0] == word[0], index.count_products(index.tokens.find_token(match))),
            default="",
        )

    def _split_compound(self, word: str) -> list[str]:
        """Return the two catalog words that `word` consists of, the most even split first, or no words."""
        offsets = range(MIN_PART_LENGTH, len(word) - MIN_PART_LENGTH + 1)
        for offset in sorted(offsets, key=lambda offset: abs(2 * offset - len(word))):
            parts = [word[:offset], word[offset:]]
            if all(map(self._is_catalog_word, parts)):
                return parts
        return []
