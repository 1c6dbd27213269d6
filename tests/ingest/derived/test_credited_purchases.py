"""Netting of credit notes and refunds, as `order_lines` shows it."""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.quick


def build_lines(*rows, **columns):
    """Return an events frame. Each row is an order number, a day in March, a customer, a product and a quantity."""
    frame = pd.DataFrame(rows, columns=["session_id", "timestamp", "customer_id", "product_id", "quantity"])
    return frame.assign(timestamp=frame["timestamp"].map("2026-03-{:02} 10:00".format), **columns)


def get_order_lines(loads, column="quantity"):
    loads.workspace.require("order_lines")
    rows = loads.workspace.fetch_rows(f"SELECT order_number, product_id, {column} FROM order_lines")
    return {(number, product_id): value for number, product_id, value in rows}


def test_credit_note_removes_returned_line_and_reduces_partly_returned_line(loads):
    loads.load(build_lines(("1", 1, "ann", "A", 2), ("1", 1, "ann", "B", 6), ("1", 1, "ann", "C", 1)))
    loads.load(build_lines(("C9", 5, "ann", "A", -2), ("C9", 5, "ann", "B", -4)))
    assert get_order_lines(loads) == {("1", "B"): 2, ("1", "C"): 1}
    assert loads.get_baskets() == ["BC"]
    assert "Returned in full by a credit note, so adding no support: 1 order line." in loads.messages


def test_credit_note_leaves_other_customers_and_later_purchases(loads):
    purchases = [("1", 1, "bob", "A", 1), ("2", 1, None, "A", 1), ("3", 9, "ann", "A", 1)]
    loads.load(build_lines(*purchases, ("C8", 5, "ann", "A", -1), ("C9", 5, None, "A", -1)))
    assert get_order_lines(loads) == {("1", "A"): 1, ("2", "A"): 1, ("3", "A"): 1}


def test_credit_note_of_refunded_order_leaves_earlier_purchase(loads):
    rows = [("1", 1, "ann", "A", 1), ("2", 3, "ann", "A", 1), ("C9", 5, "ann", "A", -1)]
    loads.load(build_lines(*rows, status=["paid", "refunded", "refunded"]))
    assert get_order_lines(loads) == {("1", "A"): 1}


@pytest.mark.parametrize("credit_number", ["1", "C9"])
def test_refunded_negative_line_keeps_rest_of_order(loads, credit_number):
    loads.load(build_lines(("1", 1, "ann", "A", 3), ("1", 1, "ann", "B", 1), status="paid"))
    loads.load(build_lines((credit_number, 5, "ann", "A", -1), status="refunded"))
    assert get_order_lines(loads) == {("1", "A"): 2, ("1", "B"): 1}


def test_negative_price_is_credit(loads):
    loads.load(build_lines(("1", 1, "ann", "A", 3), ("R1", 5, "ann", "A", 1), price=[2.55, -2.55]))
    assert get_order_lines(loads, "(quantity, price)") == {("1", "A"): (2, 2.55)}


def test_fractional_credits_cancel_purchase(loads):
    loads.load(build_lines(("1", 1, "ann", "A", 0.8), ("C2", 2, "ann", "A", -0.1), ("C3", 3, "ann", "A", -0.7)))
    assert get_order_lines(loads) == {}


def test_order_line_price_is_weighted_by_quantity(loads):
    loads.load(build_lines(("1", 1, "ann", "A", 1), ("1", 1, "ann", "A", 1), ("1", 1, "ann", "A", 2), price=[8, 0, 5]))
    assert get_order_lines(loads, "(quantity, price)") == {("1", "A"): (4, 4.5)}


def test_netting_equals_last_in_first_out_stack(loads):
    rng = np.random.default_rng(0)
    rows = [
        (f"{1000 + index}", 1 + index // 12, f"c{rng.integers(4)}", rng.choice([*"AB"]), int(rng.integers(-6, 8)))
        for index in range(300)
    ]
    stacks = {}
    for number, _, customer, product_id, quantity in sorted(rows, key=lambda row: (row[1], row[4] < 0)):
        stack = stacks.setdefault((customer, product_id), [])
        stack += [(number, product_id)] * quantity
        del stack[max(len(stack) + min(quantity, 0), 0) :]
    units = [unit for stack in stacks.values() for unit in stack]
    loads.load(build_lines(*rows).sample(frac=1, random_state=0))
    assert get_order_lines(loads) == {unit: units.count(unit) for unit in units}
