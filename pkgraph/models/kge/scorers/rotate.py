"""The RotatE scorer."""

import math

from torch import Tensor, nn
from torch.nn import functional

from pkgraph.models.kge.scorers.base import Scorer, multiply_complex


class RotatE(Scorer):
    """RotatE (Sun et al., 2019), in which a relation is a rotation in the complex plane. An odd d is rounded up.

    score = -|h ⊙ exp(iθ) - t|                  h, t: [d/2], complex    θ: [d/2]
    """

    is_distance = True

    def __init__(self, relation_count: int, dimensions: int) -> None:
        phase_count = (dimensions + 1) // 2
        super().__init__(relation_count, phase_count)
        self.dimensions = 2 * phase_count
        self.entity_dimensions = self.dimensions
        nn.init.uniform_(self.relation_embeddings, -math.pi, math.pi)

    def build_queries(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return h ⊙ exp(iθ), [n, d]."""
        cosines = functional.embedding(relations, self.relation_embeddings.cos())
        sines = functional.embedding(relations, self.relation_embeddings.sin())
        return multiply_complex(heads, cosines, sines)

    def compute_penalty(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return the N3 penalty of the entities only, since a rotation has a constant norm."""
        return entities.abs().pow(3).sum()
