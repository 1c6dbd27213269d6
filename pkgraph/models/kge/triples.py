"""A dataset as typed triples. The entities are the products, then the words and then the categories."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.models.kge.model import KGEModel
from pkgraph.models.training.holdout import sample_validation_mask
from pkgraph.models.training.loop import iterate_batches
from pkgraph.models.training.ranks import compute_mrr, compute_ranks
from pkgraph.models.training.sampling import NegativeSampler, SessionSampler
from pkgraph.relations import RELATIONS, SESSION_RELATIONS, NodeType

NODE_TYPES: tuple[NodeType, ...] = ("product", "word", "category")
# The head type and the tail type of each relation. Checkpoints depend on this order.
RELATION_NODE_TYPES: dict[str, tuple[NodeType, NodeType]] = {
    **{name: (relation.source, relation.target) for name, relation in RELATIONS.items()},
    "inverse_describe": ("word", "product"),
    "parent": ("category", "category"),
}
RELATION_IDS = {name: index for index, name in enumerate(RELATION_NODE_TYPES)}
MAX_NEGATIVES_PER_TAIL = 2  # limits the number of negatives of a relation with few possible tails


class RelationTriples:
    """The training and validation pairs of one relation.

    Args:
        relation: A key of `RELATION_NODE_TYPES`.
        pairs: The head index and the tail index of each pair within their node types, [n, 2].
        is_validation: The mask of the validation pairs.
        entity_slices: The result of `compute_entity_slices`.
        sessions: If set, each pair is a line of these sessions, and its head is resampled in every batch.
    """

    def __init__(
        self,
        relation: str,
        pairs: Tensor,
        is_validation: np.ndarray,
        entity_slices: dict[NodeType, slice],
        sessions: SessionSampler | None = None,
    ) -> None:
        self.relation = relation
        self.pairs = pairs
        self.sessions = sessions
        self.head_slice, self.tail_slice = (entity_slices[node_type] for node_type in RELATION_NODE_TYPES[relation])
        validation_mask = torch.tensor(is_validation, device=pairs.device)
        self.train_indices = (~validation_mask).nonzero()[:, 0]
        self.validation_pairs = pairs[validation_mask]
        self._tail_count = self.tail_slice.stop - self.tail_slice.start
        self.negative_sampler = NegativeSampler.from_targets(pairs[self.train_indices, 1], self._tail_count)
        self._logit_correction = functional.pad(self.negative_sampler.logit_correction, (self.tail_slice.start, 0))
        self._validation_filter = self._build_validation_filter()

    def __len__(self) -> int:
        return len(self.train_indices)

    def iterate_losses(self, model: KGEModel) -> Iterator[Tensor]:
        """Yield the loss of `model` on one batch of training pairs after another, indefinitely."""
        negative_count = min(model.config.negatives, MAX_NEGATIVES_PER_TAIL * self._tail_count)
        for indices in iterate_batches(self.train_indices, model.config.batch_size):
            heads, tails = self.pairs[indices].T
            if self.sessions:
                heads = self.sessions.sample_context(indices, 1)[:, 0]
            relations = torch.full_like(heads, RELATION_IDS[self.relation])
            triples = torch.stack([heads + self.head_slice.start, relations, tails + self.tail_slice.start], 1)
            negatives = self.negative_sampler.sample_negatives(negative_count) + self.tail_slice.start
            yield model.compute_sampled_loss(triples, negatives, self._logit_correction)

    def compute_validation_mrr(self, model: KGEModel) -> float:
        """Return the MRR of `model` on the validation pairs, with each tail ranked among all nodes of its type."""
        heads = model.entity_embeddings[self.head_slice][self.validation_pairs[:, 0]]
        relations = torch.full((len(heads),), RELATION_IDS[self.relation], device=heads.device)
        queries = model.scorer.build_queries(heads, relations)
        tails = model.scorer.project_entities(model.entity_embeddings[self.tail_slice], relations[0])
        ranks = compute_ranks(
            lambda rows: model.scorer.score_projected(queries[rows], tails).add_(self.negative_sampler.log_prior),
            self.validation_pairs[:, 1].cpu().numpy(),
            self._validation_filter,
        )
        return compute_mrr(ranks)

    def _build_validation_filter(self) -> sparse.Matrix:
        """Return the tails that are excluded from the ranking of each validation pair, [pairs, tails]."""
        heads = self.validation_pairs[:, 0].cpu().numpy()
        if self.sessions or self.relation == "search":  # such pairs recur, so a training pair is a valid prediction
            excluded_tails = sparse.build_empty(len(heads), self._tail_count)
        else:
            train_heads, train_tails = self.pairs[self.train_indices].cpu().numpy().T
            shape = (self.head_slice.stop - self.head_slice.start, self._tail_count)
            excluded_tails = sparse.build_matrix(train_heads, train_tails, shape)[heads]
        if self.head_slice == self.tail_slice:
            excluded_tails = excluded_tails + sparse.encode_one_hot(heads, self._tail_count)
        return excluded_tails


def compute_entity_slices(dataset: Dataset) -> dict[NodeType, slice]:
    """Return the range of entity ids of each node type in `dataset`."""
    entity_slices = {}
    start = 0
    for node_type in NODE_TYPES:
        stop = start + len(dataset.get_ids(node_type))
        entity_slices[node_type] = slice(start, stop)
        start = stop
    return entity_slices


def build_relation_triples(dataset: Dataset, validation_fraction: float, device: torch.device) -> list[RelationTriples]:
    """Build the pairs of every relation that has data, with torch's global random generator.

    Related pairs are held out together: a shopper's sessions, a query's clicks on a product, or both directions.

    Args:
        dataset: The training data.
        validation_fraction: The fraction of the behavioral data to hold out. It is halved for catalog data and links.
        device: The device of the pairs.

    Returns:
        One entry for each relation and data source. Sessions and supplied links are separate sources.
    """
    entity_slices = compute_entity_slices(dataset)
    catalog_fraction = validation_fraction / 2
    triple_sets = []

    def add_pairs(
        relation: str,
        heads: ArrayLike,
        tails: ArrayLike,
        is_validation: np.ndarray,
        sessions: SessionSampler | None = None,
    ) -> None:
        if len(is_validation):
            pairs = torch.tensor(np.stack([np.asarray(heads, np.int64), np.asarray(tails, np.int64)], 1), device=device)
            triple_sets.append(RelationTriples(relation, pairs, is_validation, entity_slices, sessions))

    def hold_out_pairs(indices: pd.Series, product_indices: pd.Series, fraction: float) -> np.ndarray:
        return sample_validation_mask(indices.astype("int64") * len(dataset.products) + product_indices, fraction)

    for relation in SESSION_RELATIONS:
        sessions = SessionSampler(dataset.get_session_lines(relation), device)
        heads = sessions.sample_context(torch.arange(len(sessions), device=device), 1)[:, 0].cpu()
        is_validation = sample_validation_mask(sessions.lines["shopper"], validation_fraction)
        add_pairs(relation, heads, sessions.lines["product_index"], is_validation, sessions)

    for relation in (*SESSION_RELATIONS, "substitute"):
        links = dataset.get_supplied_links(relation)[["source_index", "target_index"]]
        is_validation = hold_out_pairs(links.min(axis=1), links.max(axis=1), catalog_fraction)
        add_pairs(relation, links["source_index"], links["target_index"], is_validation)

    words = dataset.product_words
    is_validation = hold_out_pairs(words["word_index"], words["product_index"], catalog_fraction)
    add_pairs("describe", words["product_index"], words["word_index"], is_validation)
    add_pairs("inverse_describe", words["word_index"], words["product_index"], is_validation)

    clicks = dataset.clicks.drop_duplicates(["query", "shopper", "product_index"]).merge(dataset.query_words)
    add_pairs(
        "search",
        clicks["word_index"],
        clicks["product_index"],
        hold_out_pairs(clicks["query"], clicks["product_index"], validation_fraction),
    )

    memberships = dataset.memberships
    add_pairs(
        "is_a",
        memberships["product_index"],
        memberships["category_index"],
        sample_validation_mask(memberships["product_index"], catalog_fraction),
    )
    subcategories = dataset.categories.query("parent >= 0")
    add_pairs("parent", subcategories.index, subcategories["parent"], np.zeros(len(subcategories), bool))
    return triple_sets
