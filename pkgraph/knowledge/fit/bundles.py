"""Find the catalog products that a bundle contains."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby, takewhile

from pkgraph.knowledge.fit.product_texts import ProductTexts
from pkgraph.knowledge.fit.vocabulary import PUNCTUATION, SEPARATOR, load_terms, split_words

MAX_CONTENTS_LENGTH = 400  # characters of a description after "includes"

_SENTENCE_END_PATTERN = re.compile(r"[.!?](?:\s|<|$)|</[uo]l>")
_NUMBER_PATTERN = re.compile(r"\d+")
_MARKUP_PATTERN = re.compile(r"<[^<>]*>")


def find_bundle_parts(texts: ProductTexts) -> list[tuple[int, int]]:
    """Return the product indices of each bundle and each of its parts.

    A bundle's title lists its parts, as in "Argan shampoo + conditioner bundle", or its description does so after a
    word such as "includes". A part is never more expensive than its bundle.
    """
    nouns = load_terms("bundle", "noun")
    has_noun = cache(lambda path: not nouns.isdisjoint(split_words(path.rpartition(">")[2])))
    index = _PartIndex(texts)
    pairs: list[tuple[int, int]] = []
    rows = zip(texts.title_tokens, texts.get_strings("category"), texts.get_strings("description"), strict=True)
    for bundle, (tokens, category, description) in enumerate(rows):
        if not nouns.isdisjoint(tokens) or has_noun(category):
            separators = load_terms("bundle", "conjunction") | {"+", "&", ","}
            parts = set().union(*index.match_components(bundle, separators)) | index.match_contents(bundle, description)
        elif "+" in tokens:
            # "Vitamin C + Zinc" is one product, unless the catalog has each component.
            matches = index.match_components(bundle, frozenset("+"))
            parts = set().union(*matches) if all(matches) else set()
        else:
            continue
        pairs.extend((bundle, part) for part in sorted(parts))
    return pairs


def _split_components(tokens: Sequence[str], separators: frozenset[str]) -> list[list[str]]:
    """Split the clause of a title that has most `separators`, without the words after a marker such as "for"."""
    clauses = [list(clause) for is_separator, clause in groupby(tokens, SEPARATOR.__eq__) if not is_separator]
    clauses = [list(takewhile(lambda token: token not in load_terms("device", "marker"), clause)) for clause in clauses]
    longest_list = max(clauses, key=lambda clause: sum(token in separators for token in clause), default=[])
    if separators.intersection(longest_list) == {","} and load_terms("bundle", "noun").intersection(longest_list):
        return [longest_list]  # "Wipes, refill pack" is no list
    return [list(words) for is_separator, words in groupby(longest_list, separators.__contains__) if not is_separator]


class _PartIndex:
    """Look up the products whose title words all occur in a text."""

    def __init__(self, texts: ProductTexts) -> None:
        self._texts = texts
        self._skipped_words = PUNCTUATION.union(
            *(load_terms("bundle", label) for label in ("noun", "adjective", "conjunction")), ("the", "of", "de")
        )
        self._words = [self._select_words(tokens) for tokens in texts.title_tokens]
        counts = Counter(word for words in self._words for word in words)
        self._indices_by_rarest_word = defaultdict(list)
        for index, words in enumerate(self._words):
            if words:
                self._indices_by_rarest_word[min(words, key=counts.__getitem__)].append(index)

    def match_components(self, bundle: int, separators: frozenset[str]) -> list[set[int]]:
        """Return the products that match each component of the title of `bundle`, if it has several components."""
        components = _split_components(self._texts.title_tokens[bundle], separators)
        component_words = list(filter(None, map(self._select_words, components)))
        if len(component_words) < 2:
            return []
        numbers = set(_NUMBER_PATTERN.findall(self._texts.titles[bundle]))
        parts = [
            part
            for part in self._find_parts(bundle, self._words[bundle])
            # A title with as many components is a similar bundle.
            if len(_split_components(self._texts.title_tokens[part], separators - {","})) < len(component_words)
            and self._words[part] != self._words[bundle]
            and (not numbers or numbers.issuperset(_NUMBER_PATTERN.findall(self._texts.titles[part])))
        ]
        # A part has all words of one component, so a phone is no part of "Phone case + charger".
        return [{part for part in parts if words <= self._words[part]} for words in component_words]

    def match_contents(self, bundle: int, description: str) -> set[int]:
        """Return the products whose whole title, of several words, is in the contents that `description` lists."""
        match = _compile_contents_pattern().search(description)
        if not match:
            return set()
        sentence = _SENTENCE_END_PATTERN.split(description[match.end() :], maxsplit=1)[0]
        words = split_words(_MARKUP_PATTERN.sub(" ", sentence)[:MAX_CONTENTS_LENGTH])
        contents = self._join_words(words)
        return {
            part
            for part in self._find_parts(bundle, frozenset(words))
            if len(self._words[part]) > 1
            and (title := self._join_words(self._texts.title_tokens[part])) in contents
            and not any(f" {marker}{title}" in contents for marker in load_terms("device", "marker"))
        }

    def _select_words(self, tokens: Iterable[str]) -> frozenset[str]:
        return frozenset(tokens) - self._skipped_words

    def _join_words(self, tokens: Sequence[str]) -> str:
        return f" {' '.join(token for token in tokens if token not in self._skipped_words)} "

    def _find_parts(self, bundle: int, words: frozenset[str]) -> list[int]:
        prices = self._texts.prices
        max_price = prices[bundle] or float("inf")
        return [
            part
            for word in words
            for part in self._indices_by_rarest_word.get(word, ())
            if self._words[part] <= words and part != bundle and (prices[part] or 0) <= max_price
        ]


@cache
def _compile_contents_pattern() -> re.Pattern[str]:
    words = "|".join(sorted(load_terms("bundle", "contents")))
    return re.compile(rf"(?<!not )\b(?:{words}|enthält|composé)\b", re.IGNORECASE)
