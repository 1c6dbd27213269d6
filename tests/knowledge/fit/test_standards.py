"""Test the sizes and standards that titles, options and tags state."""

import pytest

from tests.support.knowledge.product_fit import read_values

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("title", "attribute", "expected"),
    [
        ("Road tyre 700x25", "wheel_size", {"700C"}),
        ("Schlauch 28 Zoll", "wheel_size", {"700C"}),
        ("Pneu 28-622", "wheel_size", {"700C"}),
        ("Tube 700 x 26c", "wheel_size", {"700C"}),
        ("Cubierta 27,5 x 2,20", "wheel_size", {'27.5"'}),
        ("Tube 26” x 1.95", "wheel_size", {'26"'}),
        ("Butyl tube 26", "wheel_size", {'26"'}),
        ('Monitor 26"', "wheel_size", set()),
        ("Tube, Presta 48 mm", "valve", {"Presta"}),
        ("Chain 10/11-speed", "speeds", {"10-speed", "11-speed"}),
        ("Kassette 11-34 12-fach", "speeds", {"12-speed"}),
        ("California King fitted sheet", "bed_size", {"California King"}),
        ("Matelas 140x190", "bed_size", {"140 cm wide"}),
        ("King prawns", "bed_size", set()),
        ("コピー用紙 A4", "paper_size", {"A4"}),
        ("AAA batteries", "battery_size", {"AAA"}),
        ("Knopfzelle CR 2032", "battery_size", {"CR2032"}),
        ("Ampoule LED GU10", "bulb_base", {"GU10"}),
        ("UV filter 58mm", "diameter", {"58 mm"}),
        ("Lens 18-55mm f/3.5", "diameter", set()),
        ('Laptop sleeve 13-15"', "screen_size", {'13"', '14"', '15"'}),
        ("Drill 18V", "voltage", {"18 V"}),
        ("USB-C to Lightning cable", "connector", {"USB-C", "Lightning"}),
        ("Lens for Sony E-mount", "mount", {"Sony E"}),
    ],
)
def test_title_gives_its_standard(title, attribute, expected):
    assert read_values(title, attribute) == expected


def test_variants_give_several_values():
    product = {"title": "Butyl tube", "options": ['Size: 26"', "Size: 700C"]}
    assert read_values(product, "wheel_size") == {'26"', "700C"}


def test_category_gives_the_context_of_a_size():
    assert read_values({"title": "Trailking 29 x 2.4", "category": "Tires"}, "wheel_size") == {'29"'}
