"""Training a recommendation baseline on a dataset: one model on the purchases, and one on the views."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pkgraph.config import TrainingConfig
from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.errors import StateError
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata
from pkgraph.models.recommenders.base import EmbeddingTables, Recommender, SessionBatch
from pkgraph.models.registry import import_module_class
from pkgraph.models.scoring import pool_mean_embeddings
from pkgraph.models.training.budget import compute_step_count
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.models.training.holdout import sample_validation_mask
from pkgraph.models.training.loop import build_trainer_config, iterate_batches, run_training_loop
from pkgraph.models.training.ranks import compute_mrr, compute_ranks
from pkgraph.models.training.sampling import NegativeSampler, SessionSampler
from pkgraph.relations import SESSION_RELATIONS


class SessionSplit:
    """The training and validation sessions of one relation. Validation predicts one product from a session's others.

    Args:
        lines: The session lines, with the columns `session`, `shopper` and `product_index`.
        product_count: The number of products.
        validation_fraction: The fraction of the sessions to hold out, with torch's global random generator.
        device: The device to train on.

    Attributes:
        sessions: The training sessions.
        shoppers: The shopper of each user index.
        negative_sampler: The sampler of negative products.
    """

    def __init__(
        self, lines: pd.DataFrame, product_count: int, validation_fraction: float, device: torch.device
    ) -> None:
        lines = lines[lines.duplicated("session", keep=False)]
        session_ids = lines["session"].drop_duplicates()
        is_validation = lines["session"].isin(session_ids[sample_validation_mask(session_ids, validation_fraction)])

        self.sessions = SessionSampler(lines[~is_validation], device)
        user_indices, self.shoppers = pd.factorize(self.sessions.lines["shopper"], sort=True)
        session_counts = self.sessions.lines["session"].groupby(user_indices).nunique().to_numpy()
        self._user_indices = torch.tensor(user_indices, device=device)
        self._is_returning = torch.tensor(session_counts > 1, device=device)
        self.negative_sampler = NegativeSampler.from_targets(self.sessions.products, product_count)

        validation_lines = lines[is_validation].iloc[torch.randperm(int(is_validation.sum())).numpy()]
        session_indices = pd.factorize(validation_lines["session"])[0]
        is_target = ~validation_lines["session"].duplicated().to_numpy()
        self._validation_targets = validation_lines["product_index"][is_target].to_numpy()
        self._validation_users = self.shoppers.get_indexer(validation_lines["shopper"][is_target])
        self._validation_baskets = sparse.build_matrix(
            session_indices[~is_target],
            validation_lines["product_index"][~is_target],
            (len(self._validation_targets), product_count),
        )

    @property
    def has_validation(self) -> bool:
        """Whether any session is held out."""
        return len(self._validation_targets) > 0

    def iterate_losses(self, model: Recommender, batch_size: int) -> Iterator[Tensor]:
        """Yield the loss of `model` on one batch of training lines after another, indefinitely."""
        all_lines = torch.arange(len(self._user_indices), device=self._user_indices.device)
        for line_indices in iterate_batches(all_lines, batch_size):
            users = self._user_indices[line_indices]
            context = self.sessions.sample_context(line_indices, model.context_size)
            targets = self.sessions.products[line_indices]
            yield model.compute_loss(SessionBatch(users, self._is_returning[users, None], context, targets))

    def export_tables(self, model: Recommender) -> EmbeddingTables:
        """Return the detached tables of `model`, with zeros for single-session users and for unseen products."""
        user, context, target, bias = (table.detach() for table in model.get_tables())
        is_trained = (torch.bincount(self.sessions.products, minlength=len(bias)) > 0)[:, None]
        return EmbeddingTables(user * self._is_returning[:, None], context * is_trained, target * is_trained, bias)

    def compute_validation_mrr(self, model: Recommender) -> float:
        """Return the MRR of `model` on the held-out product of each validation session."""
        tables = self.export_tables(model)
        users = pool_mean_embeddings(sparse.encode_one_hot(self._validation_users, len(tables.user)), tables.user)
        queries = pool_mean_embeddings(self._validation_baskets, tables.context) + users
        ranks = compute_ranks(
            lambda rows: torch.addmm(tables.bias, queries[rows], tables.target.T),
            self._validation_targets,
            self._validation_baskets,
        )
        return compute_mrr(ranks)


def fit_recommender(dataset: Dataset, config: TrainingConfig, device: torch.device) -> Checkpoint:
    """Train one recommender for each session relation that has data.

    Args:
        dataset: The training data.
        config: The training options, whose `model` selects the recommender.
        device: The device to train on.

    Returns:
        A checkpoint whose arrays are named "<relation>.<table>". Only identified customers keep a user embedding.

    Raises:
        StateError: If no session has two products.
        TrainingError: If the training diverges.
    """
    example_counts = {}
    validation_mrr = {}
    arrays: dict[str, np.ndarray] = {}
    for relation in SESSION_RELATIONS:
        lines = dataset.get_session_lines(relation)
        if not lines["session"].duplicated().any():
            continue
        with fork_seeded_rng(config.seed, device):
            split = SessionSplit(lines, len(dataset.products), config.settings.validation, device)
            model = _train_model(split, config, device)
        example_counts[relation] = len(split.sessions)
        if split.has_validation:
            validation_mrr[relation] = split.compute_validation_mrr(model)
        tables = split.export_tables(model)
        customers = sparse.encode_one_hot(split.shoppers.get_indexer(dataset.customers["shopper"]), len(tables.user))
        tables = tables._replace(user=pool_mean_embeddings(customers, tables.user), bias=tables.bias[:, None])
        arrays |= {f"{relation}.{name}": table.cpu().numpy() for name, table in tables._asdict().items()}
    if not arrays:
        raise StateError(f"The {config.model} model needs sessions in which two products were bought or viewed.")
    node_ids = {"product": dataset.get_ids("product").tolist(), "customer": dataset.customers["customer"].tolist()}
    return Checkpoint(ModelMetadata(example_counts=example_counts, validation_mrr=validation_mrr), node_ids, arrays)


def _train_model(split: SessionSplit, config: TrainingConfig, device: torch.device) -> Recommender:
    example_count = len(split.sessions)
    trainer_config = build_trainer_config(example_count, config.settings)
    model: Recommender = import_module_class(config.model)(len(split.shoppers), split.negative_sampler, trainer_config)
    losses = split.iterate_losses(model.to(device), trainer_config.batch_size)
    validate = partial(split.compute_validation_mrr, model) if split.has_validation else None
    run_training_loop(model, losses, compute_step_count(example_count, config.settings), trainer_config, validate)
    return model
