"""Collect the candidate types of each product, with the evidence that its text gives for each."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import chain

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pkgraph.knowledge.classification.name_index import NameIndex, Weights
from pkgraph.knowledge.classification.phrases import CONJUNCTIONS, OPEN_HEAD_WEIGHT, PhraseReader, Reading
from pkgraph.knowledge.fit.vocabulary import load_terms, normalize_text
from pkgraph.knowledge.type_graph import TypeGraph
from pkgraph.text import strip_markup

# The evidence of a head noun in each field.
FIELD_WEIGHTS = {"title": 1.0, "category": 0.7, "parent_categories": 0.3, "tags": 0.42, "description": 0.45}

ANCESTOR_SUPPORT = 0.9  # "Jackets" supports a parka this much, relative to a jacket
GROUP_SUPPORT = 0.5  # "Camping" supports a tent
DESCENDANT_SUPPORT = 0.5  # "Parka" supports a jacket
TITLE_REFINEMENT_WEIGHT = 1.1  # "Shampoo for dogs" names dog shampoo
CATEGORY_REFINEMENT_WEIGHT = 0.9  # and so does "Shampoo" in "Dogs"
UNREFINED_FACTOR = 0.7  # for the other types of a title that has a refinement
TITLE_CONFLICT_PENALTY = 0.4  # for the types that a decisive title does not support
MIN_DECISIVE_WEIGHT = 0.6  # a title is decisive in proportion to how far its best name exceeds this
MIN_TITLE_SUPPORT = 0.38  # just above that of a modifier
MIN_LIST_LENGTH = 3  # a category with this many names lists them, and has no head noun
LIST_ENTRY_WEIGHT = 0.6
LATER_SENTENCE_FACTOR = 0.5
MAX_TITLE_LENGTH = 200  # characters
MAX_MARKUP_LENGTH = 1_000
MAX_DESCRIPTION_LENGTH = 200  # a description names its product at the start
MAX_TAG_COUNT = 20

_LEVEL_SEPARATOR_PATTERN = re.compile(r"\s[>/-]\s")
_PAIR_PATTERN = re.compile(rf"(\w+) (?:{'|'.join(map(re.escape, sorted(CONJUNCTIONS)))}) (\w+)", re.I)
_SENTENCE_END_PATTERN = re.compile(r"[.!?\n]\s")
_PREDICATE_PATTERN = re.compile(rf"\b(?:{'|'.join(sorted(load_terms('phrase', 'predicate')))})\b.*", re.I | re.S)


class CatalogEvidence:
    """The types that each field of each product names.

    Args:
        catalog: The columns of `CatalogKnowledge.catalog`.
        graph: The types.
        language: The code of the catalog's language.

    Attributes:
        titles: The title of each product, without markup and a leading brand.
    """

    def __init__(self, catalog: pd.DataFrame, graph: TypeGraph, language: str) -> None:
        self._graph = graph
        self._is_group = graph.types["is_group"].to_numpy()
        self._names = NameIndex(graph, language)
        self._read_text = cache(PhraseReader(graph, self._names, language).read_text)
        self._is_list = cache(self._check_list)
        self._synonyms = self._index_synonyms(language)
        texts = catalog[["title", "brand", "category", "description"]].astype("str").fillna("")
        titles = texts["title"].mask(texts["title"] == "", catalog["id"])  # a till names its products by title
        self.titles = list(map(_clean_title, titles.tolist(), texts["brand"].tolist()))
        categories = texts["category"].tolist()
        read_category = cache(self._read_category)
        title_weights = [
            self._expand_title(self._read_text(title), read_category(category)[0])
            for title, category in zip(self.titles, categories, strict=True)
        ]
        descriptions = [  # most titles are decisive, and descriptions are the slowest field to read
            "" if list(weights.values()).count(1.0) == 1 else description
            for weights, description in zip(title_weights, texts["description"].tolist(), strict=True)
        ]
        labels = [
            (*tags[:MAX_TAG_COUNT], *paths[1:MAX_TAG_COUNT])
            for tags, paths in zip(catalog["tags"], catalog["categories"], strict=True)
        ]
        field_rows: dict[str, Sequence[Weights]] = {
            "title": title_weights,
            "category": [read_category(category)[0].weights for category in categories],
            "parent_categories": [read_category(category)[1] for category in categories],
            "tags": list(map(cache(self._read_labels), labels)),
            "description": list(map(cache(self._read_description), descriptions)),
        }
        self._weights = {name: self._build_matrix(rows) for name, rows in field_rows.items()}
        self._is_in_list = np.fromiter(map(self._is_list, categories), bool)
        max_weights = np.array(
            [
                1 if reading.is_accessory else max(reading.weights.values(), default=0)
                for reading in map(self._read_text, self.titles)
            ]
        )
        self._title_certainties = np.interp(max_weights, (MIN_DECISIVE_WEIGHT, 1), (0, 1))

    def list_named_types(self) -> pd.DataFrame:
        """Return `product_index` and `type_index` for each type, other than a group, that a product's text names.

        A category that lists several kinds proposes none of them. It only supports what another field names.
        """
        matrices = self._weights | {"category": self._weights["category"].multiply(~self._is_in_list[:, None])}
        products, types = reduce(operator.add, (matrix > 0 for matrix in matrices.values())).nonzero()
        return pd.DataFrame({"product_index": products, "type_index": types}, dtype="int64")[~self._is_group[types]]

    def compute_evidence(self, products: np.ndarray, types: np.ndarray) -> np.ndarray:
        """Return the evidence that each of `products` has the type in `types`: the sum of its fields' support."""
        supports = {name: self._compute_support(matrix, products, types) for name, matrix in self._weights.items()}
        evidence = sum(FIELD_WEIGHTS[name] * support for name, support in supports.items())
        title_weights = self.get_title_weights(products, types)
        conflicts = self._title_certainties[products] * (supports["title"] < MIN_TITLE_SUPPORT)
        return np.asarray(evidence + title_weights.clip(max=0) - TITLE_CONFLICT_PENALTY * conflicts)

    def get_title_weights(self, products: np.ndarray, types: np.ndarray) -> np.ndarray:
        """Return the weight with which the title of each of `products` names the type in `types`, or 0."""
        return _get_entries(self._weights["title"], products, types)

    def find_title_conflicts(self, products: np.ndarray, types: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs whose product's title names types, of which none supports the one in `types`."""
        titles = self._weights["title"]
        names_type = (titles > 0).getnnz(1)[products] > 0
        return np.asarray(names_type & (self._compute_support(titles, products, types) < MIN_TITLE_SUPPORT))

    def find_category_conflicts(self, products: np.ndarray, types: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs whose product's category names only departments other than the type's."""
        departments = self._graph.departments
        named_types = (self._weights["category"] > 0) + (self._weights["parent_categories"] > 0)
        type_departments = sp.csr_matrix(
            (np.ones(len(departments)), (np.arange(len(departments)), departments)), (len(departments),) * 2
        )
        named_departments = named_types @ type_departments
        is_named = _get_entries(named_departments, products, departments[types]) > 0
        return np.asarray((named_departments.getnnz(1) > 0)[products] & ~is_named)

    def _compute_support(self, weights: sp.csr_matrix, products: np.ndarray, types: np.ndarray) -> np.ndarray:
        """Return the strongest support for each pair from the type itself, an ancestor or a descendant in `weights`."""
        support = _get_entries(weights, products, types).clip(0)
        named = weights.tocoo()
        for ancestors in self._graph.ancestor_levels:
            rows = np.flatnonzero(ancestors[types] >= 0)
            row_ancestors = ancestors[types[rows]]
            factors = np.where(self._is_group[row_ancestors], GROUP_SUPPORT, ANCESTOR_SUPPORT)
            support[rows] = np.maximum(support[rows], factors * _get_entries(weights, products[rows], row_ancestors))
        parents = self._graph.types["parent"].to_numpy()[named.col]
        is_kind = (parents >= 0) & ~self._is_group[parents] & (named.data > 0)
        children = sp.csr_matrix((named.data[is_kind], (named.row[is_kind], parents[is_kind])), weights.shape)
        return np.asarray(np.maximum(support, DESCENDANT_SUPPORT * _get_entries(children, products, types).clip(max=1)))

    def _expand_title(self, title: Reading, category: Reading) -> Weights:
        """Return the weights of `title`, with its refinements and the other types whose names have its head noun."""
        expanded = self._refine_heads(title, category)
        for noun, weight in title.head_nouns.items():
            expanded.add_types(self._names.find_unlisted_types(noun), weight)
        return expanded.weights

    def _refine_heads(self, title: Reading, category: Reading) -> Reading:
        """Return the weights of `title`, with the types whose names its head noun forms with other words."""
        refined = Reading()
        unrefined_factor = 1.0
        for noun, weight in title.head_nouns.items():
            synonyms = (self._synonyms.get(index, ()) for index, own in title.weights.items() if own < OPEN_HEAD_WEIGHT)
            title_words = title.context_words.union(*synonyms) - {self._names.get_singular(noun)}
            if type_indices := self._names.find_refinements(noun, title_words | category.context_words):
                title_indices = self._names.find_refinements(noun, title_words)
                refined.add_types(dict.fromkeys(type_indices, CATEGORY_REFINEMENT_WEIGHT), weight)
                refined.add_types(dict.fromkeys(title_indices, TITLE_REFINEMENT_WEIGHT), weight)
                if title_indices and weight >= OPEN_HEAD_WEIGHT:
                    unrefined_factor = UNREFINED_FACTOR
        refined.add_types(title.weights, unrefined_factor)
        return refined

    def _read_category(self, path: str) -> tuple[Reading, Weights]:
        """Return the reading of the last level of `path`, with the words of all levels, and the other levels' types."""
        *parents, leaf = map(self._read_text, _LEVEL_SEPARATOR_PATTERN.split(path))
        parent_words = set().union(*(parent.context_words for parent in parents))
        if self._is_list(path):
            reading = Reading(dict.fromkeys(leaf.weights, LIST_ENTRY_WEIGHT), context_words=parent_words)
        else:
            weights = self._refine_heads(self._drop_foreign_types(leaf), Reading(context_words=parent_words)).weights
            reading = Reading(weights, context_words=parent_words | leaf.context_words)
        return reading, _merge_readings((parent, 1.0) for parent in parents)

    def _check_list(self, path: str) -> bool:
        """Return whether the last level of `path` lists several kinds of products, as "Tea & Coffee" does."""
        level = _LEVEL_SEPARATOR_PATTERN.split(path)[-1].strip()
        if match := _PAIR_PATTERN.fullmatch(level):
            first_kinds, second_kinds = (
                self._graph.kinds[list(self._read_text(word).weights)] for word in match.groups()
            )
            return set(first_kinds).isdisjoint(second_kinds)
        return self._read_text(level).name_count >= MIN_LIST_LENGTH

    def _drop_foreign_types(self, level: Reading) -> Reading:
        """Return `level` without the other meanings of a department's name: "Toys" means no dog toy."""
        departments = self._graph.departments
        named_departments = {
            index for index, weight in level.weights.items() if departments[index] == index and weight == 1
        }
        if level.name_count > 1 or not named_departments:
            return level
        return replace(
            level,
            weights={
                index: weight for index, weight in level.weights.items() if departments[index] in named_departments
            },
        )

    def _read_labels(self, labels: Sequence[str]) -> Weights:
        """Return the types in tags and secondary category paths."""
        return _merge_readings(
            (self._read_text(label.rpartition(">")[2]), 1.0) for label in labels if not self._is_list(label)
        )

    def _read_description(self, description: str) -> Weights:
        summary = strip_markup(description[:MAX_MARKUP_LENGTH]).strip()[:MAX_DESCRIPTION_LENGTH]
        subjects = [_PREDICATE_PATTERN.sub("", sentence) for sentence in _SENTENCE_END_PATTERN.split(summary)]
        return _merge_readings(
            (self._read_text(subject), LATER_SENTENCE_FACTOR if index else 1.0)
            for index, subject in enumerate(subjects)
        )

    def _index_synonyms(self, language: str) -> dict[int, frozenset[str]]:
        """Return the one-word names of each type, so that "iPad" implies "tablet"."""
        names = self._graph.names[self._graph.names["language"].isin(["en", language])]
        words: dict[int, list[str]] = {}
        for type_index, text in zip(names["type_index"].tolist(), names["text"].tolist(), strict=True):
            if text.isalpha():
                words.setdefault(type_index, []).append(normalize_text(text))
        return {type_index: self._names.get_singulars(synonyms) for type_index, synonyms in words.items()}

    def _build_matrix(self, rows: Sequence[Weights]) -> sp.csr_matrix:
        """Return the weights as a matrix [products, types]."""
        values = np.fromiter(chain.from_iterable(row.values() for row in rows), np.float64)
        columns = np.fromiter(chain.from_iterable(rows), np.int64)
        offsets = np.cumsum([0, *map(len, rows)])
        return sp.csr_matrix((values, columns, offsets), (len(rows), len(self._is_group))).sorted_indices()


def _clean_title(title: str, brand: str) -> str:
    """Return `title` without markup, and without a leading `brand`, which may be a type's name, as "Apple" is."""
    title = strip_markup(title[:MAX_TITLE_LENGTH])
    return title[len(brand) + 1 :] if brand and title.lower().startswith(f"{brand.lower()} ") else title


def _merge_readings(weighted_readings: Iterable[tuple[Reading, float]]) -> Weights:
    merged = Reading()
    for reading, factor in weighted_readings:
        merged.add_types(reading.weights, factor)
    return merged.weights


def _get_entries(matrix: sp.csr_matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)
