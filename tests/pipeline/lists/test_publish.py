"""Stock and rules change the lists of every reader at once, with no training."""

from datetime import date, timedelta

import pandas as pd
import pytest

from pkgraph import Shop
from pkgraph.errors import InputError
from pkgraph.pipeline.lists import rule_state
from tests.support.camping_shop import ORDERS, PRODUCTS, read_tent_complements, write_rules
from tests.support.shop_state import ShopState
from tests.support.shops import build_orders

TODAY = date.today()
PIN_AND_BLOCK = '[[pin]]\non_product = "Tent"\nproduct = "X"\n\n[[block]]\nproduct = ["P", "M"]\n'


@pytest.fixture(scope="module")
def baseline_shop(module_shop):
    module_shop.run(PRODUCTS, ORDERS, model="evidence", relations=["complement", "substitute", "search"], top=3)
    return module_shop, ShopState.capture(module_shop._database.connect(), module_shop.home)


@pytest.fixture
def shop(baseline_shop):
    """The camping shop with its first run, as it was before any test changed it."""
    shop, state = baseline_shop
    (shop.home.path / "rules.toml").unlink(missing_ok=True)
    shop.home.update_settings(has_rules_file=False, rules_digest=None)
    state.restore(shop._database.connect(), shop.home)
    return shop


def load_stock(shop, **stock_by_id):
    shop.load(pd.DataFrame({"product_id": list(stock_by_id), "in_stock": list(stock_by_id.values())}))


def test_sold_out_target_is_replaced_by_next_candidate(shop):
    assert read_tent_complements(shop) == "PML"
    load_stock(shop, P="0", T="no", M=None)  # unknown stock is available, and a sold-out source keeps its list
    assert read_tent_complements(shop) == "MLS"
    assert shop.query("MATCH ()-[r:INFERRED_COMPLEMENT|INFERRED_SEARCH]->(:Product {id: 'P'}) RETURN r").empty
    assert "P" not in set(shop.recommend("T")["target_id"])


def test_restocked_target_returns_and_draft_is_removed(shop):
    load_stock(shop, P="0")
    shop.load(pd.DataFrame({"product_id": ["P", "L"], "in_stock": [9, 9], "status": ["active", "draft"]}))
    assert read_tent_complements(shop) == "PMS"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[[block]]\nproduct = "pegs"', "MLS"),
        ('[[block]]\non_product = "M"\nproduct = "P"', "PML"),
        ('[[block]]\ncategory = "sleep"', "PLS"),
        ('[[block]]\non_category = "Camp > Tents"\nbrand = "BOLT"', "PS"),
        ('[[block]]\nproduct = "P"\nrelation = "substitute"', "PML"),
        ("[[block]]\nprice_ratio_below = 0.25", "MS"),
        ('[[boost]]\nbrand = "Acme"\nprice_ratio_above = 1\nby = 50', "SPM"),
        ('[[boost]]\nproduct = "P"\nby = 0.01', "MLS"),
        ('[[pin]]\non_product = "T"\nproduct = ["X", "L"]', "XLP"),
        ('[[pin]]\ncategory = "Stoves"', "SPM"),
        ('[[pin]]\non_category = "Tents"\ncategory = "Soap"', "XPM"),  # no candidate is in that category
        ('[[pin]]\nproduct = "X"\n[[block]]\nproduct = "X"', "PML"),
        (f'[[block]]\nproduct = "P"\nfrom = {TODAY}\nuntil = "{TODAY + timedelta(1)}"', "MLS"),
        (f'[[block]]\nproduct = "P"\nuntil = {TODAY - timedelta(1)}', "PML"),
        ('\ufeff[Block]\r\nProduct = "P"\r\n', "MLS"),
    ],
)
def test_rule_changes_list_on_next_read(shop, text, expected):
    write_rules(shop, text)
    assert "".join(shop.lists("T", "complement")["target_id"]) == expected


def test_deleting_rules_file_restores_lists(shop):
    write_rules(shop, PIN_AND_BLOCK)
    assert read_tent_complements(shop) == "XLS"
    (shop.home.path / "rules.toml").unlink()
    assert read_tent_complements(shop) == "PML"


def test_rules_apply_to_new_run_and_to_search_and_recommend(shop, cli):
    write_rules(shop, PIN_AND_BLOCK)
    assert "in force" in cli("rules").stdout
    shop.run(build_orders("TP", first=999), model="evidence", top=3)
    assert read_tent_complements(shop) == "XLS"
    pin = shop.lists("T", "complement").iloc[0]
    assert (pin["reason"], pin["novel"], pin["score"]) == ("pinned by a rule", True, 1)
    assert "".join(shop.recommend("T")["target_id"]) == "XLS"
    assert shop.search("pegs").empty


def test_home_without_rules_file_applies_stored_rules(shop, tmp_path):
    write_rules(shop, PIN_AND_BLOCK)
    shop.rules()
    with Shop(tmp_path / "other") as other_shop:
        load_stock(other_shop, X="no")
        assert read_tent_complements(other_shop) == "LS"  # stock takes precedence over the pin


def test_home_with_empty_rules_file_keeps_stored_blocks(shop, tmp_path):
    write_rules(shop, '[[block]]\nbrand = "Bolt"\n')
    shop.rules()
    with Shop(tmp_path / "other") as other_shop:
        other_shop.home.create_directory()
        write_rules(other_shop, "")
        assert read_tent_complements(other_shop) == "PS"


def test_block_follows_renamed_brand(shop):
    write_rules(shop, '[[block]]\nbrand = "Bolt"\n')
    assert read_tent_complements(shop) == "PS"
    shop.load(pd.DataFrame({"product_id": ["M", "L"], "brand": "Bolt & Sons"}))
    assert read_tent_complements(shop) == "PS"


def test_dated_rule_applies_on_its_only_day(shop, monkeypatch):
    tomorrow = date.today() + timedelta(1)
    write_rules(shop, f'[[block]]\nproduct = "P"\nfrom = {tomorrow}\nuntil = {tomorrow}')
    assert read_tent_complements(shop) == "PML"
    assert shop.rules()["state"][0] == "not today"
    monkeypatch.setattr(rule_state, "date", type("Tomorrow", (date,), {"today": staticmethod(lambda: tomorrow)}))
    assert read_tent_complements(shop) == "MLS"


def test_unknown_product_in_rule_fails_readers_but_not_stock_load(shop, caplog):
    caplog.set_level("INFO", "pkgraph")
    write_rules(shop, '[[block]]\nproduct = "M"\n\n[[block]]\n# soon\nproduct = "Pges"\n')
    load_stock(shop, P="no")
    assert "rules.toml, line 6" in caplog.text
    for method in (shop.export, shop.complete, shop.rules):
        with pytest.raises(InputError, match="line 6: no product is named 'Pges'"):
            method()
    write_rules(shop, '[[block]]\nproduct = "M"\n')
    assert read_tent_complements(shop) == "LS"
