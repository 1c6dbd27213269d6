"""Tests of Bio-JOIE's link weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.errors import InputError
from pkgraph.models.joie.graphs import TRIPLE_COLUMNS, ConceptGraph

pytestmark = pytest.mark.quick

EMPTY_TRIPLES = pd.DataFrame(columns=TRIPLE_COLUMNS, dtype=np.int64)
VALUES_STRATEGY = st.lists(st.integers(0, 10**6), min_size=1, max_size=12)


def build_random_tree(random_values):
    children = range(1, len(random_values) + 1)
    parents = [value % child for child, value in zip(children, random_values, strict=True)]
    return ConceptGraph(len(children) + 1, 1, EMPTY_TRIPLES, pd.DataFrame({"child": children, "parent": parents}))


@given(VALUES_STRATEGY, st.sampled_from(["level", "degree"]))
def test_link_weights_sum_to_one_per_entity(random_values, scheme):
    tree = build_random_tree(random_values)
    links = pd.DataFrame({"entity": np.array(random_values) % 3, "concept": tree.hierarchy["child"]})
    assert np.allclose(tree.add_link_weights(links, scheme).groupby("entity")["weight"].sum(), 1)


@given(VALUES_STRATEGY)
def test_levels_increase_from_parent_to_child_up_to_one(random_values):
    tree = build_random_tree(random_values)
    assert (tree.levels[tree.hierarchy["child"]] > tree.levels[tree.hierarchy["parent"]]).all()
    assert tree.levels.max() == 1


def test_level_weights_reject_cyclic_hierarchy():
    graph = ConceptGraph(2, 1, EMPTY_TRIPLES, pd.DataFrame({"child": [0, 1], "parent": [1, 0]}))
    with pytest.raises(InputError, match="cycle"):
        graph.add_link_weights(pd.DataFrame({"entity": [0], "concept": [0]}), "level")
