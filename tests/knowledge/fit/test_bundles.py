"""Test the detection of a bundle's parts."""

import pytest

from pkgraph.knowledge.fit.bundles import find_bundle_parts
from tests.support.knowledge.product_fit import build_fit

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("products", "expected_parts"),
    [
        (["Cedar soap & lotion gift set", "Cedar soap 100 g", "Cedar lotion", "Cedar candle"], [1, 2]),
        (["Spa set (cedar soap + cedar lotion)", "Cedar soap", "Cedar lotion"], [1, 2]),
        (["Coffret savon et baume au miel", "Savon au miel", "Baume au miel"], [1, 2]),
        (["Shaving duo: steel razor, badger brush", "Steel razor", "Badger brush"], [1, 2]),
        (["Razor + brush", "Razor", "Brush"], [1, 2]),
        (["Vitamin C + Zinc", "Vitamin C"], []),
        (["Essential kit - Night", "Essential kit"], []),
        (["Salt and pepper mill set XL", "Salt and pepper mill"], []),
        (["Ridge tent repair kit", "Ridge tent"], []),
        (["Zentel 7 case + charger bundle", "Zentel 7", "Zentel 7 case"], [2]),
        (["Mount kit for Zentel 6, Zentel 7", "Zentel 7"], []),
        (['Fan & 8" flange combo', '8" flange', '6" flange'], [1]),
        ([{"title": "Cup and saucer set", "price": 9}, {"title": "Cup", "price": 30}], []),
    ],
)
def test_title_lists_the_parts(products, expected_parts):
    assert find_bundle_parts(build_fit(*products).texts) == [(0, part) for part in expected_parts]


def test_description_lists_the_parts():
    description = "<p>Includes:</p><ul><li>Steel razor</li><li>Stand for the Badger brush</li></ul> Try our Cedar soap."
    fit = build_fit({"title": "Starter kit", "description": description}, "Steel razor", "Badger brush", "Cedar soap")
    assert find_bundle_parts(fit.texts) == [(0, 1)]
