"""A KGE model over integer triples of head, relation and tail, and its training on untyped triples."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from pkgraph.models.kge.scorers import create_scorer
from pkgraph.models.training.loop import TrainerConfig, run_training_loop
from pkgraph.models.training.losses import MASKED_LOGIT, compute_positive_log_probs
from pkgraph.models.training.sampling import RANDOM_INTEGER_BOUND


class KGEModel(nn.Module):
    """An entity embedding table [entities, e] with a scoring function f, trained with the cross-entropy loss.

        loss = -log softmax(f(h, r, ·))[t] + penalty · N3(h, r, t)

    Args:
        name: The name of a registered KGE model, which selects f.
        entity_count: The number of entities.
        relation_count: The number of relations.
        config: The hyperparameters.
    """

    def __init__(self, name: str, entity_count: int, relation_count: int, config: TrainerConfig) -> None:
        super().__init__()
        self.config = config
        self.scorer = create_scorer(name, relation_count, config.dimensions)
        self.entity_embeddings = nn.Parameter(
            torch.randn(entity_count, self.scorer.entity_dimensions) * config.init_std
        )

    def score_all_tails(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return the scores [n, entities] of head ids [n] and relation ids [n] against every entity."""
        entities = self.entity_embeddings
        return self.scorer.score_all_tails(entities[heads.to(entities.device)], relations.to(entities.device), entities)

    def compute_full_loss(self, triples: Tensor) -> Tensor:
        """Return the loss of `triples` [n, 3] over all entities. Adjacent triples with one (h, r) share a softmax."""
        queries, query_indices = triples[:, :2].unique_consecutive(dim=0, return_inverse=True)
        heads = functional.embedding(queries[:, 0], self.entity_embeddings)
        logits = self.scorer.score_all_tails(
            self._apply_dropout(heads), queries[:, 1], self._apply_dropout(self.entity_embeddings)
        )
        heads_and_tails = functional.embedding(triples[:, ::2].flatten(), self.entity_embeddings)
        loss = -logits.log_softmax(1)[query_indices, triples[:, 2]].mean()
        return loss + self._compute_penalty(heads_and_tails, triples[:, 1])

    def compute_sampled_loss(
        self, triples: Tensor, negatives: Tensor, logit_correction: Tensor, is_head_negative: bool = False
    ) -> Tensor:
        """Return the sampled softmax loss.

        Args:
            triples: The positive triples, [n, 3].
            negatives: The entity ids that all triples share as negative tails, [m].
            logit_correction: A value for each entity that is added to its logit.
            is_head_negative: Whether each head is always its own negative, or never. It is the hardest negative, but
                a shop's list never contains its source, and training against it would only distort the distances.
        """
        heads, relations, tails = triples.T
        batch_size = len(triples)
        embeddings = functional.embedding(torch.cat([heads, tails, negatives]), self.entity_embeddings, sparse=True)
        head_embeddings, tail_embeddings, negative_embeddings = self._apply_dropout(embeddings).split(
            [batch_size, batch_size, len(negatives)]
        )
        scorer = self.scorer
        queries = scorer.build_queries(head_embeddings, relations)
        positive_logits = scorer.score_queries_rowwise(queries, relations, tail_embeddings) + logit_correction[tails]
        shared_logits = scorer.score_queries_against_all(queries, relations, negative_embeddings)
        is_false_negative = (negatives == tails[:, None]) | (negatives == heads[:, None])
        negative_logits = [(shared_logits + logit_correction[negatives]).masked_fill_(is_false_negative, MASKED_LOGIT)]
        if is_head_negative:
            head_logits = scorer.score_queries_rowwise(queries, relations, head_embeddings)
            negative_logits.append(head_logits.masked_fill(heads == tails, MASKED_LOGIT)[:, None])
        loss = -compute_positive_log_probs(positive_logits, *negative_logits).mean()
        return loss + self._compute_penalty(embeddings[: 2 * batch_size], relations)

    def _apply_dropout(self, embeddings: Tensor) -> Tensor:
        return functional.dropout(embeddings, self.config.dropout, self.training)

    def _compute_penalty(self, embeddings: Tensor, relations: Tensor) -> Tensor | float:
        if not self.config.penalty:
            return 0.0
        return self.config.penalty * self.scorer.compute_penalty(embeddings, relations) / len(relations)


def fit_triples(model: KGEModel, triples: Tensor, validate: Callable[[], float] | None = None) -> float:
    """Train on triples whose entities have no types, with torch's global random generator.

    Args:
        model: The model, whose `config` has the training options.
        triples: The training triples, [n, 3].
        validate: Returns the model's validation score, where higher is better. None disables early stopping.

    Returns:
        The best validation score, or NaN if `validate` is None.

    Raises:
        TrainingError: If the training diverges.
    """
    config = model.config
    step_count = config.epochs * math.ceil(len(triples) / config.batch_size)
    return run_training_loop(model, _iterate_losses(model, triples), step_count, config, validate)


def _iterate_losses(model: KGEModel, triples: Tensor) -> Iterator[Tensor]:
    config = model.config
    device = model.entity_embeddings.device
    entity_count = len(model.entity_embeddings)
    zero_correction = torch.zeros(entity_count, device=device)  # uniform negatives need no correction
    for batch in _iterate_grouped_batches(triples.to(device), config.batch_size, config.max_group_size):
        if config.negatives:
            negatives = torch.randint(entity_count, (config.negatives,), device=device)
            yield model.compute_sampled_loss(batch, negatives, zero_correction, is_head_negative=True)
        else:
            yield model.compute_full_loss(batch)


def _iterate_grouped_batches(triples: Tensor, batch_size: int, group_size: int) -> Iterator[Tensor]:
    """Yield shuffled batches indefinitely, in which up to about `group_size` triples with one (h, r) are adjacent."""
    _, query_indices, triple_counts = triples[:, :2].unique(dim=0, return_inverse=True, return_counts=True)
    group_counts = (triple_counts + group_size - 1) // group_size
    first_groups = (group_counts.cumsum(0) - group_counts)[query_indices]
    while True:
        groups = first_groups + torch.randint_like(query_indices, RANDOM_INTEGER_BOUND) % group_counts[query_indices]
        order = torch.randperm(int(group_counts.sum()), device=groups.device)[groups].argsort(stable=True)
        yield from triples[order].tensor_split(math.ceil(len(order) / batch_size))
