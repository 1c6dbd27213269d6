"""The bilinear scorers: RESCAL, DistMult, ComplEx and HolE."""

import torch
from torch import Tensor, nn

from pkgraph.models.kge.scorers.base import RelationMatrices, Scorer, multiply_complex

MODULUS_EPSILON = 1e-12  # keeps the gradient of the square root finite at zero


class RESCAL(Scorer):
    """RESCAL (Nickel, Tresp and Kriegel, 2011).

    score = h M tᵀ                              h, t: [d]    M: [d, d]
    """

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__(relation_count, 0)  # the matrices replace the relation embeddings
        self.dimensions = dimensions
        self.entity_dimensions = dimensions
        self.matrices = RelationMatrices(relation_count, dimensions)

    def build_queries(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return h M, [n, d]."""
        return self.matrices(heads[:, None], relations)[:, 0]


class DistMult(Scorer):
    """DistMult (Yang et al., 2015).

    score = Σ h ⊙ r ⊙ t                         h, r, t: [d]
    """

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__(relation_count, dimensions)
        nn.init.normal_(self.relation_embeddings)

    def build_queries(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return h ⊙ r, [n, d]."""
        return heads * self.embed_relations(relations)


class ComplEx(DistMult):
    """ComplEx (Trouillon et al., 2016). An odd d is rounded up.

    score = Re Σ h ⊙ r ⊙ conj(t)                h, r, t: [d/2], complex
    """

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__(relation_count, dimensions + dimensions % 2)

    def build_queries(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return the complex product h ⊙ r, [n, d]."""
        return multiply_complex(heads, *self.embed_relations(relations).chunk(2, -1))

    def compute_penalty(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return the N3 penalty of the complex moduli."""
        real_squares, imaginary_squares = torch.cat([entities, self.embed_relations(relations)]).square().chunk(2, -1)
        squared_moduli = real_squares + imaginary_squares + MODULUS_EPSILON
        return (squared_moduli * squared_moduli.sqrt()).sum()


class HolE(Scorer):
    """HolE (Nickel, Rosasco and Poggio, 2016), which uses the circular correlation ⋆.

    score    = r · (h ⋆ t)                      h, r, t: [d]
    (h ⋆ t)ₖ = Σᵢ hᵢ tᵢ₊ₖ
    """

    def build_queries(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return the circular convolution of h and r, [n, d]."""
        return torch.fft.irfft(torch.fft.rfft(heads) * torch.fft.rfft(self.embed_relations(relations)), self.dimensions)
