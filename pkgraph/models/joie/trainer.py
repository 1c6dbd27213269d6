"""The losses and the training loop of JOIE. `JoieModel` documents the formulas."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from pkgraph.models.joie.graphs import HIERARCHY_COLUMNS, LINK_COLUMNS, TRIPLE_COLUMNS
from pkgraph.models.joie.model import JoieModel
from pkgraph.models.joie.views import GraphView, InstanceView, compute_negative_distances
from pkgraph.models.training.loop import TrainerConfig, iterate_batches, run_training_loop
from pkgraph.models.training.losses import MASKED_LOGIT
from pkgraph.models.training.ranks import add_inverse_triples
from pkgraph.models.training.sampling import sample_from_cdf

MIN_BATCH_SIZE = 256
MIN_STEPS_PER_EPOCH = 20
VALIDATION_COUNT = 10


@dataclass(frozen=True)
class _LossTerm:
    weight: float
    loss_function: Callable[[Tensor], Tensor]
    examples: Tensor
    sampling_weights: np.ndarray

    def iterate_losses(self, steps_per_epoch: int) -> Iterator[Tensor]:
        """Yield weighted batch losses, with a batch size that covers the examples once in `steps_per_epoch` steps."""
        example_count = len(self.examples)
        batch_size = max(example_count // steps_per_epoch, min(example_count, MIN_BATCH_SIZE))
        for batch in _iterate_weighted_batches(self.examples, self.sampling_weights, batch_size):
            yield self.weight * self.loss_function(batch)


class JoieTrainer:
    """A trainer that sums one batch of every loss term in each step.

    Args:
        model: The model to train, on its training device.
    """

    def __init__(self, model: JoieModel) -> None:
        self._model = model
        self._options = model.options
        self._ontology = model.ontology

    def fit(
        self,
        validate: Callable[[], float] | None = None,
        patience: int = VALIDATION_COUNT,
        max_steps: float = math.inf,
    ) -> None:
        """Train the model, and leave it in evaluation mode with frozen parameters.

        Args:
            validate: Returns the validation score, where higher is better. None disables early stopping.
            patience: The number of validations without improvement before early stopping.
            max_steps: The maximum number of steps.

        Raises:
            TrainingError: The training diverges.
        """
        terms = [term for term in self._build_loss_terms() if term.weight and len(term.examples)]
        max_example_count = max(len(term.examples) for term in terms)
        steps_per_epoch = max(math.ceil(max_example_count / self._options.batch_size), MIN_STEPS_PER_EPOCH)
        step_count = int(min(self._options.epochs * steps_per_epoch, max_steps))
        term_iterators = [term.iterate_losses(steps_per_epoch) for term in terms]
        losses = (torch.stack([next(iterator) for iterator in term_iterators]).sum() for _ in range(step_count))
        config = TrainerConfig(
            learning_rate=self._options.learning_rate, validation_count=VALIDATION_COUNT, patience=patience
        )
        run_training_loop(self._model, losses, step_count, config, validate)
        self._model.requires_grad_(False)

    def _build_loss_terms(self) -> list[_LossTerm]:
        model = self._model
        terms = []
        for graph_index, (view, graph) in enumerate(zip(model.instance_views, model.instance_graphs, strict=True)):
            if self._options.predict == "relations":
                relation_loss = partial(self._compute_relation_loss, view)
                terms.append(self._build_term(1, relation_loss, graph.triples, TRIPLE_COLUMNS))
            else:
                # An entity without triples is never a negative, so that it can be predicted from its features.
                linked_entities = model.convert_indices(graph.triples[["head", "tail"]]).unique()
                terms.append(self._build_triple_term(1, view, graph.triples, linked_entities))
            if self._options.cross != "none":
                cross_view_loss = partial(self._compute_cross_view_loss, view, model.compute_log_prior(graph_index))
                links = model.weighted_links[graph_index]
                terms.append(self._build_term(self._options.cross_weight, cross_view_loss, links, LINK_COLUMNS))

        triples = model.concept_graph.triples
        hierarchy = model.concept_graph.hierarchy.assign(relation=self._ontology.relation_count - 1, weight=1.0)
        if self._options.hierarchy == "triples":
            triples = pd.concat([triples, hierarchy.rename(columns={"child": "head", "parent": "tail"})])
        else:
            hierarchy_weight = self._options.hierarchy_weight
            terms.append(self._build_term(hierarchy_weight, self._compute_hierarchy_loss, hierarchy, HIERARCHY_COLUMNS))
        terms.append(
            self._build_triple_term(self._options.ontology_weight, self._ontology, triples, self._ontology.node_indices)
        )
        return terms

    def _build_term(
        self, weight: float, loss_function: Callable[[Tensor], Tensor], rows: pd.DataFrame, columns: list[str]
    ) -> _LossTerm:
        return _LossTerm(weight, loss_function, self._model.convert_indices(rows[columns]), rows["weight"].to_numpy())

    def _build_triple_term(
        self, weight: float, view: GraphView, triples: pd.DataFrame, candidates: Tensor
    ) -> _LossTerm:
        examples = add_inverse_triples(self._model.convert_indices(triples[TRIPLE_COLUMNS]), view.relation_count)
        loss_function = partial(self._compute_triple_loss, view, candidates)
        return _LossTerm(weight, loss_function, examples, np.tile(triples["weight"], 2))

    def _sample_negatives(self, candidates: Tensor) -> tuple[Tensor, float]:
        """Return all of a few candidates or a uniform sample of many, and the log of the inverse sampling rate."""
        sample_size = self._options.negatives
        if len(candidates) <= 2 * sample_size:
            return candidates, 0
        indices = torch.randint(len(candidates), (sample_size,), device=candidates.device)
        return candidates[indices], math.log(len(candidates) / sample_size)

    def _compute_ranking_loss(
        self, positive_scores: Tensor, negative_scores: Tensor, is_false_negative: Tensor, log_correction: float = 0
    ) -> Tensor:
        """Return the hinge loss or the sampled softmax loss of scores [n] against negative scores [n, m]."""
        if self._options.loss == "margin":
            violations = (self._options.margin + negative_scores - positive_scores[:, None]).relu()
            return violations.masked_fill(is_false_negative, 0).mean()
        log_partition = negative_scores.masked_fill(is_false_negative, MASKED_LOGIT).logsumexp(1) + log_correction
        return functional.softplus(log_partition - positive_scores).mean()

    def _compute_penalty(self, view: GraphView, embeddings: Tensor, relations: Tensor) -> Tensor | float:
        if self._options.loss != "softmax" or not self._options.penalty:
            return 0.0
        return self._options.penalty * view.scorer.compute_penalty(embeddings, relations) / len(relations)

    def _compute_triple_loss(self, view: GraphView, candidates: Tensor, triples: Tensor) -> Tensor:
        heads, relations, tails = triples.T
        negatives, log_correction = self._sample_negatives(candidates)
        embeddings = view.embed_nodes(torch.cat([heads, tails, negatives]))
        head_vectors, tail_vectors, negative_vectors = embeddings.split([len(heads), len(tails), len(negatives)])
        queries = view.scorer.build_queries(head_vectors, relations)
        positive_scores = view.scorer.score_queries_rowwise(queries, relations, tail_vectors)
        negative_scores = view.scorer.score_queries_against_all(queries, relations, negative_vectors)
        is_false_negative = (negatives == tails[:, None]) | (negatives == heads[:, None])
        loss = self._compute_ranking_loss(positive_scores, negative_scores, is_false_negative, log_correction)
        return loss + self._compute_penalty(view, embeddings[: 2 * len(triples)], relations)

    def _compute_relation_loss(self, view: GraphView, triples: Tensor) -> Tensor:
        heads, relations, tails = triples.T
        embeddings = view.embed_nodes(torch.cat([heads, tails]))
        scores = view.score_all_relations(*embeddings.chunk(2))
        is_label = functional.one_hot(relations, view.relation_count).bool()
        loss = self._compute_ranking_loss(scores[is_label], scores, is_label)
        return loss + self._compute_penalty(view, embeddings, relations)

    def _compute_cross_view_loss(self, view: InstanceView, log_prior: Tensor, links: Tensor) -> Tensor:
        entities, concepts = links.T
        points = view.project_to_ontology(entities)
        if self._options.cross == "grouping" and self._options.loss == "margin":
            return self._compute_grouping_loss(points, concepts)
        return self._compute_distance_loss(points, concepts, log_prior.isfinite().nonzero()[:, 0], log_prior)

    def _compute_hierarchy_loss(self, edges: Tensor) -> Tensor:
        children, parents = edges.T
        child_vectors = self._ontology.embed_nodes(children)
        if self._options.hierarchy == "near":
            return self._compute_grouping_loss(child_vectors, parents)
        candidates = self._ontology.node_indices
        points = self._ontology.parent_transform(child_vectors)
        return self._compute_distance_loss(points, parents, candidates, torch.zeros_like(candidates))

    def _compute_grouping_loss(self, points: Tensor, concepts: Tensor) -> Tensor:
        distances = (points - self._ontology.embed_nodes(concepts)).norm(dim=1)
        return (distances - self._options.margin).relu().mean()

    def _compute_distance_loss(self, points: Tensor, concepts: Tensor, candidates: Tensor, log_prior: Tensor) -> Tensor:
        """Return the ranking loss of each point's concept against sampled candidates, scored by distance."""
        negatives, log_correction = self._sample_negatives(candidates)
        embeddings = self._ontology.embed_nodes(torch.cat([concepts, negatives]))
        positive_vectors, negative_vectors = embeddings.split([len(concepts), len(negatives)])
        positive_scores = log_prior[concepts] - (points - positive_vectors).norm(dim=1)
        negative_scores = compute_negative_distances(points, negative_vectors) + log_prior[negatives]
        is_false_negative = negatives == concepts[:, None]
        return self._compute_ranking_loss(positive_scores, negative_scores, is_false_negative, log_correction)


def _iterate_weighted_batches(examples: Tensor, weights: np.ndarray, batch_size: int) -> Iterator[Tensor]:
    """Yield batches indefinitely: shuffled if the weights are equal, and otherwise sampled with replacement."""
    if np.ptp(weights) == 0:
        yield from iterate_batches(examples, batch_size)
    else:
        cdf = torch.tensor(np.cumsum(np.asarray(weights, np.float64)), device=examples.device)
        while True:
            yield examples[sample_from_cdf(cdf, batch_size)]
