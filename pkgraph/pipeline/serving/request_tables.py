"""Reading a file or frame of search queries, baskets or pair scores."""

import pandas as pd

from pkgraph.errors import InputError
from pkgraph.loaders.inputs import TableInput, open_table
from pkgraph.loaders.plain import TableSchema

QUERY_TABLE = TableSchema("queries", ("query",))
BASKET_TABLE = TableSchema("baskets", ("session_id", "product_id"), ("customer_id",))
PAIR_SCORE_TABLE = TableSchema("pair scores", ("source_id", "target_id", "score"), ("relation",))


def read_request_table(table_input: TableInput, table: TableSchema, encoding: str) -> pd.DataFrame:
    """Return the non-empty rows of an input, with their text unmodified.

    Args:
        table_input: A path or a frame.
        table: The expected columns.
        encoding: The encoding of a text file.

    Raises:
        InputError: A row is malformed or lacks a required column.
    """
    with open_table(table_input, encoding, expected_table=table) as source:
        batches = [batch.to_pandas() for batch in source.batches]
    columns = list(table.columns)
    rows = pd.concat(batches or [pd.DataFrame()]).reindex(columns=[*columns, "line", "fault"])
    rows[columns] = rows[columns].astype("string").fillna("")
    is_blank = rows[list(table.required_columns)].apply(lambda column: column.str.strip() == "").astype(bool)
    is_empty = is_blank.all(axis=1)
    invalid_rows = rows[~is_empty & (rows["fault"].notna() | is_blank.any(axis=1))]
    if len(invalid_rows):
        row = invalid_rows.iloc[0]
        problem = row["fault"] if pd.notna(row["fault"]) else f"needs {' and '.join(table.required_columns)}"
        raise InputError(f"{source.name}, {source.unit} {row['line']}: this row {problem}.")
    return rows[~is_empty]
