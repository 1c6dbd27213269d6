"""Write each kind of input in the forms in which people save it, and compare the results with the clean file's.

A variant's outcome is `same` if it gives the clean file's rows, `message` if it raises its expected error, and
otherwise `wrong`. `python -m tests.support.file_variants` prints the outcomes of all variants.
"""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import re
import tempfile
import zipfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import pandas as pd
import pyarrow as pa

from pkgraph.errors import InputError
from pkgraph.home import Home
from pkgraph.ingest.ingestion import stage_inputs
from pkgraph.ingest.staging.format_detection import ParseOptions
from pkgraph.ingest.workspace import open_workspace
from pkgraph.loaders import taxonomy
from pkgraph.pipeline import matching
from pkgraph.pipeline.lists import rule_state
from pkgraph.pipeline.serving import request_tables
from pkgraph.ranking import rules
from tests.support.platforms import build_shopify_orders
from tests.support.sample_exports import (
    GA4_EVENTS,
    MAGENTO_EXPORT,
    SHOPIFY_LEGACY_HEADER,
    SHOPIFY_PRODUCT_ROWS,
    WOOCOMMERCE_EXPORT,
    build_merchant_feed,
)

SHOPIFY_ORDERS = build_shopify_orders(
    ({}, [("T", "Café"), ("B", "Belt")]), ({"Discount Amount": "1234.50"}, [("T", "Café")])
)
TABLE_SAMPLES = {
    "products": 'product_id,title,category,price,in_stock\n007,"Café, 1",Food > Café,1234.50,TRUE\nB,Tea,,2.25,FALSE',
    "events": "session_id,product_id,event,timestamp,query\n1,007,purchase,2026-03-14 15:30:00,\n"
    "2,B,search,2026-04-02 08:00:00,café",
    "links": "source_id,relation,target_id,weight,timestamp,origin\nA,substitute,B,1234.50,2026-03-14 15:30:00,Zoë",
    "aliases": "alias,product_id\nold,007\nCrème,B",
    "Shopify products": SHOPIFY_LEGACY_HEADER
    + SHOPIFY_PRODUCT_ROWS.replace(",20,", ",1234.50,").replace("Acme", "Café").replace("TRUE", "FALSE", 1),
    "Shopify orders": SHOPIFY_ORDERS.replace("10:30:00 -0500", "15:30:00"),
    "WooCommerce": WOOCOMMERCE_EXPORT[1:].replace(",45,", ",1234.50,").replace("Cap", "Café"),
    "Magento": MAGENTO_EXPORT.replace(",32,", ",1234.50,").replace("Top-S", "Café"),
    "Merchant table": build_merchant_feed("tsv").replace(",", "").replace("\t", ",").replace("1159.00 USD", "1234.50")
    + "C,,Café",
    "queries": 'query\nred tent\n"café, mug"',
    "baskets": "session_id,product_id,customer_id\n1,007,Zoë\n2,B,",
    "seeds": "source_id,target_id,confirmed\nCafé > Mugs,Home > Mugs,yes\nTea,Food > Tea,",
}
TEXT_SAMPLES = {
    "Merchant XML": ("f.xml", build_merchant_feed("rss").replace("Jeans", "Café")),
    "GA4": ("e.jsonl", "\n".join(map(json.dumps, GA4_EVENTS)).replace("Tent", "Café")),
    "taxonomy": ("t.txt", "# Google_Product_Taxonomy_Version: 1\n1 - Food\n2 - Food > Café"),
    "rules.toml": (
        rules.RULES_FILE_NAME,
        '[[pin]]\nproduct = "A"\nuntil = 2027-01-31\n\n# Café\n[[boost]]\nbrand = "Acme"\nby = 1.5',
    ),
}
SAMPLE_FILES = {**{kind: ("t.csv", text) for kind, text in TABLE_SAMPLES.items()}, **TEXT_SAMPLES}
REQUEST_TABLES = {
    "queries": request_tables.QUERY_TABLE,
    "baskets": request_tables.BASKET_TABLE,
    "seeds": matching.SEED_TABLE,
}


class FileVariant(NamedTuple):
    """Hold one form of a sample file. `error_pattern` is set if reading it must fail."""

    label: str
    file_name: str
    content: str | bytes
    error_pattern: str | None = None
    encoding: str | None = None


def read_input(kind, path, **options):
    """Read `path` with the production reader for `kind`, and return a result that can be compared."""
    if kind == "rules.toml":
        return [(rule.action, rule.values) for rule in rule_state.read_home_rules(Home(path.parent))[1]]
    if kind == "taxonomy":
        parsed_taxonomy = taxonomy.read_taxonomy(path, **options)
        return parsed_taxonomy.name, parsed_taxonomy.categories.to_csv()
    if table := REQUEST_TABLES.get(kind):
        frame = request_tables.read_request_table(path, table, ParseOptions(**options).encoding)
        return frame[list(table.columns)].to_csv(index=False)
    with open_workspace() as workspace:
        (staged_input,) = stage_inputs(workspace, [path], ParseOptions(**options))
        columns = ", ".join(staged_input.columns)
        return workspace.fetch_rows(f"SELECT {columns} FROM {staged_input.usable_rows_sql} ORDER BY row_index")


def format_csv(rows, separator=",", **options):
    """Return `rows` as delimited text. `options` are passed to `csv.writer`."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return buffer.getvalue()


def build_zip(file_name, content):
    """Return a zip archive of one file, with the metadata entry that macOS adds."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(file_name, content)
        archive.writestr(f"__MACOSX/._{file_name}", "")
    return buffer.getvalue()


def serialize_frame(frame, method, **options):
    """Return the bytes that the DataFrame method named `method` writes."""
    buffer = io.BytesIO()
    getattr(frame, method)(buffer, index=False, **options)
    return buffer.getvalue()


def iter_text_variants(kind, file_name, text):
    """Yield the variants of `text` that differ in line endings, encoding or compression."""
    yield FileVariant("byte order mark", file_name, "\ufeff" + text)
    yield FileVariant("CRLF line endings", file_name, text.replace("\n", "\r\n"))
    yield FileVariant("CR line endings", file_name, text.replace("\n", "\r"))
    yield FileVariant("empty lines", file_name, "\n" + text.replace("\n", "\n\n", 1) + "\n\n")
    if kind not in (*REQUEST_TABLES, "links", "aliases"):  # their accents are in ids, which are not normalized
        yield FileVariant("NFD accents", file_name, normalize("NFD", text))
    yield FileVariant("cp1252", file_name, text.encode("cp1252"), "UTF-8|encoding")
    yield FileVariant("UTF-16", file_name, text.encode("utf-16"), "UTF-8" if kind == "rules.toml" else None)
    if kind == "rules.toml":
        return
    for encoding in ("cp1252", "utf-16", "gb18030"):
        yield FileVariant(f"--encoding {encoding}", file_name, text.encode(encoding), encoding=encoding)
    content = text.encode()
    yield FileVariant("upper-case file name", f"{file_name}.gz".upper(), gzip.compress(content))
    yield FileVariant("bzip2", f"{file_name}.bz2", bz2.compress(content))
    yield FileVariant("xz", f"{file_name}.xz", lzma.compress(content))
    yield FileVariant("zstd", f"{file_name}.zst", pa.compress(content, "zstd", asbytes=True))
    yield FileVariant("macOS zip", "Archive.zip", build_zip(file_name, text))
    yield FileVariant("truncated gzip", f"{file_name}.gz", gzip.compress(content)[:-12], "cannot be read")


def iter_table_variants(text, rng):
    """Yield the variants of the CSV `text` that differ in layout, file format or cell format."""
    header, *body = csv.reader(io.StringIO(text))
    body = [row + [""] * (len(header) - len(row)) for row in body]
    rows = [header, *body]
    for separator in ";\t|":
        yield FileVariant(f"separator {separator!r}", "t.csv", format_csv(rows, separator))
    yield FileVariant("all cells quoted", "t.csv", format_csv(rows, quoting=csv.QUOTE_ALL))
    yield FileVariant("sep= line", "t.csv", "sep=;\n" + format_csv(rows, ";"))
    row_index = rng.randrange(len(body))
    mixed_case_header = ["".join(rng.choice([letter.lower(), letter.upper()]) for letter in title) for title in header]
    layouts = {
        "mixed-case header": [mixed_case_header, *body],
        "title-case header": [[f" {title.replace('_', ' ').title()} " for title in header], *body],
        "wrapped header": [[re.sub("[ _]", "\n", title, count=1) for title in header], *body],
        "preamble": [["Export of 14.03.2026"], ["Shop", "Acme"], [], *rows],
        "empty row": [header, *body[:row_index], [""] * len(header), *body[row_index:]],
        "empty columns": [["", *row, ""] for row in rows],
        "extra column": [[*header, "Remark"], *([*row, "x"] for row in body)],
        "reversed columns": [row[::-1] for row in rows],
    }
    for label, layout_rows in layouts.items():
        yield FileVariant(label, "t.csv", format_csv(layout_rows))
    frame = pd.DataFrame(body, columns=header)
    yield FileVariant("workbook", "t.xlsx", serialize_frame(frame, "to_excel", startrow=2, startcol=1))
    yield FileVariant("Parquet", "t.parquet", serialize_frame(frame, "to_parquet"))
    yield FileVariant("zipped Parquet", "t.zip", build_zip("t.parquet", serialize_frame(frame, "to_parquet")))
    yield FileVariant("JSON Lines", "t.jsonl", frame.to_json(orient="records", lines=True))
    yield FileVariant("JSON list", "t.json", frame.to_json(orient="records", indent=1))
    for label, format_cell, error_pattern in iter_cell_formatters():
        formatted_body = [list(map(format_cell, row)) for row in body]
        if formatted_body != body:
            yield FileVariant(label, "t.csv", format_csv([header, *formatted_body], ";"), error_pattern)


def build_cell_replacer(replacements):
    """Return a function that replaces the cells that are keys of `replacements`."""
    return lambda cell: replacements.get(cell, cell)


def build_timestamp_formatter(time_format, offset_hours=0):
    """Return a function that shifts timestamp cells by `offset_hours` and writes them in `time_format`."""

    def format_cell(cell):
        if not re.fullmatch(r"2026-\S+ \S+", cell):
            return cell
        return (datetime.fromisoformat(cell) + timedelta(hours=offset_hours)).strftime(time_format)

    return format_cell


def iter_cell_formatters():
    """Yield the label, the cell formatter and the expected error pattern of each number, boolean and time format."""
    for number in ("1234,50", "1.234,50 €", "1\u202f234,5"):
        yield number, build_cell_replacer({"1234.50": number, "2.25": "2,25", "29.50 USD": "29,50 USD"}), None
    for number in ("$1,234.50", "1'234.50", "1.2345E+03"):
        yield number, build_cell_replacer({"1234.50": number}), None
    for true_text, false_text in (("WAHR", "FALSCH"), ("VERDADERO", "FALSO")):
        yield true_text, build_cell_replacer({"TRUE": true_text, "FALSE": false_text}), None
    for time_format in ("%d.%m.%Y %H:%M", "%m/%d/%y %I:%M%p", "%d %b %Y %H:%M", "%Y/%m/%d %H:%M", "%Y%m%d%H%M"):
        yield time_format, build_timestamp_formatter(time_format), None
    yield "UTC offset", build_timestamp_formatter("%Y-%m-%dT%H:%M:%S+09:00", 9), None
    yield "time zone name", build_timestamp_formatter("%B %d, %Y at %I:%M %p PDT", -7), None
    yield "ambiguous date order", build_timestamp_formatter("01/02/%Y"), "--date-order"


def iter_rule_variants(text):
    """Yield the variants of the rules file `text` that differ in TOML syntax."""
    for original, replacement, error_pattern in (
        ("[[pin]]\nproduct", "[[PIN]]\nProduct", None),
        ("[[pin]]", "[ pin ]", None),
        ('"A"', "'A'", None),
        ("2027-01-31", '"2027-01-31"', None),
        ("2027-01-31", "2027-01-31 00:00:00", None),
        ('"A"', "\u201cA\u201d", "line 2: .*curly"),
        ('"A"', "A", "line 2: .*quotes"),
        (" = 1.5", "\u00a0= 1.5", "line 8: .*no-break"),
        ("1.5", "1,5", "line 8: .*decimal point"),
        ("1.5", '"1,5"', "line 8: .*such as 1.5"),
        *(("2027-01-31", day, "line 3: .*2027-01-31") for day in ("31.01.2027", "1/31/2027", '"31 Jan 2027"')),
    ):
        yield FileVariant(replacement, rules.RULES_FILE_NAME, text.replace(original, replacement), error_pattern)


def list_variants(kind, rng):
    """Return all variants of the sample file of `kind`."""
    file_name, text = SAMPLE_FILES[kind]
    variants = list(iter_text_variants(kind, file_name, text))
    if kind in TABLE_SAMPLES:
        variants += iter_table_variants(text, rng)
    if kind == "rules.toml":
        variants += iter_rule_variants(text)
    return variants


def read_variant(kind, variant, directory):
    """Write `variant` to `directory`, and return the result of `read_input`."""
    path = directory / variant.file_name
    path.write_bytes(variant.content if isinstance(variant.content, bytes) else variant.content.encode())
    options = {"encoding": variant.encoding} if variant.encoding else {}
    return read_input(kind, path, **options)


def evaluate_variants(directory, stride=1):
    """Return the outcome of every `stride`-th variant of each sample file, starting at another offset for each."""
    rng = random.Random(0)
    rows = []
    for kind_index, (kind, (file_name, text)) in enumerate(SAMPLE_FILES.items()):
        expected_result = read_variant(kind, FileVariant("clean", file_name, text), directory)
        assert expected_result
        for variant in list_variants(kind, rng)[kind_index % stride :: stride]:
            try:
                result = read_variant(kind, variant, directory)
                outcome = "same" if result == expected_result and not variant.error_pattern else "wrong"
            except InputError as error:
                result = error
                is_expected = variant.error_pattern and re.search(variant.error_pattern, str(error))
                outcome = "message" if is_expected else "wrong"
            rows.append((kind, variant.label, outcome, str(result)))
    return pd.DataFrame(rows, columns=["input", "variant", "outcome", "result"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        results = evaluate_variants(Path(temporary_directory))
    print(pd.crosstab(results["input"], results["outcome"], margins=True))
    for row in results[results["outcome"] == "wrong"].itertuples():
        print(f"Wrong: {row.input}, {row.variant}: {row.result[:300]}")
