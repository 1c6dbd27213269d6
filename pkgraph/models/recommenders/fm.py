"""The factorization machine baseline."""

import torch
from torch import Tensor

from pkgraph.models.recommenders.base import EmbeddingTables, Recommender, SessionBatch


class FM(Recommender):
    """A factorization machine (Rendle, 2010) over three fields: the user u, the basket B and the target t.

    Terms without the target cancel in a ranking, which leaves:

        score = w[t] + v[t] · (v[u] + Σ v[b] / |B|)             v: [d]    w: the log popularity
    """

    context_size = 8

    def compute_loss(self, batch: SessionBatch) -> Tensor:
        """Return the sampled softmax loss of `batch`."""
        # The length is random because a request may have a context of a single product.
        context = batch.context[:, : int(torch.randint(self.context_size, ())) + 1]
        queries = self.user_embedding(batch.users) * batch.is_returning + self.input_embedding(context).mean(1)
        return self.compute_softmax_loss(queries, self.output_embedding, batch.targets)

    def get_tables(self) -> EmbeddingTables:
        """Return the factors of the three fields, and w."""
        return EmbeddingTables(
            user=self.user_embedding.weight,
            context=self.input_embedding.weight,
            target=self.output_embedding.weight,
            bias=self.negative_sampler.log_prior,
        )
