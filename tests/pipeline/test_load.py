"""Tests of the graph that a load produces, on a real Neo4j."""

import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pkgraph.errors import InputError, StateError
from pkgraph.graph.storage import observed_edges, workspace_storage
from pkgraph.ingest import ingestion
from pkgraph.ingest.merging import load_merge
from pkgraph.ingest.staging.format_detection import ParseOptions
from pkgraph.ingest.workspace import open_workspace
from pkgraph.shop import Shop
from tests.support.graph_state import build_symmetric_edges, dump_graph, read_product_property, read_stored_rows
from tests.support.shops import build_aliases, build_catalog, build_links, build_orders, read_edges


def test_load_writes_observed_edges_of_every_relation(shop):
    shop.load(
        build_catalog(
            "A", "B", "C", title=["Red tent", "Pegs", "Blue tent"], category=["Out>Tents|Sale", "Out > Pegs", None]
        ),
        build_orders("AB", "AB", "A", "C"),
        build_orders("AC", first=10, event="view"),
        build_orders("A", "A", first=20, event="search", query="Big Tent"),
        build_links("substitute", "AC", weight=2.5),
    )
    assert read_edges(shop) == build_symmetric_edges("AB", 2)
    assert read_edges(shop, value="lift") == build_symmetric_edges("AB", 1.333)
    assert read_edges(shop, value="confidence") == {("A", "B"): 0.6667, ("B", "A"): 1}
    assert read_edges(shop, "CO_VIEW") == build_symmetric_edges("AC", 1)
    assert read_edges(shop, "SUBSTITUTE", "weight") == {("A", "C"): 2.5}
    assert read_edges(shop, "SEARCH") == {("big", "A"): 2, ("tent", "A"): 2}
    assert set(read_edges(shop, "DESCRIBE")) == {
        ("red", "A"),
        ("tent", "A"),
        ("pegs", "B"),
        ("blue", "C"),
        ("tent", "C"),
    }
    is_primary = read_edges(shop, "IS_A", "primary")
    assert {pair for pair in is_primary if pair[0] not in "AB"} == {("Out > Tents", "Out"), ("Out > Pegs", "Out")}
    assert is_primary["A", "Out > Tents"] is True
    assert is_primary["A", "Sale"] is False
    assert is_primary["B", "Out > Pegs"] is True


def test_supplied_links_become_edges_once_products_exist(shop):
    shop.load(
        build_catalog("A", "B"),
        build_links("Co-View", "AB", "AX", origin="picks"),
        build_links("search", ["Tarp", "A"]),
        build_links("describe", ["B", "steel"]),
        build_links("is_a", ["A", "Out>Tents"]),
    )
    assert read_edges(shop, "CO_VIEW", "origin") == {("A", "B"): "picks"}
    assert ("tarp", "A") in read_edges(shop, "SEARCH")
    assert ("steel", "B") in read_edges(shop, "DESCRIBE")
    assert ("A", "Out > Tents") in read_edges(shop, "IS_A")
    shop.load(build_catalog("X"))
    assert set(read_edges(shop, "CO_VIEW")) == {("A", "B"), ("A", "X")}


def test_overlapping_files_are_deduplicated(shop, graph):
    shop.load(build_catalog("A", "B", "C"), build_orders("AB", "AAB"))
    (summary_row,) = shop.load(build_orders("ABC", "AB", "AZ")).to_dict("records")
    assert read_edges(shop) == build_symmetric_edges("AB", 2) | build_symmetric_edges("AC", 1) | build_symmetric_edges(
        "BC", 1
    )
    assert (summary_row["rows"], summary_row["used"], summary_row["skipped"]) == (7, 3, 4)
    assert summary_row["reasons"] == "already loaded: 4 (row 1, 2, 4, ...)"
    assert summary_row["match_rate"] == pytest.approx(6 / 7)
    loads_sql = "SELECT key, sessions.load, list(lines.load ORDER BY position) FROM sessions JOIN lines USING (key)"
    load_numbers = read_stored_rows(graph, f"{loads_sql} GROUP BY ALL ORDER BY key")
    assert load_numbers == [("plain:s0", 1, [1, 1, 2]), ("plain:s1", 1, [1, 1]), ("plain:s2", 2, [2, 2])]


def test_source_tables_round_trip_through_graph(shop, graph):
    tables = (
        build_catalog("A", "B", price=[1.5, None], in_stock=["yes", None], parent_id=[None, "A"]),
        build_orders(
            "BA", "Z", event=["view", "search", None], query=[None, "tent", None], quantity=[1, 1, -2.5]
        ).assign(timestamp=["2026-01-02 10:00", None, None], promotion=[None, None, "spring"]),
        build_links("substitute", "AZ", "AY", weight=[None, 2], timestamp=["2026-01-01", None], origin=["log", None]),
        build_aliases(old="A"),
    )
    shop.load(*tables)
    with open_workspace() as merged_workspace, open_workspace() as restored_workspace:
        load_merge.merge_load(merged_workspace, ingestion.stage_inputs(merged_workspace, tables, ParseOptions()), 1)
        workspace_storage.read_workspace(graph, restored_workspace)
        for table in ("catalog", "aliases", "sessions", "lines", "links"):
            query = f"FROM {table} ORDER BY ALL"
            assert restored_workspace.fetch_rows(query) == merged_workspace.fetch_rows(query)
        product_keys = restored_workspace.fetch_column("SELECT product_key FROM lines ORDER BY key, position")
        assert product_keys == ["B", "A", "Z"]


def test_identical_reload_rewrites_no_edge(shop):
    tables = build_catalog("A", "B", "C", category="X > Y"), build_orders("AB", "BC"), build_links("substitute", "AB")
    edge_ids_query = "MATCH ()-[r]->() RETURN elementId(r) AS id, type(r) AS type ORDER BY id"
    shop.load(*tables)
    initial_edge_ids = shop.query(edge_ids_query)
    shop.load(*tables)
    assert shop.query(edge_ids_query).equals(initial_edge_ids)


def test_stored_orders_are_resolved_again_after_catalog_and_alias_loads(shop):
    shop.load(build_orders(["sku-a", "B"], ["sku-a", "B"], ["B", "gone"]))
    assert set(read_product_property(shop)) == {"sku-a", "B", "gone"}
    shop.load(build_catalog("A", "B", sku=["sku-a", None]))
    assert set(read_product_property(shop)) == {"A", "B"}
    assert read_edges(shop) == build_symmetric_edges("AB", 2)
    shop.load(build_catalog("N"), build_aliases(A="N", gone="N"))
    assert read_edges(shop) == build_symmetric_edges("NB", 3)
    assert read_product_property(shop, "available") == {"A": False, "B": True, "N": True}
    shop.load(build_aliases(N="A"))
    assert read_edges(shop) == build_symmetric_edges("AB", 3)


def test_variant_orders_and_stock_aggregate_to_parent(shop):
    shop.load(
        build_catalog(
            "M", "L", "B", "X", "Y", parent_id=["T", "T", "NULL", None, None], sku=[None, None, None, "s", "s"]
        ).assign(in_stock=["no", "no", None, "0", "4"]),
        build_orders(*["ML"] * 20, *["MB"] * 6, *["LB"] * 6, "sB"),
    )
    assert read_edges(shop) == build_symmetric_edges("TB", 12)
    assert set(read_edges(shop, "VARIANT_OF")) == {("M", "T"), ("L", "T")}
    assert read_product_property(shop, "available") == {"T": False, "B": True, "X": False, "Y": True}
    shop.load(build_catalog("L", in_stock="yes"), build_catalog("X", parent_id="Y.0"))
    assert read_product_property(shop, "available") == {"T": True, "B": True, "Y": False}  # stock is on the variants
    assert read_edges(shop) == build_symmetric_edges("TB", 12) | build_symmetric_edges("YB", 1)


@pytest.mark.parametrize("table", [build_aliases(A="B", B="A"), build_catalog("A", "B", parent_id=["B", "A"])])
def test_alias_or_parent_cycle_raises_input_error(shop, table):
    with pytest.raises(InputError, match="frame 1, row 1: 'A'"):
        shop.load(table)


def test_void_orders_add_no_support(shop):
    shop.load(
        build_catalog("A", "B", "C"),
        build_orders("AB", "AB", "AB", "ABC"),
        build_orders("AB", first=4, status="failed"),
    )
    assert read_edges(shop)["A", "B"] == 4
    summary = shop.load(
        build_orders("A", status="Canceled"), build_orders("ABC", first=3, status=["paid", "paid", "refunded"])
    )
    assert summary["used"].tolist() == [1, 3]
    assert read_edges(shop) == build_symmetric_edges("AB", 3)
    shop.load(
        build_orders("AB", status="paid"), build_orders("AB", first=4, status="paid")
    )  # an old export, and a late payment
    assert read_edges(shop) == build_symmetric_edges("AB", 4)
    shop.load(
        build_orders("AB", first=9, quantity=-1),
        build_orders("AB", first=1, quantity=-1),
        build_orders("AB", first=8, quantity=500),
    )
    assert read_edges(shop) == build_symmetric_edges("AB", 4)


def test_support_counts_distinct_shoppers_including_bulk_orders(shop, caplog):
    caplog.set_level("INFO", "pkgraph")
    shop.load(
        build_orders(*["XY"] * 30, customer_id=["Jo@Example.com", "jo@example.com"] * 30),
        build_orders(*["AB"] * 10, ["A", "B", *map(str, range(300))], first=100, customer_id="guest"),
    )
    assert read_edges(shop) == build_symmetric_edges("XY", 1) | build_symmetric_edges("AB", 11)
    assert read_product_property(shop, "orders")["A"] == 11 and read_product_property(shop, "orders")["299"] == 1
    assert "no evidence for a pair: 1 session" in caplog.text


def test_later_load_overwrites_only_its_own_columns(shop):
    shop.load(build_catalog("A", "B", price=[1, 2], brand="Acme"), build_links("substitute", "AB", weight=5))
    shop.load(pd.DataFrame({"product_id": ["A"], "price": [3], "brand": [None]}), build_links("substitute", "AB"))
    assert read_product_property(shop) == {"A": "Item A", "B": "Item B"}
    assert read_product_property(shop, "price") == {"A": 3, "B": 2}
    assert pd.isna(read_product_property(shop, "brand")["A"])
    assert read_edges(shop, "SUBSTITUTE", "weight") == {("A", "B"): 5}
    shop.load(build_links("substitute", "AB", weight=1, timestamp="2026-01-01"))
    assert read_edges(shop, "SUBSTITUTE", "weight") == {("A", "B"): 1}


def test_full_catalog_retires_missing_products_and_keeps_edges(shop):
    shop.load(build_catalog(*"ABCDE"), build_orders("AE"))
    with pytest.raises(StateError, match=r"2 of 5 products.*--force"):
        shop.load(build_catalog(*"ABC"), full_catalog=True)
    with pytest.raises(InputError, match="needs a products file"):
        shop.load(build_orders("AB"), full_catalog=True)
    assert not any(read_product_property(shop, "retired").values())
    shop.load(build_catalog(*"ABCD", price=["1", "2", "3", "unreadable"]), full_catalog=True)
    assert [key for key, is_retired in read_product_property(shop, "retired").items() if is_retired] == ["E"]
    assert read_edges(shop) == build_symmetric_edges("AE", 1)
    shop.load(build_catalog("E"), full_catalog=True, force=True)
    assert [key for key, is_retired in read_product_property(shop, "retired").items() if not is_retired] == ["E"]


def test_invalid_input_writes_nothing(shop, graph, write_file):
    with pytest.raises(InputError):
        shop.load(build_catalog("A"), write_file("bad.csv", "session_id,quantity\n1,2\n"))
    assert not shop.home.path.exists()
    assert dump_graph(graph) == []


def test_dry_run_creates_no_shop(shop, graph):
    assert shop.load(build_catalog("A"), build_orders("AB", customer_id="c"), dry_run=True)["match_rate"][1] == 0.5
    assert not shop.home.path.exists()
    assert dump_graph(graph) == []


def test_dry_run_leaves_existing_graph_unchanged(shop, graph):
    shop.load(build_catalog("A"))
    initial_dump = dump_graph(graph, without=())
    assert shop.load(build_orders("AA"), dry_run=True)["used"][0] == 1
    assert dump_graph(graph, without=()) == initial_dump


def test_sale_price_expires_without_another_load(shop):
    end_time = datetime.now(UTC) + timedelta(seconds=6)
    columns = {"ID": [1], "Name": "Axe", "Regular price": 10, "Sale price": 8, "Date sale price ends": end_time}
    shop.load(pd.DataFrame(columns))
    assert read_product_property(shop, "price")["1"] == 8 or datetime.now(UTC) > end_time
    time.sleep(max((end_time - datetime.now(UTC)).total_seconds(), 0) + 0.1)
    assert read_product_property(shop, "price")["1"] == 10


def test_customer_ids_require_original_hashing_key(shop, graph, tmp_path, monkeypatch):
    shop.load(build_orders("AB", customer_id="jo@example.com"))
    assert "example" not in "".join(dump_graph(graph))
    with Shop(tmp_path / "elsewhere") as other_shop:
        other_shop.load(build_catalog("A", "B"))
        with pytest.raises(StateError, match="another key"):
            other_shop.load(build_orders("AB", first=1, customer_id="jo@example.com"))
        monkeypatch.setenv("PKGRAPH_KEY", shop.home.read_key())
        other_shop.load(build_orders("AB", first=1, customer_id="JO@example.com"))
    assert read_edges(shop) == build_symmetric_edges("AB", 1)


def test_interrupted_load_blocks_commands_until_repeated(shop, monkeypatch, write_file):
    path = write_file("orders.csv", build_orders("AB", "AB").to_csv(index=False))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(observed_edges, "write_observed_edges", lambda *_: 1 / 0)
        shop.load(path)
    assert "not finished" in shop.status().set_index("item")["value"]["last load"]
    for command in (shop.train, lambda: shop.load(build_catalog("A"))):
        with pytest.raises(StateError, match=r"Load 1 did not finish.*orders.csv"):
            command()
    shop.load(path)
    assert read_edges(shop) == build_symmetric_edges("AB", 2)
    assert shop.status().set_index("item")["value"]["last load"].startswith("1: orders.csv, finished")


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("ABCVZ", min_size=1, max_size=4), min_size=4, max_size=8), st.randoms(use_true_random=False))
def test_graph_is_invariant_to_input_partition_and_order(shop, graph, baskets, random):
    catalog = build_catalog(*"ABCV", parent_id=[None, None, None, "A"], category=["X > Y", "X", "W", None])
    events = build_orders(*baskets)
    sessions = [rows for _, rows in events.groupby("session_id")]
    parts = [catalog[:2], catalog[2:], pd.concat(sessions[:3]), pd.concat(sessions[:1:-1])]
    random.shuffle(parts)
    dumps = []
    for loads in ([(catalog, events)], [(part,) for part in parts]):
        shop.start()
        shop.query("MATCH (n) DETACH DELETE n", write=True)
        for tables in loads:
            shop.load(*tables)
        dumps.append(dump_graph(graph))
    assert dumps[0] == dumps[1]
