"""Validation of the data frames that `pkgraph.api` takes."""

import pandas as pd

from pkgraph.errors import InputError

TRIPLE_COLUMNS = ("head", "relation", "tail")
HIERARCHY_COLUMNS = ("child", "parent")


def validate_frame(frame: pd.DataFrame | None, description: str, columns: tuple[str, ...]) -> pd.DataFrame:
    """Validate a frame and select its required columns.

    Args:
        frame: The input. None is equivalent to a frame without rows.
        description: The name of the input in error messages.
        columns: The required columns.

    Returns:
        The distinct rows of `columns`, converted to strings.

    Raises:
        InputError: The input is not a frame, lacks a column, or has a missing value.
    """
    if frame is None:
        return pd.DataFrame(columns=list(columns), dtype=str)
    if not isinstance(frame, pd.DataFrame) or not set(columns) <= set(frame.columns):
        raise InputError(f"{description} must be a frame with the columns {', '.join(columns)}.")
    for column in columns:
        if frame[column].hasnans:
            raise InputError(f"{description} has a missing value in the column {column}.")
    return frame[list(columns)].astype(str).drop_duplicates().reset_index(drop=True)


def encode_ids(values: pd.Series, ids: pd.Index, description: str) -> pd.Series:
    """Convert ids to indices.

    Args:
        values: The ids to convert.
        ids: All valid ids.
        description: The name of `ids` in the error message.

    Returns:
        The index in `ids` of each value.

    Raises:
        InputError: A value is not in `ids`.
    """
    indices = pd.Series(ids.get_indexer(values), values.index, "int64")
    if (indices < 0).any():
        raise InputError(f"{values[indices < 0].iloc[0]!r} is not among {description}.")
    return indices
