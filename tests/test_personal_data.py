"""The detection of personal data."""

import pytest

from pkgraph.personal_data import has_personal_data
from tests.support.graph_state import build_symmetric_edges, dump_graph
from tests.support.shops import build_orders, read_edges


def test_email_address_in_any_column_is_not_stored(shop, graph):
    orders = build_orders("AB", ["A", "jo@example.com"])
    shop.load(orders.assign(session_id="al@example.com", promotion="for bo@example.com"))
    assert read_edges(shop) == build_symmetric_edges("AB", 1)
    assert "example" not in "".join(dump_graph(graph))


@pytest.mark.quick
@pytest.mark.parametrize("text", ["jo@example.com", "jo%40example.com"])
def test_email_address_is_detected(text):
    assert has_personal_data(text)


@pytest.mark.quick
@pytest.mark.parametrize(
    "text",
    [
        *("+44 20 7946 0958", "(555) 010-0200", "call 555-010-0200", "020 7946 0958", "06 12 34 56 78"),
        *("+15550100200", "+1 555 0100", "+999 1234 5678", "447700900123"),  # valid in no numbering plan
    ],
)
def test_phone_number_is_detected(text):
    assert has_personal_data(text)


@pytest.mark.quick
@pytest.mark.parametrize(
    "text",
    ["221B Baker Street", "deliver to 4 Privet Drive", "Musterstraße 12", "10 rue de Rivoli", "po box 12", "SW1A 1AA"],
)
def test_postal_address_is_detected(text):
    assert has_personal_data(text)


@pytest.mark.quick
@pytest.mark.parametrize(
    "text",
    [
        *("26 inch road bike", "500 gb hard drive", "street fighter 4", "2 way radio", "xbox 360 fifa street"),
        *("m2 2tb", "r2 3ds", "12x12 tile", "call of duty 4", "3/4 in. x 10 ft. pipe"),
    ],
)
def test_product_query_is_not_detected(text):
    assert not has_personal_data(text)


@pytest.mark.quick
@pytest.mark.parametrize(
    "text", ["4006381333931", "012345678905", "96385074", "205/55 16", "18650 3500", "2024-2025", "90915-10003"]
)
def test_barcode_size_or_part_number_is_not_detected(text):
    assert not has_personal_data(text)


@pytest.mark.quick
@pytest.mark.parametrize(
    "text",
    ["6 CORK PLACE MATS", "50 gold place cards", "4 orange road cones", "2 solar street lights", "24 cans dr pepper"],
)
def test_title_with_street_type_in_compound_is_not_detected(text):
    assert not has_personal_data(text)


@pytest.mark.quick
@pytest.mark.parametrize(
    "text",
    ["12 Red Rose Place", "12 ROSE PLACE LEEDS", "3 Park Place Matlock", "9 Mill Close Upton", "7 Elm Road sign"],
)
def test_address_before_other_word_is_detected(text):
    assert has_personal_data(text)
