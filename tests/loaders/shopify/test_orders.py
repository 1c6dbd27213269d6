"""Shopify's order export."""

from types import SimpleNamespace

import pandas as pd
import pytest

from tests.support.graph_state import build_symmetric_edges, dump_graph, read_stored_rows
from tests.support.load_snapshots import open_scenario
from tests.support.platforms import build_shopify_orders
from tests.support.sample_exports import SHOPIFY_LEGACY_HEADER, SHOPIFY_PRODUCT_ROWS

MEDIUM_TEE_LINE = ("007", "Tee - Classic - M / Red")
LARGE_TEE_LINE = ("", "Tee - Classic - L / Red")
BELT_LINE = ("", "Belt")
SOCK_LINE = ("S1", "Sock")


@pytest.fixture(scope="module", params=[False, True], ids=["cells_on_first_row", "cells_on_all_rows"])
def order_loads(request, address, tmp_path_factory):
    """The results of loading an order export, loading it again, and loading an edited first order."""
    export = build_shopify_orders(
        ({}, [MEDIUM_TEE_LINE, BELT_LINE]),
        ({"Discount Code": "ZELDA10"}, [LARGE_TEE_LINE, ("SHARED", "Belt"), LARGE_TEE_LINE]),
        ({}, [SOCK_LINE, ("SHARED", "An old name"), ("", "Gift for zelda@example.com")]),
        ({"Cancelled at": "2026-03-15 09:00:00 -0500"}, [MEDIUM_TEE_LINE, BELT_LINE, SOCK_LINE]),
        ({"Financial Status": "refunded"}, [MEDIUM_TEE_LINE, SOCK_LINE]),
        ({"Financial Status": "partially_refunded"}, [BELT_LINE, SOCK_LINE]),
        should_repeat_order_cells=request.param,
    )
    edited_export = build_shopify_orders(({}, [MEDIUM_TEE_LINE, SOCK_LINE]))
    with open_scenario(address, tmp_path_factory) as scenario:
        orders_path = scenario.write_file("orders_export.csv", export)
        products_path = scenario.write_file("products.csv", SHOPIFY_LEGACY_HEADER + SHOPIFY_PRODUCT_ROWS)
        return SimpleNamespace(
            first_load=scenario.load_inputs(orders_path, products_path),
            line_times=read_stored_rows(scenario.graph, "SELECT DISTINCT time FROM lines"),
            graph_dump="".join(dump_graph(scenario.graph)),
            reload_summary=scenario.shop.load(scenario.write_file("copy.csv", export)),
            edited_load=scenario.load_inputs(scenario.write_file("edited.csv", edited_export)),
        )


def test_summary_counts_orders_and_customers(order_loads):
    assert order_loads.first_load.summary["holds"][0] == "6 orders, 6 customers"


def test_cancelled_and_refunded_orders_create_no_edges(order_loads):
    expected_edges = build_symmetric_edges(["tee", "belt"], 2) | build_symmetric_edges(["belt", "sock"], 1)
    assert order_loads.first_load.get_edges() == expected_edges


def test_discount_code_excludes_order_from_full_price_count(order_loads):
    assert order_loads.first_load.get_edges(property_name="full_price")["tee", "belt"] == 1


def test_log_reports_ambiguous_sku_without_line_name(order_loads):
    log_text = order_loads.first_load.log_text
    assert "Ambiguous" in log_text and "'SHARED'" in log_text
    assert "An old name" not in log_text


def test_timestamp_offset_is_converted_to_utc(order_loads):
    assert order_loads.line_times[0] == (1_773_502_200 * 10**6,)


def test_personal_data_is_neither_stored_nor_logged(order_loads):
    snapshot = order_loads.first_load
    output_text = (order_loads.graph_dump + snapshot.log_text + snapshot.summary.to_csv()).lower()
    assert not [word for word in ("zelda", "quimby", "quince", "example.com", "5550100") if word in output_text]


def test_reloading_export_uses_no_rows(order_loads):
    assert order_loads.reload_summary["used"][0] == 0


def test_edited_order_replaces_stored_order(order_loads):
    assert order_loads.edited_load.get_edges() == (
        build_symmetric_edges(["tee", "belt"], 1)
        | build_symmetric_edges(["belt", "sock"], 1)
        | build_symmetric_edges(["tee", "sock"], 1)
    )


def test_baskets_resolve_linked_options_and_omit_removed_lines(loads, write_file):
    products = (
        "Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Policy\n"
        "a,Ring,Size,size-5,,,\nb,Box,Size,Small,,,\nc,Cap,Size,Small,C,,\n"
    )
    lines = [("", "Ring - 5"), ("", "Box - Lid"), ("C", "Cap - Small")]
    export = build_shopify_orders(({"Fulfillment Status": "fulfilled"}, lines), ({}, lines))
    orders = pd.read_csv(write_file("orders.csv", export))
    orders["Lineitem fulfillment status"] = ["fulfilled", "fulfilled", *["pending"] * 4]
    assert loads.load(write_file("products.csv", products), orders).get_baskets() == ["a", "ac"]
