"""The price limits of search queries."""

import numpy as np
import pandas as pd
import pytest

from pkgraph.data.price_limits import SearchQuery, parse_search_query

pytestmark = pytest.mark.quick

TITLES = pd.Series(["England Under 21 shirt", None], dtype="str")
PRICES = np.array([10, 30, 45.5, 1500, np.nan])


@pytest.mark.parametrize(
    ("query", "expected_prices"),
    [
        ("tent under $30", [10]),
        ("Under 30 Dollars tent", [10]),
        ("tent for less than 31", [10, 30]),
        ("tent <£30", [10]),
        ("tent up to $30", [10, 30]),
        ("tent $30 or less", [10, 30]),
        ("tent over $1,000", [1500]),
        ("tent $20-$50", [30, 45.5]),
        ("tent between 20 and 50", [30, 45.5]),
        ("tent over $10 under $40", [30]),
        ("tent bis 45,50 €", [10, 30, 45.5]),
        ("tent über 1.000 Euro", [1500]),
        ("tent à moins de 30€", [10]),
        ("tent por menos de 30 euros", [10]),
    ],
)
def test_price_limit_is_separated_from_text(query, expected_prices):
    parsed_query = parse_search_query(query, TITLES)
    assert parsed_query.text == "tent"
    assert np.delete(PRICES, parsed_query.find_excluded_products(PRICES)).tolist() == expected_prices


@pytest.mark.parametrize(
    "query", ["tent under 2 kg", "tent under 2.5kg", "air max 90", "england under 21", "age 3-5", "$25 gift card"]
)
def test_other_number_remains_text(query):
    assert parse_search_query(query, TITLES) == SearchQuery(query)


def test_catalog_without_prices_ignores_limit():
    assert not len(parse_search_query("under $5", TITLES).find_excluded_products(np.full(3, np.nan)))
