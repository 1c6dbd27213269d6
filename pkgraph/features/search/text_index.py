"""The inverted index of the catalog's text, product types and SKUs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.sparse import Matrix
from pkgraph.features.search import analyzer, lexicon
from pkgraph.features.search.analyzer import Word
from pkgraph.features.search.product_nouns import NounReader
from pkgraph.features.search.type_index import TypeNames, build_type_names, build_type_postings, find_accessory_types
from pkgraph.features.tokens import Vocabulary, fit_vocabulary
from pkgraph.ingest.derived.constants import MAX_PAGE_WORDS
from pkgraph.text import CATEGORY_SEPARATOR

# Weights are stored to this power, so that a sparse product sums them to nearly their maximum.
NORM_ORDER = 16

# The weight of a word in each field, relative to the title.
BRAND_WEIGHT = 0.9
CATEGORY_WEIGHT = 0.85
OPTION_WEIGHT = 0.8
PARENT_CATEGORY_WEIGHT = 0.75
TAG_WEIGHT = 0.7
SKU_WEIGHT = 0.7
TITLE_CLAUSE_WEIGHT = 0.65  # after "for" or "with"
DESCRIPTION_WEIGHT = 0.45
PIECE_WEIGHT = 0.9  # a factor, for the pieces of a word and for joined words

TITLE_SUFFIX_LENGTH = 3  # words; the end of a title usually names the product type
MIN_CODE_LENGTH = 5  # a shorter code may be a size or a model number
MIN_SKU_PART_LENGTH = 4
EXACT_CODE_PREFIX = "="

TokenWeights = dict[str, float]


@dataclass(frozen=True)
class TextIndex:
    """The text of a catalog. A postings matrix is [tokens + types, products], with weights to the power NORM_ORDER.

    Attributes:
        language: The code of the catalog's language.
        tokens: The words, their pieces, and the joined adjacent words.
        words: The alphabetic words, which a query's word may be completed or corrected to.
        reversed_words: The same words spelled backward, to find compounds by their end.
        type_names: The names of the product types.
        field_postings: The weight of the best field that has the token.
        head_postings: What the product is: the head nouns of its title and its category, and its type.
        suffix_postings: The last words of the title.
        codes: The keys of the SKUs and ids, from `list_code_keys`.
        code_postings: [codes, products] The products of each key.
        is_accessory: [products] Whether the title, the category or the type describes an accessory.
    """

    language: str
    tokens: Vocabulary
    words: Vocabulary
    reversed_words: Vocabulary
    type_names: TypeNames
    field_postings: Matrix
    head_postings: Matrix
    suffix_postings: Matrix
    codes: Vocabulary
    code_postings: Matrix
    is_accessory: np.ndarray

    def count_products(self, row: int) -> int:
        """Return the number of products that have the token or the type of `row`, or 0 if `row` is -1."""
        offsets = self.field_postings.indptr
        return int(offsets[row + 1] - offsets[row]) if row >= 0 else 0


def list_code_keys(code: str) -> list[str]:
    """Return the keys of a SKU, best first: as written but for case, and without its punctuation."""
    exact_key = EXACT_CODE_PREFIX + code.strip().casefold()
    bare_key = "".join(filter(str.isalnum, exact_key))
    is_short_number = bare_key.isdigit() and len(bare_key) < MIN_CODE_LENGTH  # the size "3/4" is not the SKU 34
    return [exact_key] if is_short_number else [exact_key, bare_key]


def build_text_index(dataset: Dataset, queries: Sequence[str]) -> TextIndex:
    """Index a catalog.

    Args:
        dataset: The catalog, and the words that supplied `describe` links add to it.
        queries: The normalized logged queries. Their words become tokens, with no postings unless a product has them.

    Returns:
        The index.
    """
    knowledge = dataset.knowledge
    catalog = knowledge.catalog.fillna({"title": "", "brand": "", "description": "", "category": ""})
    language = lexicon.get_language(knowledge.language)
    supplied_words = _list_supplied_words(dataset)
    analyze_label = cache(_analyze_label)  # brands, categories, tags and options repeat
    type_field_postings, type_head_postings = build_type_postings(knowledge)
    type_names, type_words = build_type_names(knowledge, type_field_postings.getnnz(1) > 0)
    product_types = type_head_postings.T.tolil().rows
    noun_reader = NounReader(language, type_names)

    fields, nouns, suffixes = [], [], []
    words: set[str] = set()
    for index, product in enumerate(catalog.itertuples()):
        title = analyzer.analyze_text(product.title)
        name = title[: _find_clause_start(title, language)]
        description = analyzer.analyze_text(product.description)[:MAX_PAGE_WORDS] if product.description else []
        weighted_tokens = [
            (_weight_tokens(name), 1.0),
            (_weight_tokens(title if len(name) < len(title) else []), TITLE_CLAUSE_WEIGHT),
            (_weight_tokens(description, joins_words=False), DESCRIPTION_WEIGHT),
            (dict.fromkeys(_list_sku_tokens(product.skus), 1.0), SKU_WEIGHT),
        ]
        words.update(piece for word in title + description for piece in word.pieces)
        for label, weight in _list_labels(product, supplied_words[index]):
            label_words, label_tokens = analyze_label(label)
            words.update(label_words)
            weighted_tokens.append((label_tokens, weight))
        fields.append(_merge_weights(weighted_tokens))
        nouns.append(noun_reader.read_nouns(product.title, name, product.category, product_types[index]))
        suffixes.append(_weight_tokens(title[-TITLE_SUFFIX_LENGTH:]))

    tokens = Vocabulary(sorted(set().union(*fields, *map(str.split, queries))))
    alphabetic_words = sorted(word for word in words | type_words if word.isalpha())
    type_head_postings = sparse.scale_columns(type_head_postings, np.array([entry.type_weight for entry in nouns]))
    codes, product_codes = fit_vocabulary(_list_product_codes(catalog, words))
    return TextIndex(
        language=knowledge.language,
        tokens=tokens,
        words=Vocabulary(alphabetic_words),
        reversed_words=Vocabulary(sorted(word[::-1] for word in alphabetic_words)),
        type_names=type_names,
        field_postings=_build_postings(fields, tokens, type_field_postings),
        head_postings=_build_postings([entry.weights for entry in nouns], tokens, type_head_postings),
        suffix_postings=_build_postings(suffixes, tokens, sparse.build_empty(*type_head_postings.shape)),
        codes=codes,
        code_postings=sparse.transpose_csr(product_codes),
        is_accessory=np.array([entry.is_accessory for entry in nouns])
        | (type_field_postings.T @ find_accessory_types(knowledge) > 0),
    )


def _list_supplied_words(dataset: Dataset) -> dict[int, list[str]]:
    rows = dataset.product_words[dataset.product_words["position"] >= MAX_PAGE_WORDS]
    supplied_words = defaultdict(list)
    for product_index, word in zip(rows["product_index"], dataset.get_ids("word")[rows["word_index"]], strict=True):
        supplied_words[product_index].append(word)
    return supplied_words


def _list_labels(product: Any, supplied_words: list[str]) -> list[tuple[str, float]]:
    """Return the short texts of a row of the catalog, each with the weight of its field."""
    paths = [path.split(CATEGORY_SEPARATOR) for path in product.categories]
    return [
        (product.brand, BRAND_WEIGHT),
        *((path[-1], CATEGORY_WEIGHT) for path in paths),
        *((level, PARENT_CATEGORY_WEIGHT) for path in paths for level in path[:-1]),
        *((option.split(": ", 1)[-1], OPTION_WEIGHT) for option in product.options),
        *((tag, TAG_WEIGHT) for tag in (*product.tags, *supplied_words)),
    ]


def _analyze_label(label: str) -> tuple[list[str], TokenWeights]:
    words = analyzer.analyze_text(label)
    return [piece for word in words for piece in word.pieces], _weight_tokens(words)


def _find_clause_start(title: Sequence[Word], language: lexicon.Language) -> int:
    """Return the index of the first connector after the first word, or the length of `title`."""
    return next((index for index, word in enumerate(title) if index and word.text in language.connectors), len(title))


def _weight_tokens(words: Sequence[Word], joins_words: bool = True) -> TokenWeights:
    """Return the weights of `words`, their pieces and, if `joins_words` or within one word, the joined pairs."""
    partial_tokens = analyzer.list_joined_tokens(words) if joins_words else set()
    for word in words:
        if word.pieces != (word.text,):
            partial_tokens.update(word.pieces, analyzer.list_joined_tokens([word]))
    return dict.fromkeys(partial_tokens, PIECE_WEIGHT) | {word.text: 1.0 for word in words if not word.is_unsegmented}


def _merge_weights(weighted_tokens: Iterable[tuple[TokenWeights, float]]) -> TokenWeights:
    merged_weights: TokenWeights = {}
    for token_weights, field_weight in weighted_tokens:
        for token, weight in token_weights.items():
            if weight * field_weight > merged_weights.get(token, 0):
                merged_weights[token] = weight * field_weight
    return merged_weights


def _list_sku_tokens(skus: Iterable[str]) -> set[str]:
    """Return the SKUs and their leading parts, so that a style's code finds it without the size and the color."""
    parts = ([word.text for word in analyzer.analyze_text(sku)] for sku in skus)
    tokens = {token for texts in parts for token in accumulate(texts, analyzer.join_tokens)}
    return {token for token in tokens if len(token) >= MIN_SKU_PART_LENGTH and not token.isalpha()}


def _list_product_codes(catalog: pd.DataFrame, words: set[str]) -> list[set[str]]:
    """Return the keys of each product's SKUs and id, except those that a shopper may type as an ordinary word."""

    def is_unambiguous(code: str) -> bool:
        return _is_distinctive_code(code) or (code != "" and code not in words)

    product_codes = []
    for product_id, skus in zip(catalog["id"], catalog["skus"], strict=True):
        codes = [*skus, product_id] if _is_distinctive_code(product_id) else skus
        keys = (key for code in codes for key in list_code_keys(code))
        product_codes.append({key for key in keys if is_unambiguous(key.removeprefix(EXACT_CODE_PREFIX))})
    return product_codes


def _is_distinctive_code(code: str) -> bool:
    return len(code) >= MIN_CODE_LENGTH and any(map(str.isdigit, code))


def _build_postings(documents: list[TokenWeights], tokens: Vocabulary, type_postings: Matrix) -> Matrix:
    token_indices = tokens.token_indices
    rows = np.array([token_indices.get(token, -1) for document in documents for token in document], np.int64)
    columns = np.repeat(np.arange(len(documents)), list(map(len, documents)))
    weights = np.array([weight for document in documents for weight in document.values()])
    is_known = rows >= 0
    shape = (len(tokens.tokens), len(documents))
    token_postings = sparse.build_matrix(rows[is_known], columns[is_known], shape, weights[is_known])
    return sp.vstack([token_postings, type_postings], "csr").power(NORM_ORDER)
