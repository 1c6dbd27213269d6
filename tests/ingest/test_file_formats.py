"""Test that each saved form of a file gives the rows of the clean file, or an error that names the cause."""

import bz2
import gzip
import io
import lzma
import zipfile
from unicodedata import normalize

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgraph.errors import InputError
from pkgraph.ingest.staging.cell_parsers import parse_number
from pkgraph.text import tokenize_text
from tests.support.staged_rows import read_staged_rows

CLEAN_CSV = 'product_id,title,price\n007,"Café, ground",1234.5\n7,Tea,2\n'
EXPECTED_ROWS = [("007", "Café, ground", 1234.5), ("7", "Tea", 2.0)]
PRODUCT_FRAME = pd.DataFrame(EXPECTED_ROWS, columns=["product_id", "title", "price"])


def format_test_id(value):
    """Return a short parameter as its own test id, and omit a long one."""
    return value if len(value) < 12 else ""


def build_csv_zip(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("products.csv", data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.csv", CLEAN_CSV),
        ("p.csv", "\ufeff" + CLEAN_CSV.replace("\n", "\r\n")),
        ("p.csv", CLEAN_CSV.replace("\n", "\r")),
        ("p.csv", "Products, March\n\n,,\n" + CLEAN_CSV + ",,\n\n"),
        ("p.csv", 'sep=;\nProduct ID; Title ;PRICE;\n007;Café, ground;"1.234,50 €";\n 7 ;Tea;2,00\n'),
        ("p.txt", "price\tproductId\ttitle\tnotes\n$1,234.50\t007\tCafé, ground\tx\nUSD 2\t7\tTea\n"),
        ("p.csv", CLEAN_CSV.replace(",2\n", ",\uff12\nTotal,,1236.5\n")),
        ("p.csv", CLEAN_CSV.encode("utf-16")),
        ("p.csv", CLEAN_CSV.encode("utf-32")),
        ("p.CSV.gz", gzip.compress(CLEAN_CSV.encode())),
        ("p.csv.bz2", bz2.compress(CLEAN_CSV.encode())),
        ("p.csv.xz", lzma.compress(CLEAN_CSV.encode())),
        ("p.zip", build_csv_zip(CLEAN_CSV)),
        (
            "p.jsonl",
            '{"product_id":"007","title":"Café, ground","price":1234.5}\n\n{"product_id":7,"price":2,"title":"Tea"}',
        ),
    ],
    ids=format_test_id,
)
def test_text_file_variant_gives_clean_rows(write_file, name, content):
    assert read_staged_rows(write_file(name, content)) == EXPECTED_ROWS


def test_dataframe_gives_clean_rows():
    assert read_staged_rows(PRODUCT_FRAME) == EXPECTED_ROWS


def test_parquet_file_gives_clean_rows(write_file):
    assert read_staged_rows(write_file("p.parquet", PRODUCT_FRAME.to_parquet())) == EXPECTED_ROWS


def test_gzipped_parquet_file_gives_clean_rows(write_file):
    assert read_staged_rows(write_file("p.parquet.gz", gzip.compress(PRODUCT_FRAME.to_parquet()))) == EXPECTED_ROWS


def test_zstd_file_gives_clean_rows(write_file):
    assert (
        read_staged_rows(write_file("p.csv.zst", pa.compress(CLEAN_CSV.encode(), "zstd", asbytes=True)))
        == EXPECTED_ROWS
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encoding_option_decodes_file(write_file, encoding):
    assert read_staged_rows(write_file("p.csv", CLEAN_CSV.encode(encoding)), encoding=encoding) == EXPECTED_ROWS


@pytest.mark.parametrize(("actual", "option"), [("utf-8", "cp1252"), ("utf-8", "utf-16"), ("utf-16", "cp1252")])
def test_encoding_option_does_not_garble_unicode_file(write_file, actual, option):
    assert read_staged_rows(write_file("p.csv", CLEAN_CSV.encode(actual)), encoding=option) == EXPECTED_ROWS


def test_encoding_option_rejects_non_text_codec(write_file):
    with pytest.raises(InputError, match="no encoding 'hex'"):
        read_staged_rows(write_file("p.csv", CLEAN_CSV), encoding="hex")


def test_decimal_option_does_not_affect_json_numbers(write_file):
    path = write_file("p.jsonl", '{"product_id": "A", "price": 1.125}')
    assert read_staged_rows(path, "price", decimal="comma") == [(1.125,)]


def test_ids_that_resemble_numbers_or_nulls_stay_text(write_file):
    ids = ["00123", "123", "1E5", "NA", "nan", "null"]
    path = write_file("p.csv", "product_id,title\n" + "".join(f"{key},x\n" for key in [*ids, ""]))
    expected_rows = [*((key, None) for key in ids), (None, "no product_id")]
    assert read_staged_rows(path, "product_id, skip", "true") == expected_rows


def test_float_ids_become_integer_text():
    frame = pd.DataFrame({"product_id": [12.0, 1234567890123456.0], "parent_id": [None, 12.0]})
    assert read_staged_rows(frame, "product_id, parent_id") == [("12", None), ("1234567890123456", "12")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("o.csv", "customer_id,product_id,price\n1,A,2\n", r"o.csv, line 1: .*events.*no column session_id"),
        ("o.csv", "Title\n\nsource_id,target_id\nA,B\n", r"line 3: .*no column relation"),
        ("p.csv", "title,price\nx,1\n", "no column product_id"),
        ("p.csv", "product_id,title,Title\n", "title stands twice"),
        ("p.csv", "Jo Smith,jo@example.com\n", r"^(?!.*Smith).*lack a header"),
        ("p.csv", "\n\n", "empty"),
        ("p.csv", 'product_id,title\n1,"two\nlines"\n2,"open\n3,x\n', r"line 4: a quote"),
        ("p.csv", "product_id,title\n1,x\n2,Café\n".encode("cp1252"), r"line 3: .*--encoding"),
        ("p.csv", "product_id;price\n1;5\n2;1.234\n", r"line 3: .*--decimal"),
        ("p.csv", "product_id;price\n1;5,5\n2;1.5\n3;2.5\n", r"line 2: .*--decimal"),
        ("o.csv", "session_id,product_id,timestamp\n1,A,01/02/2026\n", r"line 2: .*--date-order"),
        ("p.csv.gz", gzip.compress(CLEAN_CSV.encode() * 50)[:-20], "p.csv.gz: cannot be read"),
        ("p.parquet", b"not parquet", "p.parquet: cannot be read"),
        ("p.jsonl", '{"product_id": "1"}\n{"product_id": \n', "line 2: .*JSON"),
        ("p.xlsx", b"PK", "workbook"),
        ("o.csv", "session_id,product_id\n1,A\n5.12346E+12,B\n", "line 3: a spreadsheet has rounded the session_id"),
        ("p.csv", ("product_id,title\r" + "1,x\r" * 5000 + "2,Café\r").encode("mac_roman"), "line 5002: .*--encoding"),
        ("p.json", '[{"product_id": "1"},\n{"product_id": ]', "line 2: .*JSON"),
        ("p.json", "[1, 2]", "one object for each row"),
        ("p.jsonl", '{"product_id": ' + "[" * 10**5, "p.jsonl: cannot be read"),
        ("p.zip", build_csv_zip(CLEAN_CSV).replace(b"\x14\x00\x00\x00", b"\x14\x00\x01\x00"), "password"),
        ("f.xml", '<?xml version="1.0" encoding="Shift_JIS"?><rss/>', "--encoding"),
        ("e.jsonl", '{"EVENT_NAME": "purchase", "EVENT_PARAMS": []}', "BigQuery's names"),
    ],
    ids=format_test_id,
)
def test_invalid_file_error_names_location_and_cause(write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_staged_rows(write_file(name, content))


def test_skipped_rows_record_reason_and_line_number(write_file):
    path = write_file(
        "e.csv",
        "session_id,product_id,event,timestamp,quantity,query\n"
        '1,A,Purchase,,2,"two\nlines"\n,A,view,,,\n1,A,add_to_cart,,,\n1,A,view,soon,,\n1,A,,,many,\n1,A,search,,,\n'
        "1,A,search,,,jo@example.com\n1,A,view,,,,extra\n\n(not set),A,,,,\nTotal: 9\n",
    )
    assert read_staged_rows(path, "line, skip", "true") == [
        (2, None),
        (4, "no session_id"),
        (5, "not a purchase, a view or a search"),
        (6, "timestamp is not a date"),
        (7, "quantity is not a number"),
        (8, "a search with no query"),
        (9, "query holds an address or a phone number"),
        (10, "has more cells than the header"),
        (11, "empty row"),
        (12, "no session_id"),
        (13, "has only one cell"),
    ]


def test_timestamp_formats_parse_to_same_instant():
    timestamps = [
        "2026-03-14 16:30:00 +0100",
        "2026-03-14 12:00:00 -0330",
        "2026.03.14 15:30",
        "2026-03-14 10:30:00 EST",
        "2026-03-14 15:30:00",
        "2026-03-14T15:30:00Z",
        "2026-03-14T10:30:00.000-05:00",
        "14.03.2026 15:30",
        "14/3/26 3:30 PM",
        "Sat, 14 Mar 2026 15:30:00 GMT",
        "March 14, 2026 3:30 pm",
        "2026-03-14 16:30:00 BST",
        "2026-03-14T09:30:00 CST",
        "2026-03-14 15:30:00.000000 UTC",
        "2026-03-14 16:30:00 Europe/Berlin",
        "14.03.2026 17:30 CEST",
        "14.03.2026, 15:30 Uhr",
        "14th March 2026 at 3:30p.m.",
        "2026年3月14日 15:30",
        "202603141530",
        "1773502200",
        "1773502200000",
        "46095.6458333333",
    ]
    events = pd.DataFrame({"session_id": "s", "product_id": "A", "timestamp": timestamps})
    assert read_staged_rows(events, "timestamp", "true") == [(1773502200 * 10**6,)] * len(timestamps)


def test_date_order_option_resolves_ambiguous_date():
    events = pd.DataFrame({"session_id": ["s"], "product_id": "A", "timestamp": "01/02/2026"})
    expected_rows = read_staged_rows(events.assign(timestamp="2026-02-01"), "timestamp")
    assert read_staged_rows(events, "timestamp", date_order="dmy") == expected_rows


@pytest.mark.quick
@given(st.integers(-(10**10), 10**10))
def test_parse_number_round_trips_with_either_decimal_mark(cents):
    point_text = f"{cents / 100:,.2f}"
    comma_text = point_text.translate(str.maketrans(",.", ".,"))
    assert parse_number(point_text, ".") == parse_number(comma_text, ",") == cents / 100


CELL_TEXTS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12).map(
    lambda text: normalize("NFC", f"a{text}z")
)


@settings(max_examples=20)
@given(st.lists(st.tuples(CELL_TEXTS, CELL_TEXTS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_arbitrary_text_round_trips_through_csv(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("csv") / "p.csv"
    pd.DataFrame(rows, columns=["product_id", "title"]).to_csv(path, sep=separator, index=False, lineterminator="\r\n")
    assert read_staged_rows(path, "product_id, title") == rows


@pytest.mark.quick
def test_tokenize_text_strips_markup_and_stop_words():
    assert tokenize_text("<p>Men's 1/2\" PIPE &amp; the Café</p>") == ["mens", "1/2", "pipe", "café"]


@pytest.mark.quick
def test_tokenize_text_splits_japanese_into_bigrams():
    assert tokenize_text("東京タワー") == ["東京", "京タ", "タワ", "ワー"]


@pytest.mark.quick
def test_tokenize_text_finds_thai_chinese_korean_and_hindi_words():
    assert {"ชา", "绿茶", "녹차", "चाय"} <= set(tokenize_text("ชาเขียว 有机绿茶 녹차 हरी चाय"))


def test_footer_rows_are_skipped(write_file):
    footers = "Subtotal:,,8\nSumme,,8\nTotal tents,,8\nPage 1 of 1,,\nGenerated on 14 March,,\n"
    path = write_file("p.csv", f"product_id,title,price\nTOTAL-5W30,,5\nTotal,Total oil,3\n{footers}")
    assert read_staged_rows(path, "product_id") == [("TOTAL-5W30",), ("Total",)]


@pytest.mark.quick
@pytest.mark.parametrize("text", ["1.299,-", "1299,--", "1299,\u2013 €", "EUR 1.299,-"])
def test_parse_number_reads_dash_as_zero_cents(text):
    assert parse_number(text, ",") == 1299
