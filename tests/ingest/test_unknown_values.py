"""Test that an unknown status, event or stock value is never read as "sold" or "on sale"."""

import shlex

import pandas as pd
import pytest

from pkgraph.errors import InputError
from pkgraph.loaders import vocabulary
from tests.support.shops import build_catalog, build_orders, read_edges

VOID_STATUSES = ["Annulée", "STORNO", "wc-checkout-draft", "Rimborsato", "suspected_fraud", "Geannuleerd", "Prullenbak"]
TWO_STATUS_ORDERS = build_orders("AB", payment_status="refunded", shipping_status="cancelled")


@pytest.mark.quick
def test_vocabulary_word_has_one_meaning():
    for kind, table in vocabulary._load_tables().items():
        word_sets = [{vocabulary.normalize_word(word) for word in text.split(",")} for text in table.values()]
        assert sum(map(len, word_sets)) == len(set().union(*word_sets)), kind


@pytest.mark.quick
@pytest.mark.parametrize("text", ["\u22121", "(1)", "1-", "<1", ".1"])
def test_number_with_sign_or_bracket_has_no_status_meaning(text):
    assert vocabulary.find_meaning("product_status", text) is None


def test_void_order_statuses_are_excluded_in_each_language(loads):
    void_orders = [build_orders("AB", first=index, status=status) for index, status in enumerate(VOID_STATUSES)]
    loads.load(
        pd.concat(
            [*void_orders, build_orders("AC", "BC", first=50, status=["Expédiée", "Expédiée", "wc-on-hold", None])]
        )
    )
    assert loads.get_baskets() == ["AC", "BC"]


def test_product_status_sets_availability_in_each_language(loads):
    statuses = {"A": "Aktiv", "B": "brouillon", "C": "0", "D": "FALSE", "E": "Agotado", "F": "trash", "G": None}
    loads.load(build_catalog(*statuses, status=list(statuses.values())))
    assert [key for key, is_available in sorted(loads.get_products().items()) if is_available] == ["A", "G"]
    assert [key for key, is_sold_out in loads.get_products("sold_out").items() if is_sold_out] == ["E"]


@pytest.mark.parametrize(
    "table",
    [
        build_orders("AB", "C", status=["odd", "odd", "paid"]),
        build_orders("AB", "C", event=["odd", "odd", "view"]),
        build_catalog(*"ABC", status=["odd", "odd", "active"]),
        build_catalog(*"ABC", in_stock=["odd", "odd", "4"]),
        pd.DataFrame({"sku": [*"ABC"], "product_online": ["odd", "odd", "1"]}),
        pd.DataFrame({"sku": [*"ABC"], "product_online": 1, "visibility": ["odd", "odd", "Catalog, Search"]}),
        pd.DataFrame({"ID": [1, 2, 3], "Name": "x", "Regular price": 1, "Published": ["odd", "odd", "1"]}),
    ],
    ids=lambda table: " ".join(table.columns[-2:]),
)
def test_unknown_value_raises_with_row_count(loads, table):
    with pytest.raises(InputError, match=r"unknown \w+ 'odd' \(2 rows, from row 1\).*--meaning odd="):
        loads.load(table)


def test_suggested_meaning_option_applies_to_later_loads(shop, cli, write_file):
    table = build_orders("AB", "AC", "BC", status=["it's=closed"] * 2 + ["Phase 2"] * 2 + ["paid"] * 2)
    path = write_file("orders.csv", table.to_csv(index=False))
    suggested_options = cli("load", path, code=2).stderr.partition("For example, add ")[2]
    cli("load", path, *shlex.split(suggested_options), "--meaning", "PHASE-2=sold")
    shop.load(build_orders("AB", "AC", first=10, status=["it's=closed"] * 2 + ["phase 2"] * 2))
    assert read_edges(shop) == {("A", "C"): 2, ("C", "A"): 2, ("B", "C"): 1, ("C", "B"): 1}


def test_load_rejects_unknown_meaning(shop):
    with pytest.raises(InputError, match="no such meaning"):
        shop.load(build_orders("AB"), meanings={"x": "perhaps"})


@pytest.mark.parametrize("title", ["event_type", "Aktion"])
def test_event_column_is_detected_under_other_header(loads, title):
    loads.load(build_orders("AB", "AC", "D").assign(**{title: ["view", "view", "buy", "buy", "add_to_cart"]}))
    assert (loads.get_baskets(), loads.get_baskets("view")) == (["AC"], ["AB"])
    assert f"read the column {title} as event" in loads.messages


def test_status_and_stock_columns_are_detected_under_other_headers(loads):
    products = build_catalog(
        *"ABC", Verfügbarkeit=["ausverkauft", "lieferbar", "lieferbar"], is_active=[1, 0, 1], state="new"
    )
    loads.load(products, build_orders("AB", "AC", Zustand=["storniert"] * 2 + ["bezahlt"] * 2, state="NY"))
    assert loads.get_products() == {"A": False, "B": False, "C": True}
    assert loads.get_baskets() == ["AC"]


def test_two_status_columns_raise_with_map_suggestions(loads):
    with pytest.raises(InputError, match="--map status=payment_status or --map status=shipping_status"):
        loads.load(TWO_STATUS_ORDERS)


def test_empty_status_mapping_ignores_status_columns(loads):
    assert loads.load(TWO_STATUS_ORDERS, column_maps={"status": ""}).get_baskets() == ["AB"]


def test_invalid_price_is_blanked_and_row_still_updates_stock(loads):
    loads.load(build_catalog(*"AB", price=[5, 6], in_stock="yes"))
    loads.load(build_catalog(*"AB", price=["POA", "7"], in_stock=["sold out", "yes"]))
    assert loads.get_products() == {"A": False, "B": True}
    assert loads.get_products("price") == {"A": None, "B": 7}
    assert "left 1 cell blank, from row 1, whose price is not a number" in loads.messages


def test_cancellation_applies_despite_invalid_timestamp(loads):
    assert (
        loads.load(build_orders("AB")).load(build_orders("A", status="cancelled", timestamp="soon")).get_baskets() == []
    )
