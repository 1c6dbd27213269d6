"""A tiny text encoder, so that a test depends on no downloaded model."""

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from pkgraph.knowledge.encoder import TOKENIZER_FILE, WEIGHTS_FILE


def write_encoder(directory, *synonym_groups):
    """Write a model in which the words of each space-separated group share one vector, and return its name."""
    dimension_by_word = {word: index for index, group in enumerate(("?", *synonym_groups)) for word in group.split()}
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(dimension_by_word)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(directory / TOKENIZER_FILE))
    embeddings = np.eye(len(synonym_groups) + 1, dtype=np.float32)[list(dimension_by_word.values())]
    save_file({"embeddings": embeddings}, directory / WEIGHTS_FILE)
    return str(directory)
