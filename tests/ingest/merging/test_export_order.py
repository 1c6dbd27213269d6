"""Tests of which of several order exports counts as the newest."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgraph.ingest.merging import session_store
from tests.support.merged_loads import build_order_export, open_merged_loads, set_file_age
from tests.support.shops import build_catalog

OLD_EXPORT = build_order_export((1, 1, "AB", "cancelled"), (2, 1, "ABC", "processing"), (3, 2, "CD", "paid"))
NEW_EXPORT = build_order_export(
    (1, 1, "AB", "paid"), (2, 1, "AD", "paid"), (3, 2, "CD", "cancelled"), (4, 5, "BD", "paid")
)
ORDER_STATES = st.tuples(
    st.sets(st.sampled_from("ABCD"), min_size=1).map(sorted), st.sampled_from(["paid", "cancelled"])
)


@pytest.mark.parametrize(
    "inputs_by_load", [[[OLD_EXPORT], [NEW_EXPORT]], [[NEW_EXPORT], [OLD_EXPORT]], [[NEW_EXPORT, OLD_EXPORT]]]
)
def test_newer_export_applies_in_any_load_order(loads, inputs_by_load):
    for inputs in inputs_by_load:
        loads.load(*inputs)
    assert loads.get_baskets() == ["AB", "AD", "BD"]


def test_older_export_is_skipped_unless_forced(loads):
    assert "a newer export is loaded" in loads.load(NEW_EXPORT).load(OLD_EXPORT).summary["reasons"][0]
    assert loads.load(OLD_EXPORT, force=True).get_baskets() == ["ABC", "BD", "CD"]


@pytest.mark.quick
def test_modification_time_orders_exports_with_equal_end_time(loads, write_file):
    old_path = write_file("old.csv", build_order_export((1, 1, "AB", "paid")).to_csv(index=False))
    new_path = write_file("new.csv", build_order_export((1, 1, "AC", "paid")).to_csv(index=False))
    assert loads.load(set_file_age(new_path, 1)).load(set_file_age(old_path, 3)).get_baskets() == ["AC"]


def test_later_partial_export_is_not_treated_as_older(loads):
    loads.load(build_order_export(*[(number, number, "AB", "paid") for number in range(1, 6)]))
    assert loads.load(build_order_export((3, 3, "AC", "paid"))).get_baskets() == ["AB"] * 4 + ["AC"]


def test_export_with_cancelled_last_order_is_not_treated_as_older(loads, write_file):
    template = "session_id,product_id,timestamp,status\n1,A,2026-01-01,paid\n2,B,2026-01-02,{}\n"
    old_path = set_file_age(write_file("older.csv", template.format("paid")), 1)
    loads.load(build_catalog("A", "B"), old_path)
    assert loads.load(write_file("newer.csv", template.format("cancelled"))).get_baskets() == ["A"]
    assert loads.load(old_path).get_baskets() == ["A"]


def build_daily_export(day, order_states):
    """Return an export with two orders in `order_states`, and one more order of Z than the previous day's."""
    edited_orders = [(number, 1, *state) for number, state in enumerate(order_states)]
    added_orders = [(9 + index, 2 + index, "Z", "paid") for index in range(day + 1)]
    return build_order_export(*edited_orders, *added_orders)


def list_expected_baskets(day, order_states):
    """Return the baskets that count in the result of `build_daily_export`."""
    return sorted(["".join(basket) for basket, status in order_states if status == "paid"] + ["Z"] * (day + 1))


@settings(max_examples=10)
@given(
    st.lists(st.lists(ORDER_STATES, min_size=2, max_size=2), min_size=2, max_size=3), st.randoms(use_true_random=False)
)
def test_newest_remaining_export_applies_after_any_load_order_and_undo(states_by_day, random):
    days = random.sample(range(len(states_by_day)), len(states_by_day))
    with open_merged_loads() as loads:
        for day in days:
            loads.load(build_daily_export(day, states_by_day[day]))
        assert loads.get_baskets() == list_expected_baskets(max(days), states_by_day[max(days)])

        undone_index = random.randrange(len(days))
        session_store.remove_load(loads.workspace, undone_index + 1)
        del days[undone_index]
        loads.load(build_catalog(*"ABCDZ"))
        assert loads.get_baskets() == list_expected_baskets(max(days), states_by_day[max(days)])
