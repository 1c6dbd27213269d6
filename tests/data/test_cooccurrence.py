"""Test the blockwise pair counts against a reference implementation."""

from collections import defaultdict
from itertools import permutations
from unittest.mock import patch

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.data import cooccurrence

# Each session is a shopper, a set of products and a weight.
SESSIONS = st.lists(st.tuples(st.integers(0, 3), st.sets(st.integers(0, 9)), st.integers(1, 5)), max_size=15)


def count_pairs_naively(sessions, min_support):
    """Return [a, b, support, sessions, weighted support] for each pair."""
    weights_by_pair = defaultdict(lambda: defaultdict(list))
    for shopper, products, weight in sessions:
        for pair in permutations(products, 2):
            weights_by_pair[pair][shopper].append(weight)
    return [
        [*pair, len(weights), sum(map(len, weights.values())), sum(map(max, weights.values()))]
        for pair, weights in sorted(weights_by_pair.items())
        if len(weights) >= min_support
    ]


@given(SESSIONS, st.integers(1, 2), st.sampled_from([20, 2**21]))
def test_pair_counts_match_reference_for_any_block_size(sessions, min_support, block_size):
    rows = [
        (session, shopper, product, weight)
        for session, (shopper, products, weight) in enumerate(sessions)
        for product in products
    ]
    lines = pd.DataFrame(rows[::-1], columns=["session", "shopper", "product_index", "weight"])
    with patch.object(cooccurrence, "BLOCK_SIZE", block_size):
        pairs = cooccurrence.count_cooccurrences(lines, min_support, ("weight",))
    actual_counts = pairs[["source_index", "target_index", "support", "sessions", "weight"]].to_numpy().tolist()
    assert actual_counts == count_pairs_naively(sessions, min_support)
