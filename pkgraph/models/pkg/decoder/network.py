"""The network of the neighborhood decoder."""

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import SimpleConv

from pkgraph.models.pkg.decoder.inference import CANDIDATE, MESSAGE_SMOOTHING

MESSAGE_SIZE = 8
HIDDEN_SIZE = 64
DROPOUT = 0.2
INITIAL_MESSAGE_BIAS = -2


class DecoderNetwork(nn.Module):
    """One round of message passing from a request to its candidates, as in NCN and ContextGNN.

    Each path p of type r from the request to the candidate t sends a message. Its features x_p are mostly logarithms,
    so a message can learn a product of edge weights, a discount of popular neighbors, or a decay with age:

        m_r(t)   = Σ_p sigmoid(W_r x_p + b_r)                                [candidates, MESSAGE_SIZE]
        logit(t) = the embedding's logit + MLP(x_t, log m_1(t), log m_2(t), ...)      [candidates]

    The MLP's output starts at zero, so an untrained network ranks as the paper's dot product does.

    Args:
        feature_counts: The number of features of the candidates and of each type of path, by node type.
    """

    def __init__(self, feature_counts: dict[str, int]) -> None:
        super().__init__()
        self.messages = nn.ModuleDict()
        for node_type, feature_count in feature_counts.items():
            if node_type != CANDIDATE:
                self.messages[node_type] = layer = nn.Linear(feature_count, MESSAGE_SIZE)
                nn.init.constant_(layer.bias, INITIAL_MESSAGE_BIAS)
        self.convolution = SimpleConv(aggr="sum")
        self.input_layer = nn.Linear(feature_counts[CANDIDATE] + 2 * MESSAGE_SIZE * len(self.messages), HIDDEN_SIZE)
        self.dropout = nn.Dropout(DROPOUT)
        self.hidden_layer = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE // 2)
        self.output_layer = nn.Linear(HIDDEN_SIZE // 2, 1)
        nn.init.zeros_(self.output_layer.weight)

    def forward(self, batch: HeteroData) -> Tensor:
        """Return the logit of each candidate in `batch`, which has an edge from each path to its candidate."""
        candidates = batch[CANDIDATE]
        message_sums = []
        for path_type, layer in self.messages.items():
            messages = layer(batch[path_type].x).sigmoid()
            edges = batch[path_type, CANDIDATE].edge_index
            message_sums.append(self.convolution((messages, None), edges, size=(len(messages), len(candidates.x))))
        sums = torch.cat(message_sums, 1)
        # The first logarithm resolves large sums, and the second one small sums.
        inputs = torch.cat([candidates.x, sums.log1p(), (sums + MESSAGE_SMOOTHING).log() / 2 + 1], 1)
        hidden = self.hidden_layer(self.dropout(self.input_layer(inputs).relu())).relu()
        logits: Tensor = candidates.embedding_logit + self.output_layer(hidden)[:, 0]
        return logits
