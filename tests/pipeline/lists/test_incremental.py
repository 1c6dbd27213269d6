"""`--update` resumes from the current model and reuses the current run's candidates."""

import pandas as pd
import pytest

from pkgraph.models import ranker
from pkgraph.models.checkpoint import read_checkpoint
from pkgraph.pipeline.lists import incremental
from tests.support.shops import build_catalog, build_orders, compute_precision, generate_planted_shop, read_edges

EVIDENCE_UPDATE = {"model": "evidence", "relations": "complement", "update": True}


def read_run_numbers(shop):
    return read_edges(shop, "INFERRED_COMPLEMENT", "run")


def test_default_model_update_adds_new_pairs_and_keeps_most_lists(shop, caplog, monkeypatch):
    caplog.set_level("INFO", "pkgraph")
    data = generate_planted_shop()
    options = {"relations": "complement", "settings": {"max_examples": 60_000}, "update": True}
    monkeypatch.setattr(ranker, "MIN_POSITIVES", 100)
    shop.run(*data.tables, **options)
    assert "since there is no model yet" in caplog.text
    initial_lists, initial_model = shop.export(), read_checkpoint(shop.home.model_path)
    assert set(initial_model.metadata.ranker_request_counts) == {"complement"}

    new_orders = build_orders(*[["00-0", "07-0"]] * 40, timestamp=data.events["timestamp"].max())
    shop.run(new_orders, data.products[:1].assign(product_id="00-new"), **options)

    lists, model = shop.export(), read_checkpoint(shop.home.model_path)
    (ranker_key,) = (
        name for name in model.arrays if name.endswith(".complement") and model.arrays[name].dtype == "uint8"
    )
    assert (model.arrays[ranker_key] == initial_model.arrays[ranker_key]).all()
    assert model.metadata.fitted_at == initial_model.metadata.fitted_at
    assert "00-new" in model.node_ids["product"] and len(shop.lists("00-new"))
    assert "07-0" in shop.lists("00-0", min_score=0)["target_id"].tolist()
    truth = data.truth["complement"]
    assert compute_precision(lists, truth) >= compute_precision(initial_lists, truth) - 0.03
    run_by_source = {source: run for (source, _), run in read_run_numbers(shop).items()}
    reused_sources = [source for source, run in run_by_source.items() if run == 1]
    assert len(run_by_source) > len(reused_sources) > len(run_by_source) / 2
    actual, expected = (
        rows[rows["source_id"].isin(reused_sources)].drop(columns="reason").reset_index(drop=True)
        for rows in (lists, initial_lists)
    )
    pd.testing.assert_frame_equal(actual, expected)


@pytest.fixture
def counted_shop(shop, caplog):
    """A shop with one run of the evidence model."""
    orders = build_orders(*["AB"] * 300, *["CD"] * 300, *["EF"] * 9, *["EG"] * 8, *["H"] * 900)
    shop.run(build_catalog(*"ABCDEFGH"), orders, **EVIDENCE_UPDATE)
    caplog.set_level("INFO", "pkgraph")
    return shop


def test_update_and_stock_load_rewrite_only_changed_lists(counted_shop):
    shop = counted_shop
    shop.run(build_orders(*["AB"] * 20, *["EG"] * 5, first=5000), **EVIDENCE_UPDATE)
    run_numbers = read_run_numbers(shop)
    assert (run_numbers["A", "B"], run_numbers["C", "D"], run_numbers["E", "G"]) == (2, 1, 2)
    assert shop.lists("A")["reason"][0].startswith("320 shoppers bought both")
    assert shop.lists("E")["target_id"].tolist()[:2] == ["G", "F"]
    shop.load(build_catalog("F", in_stock="no"))
    assert read_run_numbers(shop)["C", "D"] == 1


def test_update_rescores_all_lists_at_fixed_interval(counted_shop, caplog, monkeypatch):
    monkeypatch.setattr(incremental, "FULL_RESCORE_INTERVAL", 2)
    for is_rescored in (False, True):  # runs 2 and 3
        caplog.clear()
        counted_shop.complete("complement", update=True)
        assert ("Scoring complement: 8 lists" in caplog.text) == is_rescored


def test_update_retrains_from_scratch_after_large_data_change(counted_shop, caplog):
    counted_shop.run(build_orders(*["AB"] * 900, first=9000), **EVIDENCE_UPDATE)
    assert "since the data has changed" in caplog.text


def test_update_inherits_options_unless_overridden(shop):
    products = build_catalog(*"ABCDE", title=["Red tent", "Pegs", "Blue tent", "Mat", "Soap"], category=[*"TPTMS"])
    orders = build_orders(*["AB"] * 12, *["AD"] * 9, *["E"] * 150)
    shop.run(products, orders, model="evidence", seed=7, relations=["complement", "substitute"], top=1)
    shop.run(build_orders("AB", first=1000), update=True)
    lists, metadata = shop.export(), read_checkpoint(shop.home.model_path).metadata
    assert (metadata.model_name, metadata.seed, lists["rank"].max()) == ("evidence", 7, 1)
    assert set(lists["relation"]) == {"complement", "substitute"}
    shop.complete(top=2, update=True)
    assert shop.lists("A", "complement")["target_id"].tolist() == ["B", "D"]
    shop.complete("complement", top=1, update=True)
    assert shop.export("complement")["rank"].max() == 1
