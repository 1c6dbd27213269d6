"""The smallest change that turns the published edges of a relation into new lists."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pkgraph.data.arrow import is_in

DELETED_RANK = 0
_DIGESTED_COLUMNS = ["source", "target", "score", "novel", "reason"]


@dataclass(frozen=True)
class ListDiff:
    """The changes to the lists that differ.

    Attributes:
        sources: The source of each list that differs, sorted.
        new_ranks: For each of `sources`, the new rank of each published edge in order of rank, or DELETED_RANK.
        created_edges: The rows of the new lists that no published edge can represent.
    """

    sources: list[str]
    new_ranks: list[list[int]]
    created_edges: pd.DataFrame


def compute_edge_digests(lists: pd.DataFrame) -> pd.DataFrame:
    """Return `source`, `target`, `rank` and `run` of each edge, and a `digest` of its nodes and other properties."""
    digests = pd.util.hash_pandas_object(lists[_DIGESTED_COLUMNS], index=False)
    return lists[["source", "target", "rank", "run"]].assign(digest=digests.to_numpy())


def compute_list_diff(published_digests: pd.DataFrame, digests: pd.DataFrame, lists: pd.DataFrame) -> ListDiff:
    """Compare new lists with the published ones. A list that differs only in `run` counts as unchanged.

    Args:
        published_digests: The result of `compute_edge_digests` for the published edges.
        digests: Its result for `lists`.
        lists: The new lists.

    Returns:
        The changes. In a list that differs, an edge whose other properties are all equal is only ranked again.
    """
    matched_digests = digests.reset_index(drop=True).rename_axis("row").reset_index().drop_duplicates("digest")
    matched_digests = matched_digests.drop(columns=["source", "target"])
    matches = published_digests.drop(columns="target").merge(matched_digests, "left", "digest", suffixes=("", "_new"))
    is_matched = matches["row"].notna() & ~matches["digest"].duplicated()
    is_unchanged = is_matched & (matches["rank"] == matches["rank_new"])
    changed_sources = {
        *matches["source"][~is_unchanged].unique(),
        *lists["source"][~_build_row_mask(matches["row"][is_unchanged], len(lists))].unique(),
    }
    sources = sorted(changed_sources)

    is_retained = is_matched & (matches["run"] == matches["run_new"])
    matches["new_rank"] = matches["rank_new"].where(is_retained, DELETED_RANK).astype(np.int64)
    new_ranks: dict[str, list[int]] = {source: [] for source in sources}
    changed_edges = matches[is_in(matches["source"], sources)].sort_values("rank", kind="stable")
    for source, new_rank in zip(changed_edges["source"].tolist(), changed_edges["new_rank"].tolist(), strict=True):
        new_ranks[source].append(new_rank)
    is_created = is_in(lists["source"], sources) & ~_build_row_mask(matches["row"][is_retained], len(lists))
    return ListDiff(sources, list(new_ranks.values()), lists[is_created])


def _build_row_mask(rows: pd.Series, row_count: int) -> np.ndarray:
    mask = np.zeros(row_count, bool)
    mask[rows.to_numpy(np.int64)] = True
    return mask
