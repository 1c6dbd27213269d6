"""Search and basket predictions of the PKG model in NumPy. They need neither torch nor the training graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.pkg.catalog import ProductEncoder
from pkgraph.models.pkg.context_scores import ContextScores
from pkgraph.models.training.constants import COUNT_SMOOTHING, MAX_CONTEXT_LENGTH, MAX_REPEATS
from pkgraph.relations import BASKET, SESSION_RELATIONS

CONTEXT_BATCH_SIZE = 256
# For each task whose request is a context, the relations that can score it, in order of preference.
CONTEXT_TASK_RELATIONS = {BASKET: SESSION_RELATIONS, "search": ("search", "describe")}


@dataclass
class ContextPredictor:
    """A predictor of products from a context, which is either the words of a query or the products of a basket.

    Attributes:
        tasks: A list of one task, "search" or "basket".
        attention: The state of the `AttentionPooling`. Under mean pooling it has only the position embeddings.
        input_embeddings: The input embedding of each possible context member, [members, d].
        key_embeddings: The attention key embedding of each word, or None for baskets, whose keys are the targets.
        target_embeddings: The embedding of each product as a target, [products, d].
        log_prior: The log frequency of each product as a target, [products].
        words: The vocabulary for search, or None for baskets.
    """

    tasks: list[str]
    attention: dict[str, np.ndarray]
    input_embeddings: np.ndarray
    key_embeddings: np.ndarray | None
    target_embeddings: np.ndarray
    log_prior: np.ndarray
    words: list[str] | None

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best products of each request, as the columns `row`, `target` and `score`."""
        return self.build_scorer(requests).predict_top_k(requests, k)

    def build_scorer(self, requests: RequestBatch) -> ContextScores:
        """Return the scores of `requests`. A request with an empty or out-of-vocabulary context gets no list."""
        contexts = self._extract_contexts(requests)
        starts = range(0, len(contexts), CONTEXT_BATCH_SIZE)
        sources = [self._pool_contexts(contexts[start : start + CONTEXT_BATCH_SIZE]) for start in starts]
        return ContextScores(np.concatenate(sources), self.target_embeddings, self.log_prior)

    @cached_property
    def _word_indices(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words or ())}

    def _extract_contexts(self, requests: RequestBatch) -> Sequence[Any]:
        """Return the member indices of each request's context."""
        if self.words is None:
            return np.split(requests.input_products.indices, requests.input_products.indptr[1:-1])
        indices = self._word_indices
        return [[indices[word] for word in query.split() if word in indices] for query in requests.source_indices]

    def _pool_contexts(self, contexts: Sequence[Any]) -> np.ndarray:
        """Return the output of `AttentionPooling` for each sequence of member indices, or zero for an empty one."""
        sequences = [context[:MAX_CONTEXT_LENGTH] for context in contexts]
        lengths = np.array([len(sequence) for sequence in sequences])[:, None]
        mask = np.arange(max(lengths.max(), 1)) < lengths
        members = np.zeros(mask.shape, np.int64)
        members[mask] = np.concatenate(sequences)
        is_ordered = (lengths > 1) & (self.words is not None)  # a basket is unordered
        positions = self.attention["position_embedding.weight"][mask.cumsum(1) * is_ordered]
        inputs = self.input_embeddings[members] + positions
        weights = (mask / lengths.clip(1)).astype(np.float32)[:, None]
        if "feed_forward.0.weight" in self.attention:
            key_table = self.target_embeddings if self.key_embeddings is None else self.key_embeddings
            queries, keys = self._apply_feed_forward(inputs), self._apply_feed_forward(key_table[members] + positions)
            logits = queries @ keys.mT / inputs.shape[-1] ** 0.5
            weights = weights @ softmax(np.where(mask[:, None], logits, np.finfo(np.float32).min), -1)
        return np.asarray((weights @ inputs)[:, 0])

    def _apply_feed_forward(self, embeddings: np.ndarray) -> np.ndarray:
        state = self.attention
        hidden = (embeddings @ state["feed_forward.0.weight"].T + state["feed_forward.0.bias"]).clip(0)
        return np.asarray(hidden @ state["feed_forward.2.weight"].T + state["feed_forward.2.bias"])


def build_context_predictor(
    checkpoint: Checkpoint, dataset: Dataset, encoder: ProductEncoder, task: str
) -> ContextPredictor | None:
    """Apply a trained PKG model to a dataset.

    Args:
        checkpoint: The trained model.
        dataset: The training data or a later version of it.
        encoder: The embeddings of that checkpoint and dataset.
        task: "search" or "basket".

    Returns:
        The predictor, or None if no relation that scores `task` has both parameters and data.
    """
    for relation in CONTEXT_TASK_RELATIONS[task]:
        if relation in checkpoint.metadata.example_counts and (counts := count_targets(dataset, relation)).any():
            break
    else:
        return None
    log_prior = np.log((counts + COUNT_SMOOTHING) / (counts + COUNT_SMOOTHING).sum()).astype(np.float32)
    attention = checkpoint.select_arrays(f"attention.{relation}.")
    if checkpoint.metadata.settings.pooling == "mean":
        attention = {"position_embedding.weight": attention["position_embedding.weight"]}
    products = encoder.encode_products("input")
    if task == BASKET:
        return ContextPredictor([task], attention, products, None, encoder.encode_products(relation), log_prior, None)
    inputs, keys = encoder.get_table("input", "word"), encoder.get_table("key", "word")
    return ContextPredictor([task], attention, inputs, keys, products, log_prior, dataset.words["id"].tolist())


def count_targets(dataset: Dataset, relation: str) -> np.ndarray:
    """Return each product's number of examples in `TrainingGraph`, for a relation in CONTEXT_TASK_RELATIONS."""
    if relation == "describe":
        targets = dataset.product_words["product_index"].unique()
    elif relation == "search":
        targets = dataset.clicks.drop_duplicates(["query", "shopper", "product_index"])["product_index"].to_numpy()
    else:
        lines = dataset.get_session_lines(relation)
        lines = lines[lines.duplicated("session", keep=False)]
        examples = lines[lines.groupby(["shopper", "product_index"]).cumcount() < MAX_REPEATS]
        targets = np.concatenate([examples["product_index"], dataset.get_supplied_links(relation)["target_index"]])
    return np.bincount(targets, minlength=len(dataset.products))
