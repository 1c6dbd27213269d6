"""Files with one order on each row."""

from itertools import groupby

import pytest

from pkgraph.errors import InputError
from tests.support.staged_rows import read_recognised_rows

pytestmark = pytest.mark.quick

BASKET_LINES = "tea,milk,jam\nmilk,tea\njam\n"


def read_baskets(path):
    rows = [row for row in read_recognised_rows(path, "session_id product_id") if row[1]]
    return {key: [product for _, product in lines] for key, lines in groupby(rows, key=lambda row: row[0])}


@pytest.mark.parametrize(
    "text",
    [
        BASKET_LINES,
        "tea;milk;jam\nmilk;tea;\njam;;\n",
        "basket\n" + BASKET_LINES,
        "Item 1,Item 2,Item 3\ntea,milk,jam\nmilk,tea,\njam,,\n",
        'Order ID,Items\n1,"tea, milk, jam"\n2,"milk, tea"\n3,jam\n',
        "Order ID,Product\n1,tea|milk|jam\n2,milk|tea\n3,jam\n",
    ],
    ids=["no_header", "padded", "declared", "numbered_columns", "list_cell", "singular_title"],
)
def test_layout_gives_one_order_for_each_row(write_file, text):
    assert list(read_baskets(write_file("baskets.csv", text)).values()) == [
        ["tea", "milk", "jam"],
        ["milk", "tea"],
        ["jam"],
    ]


def test_grown_file_repeats_its_order_ids(write_file):
    first_ids = list(read_baskets(write_file("monday.csv", BASKET_LINES)))
    later_ids = list(read_baskets(write_file("tuesday.csv", BASKET_LINES + "milk,tea\n")))
    assert later_ids[:3] == first_ids and later_ids[3] not in first_ids


@pytest.mark.parametrize(
    "text", ["1,2,1\n1,3\n2,1,1\n3,2\n", "Order ID,Items\n1,2 x tea; 1 x jam\n"], ids=["order_lines", "quantities"]
)
def test_other_layout_is_not_read_as_baskets(write_file, text):
    with pytest.raises(InputError):
        read_baskets(write_file("orders.csv", text))
