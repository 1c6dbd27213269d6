"""The optional sentence encoder, which `--encoder` names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from pkgraph.errors import InputError

BATCH_SIZE = 128


class SentenceEncoder:
    """A `TextEncoder` that loads a sentence-transformers model from safetensors, and runs no code that it ships.

    Args:
        name: A model name on Hugging Face, or a directory.
        device: The device to run it on.

    Raises:
        InputError: The `encoder` extra is not installed, or the model cannot be loaded.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        try:
            from sentence_transformers import SentenceTransformer
            from transformers.utils import logging
        except ImportError:
            raise InputError("--encoder needs an extra. Install it with: pip install 'pkgraph[encoder]'") from None
        logging.disable_progress_bar()
        try:
            self._model = SentenceTransformer(name, device=str(device), model_kwargs={"use_safetensors": True})
        except (OSError, ValueError) as error:
            raise InputError(f"The encoder {name!r} cannot be loaded: {str(error).strip().splitlines()[0]}") from error

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the float32 unit vectors [texts, dimensions] of `texts`."""
        # The placeholder gives an empty input its dimensions.
        codes, unique_texts = pd.factorize(pd.Series(["-", *texts]))
        vectors = self._model.encode(
            list(unique_texts), batch_size=BATCH_SIZE, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, np.float32)[codes[1:]]
