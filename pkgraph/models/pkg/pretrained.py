"""Initialization of the word embeddings from the pretrained text encoder.

A product's embedding sums those of its words, so a new or rarely sold product starts near the products that it
resembles. Only single words are encoded, so a held-out word or category cannot leak, and a trained model needs no
encoder.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pkgraph.data.dataset import Dataset

EMBEDDING_NORM = 0.7
NOISE_FACTOR = 0.3  # scales the random initialization of a word that has a pretrained embedding


def compute_word_embeddings(dataset: Dataset, dimensions: int) -> Tensor:
    """Return the leading principal components of the words' encoder vectors, scaled to EMBEDDING_NORM.

    Args:
        dataset: The training data.
        dimensions: The embedding size.

    Returns:
        A tensor [words, dimensions], which is zero without an encoder. A word that occurs only in held-out queries gets
        zeros, since a word of a future query is not in the vocabulary either.
    """
    embeddings = torch.zeros(len(dataset.words), dimensions)
    query_words = dataset.query_words[dataset.query_words["query"].isin(dataset.clicks["query"])]
    word_indices = np.union1d(dataset.product_words["word_index"], query_words["word_index"]).astype(np.int64)
    if len(word_indices) and (encoder := dataset.knowledge.encoder):
        vectors = torch.from_numpy(encoder.encode_texts(dataset.get_ids("word")[word_indices].tolist()))
        vectors -= vectors.mean(0)
        components = torch.linalg.svd(vectors, full_matrices=False).Vh[:dimensions]
        embeddings[word_indices, : len(components)] = functional.normalize(vectors @ components.T) * EMBEDDING_NORM
    return embeddings


def initialize_word_table(table: Tensor, embeddings: Tensor) -> None:
    """Center the random rows of `table` on the nonzero rows of `embeddings`, in place. Both are [words, d]."""
    is_pretrained = embeddings.any(1)
    table[is_pretrained] = NOISE_FACTOR * table[is_pretrained] + embeddings[is_pretrained]
