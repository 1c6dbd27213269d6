"""The rows of a till's sales report."""

import pytest


def test_rows_of_single_units_are_added_up(loads, write_file):
    loads.load(write_file("till.csv", "Receipt no,SKU\n1,A\n1,B\n1,A\n2,A\n"))
    assert loads.workspace.fetch_column("SELECT quantity FROM lines ORDER BY key, position") == [2, 1, 1]


def test_order_numbers_that_restart_daily_are_separate_orders(loads, write_file):
    rows = "2026-03-14,1,A\n2026-03-14,1,B\n2026-03-15,1,A\n2026-03-15,1,C\n"
    assert loads.load(write_file("till.csv", f"Date,Receipt no,SKU\n{rows}")).get_baskets() == ["AB", "AC"]


def test_later_refund_line_stays_in_its_order(loads, write_file):
    rows = "2026-03-14,1,A,1\n2026-03-14,1,B,1\n2026-03-14,1,C,1\n2026-03-20,1,C,-1\n"
    assert loads.load(write_file("till.csv", f"Date,Receipt no,SKU,Qty\n{rows}")).get_baskets() == ["AB"]


@pytest.mark.quick
@pytest.mark.parametrize(("void_quantity", "expected_units"), [(1, {"A": 2, "B": 1}), (-2, {"B": 1})])
def test_void_row_reverses_sold_row_only_if_negative(loads, write_file, void_quantity, expected_units):
    rows = f"1,A,{void_quantity},true\n1,A,2,false\n1,B,1,false\n1,C,1,true\n"
    loads.load(write_file("till.csv", f"Receipt no,SKU,Qty,Void\n{rows}")).workspace.require("order_lines")
    assert dict(loads.workspace.fetch_rows("SELECT product_id, quantity FROM order_lines")) == expected_units
