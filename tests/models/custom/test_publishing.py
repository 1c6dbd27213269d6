"""The lists of a user's model through `Shop`. No command after `train` is given the object."""

import runpy

import pandas as pd
import pytest

from pkgraph import PkgraphError
from pkgraph.errors import InputError
from pkgraph.models.checkpoint import read_checkpoint, write_checkpoint
from pkgraph.models.registry import create_training_config
from pkgraph.pipeline.resume import inherit_pair_scores
from scripts.record_examples import REPOSITORY_ROOT, SCENARIO_PAGES, run_command
from tests.models.custom.fixed_model import FixedModel, build_pair_scores
from tests.support import camping_shop

EXAMPLE_PATH = REPOSITORY_ROOT / "examples" / "graphsage.py"
MAX_EXAMPLE_LINES = 59


@pytest.fixture(scope="module")
def custom_shop(module_shop):
    """A shop whose run 1 has a custom model's complements X, S and P for the tent. Each test leaves it published."""
    orders = camping_shop.ORDERS.assign(customer_id=camping_shop.ORDERS["session_id"])
    model = FixedModel({"complement": build_pair_scores(TX=0.9, TS=0.5, TP=0.1)})
    module_shop.run(camping_shop.PRODUCTS, orders, model=model)
    return module_shop


def test_reasons_cite_counts_or_model_name(custom_shop):
    reasons = custom_shop.lists("T", "complement").set_index("target_id")["reason"]
    assert reasons["X"] == "predicted by custom:fixed" and reasons["S"].startswith("6 shoppers bought both")


def test_stock_and_rules_apply_to_custom_lists(custom_shop):
    custom_shop.load(pd.DataFrame({"product_id": ["X"], "in_stock": [False]}))
    camping_shop.write_rules(custom_shop, '[[block]]\nproduct = "S"\n')
    try:
        assert camping_shop.read_tent_complements(custom_shop) == "P"
    finally:
        camping_shop.write_rules(custom_shop, "")
        custom_shop.load(pd.DataFrame({"product_id": ["X"], "in_stock": [True]}))


def test_graphsage_example_replaces_lists_until_rollback(custom_shop):
    runpy.run_path(str(EXAMPLE_PATH), run_name="__main__")
    assert custom_shop.list_runs()["model"].iloc[-1] == "custom:GraphSAGE"
    assert [custom_shop.lists(source, "complement")["target_id"][0] for source in "PMLS"] == list("TTTT")

    run_command("pkgraph rollback")
    assert camping_shop.read_tent_complements(custom_shop) == "XSP"
    assert "".join(custom_shop.recommend("T")["target_id"]) == "XSP"


def test_search_falls_back_to_evidence(custom_shop):
    assert custom_shop.search("stove")["target_id"][0] == "S"


def test_invalid_output_keeps_saved_model(custom_shop):
    expected_content = custom_shop.home.model_path.read_bytes()
    with pytest.raises(PkgraphError, match="such as 'Z'"):
        custom_shop.train(FixedModel({"complement": build_pair_scores(TZ=1)}))
    assert custom_shop.home.model_path.read_bytes() == expected_content


def test_update_without_object_is_rejected(custom_shop):
    with pytest.raises(InputError, match="custom:fixed is a Python object"):
        custom_shop.train(update=True)


@pytest.mark.parametrize(("source_name", "is_inherited"), [("table", True), ("custom:fixed", False)])
def test_retraining_inherits_only_table_of_pair_scores(custom_shop, caplog, source_name, is_inherited):
    path = custom_shop.home.model_path
    checkpoint = read_checkpoint(path)
    write_checkpoint(path, checkpoint.replace_metadata(model_name="auto", pair_score_source=source_name))
    config = inherit_pair_scores(custom_shop.home, create_training_config("auto", 0, {}, is_update=True))
    write_checkpoint(path, checkpoint)
    assert bool(config.pair_scores) == is_inherited
    assert ("does not read custom:fixed" in caplog.text) != is_inherited


@pytest.mark.usefixtures("skip_compaction")
def test_forget_recounts_reasons_and_keeps_custom_model(custom_shop):
    custom_shop.forget(customers="s0")
    assert custom_shop.lists("T", "complement")["reason"][2].startswith("13 shoppers")
    run_command("pkgraph complete")
    assert camping_shop.read_tent_complements(custom_shop) == "XSP"


def test_guide_shows_whole_example_file():
    source = EXAMPLE_PATH.read_text(encoding="utf-8")
    (page,) = SCENARIO_PAGES["custom-models"]
    assert f"```python\n{source}```" in (REPOSITORY_ROOT / page).read_text(encoding="utf-8")
    assert source.count("\n") <= MAX_EXAMPLE_LINES
