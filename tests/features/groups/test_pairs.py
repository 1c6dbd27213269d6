"""The lists of complements, co-views and substitutes, computed from frames."""

import pandas as pd
import pytest

from tests.support.predictions import build_filler_orders, predict_scores
from tests.support.shops import build_catalog, build_links, build_orders


@pytest.fixture(scope="module")
def outlier_tables():
    """Ten shoppers buy and view A with B. The outliers are a repeat customer, a bulk order and a crawler."""
    oversized_session = ["A", *(f"y{index}" for index in range(500))]
    return [
        build_orders(*["AB"] * 10),
        build_orders(*["AB"] * 10, first=20, event="view"),
        build_filler_orders(300),
        build_orders(*["AC"] * 30, first=100, customer_id="one"),
        build_orders(oversized_session, first=200),
        build_orders(oversized_session, first=201, event="view"),
    ]


@pytest.fixture(scope="module")
def outlier_complement_scores(outlier_tables):
    return predict_scores(outlier_tables, "A")


@pytest.fixture(scope="module")
def phone_tables():
    """The phone P is bought as often with the case C as with the phone Q."""
    titles = ["Nova phone black", "Nova phone white", "Rubber case"]
    products = build_catalog(*"PQC", title=titles, price=[600, 600, 15], category=["Phones", "Phones", "Cases"])
    catalog = pd.concat([products, build_catalog("X", title="Other")])
    return [catalog, build_orders(*["PC"] * 10, *["PQ"] * 10, *["X"] * 200)]


@pytest.mark.parametrize("model_name", ["evidence", "auto"])
def test_complements_exclude_bestseller_without_lift(model_name):
    baskets = ["TBP"] * 8 + ["TB", "T", "PB", "PB"] + ["B"] * 79 + ["X"] * 9
    assert list(predict_scores([build_orders(*baskets)], "T", model_name=model_name)) == ["P"]


def test_complement_scores_discount_repeat_purchases_of_one_customer(outlier_complement_scores):
    assert outlier_complement_scores["B"] > 2 * outlier_complement_scores.get("C", 0)


def test_complements_ignore_oversized_order(outlier_complement_scores):
    assert set(outlier_complement_scores) <= {"B", "C"}


def test_co_views_ignore_crawler_session(outlier_tables):
    assert list(predict_scores(outlier_tables, "A", "co_view")) == ["B"]


def test_complements_exclude_alternatives(phone_tables):
    assert list(predict_scores(phone_tables, "P")) == ["C"]


def test_complements_exclude_much_more_expensive_product(phone_tables):
    assert "P" not in predict_scores(phone_tables, "C")


def test_substitutes_rank_alternative_first(phone_tables):
    assert next(iter(predict_scores(phone_tables, "P", "substitute"))) == "Q"


def test_supplied_complement_overrides_alternative_filter(phone_tables):
    assert predict_scores([*phone_tables, build_links("complement", "CP", "PQ")], "P")["Q"] == 1
