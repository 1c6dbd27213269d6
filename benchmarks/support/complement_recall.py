"""Recall@10 of complement lists, on a data directory that is split as docs/measurements.md describes.

input/                      the plain tables that pkgraph and its peers read
complement.truth.parquet    `key` and `target_id`: the ground-truth pairs
groups.parquet              optional: `product_id` and `group`. No ground-truth pair lies within one group
new.parquet                 optional: the `product_id` values that are not the target of any ground-truth pair
"""

from pathlib import Path

import numpy as np
import pandas as pd

TOP_K = 10
RETRIEVAL_DEPTH = 50  # exceeds TOP_K, because ineligible pairs are filtered out after retrieval
PAIR_COLUMNS = ["source_id", "target_id"]


class ComplementGroundTruth:
    """The held-out complement pairs of a data directory.

    Attributes:
        source_ids: The products that have at least one ground-truth pair.
    """

    def __init__(self, data_directory: Path) -> None:
        pairs = pd.read_parquet(data_directory / "complement.truth.parquet")
        self._pairs = pairs.rename(columns={"key": "source_id"})[PAIR_COLUMNS]
        self.source_ids = self._pairs["source_id"].unique()

        groups = _read_optional_table(data_directory / "groups.parquet", ["product_id", "group"])
        self._product_groups = groups.set_index("product_id")["group"]
        self._new_product_ids = _read_optional_table(data_directory / "new.parquet", ["product_id"])["product_id"]

        links = _read_optional_table(data_directory / "input" / "links.parquet", PAIR_COLUMNS)
        reversed_links = links[PAIR_COLUMNS[::-1]].set_axis(PAIR_COLUMNS, axis=1)
        self._training_pairs = pd.concat([links, reversed_links]).drop_duplicates()

    def compute_list_recall(self, lists: pd.DataFrame) -> float:
        """Return the recall in percent, after removing the pairs that cannot be in the ground truth.

        Args:
            lists: Columns `source_id` and `target_id`, in descending order of score for each source.
        """
        lists = lists[PAIR_COLUMNS].merge(self._training_pairs, how="left", indicator=True)
        is_unseen_pair = lists["_merge"] == "left_only"
        is_cross_group = lists["source_id"].map(self._product_groups) != lists["target_id"].map(self._product_groups)
        is_new_target = lists["target_id"].isin(self._new_product_ids)
        top_pairs = lists[is_unseen_pair & is_cross_group & ~is_new_target].groupby("source_id").head(TOP_K)
        hits = self._pairs.merge(top_pairs.assign(hit=1), how="left").groupby("source_id")["hit"]
        return 100 * (hits.sum() / hits.size().clip(upper=TOP_K)).mean()

    def compute_matrix_recall(self, source_ids: pd.Index, target_ids: pd.Index, scores: np.ndarray) -> float:
        """Return the recall in percent of a dense score matrix.

        Args:
            source_ids: The product of each row.
            target_ids: The product of each column.
            scores: [sources, targets]. Training pairs and self-pairs are masked in place before retrieval.
        """
        self_pairs = pd.DataFrame({"source_id": source_ids, "target_id": source_ids})
        for pairs in (self._training_pairs, self_pairs):
            rows = source_ids.get_indexer(pairs["source_id"])
            columns = target_ids.get_indexer(pairs["target_id"])
            is_in_matrix = (rows >= 0) & (columns >= 0)
            scores[rows[is_in_matrix], columns[is_in_matrix]] = -np.inf
        top_columns = np.concatenate([_select_top_columns(row_scores) for row_scores in scores])
        lists = pd.DataFrame({"source_id": source_ids.repeat(RETRIEVAL_DEPTH), "target_id": target_ids[top_columns]})
        return self.compute_list_recall(lists)


def _read_optional_table(path: Path, columns: list[str]) -> pd.DataFrame:
    return pd.read_parquet(path)[columns] if path.exists() else pd.DataFrame(columns=columns)


def _select_top_columns(row_scores: np.ndarray) -> np.ndarray:
    columns = row_scores.argpartition(-RETRIEVAL_DEPTH)[-RETRIEVAL_DEPTH:]
    return columns[row_scores[columns].argsort()[::-1]]
