"""Service classification and size parsing from catalog text."""

import pytest

from pkgraph.ingest.derived.product_attributes import parse_size
from pkgraph.ingest.derived.services import classify_service

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("expected_service", "titles"),
    [
        ("postage", ["POSTAGE", "Express shipping", "Postage & Packing", "Delivery charge", "Versandkosten"]),
        ("insurance", ["Package Protection - $2.50", "Route Package Protection", "Shipping insurance (Tier 2)"]),
        ("carrier bag", ["Carrier bag", "Large paper carrier bag", "10p Carrier Bag", "Bag fee"]),
        ("gift card", ["Gift Card", "e-Gift card £25", "Acme Digital Gift Card - 50", "Gift voucher"]),
    ],
)
def test_service_title_is_classified(expected_service, titles):
    assert [title for title in titles if classify_service(title) != expected_service] == []


@pytest.mark.parametrize(
    "title",
    [
        *("Leather handbag", "Postage scale", "Greeting card", "Birthday card", "Gift card holder", "Pet carrier bag"),
        *("Bag", "Shipping boxes", "Sun protection", "Delivery truck", "Pen tips"),
        "Shipping - a history of the container age",
    ],
)
def test_product_title_with_service_keyword_is_not_classified(title):
    assert classify_service(title) is None


@pytest.mark.parametrize("options_template", ["Size: {} / Color: Red", "color=Red,size={}", "Red / {}"])
@pytest.mark.parametrize("size", ["M", "medium", "m"])
def test_size_is_parsed_from_every_options_format(options_template, size):
    assert parse_size(options_template.format(size)) == "M"
