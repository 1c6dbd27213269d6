"""Tests of the matching of product categories."""

import pandas as pd
import pytest

from pkgraph.api.alignment import Ontology, align
from pkgraph.knowledge.encoder import ENCODER_VARIABLE, NO_ENCODER
from tests.support.taxonomies import get_top_matches

TAXONOMY = Ontology.from_paths(
    [
        "Food > Dairy Products > Cheese",
        "Food > Dairy Products > Cream",
        "Food > Snacks > Crackers",
        "Food > Frozen Desserts > Ice Cream & Frozen Yogurt",
        "Apparel > Clothing > Pants",
        "Apparel > Clothing > Shirts & Tops",
        "Hardware > Fasteners > Nuts & Bolts",
        "Hardware > Fuel Tanks",
    ]
)
PRODUCTS = pd.DataFrame(
    [
        ("Aisle 7", "Aged gouda"),
        ("Aisle 7", "Mild cheddar"),
        ("Cheese crackers", "Cheddar cheese crackers"),
        ("Ice cream", "Vanilla ice cream"),
        ("Denim", "Slim jeans"),
    ],
    columns=["id", "title"],
)
EXPECTED_MATCHES = {
    "Aisle 7": "Food > Dairy Products > Cheese",
    "Cheese crackers": "Food > Snacks > Crackers",
    "Ice cream": "Food > Frozen Desserts > Ice Cream & Frozen Yogurt",
    "Denim": "Apparel > Clothing > Pants",
}


def match_products(products):
    return get_top_matches(align(Ontology.from_paths(products["id"], products), TAXONOMY, products=True))


def test_categories_match_by_types_of_their_products():
    assert match_products(PRODUCTS) == EXPECTED_MATCHES


def test_types_match_without_encoder(monkeypatch):
    monkeypatch.setenv(ENCODER_VARIABLE, NO_ENCODER)
    assert match_products(PRODUCTS)["Aisle 7"] == EXPECTED_MATCHES["Aisle 7"]


@pytest.mark.parametrize("path", ["&", "Zzyzx", "茶 > 茶"])
def test_category_without_type_or_titles_gets_no_confident_match(path):
    matches = align(Ontology.from_paths([path]), TAXONOMY, products=True)
    assert matches["review"].all()
