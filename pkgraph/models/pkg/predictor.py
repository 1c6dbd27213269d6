"""Predictions of a trained PKG model."""

from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import HeteroData

from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.pkg.catalog import ProductEncoder
from pkgraph.models.pkg.context_scores import ContextScores
from pkgraph.models.pkg.graph import TrainingGraph
from pkgraph.models.pkg.sampler import copy_to_device, iterate_node_batches
from pkgraph.models.pkg.serving import CONTEXT_TASK_RELATIONS, ContextPredictor, build_context_predictor
from pkgraph.models.pkg.state import restore_model
from pkgraph.models.pkg.task import LinkTask
from pkgraph.models.scoring import FactorizedScores
from pkgraph.models.training.constants import COUNT_SMOOTHING, MAX_CONTEXT_LENGTH
from pkgraph.models.training.sampling import compute_log_prior
from pkgraph.relations import RELATIONS, SESSION_RELATIONS, NodeType


class PKGPredictor:
    """A trained PKG model applied to a dataset. A product that is not in the checkpoint is represented by its features.

    Args:
        checkpoint: The trained model.
        dataset: The training data or a later version of it.
        device: The device to predict on.

    Attributes:
        tasks: The tasks that the model can score on this dataset.
    """

    def __init__(self, checkpoint: Checkpoint, dataset: Dataset, device: torch.device) -> None:
        self.settings = replace(checkpoint.metadata.settings, link_fanout=MAX_CONTEXT_LENGTH)
        self.graph = TrainingGraph(dataset, self.settings)
        self.device = device
        self.model = restore_model(checkpoint, self.graph, self.settings)
        self.model.to(device).eval().requires_grad_(False)
        self._encoder = ProductEncoder(checkpoint, dataset)
        self._catalog_scores: dict[str, FactorizedScores] = {}
        self._log_priors: dict[str, Tensor] = {}
        self._relations = [
            relation
            for relation in checkpoint.metadata.example_counts
            if relation == "substitute" or self._get_link_tasks(relation)
        ]
        self._build_context_predictor = cache(partial(build_context_predictor, checkpoint, dataset, self._encoder))
        context_tasks = [task for task, names in CONTEXT_TASK_RELATIONS.items() if set(names) & set(self._relations)]
        self.tasks = list(dict.fromkeys([*self._relations, *context_tasks]))

    def get_embeddings(self, node_type: NodeType) -> np.ndarray:
        """Return the input embeddings of the products or the words, or the Poincaré embeddings of the categories."""
        if node_type == "product":
            return self._encoder.encode_products("input")
        table = self.model.embeddings["input_word"] if node_type == "word" else self.model.poincare_embeddings
        return np.asarray(table.cpu())

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best targets of each request, as the columns `row`, `target` and `score`."""
        return self.build_scorer(requests).predict_top_k(requests, k)

    def build_scorer(self, requests: RequestBatch) -> FactorizedScores | ContextScores:
        """Return the scores of `requests`. A request whose embedding is zero gets no list."""
        if requests.task in CONTEXT_TASK_RELATIONS:
            return self.get_context_predictor(requests.task).build_scorer(requests)
        catalog_scores = self._get_catalog_scores(requests.task)
        source_indices = torch.tensor(requests.source_indices, device=self.device)
        sources = catalog_scores.sources[source_indices]
        auxiliary_factors = self._build_auxiliary_factors(requests.task, source_indices)
        return replace(
            catalog_scores, sources=sources, auxiliary_factors=auxiliary_factors, request_mask=sources.any(1)
        )

    def get_context_predictor(self, task: str) -> ContextPredictor:
        """Return the predictor of `task`, which is "search" or "basket" and is in `tasks`."""
        predictor = self._build_context_predictor(task)
        assert predictor, f"The model has no relation that scores {task!r}."
        return predictor

    def _build_auxiliary_factors(self, relation: str, source_indices: Tensor) -> dict[str, tuple[Tensor, Tensor]]:
        """Return the factors that score a product pair under the other relations, and in the reverse direction."""
        if RELATIONS[relation].target != "product":
            return {}
        pair_relations = [name for name in (*SESSION_RELATIONS, "substitute") if name in self._relations]
        scores_by_relation = {name: self._get_catalog_scores(name) for name in pair_relations}
        forward_factors = {
            name: (scores.sources[source_indices], scores.targets)
            for name, scores in scores_by_relation.items()
            if name != relation
        }
        reverse_factors = {
            f"{name}_back": (scores.targets[source_indices], scores.sources)
            for name, scores in scores_by_relation.items()
            if scores.is_softmax
        }
        return forward_factors | reverse_factors

    def _get_catalog_scores(self, relation: str) -> FactorizedScores:
        """Return the cached scores of `relation` with every product as a source (Table 2 of the paper)."""
        if relation not in self._catalog_scores:
            if relation == "substitute":
                scores = self._score_substitutes()
            elif relation in SESSION_RELATIONS:
                scores = self._score_session_relation(relation)
            elif relation == "is_a":
                scores = self._score_categories()
            else:
                scores = self._score_words()
            self._catalog_scores[relation] = scores
        return self._catalog_scores[relation]

    def _score_substitutes(self) -> FactorizedScores:
        unit_embeddings = functional.normalize(self._input_embeddings)
        bias = torch.zeros(len(unit_embeddings), device=self.device)
        return FactorizedScores(unit_embeddings, unit_embeddings, bias, is_softmax=False)

    def _score_session_relation(self, relation: str) -> FactorizedScores:
        # The session task comes before the task of supplied links, and either may be missing.
        tasks = self._get_link_tasks(relation)
        has_sessions = not tasks[0].has_source
        sources = self._encode_contexts(tasks[-1]) if tasks[-1].has_source else self._input_embeddings
        # The dot products are log lifts, so the bias restores popularity.
        popularity_weight = self.settings.popularity if has_sessions else 1
        return FactorizedScores(
            sources, self._encode_products(relation), self._get_log_prior(relation) * popularity_weight
        )

    def _score_categories(self) -> FactorizedScores:
        task = self._get_link_tasks("is_a")[0]
        log_prior = self._get_log_prior("is_a")
        sources = self._encode_contexts(task)
        if self.settings.features == "catalog":
            # A categorized product's id embedding has memorized its category, right or wrong, so it is subtracted.
            is_categorized = torch.zeros(len(sources), 1).index_fill_(0, task.train.edges[0], 1).to(self.device)
            sources = sources - is_categorized * self.model.embeddings["input_product"]
        categories = self.model.encode_categories(torch.arange(len(log_prior), device=self.device))
        return FactorizedScores(sources, categories, log_prior)

    def _score_words(self) -> FactorizedScores:
        """Convert the learned P(product | word) to P(word | product) with Bayes' rule."""
        task = self._get_link_tasks("describe")[0]
        words = self.model.embeddings["input_word"]
        word_indices = self.graph.data[task.context_edge_type].edge_index[1]
        word_counts = torch.bincount(word_indices, minlength=len(words)).to(self.device)
        product_scores = FactorizedScores(words, self._input_embeddings, self._get_log_prior("describe"))
        bias = (word_counts + COUNT_SMOOTHING).log() - product_scores.compute_log_partition()
        return FactorizedScores(self._input_embeddings, words, bias)

    def _get_link_tasks(self, relation: str) -> list[LinkTask]:
        return [task for task in self.graph.tasks if task.relation == relation]

    def _get_log_prior(self, relation: str) -> Tensor:
        if relation not in self._log_priors:
            counts = torch.stack([task.target_counts for task in self._get_link_tasks(relation)]).sum(0)
            self._log_priors[relation] = compute_log_prior(counts).to(self.device)
        return self._log_priors[relation]

    @cached_property
    def _device_data(self) -> HeteroData:
        return copy_to_device(self.graph.data, self.device)

    @cached_property
    def _input_embeddings(self) -> Tensor:
        return self._encode_products("input")

    def _encode_products(self, role: str) -> Tensor:
        return torch.tensor(self._encoder.encode_products(role), device=self.device)

    def _encode_contexts(self, task: LinkTask) -> Tensor:
        batches = iterate_node_batches(self._device_data, self.settings, task)
        return torch.cat([self.model(batch, task)[0] for batch in batches])
