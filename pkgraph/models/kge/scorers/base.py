"""The interface of a scoring function, and the layers that several scorers share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pkgraph.models.training.loop import DenseModule

RELATION_INIT_STD = 0.1


class Scorer(nn.Module):
    """A scoring function that owns the relation parameters and takes entity embeddings. Higher is more plausible.

    A subclass implements `build_queries`. The score is then q · t, or -|q - t| if `is_distance` is set.

    Args:
        relation_count: The number of relations.
        dimensions: The embedding size d.

    Attributes:
        entity_dimensions: The size e of the entity embeddings that the scorer takes.
    """

    is_distance = False

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.entity_dimensions = dimensions
        self.relation_embeddings = nn.Parameter(torch.randn(relation_count, dimensions) * RELATION_INIT_STD)

    def build_queries(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return the queries [n, d] of head embeddings [n, e] and relation ids [n]."""
        raise NotImplementedError

    def initialize_for_short_training(self) -> None:
        """Adapt a new scorer to a shop's budget, in which an entity gets few updates. The default changes nothing."""

    def project_entities(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Project entity embeddings [..., m, e] into the spaces of relation ids [...]. The default is the identity."""
        return entities

    def score_triples(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Return the scores [n] of head embeddings [n, e], relation ids [n] and tail embeddings [n, e]."""
        return self.score_queries_rowwise(self.build_queries(heads, relations), relations, tails)

    def score_all_tails(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Return the scores [n, m] of head embeddings [n, e] and relation ids [n] against tail embeddings [m, e]."""
        return self.score_queries_against_all(self.build_queries(heads, relations), relations, tails)

    def score_queries_rowwise(self, queries: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Return the scores [n] of queries [n, d] with relation ids [n] against the tail [n, e] in the same row."""
        projected_tails = self.project_entities(tails[:, None], relations)[:, 0]
        if self.is_distance:
            return -(queries - projected_tails).norm(dim=-1)
        return (queries * projected_tails).sum(-1)

    def score_queries_against_all(self, queries: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Return the scores [n, m] of queries [n, d] with relation ids [n] against all tail embeddings [m, e]."""
        return self.score_projected(queries, tails)

    def score_projected(self, queries: Tensor, tails: Tensor) -> Tensor:
        """Return the scores [..., n, m] of queries [..., n, d] against tails [..., m, d] that are already projected."""
        if self.is_distance:
            return -torch.cdist(queries, tails, compute_mode="use_mm_for_euclid_dist")
        return queries @ tails.mT

    def compute_penalty(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return the N3 penalty (Lacroix, Usunier and Obozinski, 2018) of entity embeddings and relation ids."""
        return entities.abs().pow(3).sum() + self.embed_relations(relations).abs().pow(3).sum()

    def embed_relations(self, relations: Tensor) -> Tensor:
        """Return the embeddings [n, d] of relation ids [n]."""
        return functional.embedding(relations, self.relation_embeddings)


class RelationMatrices(DenseModule):
    """One d x d matrix for each relation, initialized to the identity.

    Args:
        relation_count: The number of relations.
        dimensions: The embedding size d.
    """

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.eye(dimensions).repeat(relation_count, 1, 1))

    def forward(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Multiply entity embeddings [..., m, d] by the matrices of relation ids [...]."""
        relation_ids = relations.flatten()
        if entities.dim() > relations.dim() + 1 and bool((relation_ids == relation_ids[0]).all()):
            return entities @ self.weight[relation_ids[0]]  # avoids one copy of the matrix for each row
        return entities @ self.weight.index_select(0, relation_ids).unflatten(0, relations.shape)


def multiply_complex(vectors: Tensor, real: Tensor, imaginary: Tensor) -> Tensor:
    """Return the elementwise product of complex `vectors` [n, d] with `real` + i `imaginary`, each [n, d/2]."""
    vector_real, vector_imaginary = vectors.chunk(2, -1)
    return torch.cat(
        [vector_real * real - vector_imaginary * imaginary, vector_real * imaginary + vector_imaginary * real], -1
    )
