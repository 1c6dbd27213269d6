"""Orders whose cells stand only on their first row."""

import pytest

from pkgraph.loaders.formats import delimited
from tests.support.staged_rows import read_recognised_rows

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("second_id", ["", "1"], ids=["blank_id", "repeated_id"])
def test_order_cells_are_copied_to_further_lines(write_file, second_id):
    path = write_file("orders.csv", f"Order no,Date,SKU\n1,2026-03-14,A\n{second_id},,B\n2,2026-03-15,C\n")
    expected_rows = [("1", "2026-03-14"), ("1", "2026-03-14"), ("2", "2026-03-15")]
    assert read_recognised_rows(path, "session_id timestamp") == expected_rows


def test_order_continues_across_batches(write_file, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_ROW_COUNT", 2)
    monkeypatch.setattr(delimited, "BATCH_ROW_COUNT", 2)
    path = write_file("orders.csv", "Order no,SKU\n1,A\n,B\n,C\n2,A\n,B\n")
    assert read_recognised_rows(path, "session_id") == [("1",)] * 3 + [("2",)] * 2


@pytest.mark.parametrize(
    "text",
    [
        "Order no,SKU\n1,A\n1,B\n,C\n",
        "Order no,SKU,Date\n1,A,2026-03-14\n,C,2026-03-15\n",
        "Order no,SKU\n1,A\n,B\n,Total\n",
        "session_id,product_id,event\n1,A,view\n,C,view\n",
    ],
    ids=["ids_repeat_elsewhere", "own_date", "footer", "view"],
)
def test_row_without_id_joins_no_order(write_file, text):
    assert read_recognised_rows(write_file("orders.csv", text), "session_id")[-1] == (None,)
