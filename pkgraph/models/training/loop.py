"""The Adagrad training loop of the KGE models, the recommenders and JOIE."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from pkgraph.config import ModelSettings
from pkgraph.errors import TrainingError
from pkgraph.models.training.budget import MIN_STEPS_PER_EPOCH, compute_batch_size, compute_step_count
from pkgraph.models.training.early_stopping import EarlyStopping
from pkgraph.progress import log_info

MAX_VALIDATION_COUNT = 12
INITIAL_ACCUMULATOR_VALUE = 1e-8
DIVERGENCE_MESSAGE = "Training produced parameters that are not finite, so nothing was saved."


@dataclass(frozen=True)
class TrainerConfig:
    """The hyperparameters of `run_training_loop` and of the models that it trains.

    Attributes:
        dimensions: The embedding size.
        epochs: The maximum number of epochs.
        batch_size: The number of examples in a step.
        negatives: The number of negatives that a batch shares, or 0 for a softmax over all entities.
        max_group_size: The number of triples that may share one softmax over all entities, which speeds up an epoch.
        learning_rate: The learning rate of the embedding tables.
        dense_learning_rate_factor: Scales the learning rate of dense layers, whose weights affect every score.
        penalty: The regularization weight.
        dropout: The dropout probability of the entity embeddings.
        init_std: The standard deviation of the initial entity embeddings.
        validation_count: The number of validations in a training that does not stop early.
        patience: The number of validations without improvement before early stopping.
    """

    dimensions: int = 100
    epochs: int = 100
    batch_size: int = 512
    negatives: int = 0
    max_group_size: int = 1
    learning_rate: float = 0.1
    dense_learning_rate_factor: float = 0.1
    penalty: float = 0.0
    dropout: float = 0.0
    init_std: float = 0.05
    validation_count: int = 20
    patience: int = 4


class DenseModule(nn.Module):
    """A base class for custom layers that train at the dense learning rate, like `nn.Linear` and `nn.Conv2d`."""


def build_trainer_config(example_count: int, settings: ModelSettings) -> TrainerConfig:
    """Return the configuration that gives a baseline the PKG model's budget for `example_count` examples."""
    step_count = compute_step_count(example_count, settings)
    return TrainerConfig(
        dimensions=settings.dimensions,
        batch_size=compute_batch_size(example_count, settings),
        negatives=settings.negatives,
        learning_rate=settings.learning_rate,
        penalty=settings.penalty,
        validation_count=min(MAX_VALIDATION_COUNT, math.ceil(step_count / MIN_STEPS_PER_EPOCH)),
        patience=settings.patience,
    )


def iterate_batches(rows: Tensor, batch_size: int) -> Iterator[Tensor]:
    """Yield shuffled batches of exactly `batch_size` rows indefinitely, repeating rows if there are too few."""
    repeat_count = math.ceil(batch_size / len(rows))
    while True:
        order = torch.cat([torch.randperm(len(rows), device=rows.device) for _ in range(repeat_count)])
        yield from rows[order[: len(order) - len(order) % batch_size]].split(batch_size)


def has_finite_parameters(model: nn.Module) -> bool:
    """Return whether `model` has no NaN or infinite parameter. Testing each tensor's sum avoids a full-size mask."""
    return all(parameter.sum().isfinite() for parameter in model.parameters())


def run_training_loop(
    model: nn.Module,
    losses: Iterator[Tensor],
    step_count: int,
    config: TrainerConfig,
    validate: Callable[[], float] | None = None,
) -> float:
    """Take one Adagrad step on each loss, and leave `model` in eval mode with its best parameters.

    Args:
        model: The model to train.
        losses: A lazy iterator of the loss of each batch.
        step_count: The maximum number of steps.
        config: The learning rates and the early stopping options.
        validate: Returns the model's validation score, where higher is better. None disables early stopping.

    Returns:
        The best validation score, or NaN if `validate` is None.

    Raises:
        TrainingError: If the training diverges.
    """
    optimizer = _create_optimizer(model, config)
    early_stopping = EarlyStopping(config.patience)
    validation_interval = math.ceil(step_count / config.validation_count)
    for first_step in range(0, step_count, validation_interval):
        model.train()
        step_losses = []
        for loss in itertools.islice(losses, min(validation_interval, step_count - first_step)):
            optimizer.zero_grad()
            loss.backward()
            with torch.sparse.check_sparse_tensor_invariants(False):
                optimizer.step()
            step_losses.append(loss.detach())
        model.eval()
        if not has_finite_parameters(model):
            raise TrainingError(f"{DIVERGENCE_MESSAGE} Lower learning_rate.")
        mean_loss = torch.stack(step_losses).mean()
        progress = f"  step {first_step + len(step_losses):,} of {step_count:,}  loss {mean_loss:.3f}"
        if validate is None:
            log_info(progress)
            continue
        with torch.no_grad():
            score = validate()
        log_info(f"{progress}  validation {score:.4f}")
        early_stopping.record_score(score, model)
        if early_stopping.should_stop:
            break
    early_stopping.restore_best_state(model)
    return math.nan if validate is None else early_stopping.best_score


def _create_optimizer(model: nn.Module, config: TrainerConfig) -> torch.optim.Optimizer:
    dense_modules = [module for module in model.modules() if isinstance(module, nn.Linear | nn.Conv2d | DenseModule)]
    dense_parameters = [parameter for module in dense_modules for parameter in module.parameters(recurse=False)]
    dense_ids = {id(parameter) for parameter in dense_parameters}
    parameter_groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in model.parameters() if id(parameter) not in dense_ids]},
        {"params": dense_parameters, "lr": config.learning_rate * config.dense_learning_rate_factor},
    ]
    return torch.optim.Adagrad(
        parameter_groups, config.learning_rate, initial_accumulator_value=INITIAL_ACCUMULATOR_VALUE
    )
