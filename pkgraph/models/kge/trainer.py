"""Training a KGE model on a dataset."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.errors import StateError
from pkgraph.features.cooccurrence_graph import build_relation_graph
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata
from pkgraph.models.kge.model import KGEModel
from pkgraph.models.kge.triples import (
    NODE_TYPES,
    RELATION_IDS,
    RelationTriples,
    build_relation_triples,
    compute_entity_slices,
)
from pkgraph.models.training.budget import MIN_TASK_FRACTION, compute_step_count
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.models.training.loop import build_trainer_config, run_training_loop
from pkgraph.relations import RELATIONS, NodeType


def fit_kge(dataset: Dataset, config: TrainingConfig, device: torch.device) -> Checkpoint:
    """Train a KGE model. Each step samples one relation, in the way that the PKG model samples its tasks.

    Args:
        dataset: The training data.
        config: The training options, whose `model` selects the scoring function.
        device: The device to train on.

    Returns:
        The model with the best validation score.

    Raises:
        StateError: If the dataset has no triples.
        TrainingError: If the training diverges.
    """
    if config.settings.graph == "prg":
        dataset = _replace_sessions_with_relation_graph(dataset)
    entity_slices = compute_entity_slices(dataset)
    with fork_seeded_rng(config.seed, device):
        triple_sets = build_relation_triples(dataset, config.settings.validation, device)
        if not triple_sets:
            raise StateError(
                "There is nothing to learn from: no titles, categories, links, searches or shared sessions."
            )
        model = _train_model(triple_sets, entity_slices[NODE_TYPES[-1]].stop, config, device)
    model.requires_grad_(False)

    tensors = _export_entity_embeddings(model, triple_sets, entity_slices) | model.scorer.state_dict(prefix="scorer.")
    example_counts = {"substitute": 0}
    validation_mrr = {}
    for triples in triple_sets:
        example_counts[triples.relation] = example_counts.get(triples.relation, 0) + len(triples)
        tensors[f"log_prior.{triples.relation}"] = triples.negative_sampler.log_prior[:, None]
        if len(triples.validation_pairs):
            validation_mrr[triples.relation] = triples.compute_validation_mrr(model)
    return Checkpoint(
        ModelMetadata(example_counts=example_counts, validation_mrr=validation_mrr),
        {node_type: dataset.get_ids(node_type).tolist() for node_type in NODE_TYPES},
        {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()},
    )


def _replace_sessions_with_relation_graph(dataset: Dataset) -> Dataset:
    """Return `dataset` with the product relation graph of its sessions as further links, and with no sessions."""
    # The supplied links bypass the walk, which would drop their direction and limit their number for each source.
    relation_graph = build_relation_graph(replace(dataset, links=dataset.links[:0]))
    links = pd.concat([dataset.links, relation_graph]).drop_duplicates(["relation", "source_index", "target_index"])
    return replace(dataset, links=links, purchases=dataset.purchases[:0], views=dataset.views[:0])


def _train_model(
    triple_sets: list[RelationTriples], entity_count: int, config: TrainingConfig, device: torch.device
) -> KGEModel:
    weights = _compute_sampling_weights(triple_sets)
    epoch_size = int(sum(weights))
    trainer_config = build_trainer_config(epoch_size, config.settings)
    step_count = compute_step_count(epoch_size, config.settings)
    model = KGEModel(config.model, entity_count, len(RELATION_IDS), trainer_config)
    model.scorer.initialize_for_short_training()
    model.to(device)
    loss_iterators = [triples.iterate_losses(model) for triples in triple_sets]
    schedule = torch.multinomial(torch.tensor(weights, dtype=torch.float), step_count, replacement=True).tolist()
    validation_weights = {
        triples: weight for triples, weight in zip(triple_sets, weights, strict=True) if len(triples.validation_pairs)
    }

    def compute_validation_score() -> float:
        scores = [triples.compute_validation_mrr(model) for triples in validation_weights]
        return float(np.average(scores, weights=list(validation_weights.values())))

    losses = (next(loss_iterators[index]) for index in schedule)
    run_training_loop(
        model, losses, step_count, trainer_config, compute_validation_score if validation_weights else None
    )
    return model


def _compute_sampling_weights(triple_sets: list[RelationTriples]) -> list[float]:
    """Return each set's size, raised to a minimum for the relations that get lists."""
    min_weight = MIN_TASK_FRACTION * sum(map(len, triple_sets))
    return [max(len(triples), min_weight) if triples.relation in RELATIONS else len(triples) for triples in triple_sets]


def _export_entity_embeddings(
    model: KGEModel, triple_sets: list[RelationTriples], entity_slices: dict[NodeType, slice]
) -> dict[str, Tensor]:
    """Return one table for each node type. An entity without triples gets zeros, like an unseen entity."""
    has_triples = torch.zeros(len(model.entity_embeddings), 1, device=model.entity_embeddings.device)
    for triples in triple_sets:
        has_triples[triples.head_slice][triples.pairs[:, 0]] = 1
        has_triples[triples.tail_slice][triples.pairs[:, 1]] = 1
    embeddings = model.entity_embeddings * has_triples
    return {f"entity_embeddings.{node_type}": embeddings[rows] for node_type, rows in entity_slices.items()}
