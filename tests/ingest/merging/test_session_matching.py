"""Tests of when two sessions with the same id are one session."""

import pytest

from tests.support.merged_loads import build_order_export
from tests.support.platforms import build_shopify_orders
from tests.support.shops import build_catalog, build_orders


def test_session_continued_in_next_file_is_merged(loads):
    loads.load(
        build_orders("AB", timestamp="2026-03-01 23:50"), build_orders("AB", event="view", timestamp="2026-03-01 23:40")
    )
    loads.load(
        build_orders("C", timestamp="2026-03-02 00:10"), build_orders("D", event="view", timestamp="2026-03-02 00:05")
    )
    assert loads.get_baskets() == ["ABC"]
    assert loads.get_baskets("view") == ["ABD"]


def test_order_number_saved_as_float_matches_integer_form(loads):
    loads.load(build_orders("AB").assign(session_id="1001")).load(build_orders("AB").assign(session_id="1001.0"))
    assert loads.get_baskets() == ["AB"]


@pytest.mark.parametrize("is_one_file", [False, True])
def test_shopify_orders_with_same_number_and_different_ids_stay_separate(loads, write_file, is_one_file):
    first_export, second_export = (
        build_shopify_orders(({"Id": order_id}, [(key, f"Item {key}") for key in basket]))
        for order_id, basket in (("51", "AB"), ("92", "AC"))
    )
    contents = [first_export + second_export.partition("\n")[2]] if is_one_file else [first_export, second_export]
    paths = [write_file(f"{index}.csv", content) for index, content in enumerate(contents)]
    assert loads.load(build_catalog(*"ABC"), *paths).load(*paths[::-1]).get_baskets() == ["AB", "AC"]


def test_orders_with_same_number_are_distinguished_by_date_and_products(loads):
    loads.load(build_order_export((1, 1, "AB", "paid"))).load(build_order_export((1, 20, "AC", "paid")))
    assert loads.get_baskets() == ["AB", "AC"]
    assert "kept apart: 1 session" in loads.messages
    assert loads.load(build_orders("A", status="cancelled").assign(session_id=1)).get_baskets() == ["AB", "AC"]
    assert "several stored orders have this number" in loads.summary["reasons"][0]
    assert loads.load(build_order_export((1, 25, "C", "cancelled"))).get_baskets() == ["AB"]


@pytest.mark.quick
def test_same_session_id_with_different_customers_stays_separate(loads):
    loads.load(build_orders("AB", customer_id="ann")).load(build_orders("AC", customer_id="bob"))
    assert loads.get_baskets() == ["AB", "AC"]
