"""Predictions of a trained recommendation baseline."""

import numpy as np
import pandas as pd
import torch

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.recommenders.base import EmbeddingTables
from pkgraph.models.scoring import FactorizedScores, pool_mean_embeddings
from pkgraph.relations import BASKET, SESSION_RELATIONS, NodeType


class RecommenderPredictor:
    """A trained recommender applied to a dataset. A product without training sessions has no list and is in none.

    Args:
        checkpoint: The trained model.
        dataset: The training data or a later version of it.
        device: The device to predict on.

    Attributes:
        tasks: The tasks that the model can score.
    """

    def __init__(self, checkpoint: Checkpoint, dataset: Dataset, device: torch.device) -> None:
        self._shoppers = pd.Index(dataset.customers["shopper"])
        relations = [relation for relation in SESSION_RELATIONS if relation in checkpoint.metadata.example_counts]
        self._tables = {relation: _load_tables(checkpoint, dataset, relation, device) for relation in relations}
        self._tables[BASKET] = self._tables[relations[0]]
        self.tasks = list(self._tables)

    def get_embeddings(self, node_type: NodeType) -> np.ndarray | None:
        """Return the context embeddings of the products, or None for any other `node_type`."""
        return self._tables[BASKET].context.cpu().numpy() if node_type == "product" else None

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best products of each request, as the columns `row`, `target` and `score`."""
        return self.build_scorer(requests).predict_top_k(requests, k)

    def build_scorer(self, requests: RequestBatch) -> FactorizedScores:
        """Return the scores of `requests`. Only basket requests use the customer's embedding."""
        tables = self._tables[requests.task]
        queries = pool_mean_embeddings(requests.input_products, tables.context)
        if requests.task == BASKET:
            customers = sparse.encode_one_hot(self._shoppers.get_indexer(requests.source_indices), len(tables.user))
            queries += pool_mean_embeddings(customers, tables.user)
        unseen_bias = torch.where(tables.target.any(1), 0, -torch.inf)
        return FactorizedScores(queries, tables.target, tables.bias[:, 0] + unseen_bias, request_mask=queries.any(1))


def _load_tables(checkpoint: Checkpoint, dataset: Dataset, relation: str, device: torch.device) -> EmbeddingTables:
    node_ids = {"product": dataset.get_ids("product"), "customer": pd.Index(dataset.customers["customer"])}
    tables = []
    for name in EmbeddingTables._fields:
        node_type = "customer" if name == "user" else "product"
        rows = checkpoint.select_rows(f"{relation}.{name}", node_type, node_ids[node_type])
        tables.append(torch.tensor(rows, device=device))
    return EmbeddingTables(*tables)
