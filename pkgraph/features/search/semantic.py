"""Matching by meaning, with the catalog's text encoder. The encoder is loaded only for a query that needs it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.knowledge.catalog import CatalogKnowledge
from pkgraph.knowledge.encoder import load_encoder

MIN_COSINE = 0.2  # unrelated texts reach this
MATCH_COUNT = 200
MAX_BLOCK_ELEMENTS = 2**22
MIN_CHARACTERS_PER_TOKEN = 3.5  # an encoder splits nonsense into shorter tokens than words


@dataclass(frozen=True)
class SemanticIndex:
    """The unit vectors [products, d] of the products' text, and the name of the encoder that made them."""

    encoder_name: str
    vectors: np.ndarray

    def is_dictionary_word(self, word: str) -> bool:
        """Return whether the encoder's vocabulary has `word`, which is then not a misspelling."""
        encoder = load_encoder(self.encoder_name)
        return encoder is not None and encoder.count_tokens(word) == 1

    def is_plausible_word(self, word: str) -> bool:
        """Return whether `word` looks like language. An encoder finds nonsense similar to some product too."""
        encoder = load_encoder(self.encoder_name)
        return encoder is not None and encoder.count_tokens(word) <= max(len(word) / MIN_CHARACTERS_PER_TOKEN, 1)

    def compute_similarities(self, texts: Sequence[str]) -> Matrix:
        """Return the [texts, products] cosines of each text's nearest products, less MIN_COSINE. "" has none."""
        rows = np.flatnonzero([bool(text) for text in texts])
        encoder = load_encoder(self.encoder_name) if len(rows) else None
        if encoder is None:
            return sparse.build_empty(len(texts), len(self.vectors))
        query_vectors = encoder.encode_texts([text for text in texts if text])
        block_size = max(MAX_BLOCK_ELEMENTS // len(self.vectors), 1)
        blocks = [
            sparse.keep_top_k(Matrix(np.maximum(block @ self.vectors.T - MIN_COSINE, 0), dtype=np.float32), MATCH_COUNT)
            for block in np.split(query_vectors, range(block_size, len(rows), block_size))
        ]
        return sparse.transpose_csr(sparse.encode_one_hot(rows, len(texts))) @ sp.vstack(blocks, "csr")


def build_semantic_index(knowledge: CatalogKnowledge) -> SemanticIndex | None:
    """Return the index of the catalog of `knowledge`, or None if it has no encoder."""
    if knowledge.encoder is None or knowledge.text_vectors is None:
        return None
    return SemanticIndex(knowledge.encoder.name, knowledge.text_vectors)
