"""A dataset as a PyG graph, with the link prediction tasks that are trained on it."""

import copy

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch_geometric.data import HeteroData

from pkgraph.config import ModelSettings
from pkgraph.data.dataset import Dataset
from pkgraph.models.pkg.catalog import CatalogFeatures
from pkgraph.models.pkg.task import EdgeExamples, EdgeType, LinkTask, get_feature_edge_type
from pkgraph.models.training.constants import MAX_REPEATS
from pkgraph.models.training.holdout import sample_validation_mask

MAX_HELD_OUT_ROWS = 32_000
MAX_VALIDATION_EXAMPLES = 8_000  # sampled from the held-out rows
MIN_LINK_WEIGHT = 0.25
MAX_LINK_WEIGHT = 4


class TrainingGraph:
    """The heterogeneous graph of a dataset. Validation edges are never added to the graph that training samples.

    A product's features are edges too: to its words, its categories and their ancestors, its brand and its price band.

    Args:
        dataset: The shop's data.
        settings: The fanouts and the validation fraction.
        seed: The seed of the validation split. With None, nothing is held out.

    Attributes:
        data: The graph that training samples.
        tasks: The tasks that have examples.
        node_ids: For each node type with an embedding table, the id of each node.
    """

    def __init__(self, dataset: Dataset, settings: ModelSettings, seed: int | None = None) -> None:
        self.data = HeteroData()
        self.tasks: list[LinkTask] = []
        self._validation_fraction = 0 if seed is None else settings.validation
        self._rng = np.random.default_rng(seed or 0)
        self._validation_sessions: dict[EdgeType, pd.DataFrame] = {}

        catalog = CatalogFeatures(dataset)
        self.node_ids = catalog.node_ids
        for node_type, ids in self.node_ids.items():
            self.data[node_type].num_nodes = len(ids)

        self._add_session_task("basket", "complement", dataset.purchases, settings.basket_fanout)
        self._add_session_task("view_session", "co_view", dataset.views, settings.view_fanout)
        for relation in dataset.links["relation"].unique():
            fanout = 0 if relation == "substitute" else settings.link_fanout
            self._add_link_task(relation, dataset.get_supplied_links(relation), fanout)
        self._add_describe_task(dataset, settings.describe_fanout)
        self._add_search_task(dataset, settings.search_fanout)
        training_memberships = self._add_category_task(dataset.memberships)
        for node_type, edges in catalog.list_edges(training_memberships).items():
            _set_edges(self.data, get_feature_edge_type(node_type), *edges)

    @property
    def validation_data(self) -> HeteroData:
        """A shallow copy of `data` with the validation sessions in place of the training sessions."""
        data = copy.copy(self.data)
        for edge_type, rows in self._validation_sessions.items():
            _set_edges(data, edge_type, rows["group"], rows["target"], rows["step"])
        return data

    @property
    def product_count(self) -> int:
        """The number of product nodes."""
        return len(self.node_ids["product"])

    def _sample_validation_mask(self, group_keys: pd.Series, fraction: float) -> np.ndarray:
        return sample_validation_mask(group_keys, fraction, MAX_HELD_OUT_ROWS, self._rng)

    def _add_task(
        self,
        group: str,
        relation: str,
        fanout: int,
        rows: pd.DataFrame,
        is_validation: np.ndarray,
        *,
        member: str = "product",
        target: str = "product",
        has_source: bool = False,
    ) -> None:
        """Add a task whose examples are the columns `group` and `target` of `rows`, unless `rows` is empty."""
        if rows.empty:
            return
        train_rows = rows[~is_validation]
        held_out_rows = rows[is_validation]
        validation_rows = held_out_rows.sample(min(len(held_out_rows), MAX_VALIDATION_EXAMPLES), random_state=self._rng)
        target_counts = torch.tensor(np.bincount(train_rows["target"], minlength=len(self.node_ids[target]))).float()
        task = LinkTask(
            group=group,
            relation=relation,
            fanout=fanout,
            train=_build_examples(train_rows),
            validation=_build_examples(validation_rows),
            target_counts=target_counts,
            member=member,
            target=target,
            has_source=has_source,
        )
        self.tasks.append(task)
        _set_edges(self.data, task.label_edge_type, train_rows["group"], train_rows["target"])
        self.data[group].num_nodes = self.product_count if has_source else int(rows["group"].max()) + 1
        if has_source:
            product_indices = np.arange(self.product_count)
            _set_edges(self.data, task.source_edge_type, product_indices, product_indices)

    def _add_session_task(self, group: str, relation: str, lines: pd.DataFrame, fanout: int) -> None:
        rows = lines[lines.duplicated("session", keep=False)].rename(columns={"product_index": "target"})
        rows["group"] = pd.factorize(rows["session"], sort=True)[0]
        # Only timestamps define an order. Lines with the same timestamp, or with none, share a step.
        has_timestamps = rows.groupby("group")["time"].transform("min") > 0
        rows["step"] = (rows["time"].diff().ne(0) & has_timestamps).cumsum()
        # The split is by shopper, so that memorizing a shopper's repeat purchases does not raise the validation score.
        is_validation = self._sample_validation_mask(rows["shopper"], self._validation_fraction)
        repeat_indices = rows.sample(frac=1, random_state=self._rng).groupby(["shopper", "target"]).cumcount()
        is_example = (repeat_indices < MAX_REPEATS).reindex(rows.index).to_numpy()
        self._add_task(group, relation, fanout, rows[is_example], is_validation[is_example])
        if len(rows):
            edge_type = self.tasks[-1].context_edge_type
            train_rows = rows[~is_validation]
            self.data[group].num_nodes = int(rows["group"].max()) + 1
            _set_edges(self.data, edge_type, train_rows["group"], train_rows["target"], train_rows["step"])
            self._validation_sessions[edge_type] = rows[is_validation]

    def _add_link_task(self, relation: str, links: pd.DataFrame, fanout: int) -> None:
        rows = links.rename(columns={"source_index": "group", "target_index": "target"})
        rows["weight"] = np.sqrt(rows["weight"] / rows["weight"].median()).clip(MIN_LINK_WEIGHT, MAX_LINK_WEIGHT)
        # A pair is held out in both directions.
        endpoints = rows[["group", "target"]].astype("int64")
        pair_keys = endpoints.min(axis=1) * self.product_count + endpoints.max(axis=1)
        is_validation = self._sample_validation_mask(pair_keys, self._validation_fraction / 2)
        self._add_task(f"{relation}_list", relation, fanout, rows, is_validation, has_source=True)
        train_rows = rows[~is_validation]
        _set_edges(self.data, self.tasks[-1].context_edge_type, train_rows["group"], train_rows["target"])

    def _add_describe_task(self, dataset: Dataset, fanout: int) -> None:
        words = dataset.product_words.rename(columns={"product_index": "group"})
        product_indices = words["group"].unique()
        rows = pd.DataFrame({"group": product_indices, "target": product_indices})
        self._add_text_task("description", "describe", words, rows, fanout)

    def _add_search_task(self, dataset: Dataset, fanout: int) -> None:
        words = dataset.query_words.rename(columns={"query": "group"})
        rows = dataset.clicks.drop_duplicates(["query", "shopper", "product_index"]).rename(
            columns={"query": "group", "product_index": "target"}
        )
        self._add_text_task("query", "search", words, rows, fanout)

    def _add_text_task(self, group: str, relation: str, words: pd.DataFrame, rows: pd.DataFrame, fanout: int) -> None:
        # All examples of one text and one product are held out together.
        pair_keys = rows["group"].astype("int64") * self.product_count + rows["target"]
        is_validation = self._sample_validation_mask(pair_keys, self._validation_fraction)
        self._add_task(group, relation, fanout, rows, is_validation, member="word")
        if len(rows):
            words = words[words["group"] < self.data[group].num_nodes]
            _set_edges(
                self.data, self.tasks[-1].context_edge_type, words["group"], words["word_index"], words["position"]
            )

    def _add_category_task(self, memberships: pd.DataFrame) -> pd.DataFrame:
        """Add the is_a task, and return the memberships that are not held out."""
        rows = memberships.rename(columns={"product_index": "group", "category_index": "target"})
        is_validation = self._sample_validation_mask(rows["group"], self._validation_fraction / 2)
        self._add_task("membership", "is_a", 0, rows, is_validation, target="category", has_source=True)
        return memberships[~is_validation]


def _set_edges(
    data: HeteroData, edge_type: EdgeType, sources: ArrayLike, targets: ArrayLike, steps: ArrayLike | None = None
) -> None:
    data[edge_type].edge_index = torch.tensor(np.stack([np.asarray(sources, np.int64), np.asarray(targets, np.int64)]))
    if steps is not None:
        data[edge_type].step = torch.tensor(np.asarray(steps, np.int64))


def _build_examples(rows: pd.DataFrame) -> EdgeExamples:
    weights = torch.tensor(rows["weight"].to_numpy(np.float32)) if "weight" in rows else torch.ones(len(rows))
    return EdgeExamples(torch.tensor(rows[["group", "target"]].to_numpy(np.int64).T), weights)
