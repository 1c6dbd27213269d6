"""Compare products with types through the text encoder."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pkgraph.knowledge.encoder import TextEncoder
from pkgraph.knowledge.type_graph import LANGUAGES, TypeGraph

CATEGORY_VECTOR_WEIGHT = 0.5
PARENT_VECTOR_WEIGHT = 0.4
BLOCK_SIZE = 4096


class TypeSimilarity:
    """The vectors of types and of products.

    Args:
        titles: The title of each product.
        categories: The category path of each product, or "".
        graph: The types.
        language: The code of the catalog's language.
        encoder: The text encoder.
    """

    def __init__(
        self, titles: list[str], categories: list[str], graph: TypeGraph, language: str, encoder: TextEncoder
    ) -> None:
        names = graph.names[graph.names["language"].isin(["en", language] if language in LANGUAGES else LANGUAGES)]
        shape = (len(graph.types), len(names))
        type_names = sp.csr_matrix(
            (np.ones(len(names), np.float32), (names["type_index"], np.arange(len(names)))), shape
        )
        name_vectors = _normalize_rows(type_names @ encoder.encode_texts(names["text"].tolist()))
        self._name_vectors = name_vectors * ~graph.types[["is_group"]].to_numpy()
        parents = graph.types["parent"].to_numpy()
        parent_vectors = name_vectors[parents] * (parents >= 0)[:, None]
        self._type_vectors = _normalize_rows(name_vectors + PARENT_VECTOR_WEIGHT * parent_vectors)
        category_codes, distinct_categories = pd.factorize(np.array(categories, object))
        category_vectors = encoder.encode_texts(distinct_categories.tolist())[category_codes]
        self._title_vectors = encoder.encode_texts(titles)
        self._product_vectors = _normalize_rows(self._title_vectors + CATEGORY_VECTOR_WEIGHT * category_vectors)

    def compute_cosines(self, products: np.ndarray, types: np.ndarray) -> np.ndarray:
        """Return the cosine between the title and category of each of `products` and the type in `types`."""
        cosines = np.zeros(len(products))
        for start in range(0, len(products), BLOCK_SIZE):
            rows = slice(start, start + BLOCK_SIZE)
            cosines[rows] = np.vecdot(self._product_vectors[products[rows]], self._type_vectors[types[rows]])
        return cosines

    def find_nearest_types(self, products: np.ndarray) -> pd.DataFrame:
        """Return `product_index`, `type_index` and `name_cosine` of the type nearest to each title of `products`."""
        types, cosines = np.zeros(len(products), np.int64), np.zeros(len(products))
        for start in range(0, len(products), BLOCK_SIZE):
            rows = slice(start, start + BLOCK_SIZE)
            block_cosines = self._title_vectors[products[rows]] @ self._name_vectors.T
            types[rows], cosines[rows] = block_cosines.argmax(1), block_cosines.max(1)
        return pd.DataFrame({"product_index": products, "type_index": types, "name_cosine": cosines})


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(np.finfo(np.float32).tiny))
