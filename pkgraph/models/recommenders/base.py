"""The interface of the recommendation baselines."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pkgraph.models.training.loop import TrainerConfig
from pkgraph.models.training.losses import MASKED_LOGIT, compute_positive_log_probs
from pkgraph.models.training.sampling import NegativeSampler

INIT_STD = 0.02


class SessionBatch(NamedTuple):
    """A batch of n session lines."""

    users: Tensor  # [n]
    is_returning: Tensor  # [n, 1]: false for a user with one session, which the user's embedding would only memorize
    context: Tensor  # [n, context_size]: other products of the same session
    targets: Tensor  # [n]


class EmbeddingTables(NamedTuple):
    """The tables of score(user u, basket B, product t) = (user[u] + mean context[B]) · target[t] + bias[t]."""

    user: Tensor  # [users, d]
    context: Tensor  # [products, d]
    target: Tensor  # [products, d]
    bias: Tensor  # [products]


class Recommender(nn.Module):
    """A model that learns from session lines and reduces to `EmbeddingTables`.

    Args:
        user_count: The number of users.
        negative_sampler: The sampler of negative products.
        config: The embedding size, the number of negatives and the regularization weight.

    Attributes:
        context_size: The number of context products that a batch has for each line.
    """

    context_size = 1

    def __init__(self, user_count: int, negative_sampler: NegativeSampler, config: TrainerConfig) -> None:
        super().__init__()
        self.negative_sampler = negative_sampler
        self.config = config
        product_count = len(negative_sampler.log_prior)
        self.user_embedding = _create_embedding(user_count, config.dimensions)
        self.input_embedding = _create_embedding(product_count, config.dimensions)
        self.output_embedding = _create_embedding(product_count, config.dimensions)

    def compute_loss(self, batch: SessionBatch) -> Tensor:
        """Return the regularized training loss of `batch`."""
        raise NotImplementedError

    def get_tables(self) -> EmbeddingTables:
        """Return the tables that predictions use."""
        raise NotImplementedError

    def sample_negatives(self) -> Tensor:
        """Return the negative products that one batch shares."""
        return self.negative_sampler.sample_negatives(self.config.negatives)

    def compute_softmax_loss(self, queries: Tensor, embedding: nn.Embedding, targets: Tensor) -> Tensor:
        """Return the regularized sampled softmax loss.

        Args:
            queries: The query embeddings, [n, d].
            embedding: The table of the targets and the negatives.
            targets: The positive product of each query, [n].
        """
        negatives = self.sample_negatives()
        correction = self.negative_sampler.logit_correction
        embeddings = embedding(torch.cat([targets, negatives]))
        positive_embeddings, negative_embeddings = embeddings.split([len(targets), len(negatives)])
        positive_logits = (queries * positive_embeddings).sum(1) + correction[targets]
        negative_logits = torch.addmm(correction[negatives], queries, negative_embeddings.T)
        negative_logits.masked_fill_(negatives == targets[:, None], MASKED_LOGIT)
        loss = -compute_positive_log_probs(positive_logits, negative_logits).mean()
        return loss + self.compute_l2_penalty(queries, positive_embeddings)

    def compute_l2_penalty(self, *embeddings: Tensor) -> Tensor:
        """Return `config.penalty` times the sum of the mean squared row norms of each tensor [n, d]."""
        return self.config.penalty * torch.stack([rows.square().sum(1).mean() for rows in embeddings]).sum()


def _create_embedding(row_count: int, dimensions: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.randn(row_count, dimensions) * INIT_STD, freeze=False, sparse=True)
