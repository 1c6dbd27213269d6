"""Training and inference of JOIE on arbitrary graphs, with NumPy and pandas inputs and outputs."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pkgraph.data.request_batch import build_empty_predictions
from pkgraph.models.joie.graphs import TRIPLE_COLUMNS, ConceptGraph, InstanceGraph
from pkgraph.models.joie.model import JoieModel
from pkgraph.models.joie.options import Options
from pkgraph.models.joie.trainer import JoieTrainer
from pkgraph.models.joie.views import GraphView
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.models.training.ranks import add_inverse_triples, compute_filtered_ranks

BLOCK_SIZE = 256  # requests


def select_top_k(compute_logits: Callable[[slice], Tensor], request_count: int, k: int) -> pd.DataFrame:
    """Select the targets with the largest finite logits, one block of requests at a time.

    Args:
        compute_logits: Returns the logits [block, targets] of a slice of the requests.
        request_count: The number of requests.
        k: The maximum number of targets per request.

    Returns:
        Columns `row`, `target` and the softmax `score`, sorted by row and then by descending score.
    """
    predictions = [build_empty_predictions()]
    for start in range(0, request_count, BLOCK_SIZE):
        logits = compute_logits(slice(start, start + BLOCK_SIZE))
        top_logits, top_targets = logits.topk(min(k, logits.shape[1]))
        probabilities = (top_logits - logits.logsumexp(1, keepdim=True)).exp().clamp_max(1).cpu().numpy()
        rows, ranks = top_logits.isfinite().cpu().numpy().nonzero()
        targets = top_targets.cpu().numpy()[rows, ranks]
        predictions.append(pd.DataFrame({"row": start + rows, "target": targets, "score": probabilities[rows, ranks]}))
    return pd.concat(predictions, ignore_index=True)


class JoieEstimator:
    """A JOIE model that is trained on construction. Every `predict_` method returns the frame of `select_top_k`.

    Args:
        instance_graphs: The instance graphs.
        concept_graph: The ontology.
        options: The hyperparameters.
        seed: The random seed.
        device: The device for training and inference.
    """

    def __init__(
        self,
        instance_graphs: Sequence[InstanceGraph],
        concept_graph: ConceptGraph,
        options: Options,
        seed: int,
        device: torch.device,
    ) -> None:
        with fork_seeded_rng(seed, device):
            self._model = JoieModel(instance_graphs, concept_graph, options).to(device)
            JoieTrainer(self._model).fit()

    def supports_typing(self, graph_index: int) -> bool:
        """Return whether the instance graph was trained with a cross-view loss on at least one link.

        Args:
            graph_index: The index of the instance graph.
        """
        return self._model.options.cross != "none" and not self._model.instance_graphs[graph_index].links.empty

    def predict_types(self, graph_index: int, entities: np.ndarray, k: int) -> pd.DataFrame:
        """Predict the concepts of entities.

        Args:
            graph_index: The index of the instance graph.
            entities: The entity indices.
            k: The maximum number of concepts per entity.
        """
        indices = self._model.convert_indices(entities)
        return select_top_k(lambda rows: self._model.score_types(graph_index, indices[rows]), len(entities), k)

    def predict_tails(self, graph_key: int | str, heads: np.ndarray, relations: np.ndarray, k: int) -> pd.DataFrame:
        """Predict the tails of (head, relation) pairs.

        Args:
            graph_key: The index of an instance graph, or a string for the ontology.
            heads: The head indices.
            relations: The relation indices.
            k: The maximum number of tails per pair.
        """
        score_tails = self._model.build_tail_scorer(self._get_view(graph_key))
        head_indices = self._model.convert_indices(heads)
        relation_indices = self._model.convert_indices(relations)
        return select_top_k(lambda rows: score_tails(head_indices[rows], relation_indices[rows]), len(heads), k)

    def predict_relations(self, graph_key: int | str, heads: np.ndarray, tails: np.ndarray, k: int) -> pd.DataFrame:
        """Predict the relations of (head, tail) pairs.

        Args:
            graph_key: The index of an instance graph, or a string for the ontology.
            heads: The head indices.
            tails: The tail indices.
            k: The maximum number of relations per pair.
        """
        view = self._get_view(graph_key)
        # A distance-based score of is-a is not comparable with the triple scores of the other relations.
        relation_count = view.relation_count - 1 if self._model.has_hierarchy_loss(view) else view.relation_count

        def compute_logits(rows: slice) -> Tensor:
            head_vectors = view.embed_nodes(self._model.convert_indices(heads[rows]))
            tail_vectors = view.embed_nodes(self._model.convert_indices(tails[rows]))
            return view.score_all_relations(head_vectors, tail_vectors)[:, :relation_count]

        return select_top_k(compute_logits, len(heads), k)

    def compute_ranks(self, graph_key: int | str, triples: pd.DataFrame, filter_triples: pd.DataFrame) -> np.ndarray:
        """Compute filtered ranks in both directions.

        Args:
            graph_key: The index of an instance graph, or a string for the ontology.
            triples: The triples to rank.
            filter_triples: The true triples, which are removed from the candidates.

        Returns:
            [triples, 2]: the rank of the tail and the rank of the head.
        """
        view = self._get_view(graph_key)

        def convert_triples(rows: pd.DataFrame) -> Tensor:
            return add_inverse_triples(self._model.convert_indices(rows[TRIPLE_COLUMNS]), view.relation_count)

        score_tails = self._model.build_tail_scorer(view)
        node_count = len(view.node_embeddings)
        ranks = compute_filtered_ranks(
            score_tails, convert_triples(triples), convert_triples(filter_triples), node_count
        )
        return ranks.reshape(2, -1).T

    def get_embeddings(self, graph_key: int | str) -> np.ndarray:
        """Return the embedding of every node, [nodes, dimensions].

        Args:
            graph_key: The index of an instance graph, or a string for the ontology.
        """
        return self._get_view(graph_key).embed_all_nodes().cpu().numpy()

    def _get_view(self, graph_key: int | str) -> GraphView:
        return self._model.ontology if isinstance(graph_key, str) else self._model.instance_views[graph_key]
