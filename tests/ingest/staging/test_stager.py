"""Parsing the localized dates, prices and order numbers of an input."""

from datetime import UTC, datetime

import pytest

from tests.support.file_variants import format_csv
from tests.support.staged_rows import read_staged_rows

pytestmark = pytest.mark.quick


def stage_cells(write_file, title, cells, column):
    """Return the staged `column` of an orders file that has `cells` under `title`."""
    rows = [("Order no", "SKU", title), *((str(index + 1), "A", cell) for index, cell in enumerate(cells))]
    return [value for (value,) in read_staged_rows(write_file("orders.csv", format_csv(rows, ",")), column)]


def test_month_names_are_parsed_in_each_language(write_file):
    expected_times = {
        "01-Mär-26": "2026-03-01",
        "Montag, 5. Oktober 2026 um 10:30 Uhr": "2026-10-05 10:30",
        "mar. 3 févr. 2026 à 08h15": "2026-02-03 08:15",
        "1er août 2026": "2026-08-01",
        "7 de enero de 2026 a las 9:05 a. m.": "2026-01-07 09:05",
        "9 giu 2026": "2026-06-09",
        "14 mei 2026 12:00 +0200": "2026-05-14 10:00",
        "terça-feira, 1 de dezembro de 2026": "2026-12-01",
        "September 3rd, 2026 at 1:00 pm": "2026-09-03 13:00",
    }
    times = stage_cells(write_file, "Date", expected_times, "timestamp")
    assert [datetime.fromtimestamp(time / 1e6, UTC) for time in times] == [
        datetime.fromisoformat(text).replace(tzinfo=UTC) for text in expected_times.values()
    ]


def test_price_with_currency_abbreviation_is_parsed(write_file):
    cells = ["Fr. 12.-", "SFr. 1'200.50", "Fr.50", "kr 99", "7.50 Fr."]
    assert stage_cells(write_file, "Price", cells, "price") == [12, 1200.5, 50, 99, 7.5]


def stage_order_ids(write_file, order_ids):
    """Return the staged session id of each of `order_ids`."""
    rows = [("Order no", "SKU"), *((order_id, f"A{index}") for index, order_id in enumerate(order_ids))]
    return [value for (value,) in read_staged_rows(write_file("orders.csv", format_csv(rows, ",")), "session_id")]


def test_thousands_separators_are_removed_from_order_numbers(write_file):
    order_ids = ["1204500", "1,204,500", "1.204.500", "1'204'500", "1\u202f204\u202f500", "1,204,500.00"]
    assert stage_order_ids(write_file, order_ids) == ["1204500"] * len(order_ids)


def test_phone_number_and_ip_address_are_hashed_despite_digit_groups(write_file):
    assert list(map(len, stage_order_ids(write_file, ["612 345 678", "192.168.100.200"]))) == [32, 32]
