"""The selection of validation rows."""

import numpy as np
import pandas as pd
import torch

MIN_VALIDATION_ROWS = 20  # a smaller validation set is too noisy for early stopping, so nothing is held out
MAX_VALIDATION_ROWS = 2_000


def sample_validation_mask(
    group_keys: pd.Series,
    fraction: float,
    max_rows: int = MAX_VALIDATION_ROWS,
    rng: np.random.Generator | None = None,
) -> np.ndarray:
    """Hold out all the rows of a random fraction of the groups.

    Args:
        group_keys: The group of each row.
        fraction: The fraction of the groups to hold out.
        max_rows: The approximate maximum number of validation rows.
        rng: The source of randomness, or None for torch's global generator.

    Returns:
        A boolean mask of the validation rows. It is all false if they would be too few, or over half of the rows.
    """
    group_indices, unique_keys = pd.factorize(group_keys, sort=True)
    group_count = len(unique_keys)
    fraction = min(fraction, max_rows / max(len(group_keys), 1))
    permutation = torch.randperm(group_count).numpy() if rng is None else rng.permutation(group_count)
    mask: np.ndarray = (permutation < round(fraction * group_count))[group_indices]
    if MIN_VALIDATION_ROWS <= mask.sum() <= len(group_keys) / 2:
        return mask
    return np.zeros_like(mask)


def sample_validation_rows(rows: pd.DataFrame, fraction: float, seed: int) -> pd.DataFrame:
    """Hold out a random fraction of independent rows.

    Args:
        rows: The rows to sample from.
        fraction: The fraction to hold out, up to `MAX_VALIDATION_ROWS`.
        seed: The random seed.

    Returns:
        The validation rows, which are empty if they would be too few.
    """
    row_count = min(int(len(rows) * fraction), MAX_VALIDATION_ROWS)
    return rows.sample(row_count if row_count >= MIN_VALIDATION_ROWS else 0, random_state=seed)
