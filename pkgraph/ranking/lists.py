"""The lists of a relation, built from stored candidates and the policy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pkgraph.data.arrow import is_in
from pkgraph.ranking.policy import PICK_COLUMNS, ListPolicy
from pkgraph.ranking.rules import SOURCE_KEYS, TARGET_KEYS
from pkgraph.relations import NodeType, Relation

EDGE_DTYPES = {
    "source": "str",
    "target": "str",
    "score": "float64",
    "rank": "int64",
    "novel": "bool",
    "reason": "str",
    "run": "int64",
}
CANDIDATE_COLUMNS = ("source", "target", "score", "novel", "reason", "run", "picked")
LEADING_COMPLEMENT_COUNT = 5  # the first complements of a product, which are not also its substitutes
_CANDIDATE_ARRAYS = ("row", "target", "score", "reason")


@dataclass(frozen=True)
class ListBuilder:
    """Applies a policy to candidates that are stored by id.

    Attributes:
        policy: The current stock and rules.
        node_ids: The ids of the words and categories that exist. For a node type that is absent, all ids do.
        check_novel_pairs: Returns whether no observed edge joins each pair. It is called for pinned products that are
            not candidates, so a policy with no rules needs none.
        complement_lists: The `source`, `target` and `rank` of the complements beside which substitutes are shown.
    """

    policy: ListPolicy
    node_ids: Mapping[NodeType, pd.Index]
    check_novel_pairs: Callable[[pd.DataFrame], list[bool]] | None = None
    complement_lists: pd.DataFrame | None = None

    def with_complements(self, complement_lists: pd.DataFrame | None) -> "ListBuilder":
        """Return a builder whose substitutes avoid the first entries of `complement_lists`."""
        return replace(self, complement_lists=complement_lists)

    def build_lists(self, relation: Relation, candidates: pd.DataFrame, top: int, run_number: int) -> pd.DataFrame:
        """Return the edges to publish, with the columns of EDGE_DTYPES.

        Args:
            relation: The relation of the candidates.
            candidates: CANDIDATE_COLUMNS, best first for each source.
            top: The maximum length of a list.
            run_number: The `run` of pinned products that are not candidates.
        """
        source_ids, rows = self._encode_ids(relation.source, candidates["source"])
        target_ids, targets = self._encode_ids(relation.target, candidates["target"])
        is_valid = (rows >= 0) & (targets >= 0)
        source_products = np.zeros(0, int)
        if relation.source == "product":
            source_products = np.flatnonzero(~self.policy.products["retired"].to_numpy(bool))
            is_valid &= np.isin(rows, source_products)
        # A pick is a candidate only because the shop chose it, so it goes when the shop removes it.
        is_valid &= ~candidates["picked"].to_numpy(bool) | self.find_picks(relation, candidates)
        if relation.name == "substitute":  # only the shop's own links score 1
            is_valid &= (candidates["score"].to_numpy() >= 1) | ~self._find_leading_complements(rows, targets)
        entries = (
            candidates[["score", "novel", "reason", "run"]]
            .assign(row=rows, target=targets)[is_valid]
            .reset_index(drop=True)
        )

        if relation.target == "product":
            arrays = {name: entries[name].to_numpy() for name in _CANDIDATE_ARRAYS}
            sources = {"row": source_products, "product": source_products}
            reranked = self.policy.rerank_candidates(relation.name, arrays, sources, top)
            entries = entries[["novel", "run"]].astype({"novel": object}).reindex(reranked.pop("candidate_index"))
            entries = entries.reset_index(drop=True).assign(**reranked)
        else:
            entries = entries.assign(rank=entries.groupby("row").cumcount() + 1)
            entries = entries[entries["rank"] <= top].reset_index(drop=True)

        lists = entries.assign(
            source=source_ids[entries["row"]],
            target=target_ids[entries["target"]],
            run=entries["run"].fillna(run_number),
        )
        is_unscored = lists["novel"].isna()
        if self.check_novel_pairs and is_unscored.any():
            lists.loc[is_unscored, "novel"] = np.array(self.check_novel_pairs(lists[is_unscored]), object)
        return lists[list(EDGE_DTYPES)].astype(EDGE_DTYPES)

    def find_affected_sources(
        self, relation: Relation, candidates: pd.DataFrame, changed_products: np.ndarray
    ) -> pd.Index:
        """Return the ids of the sources whose lists the availability of some products can affect.

        Args:
            relation: A relation whose targets are products.
            candidates: As for `build_lists`.
            changed_products: For each product, whether its availability has changed.
        """
        source_ids, rows = self._encode_ids(relation.source, candidates["source"])
        targets = self.policy.get_product_indices(candidates["target"])
        is_affected = np.zeros(len(source_ids), bool)
        is_affected[rows[(rows >= 0) & (targets >= 0) & changed_products[targets]]] = True
        if relation.source == "product":  # a pin adds its products to lists that have no such candidate
            selector = self.policy.selector
            for rule in self.policy.rules:
                if rule.action == "pin" and changed_products[selector.match_products(rule, TARGET_KEYS)].any():
                    is_affected |= selector.match_products(rule, SOURCE_KEYS)
        return source_ids[is_affected]

    def build_partial_lists(
        self, relation: Relation, candidates: pd.DataFrame, top: int, run_number: int, source_ids: pd.Index
    ) -> pd.DataFrame:
        """Return the rows of `build_lists` whose source is one of `source_ids`, without building the other lists."""
        all_ids, rows = self._encode_ids(relation.source, candidates["source"])
        is_selected = np.append(is_in(all_ids, source_ids), False)  # the last entry is that of index -1
        lists = self.build_lists(relation, candidates[is_selected[rows]], top, run_number)
        return lists[is_in(lists["source"], source_ids)]

    def find_picks(self, relation: Relation, pairs: pd.DataFrame) -> np.ndarray:
        """Return a mask of the pairs, in the columns `source` and `target`, that the shop has picked itself."""
        policy = self.policy
        if relation.name not in PICK_COLUMNS:
            return np.zeros(len(pairs), bool)
        picks = policy.products[PICK_COLUMNS[relation.name]].explode().dropna()
        if picks.empty:
            return np.zeros(len(pairs), bool)
        product_count = len(policy.ids)
        sources, targets = (policy.get_product_indices(pairs[column]) for column in ("source", "target"))
        pick_keys = picks.index.to_numpy() * product_count + policy.get_product_indices(picks)
        return np.isin(sources * product_count + targets, pick_keys)

    def _find_leading_complements(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs of product indices that are among the first entries of `complement_lists`."""
        if self.complement_lists is None:
            return np.zeros(len(sources), bool)
        pairs = self.complement_lists[self.complement_lists["rank"] <= LEADING_COMPLEMENT_COUNT]
        pair_sources, pair_targets = (self.policy.get_product_indices(pairs[name]) for name in ("source", "target"))
        product_count = len(self.policy.ids)
        return np.asarray(pd.Index(sources * product_count + targets).isin(pair_sources * product_count + pair_targets))

    def _encode_ids(self, node_type: NodeType, ids: pd.Series) -> tuple[pd.Index, np.ndarray]:
        """Return the ids of all nodes of a type, and the index of each of `ids` among them, or -1."""
        if node_type == "product":
            return self.policy.ids.astype("str"), self.policy.get_product_indices(ids)
        node_ids = self.node_ids[node_type] if node_type in self.node_ids else pd.Index(ids.unique(), dtype="str")
        return node_ids, node_ids.get_indexer(ids)
