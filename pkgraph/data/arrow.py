"""Convert and compare values with Arrow, and list the spellings of a missing value."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING_VALUES = frozenset({"na", "n/a", "#n/a", "nan", "nat", "null", "none", "undefined", "(not set)", "\\n", "-"})


def build_arrow_table(rows: list[Any], schema: pa.Schema) -> pa.Table:
    """Return an Arrow table with `schema` from `rows`, which are tuples in column order."""
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


def is_in(strings: Any, value_set: Any) -> np.ndarray:
    """Return whether each of `strings` is in `value_set`, without the Python objects that pandas' `isin` creates."""
    return np.asarray(pc.is_in(pa.array(strings, pa.large_string()), pa.array(value_set, pa.large_string())))
