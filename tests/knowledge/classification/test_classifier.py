"""Typing with the shipped names, without an encoder unless a test passes one."""

import numpy as np
import pytest

from pkgraph.knowledge.classification.classifier import classify_products
from pkgraph.knowledge.type_graph import load_type_graph
from tests.support.knowledge.type_graphs import CAMPING_GRAPH, build_text_catalog

pytestmark = pytest.mark.quick

# Each expected type is the product's type or one of its ancestors.
EXPECTED_TYPES = {
    "en": {
        "Saddle bag": "saddle bag",
        "Leather case for iPhone 12": "phone case",
        "Slim case for iPad": "tablet case",
        "Two-person tent with footprint": "tent",
        "Tee - Olive": "t-shirt",
        "Strawberry yogurt": "yogurt",
        "Tuna in olive oil": "canned tuna",
        "Shampoo for dogs": "pet shampoo",
        "Back-packs": "backpack",
        "Tooth brush": "toothbrush",
        "Medium cheddar cheese": "cheddar",
        "Protein bar chocolate": "protein bar",
        "Drawstring trail short": "shorts",
        "Sweet almond oil shampoo, 250 ml": "shampoo",
        "Tent decal": None,
        "Xqzv blorp 3000": None,
        "": None,
    },
    "de": {"Winterwanderrucksack 30 l": "backpack", "Shampoo für Hunde": "pet shampoo", "Zelt mit Heringen": "tent"},
    "fr": {"Savon olive et miel": "bar soap", "Lot de 2 théières": "teapot", "Pavé de saumon": "salmon"},
    "es": {"Mochila con botella": "backpack", "Juego de 3 sartenes": "frying pan", "Yogur de fresa": "yogurt"},
}


def read_types(*products, language="en", graph=None, encoder=None):
    graph = graph or load_type_graph()
    type_indices = classify_products(build_text_catalog(*products), graph, language, encoder)["type_index"]
    return [graph.types["name"].get(index) for index in type_indices]


def list_lineage(name):
    graph = load_type_graph()
    return [name, *graph.types["name"][list(graph.ancestors[graph.indices[name]])]] if name else [None]


@pytest.mark.parametrize("language", EXPECTED_TYPES)
def test_title_is_typed_by_its_head_noun(language):
    expected_types = EXPECTED_TYPES[language]
    actual_types = dict(zip(expected_types, read_types(*expected_types, language=language), strict=True))
    assert {
        title: name for title, name in actual_types.items() if expected_types[title] not in list_lineage(name)
    } == {}


@pytest.mark.parametrize(
    "cells",
    [
        {"category": "Camping > Tents"},
        {"tags": ["new", "tents"]},
        {"description": "<p>This tent keeps your lantern dry.</p>"},
    ],
)
def test_model_name_is_typed_by_another_field(cells):
    assert read_types({"title": "Aurora 2"} | cells, graph=CAMPING_GRAPH) == ["tent"]


@pytest.mark.parametrize(
    ("other_titles", "expected"),
    [(["Road bike", "Inner tube", "Bike lock"], "bicycle pump"), (["Sneakers", "Loafers", "Sandals"], "high heels")],
)
def test_ambiguous_name_follows_department_of_catalog(other_titles, expected):
    assert read_types("Pump", *other_titles * 3)[0] == expected


def test_food_before_accessory_noun_keeps_its_type():
    assert read_types("Lamb rack", *["Beef steak"] * 9)[0] == "lamb"


def test_head_noun_is_refined_by_category():
    assert read_types({"title": "Oatmeal shampoo", "category": "Dogs"}) == ["pet shampoo"]


def test_clear_title_outweighs_its_category():
    products = [{"title": title, "category": "Tents"} for title in ("Mallet", *["Dome tent"] * 9)]
    assert read_types(*products, graph=CAMPING_GRAPH)[0] == "mallet"


def test_unnamed_product_takes_type_of_most_of_its_category():
    products = [{"title": title, "category": "Summit line"} for title in ("Aurora 2", *["Dome tent"] * 9)]
    assert read_types(*products, *["Lantern"] * 5, graph=CAMPING_GRAPH)[0] == "tent"


def test_leading_brand_is_no_type_name():
    assert read_types({"title": "Lantern Aurora", "brand": "Lantern"}, graph=CAMPING_GRAPH) == [None]


def test_department_name_as_category_means_no_type_of_another_department():
    assert read_types({"title": "Leo", "category": "Toys"}) == ["toy"]


def test_encoder_types_title_that_has_no_known_name():
    class SynonymEncoder:
        def encode_texts(self, texts):
            return np.array([[text.lower() in ("mallet", "hammer"), text == "Xqzv"] for text in texts], np.float32)

    assert read_types("Hammer", "Xqzv", graph=CAMPING_GRAPH, encoder=SynonymEncoder()) == ["mallet", None]


def test_types_do_not_depend_on_product_order():
    titles = list(EXPECTED_TYPES["en"])
    assert read_types(*titles[::-1]) == read_types(*titles)[::-1]


def test_catalog_with_no_known_name_is_untyped():
    assert read_types("Xqzv", {"title": None}, graph=CAMPING_GRAPH) == [None, None]


@pytest.mark.parametrize("category", ["Cans & Jars", "Tea & Coffee", "Mugs, Plates, Bowls"])
def test_category_that_lists_kinds_types_no_product(category):
    products = [{"title": f"Xqzv {index}", "category": category, "tags": [category]} for index in range(9)]
    assert set(read_types(*products, "Strawberry yogurt", "Dark chocolate", "Apple juice")[:9]) == {None}
