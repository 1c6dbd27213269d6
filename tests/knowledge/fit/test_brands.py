"""Test the brands that a column or a title gives."""

import numpy as np
import pytest

from tests.support.knowledge.product_fit import build_fit

pytestmark = pytest.mark.quick


def test_title_gives_the_brand_if_the_column_is_the_shop_name():
    fit = build_fit("Makita drill", "Makita battery", "DeWalt battery", "Work gloves", brand="Tool Barn")
    assert fit.compare_pairs(np.array([0]), np.arange(1, 4), "brand").tolist() == [1, -1, 0]


def test_third_party_part_agrees_with_the_brand_that_it_fits():
    fit = build_fit({"title": "Drill", "brand": "Torvik"}, {"title": "Battery for Torvik drills", "brand": "Cellco"})
    assert fit.describe_agreement(0, 1, "brand") == "both are Torvik"


def test_guessed_brand_agrees_but_never_conflicts():
    fit = build_fit("Torvik drill", "Torvik battery", "Halden battery", "Halden saw")
    assert fit.compare_pairs(np.array([0]), np.arange(1, 3), "brand").tolist() == [1, 0]
