"""Multi-task training (section 6.4 of the paper), in which each step samples a task in proportion to its size."""

import itertools
import math
import time
from collections.abc import Iterator

import pandas as pd
import torch
from torch_geometric.data import HeteroData

from pkgraph.config import ModelSettings
from pkgraph.errors import StateError, TrainingError
from pkgraph.models.pkg.graph import TrainingGraph
from pkgraph.models.pkg.model import PKGModel
from pkgraph.models.pkg.objective import TaskObjective
from pkgraph.models.pkg.sampler import copy_to_device, create_link_loader
from pkgraph.models.pkg.sparse_ops import RowSparseAdagrad
from pkgraph.models.training import distributed
from pkgraph.models.training.budget import MIN_STEPS_PER_EPOCH, MIN_TASK_FRACTION, compute_batch_size, limit_step_count
from pkgraph.models.training.early_stopping import EarlyStopping
from pkgraph.models.training.loop import DIVERGENCE_MESSAGE, has_finite_parameters
from pkgraph.progress import log_detail, track_progress

MAX_VALIDATION_INTERVAL = 300  # steps
VALIDATION_BATCH_SIZE = 512
DENSE_LEARNING_RATE_FACTOR = 0.1  # the attention weights get a gradient in every step, unlike an embedding row
INITIAL_ACCUMULATOR_VALUE = 1e-6
ROUNDS_PER_TASK = 20  # in `train_tasks_alternately`


def create_optimizer(model: PKGModel, settings: ModelSettings) -> torch.optim.Optimizer:
    """Return Adagrad with two parameter groups: the embedding tables, and then the dense layers."""
    dense_parameters = [parameter for name, parameter in model.named_parameters() if not name.startswith("embeddings.")]
    parameter_groups = [
        {"params": list(model.embeddings.values()), "lr": settings.learning_rate},
        {"params": dense_parameters, "lr": settings.learning_rate * DENSE_LEARNING_RATE_FACTOR},
    ]
    return RowSparseAdagrad(parameter_groups, initial_accumulator_value=INITIAL_ACCUMULATOR_VALUE)


class MultiTaskLoop:
    """The batch iterators, the step budget and the validation batches of one training.

    Args:
        model: The model to train.
        optimizer: The optimizer from `create_optimizer`.
        graph: The graph and its tasks.
        settings: The hyperparameters. `schedule` selects the tasks and their sampling weights.
        seed: The random seed.

    Raises:
        StateError: If `settings.schedule` names a relation that has no data.
        TrainingError: If the distributed workers have different data or options.
    """

    def __init__(
        self,
        model: PKGModel,
        optimizer: torch.optim.Optimizer,
        graph: TrainingGraph,
        settings: ModelSettings,
        seed: int,
    ) -> None:
        self.model = model
        self.optimizer = optimizer
        self.settings = settings
        self.device = model.poincare_embeddings.device
        self.generator = torch.Generator().manual_seed(seed)
        self.tasks = [task for task in graph.tasks if settings.schedule in ("weighted", "uniform", task.relation)]
        if not self.tasks:
            raise StateError(f"The schedule names {settings.schedule}, and the shop has no data for it.")
        example_counts = [len(task.train) for task in self.tasks]
        distributed.check_equal_across_workers((seed, settings, example_counts))

        batch_size = compute_batch_size(sum(example_counts), settings)
        batch_counts = torch.tensor([float(math.ceil(count / batch_size)) for count in example_counts])
        batch_counts = batch_counts.clamp_min(MIN_TASK_FRACTION * batch_counts.sum())
        self.task_weights = torch.ones_like(batch_counts) if settings.schedule == "uniform" else batch_counts
        self.steps_per_epoch = max(int(batch_counts.sum()), MIN_STEPS_PER_EPOCH)
        self.total_steps = limit_step_count(self.steps_per_epoch, batch_size, settings)

        self._objectives = [TaskObjective(task, self.device) for task in self.tasks]
        self._batch_iterators = self._create_batch_iterators(graph, batch_size, seed)
        self._validation_batches = self._sample_validation_batches(graph, seed)

    def sample_tasks(self, step_count: int) -> list[int]:
        """Return a task index for each of `step_count` steps, drawn in proportion to `task_weights`."""
        return torch.multinomial(self.task_weights, step_count, replacement=True, generator=self.generator).tolist()

    def run_steps(self, task_indices: list[int]) -> float:
        """Take one optimizer step for each entry of `task_indices`, and return the mean loss.

        Raises:
            TrainingError: If the training diverges.
        """
        self.model.train()
        tables, dense_parameters = (group["params"] for group in self.optimizer.param_groups)
        losses = []
        for task_index in task_indices:
            loss = self._objectives[task_index].compute_loss(self.model, next(self._batch_iterators[task_index]))
            self.optimizer.zero_grad()
            loss.backward()
            distributed.average_gradients(tables, dense_parameters)
            self.optimizer.step()
            losses.append(loss.detach())
        mean_loss = torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss) or not has_finite_parameters(self.model):
            raise TrainingError(f"{DIVERGENCE_MESSAGE} Lower learning_rate.")
        return mean_loss

    def validate_tasks(self) -> dict[str, float]:
        """Return the validation MRR of each task that has validation examples, keyed by `task.group`."""
        self.model.eval()
        return {
            objective.task.group: objective.compute_mrr(self.model, batches)
            for objective, batches in self._validation_batches
        }

    def average_scores(self, scores: dict[str, float]) -> float:
        """Return the mean of the `scores` from `validate_tasks`, weighted by `task_weights`."""
        task_weights = zip(self.tasks, self.task_weights.tolist(), strict=True)
        weights = {task.group: weight for task, weight in task_weights if task.group in scores}
        return sum(scores[group] * weight for group, weight in weights.items()) / max(sum(weights.values()), 1)

    def _create_batch_iterators(self, graph: TrainingGraph, batch_size: int, seed: int) -> list[Iterator[HeteroData]]:
        """Return an infinite iterator over this worker's batches for each task."""
        rank, world_size = distributed.get_rank_and_world_size()
        data = copy_to_device(graph.data, self.device)
        generator = self.generator if world_size == 1 else torch.Generator().manual_seed(seed + 1 + rank)
        worker_batch_size = math.ceil(batch_size / world_size)
        iterators: list[Iterator[HeteroData]] = []
        for task in self.tasks:
            shard = task.train.select_shard(rank, world_size)
            loader = create_link_loader(data, task, shard, self.settings, worker_batch_size, generator)
            iterators.append(itertools.chain.from_iterable(itertools.repeat(loader)))
        return iterators

    def _sample_validation_batches(
        self, graph: TrainingGraph, seed: int
    ) -> list[tuple[TaskObjective, list[HeteroData]]]:
        """Sample the validation batches once, so that all validations are comparable."""
        data = copy_to_device(graph.validation_data, self.device)
        generator = torch.Generator().manual_seed(seed)
        validation_batches = []
        for objective in self._objectives:
            task = objective.task
            if len(task.validation):
                loader = create_link_loader(
                    data, task, task.validation, self.settings, VALIDATION_BATCH_SIZE, generator
                )
                validation_batches.append((objective, list(loader)))
        return validation_batches


def train_multitask(loop: MultiTaskLoop) -> dict[str, float]:
    """Train with early stopping, and leave the model of `loop` with its best parameters.

    Returns:
        The validation MRR of each relation under those parameters.
    """
    early_stopping = EarlyStopping(loop.settings.patience)
    validation_interval = min(loop.steps_per_epoch, MAX_VALIDATION_INTERVAL)
    best_scores: dict[str, float] = {}
    start_time = time.monotonic()
    for first_step in track_progress("Training", range(0, loop.total_steps, validation_interval)):
        end_step = min(first_step + validation_interval, loop.total_steps)
        mean_loss = loop.run_steps(loop.sample_tasks(end_step - first_step))
        scores = distributed.broadcast_from_primary(loop.validate_tasks())  # all workers must stop at the same step
        validation_text = "nothing held out"
        if scores:
            mean_score = loop.average_scores(scores)
            validation_text = f"validation MRR {mean_score:.4f}"
            if early_stopping.record_score(mean_score, loop.model):
                best_scores = scores
        remaining_steps = 0 if early_stopping.should_stop else loop.total_steps - end_step
        minutes, seconds = divmod(round((time.monotonic() - start_time) / end_step * remaining_steps), 60)
        epoch = end_step / loop.steps_per_epoch
        log_detail(
            f"  epoch {epoch:4.1f}  loss {mean_loss:.3f}  {validation_text}  at most {minutes}:{seconds:02} left"
        )
        if early_stopping.should_stop:
            break
    early_stopping.restore_best_state(loop.model)
    # A relation with several tasks reports the score of its first task.
    return {task.relation: best_scores[task.group] for task in reversed(loop.tasks) if task.group in best_scores}


def train_tasks_alternately(loop: MultiTaskLoop) -> pd.DataFrame:
    """Train the tasks of `loop` one at a time, equally often and in random order (section 7.6 of the paper).

    Returns:
        One row for each round, indexed by the trained relation, with the change of each relation's validation MRR.
    """
    tasks = loop.tasks
    scores = [loop.validate_tasks()]
    schedule = (torch.randperm(ROUNDS_PER_TASK * len(tasks), generator=loop.generator) % len(tasks)).tolist()
    steps_per_round = max(loop.total_steps // len(schedule), 1)
    for task_index in schedule:
        loop.run_steps([task_index] * steps_per_round)
        scores.append(loop.validate_tasks())
    score_changes = pd.DataFrame(scores).diff()[1:].set_axis([tasks[task_index].relation for task_index in schedule])
    return score_changes.T.groupby({task.group: task.relation for task in tasks}, sort=False).mean().T
