"""The prod2vec baseline."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from pkgraph.models.recommenders.base import EmbeddingTables, Recommender, SessionBatch

NEGATIVES_PER_POSITIVE = 5
LOGIT_SHIFT = math.log(NEGATIVES_PER_POSITIVE)  # makes the optimal dot product a log lift, for which 0 is a good start


class Prod2Vec(Recommender):
    """prod2vec (Grbovic et al., 2015): skip-gram with a context product b, a target t and negatives j.

    loss = -log sigmoid(in[b] · out[t]) - 5 E log sigmoid(-in[b] · out[j])          in, out: [products, d]
    """

    def compute_loss(self, batch: SessionBatch) -> Tensor:
        """Return the skip-gram loss of `batch`."""
        batch_size = len(batch.targets)
        inputs = self.input_embedding(batch.context[:, 0])
        outputs = self.output_embedding(torch.cat([batch.targets, self.sample_negatives()]))
        positive_logits = (inputs * outputs[:batch_size]).sum(1) - LOGIT_SHIFT
        negative_logits = inputs @ outputs[batch_size:].T - LOGIT_SHIFT
        positive_loss = functional.softplus(-positive_logits).mean()
        loss = positive_loss + NEGATIVES_PER_POSITIVE * functional.softplus(negative_logits).mean()
        return loss + self.compute_l2_penalty(inputs, outputs[:batch_size])

    def get_tables(self) -> EmbeddingTables:
        """Return the tables, with zero user embeddings and the log proposal as the bias."""
        return EmbeddingTables(
            user=self.user_embedding.weight * 0,
            context=self.input_embedding.weight,
            target=self.output_embedding.weight,
            bias=self.negative_sampler.log_prior - self.negative_sampler.logit_correction,
        )
