"""Applying the diff of two versions of the lists gives the second version."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgraph.ranking.list_diff import DELETED_RANK, compute_edge_digests, compute_list_diff
from pkgraph.ranking.lists import EDGE_DTYPES

pytestmark = pytest.mark.quick

entries = st.lists(st.tuples(st.sampled_from("wxyz"), st.sampled_from([0.25, 0.5])), max_size=4)
lists_by_source = st.dictionaries(st.sampled_from("ABC"), entries)


def build_lists(entries_by_source, run=1):
    rows = [
        (source, target, score, rank, True, "reason", run)
        for source, source_entries in entries_by_source.items()
        for rank, (target, score) in enumerate(source_entries, 1)
    ]
    return pd.DataFrame(rows, columns=list(EDGE_DTYPES)).astype(EDGE_DTYPES)


def diff_lists(published_lists, lists):
    return compute_list_diff(compute_edge_digests(published_lists), compute_edge_digests(lists), lists)


@settings(max_examples=60)
@given(lists_by_source, lists_by_source)
def test_applied_diff_equals_new_lists(published_entries, new_entries):
    published_lists, lists = build_lists(published_entries), build_lists(new_entries)
    diff = diff_lists(published_lists, lists)
    new_ranks = dict(zip(diff.sources, diff.new_ranks, strict=True))
    edges = list(diff.created_edges.itertuples(index=False))
    for edge in published_lists.itertuples(index=False):
        rank = new_ranks[edge.source][edge.rank - 1] if edge.source in new_ranks else edge.rank
        if rank != DELETED_RANK:
            edges.append(edge._replace(rank=rank))
    assert sorted(edges) == sorted(lists.itertuples(index=False))


def test_removed_target_creates_only_its_replacement():
    published_lists = build_lists({"A": [("w", 0.9), ("x", 0.8), ("y", 0.7)], "B": [("y", 0.5)]})
    diff = diff_lists(published_lists, build_lists({"A": [("w", 0.9), ("y", 0.7), ("z", 0.6)], "B": [("y", 0.5)]}))
    assert (diff.sources, diff.new_ranks) == (["A"], [[1, DELETED_RANK, 2]])
    assert diff.created_edges["target"].tolist() == ["z"]


def test_new_run_number_alone_changes_no_list():
    entries_by_source = {"A": [("w", 0.9), ("x", 0.8)]}
    assert diff_lists(build_lists(entries_by_source), build_lists(entries_by_source, run=2)).sources == []
