"""Test that counts cover all orders, and that chance co-occurrence is not evidence."""

import numpy as np
import pytest

from pkgraph.features.counts import SessionCounts
from pkgraph.ingest import session_sampling
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from tests.support.predictions import fit_and_load_model, predict_lists
from tests.support.shops import build_catalog, build_orders, read_edges


def test_counts_include_bulk_order_that_creates_no_edge(shop):
    filler_ids = [f"f{number}" for number in range(250)]
    orders = build_orders(*["AB"] * 9, *["C"] * 90, ["A", "C", *filler_ids])
    shop.run(build_catalog(*"ABCD", *filler_ids), orders, model="evidence", relations="complement")
    assert shop.query("MATCH (p:Product {id: 'A'}) RETURN p.orders AS n")["n"][0] == 10
    assert ("A", "C") not in read_edges(shop)
    for other_id, expected_count in {"B": 9, "C": 1, "D": 0}.items():
        assert shop.query("why", {"product": "A", "other": other_id})["orders_with_both"].tolist() == [expected_count]


def test_why_query_reports_line_of_block_rule(shop):
    orders = build_orders(*["AB"] * 9, *["C"] * 90)
    shop.run(build_catalog(*"ABC"), orders, model="evidence", relations="complement")
    (shop.home.path / "rules.toml").write_text('# recalled\n[[block]]\nproduct = "B"\n')
    (reason,) = shop.query("why", {"product": "A", "other": "B"})["reason"]
    assert reason == "blocked by the [[block]] rule on line 2 of rules.toml"


def test_recommend_uses_history_of_unsampled_customer(shop, monkeypatch, caplog):
    caplog.set_level("INFO", "pkgraph")
    monkeypatch.setattr(session_sampling, "MAX_SAMPLED_LINES", 100)
    orders = build_orders(*["AB", "CD"] * 200)
    orders["customer_id"] = "c" + (orders["session_id"].str[1:].astype(int) % 200).astype(str)
    shop.run(build_catalog(*"ABCD"), orders, model="evidence", relations="complement")
    for number in range(0, 200, 21):
        assert shop.recommend(customer=f"c{number}")["target_id"][0] in ("CD" if number % 2 else "AB")
    assert "no history" not in caplog.text


@pytest.mark.parametrize(("product_count", "order_count"), [(120, 290), (40, 400), (300, 3000), (30, 20_000)])
def test_only_planted_pair_is_significant_among_random_orders(product_count, order_count):
    rng = np.random.default_rng(order_count)
    ids = [f"p{number}" for number in range(product_count)]
    popularity = 1 / np.arange(5, product_count + 5)
    baskets = [
        rng.choice(ids, size, replace=False, p=popularity / popularity.sum())
        for size in rng.integers(1, 5, order_count)
    ]
    planted_pair = ids[-2:]
    catalog = build_catalog(*ids, title=[f"thing{key}" for key in ids], category=ids)
    dataset = build_dataset_from_inputs(catalog, build_orders(*baskets, *[planted_pair] * (order_count // 30)))
    lists = predict_lists(dataset, fit_and_load_model(dataset), "complement", ids)
    assert set(lists["source_id"][~lists["is_insignificant"]]) == set(planted_pair)


@pytest.mark.parametrize("has_weak_pairs", [False, True])
def test_weak_pairs_are_significant_only_when_more_frequent_than_chance(has_weak_pairs):
    rng = np.random.default_rng(0)
    ids = np.array([f"p{number:03}" for number in range(300)])
    baskets = [rng.choice(ids, 3, replace=False) for _ in range(3_000)] + [*ids[:10].reshape(5, 2)] * 20
    if has_weak_pairs:
        baskets += [*ids[10:].reshape(-1, 2)] * 4
    counts = SessionCounts(build_dataset_from_inputs(build_orders(*baskets)).purchases, len(ids))
    assert counts.above_chance_pairs.count_nonzero() > 20
    assert counts.significant_pairs[range(0, 10, 2), range(1, 10, 2)].all()
    weak_pair_count = counts.significant_pairs[10:].count_nonzero()
    if has_weak_pairs:
        assert weak_pair_count >= 290
    else:
        assert weak_pair_count == 0
