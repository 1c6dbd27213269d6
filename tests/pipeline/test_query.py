"""The parameters and the temporal results of queries, and the full-text index that a user's Cypher can call."""

import json
from datetime import date

import pytest

from pkgraph.cli.output import print_frame
from pkgraph.errors import InputError
from pkgraph.graph import schema
from tests.support.graph_state import search_fulltext_index
from tests.support.shops import build_catalog, build_orders

TEMPORAL_QUERY = """
    UNWIND [datetime('2026-03-05T10:30:00Z'), null] AS time
    RETURN time, date(time) AS day, duration.inDays(time, time + duration('P3D')) AS delay
"""


@pytest.fixture(scope="module")
def shop(module_shop):
    catalog = build_catalog(*"ABC", title=["Steel Pipe", "Brass valve", "Tape"], sku=["SKU-A", "SKU-B", "SKU-C"])
    march_orders = build_orders(*["AB"] * 4, *["C"] * 9, timestamp="2026-03-05")
    module_shop.load(catalog, march_orders, build_orders("AB", "C", first=50, timestamp="2026-11-05"))
    return module_shop


def test_pair_query_accepts_title_and_sku(shop):
    rows = shop.query("pair", {"product": "steel pipe", "other": "SKU-B"})
    assert len(rows) and rows.equals(shop.query("pair", {"product": "A", "other": "B"}))


@pytest.mark.parametrize("period", [date(2026, 3, 5), "2026-03-01 .. 2026-04", "2026-03..2026-03-05"])
def test_period_accepts_date_and_range(shop, period):
    rows = shop.query("compare-periods", {"period": period, "baseline": "2026-11"})
    assert len(rows) and rows.equals(shop.query("compare-periods", {"period": "2026-03", "baseline": "2026-11"}))


@pytest.mark.parametrize("period", ["March", "2026-13", "2026-02-30", "03/05/2026", "2026-11..2026-03", "2026.."])
def test_invalid_period_is_rejected_by_name(shop, period):
    with pytest.raises(InputError, match="period must be a year, a month"):
        shop.query("compare-periods", {"period": period, "baseline": 2026})


@pytest.mark.parametrize(
    ("output_format", "expected_rows"),
    [
        ("table", ["2026-03-05 10:30:00+00:00  2026-03-05  P3D", ""]),
        ("csv", ["2026-03-05 10:30:00+00:00,2026-03-05,P3D", ",,"]),
    ],
)
def test_temporal_values_print_as_text(shop, capsys, output_format, expected_rows):
    print_frame(shop.query(TEMPORAL_QUERY), output_format)
    assert capsys.readouterr().out.splitlines()[1:] == expected_rows


def test_temporal_values_print_as_iso_8601_in_json(shop, capsys):
    print_frame(shop.query(TEMPORAL_QUERY), "json")
    assert json.loads(capsys.readouterr().out) == [
        {"time": "2026-03-05T10:30:00+00:00", "day": "2026-03-05", "delay": "P3D"},
        {"time": None, "day": None, "delay": None},
    ]


def test_load_creates_case_insensitive_fulltext_index(shop):
    assert search_fulltext_index(shop, "PIPE") == {"A"}


def test_bloom_creates_missing_fulltext_index(shop, tmp_path):
    shop.query(f"DROP INDEX {schema.FULLTEXT_INDEX_NAME}", write=True)
    shop.bloom(tmp_path / "perspective.json")
    assert search_fulltext_index(shop, "valve") == {"B"}
