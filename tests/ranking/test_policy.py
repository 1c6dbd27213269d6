"""Properties of the function that applies stock and rules."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgraph.ingest.key_resolver import CatalogEntry, KeyResolver
from pkgraph.ranking.policy import ListPolicy
from pkgraph.ranking.rules import parse_rules

pytestmark = pytest.mark.quick

PRODUCT_COUNT = 8
product_indices = st.integers(0, PRODUCT_COUNT - 1)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sets(product_indices), st.sets(product_indices, min_size=1), st.integers(1, 9))
def test_reranking_removes_only_unavailable_and_blocked_targets(seed, sold_out_indices, blocked_indices, top):
    rng = np.random.default_rng(seed)
    indices = np.arange(PRODUCT_COUNT)
    ids = indices.astype(str).tolist()
    products = pd.DataFrame({"id": ids, "price": 1.0, "available": ~np.isin(indices, list(sold_out_indices))})
    keys = KeyResolver([CatalogEntry(product_id, None, None, None, None, None) for product_id in ids], {})
    rules = parse_rules(f"[[block]]\nproduct = {sorted(blocked_indices)}")
    candidates = pd.DataFrame(
        [(row, target, rng.random(), "reason") for row in indices for target in rng.permutation(PRODUCT_COUNT)[:6]],
        columns=["row", "target", "score", "reason"],
    )

    lists = ListPolicy(products.assign(service=None), keys, rules).rerank_candidates(
        "complement",
        {name: candidates[name].to_numpy() for name in candidates},
        {"row": indices, "product": indices},
        top,
    )

    is_removed = candidates["target"].isin(sold_out_indices | blocked_indices) | (
        candidates["row"] == candidates["target"]
    )
    expected = candidates[~is_removed].groupby("row").head(top)
    assert (lists["row"].tolist(), lists["target"].tolist()) == (expected["row"].tolist(), expected["target"].tolist())
