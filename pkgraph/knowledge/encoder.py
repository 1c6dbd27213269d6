"""The pretrained text encoder: a Model2Vec model, which stores one vector for each token and runs without torch.

A model is downloaded once, and no text leaves the machine.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from pkgraph import resources
from pkgraph.errors import InputError
from pkgraph.progress import log_info, log_warning

ENCODER_VARIABLE = "PKGRAPH_ENCODER"
NO_ENCODER = "none"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FILE = "model.safetensors"
MAX_TOKEN_COUNT = 64
CONNECTION_TIMEOUT_SECONDS = 10
NORM_EPSILON = 1e-9


@dataclass(frozen=True)
class HubModel:
    """A model on Hugging Face, at a fixed revision."""

    name: str
    revision: str
    megabytes: int


ENGLISH_MODEL = HubModel("minishlab/potion-base-8M", "bf8b056651a2c21b8d2565580b8569da283cab23", 30)
MULTILINGUAL_MODEL = HubModel("minishlab/potion-multilingual-128M", "73908c3438cf03b6a01bcb9611d62b23d0726f08", 530)
HUB_MODELS = {model.name: model for model in (ENGLISH_MODEL, MULTILINGUAL_MODEL)}


class TextEncoder(Protocol):
    """Maps texts to unit vectors, whose dot product is high if the texts mean the same."""

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the float32 vectors [texts, dimensions] of `texts`."""


class StaticEncoder:
    """A `TextEncoder` that averages the vectors of a text's tokens, so a text's vector does not depend on its batch.

    Args:
        name: The name by which `load_encoder` loads the model.
        directory: The directory with TOKENIZER_FILE and WEIGHTS_FILE.
    """

    def __init__(self, name: str, directory: Path) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        self.name = name
        self._embeddings = load_file(directory / WEIGHTS_FILE)["embeddings"]
        self._tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_FILE))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKEN_COUNT)

    def count_tokens(self, word: str) -> int:
        """Return the number of subword tokens of `word`. A common word has one, and nonsense has many."""
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the float32 vectors [texts, dimensions] of `texts`, in any letter case. An empty text gets zeros."""
        encodings = self._tokenizer.encode_batch_fast([text.lower() for text in texts], add_special_tokens=False)
        token_lists = [encoding.ids for encoding in encodings]
        tokens = np.array([token for token_list in token_lists for token in token_list], np.int64)
        offsets = np.cumsum([0, *map(len, token_lists)])
        counts = sp.csr_matrix((np.ones(len(tokens), np.float32), tokens, offsets), (len(texts), len(self._embeddings)))
        vectors = np.asarray(counts @ self._embeddings, np.float32)
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + NORM_EPSILON))


def select_encoder_name(*languages: str) -> str:
    """Return the value of PKGRAPH_ENCODER, or else the name of the default model for the codes `languages`."""
    default_model = ENGLISH_MODEL if set(languages) == {"en"} else MULTILINGUAL_MODEL
    return os.environ.get(ENCODER_VARIABLE, "").strip() or default_model.name


@cache
def load_encoder(name: str) -> StaticEncoder | None:
    """Load an encoder, and download it if necessary.

    Args:
        name: The name of one of HUB_MODELS, a directory, or NO_ENCODER.

    Returns:
        The encoder. It is None for NO_ENCODER, and, with a note, for a model that cannot be downloaded.

    Raises:
        InputError: `name` is none of these, or its directory holds no Model2Vec model.
    """
    if name == NO_ENCODER:
        return None
    directory = _ensure_model_directory(HUB_MODELS[name]) if name in HUB_MODELS else Path(name)
    if directory is None:
        return None
    try:
        return StaticEncoder(name, directory)
    except Exception as error:  # tokenizers raises the base class
        raise InputError(
            f"The text encoder in {directory} cannot be loaded: {error}. {ENCODER_VARIABLE} must be {NO_ENCODER}, "
            f"{', '.join(HUB_MODELS)}, or a directory with a Model2Vec model's {TOKENIZER_FILE} and {WEIGHTS_FILE}."
        ) from error


def _ensure_model_directory(model: HubModel) -> Path | None:
    directory = resources.get_cache_directory() / "encoders" / f"{model.name.rpartition('/')[2]}-{model.revision[:8]}"
    missing_names = [name for name in (TOKENIZER_FILE, WEIGHTS_FILE) if not (directory / name).exists()]
    if not missing_names:
        return directory
    import huggingface_hub

    try:
        # Unlike a download, this request is not retried, so that a machine with no network is not kept waiting.
        huggingface_hub.model_info(model.name, timeout=CONNECTION_TIMEOUT_SECONDS, token=False)
        log_info(f"Downloading the text encoder {model.name} ({model.megabytes} MB, once)")
        for name in missing_names:
            huggingface_hub.hf_hub_download(model.name, name, revision=model.revision, local_dir=directory, token=False)
    except Exception as error:  # the class of a network error depends on the version of huggingface_hub
        log_warning(
            f"The text encoder {model.name} cannot be downloaded ({type(error).__name__}), so products are typed by "
            f"their names alone. Put its {TOKENIZER_FILE} and {WEIGHTS_FILE} in {directory}, or set "
            f"{ENCODER_VARIABLE}={NO_ENCODER} to hide this note."
        )
        return None
    return directory
