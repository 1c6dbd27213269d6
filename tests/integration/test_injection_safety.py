"""A shop's text is never interpreted as Cypher, a search operator, a terminal escape sequence or a formula."""

import csv
import io
import json
import sys
from itertools import permutations

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.cli import output
from tests.support.shops import build_catalog, build_orders, read_edges

HOSTILE_TEXTS = [
    "'}) DETACH DELETE p //",
    '" OR title:* AND (x~ \\',
    "`$id` {{label}} $$ %s .*",
    "\x1b[2J\x9b31m\u202e[bold red]x[/nothing] :smile:",
    '=HYPERLINK("http://shop.test")',
    "+cmd|' /C calc'!A0",
    "x\r=SUM(1)",
    "</script><b>",
]


def test_hostile_text_is_stored_and_queried_literally(shop):
    long_text = "長" * 1000
    products = build_catalog(
        *HOSTILE_TEXTS,
        long_text,
        title=[*HOSTILE_TEXTS, long_text],
        brand=[*HOSTILE_TEXTS, long_text],
        category=[*HOSTILE_TEXTS, long_text],
    )
    searches = build_orders(HOSTILE_TEXTS, first=9, event="search", query=[*HOSTILE_TEXTS[1:], long_text * 9])
    shop.load(products, build_orders(HOSTILE_TEXTS, HOSTILE_TEXTS), searches)
    for text in HOSTILE_TEXTS:
        assert shop.query("find", {"text": text})["id"].tolist() == [text]
    assert set(read_edges(shop)) == set(permutations(HOSTILE_TEXTS, 2))


@pytest.mark.parametrize(
    ("output_format", "is_terminal"), [("table", True), ("table", False), ("csv", True), ("json", False)]
)
def test_terminal_output_contains_no_control_characters(capsys, monkeypatch, output_format, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    output.print_frame(pd.DataFrame({"id": HOSTILE_TEXTS}), output_format)
    printed_text = capsys.readouterr().out
    assert (
        "[bold red]x[/nothing] :smile:" in printed_text
        and "\x1b[2J" not in printed_text
        and not {*"\x9b\u202e\r"} & {*printed_text}
    )
    assert output_format != "json" or [row["id"] for row in json.loads(printed_text)] == HOSTILE_TEXTS


def test_csv_output_escapes_formulas(capsys, tmp_path):
    frame = pd.DataFrame({"target_id": [*HOSTILE_TEXTS, "-5"], "title": [*HOSTILE_TEXTS, "-5"], "score": -1.5})
    output.print_frame(frame, "csv")
    output.save_frame(frame, tmp_path / "sheet.csv")
    for text in (capsys.readouterr().out, (tmp_path / "sheet.csv").read_bytes().decode()):
        _, *rows, last_row = csv.reader(io.StringIO(text, newline=""))
        assert [row[0].strip().replace("\r ", "\r") for row in rows] == HOSTILE_TEXTS and last_row == [
            "-5",
            "'-5",
            "-1.5",
        ]
        assert not [cell for row in rows for cell in row[:2] if cell[0] in "=+-@"]


@given(st.text('=+-@;,"\t\r\nx1( ', max_size=12), st.sampled_from(";,\t"))
def test_csv_output_has_no_formula_under_other_separator(text, separator):
    output.write_csv(pd.DataFrame({"rank": 1, "title": [text]}), buffer := io.StringIO())
    cells = [
        cell for row in csv.reader(io.StringIO(buffer.getvalue(), newline=""), delimiter=separator) for cell in row
    ]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
