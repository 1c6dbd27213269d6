"""Plain columns that are computed from other cells."""

import pytest

from tests.support.staged_rows import read_recognised_rows

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("text", "column", "expected_cells"),
    [
        ("Order no,SKU,Date,Time\n1,A,14.03.2026,08:15\n", "timestamp", ["14.03.2026 08:15"]),
        ("Order no,SKU,Cancelled at\n1,A,2026-03-14\n1,B,\n2,A,\n", "status", ["cancelled", "cancelled", None]),
        ("Order no,SKU,Void\n1,A,true\n1,B,false\n", "status", ["cancelled", "sold"]),
        ("Order no,SKU,Void\n1,A,y\n1,B,\n2,A,\n2,B,y\n", "status", ["cancelled", "sold", "sold", "cancelled"]),
        ("Order no,SKU,Qty,Qty refunded\n1,A,3,-1\n1,B,1,\n", "quantity", ["2", "1"]),
        ("SKU,Price,Sold out\nA,9,yes\nB,4,no\n", "in_stock", ["sold out", None]),
        ("SKU,Active,Visible\nA,0,1\nB,1,0\n", "status", ["0", "not for sale"]),
        ("SKU,Price,Archived\nA,9,Y\nB,4,N\n", "status", ["archived", None]),
        ("SKU,Stock,Track stock\nA,0,no\nB,0,yes\n", "in_stock", [None, "0"]),
        ("SKU,Price,Sale price,On sale\nA,9,0.00,yes\nB,4,3,no\nC,4,3,yes\n", "sale_price", [None, None, "3"]),
        ("SKU,Category,Subcategory\nA,Tools,Axes\nB,#N/A,NULL\n", "category", ["Tools > Axes", None]),
    ],
    ids=[
        "date_and_time",
        "cancellation_date",
        "void_line",
        "void_line_among_blanks",
        "refund",
        "sold_out",
        "two_flags",
        "archived",
        "untracked",
        "sale",
        "subcategory",
    ],
)
def test_column_is_computed_from_other_cells(write_file, text, column, expected_cells):
    assert [cell for (cell,) in read_recognised_rows(write_file("export.csv", text), column)] == expected_cells
