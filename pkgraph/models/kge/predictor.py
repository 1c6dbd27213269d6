"""Predictions of a trained KGE model."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.kge.scorers import create_scorer
from pkgraph.models.kge.triples import NODE_TYPES, RELATION_IDS, RELATION_NODE_TYPES
from pkgraph.models.scoring import FactorizedScores, pool_mean_embeddings
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.relations import BASKET, RELATIONS, SESSION_RELATIONS, NodeType

QUERY_BATCH_SIZE = 4096
# For each task, the relations that can score it, in order of preference.
TASK_RELATIONS: dict[str, tuple[str, ...]] = {
    **{name: (name,) for name in RELATIONS},
    "search": ("search", "inverse_describe"),
    BASKET: SESSION_RELATIONS,
}


class KGEPredictor:
    """A trained KGE model applied to a dataset. A node that is not in the checkpoint has no list and is in none.

    Args:
        checkpoint: The trained model.
        dataset: The training data or a later version of it.
        device: The device to predict on.

    Attributes:
        tasks: The tasks that the model can score.
    """

    def __init__(self, checkpoint: Checkpoint, dataset: Dataset, device: torch.device) -> None:
        metadata = checkpoint.metadata
        self._checkpoint = checkpoint
        self._device = device
        self._node_ids = {node_type: dataset.get_ids(node_type) for node_type in NODE_TYPES}
        with fork_seeded_rng(0, device):
            self._scorer = create_scorer(metadata.model_name, len(RELATION_IDS), metadata.settings.dimensions)
        state = {
            name.removeprefix("scorer."): torch.tensor(array)
            for name, array in checkpoint.arrays.items()
            if name.startswith("scorer.")
        }
        self._scorer.load_state_dict(state)
        self._scorer.to(device).eval().requires_grad_(False)
        self._embeddings = {
            node_type: self._load_rows(f"entity_embeddings.{node_type}", node_type) for node_type in NODE_TYPES
        }
        self._relation_by_task = {}
        for task, relations in TASK_RELATIONS.items():
            trained_relations = [relation for relation in relations if metadata.example_counts.get(relation)]
            if trained_relations:
                self._relation_by_task[task] = trained_relations[0]
        self.tasks = list(dict.fromkeys([*self._relation_by_task, "substitute"]))

    def get_embeddings(self, node_type: NodeType) -> np.ndarray:
        """Return the entity embeddings of the nodes of `node_type`."""
        return self._embeddings[node_type].cpu().numpy()

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best targets of each request, as the columns `row`, `target` and `score`."""
        return self.build_scorer(requests).predict_top_k(requests, k)

    def build_scorer(self, requests: RequestBatch) -> FactorizedScores:
        """Return the scores of `requests`. As in the paper, a query's or a basket's head is its mean embedding."""
        relation = self._relation_by_task.get(requests.task, requests.task)
        head_type, tail_type = RELATION_NODE_TYPES[relation]
        members = self._encode_query_words(requests) if head_type == "word" else requests.input_products
        heads = pool_mean_embeddings(members, self._embeddings[head_type])
        tails = self._embeddings[tail_type]
        request_mask = heads.any(1)
        unseen_bias = torch.where(tails.any(1), 0, -torch.inf)
        if requests.task not in self._relation_by_task:  # without substitute links, the score is the cosine similarity
            unit_heads, unit_tails = functional.normalize(heads), functional.normalize(tails)
            return FactorizedScores(unit_heads, unit_tails, unseen_bias, is_softmax=False, request_mask=request_mask)
        relation_id = torch.tensor(RELATION_IDS[relation], device=self._device)
        queries = [
            self._scorer.build_queries(batch, relation_id.expand(len(batch))) for batch in heads.split(QUERY_BATCH_SIZE)
        ]
        return FactorizedScores(
            torch.cat(queries),
            self._scorer.project_entities(tails, relation_id),
            self._load_rows(f"log_prior.{relation}", tail_type)[:, 0] + unseen_bias,
            is_distance=self._scorer.is_distance,
            request_mask=request_mask,
        )

    def _encode_query_words(self, requests: RequestBatch) -> sparse.Matrix:
        """Return the bag of words of each query, [requests, words]."""
        vocabulary = self._node_ids["word"]
        words = pd.Series(requests.source_indices).str.split().explode()
        word_indices = vocabulary.get_indexer(words)
        is_in_vocabulary = word_indices >= 0
        shape = (len(requests), len(vocabulary))
        return sparse.build_matrix(words.index[is_in_vocabulary], word_indices[is_in_vocabulary], shape)

    def _load_rows(self, array_name: str, node_type: NodeType) -> Tensor:
        rows = self._checkpoint.select_rows(array_name, node_type, self._node_ids[node_type])
        return torch.tensor(rows, device=self._device)
