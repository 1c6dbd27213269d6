"""A neighbor sampler for PyG's loaders. PyG's own samplers require compiled extensions that have no wheels."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.sampler import BaseSampler, EdgeSamplerInput, HeteroSamplerOutput, NodeSamplerInput

from pkgraph.config import ModelSettings
from pkgraph.models.pkg.task import FEATURE_NODE_TYPES, EdgeExamples, EdgeType, LinkTask, get_feature_edge_type
from pkgraph.models.training.sampling import NegativeSampler

# Stepping through n neighbors with a prime stride above n visits each of them once.
PRIME_STRIDES = torch.tensor(
    [2147483647, 2147483629, 2147483587, 2147483579, 2147483563, 2147483549, 2147483543, 2147483497]
)
OFFSET_BOUND = 2**31
SEED_BOUND = 2**62
INFERENCE_BATCH_SIZE = 2048
WORD_EDGE_TYPE = get_feature_edge_type("word")
CATEGORY_EDGE_TYPE = get_feature_edge_type("category")


@dataclass
class SampledEdges:
    """The sampled edges of one edge type.

    Attributes:
        rows: The index of each edge's start node among the batch's start nodes, in ascending order.
        neighbors: The global index of each edge's end node.
        edge_ids: The global index of each edge.
    """

    rows: Tensor
    neighbors: Tensor
    edge_ids: Tensor

    def __getitem__(self, index: Tensor) -> "SampledEdges":
        return SampledEdges(self.rows[index], self.neighbors[index], self.edge_ids[index])


class ContextSampler(BaseSampler):
    """A sampler of each seed's context, and then of the features of every product in the batch.

    Args:
        data: The graph. Samples are drawn on its device.
        settings: The fanouts and the number of negatives.
        generator: A CPU generator.
        task: The task whose groups are the seeds.
    """

    def __init__(self, data: HeteroData, settings: ModelSettings, generator: torch.Generator, task: LinkTask) -> None:
        self.data = data
        self.task = task
        self.negative_count = settings.negatives
        self.device = data[WORD_EDGE_TYPE].edge_index.device
        self.generator = generator
        if self.device != generator.device:
            device_seed = int(torch.randint(SEED_BOUND, (), generator=generator))
            self.generator = torch.Generator(self.device).manual_seed(device_seed)
        self.prime_strides = PRIME_STRIDES.to(self.device)
        self.feature_fanouts = {
            get_feature_edge_type(node_type): fanout if settings.features == "catalog" else 0
            for node_type, fanout in settings.feature_fanouts.items()
        }
        edge_types = list(self.feature_fanouts)
        if task.fanout:
            edge_types.append(task.context_edge_type)
        self.row_pointers = {edge_type: self._compute_row_pointers(edge_type) for edge_type in edge_types}
        self.negative_sampler = create_negative_sampler(task, self.device)

    def sample_from_nodes(self, index: NodeSamplerInput, **_: object) -> HeteroSamplerOutput:
        """Sample the subgraph for the seeds in `index`, which are the task's groups."""
        seeds = index.node.to(self.device)
        edges = self._sample_contexts(seeds, None)
        output, _local_targets = self._build_subgraph({index.input_type: seeds}, edges, None)
        output.metadata = (index.input_id, None)
        return output

    def sample_from_edges(self, index: EdgeSamplerInput, neg_sampling: None = None) -> HeteroSamplerOutput:
        """Sample the subgraph for positive edges, with negatives that the batch shares.

        Args:
            index: The positive edges, with their weights as labels.
            neg_sampling: Unused. PyG's interface requires it.

        Returns:
            A subgraph whose labeled edges are the positives and then the negatives, labeled with minus their counts.
        """
        draws = self.negative_sampler.sample_negatives(self.negative_count, self.generator)
        negatives, draw_counts = draws.unique(return_counts=True)
        # PyG's loaders keep their seeds on the CPU.
        seeds, positives, weights = (tensor.to(self.device) for tensor in (index.row, index.col, index.label))
        edges = self._sample_contexts(seeds, positives)
        output, local_targets = self._build_subgraph({self.task.group: seeds}, edges, torch.cat([positives, negatives]))
        local_groups = torch.cat([self._create_range(len(seeds)), torch.zeros_like(negatives)])
        edge_label_index = torch.stack([local_groups, local_targets])
        output.metadata = (index.input_id, edge_label_index, torch.cat([weights, -draw_counts]), None)
        return output

    def _create_range(self, size: int) -> Tensor:
        return torch.arange(size, device=self.device)

    def _sample_integers(self, bound: int, size: int) -> Tensor:
        return torch.randint(bound, (size,), generator=self.generator, device=self.device)

    def _compute_row_pointers(self, edge_type: EdgeType) -> Tensor:
        node_count = self.data[edge_type[0]].num_nodes
        return torch.searchsorted(self.data[edge_type].edge_index[0], self._create_range(node_count + 1))

    def _sample_contexts(self, groups: Tensor, targets: Tensor | None) -> dict[EdgeType, SampledEdges]:
        """Sample the context of each group. `targets` is None at inference."""
        task = self.task
        edges = {}
        if task.has_source:
            edges[task.source_edge_type] = SampledEdges(self._create_range(len(groups)), groups, groups)
        if task.fanout:
            fanout = task.fanout
            if targets is not None and task.relation != "search":
                # The length is random because a request may have a context of a single product or word.
                min_fanout = 0 if task.has_source else 1
                fanout = min_fanout + int(self._sample_integers(task.fanout - min_fanout + 1, 1))
            excluded_neighbors = targets if task.member == task.target else None
            edge_type = task.context_edge_type
            edges[edge_type] = self._sample_neighbors(edge_type, groups, fanout, excluded_neighbors)
        return edges

    def _sample_neighbors(
        self, edge_type: EdgeType, nodes: Tensor, fanout: int, excluded_neighbors: Tensor | None = None
    ) -> SampledEdges:
        """Sample up to `fanout` distinct neighbors of each node, other than its entry in `excluded_neighbors`."""
        first_edges = self.row_pointers[edge_type].index_select(0, nodes)
        degrees = self.row_pointers[edge_type].index_select(0, nodes + 1) - first_edges
        # One extra neighbor is drawn, to replace the excluded neighbor if that is drawn.
        sample_counts = degrees.clamp_max(fanout if excluded_neighbors is None else fanout + 1)
        rows = torch.repeat_interleave(sample_counts)
        draw_indices = self._create_range(len(rows)) - (sample_counts.cumsum(0) - sample_counts).index_select(0, rows)
        neighbor_indices = draw_indices
        if len(rows) and degrees.max() > fanout:
            offsets = self._sample_integers(OFFSET_BOUND, len(nodes))
            strides = self.prime_strides.take(self._sample_integers(len(PRIME_STRIDES), len(nodes)))
            neighbor_indices = offsets.index_select(0, rows) + draw_indices * strides.index_select(0, rows)
            neighbor_indices = neighbor_indices % degrees.index_select(0, rows)
        edge_ids = first_edges.index_select(0, rows) + neighbor_indices
        edges = SampledEdges(rows, self.data[edge_type].edge_index[1].index_select(0, edge_ids), edge_ids)
        if excluded_neighbors is None:
            return edges
        is_excluded = edges.neighbors == excluded_neighbors.index_select(0, rows)
        needs_replacement = torch.zeros_like(nodes, dtype=torch.bool)
        needs_replacement[rows[is_excluded]] = True
        return edges[~is_excluded & ((draw_indices < fanout) | needs_replacement[rows])]

    def _build_subgraph(
        self, seeds: dict[str, Tensor], edges: dict[EdgeType, SampledEdges], targets: Tensor | None
    ) -> tuple[HeteroSamplerOutput, Tensor]:
        """Sample the products' features, and return the relabeled subgraph and the local indices of `targets`."""
        task = self.task
        nodes = dict(seeds)  # each seed remains a separate node, and all other nodes are deduplicated
        local_indices = {}
        nodes["product"], local_indices["product"] = self._relabel_nodes("product", edges, targets)
        for edge_type, fanout in self.feature_fanouts.items():
            edges[edge_type] = self._sample_neighbors(edge_type, nodes["product"], fanout)

        # Features that would leak the label are removed: all categories for is_a, and the context words for describe.
        if task.relation == "is_a":
            edges[CATEGORY_EDGE_TYPE] = edges[CATEGORY_EDGE_TYPE][self._create_range(0)]
        if task.relation == "describe" and targets is not None:
            context, features = edges[task.context_edge_type], edges[WORD_EDGE_TYPE]
            word_count = self.data["word"].num_nodes
            context_keys = local_indices["product"][targets[context.rows]] * word_count + context.neighbors
            edges[WORD_EDGE_TYPE] = features[~torch.isin(features.rows * word_count + features.neighbors, context_keys)]

        for node_type in FEATURE_NODE_TYPES:
            nodes[node_type], local_indices[node_type] = self._relabel_nodes(node_type, edges, targets)
        output = HeteroSamplerOutput(
            node=nodes,
            row={edge_type: sample.rows for edge_type, sample in edges.items()},
            col={
                edge_type: local_indices[edge_type[2]].index_select(0, sample.neighbors)
                for edge_type, sample in edges.items()
            },
            edge={edge_type: sample.edge_ids for edge_type, sample in edges.items()},
        )
        if targets is not None:
            return output, local_indices[task.target][targets]
        return output, self._create_range(0)

    def _relabel_nodes(
        self, node_type: str, edges: dict[EdgeType, SampledEdges], targets: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Return the global indices of the batch's nodes of `node_type`, and the map from global to local indices."""
        is_in_batch = torch.zeros(self.data[node_type].num_nodes, dtype=torch.bool, device=self.device)
        for edge_type, sample in edges.items():
            if edge_type[2] == node_type:
                is_in_batch.index_fill_(0, sample.neighbors, True)
        if targets is not None and self.task.target == node_type:
            is_in_batch[targets] = True
        global_indices = is_in_batch.nonzero()[:, 0]
        local_indices = torch.empty_like(is_in_batch, dtype=torch.long)
        return global_indices, local_indices.index_copy_(0, global_indices, self._create_range(len(global_indices)))


def create_negative_sampler(task: LinkTask, device: torch.device) -> NegativeSampler:
    """Return the negative sampler of `task` on `device`. A category without products is never a negative."""
    return NegativeSampler.from_counts(task.target_counts, device, excludes_unseen=task.target == "category")


def copy_to_device(data: HeteroData, device: torch.device) -> HeteroData:
    """Return a shallow copy of `data` on `device`, since `HeteroData.to` modifies its receiver."""
    return copy.copy(data).to(device)


def create_link_loader(
    data: HeteroData,
    task: LinkTask,
    examples: EdgeExamples,
    settings: ModelSettings,
    batch_size: int,
    generator: torch.Generator,
) -> LinkLoader:
    """Return a loader of shuffled batches of `examples`, with sampled contexts, features and negatives.

    Args:
        data: The graph to sample from.
        task: The task of the examples.
        examples: The positive edges.
        settings: The fanouts and the number of negatives.
        batch_size: The number of positive edges in a batch.
        generator: The CPU generator for shuffling and sampling.
    """
    return LinkLoader(
        data,
        ContextSampler(data, settings, generator, task),
        edge_label_index=(task.label_edge_type, examples.edges),
        edge_label=examples.weights,
        batch_size=batch_size,
        shuffle=True,
        generator=generator,
    )


def iterate_node_batches(data: HeteroData, settings: ModelSettings, task: LinkTask) -> Iterator[HeteroData]:
    """Yield deterministic batches of all the groups of `task` in order."""
    generator = torch.Generator().manual_seed(0)
    sampler = ContextSampler(data, settings, generator, task)
    yield from NodeLoader(data, sampler, task.group, batch_size=INFERENCE_BATCH_SIZE, generator=generator)
