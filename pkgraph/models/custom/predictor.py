"""Predictions from a user's stored scores. They need neither torch nor the user's code."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch, build_empty_predictions
from pkgraph.data.sparse import Matrix
from pkgraph.models.custom.scores import Arrays, StoredScores
from pkgraph.relations import BASKET, NodeType

MAX_BLOCK_ELEMENTS = 2**23
MIN_PAIR_SCORE = 1e-30  # a sparse product would drop a pair that scores 0

# The `row`, `target`, sort key and score of each pair that may be among its request's best.
Candidates = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class _EmbeddingScorer:
    """Scores targets by softmax(source · target + bias), where a basket's source is the mean of its products'."""

    def __init__(self, arrays: Arrays, selection: Matrix) -> None:
        self.sources = np.asarray(selection @ arrays["sources"])
        self._targets = np.asarray(selection @ arrays["targets"])
        self._bias = selection @ arrays["bias"]

    def find_candidates(self, weights: Matrix, is_allowed: np.ndarray, k: int) -> Candidates:
        logits = np.where(is_allowed, (weights @ self.sources) @ self._targets.T + self._bias, -np.inf)
        threshold_index = max(logits.shape[1] - k, 0)
        thresholds = np.partition(logits, threshold_index, axis=1)[:, [threshold_index]]
        rows, targets = np.nonzero(is_allowed & (logits >= thresholds))
        with np.errstate(invalid="ignore"):  # a row with no allowed target is NaN, and has no candidate
            return rows, targets, logits[rows, targets], softmax(logits, axis=1)[rows, targets]


class _PairScorer:
    """Scores targets by a table, whose range is scaled into [0, 1] if it exceeds it. A basket takes the mean."""

    def __init__(self, arrays: Arrays, selection: Matrix) -> None:
        scores = arrays["scores"]
        minimum, maximum = scores.min(initial=0), scores.max(initial=1)
        scaled_scores = ((scores - minimum) / (maximum - minimum)).clip(MIN_PAIR_SCORE)
        indices = (arrays["source_indices"], arrays["target_indices"])
        self._matrix = selection @ Matrix((scaled_scores, indices), (selection.shape[1],) * 2) @ selection.T

    def find_candidates(self, weights: Matrix, is_allowed: np.ndarray, k: int) -> Candidates:
        scores = (weights @ self._matrix).tocoo()
        is_kept = is_allowed[scores.row, scores.col]
        return scores.row[is_kept], scores.col[is_kept], scores.data[is_kept], scores.data[is_kept].clip(max=1)


class CustomPredictor:
    """A user's scores applied to a dataset. A product that was loaded after them has no list and is in none.

    Args:
        scores: The stored scores.
        dataset: The data that they were computed from, or a later version of it.
        name: The name of their source, for the reasons.

    Attributes:
        tasks: The relations that have scores, and baskets if complements do.
    """

    def __init__(self, scores: StoredScores, dataset: Dataset, name: str) -> None:
        stored_indices = pd.Index(scores.product_ids).get_indexer(dataset.get_ids("product"))
        selection = sparse.encode_one_hot(stored_indices, len(scores.product_ids))  # [products, stored products]
        self._is_scored = stored_indices >= 0
        self._reason = f"predicted by {name}"
        self._scorers = {
            relation: _PairScorer(arrays, selection) if "scores" in arrays else _EmbeddingScorer(arrays, selection)
            for relation, arrays in sorted(scores.relations.items(), key=lambda item: item[0] != "complement")
        }
        if "complement" in self._scorers:
            self._scorers[BASKET] = self._scorers["complement"]
        self.tasks = list(self._scorers)

    def get_embeddings(self, node_type: NodeType) -> np.ndarray | None:
        """Return the products' source vectors, preferably of complements, or None if `node_type` has no vectors."""
        tables = (scorer.sources for scorer in self._scorers.values() if isinstance(scorer, _EmbeddingScorer))
        return next(tables, None) if node_type == "product" else None

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `row`, `target`, `score` and `model_reason` of the `k` best products of each of `requests`."""
        frames = [build_empty_predictions()]
        for offset, batch in requests.iter_blocks(max(MAX_BLOCK_ELEMENTS // len(self._is_scored), 1)):
            weights = sparse.normalize_l1(sparse.scale_columns(batch.input_products, self._is_scored))
            is_allowed = np.outer(weights.getnnz(1) > 0, batch.target_mask & self._is_scored)
            is_allowed[batch.excluded_pairs.nonzero()] = False
            rows, targets, keys, scores = self._scorers[batch.task].find_candidates(weights, is_allowed, k)
            order = np.lexsort((targets, -keys, rows))
            order = order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < k]
            frames.append(pd.DataFrame({"row": offset + rows[order], "target": targets[order], "score": scores[order]}))
        return pd.concat(frames, ignore_index=True).assign(model_reason=self._reason)
