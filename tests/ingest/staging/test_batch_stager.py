"""Loading many files with one header."""

import io
import zipfile

import pytest

from pkgraph.errors import InputError
from pkgraph.ingest.load_summary import condense_summary

HEADER = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"


def build_daily_file(number, date):
    return f"{HEADER}{number},A,Axe,1,{date} 8:26,2.55,7,France\n{number},B,Bow,2,{date} 8:26,3.39,7,France\n,,,,,,,\n"


@pytest.fixture
def write_daily_files(write_file):
    return lambda *dates: [
        write_file(f"day{index}.csv", build_daily_file(index, date)) for index, date in enumerate(dates)
    ]


@pytest.mark.parametrize(("later_date", "expected_day"), [("12/13/2010", "2010-12-01"), ("13/1/2010", "2010-01-12")])
def test_later_file_settles_date_order(loads, write_daily_files, later_date, expected_day):
    loads.load(*write_daily_files("12/1/2010", later_date))
    assert loads.workspace.fetch_value("SELECT make_timestamp(min(time))::DATE::TEXT FROM lines") == expected_day


@pytest.mark.parametrize("later_dates", [["12/2/2010"], ["12/13/2010", "13/12/2010"]], ids=["no_proof", "conflict"])
def test_unsettled_date_order_raises(loads, write_daily_files, later_dates):
    with pytest.raises(InputError, match=r"day0.csv, line 2: .*--date-order"):
        loads.load(*write_daily_files("12/1/2010", *later_dates))


def test_many_files_are_reported_once(loads, write_daily_files):
    loads.load(*write_daily_files(*["2010-12-01"] * 5))
    assert loads.messages.count("InvoiceNo as session_id") == loads.messages.count("ignored the columns Country") == 1
    (row,) = condense_summary(loads.summary).itertuples()
    assert (row.rows, row.used, row.holds) == (15, 10, "5 orders")
    assert row.file.endswith("day0.csv and 4 more files") and row.reasons.startswith("empty row: 5 (")


def test_archive_loads_each_table_file(loads, write_file):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("orders/1.csv", build_daily_file(1, "2010-12-01"))
        archive.writestr("orders/2.csv", build_daily_file(2, "2010-12-02").encode("utf-16"))
        archive.writestr("logo.png", b"\x89PNG")
        archive.writestr("README.txt", "Exported on Monday")
    assert loads.load(write_file("export.zip", buffer.getvalue())).get_baskets() == ["AB", "AB"]
