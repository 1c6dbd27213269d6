"""Find families: one article that is sold as several products, in other colors, designs, flavors, sizes or languages.

Two steps group the products, and each gives a product at most one group, so that no chain of similar titles forms:

1. Titles that are equal without their quantities and the variant terms of the vocabulary.
2. The groups of step 1 whose titles share a stem, which names the product, and differ in a few other words.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from pkgraph.knowledge.fit.audience import EDIBLE_DEPARTMENTS
from pkgraph.knowledge.fit.product_fit import ProductFit
from pkgraph.knowledge.fit.vocabulary import (
    MEASURE,
    PUNCTUATION,
    SEPARATOR,
    contains_cjk,
    load_terms,
    load_vocabulary,
    split_tokens,
    split_words,
)
from pkgraph.text import tokenize_text

MAX_DESIGN_WORD_COUNT = 3
MAX_DESIGN_COUNT = 60
MIN_UNPRICED_STEM_LENGTH = 3  # words
MIN_PRICE_SHARE = 0.5  # of the titles with a stem, for a group of under `MIN_EVIDENT_DESIGN_COUNT` designs
MIN_EVIDENT_DESIGN_COUNT = 4
MIN_DESCRIPTION_OVERLAP = 0.4  # the Jaccard index of the words
MAX_TITLE_REPETITIONS = 3  # beyond it, a title without options or tags is a generic label
MAX_COLOR_PRICE_RATIO = 2.0
CJK_WORD_LENGTH = 3  # characters

_Key = TypeVar("_Key", bound=Hashable)
_CHUNK_PATTERN = re.compile(r"\d[\d./]* [a-zA-Z]{1,3}\b|[^\s,()\[\]]+")  # a word, or a number with its unit
_DANGLING_PATTERN = re.compile(r"^\W+ |( (\W+|with|and|in|of|mit|de|con|avec))+$|:$", re.IGNORECASE)
_CODE_SUFFIX_PATTERN = re.compile(r"\b([a-z]+-?\d[a-z\d]*)-[a-z][a-z\d]{0,2}\b")  # the color in "BN5-R"


@dataclass(frozen=True)
class Families:
    """Hold the families of a catalog.

    Attributes:
        indices: The family of each product, or -1.
        names: The distinct name of each family.
    """

    indices: np.ndarray
    names: list[str]


class _Title(NamedTuple):
    """A title without its variant terms.

    Attributes:
        words: The remaining words.
        clause_ends: The indices in `words` that follow a separator or a comma.
        variant_labels: The kinds of the removed terms: "color", "size" or "flavor".
    """

    words: tuple[str, ...]
    clause_ends: frozenset[int]
    variant_labels: frozenset[str]


def find_families(fit: ProductFit) -> Families:
    """Return the families of the products of `fit`."""
    from scipy.sparse.csgraph import connected_components  # slow to import, and a search does not need it

    finder = _FamilyFinder(fit)
    variant_groups = finder.group_variants()
    translations = fit.read_attribute("translation_group").set_indices.tolist()
    groups = [
        *variant_groups,
        *finder.group_designs([group[0] for group in variant_groups]),
        *_group_by_key((key, index) for index, key in enumerate(translations) if key).values(),
    ]
    edges = np.array([(group[0], index) for group in groups for index in group[1:]], int).reshape(-1, 2)
    product_count = len(fit.texts)
    graph = sparse.coo_matrix((np.ones(len(edges), bool), tuple(edges.T)), shape=(product_count, product_count))
    _, components = connected_components(graph, directed=False)
    is_member = np.bincount(components)[components] > 1
    indices = np.full(product_count, -1, np.int32)
    indices[is_member] = pd.factorize(components[is_member])[0]
    titles = fit.texts.get_strings("title")
    members = _group_by_key((family, index) for index, family in enumerate(indices.tolist()) if family >= 0)
    names = [_build_name([titles[index] for index in group]) for group in members.values()]
    return Families(indices, _number_duplicates(names))


class _FamilyFinder:
    """Group products by their titles, within one brand, wearer and species."""

    def __init__(self, fit: ProductFit) -> None:
        self._texts = texts = fit.texts
        audiences = (fit.read_attribute(attribute).set_indices.tolist() for attribute in ("wearer", "species"))
        self._scopes = list(zip(texts.brands, *audiences, strict=True))
        self._categories = texts.get_strings("category")
        self._descriptions = texts.get_strings("description")
        tokens_by_title = dict(zip(texts.titles, texts.title_tokens, strict=True))
        parsed_titles = {title: _parse_title(title, tokens) for title, tokens in tokens_by_title.items()}
        self._titles = [parsed_titles[title] for title in texts.titles]
        # The types that each word names. A Romance name starts with its noun, and any other ends with it.
        self._types_by_noun: dict[str, set[int]] = defaultdict(set)
        for words, type_indices in texts.type_terms.items():
            for noun in {words[-1], words[0]} if {"de", "a", "para", "pour"} & set(words) else {words[-1]}:
                for spelling in (noun, f"{noun}s", f"{noun}es"):
                    self._types_by_noun[spelling] |= type_indices

    def group_variants(self) -> list[list[int]]:
        """Return the groups of products whose titles differ only in variant terms, including groups of one."""
        texts = self._texts
        title_counts = Counter(zip(texts.titles, self._scopes, strict=True))
        catalog_counts = Counter(texts.titles)
        category_words = {path: set(split_words(path.rpartition(">")[2])) for path in set(self._categories)}
        entries: list[tuple[Hashable, int]] = []
        for index, (words, _, labels) in enumerate(self._titles):
            is_generic = _count_words(words) < 2 or category_words[self._categories[index]].issuperset(words)
            is_repeated = title_counts[texts.titles[index], self._scopes[index]] > 1
            is_placeholder = catalog_counts[texts.titles[index]] > MAX_TITLE_REPETITIONS and not texts.labels[index]
            if not words or (is_repeated and (is_generic or is_placeholder or words in texts.type_terms)):
                continue
            key: tuple[Hashable, ...] = (self._scopes[index], tuple(sorted(words)))
            if is_generic or ("flavor" in labels and self._types_by_noun.keys().isdisjoint(words)):
                # The removed terms may be the product itself, as in "Black tea" or "Fresh organic lemon".
                key += (texts.type_indices[index], texts.prices[index] or -index)
            elif EDIBLE_DEPARTMENTS.intersection(texts.type_paths[index]):
                key += (texts.type_indices[index],)  # black beans are no variant of green beans
            entries.append((key, index))
        return [part for group in _group_by_key(entries).values() for part in self._split_by_price(group)]

    def _split_by_price(self, group: list[int]) -> Iterator[list[int]]:
        """Split `group` where the price rises by over `MAX_COLOR_PRICE_RATIO`, unless its titles state sizes."""
        prices = self._texts.prices
        if len(group) == 1 or any("size" in self._titles[index].variant_labels for index in group):
            yield group
            return
        part: list[int] = []
        for index in sorted(group, key=lambda index: prices[index] or np.inf):
            if part and (prices[index] or 0) > MAX_COLOR_PRICE_RATIO * (prices[part[0]] or np.inf):
                yield part
                part = []
            part.append(index)
        yield part

    def group_designs(self, product_indices: list[int]) -> Iterator[list[int]]:
        """Yield the groups of `product_indices` that share a stem, a type and a price. The largest are formed first."""
        texts = self._texts
        entries = []
        for index in product_indices:
            kind = texts.type_indices[index] if texts.type_paths[index] else self._categories[index]
            stems = {(kind, stem) for stem in self._list_stems(index)}
            # A design name may change the detected type, so after a separator the category suffices.
            words, clause_ends, _ = self._titles[index]
            stems.update(
                (self._categories[index], stem)
                for _, stem in list(stems)
                if len(stem) in clause_ends and self._types_by_noun.keys().isdisjoint(words[len(stem) :])
            )
            entries += [(((self._scopes[index], *stem), texts.prices[index]), index) for stem in stems]
        stem_counts = Counter(stem_key for (stem_key, _), _ in entries)
        groups = [
            (stem_key[2], group)
            for (stem_key, _), group in _group_by_key(entries).items()
            if 1 < len(group) <= MAX_DESIGN_COUNT
            and len(group) >= min(MIN_EVIDENT_DESIGN_COUNT, MIN_PRICE_SHARE * stem_counts[stem_key])
        ]
        grouped_indices: set[int] = set()
        for stem, group in sorted(groups, key=lambda item: (-len(item[1]), -len(item[0]), item)):
            remaining_indices = [index for index in group if index not in grouped_indices]
            if len(remaining_indices) > 1 and self._is_one_article(stem, remaining_indices):
                grouped_indices.update(remaining_indices)
                yield remaining_indices

    def _is_one_article(self, stem: tuple[str, ...], group: list[int]) -> bool:
        """Return whether a separator follows `stem` in a title of `group`, or else its descriptions are similar.

        "Erika Running Short" and "Artemis Running Short" are two articles if each has its own description.
        """
        titles = (self._titles[index] for index in group)
        if any(len(stem) in title.clause_ends and set(title.words[: len(stem)]) == set(stem) for title in titles):
            return True
        word_sets = filter(None, (set(tokenize_text(self._descriptions[index])) for index in group))
        overlaps = [len(first & second) / len(first | second) for first, second in pairwise(word_sets)]
        return not overlaps or mean(overlaps) >= MIN_DESCRIPTION_OVERLAP

    def _list_stems(self, index: int) -> set[tuple[str, ...]]:
        """Return the parts of a product's title that can name its family, each with sorted words."""
        words, clause_ends, labels = self._titles[index]
        has_price = self._texts.prices[index] is not None
        stems = {words} if has_price and labels and _count_words(words) > 1 else set()
        for design_length in range(1, min(MAX_DESIGN_WORD_COUNT + 1, len(words))):
            boundary = len(words) - design_length
            stem, design = words[:boundary], words[boundary:]
            if boundary in clause_ends:
                min_length = 1 if has_price else MIN_UNPRICED_STEM_LENGTH
                if _count_words(stem) >= min_length and self._is_design(index, stem, design, is_delimited=has_price):
                    stems.add(stem)
            # The design ends the title, starts it, or follows its first word.
            for start in {boundary, 0, 1} if has_price else ():
                stem, design = words[:start] + words[start + design_length :], words[start : start + design_length]
                if _count_words(stem) > 1 and self._is_design(index, stem, design, is_delimited=False):
                    stems.add(stem)
        return {tuple(sorted(stem)) for stem in stems}

    def _is_design(self, index: int, stem: tuple[str, ...], design: tuple[str, ...], is_delimited: bool) -> bool:
        """Return whether `stem` names the product, and `design` names neither a product nor a model."""
        if not all(map(str.isalpha, design)) or not load_terms("device", "modifier").isdisjoint(design):
            return False
        if not load_terms("accessory", "noun").isdisjoint(design) or not load_terms("bundle", "noun").isdisjoint(
            design
        ):
            return False
        type_index = self._texts.type_indices[index]
        if any(type_index in self._types_by_noun.get(word, ()) for word in stem):
            return True
        nouns = self._types_by_noun.keys()
        return nouns.isdisjoint(design) and (not nouns.isdisjoint(stem) or (is_delimited and _count_words(stem) > 1))


def _parse_title(title: str, tokens: list[str]) -> _Title:
    vocabulary = load_vocabulary("variant", "language")
    terms = list(vocabulary.find_terms(tokens))
    if terms and _CODE_SUFFIX_PATTERN.search(title):
        tokens = split_tokens(_CODE_SUFFIX_PATTERN.sub(r"\1", title))
        terms = list(vocabulary.find_terms(tokens))
    removed_indices = {index for start, end, _ in terms for index in range(start, end)}
    words: list[str] = []
    clause_ends = set()
    for index, token in enumerate(tokens):
        if token in (SEPARATOR, ","):
            clause_ends.add(len(words))
        elif token not in PUNCTUATION and token not in ("and", "in") and index not in removed_indices:
            words.append(token)
    labels = {label for _, _, label in terms} | ({"size"} if MEASURE in tokens else set())
    return _Title(tuple(words), frozenset(clause_ends), frozenset(labels))


def _count_words(words: tuple[str, ...]) -> int:
    """Return the number of `words`, where a run of Chinese or Japanese characters counts by its length."""
    if "".join(words).isascii():
        return len(words)
    return sum(-(-len(word) // CJK_WORD_LENGTH) if contains_cjk(word) else 1 for word in words)


def _group_by_key(entries: Iterable[tuple[_Key, int]]) -> dict[_Key, list[int]]:
    groups = defaultdict(list)
    for key, index in entries:
        groups[key].append(index)
    return groups


def _build_name(titles: list[str]) -> str:
    """Return the words of the shortest title that all `titles` have, or that title if they share none."""
    titles = sorted(set(titles), key=lambda title: (len(title), title))
    title_chunks = [_CHUNK_PATTERN.findall(title) for title in titles]
    common_chunks = set.intersection(*({chunk.casefold() for chunk in chunks} for chunks in title_chunks))
    name = _DANGLING_PATTERN.sub("", " ".join(chunk for chunk in title_chunks[0] if chunk.casefold() in common_chunks))
    return name if len(name) > 2 else titles[0]


def _number_duplicates(names: list[str]) -> list[str]:
    counts: Counter[str] = Counter()
    numbered_names = []
    for name in names:
        counts[name] += 1
        numbered_names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return numbered_names
