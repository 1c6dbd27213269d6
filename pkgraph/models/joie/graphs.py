"""The training graphs of JOIE, with nodes and relations encoded as indices."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.errors import InputError

TRIPLE_COLUMNS = ["head", "relation", "tail"]
LINK_COLUMNS = ["entity", "concept"]
HIERARCHY_COLUMNS = ["child", "parent"]


@dataclass(frozen=True)
class InstanceGraph:
    """The instance view: entities, their triples and their types.

    Attributes:
        relation_count: The number of relations.
        triples: Columns `head`, `relation`, `tail` and the sampling `weight`.
        links: Columns `entity` and `concept`.
        features: [entities, features].
    """

    relation_count: int
    triples: pd.DataFrame
    links: pd.DataFrame
    features: Matrix

    @property
    def entity_count(self) -> int:
        """The number of entities."""
        return int(self.features.shape[0])

    def build_feature_bags(self, with_relations: bool) -> Matrix:
        """Build the weighted bag of features of each entity.

        Args:
            with_relations: Whether to append the log counts of each relation, as head and as tail.

        Returns:
            [entities, features], or [entities, features + 2 * relation_count]. Each block is L2-normalized.
        """
        feature_bags = sparse.normalize_l2(self.features)
        if not with_relations:
            return feature_bags
        relations = self.triples["relation"]
        relation_counts = sparse.build_matrix(
            np.r_[self.triples["head"], self.triples["tail"]],
            np.r_[relations, relations + self.relation_count],
            (self.entity_count, 2 * self.relation_count),
        )
        relation_bags = sparse.normalize_l2(sparse.replace_data(relation_counts, np.log1p(relation_counts.data)))
        return sp.hstack([feature_bags, relation_bags], "csr")


@dataclass(frozen=True)
class ConceptGraph:
    """The ontology view: concepts, their triples and their hierarchy.

    Attributes:
        concept_count: The number of concepts.
        relation_count: The number of relations. The last one is is-a.
        triples: Columns `head`, `relation`, `tail` and the sampling `weight`.
        hierarchy: Columns `child` and `parent`.
    """

    concept_count: int
    relation_count: int
    triples: pd.DataFrame
    hierarchy: pd.DataFrame

    def add_link_weights(self, links: pd.DataFrame, scheme: str) -> pd.DataFrame:
        """Add Bio-JOIE's link weights, which favor specific concepts.

        Args:
            links: Columns `entity` and `concept`.
            scheme: "equal" for weight 1; "level" or "degree" for weights that sum to 1 per entity.

        Returns:
            The links with the column `weight`.

        Raises:
            InputError: `scheme` is "level" and the hierarchy has a cycle.
        """
        if scheme == "equal":
            return links.assign(weight=1.0)
        concept_weights = self.levels if scheme == "level" else 1 / self.degrees
        weights = pd.Series(concept_weights[links["concept"]], links.index)
        return links.assign(weight=weights / weights.groupby(links["entity"]).transform("sum"))

    @cached_property
    def levels(self) -> np.ndarray:
        """The depth of each concept divided by the length of the longest path through it, which is 1 for a leaf."""
        depths = self._compute_longest_paths("parent", "child")
        heights = self._compute_longest_paths("child", "parent")
        return np.asarray((depths + 1) / (depths + 1 + heights))

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of edges of each concept, with a minimum of 1."""
        endpoints = [self.triples["head"], self.triples["tail"], self.hierarchy["child"], self.hierarchy["parent"]]
        return np.bincount(np.concatenate(endpoints).astype(np.int64), minlength=self.concept_count).clip(1)

    def _compute_longest_paths(self, source_column: str, target_column: str) -> np.ndarray:
        """Return the length of the longest path in the hierarchy that ends at each concept."""
        predecessors = defaultdict(list)
        for source, target in self.hierarchy[[source_column, target_column]].to_numpy(np.int64).tolist():
            predecessors[target].append(source)
        try:
            topological_order = list(TopologicalSorter(predecessors).static_order())
        except CycleError:
            raise InputError(
                "The hierarchy has a cycle, so weights='level' is undefined. Use weights='degree'."
            ) from None
        lengths = np.zeros(self.concept_count)
        for concept in topological_order:
            lengths[concept] = max((lengths[source] + 1 for source in predecessors[concept]), default=0)
        return lengths
