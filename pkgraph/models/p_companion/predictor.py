"""Predictions of a trained P-Companion model."""

import numpy as np
import pandas as pd
import torch

from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.p_companion.catalog import CatalogFeatures
from pkgraph.models.p_companion.interleaving import TypeInterleaver, find_nearest_products
from pkgraph.models.p_companion.model import LOG_PRIOR_KEY
from pkgraph.models.scoring import FactorizedScores
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.relations import NodeType

# The node type of the rows of each embedding table.
TABLE_NODE_TYPES = {
    "feature_embedding.weight": "feature",
    "query_type_embedding.weight": "type",
    "complement_type_embedding.weight": "type",
    "id_embedding.weight": "product",
    LOG_PRIOR_KEY: "product",
}


class PCompanionPredictor:
    """A trained P-Companion model applied to a dataset.

    Args:
        checkpoint: The trained model.
        dataset: The training data or a later version of it.
        device: The device to predict on.

    Attributes:
        tasks: The tasks that the model can score.
    """

    def __init__(self, checkpoint: Checkpoint, dataset: Dataset, device: torch.device) -> None:
        self.tasks = ["complement", "substitute"]
        catalog = CatalogFeatures(dataset, device)
        with fork_seeded_rng(0, device):
            model = catalog.create_model()
        has_prior = LOG_PRIOR_KEY in checkpoint.arrays
        if not has_prior:  # a checkpoint of release 0.1.0, which has no id embeddings either
            del model.id_embedding
        arrays = checkpoint.arrays | {
            name: checkpoint.select_rows(name, node_type, catalog.node_ids[node_type])
            for name, node_type in TABLE_NODE_TYPES.items()
            if name in checkpoint.arrays
        }
        model.load_state_dict({name: torch.tensor(arrays[name]) for name in model.state_dict()})
        self._model = model.to(device).requires_grad_(False)
        self._types = catalog.types
        self._embeddings = catalog.encode_products(model, torch.arange(len(catalog.types)))
        self._log_prior = None
        if has_prior:
            has_history = catalog.node_ids["product"].isin(checkpoint.node_ids["product"])
            log_prior = _impute_log_prior(arrays[LOG_PRIOR_KEY][:, 0], has_history, catalog.types.cpu().numpy())
            self._log_prior = torch.tensor(log_prior, device=device)

    def get_embeddings(self, node_type: NodeType) -> np.ndarray | None:
        """Return the Product2Vec embeddings of the products, or None for any other `node_type`."""
        return self._embeddings.cpu().numpy() if node_type == "product" else None

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best products of each request, as the columns `row`, `target` and `score`."""
        model = self._model
        sources = torch.tensor(requests.source_indices, device=self._types.device)
        if requests.task == "substitute":
            return find_nearest_products(self._embeddings[sources], self._embeddings, requests, k)
        if self._log_prior is None:
            return TypeInterleaver(model, self._embeddings, self._types).predict_top_k(requests, k)
        embeddings = self._embeddings + model.id_embedding.weight
        source_factors = model.build_source_factors(embeddings[sources], self._types[sources])
        target_factors = model.build_target_factors(embeddings, self._types)
        return FactorizedScores(source_factors, target_factors, self._log_prior).predict_top_k(requests, k)


def _impute_log_prior(log_prior: np.ndarray, has_history: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Return `log_prior` [products], in which a product without history has the median of its type's others, or 0."""
    known_values = pd.Series(log_prior).where(has_history)
    return np.asarray(known_values.fillna(known_values.groupby(types).transform("median")).fillna(0), np.float32)
