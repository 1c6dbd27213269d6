"""The triple2vec baseline."""

import torch
from torch import Tensor

from pkgraph.models.recommenders.base import EmbeddingTables, Recommender, SessionBatch
from pkgraph.models.training.losses import MASKED_LOGIT, compute_positive_log_probs


class Triple2Vec(Recommender):
    """triple2vec (Wan et al., 2018), which predicts each of two products b, t and their user u from the other two.

    score = f[b] · g[t] + f[b] · h[u] + g[t] · h[u]             f, g: [products, d]    h: [users, d]
    """

    def compute_loss(self, batch: SessionBatch) -> Tensor:
        """Return the sum of the three sampled softmax losses of `batch`."""
        context = batch.context[:, 0]
        h = self.user_embedding(batch.users) * batch.is_returning
        f = self.input_embedding(context)
        g = self.output_embedding(batch.targets)
        # The negatives of a user are the batch's other users.
        negative_count = self.config.negatives
        negative_user_logits = (f + g) @ h[:negative_count].T
        negative_user_logits.masked_fill_(batch.users[:negative_count] == batch.users[:, None], MASKED_LOGIT)
        positive_user_logits = ((f + g) * h).sum(1)
        target_loss = self.compute_softmax_loss(f + h, self.output_embedding, batch.targets)
        context_loss = self.compute_softmax_loss(g + h, self.input_embedding, context)
        user_log_probs = compute_positive_log_probs(positive_user_logits, negative_user_logits)
        return target_loss + context_loss - (user_log_probs[:, None] * batch.is_returning).mean()

    def get_tables(self) -> EmbeddingTables:
        """Return tables of width 2d, which average the score over both orders of the two products."""
        f = self.input_embedding.weight
        g = self.output_embedding.weight
        h = self.user_embedding.weight
        return EmbeddingTables(
            user=torch.cat([h, h], 1),
            context=torch.cat([f, g], 1),
            target=torch.cat([g, f], 1) / 2,
            bias=self.negative_sampler.log_prior,
        )
