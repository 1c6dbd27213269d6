"""Self-attention pooling of a context of products or words."""

import torch
from torch import Tensor, nn

from pkgraph.models.training.constants import MAX_CONTEXT_LENGTH
from pkgraph.models.training.losses import MASKED_LOGIT

POSITION_COUNT = MAX_CONTEXT_LENGTH + 1  # position 0 means that the order is unknown, and its embedding is zero


class AttentionPooling(nn.Module):
    """The self-attention layer of Xu et al. (WSDM 2020), equations 4 to 6.

        E^I = Z^I + P,   E^O = Z^O + P                        [batch, length, d]
        F   = ReLU(E Θ1 + b1) Θ2 + b2                         [batch, length, d]
        H   = softmax(F^I F^Oᵀ / √d) E^I                      [batch, length, d]

    The paper does not specify the pooling. This layer takes the mean of the rows of H, so that a context of one entity
    yields that entity's embedding, as the paper's Table 2 assumes.

    Args:
        dimensions: The embedding size d.
        uses_attention: If false, H = E^I, which is mean pooling.
    """

    def __init__(self, dimensions: int, uses_attention: bool = True) -> None:
        super().__init__()
        self.uses_attention = uses_attention
        self.position_embedding = nn.Embedding(POSITION_COUNT, dimensions, padding_idx=0)
        nn.init.zeros_(self.position_embedding.weight)
        self.feed_forward = nn.Sequential(
            nn.Linear(dimensions, dimensions), nn.ReLU(), nn.Linear(dimensions, dimensions)
        )

    def forward(self, input_embeddings: Tensor, output_embeddings: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        """Pool each context into one embedding.

        Args:
            input_embeddings: Z^I, [batch, length, d].
            output_embeddings: Z^O, [batch, length, d].
            positions: The position of each member, [batch, length].
            mask: False for padding, [batch, length].

        Returns:
            The context embeddings, [batch, d].
        """
        rows = torch.stack([input_embeddings, output_embeddings], 2).flatten(0, 1)
        return self.pool_rows(rows, torch.arange(len(rows), device=rows.device).view_as(mask), positions, mask)

    def pool_rows(self, rows: Tensor, members: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        """Pool contexts that are given as indices into a table. Padding is not passed through the layers.

        Args:
            rows: Z^I and Z^O of each node, [nodes, 2, d].
            members: The row index of each member, [batch, length].
            positions: The position of each member, [batch, length].
            mask: False for padding, [batch, length].

        Returns:
            The context embeddings, [batch, d].
        """
        batch_size, length = mask.shape
        flat_indices = mask.flatten().nonzero()[:, 0]
        embeddings = rows.index_select(0, members.flatten().index_select(0, flat_indices))
        if positions.any():
            embeddings = (
                embeddings + self.position_embedding(positions.flatten().index_select(0, flat_indices))[:, None]
            )
        if self.uses_attention and length > 1:
            weights = self._sum_attention_weights(embeddings, flat_indices, mask)
        else:
            weights = mask.float()
        weights = (weights / mask.sum(1, keepdim=True).clamp_min(1)).flatten().index_select(0, flat_indices)
        pooled_embeddings = embeddings.new_zeros(batch_size, embeddings.shape[-1])
        return pooled_embeddings.index_add_(0, flat_indices // length, weights[:, None] * embeddings[:, 0])

    def _sum_attention_weights(self, embeddings: Tensor, flat_indices: Tensor, mask: Tensor) -> Tensor:
        """Return each member's attention weight summed over the queries, [batch, length], which avoids building H."""
        padded_outputs = embeddings.new_zeros(mask.numel(), *embeddings.shape[1:])
        padded_outputs = padded_outputs.index_copy_(0, flat_indices, self.feed_forward(embeddings))
        queries, keys = padded_outputs.unflatten(0, mask.shape).unbind(2)
        logits = queries @ keys.mT / embeddings.shape[-1] ** 0.5
        attention_weights: Tensor = logits.masked_fill(~mask[:, None], MASKED_LOGIT).softmax(-1)
        return (attention_weights * mask[..., None]).sum(1)
