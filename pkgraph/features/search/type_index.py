"""The product types in the search index. Each name of a type finds the products of that type and of its kinds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.features.search import analyzer, lexicon
from pkgraph.features.search.lexicon import Language
from pkgraph.features.tokens import Vocabulary
from pkgraph.knowledge.catalog import CatalogKnowledge
from pkgraph.knowledge.type_graph import TypeGraph

MAX_TYPE_NAME_WORDS = 4
ANCESTOR_WEIGHT = 0.92  # a factor for each level: "shirt" prefers a shirt to a flannel shirt
UNSURE_TYPE_WEIGHT = 0.75  # at a confidence of 0
DEVICE_ATTRIBUTE = "device_model"
GROUP_WEIGHT = 0.7  # a heading, such as "camping gear", does not say what the product is


@dataclass(frozen=True)
class TypeNames:
    """The names of all product types, including those that the catalog lacks.

    Attributes:
        keys: The keys of the names, from `list_name_keys`.
        key_types: [keys, types] The types that each key names.
        fallbacks: [types] For a type that the catalog lacks, the nearest more general kind that it has, or -1.
    """

    keys: Vocabulary
    key_types: Matrix
    fallbacks: np.ndarray

    def find_types(self, words: Sequence[str], language: Language) -> list[int]:
        """Return the indices of the types that the normalized `words` name, in the singular or the plural."""
        keys = list_name_keys(words, language)
        for key in (*keys, *language.inflect_word(keys[0])):
            row = self.keys.find_token(key)
            if row >= 0:
                start, stop = self.key_types.indptr[row : row + 2]
                return list(self.key_types.indices[start:stop].tolist())
        return []


def list_name_keys(words: Sequence[str], language: Language) -> list[str]:
    """Return the joined `words` of a name and, since any of several words may be inflected, their joined stems."""
    if len(words) == 1:
        return list(words)
    content_words = [word for word in words if word not in language.stop_words]
    return ["".join(words), " ".join(language.stem_words(content_words)) + " "]


def build_type_names(knowledge: CatalogKnowledge, is_stocked: np.ndarray) -> tuple[TypeNames, set[str]]:
    """Index the type names in the catalog's language, and the English ones that mean nothing else in it.

    Args:
        knowledge: The catalog's knowledge.
        is_stocked: [types] Whether the catalog has a product of the type.

    Returns:
        The index, and the one-word names of the stocked types.
    """
    language = lexicon.get_language(knowledge.language)
    names = knowledge.type_graph.names
    types_by_key: dict[str, set[int]] = {}
    stocked_words = set()
    for code in dict.fromkeys(["en", knowledge.language]):
        language_types = defaultdict(set)
        for type_index, text in names.loc[names["language"] == code, ["type_index", "text"]].to_numpy():
            words = [word.text for word in analyzer.analyze_text(text)]
            for key in list_name_keys(words, language) if words else ():
                language_types[key].add(type_index)
            if len(words) == 1 and is_stocked[type_index]:
                stocked_words.add(words[0])
        types_by_key |= language_types
    keys = sorted(types_by_key)
    rows = np.repeat(np.arange(len(keys)), [len(types_by_key[key]) for key in keys])
    columns = [type_index for key in keys for type_index in types_by_key[key]]
    key_types = sparse.build_matrix(rows, columns, (len(keys), len(is_stocked)))
    return TypeNames(Vocabulary(keys), key_types, _find_fallbacks(knowledge.type_graph, is_stocked)), stocked_words


def _find_fallbacks(graph: TypeGraph, is_stocked: np.ndarray) -> np.ndarray:
    is_stocked_kind = is_stocked & ~graph.types["is_group"].to_numpy(bool)
    fallbacks = [next((index for index in ancestors if is_stocked_kind[index]), -1) for ancestors in graph.ancestors]
    return np.where(is_stocked, -1, fallbacks)


def build_type_postings(knowledge: CatalogKnowledge) -> tuple[Matrix, Matrix]:
    """Return the [types, products] weights of each product's type and its ancestors, with and without the groups."""
    types = knowledge.type_graph.types
    parents = sparse.encode_one_hot(types["parent"].to_numpy(), len(types))
    product_types = knowledge.product_types
    weights = UNSURE_TYPE_WEIGHT + (1 - UNSURE_TYPE_WEIGHT) * product_types["confidence"].to_numpy()
    own_types = sparse.encode_one_hot(product_types["type_index"].to_numpy(), len(types))
    memberships = level = sparse.scale_rows(own_types, weights)
    while level.nnz:
        level = ANCESTOR_WEIGHT * level @ parents
        memberships = memberships + level
    is_group = types["is_group"].to_numpy(bool)
    kinds = sparse.scale_columns(memberships, ~is_group)
    groups = sparse.scale_columns(sparse.binarize_values(memberships), GROUP_WEIGHT * is_group)
    return sparse.transpose_csr(kinds + groups), sparse.transpose_csr(kinds)


def find_accessory_types(knowledge: CatalogKnowledge) -> np.ndarray:
    """Return a mask [types] of the types that are made for a device's model, such as a screen protector."""
    graph = knowledge.type_graph
    links = graph.links[[DEVICE_ATTRIBUTE in attributes for attributes in graph.links["match"]]]
    return np.asarray(np.isin(np.arange(len(graph.types)), links["target"]))
