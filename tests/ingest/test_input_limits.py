"""Test that an input over a size limit is rejected early, with a clear error."""

import bz2
import gzip
import io
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pkgraph.errors import InputError
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.loaders import taxonomy
from pkgraph.loaders.formats import limits
from pkgraph.loaders.inputs import open_sources
from tests.support.file_variants import build_zip, serialize_frame
from tests.support.shops import build_orders
from tests.support.staged_rows import read_staged_rows

HEADER = b"product_id,title\n"
MAX_PEAK_BYTES = 120_000_000


def compress_gigabyte(codec, start, filler):
    """Return `start` and a gigabyte of `filler`, compressed as a thousand identical frames."""
    return pa.compress(start, codec, asbytes=True) + pa.compress(filler * 10**6, codec, asbytes=True) * 1000


def build_sparse_workbook(stray_cell):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active[stray_cell] = "product_id"
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_long_title_frame():
    return pd.DataFrame({"product_id": ["A", "B"], "title": ["x", "x" * (limits.MAX_CELL_LENGTH + 1)]})


def build_null_parquet():
    column = pa.nulls(limits.DECOMPRESSION_ALLOWANCE_BYTES * 2, pa.bool_())
    pq.write_table(pa.table({"product_id": column}), buffer := io.BytesIO(), max_rows_per_page=len(column))
    return buffer.getvalue()


NESTED_ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
OVERSIZED_INPUTS = {
    "rows.csv.gz": (lambda: compress_gigabyte("gzip", HEADER, b"\n"), "unpacks to over"),
    "rows.jsonl.zst": (lambda: compress_gigabyte("zstd", b"{}", b"\n"), "unpacks to over"),
    "feed.xml.bz2": (lambda: bz2.compress(b" " * 10**6) * 1000, "unpacks to over"),
    "rows.parquet.gz": (lambda: compress_gigabyte("gzip", b"PAR1", b"\0"), "unpacks to over"),
    "rows.zip": (lambda: build_zip("rows.csv", HEADER + b"\n" * 50_000_000), "unpacks to over"),
    "rows.xlsx": (lambda: build_zip("xl/sharedStrings.xml", b" " * 50_000_000), "unpacks to over"),
    "rows.parquet": (build_null_parquet, "unpacks to over"),
    "stray.xlsx": (lambda: build_sparse_workbook("XFD1048576"), "stray cell"),
    "sparse.xlsx": (lambda: build_sparse_workbook("CV999999"), "stray cell"),
    "line.csv": (lambda: HEADER + b"," * (limits.MAX_LINE_BYTES + 10**5), "line 2: this line is over"),
    "wide.csv": (lambda: b"product_id" + b",x" * limits.MAX_COLUMN_COUNT, "over 10,000 columns"),
    "wide.jsonl": (lambda: "".join(f'{{"{index}": 1}}\n' for index in range(20_000)), "over 10,000 columns"),
    "cell.csv": (lambda: build_long_title_frame().to_csv(index=False), "line 3: a cell is over"),
    "cell.jsonl": (lambda: build_long_title_frame().to_json(orient="records", lines=True), "line 2: a cell is over"),
    "cell.parquet": (lambda: serialize_frame(build_long_title_frame(), "to_parquet"), "row 2: a cell is over"),
    "cell.xml": (
        lambda: f"<rss><item><id>{'x' * 2 * limits.MAX_CELL_LENGTH}</id></item></rss>",
        "line 1: a cell is over",
    ),
    "nested.xml": (
        lambda: f'<!DOCTYPE r [<!ENTITY e0 "ha">{NESTED_ENTITIES}]><rss><item>&e9;</item></rss>',
        "entities",
    ),
}


@pytest.mark.parametrize("name", OVERSIZED_INPUTS)
def test_oversized_input_is_rejected_before_first_batch_with_bounded_memory(write_file, name):
    build_content, message = OVERSIZED_INPUTS[name]
    path = write_file(name, build_content())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{name}.*{message}"), open_sources(path, "utf-8") as (source,):
            next(source.batches)
        assert tracemalloc.get_traced_memory()[1] < MAX_PEAK_BYTES
    finally:
        tracemalloc.stop()


def test_repetitive_export_is_under_half_of_compression_ratio_limit():
    """Check a small export, since the ratio does not depend on the number of lines."""
    lines = np.arange(100_000)
    frame = pd.DataFrame({"session_id": lines // 3, "product_id": lines % 50, "status": "paid", "notes": "," * 70})
    text = frame.to_csv(index=False).encode()
    compressed_sizes = len(gzip.compress(text, 6)), len(pa.compress(text, "zstd"))
    assert len(text) < limits.MAX_COMPRESSION_RATIO / 2 * min(compressed_sizes)


def test_oversized_cell_is_blanked_and_oversized_id_skips_row():
    rows = [
        ("A", ">".join("x" * 100), "1"),
        ("B", ">".join("x" * 101), "1"),
        ("C", "x" * 1001, "1"),
        ("D" * 1001, "x", "1"),
        ("E", "x", "(" + "1" * 900_000),
    ]
    frame = pd.DataFrame(rows, columns=["product_id", "category", "price"])
    expected_rows = [("A", True, 1), ("B", False, 1), ("C", False, 1), ("E", True, None)]
    assert read_staged_rows(frame, "product_id, category IS NOT NULL, price") == expected_rows


@pytest.mark.quick
def test_taxonomy_rejects_category_over_depth_limit(write_file):
    with pytest.raises(InputError, match="line 2: this category is over 100 levels"):
        taxonomy.read_taxonomy(write_file("t.txt", "x\n" + ">".join("x" * 101)))


def test_dataset_excludes_order_over_basket_size_limit():
    orders = build_orders(map(str, range(200)), map(str, range(5000)))
    assert len(build_dataset_from_inputs(orders).purchases) == 200
