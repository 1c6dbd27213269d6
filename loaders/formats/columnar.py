"""Parquet files and DataFrames. Values are converted to the text that an equivalent CSV would contain."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pkgraph.errors import InputError
from pkgraph.loaders.formats import limits, streams
from pkgraph.loaders.formats.json_lines import serialize_cell
from pkgraph.loaders.formats.raw_table import BATCH_ROW_COUNT, ColumnIndices, RawTable, build_text_batch

PARQUET_SUFFIXES = (".parquet", ".pq")
EXACT_FLOAT_LIMIT = float(2**53)  # integers of this magnitude or more lose digits as floats


def read_parquet(path: streams.FilePath) -> RawTable:
    """Read the schema of a Parquet file. Rows are read on demand.

    Raises:
        InputError: The file exceeds the compression ratio limit.
    """
    with streams.open_seekable(path) as stream:
        parquet_file = pq.ParquetFile(stream)
        titles = parquet_file.schema_arrow.names
        metadata = parquet_file.metadata
    # Run-length encoding keeps the uncompressed size small too, so each row counts as at least one byte.
    byte_count = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    limits.check_compression_ratio(path, streams.get_stored_size(path), max(byte_count, metadata.num_rows))

    def read_chunks(column_titles: list[str]) -> Iterator[pa.Table]:
        with streams.open_seekable(path) as stream:
            for batch in pq.ParquetFile(stream).iter_batches(BATCH_ROW_COUNT, columns=column_titles):
                yield pa.table(batch)

    def read_batches(column_indices: ColumnIndices) -> Iterator[pa.Table]:
        chunks = read_chunks(list({titles[index] for index in column_indices.values()}))
        for chunk, row_numbers in _enumerate_rows(chunks):
            columns = {column: chunk[titles[index]] for column, index in column_indices.items()}
            yield _convert_batch(str(path), columns, row_numbers)

    def read_nested_batches(schema: pa.Schema) -> Iterator[pa.Table]:
        return _append_line_column(read_chunks([name for name in schema.names if name in titles]))

    return RawTable(
        str(path), str(path), titles, read_batches, unit="row", is_typed=True, read_nested_batches=read_nested_batches
    )


def read_dataframe(name: str, frame: pd.DataFrame) -> RawTable:
    """Wrap `frame` as a raw table that messages call `name`."""
    slices = [frame.iloc[start : start + BATCH_ROW_COUNT] for start in range(0, len(frame), BATCH_ROW_COUNT)]

    def read_batches(column_indices: ColumnIndices) -> Iterator[pa.Table]:
        chunks = (
            pa.table({column: _convert_series(rows.iloc[:, index]) for column, index in column_indices.items()})
            for rows in slices
        )
        for chunk, row_numbers in _enumerate_rows(chunks):
            yield _convert_batch(name, {column: chunk[column] for column in column_indices}, row_numbers)

    def read_nested_batches(schema: pa.Schema) -> Iterator[pa.Table]:
        chunks = (pa.Table.from_pandas(rows.filter(schema.names), preserve_index=False) for rows in slices)
        return _append_line_column(chunks)

    titles = [str(column) for column in frame.columns]
    return RawTable(
        name, name, titles, read_batches, unit="row", is_typed=True, read_nested_batches=read_nested_batches
    )


def _enumerate_rows(chunks: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, pa.Array]]:
    """Yield each chunk with its 1-based row numbers."""
    first_row_number = 1
    for chunk in chunks:
        yield chunk, pa.array(np.arange(first_row_number, first_row_number + chunk.num_rows))
        first_row_number += chunk.num_rows


def _append_line_column(chunks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    return (chunk.append_column("line", row_numbers) for chunk, row_numbers in _enumerate_rows(chunks))


def _convert_series(series: pd.Series) -> pa.Array:
    if series.dtype == object:  # may mix text and numbers
        series = series.map(lambda value: serialize_cell(value) if isinstance(value, list | dict) else value)
        series = series.astype("string")
    return pa.array(series, from_pandas=True)


def _convert_batch(input_name: str, columns: dict[str, pa.Array], row_numbers: pa.Array) -> pa.Table:
    text_columns = {column: _convert_to_text(input_name, column, values) for column, values in columns.items()}
    return build_text_batch(f"{input_name}, row", text_columns, row_numbers)


def _convert_to_text(input_name: str, column: str, values: pa.Array) -> pa.Array:
    if pa.types.is_nested(values.type):
        return pa.array([serialize_cell(value) for value in values.to_pylist()], pa.string())
    if pa.types.is_floating(values.type):
        # An integer column becomes a float column when a value is missing, so 12.0 is converted to "12".
        values = pc.if_else(pc.is_nan(values), None, values)
        if column.endswith("_id") and pc.any(pc.greater_equal(pc.abs(values), EXACT_FLOAT_LIMIT)).as_py():
            raise InputError(f"{input_name}: {column} holds floats too large to be exact. Save the ids as text.")
        is_integer = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), EXACT_FLOAT_LIMIT))
        integer_texts = pc.cast(pc.cast(pc.if_else(is_integer, values, None), pa.int64()), pa.string())
        return pc.coalesce(integer_texts, pc.cast(values, pa.string()))
    if pa.types.is_timestamp(values.type):
        values = pc.cast(values, pa.timestamp(values.type.unit))  # converts to UTC
    return pc.cast(values, pa.string())
