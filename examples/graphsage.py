"""Train GraphSAGE on a loaded shop, and publish its lists."""

import torch
from torch import nn
from torch_geometric.nn import SAGEConv, to_hetero

from pkgraph import Embeddings, Shop


class Encoder(nn.Module):
    def __init__(self, dimensions):
        super().__init__()
        self.first = SAGEConv((-1, -1), dimensions)
        self.second = SAGEConv((-1, -1), dimensions)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


class GraphSAGE:
    def __init__(self, dimensions=64, steps=100):
        self.dimensions, self.steps = dimensions, steps

    def fit_predict(self, graph):
        # The predicted edges are the labels, so no message may pass over them.
        labels = {}
        for relation in ("complement", "co_view"):
            if ("product", relation, "product") in graph.edge_types:
                labels[relation] = graph["product", relation, "product"]
                del graph["product", relation, "product"]
        if not labels:
            raise ValueError("The graph has no complement or co_view edges to train on.")
        encoder = to_hetero(Encoder(self.dimensions), graph.metadata(), aggr="mean")
        heads = nn.ModuleDict({relation: nn.Linear(self.dimensions, self.dimensions) for relation in labels})

        def embed_products():
            vectors = encoder(graph.x_dict, graph.edge_index_dict)["product"]
            return {relation: Embeddings(head(vectors), vectors) for relation, head in heads.items()}

        embed_products()  # creates the parameters of the lazy layers
        optimizer = torch.optim.Adam([*encoder.parameters(), *heads.parameters()], lr=0.003)
        for _ in range(self.steps):
            optimizer.zero_grad()
            losses = []
            for relation, embeddings in embed_products().items():
                edges = labels[relation]
                batch = torch.multinomial(edges.edge_weight * (1 + edges.lift), 2048, replacement=True)
                sources, targets = edges.edge_index[:, batch]
                logits = embeddings.sources[sources] @ embeddings.targets.T
                losses.append(nn.functional.cross_entropy(logits, targets))
            sum(losses).backward()
            optimizer.step()
        return embed_products()


if __name__ == "__main__":
    with Shop() as shop:
        print(shop.train(GraphSAGE()))
        print(shop.complete())
