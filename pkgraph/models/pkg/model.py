"""The product knowledge graph embedding model."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import HeteroData
from torch_geometric.utils import to_dense_batch

from pkgraph.config import ModelSettings
from pkgraph.models.hierarchy.poincare import POINCARE_BALL
from pkgraph.models.pkg.attention import POSITION_COUNT, AttentionPooling
from pkgraph.models.pkg.sparse_ops import WeightedBagSum
from pkgraph.models.pkg.task import FEATURE_NODE_TYPES, LinkTask, get_feature_edge_type
from pkgraph.relations import SESSION_RELATIONS

ATTENTION_RELATIONS = (*SESSION_RELATIONS, "describe", "search")
PRODUCT_INIT_STD = 0.01
FEATURE_INIT_STD = 0.05
PROJECTION_INIT_STD = 0.01
SOURCE_POSITION = POSITION_COUNT - 1


class Context(NamedTuple):
    """The padded context of each seed of a batch. Every tensor is [seeds, length]."""

    members: Tensor  # batch-local node indices
    positions: Tensor
    mask: Tensor  # false for padding


class PKGModel(nn.Module):
    """The model of Xu, Ruan, Korpeoglu, Kumar and Achan (WSDM 2020), extended with catalog features.

    A product has one input embedding Z^I that all tasks share, and an output embedding Z^O for each session relation:

        Z = id + Σ words / √n + Σ categories / √n + Σ traits / √n                    [products, d]

        substitute            Z^I[t] · Z^I[h]                        equation 3
        complement, co_view   Z^O[t] · Attention(products)           equation 7
        describe, search      Z^I[t] · Attention(words)              equation 8
        is_a                  C[t] · Z^I[h]                          equation 11

    Poincaré embeddings cluster near the boundary, and siblings have similar directions, so they are poor softmax
    weights. C [categories, d] is therefore a linear map of the frozen embedding's tangent vector, plus a residual.

    Args:
        node_counts: The number of nodes of each type.
        relations: The relations to create parameters for.
        settings: The hyperparameters.

    Attributes:
        embeddings: The tables [nodes, d], named "<role>_<node type>". The role of an output table is its relation.
        poincare_embeddings: The frozen category embeddings, [categories, category_dimensions].
    """

    poincare_embeddings: Tensor

    def __init__(self, node_counts: dict[str, int], relations: list[str], settings: ModelSettings) -> None:
        super().__init__()
        self.settings = settings
        dimensions = settings.dimensions
        roles = ["input", *(relation for relation in SESSION_RELATIONS if relation in relations)]
        table_keys = [(role, node_type) for role in roles for node_type in ("product", *FEATURE_NODE_TYPES)]
        table_keys += [("key", "word"), ("residual", "category")]
        tables = {}
        for role, node_type in table_keys:
            init_std = PRODUCT_INIT_STD if node_type == "product" else FEATURE_INIT_STD
            tables[f"{role}_{node_type}"] = torch.randn(node_counts[node_type], dimensions) * init_std
        self.embeddings = nn.ParameterDict(tables)
        self.attention = nn.ModuleDict(
            {
                relation: AttentionPooling(dimensions, uses_attention=settings.pooling == "attention")
                for relation in ATTENTION_RELATIONS
                if relation in relations
            }
        )
        self.tangent_projection = nn.Linear(settings.category_dimensions, dimensions, bias=False)
        nn.init.normal_(self.tangent_projection.weight, std=PROJECTION_INIT_STD)
        poincare_embeddings = torch.zeros(node_counts["category"], settings.category_dimensions, dtype=torch.float64)
        self.register_buffer("poincare_embeddings", poincare_embeddings)

    def get_attention(self, relation: str) -> AttentionPooling:
        """Return the attention layer of `relation`."""
        return cast(AttentionPooling, self.attention[relation])

    def encode_products(self, batch: HeteroData, roles: list[str]) -> Tensor:
        """Return Z of the batch's products under each role, concatenated as [products, len(roles) * d]."""
        embeddings = self._gather_embeddings(batch, "product", roles)
        if self.settings.features == "ids":
            return embeddings
        if self.training:
            # Dropping the id embedding trains the features to represent a new product on their own.
            keep_mask = torch.rand(len(embeddings), 1, device=embeddings.device) >= self.settings.id_dropout
            embeddings = embeddings * keep_mask
        for node_type in FEATURE_NODE_TYPES:
            product_indices, feature_indices = batch[get_feature_edge_type(node_type)].edge_index
            if len(product_indices):
                weights = torch.bincount(product_indices).rsqrt().index_select(0, product_indices)
                feature_embeddings = self._gather_embeddings(batch, node_type, roles)
                embeddings = embeddings + WeightedBagSum.apply(
                    feature_embeddings, product_indices, feature_indices, weights, len(embeddings)
                )
        return embeddings

    def encode_categories(self, indices: Tensor) -> Tensor:
        """Return C for the global category `indices`, [len(indices), d]."""
        residuals = functional.embedding(indices, self.embeddings["residual_category"], sparse=True)
        tangent_vectors = POINCARE_BALL.logmap0(self.poincare_embeddings[indices]).float()
        return self.tangent_projection(tangent_vectors) + residuals

    def forward(self, batch: HeteroData, task: LinkTask, context: Context | None = None) -> tuple[Tensor, Tensor]:
        """Encode the contexts and the targets of a sampled batch.

        Args:
            batch: The subgraph, whose seeds are the task's group nodes.
            task: The task that the batch was sampled for.
            context: The result of `build_context`, if the caller already has it.

        Returns:
            The context embeddings [seeds, d], and the embeddings [nodes, d] of the batch's nodes of the target type.
        """
        dimensions = self.settings.dimensions
        roles = ["input", task.relation] if task.relation in SESSION_RELATIONS else ["input"]
        products = self.encode_products(batch, roles)
        if task.target == "category":
            targets = self.encode_categories(batch["category"].n_id)
        else:
            targets = products[:, -dimensions:]
        members, positions, mask = context or build_context(batch, task)
        if task.relation not in self.attention:
            return products.index_select(0, members[:, 0]), targets
        rows = self._gather_embeddings(batch, "word", ["input", "key"]) if task.member == "word" else products
        queries = self.get_attention(task.relation).pool_rows(
            rows.unflatten(1, (2, dimensions)), members, positions, mask
        )
        return queries, targets

    def _gather_embeddings(self, batch: HeteroData, node_type: str, roles: list[str]) -> Tensor:
        """Return the table rows of the batch's nodes, concatenated as [nodes, len(roles) * d]."""
        indices = batch[node_type].n_id
        tables = [self.embeddings[f"{role}_{node_type}"] for role in roles]
        return torch.cat([functional.embedding(indices, table, sparse=True) for table in tables], 1)


def build_context(batch: HeteroData, task: LinkTask) -> Context:
    """Return the padded context of each seed in a `batch` that was sampled for `task`."""
    seed_indices = batch[task.group].n_id
    seed_count = len(seed_indices)
    members = positions = torch.zeros(seed_count, 0, dtype=torch.long, device=seed_indices.device)
    mask = members.bool()
    if task.fanout and batch[task.context_edge_type].num_edges:
        edge_store = batch[task.context_edge_type]
        group_indices, member_indices = edge_store.edge_index
        members, mask = to_dense_batch(member_indices, group_indices, batch_size=seed_count)
        positions = torch.zeros_like(members)
        if "step" in edge_store:
            steps, _ = to_dense_batch(edge_store.step, group_indices, batch_size=seed_count)
            positions = _compute_positions(steps, mask)
    if task.has_source:
        sources = batch[task.source_edge_type].edge_index[1, :, None]
        members = torch.cat([sources, members], 1)
        positions = torch.cat([torch.full_like(sources, SOURCE_POSITION), positions], 1)
        mask = torch.cat([torch.ones_like(sources, dtype=torch.bool), mask], 1)
    return Context(members, positions, mask)


def _compute_positions(steps: Tensor, mask: Tensor) -> Tensor:
    """Return 1 plus the number of members with an earlier step, or 0 in a context whose members share one step."""
    earlier_counts = ((steps[:, None] < steps[..., None]) & mask[:, None]).sum(-1) * mask
    is_ordered = earlier_counts.any(1, keepdim=True)
    return (earlier_counts + 1).clamp_max(POSITION_COUNT - 1) * is_ordered
