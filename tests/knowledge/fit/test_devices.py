"""Test that an accessory agrees with its own device, and conflicts with another."""

import numpy as np
import pytest

from tests.support.knowledge.product_fit import build_fit

pytestmark = pytest.mark.quick


def compare_with_first(*products, **shared_cells):
    """Return the comparison of the first product with each of the others."""
    fit = build_fit(*products, **shared_cells)
    return fit.compare_pairs(np.array([0]), np.arange(1, len(products)), "device_model").tolist()


def test_unknown_line_is_matched_by_code_and_modifier():
    accessories = ["Zentel 7 Case", "Zentel 7 Pro Case", "Zentel 6 screen protector", "Universal case"]
    assert compare_with_first("Zentel 7 128 GB", *accessories) == [1, -1, -1, 0]


@pytest.mark.parametrize(
    "title",
    [
        "Case for iPhone 13/14",
        "Hülle für iPhone 12, 13 und 14",
        "Coque iPhone14",
        "Funda iPhone 14 / 14 Pro",
        "iPhone case",
    ],
)
def test_accessory_agrees_with_each_listed_model(title):
    assert compare_with_first("Apple iPhone 14 (Blue)", title) == [1]


def test_modifier_in_a_list_extends_the_previous_code():
    assert compare_with_first("iPhone 14 Pro Max", "Case for iPhone 14 Pro / Pro Max", "iPhone 14 Pro case") == [1, -1]


def test_lettered_code_matches_under_any_line():
    assert compare_with_first("Samsung Galaxy S24+", "Case for Samsung S24 Plus", "Galaxy S24 case") == [1, -1]


def test_options_name_the_models():
    case = {"title": "Slim case", "options": ["Model: Zentel 6", "Model: Zentel 7"]}
    assert compare_with_first("Zentel 7", case) == [1]


def test_own_model_number_of_an_accessory_is_not_compared():
    assert compare_with_first("Lumar D700 camera", "Packrite ZE-36 camera bag", "Grip for Lumar D500") == [0, -1]


def test_accessory_agrees_with_the_product_that_it_names():
    accessories = ["Ridgeline Tent Footprint", "Footprint for Larkspur Tent", "Tent footprint"]
    assert compare_with_first("Ridgeline Tent", *accessories, "Larkspur Tent")[:3] == [1, -1, 0]


def test_accessory_for_an_unlisted_model_of_the_range_conflicts():
    assert compare_with_first("Zentel K7", "Zentel K6 case") == [-1]
