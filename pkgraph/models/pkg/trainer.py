"""Training the PKG model on a dataset, from scratch or from a checkpoint."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pkgraph.config import ModelSettings, TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.errors import StateError
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata
from pkgraph.models.hierarchy import poincare
from pkgraph.models.pkg.catalog import find_category_ancestors
from pkgraph.models.pkg.graph import TrainingGraph
from pkgraph.models.pkg.model import PKGModel
from pkgraph.models.pkg.multitask import MultiTaskLoop, create_optimizer, train_multitask, train_tasks_alternately
from pkgraph.models.pkg.pretrained import compute_word_embeddings, initialize_word_table
from pkgraph.models.pkg.state import create_model, export_arrays, restore_accumulators, restore_model
from pkgraph.models.pkg.task import LinkTask
from pkgraph.models.training import distributed
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.relations import RELATIONS, SESSION_RELATIONS

MAX_POINCARE_STEPS = 600
EXAMPLES_PER_POINCARE_STEP = 5_000  # a lower max_examples also shortens the Poincaré training
POINCARE_EPOCH_OVERHEAD = 4  # the steps that an epoch is charged in addition to its full batches
MAX_STEPS_PER_POINCARE_EPOCH = 60  # the most steps that an epoch is charged, so that a large tree gets several epochs
FINE_TUNE_EPOCHS = 2
FINE_TUNE_BUDGET_DIVISOR = 3  # divides max_examples
RESUME_BUDGET_DIVISOR = 30


class PKGTrainer:
    """A trainer that keeps the model and the optimizer, so that `fine_tune` can follow `fit`.

    Args:
        settings: The hyperparameters.
        seed: The random seed.
        device: The device to train on.
    """

    _model: PKGModel
    _optimizer: torch.optim.Optimizer

    def __init__(self, settings: ModelSettings, seed: int, device: torch.device) -> None:
        self.settings = settings
        self.seed = seed
        self.device = device
        self._relations: list[str] = []
        self._validation_mrr: dict[str, float] = {}

    def fit(self, dataset: Dataset, full_dataset: Dataset | None = None) -> Checkpoint:
        """Train a new model with early stopping.

        Args:
            dataset: The training data.
            full_dataset: The data of a later `fine_tune`. The model gets parameters for each of its relations.

        Returns:
            The model with the best validation score.

        Raises:
            StateError: If there are no training examples.
            TrainingError: If the training diverges.
        """
        graph = TrainingGraph(dataset, self.settings, self.seed)
        with fork_seeded_rng(self.seed, self.device):
            tasks = TrainingGraph(full_dataset, self.settings).tasks if full_dataset else graph.tasks
            self._initialize_model(dataset, graph, tasks)
            if graph.tasks:
                self._validation_mrr = train_multitask(self._create_loop(graph, self.settings))
        return self._create_checkpoint(graph)

    def fine_tune(self, dataset: Dataset) -> Checkpoint:
        """Continue after `fit` on all of `dataset`, which must have the same nodes, and return the model."""
        return self._train_without_validation(TrainingGraph(dataset, self.settings), FINE_TUNE_BUDGET_DIVISOR)

    def resume_training(self, checkpoint: Checkpoint, dataset: Dataset) -> Checkpoint:
        """Fine-tune the model in `checkpoint` on all of `dataset`, which may have new nodes, and return it."""
        graph = TrainingGraph(dataset, self.settings)
        self._relations = list(checkpoint.metadata.example_counts)
        self._validation_mrr = checkpoint.metadata.validation_mrr
        self._model = restore_model(checkpoint, graph, self.settings).to(self.device)
        self._optimizer = create_optimizer(self._model, self.settings)
        restore_accumulators(self._optimizer, self._model, checkpoint, graph)
        return self._train_without_validation(graph, RESUME_BUDGET_DIVISOR)

    def measure_task_transfer(self, dataset: Dataset) -> pd.DataFrame:
        """Train a new model on `dataset` with `train_tasks_alternately`, and return that function's table."""
        graph = TrainingGraph(dataset, self.settings, self.seed)
        with fork_seeded_rng(self.seed, self.device):
            self._initialize_model(dataset, graph, graph.tasks)
            return train_tasks_alternately(self._create_loop(graph, self.settings))

    def _initialize_model(self, dataset: Dataset, graph: TrainingGraph, tasks: list[LinkTask]) -> None:
        if not tasks:
            raise StateError(
                "There is nothing to learn from: no titles, categories, links, searches or sessions with two products."
            )
        # Substitutes need no examples, since they are scored by the similarity of the input embeddings.
        supported_relations = {"substitute", *(task.relation for task in tasks)}
        self._relations = [relation for relation in RELATIONS if relation in supported_relations]
        model = create_model(graph, self._relations, self.settings)
        if self.settings.start == "spectral":
            self._add_spectral_embeddings(model, graph)
        if self.settings.word_start == "encoder":
            self._add_pretrained_embeddings(model, dataset)
        model.poincare_embeddings = self._fit_category_embeddings(dataset)
        self._model = model.to(self.device)
        self._optimizer = create_optimizer(self._model, self.settings)

    def _add_spectral_embeddings(self, model: PKGModel, graph: TrainingGraph) -> None:
        from pkgraph.models.pkg.spectral import compute_spectral_embeddings  # scikit-learn is slow to import

        tasks = [task for task in graph.tasks if task.relation in SESSION_RELATIONS]
        embeddings = compute_spectral_embeddings(graph, tasks, self.settings.dimensions, self.seed)
        embeddings = distributed.broadcast_from_primary(embeddings)
        for name, table in model.embeddings.items():
            if name.endswith("_product"):
                table.data += embeddings

    def _add_pretrained_embeddings(self, model: PKGModel, dataset: Dataset) -> None:
        embeddings = distributed.broadcast_from_primary(compute_word_embeddings(dataset, self.settings.dimensions))
        for name, table in model.embeddings.items():
            if name.endswith("_word") and name != "key_word":
                initialize_word_table(table.data, embeddings)

    def _fit_category_embeddings(self, dataset: Dataset) -> Tensor:
        pairs = torch.tensor(find_category_ancestors(dataset).to_numpy(np.int64))
        step_count = min(MAX_POINCARE_STEPS, self.settings.max_examples // EXAMPLES_PER_POINCARE_STEP)
        steps_per_epoch = min(len(pairs) // poincare.BATCH_SIZE + POINCARE_EPOCH_OVERHEAD, MAX_STEPS_PER_POINCARE_EPOCH)
        epochs = max(step_count // steps_per_epoch, 1)
        generator = torch.Generator().manual_seed(self.seed)
        dimensions = self.settings.category_dimensions
        return poincare.fit_poincare_embeddings(pairs, len(dataset.categories), dimensions, epochs, generator)

    def _create_loop(self, graph: TrainingGraph, settings: ModelSettings) -> MultiTaskLoop:
        return MultiTaskLoop(self._model, self._optimizer, graph, settings, self.seed)

    def _train_without_validation(self, graph: TrainingGraph, budget_divisor: int) -> Checkpoint:
        max_examples = self.settings.max_examples // budget_divisor
        settings = replace(self.settings, epochs=FINE_TUNE_EPOCHS, max_examples=max_examples)
        with fork_seeded_rng(self.seed, self.device):
            train_multitask(self._create_loop(graph, settings))
        return self._create_checkpoint(graph)

    def _create_checkpoint(self, graph: TrainingGraph) -> Checkpoint:
        example_counts = {
            relation: sum(len(task.train) for task in graph.tasks if task.relation == relation)
            for relation in self._relations
        }
        metadata = ModelMetadata(
            settings=self.settings, example_counts=example_counts, validation_mrr=self._validation_mrr
        )
        node_ids = {node_type: ids.tolist() for node_type, ids in graph.node_ids.items()}
        return Checkpoint(metadata, node_ids, export_arrays(self._model, self._optimizer))


def update_pkg(checkpoint: Checkpoint, dataset: Dataset, config: TrainingConfig, device: torch.device) -> Checkpoint:
    """Fine-tune the embeddings of `checkpoint` on `dataset`, and return them with its other arrays unchanged."""
    resumed_checkpoint = PKGTrainer(config.settings, config.seed, device).resume_training(checkpoint, dataset)
    metadata = replace(checkpoint.metadata, example_counts=resumed_checkpoint.metadata.example_counts)
    return Checkpoint(metadata, resumed_checkpoint.node_ids, checkpoint.arrays | resumed_checkpoint.arrays)
