"""After `forget`, the graph equals one into which the erased data was never loaded."""

import shutil
from datetime import date

import pandas as pd
import pytest

from pkgraph.errors import InputError
from pkgraph.pipeline.forget import parse_forget_request
from tests.support.graph_state import build_symmetric_edges, read_product_property, read_stored_rows
from tests.support.platforms import build_shopify_orders
from tests.support.shops import build_catalog, build_links, build_orders, read_edges

CATALOG = build_catalog("A", "B", "C")
ZOE_ORDERS = build_orders("AC", "AB", first=10, customer_id="Zoe@example.com")


@pytest.fixture
def customer_shop(shop):
    """A shop with two orders of Zoe and one of another customer."""
    shop.load(CATALOG, build_orders("AB", customer_id="other"), ZOE_ORDERS)
    return shop


def test_dry_run_counts_sessions_without_deleting(customer_shop):
    assert customer_shop.forget(customers="zoe@example.com", dry_run=True)["sessions"][0] == 2
    assert read_edges(customer_shop) == build_symmetric_edges("AB", 2) | build_symmetric_edges("AC", 1)


def test_forget_customer_removes_sessions_counts_and_id(customer_shop, graph, cli):
    result = cli("forget", "--customer", "zoe@EXAMPLE.com", "--format", "csv")
    assert result.stdout == "sessions,lines,links\n2,4,0\n"
    assert read_edges(customer_shop) == build_symmetric_edges("AB", 1)
    assert read_stored_rows(graph, "SELECT key FROM sessions") == [("plain:s0",)]
    output = result.stderr + customer_shop.status().to_csv() + customer_shop.query("loads").to_csv()
    assert "zoe" not in output.lower()


def test_later_load_skips_forgotten_customer(customer_shop):
    customer_shop.forget(customers="zoe@example.com")
    orders = ZOE_ORDERS.copy()
    orders.loc[1, "customer_id"] = None  # some platforms name the customer only on an order's first row
    assert customer_shop.load(orders)["reasons"][0].startswith("the customer was forgotten: 4")
    assert read_edges(customer_shop) == build_symmetric_edges("AB", 1)


def test_customer_forgotten_before_first_order_is_skipped(shop):
    shop.load(CATALOG)
    assert shop.forget(customers=["7"])["sessions"][0] == 0
    assert shop.load(build_orders("AB", customer_id="7"))["used"][0] == 0


def test_forget_customer_matches_id_formatted_as_float(shop):
    shop.load(CATALOG, build_orders("AB", customer_id="17733.0"), build_orders("AC", first=1, customer_id="17733"))
    assert shop.forget(customers="17733")["sessions"][0] == 2


def test_forget_customer_deletes_all_models_with_customer_embeddings(shop):
    orders = [build_orders("AB", "AC", first=2 * index, customer_id=f"c{index}") for index in range(20)]
    shop.load(CATALOG, pd.concat(orders))
    shop.train("bpr", settings={"epochs": 1})
    shop.home.models_directory.mkdir(exist_ok=True)
    shutil.copy(shop.home.model_path, shop.home.models_directory / ("a" * 64 + ".safetensors"))
    shop.forget(customers="c0")
    assert not shop.home.model_path.exists()
    assert not shop.home.list_run_model_paths()


def test_update_after_forget_trains_from_scratch(customer_shop, caplog):
    caplog.set_level("INFO", "pkgraph")
    customer_shop.train("evidence")
    customer_shop.forget(customers="other")
    customer_shop.train("evidence", update=True)
    assert "from scratch, since something was forgotten" in caplog.text


def test_cutoff_deletes_older_rows_and_keeps_undated_rows(shop):
    shop.load(
        CATALOG,
        build_orders("AB", first=1, timestamp="2025-12-31 23:59"),
        build_orders("AC", first=2, timestamp="2026-01-01"),
        build_orders("BC"),
        build_links("substitute", "AB", "AC", timestamp=["2025-06-01", None]),
    )
    assert shop.forget(before="2026-01-01").to_dict("records") == [{"sessions": 1, "lines": 2, "links": 1}]
    assert read_edges(shop) == build_symmetric_edges("AC", 1) | build_symmetric_edges("BC", 1)
    assert list(read_edges(shop, "SUBSTITUTE")) == [("A", "C")]


def test_cutoff_applies_to_later_loads_until_undone(shop):
    orders = pd.concat(
        [build_orders("AB", timestamp="2025-06-01"), build_orders("AC", first=1, timestamp="2026-06-01")]
    )
    shop.load(CATALOG, orders)
    shop.forget(before="2026-01-01")
    shop.load(orders)
    assert read_edges(shop) == build_symmetric_edges("AC", 1)
    shop.forget(load=2)
    shop.load(orders)
    assert read_edges(shop) == build_symmetric_edges("AB", 1) | build_symmetric_edges("AC", 1)


def test_undoing_load_keeps_orders_that_earlier_loads_contain(shop, tmp_path):
    def write_shopify_export(*baskets):
        header = "Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku\n"
        rows = [
            f"#{basket},paid,2026-01-01 10:00:00 +0000,1,Item {sku},{sku}\n" for basket in baskets for sku in basket
        ]
        path = tmp_path / "orders.csv"
        path.write_text(header + "".join(rows))
        return path

    shop.load(CATALOG, build_orders("AB"), write_shopify_export("AC"))
    expected_edges = read_edges(shop)
    shop.load(build_orders("ABC", "BC"), write_shopify_export("AC", "BC"), build_links("complement", "CB"))
    assert shop.forget(load=2).to_dict("records") == [{"sessions": 2, "lines": 5, "links": 1}]
    assert read_edges(shop) == expected_edges


def test_undoing_catalog_load_restores_earlier_values_and_keeps_later_ones(shop):
    shop.load(CATALOG.assign(price=5))
    shop.load(build_catalog("A", "B", "X", title=["Wrong"] * 3, price=99))
    shop.load(pd.DataFrame({"product_id": ["B"], "price": [6]}))
    shop.forget(load=2)
    assert read_product_property(shop) == {product_id: f"Item {product_id}" for product_id in "ABC"}
    assert read_product_property(shop, "price") == {"A": 5, "B": 6, "C": 5}


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, id="no_option"),
        pytest.param({"load": 9}, id="unknown_load"),
        pytest.param({"before": "01/02/2026"}, id="ambiguous_date"),
        pytest.param({"before": "2999-01-01"}, id="future_date"),
        pytest.param({"load": 1, "customers": "a"}, id="two_options"),
        pytest.param({"customers": " "}, id="blank_customer"),
    ],
)
def test_invalid_request_deletes_nothing(shop, options):
    shop.load(build_orders("AB", timestamp="2026-01-01"))
    with pytest.raises(InputError):
        shop.forget(**options)
    assert read_edges(shop) == build_symmetric_edges("AB", 1)


@pytest.mark.quick
def test_cutoff_accepts_timestamp_and_uses_its_date():
    request = parse_forget_request([], pd.Timestamp("2026-01-31 10:30"), None)
    assert request.cutoff_date == date(2026, 1, 31)


def test_free_text_of_single_customer_is_absent_from_graph_and_log(shop, graph, tmp_path, caplog):
    caplog.set_level("INFO", "pkgraph")
    searches = build_orders(*"AAA", event="search", query=["jane diabetes", "item", "item"], customer_id=[*"xyz"])
    orders_path = tmp_path / "orders.csv"
    orders_path.write_bytes(build_shopify_orders(({}, [("", "Engraving for Jane Doe")])).encode())
    shop.load(CATALOG, searches, orders_path)
    assert shop.query("searches")["searched"].tolist() == ["item"]
    rows = graph.execute_read("MATCH (n) RETURN [key IN keys(n) WHERE n[key] IS :: STRING | n[key]] AS texts")
    assert "jane" not in (str(rows) + caplog.text).lower()
