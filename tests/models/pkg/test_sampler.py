"""The contents of sampled batches, and the absence of label leakage."""

from collections import Counter
from typing import NamedTuple

import pytest
import torch
from torch_geometric.loader import LinkLoader

from pkgraph.config import ModelSettings
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.pkg.graph import TrainingGraph
from pkgraph.models.pkg.model import build_context
from pkgraph.models.pkg.sampler import CATEGORY_EDGE_TYPE, WORD_EDGE_TYPE, create_link_loader
from tests.support.shops import build_links, build_orders, generate_planted_shop

SETTINGS = ModelSettings(validation=0.3, basket_fanout=1, link_fanout=3, word_fanout=3)
SESSION_GROUPS = ["basket", "view_session"]
LIST_GROUPS = ["complement_list", "substitute_list"]
GROUPS = [*SESSION_GROUPS, *LIST_GROUPS, "description", "query", "membership"]
SPLITS = ["train", "validation"]


class Example(NamedTuple):
    """A sampled example, in global indices."""

    group: int
    target: int
    members: list[int]


class DecodedBatch(NamedTuple):
    """A batch's examples, and its feature edges as (product, feature) pairs of global indices."""

    examples: list[Example]
    word_edges: list[tuple[int, int]]
    category_edges: list[tuple[int, int]]


def build_edge_set(edge_index):
    return set(map(tuple, edge_index.T.tolist()))


def decode_edges(batch, edge_type):
    source_type, _, target_type = edge_type
    sources, targets = batch[edge_type].edge_index
    return list(zip(batch[source_type].n_id[sources].tolist(), batch[target_type].n_id[targets].tolist(), strict=True))


def decode_batch(batch, task):
    members, _, mask = build_context(batch, task)
    targets = batch[task.target].n_id[batch[task.label_edge_type].edge_label_index[1]]
    examples = [
        Example(group, targets[index].item(), batch[task.member].n_id[members[index][mask[index]]].tolist())
        for index, group in enumerate(batch[task.group].n_id.tolist())
    ]
    return DecodedBatch(examples, decode_edges(batch, WORD_EDGE_TYPE), decode_edges(batch, CATEGORY_EDGE_TYPE))


def get_split_data(graph, split):
    return graph.data if split == "train" else graph.validation_data


def collect_examples(batches):
    return [example for batch in batches for example in batch.examples]


@pytest.fixture(scope="module")
def training_graph():
    planted_shop = generate_planted_shop()
    complements = planted_shop.truth["complement"]
    pairs = [(source, target) for source, targets in complements.items() for target in sorted(targets)[:6]]
    dataset = build_dataset_from_inputs(*planted_shop.tables, build_links("complement", *pairs))
    return TrainingGraph(dataset, SETTINGS, seed=0)


@pytest.fixture(scope="module")
def tasks(training_graph):
    return {task.group: task for task in training_graph.tasks}


@pytest.fixture(scope="module")
def batches(training_graph):
    """One epoch of decoded batches for each group and split."""
    decoded_batches = {}
    for task in training_graph.tasks:
        for split in SPLITS:
            data = get_split_data(training_graph, split)
            loader = create_link_loader(
                data, task, getattr(task, split), SETTINGS, 64, torch.Generator().manual_seed(0)
            )
            assert isinstance(loader, LinkLoader)
            decoded_batches[task.group, split] = [decode_batch(batch, task) for batch in loader]
    return decoded_batches


def test_graph_has_validation_examples_for_every_task(tasks):
    assert list(tasks) == GROUPS
    assert all(len(task.validation) >= 20 for task in tasks.values())


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("group", GROUPS)
def test_epoch_covers_every_example(tasks, batches, group, split):
    sampled_edges = {(example.group, example.target) for example in collect_examples(batches[group, split])}
    assert sampled_edges == build_edge_set(getattr(tasks[group], split).edges)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("group", GROUPS)
def test_context_is_distinct_neighbors_within_fanout(training_graph, tasks, batches, group, split):
    task = tasks[group]
    data = get_split_data(training_graph, split)
    context_edges = build_edge_set(data[task.context_edge_type].edge_index) if task.fanout else set()
    for example in collect_examples(batches[group, split]):
        assert 0 < len(example.members) == len(set(example.members))
        neighbors = example.members
        if task.has_source:
            source, *neighbors = example.members
            assert source == example.group
        assert len(neighbors) <= task.fanout
        assert all((example.group, neighbor) in context_edges for neighbor in neighbors)


def test_word_features_respect_fanout(batches):
    for split_batches in batches.values():
        for batch in split_batches:
            assert max(Counter(product for product, _ in batch.word_edges).values()) <= SETTINGS.word_fanout


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("group", [*SESSION_GROUPS, *LIST_GROUPS])
def test_context_excludes_target(batches, group, split):
    assert all(example.target not in example.members for example in collect_examples(batches[group, split]))


@pytest.mark.parametrize("split", SPLITS)
def test_describe_target_features_exclude_context_words(batches, split):
    for batch in batches["description", split]:
        context_edges = {(example.target, word) for example in batch.examples for word in example.members}
        assert context_edges.isdisjoint(batch.word_edges)


@pytest.mark.parametrize("split", SPLITS)
def test_is_a_batches_have_no_category_features(batches, split):
    assert not any(batch.category_edges for batch in batches["membership", split])


@pytest.mark.parametrize("group", GROUPS)
def test_training_batches_exclude_validation_edges(tasks, batches, group):
    task = tasks[group]
    validation_edges = build_edge_set(task.validation.edges)
    if group in LIST_GROUPS:
        validation_edges |= {(target, source) for source, target in validation_edges}
    for example in collect_examples(batches[group, "train"]):
        assert (example.group, example.target) not in validation_edges
        if task.member == task.target:
            assert validation_edges.isdisjoint((example.group, member) for member in example.members)


@pytest.mark.parametrize("group", GROUPS)
def test_training_features_exclude_validation_memberships(tasks, batches, group):
    validation_memberships = build_edge_set(tasks["membership"].validation.edges)
    assert all(validation_memberships.isdisjoint(batch.category_edges) for batch in batches[group, "train"])


@pytest.mark.parametrize("group", SESSION_GROUPS)
def test_training_graph_excludes_validation_sessions(training_graph, tasks, group):
    training_sessions = set(training_graph.data[tasks[group].context_edge_type].edge_index[0].tolist())
    assert training_sessions.isdisjoint(tasks[group].validation.edges[0].tolist())


@pytest.mark.parametrize(
    ("timestamps", "has_positions"), [(None, False), ("2026-01-01", False), ([2e9, 2e9 + 1, 2e9 + 2] * 50, True)]
)
def test_positions_require_distinct_timestamps(timestamps, has_positions):
    graph = TrainingGraph(build_dataset_from_inputs(build_orders(*["CAB"] * 50, timestamp=timestamps)), ModelSettings())
    (task,) = graph.tasks
    loader = create_link_loader(graph.data, task, task.train, ModelSettings(), 16, torch.Generator().manual_seed(0))
    assert any(build_context(batch, task).positions.any() for batch in loader) == has_positions
