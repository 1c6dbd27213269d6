"""Hold the counts of the sessions that a large shop's dataset does not have as lines."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

FOCUS_SCALE = 1024  # focus weights are integer multiples of 1 / FOCUS_SCALE, so that their sums are exact


def compute_focus_weights(session_sizes: np.ndarray) -> np.ndarray:
    """Return ceil(FOCUS_SCALE / sqrt(size - 1)) for each of `session_sizes`, or 0 for a session with one line.

    This weights a pair by how few other products its session has.
    """
    return np.asarray(np.ceil(FOCUS_SCALE / np.sqrt((session_sizes - 1).clip(1))) * (session_sizes > 1))


@dataclass(frozen=True)
class AggregatedCounts:
    """Hold session counts by event type and time slice, so that a split can hold out the last slice.

    Every frame also has the columns `event` and `slice`. If the sessions have no times, the slices are random.

    Attributes:
        slices: `sessions`, and `end`: the slice's last time, or 0.
        products: `product_index`, `sessions`, `shoppers`, `others` (the other lines in its sessions) and `focus`.
        pairs: `source_index`, `target_index`, `support`, `sessions` and `focus`, for significant pairs only.
    """

    slices: pd.DataFrame
    products: pd.DataFrame
    pairs: pd.DataFrame

    def filter_rows(self, condition: str) -> "AggregatedCounts":
        """Return the rows of each frame that meet `condition`, a `DataFrame.query` expression."""
        return AggregatedCounts(
            self.slices.query(condition), self.products.query(condition), self.pairs.query(condition)
        )

    def split_last_slice(self, cold_start_mask: np.ndarray) -> tuple["AggregatedCounts", "AggregatedCounts"]:
        """Return the earlier slices, without the products in `cold_start_mask`, and the last slice."""
        last_slice = max(self.slices["slice"].max(), 1)
        earlier_counts = self.filter_rows(f"slice < {last_slice}")
        products = earlier_counts.products
        pairs = earlier_counts.pairs
        train_counts = AggregatedCounts(
            earlier_counts.slices,
            products[~cold_start_mask[products["product_index"]]],
            pairs[~cold_start_mask[pairs["source_index"]] & ~cold_start_mask[pairs["target_index"]]],
        )
        return train_counts, self.filter_rows(f"slice == {last_slice}")
