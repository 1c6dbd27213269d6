"""The translational scorers: TransE, TransH, TransD and TransR."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.utils import to_dense_batch

from pkgraph.models.kge.scorers.base import RELATION_INIT_STD, RelationMatrices, Scorer


class TransE(Scorer):
    """TransE (Bordes et al., 2013).

    score = -|h + r - t|                        h, r, t: [d]
    """

    is_distance = True

    def build_queries(self, heads: Tensor, relations: Tensor) -> Tensor:
        """Return the projected heads plus r, [n, d]."""
        return self.project_entities(heads[:, None], relations)[:, 0] + self.embed_relations(relations)


class ProjectedTransE(TransE):
    """The base class of scorers that apply TransE after a relation-specific projection of the entities."""

    def score_queries_against_all(self, queries: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Return the scores [n, m], projecting the tails once for each distinct relation in the batch."""
        unique_relations, group_indices = relations.unique(return_inverse=True)
        if len(unique_relations) == 1:
            return self.score_projected(queries, self.project_entities(tails, unique_relations[0]))
        order = group_indices.argsort(stable=True)
        grouped_queries, mask = to_dense_batch(queries[order], group_indices[order])
        grouped_scores = self.score_projected(grouped_queries, self.project_entities(tails, unique_relations))
        return grouped_scores[mask][order.argsort()]


class TransH(ProjectedTransE):
    """TransH (Wang et al., 2014), which projects entities onto each relation's hyperplane.

    score = -|h' + r - t'|                      h, r, t: [d]
    e'    = e - (w · e) w                       w: [d], with |w| = 1
    """

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__(relation_count, dimensions)
        self.normals = nn.Parameter(torch.randn(relation_count, dimensions))

    def project_entities(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return e' for entities [..., m, d] and relation ids [...]."""
        normals = functional.embedding(relations, functional.normalize(self.normals))[..., None, :]
        return entities - (entities * normals).sum(-1, keepdim=True) * normals


class TransD(ProjectedTransE):
    """TransD (Ji et al., 2015). An entity's embedding [2d] is the concatenation of e and its projection vector eₚ.

    score = -|h' + r - t'|                      r: [d]
    e'    = e + (eₚ · e) rₚ                     e, eₚ, rₚ: [d]
    """

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__(relation_count, dimensions)
        self.entity_dimensions = 2 * dimensions
        self.projection_vectors = nn.Parameter(torch.randn(relation_count, dimensions) * RELATION_INIT_STD)

    def project_entities(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return e' [..., m, d] for entities [..., m, 2d] and relation ids [...]."""
        embeddings, entity_projections = entities.chunk(2, -1)
        relation_projections = functional.embedding(relations, self.projection_vectors)[..., None, :]
        return embeddings + (embeddings * entity_projections).sum(-1, keepdim=True) * relation_projections


class TransR(ProjectedTransE):
    """TransR (Lin et al., 2015), which projects entities with each relation's matrix.

    score = -|h M + r - t M|                    h, r, t: [d]    M: [d, d]
    """

    def __init__(self, relation_count: int, dimensions: int) -> None:
        super().__init__(relation_count, dimensions)
        self.matrices = RelationMatrices(relation_count, dimensions)

    def project_entities(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return e M for entities [..., m, d] and relation ids [...]."""
        return self.matrices(entities, relations)
