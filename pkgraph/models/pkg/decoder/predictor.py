"""Predictions of the PKG model with its neighborhood decoders. It imports no torch."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pkgraph.data.request_batch import BatchScorer, EmbeddingModel, Model, RequestBatch
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.pkg.decoder.inference import NeighborhoodDecoder
from pkgraph.relations import BASKET

DECODER_PREFIX = "decoder."  # followed by the task, a dot and the name of one of the decoder's arrays


class DecoderPredictor:
    """A model that ranks the retrieved candidates of some tasks with a neighborhood decoder.

    Args:
        base_model: The model of the other tasks.
        extractor: The source of the candidates and their features.
        embedding_model: The embeddings.
        decoders: The decoder of each task that has one.
    """

    def __init__(
        self,
        base_model: Model,
        extractor: FeatureExtractor,
        embedding_model: EmbeddingModel,
        decoders: Mapping[str, NeighborhoodDecoder],
    ) -> None:
        self.tasks = base_model.tasks
        self._base_model = base_model
        self.decoders = decoders
        self._extractor = extractor
        self._embedding_model = embedding_model

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best targets of each request, as the columns `row`, `target` and `score`."""
        if requests.task not in self.decoders:
            return self._base_model.predict_top_k(requests, k)
        if not self.decoders[requests.task].uses_customer:
            requests = remove_customers(requests)
        batches = self._extractor.extract_batches(requests, self._embedding_model)
        return self._extractor.rank_candidates(batches, requests, k, self.decoders[requests.task])

    def build_scorer(self, requests: RequestBatch) -> BatchScorer:
        """Return the dot product scores of `requests`."""
        return self._embedding_model.build_scorer(requests)


def remove_customers(requests: RequestBatch) -> RequestBatch:
    """Return `requests` with every basket anonymous. Requests of another task are returned unchanged."""
    return replace(requests, source_indices=np.full(len(requests), -1)) if requests.task == BASKET else requests


def get_decoder_arrays(checkpoint: Checkpoint, task: str) -> dict[str, np.ndarray]:
    """Return the arrays of the decoder of `task` in `checkpoint`, which are empty if it has none."""
    return checkpoint.select_arrays(f"{DECODER_PREFIX}{task}.")
