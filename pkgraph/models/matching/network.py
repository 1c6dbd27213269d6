"""The hybrid graph network of MEDTO (Hao et al., KDD 2021), which scores the structural similarity of two concepts."""

import math
from dataclasses import dataclass

import geoopt
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import RGCNConv
from torch_geometric.utils import scatter, softmax

from pkgraph.models.hierarchy.poincare import compute_poincare_distance
from pkgraph.models.training.early_stopping import EarlyStopping

HIDDEN_CHANNELS = 32
HYPERBOLIC_LAYER_COUNT = 2
MAX_STEPS = 150
LEARNING_RATE = 0.005
VALIDATION_INTERVAL = 10  # steps
VALIDATION_FRACTION = 0.2  # of the source concepts
EARLY_STOPPING_PATIENCE = 2  # validations
PAIR_BATCH_SIZE = 100_000


@dataclass(frozen=True)
class UnionGraph:
    """The disjoint union of two ontologies. The source's concepts have the lower node indices.

    Attributes:
        name_embeddings: [nodes, in_channels].
        root_embeddings: [nodes, in_channels], the mean name embedding of each node's root ancestors.
        hierarchy_edges: [edges, 2], child and parent.
        triple_edges: [triples, 2], head and tail.
        triple_relations: [triples], the relation index of each triple.
    """

    name_embeddings: np.ndarray
    root_embeddings: np.ndarray
    hierarchy_edges: np.ndarray
    triple_edges: np.ndarray
    triple_relations: np.ndarray


@dataclass(frozen=True)
class PairInputs:
    """The network's inputs for a set of candidate pairs.

    Attributes:
        node_pairs: [pairs, 2], the indices of the source and the target in the `UnionGraph`.
        features: [pairs, feature_count], the neighbor features.
        prior_logits: [pairs], the logits to which the network adds a residual.
    """

    node_pairs: np.ndarray
    features: np.ndarray
    prior_logits: np.ndarray


class HyperbolicConvolution(nn.Module):
    """Attention over a node's parents in the Poincaré ball (Chami et al., 2019).

        h'_i = exp0(tanh(sum over parents j of a_ij * log0(W ⊗ h_j)))

    Args:
        in_channels: The size of each input point.
    """

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.ball = geoopt.PoincareBall()
        self.weight = nn.Parameter(nn.init.orthogonal_(torch.empty(HIDDEN_CHANNELS, in_channels)))
        self.attention = nn.Linear(HIDDEN_CHANNELS, 1, bias=False)

    def forward(self, points: Tensor, edge_index: Tensor) -> Tensor:
        """Aggregate the parents of each node.

        Args:
            points: [nodes, in_channels], points in the ball.
            edge_index: [2, edges], from parent to child.

        Returns:
            [nodes, HIDDEN_CHANNELS], points in the ball. A root is at the origin.
        """
        parents, children = edge_index
        unique_parents, inverse_indices = parents.unique(return_inverse=True)
        tangent_vectors = self.ball.logmap0(self.ball.mobius_matvec(self.weight, points[unique_parents]))
        messages = tangent_vectors.index_select(0, inverse_indices)
        attention_weights = softmax(functional.leaky_relu(self.attention(messages)), children, num_nodes=len(points))
        return self.ball.expmap0(scatter(attention_weights * messages, children, dim_size=len(points)).tanh())


class HybridNetwork(nn.Module):
    """The hybrid network of MEDTO (Hao et al., KDD 2021), with weights shared by both ontologies.

        h1, h2 = two hyperbolic convolutions of the name embeddings over is-a edges       [nodes, HIDDEN_CHANNELS]
        r      = normalize(R-GCN(name embeddings) + U mean(root name embeddings))         [nodes, HIDDEN_CHANNELS]
        logit  = prior + MLP(neighbor features, d(h1_s, h1_t), d(h2_s, h2_t), r_s * r_t)  [pairs]

    The seeds are exact name matches, so a concept's own name would leak the label. No layer has a self loop.

    Args:
        graph: Both ontologies.
        feature_count: The number of neighbor features of a pair.
        has_graph_layers: If false, the MLP receives only the neighbor features.
    """

    name_embeddings: Tensor
    root_embeddings: Tensor
    hierarchy_edge_index: Tensor
    edge_index: Tensor
    edge_type: Tensor

    def __init__(self, graph: UnionGraph, feature_count: int, has_graph_layers: bool) -> None:
        super().__init__()
        self.has_graph_layers = has_graph_layers
        self._register_graph(graph)
        in_channels = self.name_embeddings.shape[1]
        edge_type_count = int(self.edge_type.max()) + 1 if len(self.edge_type) else 1
        self.ball = geoopt.PoincareBall()
        self.parent_convolution = HyperbolicConvolution(in_channels)
        self.grandparent_convolution = HyperbolicConvolution(HIDDEN_CHANNELS)
        self.relational_convolution = RGCNConv(
            in_channels, HIDDEN_CHANNELS, edge_type_count, root_weight=False, bias=False
        )
        self.root_projection = nn.Linear(in_channels, HIDDEN_CHANNELS, bias=False)
        # Zero initialization makes the untrained network return the prior logits.
        output_layer = nn.Linear(HIDDEN_CHANNELS, 1)
        nn.init.zeros_(output_layer.weight)
        nn.init.zeros_(output_layer.bias)
        graph_feature_count = HIDDEN_CHANNELS + HYPERBOLIC_LAYER_COUNT if has_graph_layers else 0
        hidden_layer = nn.Linear(feature_count + graph_feature_count, HIDDEN_CHANNELS)
        self.mlp = nn.Sequential(hidden_layer, nn.ReLU(), output_layer)

    def encode_nodes(self) -> list[Tensor]:
        """Return h1, h2 and r of every node, or an empty list without graph layers."""
        if not self.has_graph_layers:
            return []
        parent_points = self.parent_convolution(self.ball.expmap0(self.name_embeddings), self.hierarchy_edge_index)
        neighbor_vectors = self.relational_convolution(self.name_embeddings, self.edge_index, self.edge_type)
        context_vectors = neighbor_vectors + self.root_projection(self.root_embeddings)
        grandparent_points = self.grandparent_convolution(parent_points, self.hierarchy_edge_index)
        return [parent_points, grandparent_points, functional.normalize(context_vectors)]

    def forward(self, node_encodings: list[Tensor], node_pairs: Tensor, features: Tensor) -> Tensor:
        """Compute the residual logit of each pair.

        Args:
            node_encodings: The result of `encode_nodes`.
            node_pairs: [pairs, 2].
            features: [pairs, feature_count].

        Returns:
            [pairs].
        """
        pair_encodings = [[encoding.index_select(0, nodes) for nodes in node_pairs.T] for encoding in node_encodings]
        inputs = [features]
        for source_points, target_points in pair_encodings[:HYPERBOLIC_LAYER_COUNT]:
            inputs.append(compute_poincare_distance(source_points.double(), target_points.double()).float()[:, None])
        for source_vectors, target_vectors in pair_encodings[HYPERBOLIC_LAYER_COUNT:]:
            inputs.append(source_vectors * target_vectors)
        return self.mlp(torch.cat(inputs, 1))[:, 0]

    def fit(self, inputs: PairInputs, labels: np.ndarray) -> None:
        """Learn the log likelihood ratio of a match, with early stopping on held-out source concepts.

        Args:
            inputs: The training pairs.
            labels: [pairs], float32: 1 for a match and 0 otherwise.
        """
        node_pairs, features, prior_logits = self._convert_inputs(inputs)
        targets = torch.tensor(labels, device=features.device)
        is_validation_node = torch.rand(len(self.name_embeddings)) < VALIDATION_FRACTION
        is_validation = is_validation_node.to(features.device)[node_pairs[:, 0]]
        class_log_odds = math.log(targets.sum() / (1 - targets).sum())
        trainable_parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trainable_parameters, LEARNING_RATE)
        early_stopping = EarlyStopping(EARLY_STOPPING_PATIENCE, min_improvement=0, prefers_latest=False)
        for step in range(MAX_STEPS + 1):
            logits = self(self.encode_nodes(), node_pairs, features) + prior_logits + class_log_odds
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
            if step % VALIDATION_INTERVAL == 0:
                early_stopping.record_score(-losses[is_validation].sum().item(), self)
                if early_stopping.should_stop:
                    break
            optimizer.zero_grad()
            losses[~is_validation].mean().backward()
            optimizer.step()
        early_stopping.restore_best_state(self)

    @torch.no_grad()
    def predict_logits(self, inputs: PairInputs) -> np.ndarray:
        """Compute the structural logit of each pair.

        Args:
            inputs: The candidate pairs.

        Returns:
            [pairs], the prior logits plus the learned residuals.
        """
        node_pairs, features, prior_logits = self._convert_inputs(inputs)
        node_encodings = self.encode_nodes()
        batches = zip(node_pairs.split(PAIR_BATCH_SIZE), features.split(PAIR_BATCH_SIZE), strict=True)
        residuals = torch.cat([self(node_encodings, *batch) for batch in batches])
        return (residuals + prior_logits).cpu().numpy()

    def _register_graph(self, graph: UnionGraph) -> None:
        # Edge type 0 leads from child to parent. Relation r has type 2r + 1, and its inverse has type 2r + 2.
        forward_types = 2 * graph.triple_relations + 1
        edge_type = np.r_[np.zeros(len(graph.hierarchy_edges), int), forward_types, forward_types + 1]
        edges = np.concatenate([graph.hierarchy_edges, graph.triple_edges, graph.triple_edges[:, ::-1]])
        buffers = {
            "name_embeddings": graph.name_embeddings.astype(np.float32),
            "root_embeddings": graph.root_embeddings.astype(np.float32),
            "hierarchy_edge_index": graph.hierarchy_edges[:, ::-1].T,
            "edge_index": edges.T,
            "edge_type": edge_type,
        }
        for name, array in buffers.items():
            self.register_buffer(name, torch.tensor(array.copy()), persistent=False)

    def _convert_inputs(self, inputs: PairInputs) -> list[Tensor]:
        arrays = (inputs.node_pairs, inputs.features, inputs.prior_logits)
        return [torch.tensor(array, device=self.name_embeddings.device) for array in arrays]
