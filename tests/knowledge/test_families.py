"""Test the detection and the names of families."""

import pytest

from pkgraph.knowledge.families import MAX_DESIGN_COUNT, find_families
from tests.support.knowledge.product_fit import build_fit

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("titles", "cells", "expected_name"),
    [
        (["Harbor Tee - Black", "Harbor Tee - Forest Green"], {}, "Harbor Tee"),
        (["Peach Greek Yogurt", "Greek Yogurt, Vanilla"], {}, "Greek Yogurt"),
        (["Olivenöl Nativ 250 ml", "Olivenöl Nativ 500 ml"], {}, "Olivenöl Nativ"),
        (["BLUE PAISLEY PICNIC BAG", "PICNIC BAG SAFARI"], {"price": 2, "type": "bag"}, "PICNIC BAG"),
        (["Soy candle - Fireside", "Soy candle - First Snow"], {"price": 18}, "Soy candle"),
        (
            ["ミツボシ ゲルボールペン 赤 GB5-R 1本", "ミツボシ ゲルボールペン 黒 GB5-BK 10本"],
            {},
            "ミツボシ ゲルボールペン",
        ),
        (["陶瓷马克杯红色", "陶瓷马克杯蓝色"], {}, "陶瓷马克杯红色"),
        (["Teapot", "Théière"], {"translation_group": "g1"}, "Teapot"),
    ],
)
def test_variants_form_a_named_family(titles, cells, expected_name):
    families = find_families(build_fit(*titles, **cells))
    assert (families.indices.tolist(), families.names) == ([0, 0], [expected_name])


@pytest.mark.parametrize(
    "products",
    [
        ["Cedar oil shampoo", "Cedar oil conditioner"],
        ["Cedar oil - shampoo", "Cedar oil - conditioner"],
        ["Larkspur tent", "Larkspur tent footprint"],
        ["Mug", "Mug"],
        ["Men's Harbor tee", "Women's Harbor tee"],
        ["Zentel 6 phone", "Zentel 7 phone"],
        [{"title": "Harbor tee red", "brand": "A"}, {"title": "Harbor tee blue", "brand": "B"}],
        [{"title": "Safari picnic bag", "price": 2}, {"title": "Leather picnic bag", "price": 40}],
        [{"title": "Cut black beans", "type": "beans"}, {"title": "Cut green beans", "type": "green beans"}],
        [
            {"title": "Erin running tee", "description": "Loose cotton, crew neck"},
            {"title": "Vega running tee", "description": "Fitted mesh that wicks sweat"},
        ],
    ],
)
def test_different_articles_form_no_family(products):
    assert find_families(build_fit(*products, price=10)).indices.tolist() == [-1, -1]


def test_overlapping_titles_do_not_chain():
    words = [first + second for first in "bcdfg" for second in ("ax", "ex", "ix", "ox")]
    titles = [f"{words[index]} mug {words[index + 1]}" for index in range(len(words) - 1)]
    indices = find_families(build_fit(*titles, price=10, type="mug")).indices.tolist()
    assert max(map(indices.count, set(indices) - {-1})) == 2


def test_stem_of_too_many_titles_forms_no_family():
    titles = [f"Enamel mug {'z' * length}" for length in range(1, MAX_DESIGN_COUNT + 2)]
    assert find_families(build_fit(*titles, price=10)).names == []


def test_family_names_are_distinct():
    products = [{"title": f"Harbor tee {color}", "brand": brand} for brand in "AB" for color in ("red", "blue")]
    assert find_families(build_fit(*products)).names == ["Harbor tee", "Harbor tee (2)"]


def test_empty_catalog_has_no_families():
    assert find_families(build_fit()).names == []


def test_design_after_a_separator_may_change_the_type():
    fit = build_fit(
        {"title": "Glow pot - Dusk", "type": "candle"}, {"title": "Glow pot - Ember", "type": "mug"}, price=9
    )
    assert find_families(fit).names == ["Glow pot"]
