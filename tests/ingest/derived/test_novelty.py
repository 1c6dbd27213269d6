"""Test that the matrix form and the pair form of the observed check agree."""

from itertools import permutations

import numpy as np
import pytest

from pkgraph.ingest.derived.novelty import build_observed_matrix, join_observed_counts
from pkgraph.ingest.workspace import open_workspace
from pkgraph.relations import RELATIONS
from tests.support.shops import build_catalog, build_links, build_orders
from tests.support.staged_rows import merge_inputs

pytestmark = pytest.mark.quick

PRODUCT_IDS = "ABCDE"
OBSERVED_PAIRS = {"AB", "BA", "AC", "CA", "DE", "ED"}


@pytest.fixture(scope="module")
def workspace():
    """Yield a shop with A and B in an order, A and C in a bulk order that gives no edge, and a link from D to E."""
    filler_ids = [f"f{number}" for number in range(200)]
    orders = build_orders("AB", ["A", "C", *filler_ids])
    with open_workspace() as workspace:
        merge_inputs(workspace, [build_catalog(*PRODUCT_IDS, *filler_ids), orders, build_links("substitute", "DE")])
        yield workspace


def test_observed_matrix_covers_edges_and_sessions(workspace):
    matrix = build_observed_matrix(workspace, RELATIONS["complement"], np.arange(5), (205, 205)).toarray()
    pairs = permutations(range(5), 2)
    actual_pairs = {PRODUCT_IDS[source] + PRODUCT_IDS[target] for source, target in pairs if matrix[source, target]}
    assert actual_pairs == OBSERVED_PAIRS


def test_observed_counts_cover_edges_and_sessions(workspace):
    workspace.create_table("candidate_pairs", "source TEXT, target TEXT", list(permutations(PRODUCT_IDS, 2)))
    query = join_observed_counts(workspace, RELATIONS["complement"], "candidate_pairs")
    supports = dict(workspace.fetch_rows(f"SELECT source || target, support FROM ({query}) WHERE is_observed"))
    assert supports == {pair: 1 if "A" in pair else None for pair in OBSERVED_PAIRS}
