"""Test the conflicts and the descriptions of pairs."""

import numpy as np
import pytest

from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.knowledge.fit.product_fit import ATTRIBUTES
from pkgraph.knowledge.type_graph import load_type_graph
from tests.support.knowledge.product_fit import build_fit

pytestmark = pytest.mark.quick

BOTH_DIRECTIONS = (np.array([0, 1]), np.array([1, 0]))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Men's boot", "Women's boot", True),
        ("Men's boot", "Unisex boot", False),
        ("Kids' boot", "Unisex boot", True),
        ("Men's boot", "Boot wax", False),
        ("Dog food", "Cat food", True),
        ("Soap + lotion bundle", "Soap", True),
        ({"title": "Mug", "language": "en"}, {"title": "Bol", "language": "fr"}, True),
        ({"title": "Mug", "translation_group": "7"}, {"title": "Tasse", "translation_group": "7"}, True),
        ({"title": "Mug", "skus": ["M1"]}, {"title": "Tasse", "skus": ["M1"]}, True),
    ],
)
def test_conflicts_hold_in_both_directions(first, second, expected):
    assert build_fit(first, second).find_conflicts(*BOTH_DIRECTIONS).tolist() == [expected] * 2


@pytest.mark.parametrize(
    ("first", "second", "type_name", "expected"),
    [
        ('Tube 26"', "Tube 700x25", "inner tube", True),
        ('Tube 26"', "Tube 700x25", None, True),
        ('Tube 28"', "Tube 700x25", "inner tube", False),
        ('Bike 26"', 'Bike 29"', "bicycle", False),
        ("Case for Zentel 6", "Case for Zentel 7", "phone case", True),
        ("Zentel 6 case", "Zentel 7 case", None, True),
        ("iPhone 13", "iPhone 14 long battery life", "smartphone", False),
        ('TV 43"', 'TV 55"', "television", False),
    ],
)
def test_only_parts_have_variant_conflicts(first, second, type_name, expected):
    fit = build_fit(first, second, type=type_name, price=10)
    assert fit.find_variant_conflicts(*BOTH_DIRECTIONS).tolist() == [expected] * 2


@pytest.mark.parametrize(
    ("first", "second", "attribute", "expected"),
    [
        ("Tyre 700x25", 'Tube 28"', "wheel_size", "both are 700C"),
        ("Tyre 700x25", 'Tube 26"', "wheel_size", ""),
        ("Men's boot", "Unisex sock", "wearer", "both are for men"),
        ("Kids' boot", "Kids' sock", "wearer", "both are for kids"),
        ("Dog bed", "Dog toy", "species", "both are for dogs"),
        ("iPhone 13", "Case for iPhone 13/14", "device_model", "made for the iPhone 13"),
    ],
)
def test_description_names_the_shared_value(first, second, attribute, expected):
    assert build_fit(first, second).describe_agreement(0, 1, attribute) == expected


def test_unknown_attribute_is_rejected():
    with pytest.raises(ValueError, match="not 'colour'"):
        build_fit("Mug").read_attribute("colour")


def test_shipped_links_match_on_known_attributes():
    assert set().union(*load_type_graph().links["match"]) <= set(ATTRIBUTES)


@pytest.mark.parametrize("titles", [[], [None, "", "###", "+ set for"]])
def test_products_without_words_state_nothing(titles):
    fit = build_fit(*({"title": title} for title in titles))
    indices = np.arange(len(titles))
    assert not any(fit.compare_pairs(indices[:, None], indices, attribute).any() for attribute in ATTRIBUTES)
    assert not fit.find_conflicts(indices[:, None], indices).any()


@pytest.mark.parametrize(
    "header",
    [
        "product_id,title,price,sku,language,translation_group",
        "Artikel-ID,Bezeichnung,Preis,SKU,Sprache,Übersetzungsgruppe",
        "ID,Name,Regular price,SKU,Language,Translation group",
        "ID,Name,Regular price,SKU,Meta: _wpml_import_language_code,Meta: _wpml_import_translation_group",
    ],
)
def test_language_columns_reach_the_catalog(write_file, header):
    path = write_file("products.csv", f"{header}\n1,Mug,5,M,en,g1\n2,Tasse,5,M,de,g1\n")
    catalog = build_dataset_from_inputs(path).knowledge.catalog
    assert catalog[["language", "translation_group"]].to_numpy().tolist() == [["en", "g1"], ["de", "g1"]]
