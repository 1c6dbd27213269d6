"""GA4's BigQuery export."""

import json
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.graph_state import build_symmetric_edges, dump_graph
from tests.support.load_snapshots import open_scenario
from tests.support.platforms import build_ga4_event, build_shopify_orders
from tests.support.sample_exports import GA4_EVENTS
from tests.support.shops import build_catalog

CATALOG = build_catalog("T", "P", "M", title=["Tent", "Pegs", "Mat"])


def write_events(directory, file_format):
    path = directory / f"events.{file_format}"
    if file_format == "parquet":
        pq.write_table(pa.Table.from_pylist(GA4_EVENTS), path)
        return path
    # BigQuery writes integers as strings, and omits nulls.
    lines = [json.dumps(json.loads(json.dumps(event), parse_int=str)) for event in GA4_EVENTS]
    path.write_text("\n".join(lines).replace('"transaction_id": null', ""))
    return path


@pytest.fixture(scope="module", params=["parquet", "json"])
def event_load(request, address, tmp_path_factory):
    with open_scenario(address, tmp_path_factory) as scenario:
        return SimpleNamespace(
            snapshot=scenario.load_inputs(CATALOG, write_events(scenario.directory, request.param)),
            searches=scenario.shop.query("searches"),
            graph_dump="".join(dump_graph(scenario.graph)),
        )


def test_summary_counts_all_events_as_matched(event_load):
    summary = event_load.snapshot.summary
    assert (summary["rows"][1], summary["match_rate"][1]) == (len(GA4_EVENTS), 1)


def test_complement_edges_exclude_duplicate_and_refunded_purchases(event_load):
    assert event_load.snapshot.get_edges() == build_symmetric_edges("TP", 1) | build_symmetric_edges("PM", 1)


def test_co_view_edges_exclude_list_views_and_other_users(event_load):
    assert event_load.snapshot.get_edges("CO_VIEW") == build_symmetric_edges("TP", 1)


def test_view_after_search_creates_search_edge(event_load):
    assert event_load.snapshot.get_edges("SEARCH") == {("shelter", "T"): 2}


def test_searches_query_lists_terms_of_multiple_users(event_load):
    assert event_load.searches.to_numpy().tolist() == [
        ["kayak", 2, 0, 2, []],
        ["shelter", 2, 2, 1, ["Pegs (1)", "Tent (1)"]],
    ]


def test_addresses_and_user_ids_are_not_stored(event_load):
    assert not [text for text in ("quince", "quimby", '"u1', ":u1") if text in event_load.graph_dump.lower()]


@pytest.fixture(scope="module")
def snapshots(address, tmp_path_factory):
    """Snapshots after the events alone, and after a catalog and an order export that repeats one purchase."""
    orders = build_shopify_orders(({}, [("", "Tent"), ("", "Pegs")]))
    with open_scenario(address, tmp_path_factory) as scenario:
        return SimpleNamespace(
            events_only=scenario.load_inputs(write_events(scenario.directory, "json")),
            with_orders=scenario.load_inputs(CATALOG, scenario.write_file("orders.csv", orders)),
        )


def test_items_with_different_ids_are_joined_by_name(snapshots):
    assert snapshots.events_only.products["Pegs"]["title"] == "Pegs"


def test_purchase_in_events_and_order_export_counts_once(snapshots):
    assert snapshots.with_orders.get_edges(property_name="sessions")["T", "P"] == 1


def test_handle_in_page_location_is_percent_decoded(loads, write_file):
    view = build_ga4_event("view_item", "u1", 1, page_location="https://shop.test/products/caf%C3%A9?x=%")
    loads.load(build_catalog("café"), write_file("events.json", json.dumps(view)))
    assert loads.get_baskets("view") == ["café"]
