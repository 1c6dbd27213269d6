"""The random walk on a product graph."""

import pytest

from pkgraph.data import sparse
from pkgraph.features.cooccurrence_graph import compute_random_walk

pytestmark = pytest.mark.quick


@pytest.fixture
def visits():
    """The visits from node 0 in a graph with the components 0-1-2 and 3-4."""
    edges = sparse.build_matrix([0, 1, 3], [1, 2, 4], (5, 5))
    return compute_random_walk(edges + edges.T).toarray()[0]


def test_random_walk_visits_decay_with_distance(visits):
    assert visits[1] > visits[2] > 0


def test_random_walk_omits_source_and_disconnected_nodes(visits):
    assert visits[0] == visits[3] == visits[4] == 0
