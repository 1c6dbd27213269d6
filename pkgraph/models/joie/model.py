"""The JOIE model and its scoring functions."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from pkgraph.data import sparse
from pkgraph.models.joie.graphs import ConceptGraph, InstanceGraph
from pkgraph.models.joie.options import Options
from pkgraph.models.joie.views import GraphView, InstanceView, OntologyView, compute_negative_distances


class JoieModel(nn.Module):
    """JOIE (Hao et al., KDD 2019) and Bio-JOIE (Hao et al., BCB 2020): instance graphs that share an ontology.

        intra-view           a triple loss with TransE, DistMult or HolE
        grouping             [|c - e| - m]+                    for an entity e and its concept c
        transformation       [m + |c - f(e)| - |c' - f(e)|]+   f(e) = tanh(W e + b), one per instance graph
        hierarchy "map"      [m + |p - g(c)| - |p' - g(c)|]+   g has the form of f, and p is the parent of c
        hierarchy "near"     [|c - p| - m]+                    from Bio-JOIE
        total                instance + a1 * ontology + a2 * hierarchy + w * cross-view

    Embeddings are [nodes, dimensions]. With the margin loss they have unit norm, as in the papers. The softmax loss
    replaces each hinge that has negatives with a cross-entropy.

    Args:
        instance_graphs: The instance graphs.
        concept_graph: The ontology.
        options: The hyperparameters.
    """

    def __init__(self, instance_graphs: Sequence[InstanceGraph], concept_graph: ConceptGraph, options: Options) -> None:
        super().__init__()
        self.options = options
        self.instance_graphs = instance_graphs
        self.concept_graph = concept_graph
        self.ontology = OntologyView(concept_graph.concept_count, concept_graph.relation_count, options)
        self.weighted_links = [
            concept_graph.add_link_weights(graph.links, options.weights) for graph in instance_graphs
        ]
        self.instance_views = []
        for graph, links in zip(instance_graphs, self.weighted_links, strict=True):
            shape = (graph.entity_count, concept_graph.concept_count)
            link_matrix = sparse.build_matrix(links["entity"], links["concept"], shape, links["weight"])
            feature_bags = graph.build_feature_bags(options.add_relations)
            concept_bags = sparse.normalize_l2(link_matrix)
            self.instance_views.append(InstanceView(graph.relation_count, feature_bags, concept_bags, self.ontology))
        self.instances = nn.ModuleList(self.instance_views)

    @property
    def device(self) -> torch.device:
        """The device of the parameters."""
        return self.ontology.node_embeddings.device

    def convert_indices(self, indices: np.ndarray | pd.DataFrame) -> Tensor:
        """Copy indices to the model's device.

        Args:
            indices: Integer values.

        Returns:
            A contiguous int64 tensor of the same shape.
        """
        return torch.tensor(np.array(indices, np.int64, order="C"), device=self.device)

    def has_hierarchy_loss(self, view: GraphView) -> bool:
        """Return whether `view` scores is-a by distance instead of by its triple scorer.

        Args:
            view: The ontology view or an instance view.
        """
        return view is self.ontology and self.options.hierarchy != "triples"

    def build_tail_scorer(self, view: GraphView) -> Callable[[Tensor, Tensor], Tensor]:
        """Embed all nodes once, and build a function that scores them as tails.

        Args:
            view: The ontology view or an instance view.

        Returns:
            A function from head indices [n] and relation indices [n] to scores [n, nodes]. The head scores -inf.
        """
        nodes = view.embed_all_nodes()
        is_a_relation = view.relation_count - 1
        has_hierarchy_loss = self.has_hierarchy_loss(view)
        has_transform = has_hierarchy_loss and self.options.hierarchy == "map"
        parent_queries = self.ontology.parent_transform(nodes) if has_transform else nodes

        def score_tails(heads: Tensor, relations: Tensor) -> Tensor:
            scores = view.scorer.score_all_tails(nodes[heads], relations, nodes)
            if has_hierarchy_loss:
                is_parent_query = relations == is_a_relation
                is_child_query = relations == is_a_relation + view.relation_count
                scores[is_parent_query] = compute_negative_distances(parent_queries[heads[is_parent_query]], nodes)
                scores[is_child_query] = compute_negative_distances(nodes[heads[is_child_query]], parent_queries)
            return scores.scatter_(1, heads[:, None], -torch.inf)

        return score_tails

    def score_types(self, graph_index: int, entities: Tensor) -> Tensor:
        """Score every concept as the type of each entity.

        Args:
            graph_index: The index of the instance graph.
            entities: [n].

        Returns:
            [n, concepts]. A concept without instances scores -inf.
        """
        points = self.instance_views[graph_index].project_to_ontology(entities)
        scores = compute_negative_distances(points, self.ontology.embed_all_nodes())
        return scores + self.compute_log_prior(graph_index)

    def compute_log_prior(self, graph_index: int) -> Tensor:
        """Compute the unnormalized log prior of each concept as a type.

        Args:
            graph_index: The index of the instance graph.

        Returns:
            [concepts]: the log link weight, or 0 under the margin loss. A concept without links has -inf.
        """
        links = self.weighted_links[graph_index]
        counts = np.bincount(links["concept"], links["weight"], self.concept_graph.concept_count)
        prior = counts if self.options.loss == "softmax" else counts > 0
        return torch.tensor(prior, dtype=torch.float32).log().to(self.device)
