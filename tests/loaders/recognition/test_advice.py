"""The errors for headers that cannot be read, and the options that they suggest."""

import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgraph.errors import InputError
from tests.support.file_variants import format_csv
from tests.support.staged_rows import read_recognised_rows

pytestmark = pytest.mark.quick

ORDER_IDS = ["1001", "1001", "1002", "1002", "1003"]
PRODUCT_IDS = ["A-1", "B-2", "A-1", "C-3", "B-2"]
# The titles that a column may have, including unknown ones and ones that need quoting, and its cells.
ORDER_COLUMNS = [
    (["Order no", "Beleg", "Zamówienie", "Jo's $ref"], ORDER_IDS),
    (["SKU", "Item", "Towar", "what = sold"], PRODUCT_IDS),
    (["Date", "Fecha"], ["2026-03-14"] * 5),
    (["Price (EUR)", "Amount due"], ["1.50", "2.50", "1.50", "3.50", "2.50"]),
    (["Price (USD)", "Price\n[shop]"], ["1.75", "2.75", "1.75", "3.75", "2.75"]),
    (["Payment status", "Paid?"], ["paid"] * 4 + ["refunded"]),
    (["Order status", "Shipping"], ["shipped"] * 4 + ["cancelled"]),
]


def list_suggestions(message):
    """Return each run of `--map` options in `message` as the pairs that a shell would pass."""
    runs = re.findall(r"(?:--map (?:'[^']*'|\"'\"|[^\s'])*=?(?: (?=--map))?)+", message)
    return [[tuple(word.split("=", 1)) for word in shlex.split(run) if word != "--map"] for run in runs]


def follow_advice(path, columns, mapping=()):
    """Return the rows that result from each way of pasting the suggested options until the file loads."""
    try:
        return [read_recognised_rows(path, columns, mapping)]
    except InputError as error:
        suggestions = list_suggestions(str(error))
        assert suggestions and not any(set(pairs) & set(mapping) for pairs in suggestions), error
        return [rows for pairs in suggestions for rows in follow_advice(path, columns, [*mapping, *pairs])]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.data())
def test_pasted_advice_loads_same_orders(tmp_path_factory, data):
    optional_columns = data.draw(st.lists(st.sampled_from(ORDER_COLUMNS[3:]), unique_by=id))
    columns = data.draw(st.permutations(ORDER_COLUMNS[:3] + optional_columns))
    rows = zip(*([data.draw(st.sampled_from(titles)), *cells] for titles, cells in columns), strict=True)
    path = tmp_path_factory.mktemp("advice") / "orders.csv"
    path.write_text(format_csv(rows, data.draw(st.sampled_from(",;\t"))), encoding="utf-8")
    for result in follow_advice(path, "session_id product_id"):
        assert result == list(zip(ORDER_IDS, PRODUCT_IDS, strict=True))


@pytest.mark.parametrize(
    ("text", "columns", "expected_first_rows"),
    [
        ("SKU,Name,Price (EUR),Price (USD)\nA,Axe,9,10\n", "price", [("9",), ("10",)]),
        (
            "Order code,Product name,Price\nX1,Axe,9\nX2,Bow,4\nX3,Cap,5\n",
            "session_id product_id",
            [("X1", "Axe"), (None, "X1")],
        ),
        ("SKU,Quantity\nA,0\nB,4\n", "product_id in_stock", [("A", "0")]),
        ("Name,Price\nAxe,9\nBow,4\n", "product_id title", [("Axe", "Axe")]),
        ("SKU,Store,Stock\n" + "A,North,0\nA,South,1\nB,North,2\nB,South,0\n", "product_id", [("A",)]),
    ],
    ids=["two_prices", "catalog_or_orders", "stock_or_sales", "no_id", "repeated_id"],
)
def test_ambiguous_file_stops_and_each_suggestion_gives_its_reading(write_file, text, columns, expected_first_rows):
    path = write_file("export.csv", text)
    with pytest.raises(InputError):
        read_recognised_rows(path, columns)
    assert [rows[0] for rows in follow_advice(path, columns)] == expected_first_rows


def test_row_without_header_evidence_is_not_logged(write_file):
    with pytest.raises(InputError, match=r"^(?!.*Smith).*lack a header"):
        read_recognised_rows(write_file("export.csv", "Jo Smith,Leeds,Tent\nAl Jones,York,Pegs\n"), "product_id")


def test_known_title_does_not_make_other_cells_loggable(write_file):
    path = write_file("export.csv", "Jo Smith,Leeds,Product,Amount\nAl Jones,York,Pegs,4\n")
    with pytest.raises(InputError, match=r"^(?!.*(Smith|Leeds)).*Product, Amount.*lacks a header") as error:
        read_recognised_rows(path, "product_id")
    assert list_suggestions(str(error.value)) == []


def test_price_with_unknown_title_is_not_suggested_as_order_id(write_file):
    path = write_file("export.csv", "Towar,Cena\nA-1,10\nB-2,10\nC-3,25\nC-3,25\nD-4,25\n")
    with pytest.raises(InputError, match="Towar, Cena") as error:
        read_recognised_rows(path, "product_id")
    assert list_suggestions(str(error.value)) == []
