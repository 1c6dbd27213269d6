"""Provide the workspace's query methods, which are all that the builder of a derived table may use."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from pkgraph.data.arrow import build_arrow_table
from pkgraph.ingest.key_resolver import CatalogEntry, KeyResolver

KEY_RESOLVER_INPUTS = ("aliases", "catalog", "lines")  # `lines` is read only if the catalog is empty
ARRAY_BATCH_ROWS = 2**23


class BaseWorkspace:
    """Run SQL on a DuckDB connection that holds the source tables.

    Keyword arguments of the query methods are bound to the `$name` parameters of `sql`.

    Args:
        connection: The open DuckDB connection.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def execute(self, sql: str, **parameters: Any) -> None:
        """Execute one or more statements, and discard the result."""
        self.fetch_rows(sql, **parameters)

    def execute_with_batch(self, batch: pa.Table, sql: str) -> None:
        """Execute `sql` with the Arrow table `batch` registered under the name `batch`."""
        self._connection.register("batch", batch)
        self.execute(sql)
        self._connection.unregister("batch")

    def create_table(self, table: str, columns: str, rows: list[tuple[Any, ...]]) -> None:
        """Create or replace a table from Python rows.

        Args:
            table: The table name.
            columns: The SQL column definitions, such as "id TEXT, price DOUBLE".
            rows: One tuple for each row, in column order.
        """
        self.execute(f"CREATE OR REPLACE TABLE {table} ({columns})")
        if rows:
            self.execute_with_batch(build_arrow_table(rows, self.get_schema(table)), f"INSERT INTO {table} FROM batch")

    def fetch_rows(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """Return the result of `sql` as a list of tuples."""
        return self._connection.execute(sql, parameters).fetchall()

    def fetch_value(self, sql: str, **parameters: Any) -> Any:
        """Return the first column of the first row of the result of `sql`."""
        return self.fetch_rows(sql, **parameters)[0][0]

    def fetch_column(self, sql: str, **parameters: Any) -> list[Any]:
        """Return the first column of the result of `sql`."""
        return [row[0] for row in self.fetch_rows(sql, **parameters)]

    def fetch_arrow(self, sql: str, **parameters: Any) -> pa.Table:
        """Return the result of the query `sql` as an Arrow table."""
        return self._connection.sql(sql, params=parameters).to_arrow_table()

    def fetch_frame(self, sql: str, **parameters: Any) -> pd.DataFrame:
        """Return the result of the query `sql` as a DataFrame."""
        return self.fetch_arrow(sql, **parameters).to_pandas()

    def fetch_arrays(self, sql: str) -> dict[str, np.ndarray]:
        """Return the integer columns of the query `sql` as int32 arrays, without holding the result twice."""
        chunks_by_column = {name: [np.zeros(0, np.int32)] for name in self.get_schema(f"({sql})").names}
        for batch in self.iter_batches(sql, ARRAY_BATCH_ROWS):
            for name, chunks in chunks_by_column.items():
                chunks.append(batch[name].to_numpy().astype(np.int32))
        return {name: np.concatenate(chunks_by_column.pop(name)) for name in list(chunks_by_column)}

    def iter_batches(self, sql: str, batch_size: int) -> Iterator[pa.Table]:
        """Stream the result of `sql` in batches of `batch_size` rows. Run no other query until it is exhausted."""
        return map(pa.table, self._connection.sql(sql).to_arrow_reader(batch_size))

    def get_schema(self, table: str) -> pa.Schema:
        """Return the Arrow schema of `table`, which is a table name or a parenthesised query."""
        return self.fetch_arrow(f"FROM {table} LIMIT 0").schema

    @cached_property
    def key_resolver(self) -> KeyResolver:
        """Return the resolver of product keys for the current catalog and aliases."""
        columns = ", ".join(("product_id", *CatalogEntry._fields[1:]))
        entries = [CatalogEntry(*row) for row in self.fetch_rows(f"SELECT {columns} FROM catalog")]
        line_keys = [] if entries else self.fetch_column("SELECT DISTINCT product_key FROM lines")
        return KeyResolver(entries, dict(self.fetch_rows("FROM aliases")), line_keys)
