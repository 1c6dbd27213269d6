"""Training through `Shop`, from loaded data to published lists."""

import pandas as pd
import pytest

from pkgraph.errors import InputError, StateError
from pkgraph.shop import Shop
from tests.support.shops import build_catalog, build_orders, generate_planted_shop

SHORT_TRAINING = {"epochs": 2}


def get_top_targets(lists):
    top_rows = lists[lists["rank"] == 1]
    return dict(zip(top_rows["source_id"], top_rows["target_id"], strict=True))


def test_run_skips_relations_without_data_except_substitute(shop, caplog):
    caplog.set_level("INFO", "pkgraph")
    summary = shop.run(build_orders("AB", "AB", "CD", "CD", "AE"), model="pkg", settings=SHORT_TRAINING, top=2)
    assert summary["relation"][summary["edges"] > 0].tolist() == ["complement", "substitute"]
    assert all(f"Skipped {relation}:" in caplog.text for relation in ("co_view", "describe", "search", "is_a"))


def test_run_infers_substitutes_from_catalog_only(shop):
    titles = ["red wool sock", "blue wool sock", "steel tent peg", "long tent peg"]
    catalog = build_catalog(*"ABCD", title=titles, category=["Socks", "Socks", "Pegs", "Pegs"])
    shop.run(catalog, settings=SHORT_TRAINING)
    assert get_top_targets(shop.export("substitute", top=1)) == {"A": "B", "B": "A", "C": "D", "D": "C"}


def test_train_rejects_shop_without_examples(shop):
    shop.load(build_orders("A", "B"))
    with pytest.raises(StateError, match="nothing to learn"):
        shop.train()


def test_lists_are_invariant_to_row_order_and_training_home(shop, graph, tmp_path):
    tables = generate_planted_shop().tables
    shop.run(*tables, settings=SHORT_TRAINING)
    expected_lists = shop.export()
    graph.execute_write("MATCH (n) DETACH DELETE n")
    with Shop(tmp_path / "loader") as loader, Shop(tmp_path / "trainer") as trainer:
        loader.load(*(table.sample(frac=1, random_state=1) for table in reversed(tables)))
        trainer.train(settings=SHORT_TRAINING)
        trainer.complete()
        pd.testing.assert_frame_equal(trainer.export(), expected_lists)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "x"},
        {"device": "tpu"},
        {"settings": {"size": 1}},
        {"settings": {"epochs": "0"}},
        {"settings": {"graph": "x"}},
        {"relations": "x"},
        {"top": 0},
    ],
)
def test_run_validates_options_before_loading(shop, options):
    with pytest.raises(InputError):
        shop.run(build_catalog("A"), **options)
    assert not shop.home.exists


@pytest.mark.parametrize(
    ("model_name", "settings", "supports_search"),
    [("transd", {"graph": "raw"}, True), ("conve", {}, True), ("triple2vec", {}, False)],
)
def test_baseline_predictions_survive_product_reindexing(shop, model_name, settings, supports_search):
    titles = ["red sock", "blue sock", "steel peg", "long peg"]
    shop.load(build_catalog(*"ABCD", title=titles), build_orders(*["AC", "BD"] * 9, customer_id="ann"))
    assert "complement" in set(shop.train(model_name, settings=SHORT_TRAINING | settings)["relation"])
    shop.load(build_catalog("0"))  # this id sorts first, so it shifts the index of every trained product
    shop.complete()

    lists = shop.export()
    assert get_top_targets(lists[lists["relation"] == "complement"]) == {"A": "C", "C": "A", "B": "D", "D": "B"}
    assert "0" not in {*lists["source_id"], *lists["target_id"]}
    assert lists["score"].between(0, 1).all()
    assert shop.recommend("A", customer="ann")["target_id"][0] == "C"
    assert list(shop.embeddings()["id"]) == list("0ABCD")
    if supports_search:
        assert shop.search("steel")["target_id"][0] == "C"
        assert shop.search("zebra").empty


@pytest.mark.parametrize(
    ("model_name", "settings", "expected_message"),
    [("bpr", {}, "needs sessions"), ("pkg", {"schedule": "search"}, "no data for it")],
)
def test_train_reports_missing_required_data(shop, model_name, settings, expected_message):
    shop.load(build_catalog("A", "B"))
    with pytest.raises(StateError, match=expected_message):
        shop.train(model_name, settings=settings)
