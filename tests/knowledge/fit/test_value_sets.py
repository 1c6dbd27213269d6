"""Test the vectorized comparison of value sets."""

import numpy as np
import pytest

from pkgraph.knowledge.fit.value_sets import ValueSets

pytestmark = pytest.mark.quick


def test_comparison_equals_set_intersection():
    generator = np.random.default_rng(0)
    sets = [set(generator.choice(list("abcdef"), generator.integers(4))) for _ in range(60)]
    indices = np.arange(len(sets))
    expected = [[(1 if first & second else -1) if first and second else 0 for second in sets] for first in sets]
    assert ValueSets(sets).compare_pairs(indices[:, None], indices).tolist() == expected


def test_pairs_without_values_are_not_stated():
    assert ValueSets([{"a"}, set(), set()]).compare_pairs(np.array([1]), np.array([2])).tolist() == [0]
