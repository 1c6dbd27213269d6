"""The conversion between a PKG model's tensors and the arrays of a checkpoint."""

import numpy as np
import torch
from torch import Tensor

from pkgraph.config import ModelSettings
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.pkg.graph import TrainingGraph
from pkgraph.models.pkg.model import PKGModel
from pkgraph.models.training.devices import fork_seeded_rng

ACCUMULATOR_PREFIX = "adagrad_sum."  # followed by a parameter's name: each row's mean of the summed squared gradients


def create_model(graph: TrainingGraph, relations: list[str], settings: ModelSettings) -> PKGModel:
    """Return a randomly initialized model of `relations`, with one embedding for each node of `graph`."""
    return PKGModel({node_type: len(ids) for node_type, ids in graph.node_ids.items()}, relations, settings)


def export_arrays(model: PKGModel, optimizer: torch.optim.Optimizer) -> dict[str, np.ndarray]:
    """Return copies of the state of `model`, and of the accumulators of `optimizer` averaged over each row."""
    accumulators = {
        ACCUMULATOR_PREFIX + name: optimizer.state[parameter]["sum"].mean(-1, keepdim=True)
        for name, parameter in model.named_parameters()
    }
    return {name: tensor.cpu().numpy().copy() for name, tensor in (model.state_dict() | accumulators).items()}


def restore_model(checkpoint: Checkpoint, graph: TrainingGraph, settings: ModelSettings) -> PKGModel:
    """Return the model of `checkpoint` on the CPU, with rows in the node order of `graph`. New nodes get zeros."""
    with fork_seeded_rng(0, torch.device("cpu")):
        model = create_model(graph, list(checkpoint.metadata.example_counts), settings)
    model.load_state_dict({name: _load_tensor(checkpoint, graph, name) for name in model.state_dict()})
    return model


def restore_accumulators(
    optimizer: torch.optim.Optimizer, model: PKGModel, checkpoint: Checkpoint, graph: TrainingGraph
) -> None:
    """Add the accumulators of `checkpoint` to a new `optimizer`, so that each row resumes at its decayed step size."""
    for name, parameter in model.named_parameters():
        accumulator = _load_tensor(checkpoint, graph, ACCUMULATOR_PREFIX + name)
        optimizer.state[parameter]["sum"] += accumulator.to(parameter.device)


def _load_tensor(checkpoint: Checkpoint, graph: TrainingGraph, name: str) -> Tensor:
    """Return a saved array, reordered to the nodes of `graph` if it has one row for each node."""
    if name == "poincare_embeddings":
        node_type = "category"
    elif name.removeprefix(ACCUMULATOR_PREFIX).startswith("embeddings."):
        node_type = name.rpartition("_")[2]
    else:
        return torch.tensor(checkpoint.arrays[name])
    return torch.tensor(checkpoint.select_rows(name, node_type, graph.node_ids[node_type]))
