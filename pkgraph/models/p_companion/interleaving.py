"""The complement lists of a P-Companion checkpoint from release 0.1.0, which was trained with hinge losses."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pkgraph.data.request_batch import RequestBatch, build_empty_predictions
from pkgraph.models.p_companion.model import PCompanion
from pkgraph.models.scoring import FactorizedScores

TYPES_PER_LIST = 3


class TypeInterleaver:
    """A ranking that interleaves the nearest products of the `TYPES_PER_LIST` nearest complementary types.

    Args:
        model: The trained model.
        embeddings: The Product2Vec embeddings, [products, 128].
        types: The type index of each product.
    """

    def __init__(self, model: PCompanion, embeddings: Tensor, types: Tensor) -> None:
        self._model = model
        self._embeddings = embeddings
        self._types = types
        self._device = types.device

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best complements of each request, as the columns `row`, `target` and `score`."""
        source_indices = torch.tensor(requests.source_indices, device=self._device)
        sources = self._embeddings[source_indices]
        top_types = self._predict_top_types(source_indices, requests.target_mask)
        frames = [build_empty_predictions().assign(type_rank=0, item_rank=0)]
        frames += [
            self._predict_within_type(type_id, top_types, sources, requests, k) for type_id in top_types.unique()
        ]
        predictions = pd.concat(frames).sort_values(["row", "item_rank", "type_rank"]).groupby("row").head(k)
        predictions = predictions.assign(score=predictions.groupby("row")["score"].cummin())
        return predictions[["row", "target", "score"]].reset_index(drop=True)

    def _predict_top_types(self, source_indices: Tensor, target_mask: np.ndarray) -> Tensor:
        """Return the nearest complementary types that have an eligible product, [sources, TYPES_PER_LIST]."""
        candidate_types = self._types[torch.tensor(target_mask, device=self._device)].unique()
        source_types, inverse_indices = self._types[source_indices].unique(return_inverse=True)
        distances = torch.cdist(
            self._model.predict_complement_type(source_types), self._model.complement_type_embedding(candidate_types)
        )
        return candidate_types[distances.argsort(stable=True)[:, :TYPES_PER_LIST]][inverse_indices]

    def _predict_within_type(
        self, type_id: Tensor, top_types: Tensor, sources: Tensor, requests: RequestBatch, k: int
    ) -> pd.DataFrame:
        """Return the `k` nearest products of one type, for the requests that have it among their `top_types`."""
        rows, type_ranks = (top_types == type_id).nonzero().T.cpu().numpy()
        products = (self._types == type_id).nonzero()[:, 0].cpu().numpy()
        type_requests = RequestBatch(
            "complement",
            rows,
            requests.input_products[rows],
            requests.target_mask[products],
            requests.excluded_pairs[rows][:, products],
        )
        queries = self._model.project_products(sources[rows], type_id)
        predictions = find_nearest_products(queries, self._embeddings[products], type_requests, k)
        local_rows = predictions["row"].to_numpy()
        return predictions.assign(
            row=rows[local_rows],
            target=products[predictions["target"]],
            type_rank=type_ranks[local_rows],
            item_rank=predictions.groupby("row").cumcount(),
        )


def find_nearest_products(queries: Tensor, targets: Tensor, requests: RequestBatch, k: int) -> pd.DataFrame:
    """Return the `k` unit vectors in `targets` [products, d] that are nearest to each of `queries` [requests, d]."""
    return FactorizedScores(queries, targets, targets.new_zeros(len(targets)), is_softmax=False).predict_top_k(
        requests, k
    )
