"""Kept runs, and publishing one of them again."""

import json

import pandas as pd
import pytest

from pkgraph.errors import InputError, StateError
from pkgraph.graph import table_store
from pkgraph.models.checkpoint import read_checkpoint
from tests.support.camping_shop import ORDERS, PRODUCTS, read_tent_complements, write_rules
from tests.support.crashes import crash_after_statement
from tests.support.shop_state import ShopState
from tests.support.shops import build_catalog, build_orders, read_edges

SEARCHES = build_orders(*["P"] * 8, first=500, event="search", query="zorblax")


@pytest.fixture(scope="module")
def baseline_shop(module_shop):
    """Run 1 has complements and searches. Run 2 has another model, other complements, and also substitutes."""
    shop = module_shop
    shop.run(PRODUCTS, ORDERS, SEARCHES, model="evidence", seed=1, relations=["complement", "search"], top=3)
    first_lists = shop.export()
    second_tent = build_catalog("U", title="Dome tent", category="Camp > Tents")
    orders = build_orders(*["TS"] * 30, first=1000)
    shop.run(second_tent, orders, model="evidence", seed=2, relations=["complement", "substitute"], top=2)
    return shop, ShopState.capture(shop._database.connect(), shop.home), first_lists


@pytest.fixture
def shop(baseline_shop):
    shop, state, _ = baseline_shop
    (shop.home.path / "rules.toml").unlink(missing_ok=True)
    state.restore(shop._database.connect(), shop.home)
    return shop


@pytest.fixture
def first_lists(baseline_shop):
    return baseline_shop[2]


def get_states(runs):
    return dict(zip(runs["run"], runs["state"], strict=True))


def test_list_runs_reports_inherited_relations_and_edge_counts(shop, first_lists):
    runs = shop.list_runs()
    assert get_states(runs) == {1: "kept", 2: "current"}
    assert runs["relations"].tolist() == ["complement, search", "complement, substitute, search"]
    assert runs["edges"].tolist() == [len(first_lists), len(shop.export())]


def test_rollback_restores_edges_of_previous_run(shop, first_lists):
    assert read_tent_complements(shop) == "SP"
    assert get_states(shop.restore_run()) == {1: "current", 2: "kept"}
    pd.testing.assert_frame_equal(shop.export(), first_lists)
    assert set(read_edges(shop, "INFERRED_COMPLEMENT", "run").values()) == {1}


def test_rollback_restores_model_of_run(shop):
    shop.restore_run(1)
    assert read_checkpoint(shop.home.model_path).metadata.seed == 1


def test_rollback_to_later_run_reverses_rollback(shop):
    expected = shop.export()
    shop.restore_run(1)
    shop.restore_run(2)
    pd.testing.assert_frame_equal(shop.export(), expected)


def test_rollback_applies_current_stock_and_rules(shop):
    shop.load(pd.DataFrame({"product_id": ["P"], "in_stock": ["no"]}))
    write_rules(shop, '[[block]]\nproduct = "L"')
    shop.restore_run()
    assert read_tent_complements(shop) == "MS"


def test_rollback_without_model_file_keeps_current_model(shop, first_lists, caplog):
    for path in shop.home.list_run_model_paths():
        path.unlink()
    shop.restore_run()
    pd.testing.assert_frame_equal(shop.export(), first_lists)
    assert read_checkpoint(shop.home.model_path).metadata.seed == 2
    assert "no model of run 1" in caplog.text


def test_repeated_rollback_completes_interrupted_rollback(shop, first_lists):
    with crash_after_statement("INFERRED_COMPLEMENT"):
        shop.restore_run()
    assert get_states(shop.list_runs())[1] == "not finished"
    shop.restore_run()
    pd.testing.assert_frame_equal(shop.export(), first_lists)


def test_rollback_rejects_run_that_is_not_kept(shop):
    with pytest.raises(InputError, match=r"Run 7 is not kept\. Choose from 1, 2"):
        shop.restore_run(7)
    shop.restore_run()
    with pytest.raises(StateError, match="No run before run 1"):
        shop.restore_run()


def test_stock_and_rules_leave_stored_runs_unchanged(shop):
    query = "MATCH (t:PkgTable) WHERE t.key STARTS WITH 'run:' RETURN t.key AS key, t.bytes AS bytes ORDER BY key"
    expected = shop.query(query)
    write_rules(shop, '[[block]]\nproduct = "P"')
    shop.load(pd.DataFrame({"product_id": ["S"], "in_stock": ["no"]}))
    shop.restore_run()
    pd.testing.assert_frame_equal(shop.query(query), expected)


def test_only_last_five_runs_and_their_files_are_kept(shop):
    for seed in range(3, 8):
        shop.train("evidence", seed=seed)
        shop.complete("complement", top=1)
    assert shop.list_runs()["run"].tolist() == [3, 4, 5, 6, 7]
    assert sorted(read_checkpoint(path).metadata.seed for path in shop.home.list_run_model_paths()) == [3, 4, 5, 6, 7]
    tables = {name for name in table_store.list_tables(shop._database.connect()) if name.endswith(":candidates")}
    inherited_tables = {"run:1:search:candidates", "run:2:substitute:candidates"}
    assert tables == {f"run:{number}:complement:candidates" for number in range(3, 8)} | inherited_tables


def test_forget_erases_counts_and_words_from_earlier_runs(shop, first_lists):
    assert "zorblax" in set(first_lists["source_id"])
    shop.forget(load=1)
    shop.load(PRODUCTS)
    shop.restore_run(1)
    graph = shop._database.connect()
    tables = [table_store.read_arrow_table(graph, name) for name in table_store.list_tables(graph)]
    stored_text = str([table.to_pydict() for table in tables])
    assert "zorblax" not in stored_text
    assert "14 shoppers" in first_lists["reason"].str.cat() and "14 shoppers" not in stored_text


def test_rollback_command_prints_runs(shop, cli):
    rows = json.loads(cli("rollback", "1", "--format", "json").stdout)
    assert [(row["run"], row["state"]) for row in rows] == [(1, "current"), (2, "kept")]
    assert shop.status().set_index("item")["value"]["current run"].startswith("1: model evidence")
