"""The Bayesian personalized ranking baseline."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pkgraph.models.recommenders.base import EmbeddingTables, Recommender, SessionBatch
from pkgraph.models.training.loop import TrainerConfig
from pkgraph.models.training.sampling import NegativeSampler


class BPR(Recommender):
    """Bayesian personalized ranking (Rendle et al., 2009) of a user u's product t against a negative j.

        x[u, t] = v[u] · v[t] + w[t]                            v: [d]    w: scalar
        loss    = -log sigmoid(x[u, t] - x[u, j])

    The model ignores sessions. A basket is folded in as a user, with the mean of its products' embeddings.
    """

    def __init__(self, user_count: int, negative_sampler: NegativeSampler, config: TrainerConfig) -> None:
        super().__init__(user_count, negative_sampler, config)
        initial_bias = torch.zeros(len(negative_sampler.log_prior), 1)
        self.bias = nn.Embedding.from_pretrained(initial_bias, freeze=False, sparse=True)
        del self.input_embedding

    def compute_loss(self, batch: SessionBatch) -> Tensor:
        """Return the pairwise loss of each target in `batch` against every shared negative."""
        batch_size = len(batch.targets)
        users = self.user_embedding(batch.users)
        products = torch.cat([batch.targets, self.sample_negatives()])
        embeddings = self.output_embedding(products)
        bias = self.bias(products)[:, 0]
        positive_scores = (users * embeddings[:batch_size]).sum(1) + bias[:batch_size]
        negative_scores = torch.addmm(bias[batch_size:], users, embeddings[batch_size:].T)
        loss = functional.softplus(negative_scores - positive_scores[:, None]).mean()
        return loss + self.compute_l2_penalty(users, embeddings[:batch_size], embeddings[batch_size:])

    def get_tables(self) -> EmbeddingTables:
        """Return the tables, with the product embeddings as both the context and the target."""
        # Sampling negatives by popularity subtracts the log proposal from w, so it is added back.
        bias = self.bias.weight[:, 0] + self.negative_sampler.log_prior - self.negative_sampler.logit_correction
        products = self.output_embedding.weight
        return EmbeddingTables(user=self.user_embedding.weight, context=products, target=products, bias=bias)
