"""Test the wearer, species and language of a product."""

import pytest

from tests.support.knowledge.product_fit import build_fit, read_values

pytestmark = pytest.mark.quick

ADULTS, KIDS = {"men", "women"}, {"boys", "girls"}


@pytest.mark.parametrize(
    ("product", "expected"),
    [
        ("Women\u2019s rain jacket", {"women"}),
        ("Herrenjacke Fjell", {"men"}),
        ("Chaussures d'enfant", KIDS),
        ("Vestido de niña", {"girls"}),
        ("Nina sandal", set()),
        ("Unisex hoodie", ADULTS),
        ("Unisex kids hoodie", KIDS),
        ("Baby bodysuit", {"baby"}),
        ("Baby blue shirt", set()),
        ("Baby spinach", set()),
        ({"title": "Kids yogurt", "type": "yogurt"}, set()),
        ({"title": "Linen dress", "type": "dress"}, {"women"}),
        ({"title": "Linen dress", "type": "dress", "category": "Kids > Girls"}, {"girls"}),
        ({"title": "Linen dress", "type": "dress", "options": ["Size: 4Y", "Size: 6Y"]}, KIDS),
        ({"title": "Wool socks", "options": ["Size: 3-6 months"]}, {"baby"}),
        ({"title": "Fleece", "category": "Kids > Unisex"}, KIDS),
        ({"title": "Wool hat", "categories": ["Men > Hats", "Women > Hats", "Sale"]}, ADULTS),
        ({"title": "Olive soap", "categories": ["Soap", "Men"]}, set()),
        ({"title": "Trail shoe", "tags": ["gender:female"]}, {"women"}),
        ({"title": "Enamel mug", "tags": ["gifts for men"]}, set()),
    ],
)
def test_wearer_is_read_from_the_first_source_that_states_it(product, expected):
    assert read_values(product, "wearer") == expected


@pytest.mark.parametrize(
    ("product", "expected"),
    [
        ("Cat food with ocean fish", {"cat"}),
        ("Hundeleine 2 m", {"dog"}),
        ("Croquettes pour chiens et chats", {"dog", "cat"}),
        ({"title": "Salmon pâté", "category": "Dogs & Cats > Cat food"}, {"cat"}),
        ({"title": "Rope leash", "type": "dog leash"}, {"dog"}),
        ("Hot dog bowl", set()),
        ("Black cat mug", set()),
    ],
)
def test_species_is_read_only_for_pet_supplies(product, expected):
    assert read_values(product, "species") == expected


@pytest.mark.parametrize(
    ("product", "expected"),
    [
        ({"title": "Teapot", "language": "fr_FR"}, {"fr"}),
        ({"title": "Teapot", "language": "Deutsch"}, {"de"}),
        ({"title": "Atlas", "options": ["Language: English", "Language: Spanish"]}, {"en", "es"}),
        ("Atlas (French Edition)", {"fr"}),
        ("French press", set()),
    ],
)
def test_language_is_read_from_a_column_an_option_or_an_edition(product, expected):
    assert read_values(product, "language") == expected


def test_dress_in_a_childrens_shop_is_for_girls():
    fit = build_fit({"title": "Linen dress", "type": "dress"}, "Kids' cardigan", "Boys' shorts")
    assert fit.read_attribute("wearer").get_values(0) == {"girls"}
