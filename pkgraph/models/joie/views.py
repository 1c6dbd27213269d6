"""The embedding tables of JOIE's ontology view and instance views."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pkgraph.data.sparse import Matrix
from pkgraph.models.joie.options import Options
from pkgraph.models.kge.scorers import create_scorer

INIT_STD = 0.05
BIAS_INIT_SCALE = 2
# With features, id embeddings start small, so that an entity without triples is represented by its features.
ID_INIT_SCALE = 0.1


class GraphView(nn.Module):
    """The node embeddings and the triple scorer of one graph. Relation r + `relation_count` is the inverse of r.

    Args:
        node_count: The number of nodes.
        relation_count: The number of relations, without inverses.
        options: The hyperparameters.
    """

    def __init__(self, node_count: int, relation_count: int, options: Options) -> None:
        super().__init__()
        self.options = options
        self.relation_count = relation_count
        self.node_embeddings = _create_embeddings(node_count, options.dimensions)
        self.scorer = create_scorer(options.scorer, 2 * relation_count, options.dimensions)

    @property
    def node_indices(self) -> Tensor:
        """The index of every node, on the device of the embeddings."""
        return torch.arange(len(self.node_embeddings), device=self.node_embeddings.device)

    def embed_nodes(self, indices: Tensor) -> Tensor:
        """Look up node embeddings.

        Args:
            indices: [n].

        Returns:
            [n, dimensions].
        """
        return self._regularize_embeddings(functional.embedding(indices, self.node_embeddings, sparse=True))

    def embed_all_nodes(self) -> Tensor:
        """Return the embedding of every node, [nodes, dimensions]."""
        return self.embed_nodes(self.node_indices)

    def score_all_relations(self, heads: Tensor, tails: Tensor) -> Tensor:
        """Score each pair of embeddings under every relation.

        Args:
            heads: [n, dimensions].
            tails: [n, dimensions].

        Returns:
            [n, relation_count].
        """
        relations = torch.arange(self.relation_count, device=heads.device)
        scores = [self.scorer.score_triples(heads, relation.expand(len(heads)), tails) for relation in relations]
        return torch.stack(scores, 1)

    def _regularize_embeddings(self, embeddings: Tensor) -> Tensor:
        """Apply dropout, and the papers' unit-norm constraint under the margin loss."""
        embeddings = functional.dropout(embeddings, self.options.dropout, self.training)
        return functional.normalize(embeddings) if self.options.loss == "margin" else embeddings


class OntologyView(GraphView):
    """The concept embeddings, and the transformation g(c) = tanh(W c + b) from a concept to its parent.

    Args:
        concept_count: The number of concepts.
        relation_count: The number of relations, including is-a.
        options: The hyperparameters.
    """

    def __init__(self, concept_count: int, relation_count: int, options: Options) -> None:
        super().__init__(concept_count, relation_count, options)
        self.parent_transform = _create_transform(options.dimensions)


class InstanceView(GraphView):
    """The entity embeddings, and the transformation f(e) = tanh(W e + b) into the ontology's space.

        e = id embedding + bias + feature_bags @ feature embeddings + concept_bags @ concept embeddings

    Args:
        relation_count: The number of relations.
        feature_bags: [entities, features].
        concept_bags: [entities, concepts], with L2-normalized rows.
        ontology: The view that owns the concept embeddings.
    """

    def __init__(self, relation_count: int, feature_bags: Matrix, concept_bags: Matrix, ontology: OntologyView) -> None:
        entity_count, feature_count = feature_bags.shape
        super().__init__(entity_count, relation_count, ontology.options)
        dimensions = self.options.dimensions
        self.feature_bags = feature_bags
        self.concept_bags = concept_bags
        self.has_features = feature_bags.nnz > 0
        self.has_concepts = self.options.add_concepts and concept_bags.nnz > 0
        # A closure, because an attribute would register the ontology's parameters a second time.
        self._get_concept_embeddings = lambda: ontology.node_embeddings
        # The bias gives a product of two embeddings linear terms.
        self.bias = nn.Parameter(_create_embeddings(1, dimensions) * BIAS_INIT_SCALE)
        self.feature_embeddings = _create_embeddings(feature_count, dimensions)
        self.typing_feature_embeddings = _create_embeddings(feature_count, dimensions)
        has_transform = self.options.cross == "transformation"
        self.cross_view_transform = _create_transform(dimensions) if has_transform else nn.Identity()
        if self.has_features or self.has_concepts:
            self.node_embeddings.data *= ID_INIT_SCALE

    def embed_nodes(self, indices: Tensor) -> Tensor:
        """Compose entity embeddings from ids, features and concepts.

        Args:
            indices: [n].

        Returns:
            [n, dimensions].
        """
        embeddings = self._embed_ids(indices) + self.bias
        if self.has_features:
            embeddings = embeddings + _sum_bags(self.feature_bags, indices, self.feature_embeddings)
        if self.has_concepts:
            embeddings = embeddings + _sum_bags(self.concept_bags, indices, self._get_concept_embeddings())
        return self._regularize_embeddings(embeddings)

    def project_to_ontology(self, indices: Tensor) -> Tensor:
        """Map entities into the ontology's space for entity typing, without using their concepts.

        Args:
            indices: [n].

        Returns:
            [n, dimensions].
        """
        embeddings = self._embed_ids(indices)
        if self.has_features:
            # With a gradient, the id embedding would memorize the type and the features would not be trained.
            embeddings = embeddings.detach() + _sum_bags(self.feature_bags, indices, self.typing_feature_embeddings)
        return self.cross_view_transform(self._regularize_embeddings(embeddings))

    def _embed_ids(self, indices: Tensor) -> Tensor:
        embeddings = functional.embedding(indices, self.node_embeddings, sparse=True)
        if self.training and (self.has_features or self.has_concepts):
            return embeddings * (torch.rand(len(indices), 1, device=indices.device) >= self.options.id_dropout)
        return embeddings


def compute_negative_distances(points: Tensor, concepts: Tensor) -> Tensor:
    """Compute the negative Euclidean distance from each point to each concept.

    Args:
        points: [n, dimensions].
        concepts: [m, dimensions].

    Returns:
        [n, m].
    """
    return -torch.cdist(points, concepts, compute_mode="use_mm_for_euclid_dist")


def _create_embeddings(row_count: int, dimensions: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(row_count, dimensions) * INIT_STD)


def _create_transform(dimensions: int) -> nn.Sequential:
    linear = nn.Linear(dimensions, dimensions)
    nn.init.eye_(linear.weight)
    nn.init.zeros_(linear.bias)
    return nn.Sequential(linear, nn.Tanh())


def _sum_bags(bags: Matrix, indices: Tensor, embeddings: Tensor) -> Tensor:
    """Return `bags[indices] @ embeddings`, with a sparse gradient."""
    rows = bags[indices.cpu().numpy()]
    columns, offsets, weights = (
        torch.tensor(array, device=embeddings.device) for array in (rows.indices, rows.indptr[:-1], rows.data)
    )
    unique_columns, inverse_indices = columns.long().unique(return_inverse=True)
    vectors = functional.embedding(unique_columns, embeddings, sparse=True)
    return functional.embedding_bag(inverse_indices, vectors, offsets.long(), mode="sum", per_sample_weights=weights)
