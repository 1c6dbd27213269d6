"""A shop with too few orders to train a ranker, whose lists come from the heuristic scores.

The tests share one shop. Those that train another model come last.
"""

import pytest

from pkgraph.errors import StateError
from tests.support.shops import build_catalog, build_orders


@pytest.fixture(scope="module")
def shop(module_shop):
    products = build_catalog(
        *"TPQMLX",
        title=["Tent", "Steel pegs", "Wooden pegs", "Mat", "Lamp", "Soap"],
        category=["Tents", "Pegs", "Pegs", "Mats", "Lamps", "Soap"],
    )
    orders = build_orders(*["TP"] * 12, *["TQ"] * 10, *["TM"] * 6, *["X"] * 150)
    repeat_orders = build_orders(*["L"] * 5, first=500, customer_id="Jo@example.com")
    module_shop.run(products, orders, repeat_orders, settings={"epochs": 3})
    return module_shop


@pytest.fixture(scope="module")
def p_companion_shop(shop):
    shop.train("p-companion")
    return shop


def test_complements_are_ordered_by_support(shop):
    assert shop.lists("Tent", "complement")["target_id"].tolist() == ["P", "Q", "M"]


def test_reason_reports_counts_and_fallback_caveat(shop):
    assert shop.lists("Tent", "complement")["reason"][0] == "12 shoppers bought both, 7 times chance (evidence only)"


def test_product_without_co_purchases_has_no_complements(shop):
    assert shop.lists("Soap", "complement").empty


def test_substitutes_rank_same_category_first(shop):
    assert shop.lists("P", "substitute")["target_id"][0] == "Q"


def test_diverse_list_skips_repeated_category(shop):
    shop.complete("complement", top=2, diverse=True)
    assert shop.lists("Tent", "complement")["target_id"].tolist() == ["P", "M"]


def test_recommend_ranks_strongest_complement_first(shop):
    assert shop.recommend("Tent")["target_id"][0] == "P"


def test_anonymous_recommendations_ignore_repeat_purchases_of_one_customer(shop):
    assert "L" not in set(shop.recommend("Tent", top=3)["target_id"])


def test_recommend_reason_reports_customer_history(shop):
    assert "5 of this customer's orders" in shop.recommend("X", customer="jo@example.com")["reason"][0]


def test_embeddings_raise_for_evidence_model(shop):
    shop.train("evidence")
    with pytest.raises(StateError, match="no product vectors"):
        shop.embeddings()


def test_recommend_supports_model_without_serving_arrays(shop):
    shop.train("joie", settings={"epochs": 1, "max_examples": 2000})
    assert not shop.recommend("Tent").empty


def test_p_companion_publishes_complements(p_companion_shop):
    assert p_companion_shop.complete().set_index("relation")["edges"]["complement"] > 0


def test_search_raises_for_model_without_search_task(p_companion_shop):
    with pytest.raises(StateError, match="cannot answer search"):
        p_companion_shop.search("tent")
