"""The cosines of the encoder's vectors of titles and of category paths. Without an encoder, they are 0."""

from functools import cached_property

import numpy as np
import pandas as pd

from pkgraph.data.sparse import Matrix
from pkgraph.knowledge.catalog import CatalogKnowledge

MAX_DENSE_CATALOG_SIZE = 10_000  # products; a search over all pairs is quadratic
PAIR_BATCH_SIZE = 4096  # the vectors of this many pairs fit in the CPU cache
MAX_CATEGORY_COSINE = 0.7  # a category is no nearer to itself than to its closest siblings
MEAN_SMOOTHING_COUNT = 20  # products; the mean of a small catalog is shrunk toward zero
NORM_EPSILON = 1e-6


class SemanticSimilarity:
    """Compares products by meaning.

    Args:
        knowledge: The source of the encoder and of the title vectors.
        category_paths: [categories] The path of each category.
        categories: [products] Each product's primary category, or -1.

    Attributes:
        can_compare_all_pairs: Whether the catalog is small enough for `compute_title_cosine_rows`.
    """

    def __init__(self, knowledge: CatalogKnowledge, category_paths: pd.Series, categories: np.ndarray) -> None:
        vectors = knowledge.text_vectors
        self._title_vectors = np.zeros((len(categories), 1), np.float32) if vectors is None else vectors
        self._encoder = knowledge.encoder
        self._category_paths = category_paths
        self._categories = categories
        self.can_compare_all_pairs = len(categories) <= MAX_DENSE_CATALOG_SIZE

    def compute_title_cosines(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the cosine of the titles of each pair of products `a` [pairs] and `b` [pairs]."""
        return _compute_dot_products(self._title_vectors, a, b)

    def compute_title_cosine_rows(self, sources: np.ndarray) -> np.ndarray:
        """Return the [sources, products] cosines of the titles of `sources` with all titles."""
        return np.asarray(self._title_vectors[sources] @ self._title_vectors.T)

    def center_cosines(self, cosines: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the `cosines` of the titles of `a` and `b` without the catalog's mean vector, which all titles share.

        The three arrays are broadcast.
        """
        offsets, norms = self._centering_terms
        return np.asarray((cosines - offsets[a] - offsets[b]) / (norms[a] * norms[b]))

    def compute_category_cosines(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the cosine of the category paths of each pair of products `a` [pairs] and `b` [pairs]."""
        vectors = self._category_vectors
        keys = (self._categories[a] % len(vectors)) * len(vectors) + self._categories[b] % len(vectors)
        codes, unique_keys = pd.factorize(keys)
        return np.asarray(
            _compute_dot_products(vectors, *np.divmod(unique_keys, len(vectors)))[codes].clip(max=MAX_CATEGORY_COSINE)
        )

    def compute_category_cosine_rows(self, sources: np.ndarray) -> np.ndarray:
        """Return the [sources, products] cosines of the category paths of `sources` with those of all products."""
        cosines = self._category_vectors[self._categories[sources]] @ self._category_vectors.T
        return np.asarray(cosines.clip(max=MAX_CATEGORY_COSINE)[:, self._categories])

    @cached_property
    def _centering_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """For each title's vector v and the mean m, v . m - m . m / 2 and the norm of v - m."""
        vectors = self._title_vectors
        mean = vectors.sum(0) / (len(vectors) + MEAN_SMOOTHING_COUNT)
        return vectors @ mean - mean @ mean / 2, np.linalg.norm(vectors - mean, axis=1) + NORM_EPSILON

    @cached_property
    def _category_vectors(self) -> np.ndarray:
        """[categories + 1, dimensions] Unit vectors, without what all paths share. The last, of no category, is 0."""
        if self._encoder is None or self._category_paths.empty:
            return np.zeros((len(self._category_paths) + 1, 1), np.float32)
        vectors = self._encoder.encode_texts(self._category_paths.tolist())
        vectors = np.pad(vectors - vectors.mean(0), [(0, 1), (0, 0)])
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + NORM_EPSILON))


def keep_top_scores(scores: np.ndarray, k: int) -> Matrix:
    """Return the `k` largest positive entries in each row of the dense `scores`."""
    k = min(k, scores.shape[1])
    columns = np.argpartition(scores, -k, axis=1)[:, -k:]
    values = np.take_along_axis(scores, columns, 1).clip(0).astype(np.float32)
    return Matrix((values.ravel(), columns.ravel(), np.arange(len(scores) + 1) * k), scores.shape)


def _compute_dot_products(vectors: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    products = np.zeros(len(a), np.float32)
    for start in range(0, len(a), PAIR_BATCH_SIZE):
        batch = slice(start, start + PAIR_BATCH_SIZE)
        products[batch] = np.einsum("ij,ij->i", vectors[a[batch]], vectors[b[batch]])
    return products
