"""Rebuilding the lists that a stock change affects gives the same result as building all lists."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgraph.ingest.key_resolver import CatalogEntry, KeyResolver
from pkgraph.ranking.lists import ListBuilder
from pkgraph.ranking.policy import POLICY_COLUMNS, ListPolicy
from pkgraph.ranking.rules import parse_rules
from pkgraph.relations import RELATIONS

pytestmark = pytest.mark.quick

PRODUCT_IDS = list("ABCDEFGHIJKL")
WORDS = ["peg", "tent", "stove"]
CANDIDATE_COUNT = 4
TOP = 2
RULES = [
    '[[pin]]\non_product = ["A", "B"]\nproduct = "L"',
    '[[pin]]\non_brand = "even"\nbrand = "odd"',
    '[[block]]\nproduct = "C"',
    '[[boost]]\nbrand = "even"\nby = 3',
]
product_sets = st.sets(st.sampled_from(PRODUCT_IDS), max_size=3)


def create_builder(sold_out_ids, rule_texts):
    products = pd.DataFrame(dict.fromkeys(POLICY_COLUMNS) | {"id": PRODUCT_IDS}).assign(
        brand=["even", "odd"] * (len(PRODUCT_IDS) // 2),
        available=[product_id not in sold_out_ids for product_id in PRODUCT_IDS],
        retired=False,
        orders=range(len(PRODUCT_IDS)),
    )
    keys = KeyResolver([CatalogEntry(product_id, None, None, None, None, None) for product_id in PRODUCT_IDS], {})
    policy = ListPolicy(products, keys, parse_rules("\n".join(rule_texts)))
    return ListBuilder(policy, {"word": pd.Index(WORDS, dtype="str")}, lambda pairs: [True] * len(pairs))


def generate_candidates(relation, seed):
    rng = np.random.default_rng(seed)
    rows = [
        (source, target, 1 / rank)
        for source in (WORDS if relation.source == "word" else PRODUCT_IDS[1:])
        for rank, target in enumerate(rng.choice(PRODUCT_IDS, CANDIDATE_COUNT, replace=False), 1)
    ]
    return pd.DataFrame(rows, columns=["source", "target", "score"]).assign(novel=True, reason="", run=1, picked=False)


def sort_edges(lists):
    return sorted(lists.itertuples(index=False))


@settings(max_examples=30)
@given(
    st.sampled_from(["complement", "search"]),
    st.integers(0, 10**6),
    product_sets,
    product_sets,
    st.lists(st.sampled_from(RULES), unique=True),
)
def test_rebuilt_and_retained_lists_equal_full_build(relation_name, seed, old_sold_out, new_sold_out, rule_texts):
    relation = RELATIONS[relation_name]
    arguments = (relation, generate_candidates(relation, seed), TOP, 1)
    old_lists = create_builder(old_sold_out, rule_texts).build_lists(*arguments)
    builder = create_builder(new_sold_out, rule_texts)

    sources = builder.find_affected_sources(*arguments[:2], np.isin(PRODUCT_IDS, list(old_sold_out ^ new_sold_out)))
    lists = builder.build_partial_lists(*arguments, sources)

    merged_lists = pd.concat([old_lists[~old_lists["source"].isin(sources)], lists])
    assert sort_edges(merged_lists) == sort_edges(builder.build_lists(*arguments))


def test_only_sources_with_changed_candidate_are_rebuilt():
    relation = RELATIONS["complement"]
    candidates = generate_candidates(relation, 0)
    sources = create_builder({"D"}, []).find_affected_sources(relation, candidates, np.isin(PRODUCT_IDS, ["D"]))
    assert sources.tolist() == candidates["source"][candidates["target"] == "D"].tolist()


@settings(max_examples=30)
@given(st.integers(0, 10**6), product_sets)
def test_substitutes_omit_leading_complements_unless_supplied(seed, sold_out_ids):
    builder = create_builder(sold_out_ids, [])
    complement, substitute = RELATIONS["complement"], RELATIONS["substitute"]
    complements = builder.build_lists(complement, generate_candidates(complement, seed), CANDIDATE_COUNT, 1)
    arguments = (substitute, generate_candidates(substitute, seed + 1), CANDIDATE_COUNT, 1)

    lists = builder.with_complements(complements).build_lists(*arguments)

    unfiltered = builder.build_lists(*arguments).merge(complements[["source", "target"]], how="left", indicator=True)
    expected = unfiltered[(unfiltered["_merge"] == "left_only") | (unfiltered["score"] == 1)]
    assert sort_edges(lists[["source", "target"]]) == sort_edges(expected[["source", "target"]])
