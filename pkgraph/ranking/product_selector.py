"""Resolution of the products that rules select by key, label, tag, title words or kept column."""

import difflib
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pkgraph.data.kept_columns import NUMBER_PATTERN, split_columns
from pkgraph.errors import InputError
from pkgraph.ingest.key_resolver import KeyResolver, normalize_name
from pkgraph.loaders.formats.raw_table import normalize_header
from pkgraph.loaders.vocabulary import normalize_word
from pkgraph.ranking.rules import SOURCE_KEYS, TARGET_KEYS, Rule
from pkgraph.ranking.term_index import TermIndex
from pkgraph.text import CATEGORY_SEPARATOR, list_path_prefixes, parse_category_paths, tokenize_text

MIN_MISSPELLING_SIMILARITY = 0.75
FORMER_LABEL_COLUMNS = {"brand": "former_brands", "category": "former_categories"}
TERM_COLUMNS = {"tag": "tags", "column": "kept_columns"}  # the product column that each of these keys reads
_LABEL_COLUMNS = ("category", "brand", "service")
_CATALOG_KEYS = tuple(key for key in (*TARGET_KEYS, *SOURCE_KEYS) if key != "service")


class RuleError(NamedTuple):
    """A value in a rule that matches nothing in the catalog."""

    is_fatal: bool
    error: InputError


class _Condition(NamedTuple):
    """The alternative `values` of one attribute. `column` is the name of a kept column, if `attribute` is "column"."""

    key: str
    attribute: str
    values: list[str]
    column: str = ""


class ProductSelector:
    """Finds the products that the keys of a rule select.

    Args:
        products: The columns `id`, `title`, `brand`, `category`, `service`, FORMER_LABEL_COLUMNS and TERM_COLUMNS.
        keys: The resolver of product ids, aliases, SKUs and titles.
    """

    def __init__(self, products: pd.DataFrame, keys: KeyResolver) -> None:
        self.ids = pd.Index(products["id"], dtype=object)
        self._products = products
        self._keys = keys
        self._mask_cache: dict[tuple[str, tuple[str, ...]], np.ndarray] = {}

    def match_products(self, rule: Rule, rule_keys: tuple[str, ...]) -> np.ndarray:
        """Return a mask of the products that match every one of `rule_keys` that the rule has.

        Args:
            rule: The rule whose values are matched.
            rule_keys: SOURCE_KEYS or TARGET_KEYS.
        """
        cache_key = (repr(rule), rule_keys)
        if cache_key not in self._mask_cache:
            mask = np.ones(len(self.ids), bool)
            for condition in _iter_conditions(rule, rule_keys):
                key_mask = np.zeros(len(self.ids), bool)
                for value in condition.values:
                    key_mask[self.find_products(condition.attribute, value, condition.column)] = True
                mask &= key_mask
            self._mask_cache[cache_key] = mask
        return self._mask_cache[cache_key]

    def find_products(self, attribute: str, value: str, column: str = "") -> np.ndarray:
        """Return the indices of the products that one value of a rule names.

        Args:
            attribute: One of TARGET_KEYS.
            value: A product key, a label, or words that a title must all have. A category is a path or any consecutive
                levels of one, and includes its descendants.
            column: The name of the kept column, if `attribute` is "column".
        """
        if attribute == "product":
            indices = self.ids.get_indexer([self._keys.resolve_key(value)])
            return np.asarray(indices[indices >= 0])
        if attribute == "tag":
            return self._tag_index.find_products(value)
        if attribute == "column":
            return self._get_column_index(column).find_products(value)
        if attribute == "title_words":
            word_matches = [self._word_index.find_products(word) for word in tokenize_text(value)]
            return reduce(np.intersect1d, word_matches) if word_matches else np.zeros(0, np.int64)
        label = _normalize_label(attribute, value)
        codes, product_labels = self._encoded_labels[attribute]
        # The appended False is the entry of code -1, a product with no label.
        is_match = np.array([*(_is_label_match(attribute, label, text) for text in product_labels), False])[codes]
        if attribute in FORMER_LABEL_COLUMNS:
            is_match |= self._match_renamed_label(attribute, label, has_current_match=bool(is_match.any()))
        return np.flatnonzero(is_match)

    def find_rule_errors(self, rule: Rule) -> Iterator[RuleError]:
        """Yield an error for each value of a rule that matches no product.

        An unknown label is not fatal, since its products may be loaded later. A likely misspelling in a block is
        fatal, since the products that it should block would be shown.

        Args:
            rule: The rule to check.
        """
        for condition in _iter_conditions(rule, _CATALOG_KEYS):
            for value in condition.values:
                if len(self.find_products(condition.attribute, value, condition.column)):
                    continue
                message, similar_label = self._describe_mismatch(condition, value)
                if similar_label:
                    message += f" Did you mean {similar_label!r}?"
                # Titles have so many words that most correctly spelled words resemble one of them.
                is_misspelled = bool(similar_label) and condition.attribute != "title_words"
                is_fatal = condition.attribute == "product" or (is_misspelled and rule.action == "block")
                yield RuleError(is_fatal, rule.build_error(condition.key, message))

    def _describe_mismatch(self, condition: _Condition, value: str) -> tuple[str, str | None]:
        """Return the message for a `value` that matches no product, and the label that it may be a misspelling of."""
        attribute, column = condition.attribute, condition.column
        if attribute == "product":
            if self._keys.find_candidates(value):
                return f"{value!r} fits several products, so give an id.", None
            return f"no product is named {value!r}.", None
        if attribute == "title_words":
            words = tokenize_text(value)
            corrected_words = [_find_similar_label(word, self._word_index.terms) or word for word in words]
            return f"no title has the words {value!r}.", " ".join(corrected_words) if corrected_words != words else None
        if attribute == "column":
            if terms := self._get_column_index(column).terms:
                return f"no product has {value!r} in the column {column!r}.", _find_similar_label(value, terms)
            message = f"no column named {column!r} is kept. Load the catalog with --keep-column."
            return message, _find_similar_label(column, self._column_indices)
        return f"no {attribute} is named {value!r}.", _find_similar_label(value, self._list_labels(attribute))

    def _match_renamed_label(self, attribute: str, label: str, has_current_match: bool) -> np.ndarray:
        """Match the products that had `label`, and every label of whose products they are at least half."""
        codes, product_labels = self._encoded_labels[attribute]
        former_labels = self._products[FORMER_LABEL_COLUMNS[attribute]].explode().dropna()
        matching_labels = [
            text
            for text in former_labels.unique()
            if _is_label_match(attribute, label, _normalize_label(attribute, text))
        ]
        had_label = np.isin(np.arange(len(codes)), former_labels.index[former_labels.isin(matching_labels)])
        if has_current_match:
            is_respelling = np.array([*(label.strip(CATEGORY_SEPARATOR) in text for text in product_labels), False])
            had_label &= is_respelling[codes]
        is_successor = np.bincount(codes + 1, had_label) >= np.maximum(np.bincount(codes + 1) / 2, 1)
        return np.asarray(had_label | (is_successor[codes + 1] & (codes >= 0)))

    def _list_labels(self, attribute: str) -> list[str]:
        if attribute == "tag":
            return self._tag_index.terms
        labels = self._products[attribute].dropna().unique()
        if attribute != "category":
            return list(labels)
        paths = {
            prefix for cell in labels for path in parse_category_paths(cell) for prefix in list_path_prefixes(path)
        }
        return sorted(paths | {path.rpartition(CATEGORY_SEPARATOR)[2] for path in paths})

    def _get_column_index(self, column: str) -> TermIndex:
        """Return the index of the kept column that has the header `column`. It is empty if there is none."""
        for name, term_index in self._column_indices.items():
            if normalize_header(name) == normalize_header(column):
                return term_index
        return TermIndex([])

    def _iter_cells(self, column: str) -> Iterator[tuple[int, Any]]:
        """Yield the product index and the value of each cell of `column` that is not null."""
        cells = self._products[column].reset_index(drop=True).dropna()
        return zip(cells.index.tolist(), cells.tolist(), strict=True)

    @cached_property
    def _tag_index(self) -> TermIndex:
        return TermIndex((index, tag) for index, tags in self._iter_cells(TERM_COLUMNS["tag"]) for tag in tags)

    @cached_property
    def _word_index(self) -> TermIndex:
        return TermIndex((index, word) for index, title in self._iter_cells("title") for word in tokenize_text(title))

    @cached_property
    def _column_indices(self) -> dict[str, TermIndex]:
        columns = split_columns(self._iter_cells(TERM_COLUMNS["column"]))
        return {name: TermIndex(cells.items()) for name, cells in columns.items()}

    @cached_property
    def _encoded_labels(self) -> dict[str, tuple[np.ndarray, list[str]]]:
        """For each label column, the code of each product and the normalized label of each code."""
        encoded_labels = {}
        for column in _LABEL_COLUMNS:
            codes, labels = pd.factorize(self._products[column])
            encoded_labels[column] = (codes, [_normalize_label(column, label) for label in labels])
        return encoded_labels


def _iter_conditions(rule: Rule, rule_keys: tuple[str, ...]) -> Iterator[_Condition]:
    """Yield the conditions of those `rule_keys` that the rule has. Each kept column is a condition of its own."""
    for key in (key for key in rule.values if key in rule_keys):
        attribute = key.removeprefix("on_")
        values_by_column = rule.values[key] if attribute == "column" else {"": rule.values[key]}
        for column, values in values_by_column.items():
            yield _Condition(key, attribute, values, column)


def _find_similar_label(value: str, labels: Iterable[str]) -> str | None:
    """Return the label that `value` is likely a misspelling of, or None. A number is never one."""
    if NUMBER_PATTERN.fullmatch(value):
        return None
    labels_by_name = {normalize_name(label): label for label in labels}
    query = normalize_name(value)
    similar_names = difflib.get_close_matches(query, labels_by_name, 1, MIN_MISSPELLING_SIMILARITY)
    similar_names += [name for name in labels_by_name if f"{query} ".startswith(f"{name} ")]
    return labels_by_name[similar_names[0]] if similar_names else None


def _normalize_label(attribute: str, cell: str) -> str:
    if attribute != "category":
        return normalize_word(cell)
    paths = parse_category_paths(cell.replace("/", " / "))
    return "|".join(f"{CATEGORY_SEPARATOR}{normalize_name(path)}{CATEGORY_SEPARATOR}" for path in paths)


def _is_label_match(attribute: str, label: str, product_label: str) -> bool:
    if attribute != "category":
        return label == product_label
    # A platform's category name that contains ">" is stored as one level, with "/" in its place.
    single_level = label.strip(CATEGORY_SEPARATOR).replace(CATEGORY_SEPARATOR, " / ")
    return label in product_label or f"{CATEGORY_SEPARATOR}{single_level}{CATEGORY_SEPARATOR}" in product_label
