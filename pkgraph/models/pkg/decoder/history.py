"""The orders of each shopper, from which a basket's neighborhood is sampled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pkgraph.config import ModelSettings
from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.sparse import Matrix

MICROSECONDS_PER_DAY = 86_400 * 10**6


@dataclass(frozen=True)
class OrderHistory:
    """The latest orders of each shopper. It is derived from the purchases, and is no part of a checkpoint.

    Attributes:
        shoppers: [shoppers] The sorted shopper numbers.
        shopper_orders: [shoppers, orders] 1 plus the number of the shopper's later orders.
        order_products: [orders, products] Binary rows.
        ages: [orders] The days from each order to the shop's latest one. An order with no time has the largest age.
    """

    shoppers: np.ndarray
    shopper_orders: Matrix
    order_products: Matrix
    ages: np.ndarray

    def select_orders(self, shoppers: np.ndarray) -> Matrix:
        """Return the row of `shopper_orders` of each of `shoppers`, which is empty for an unknown one."""
        rows = np.searchsorted(self.shoppers, shoppers)
        is_known = rows < np.searchsorted(self.shoppers, shoppers, "right")
        return sparse.encode_one_hot(np.where(is_known, rows, -1), len(self.shoppers)) @ self.shopper_orders


def build_order_history(dataset: Dataset, settings: ModelSettings) -> OrderHistory:
    """Index the latest `settings.history_fanout` orders of each shopper in `dataset`."""
    lines = pd.concat([dataset.purchases, dataset.unsampled_purchases], ignore_index=True)
    orders = lines.groupby("session").agg(shopper=("shopper", "first"), time=("time", "max"))
    orders = orders.sort_values(["shopper", "time"], ascending=[True, False])
    orders = orders.groupby("shopper").head(settings.history_fanout)
    rows, shoppers = pd.factorize(orders["shopper"], sort=True)
    ranks = orders.groupby("shopper")["time"].rank(method="min", ascending=False)
    ages = ((orders["time"].max() - orders["time"]) / MICROSECONDS_PER_DAY).where(orders["time"] > 0)
    order_indices = orders.index.get_indexer(lines["session"])
    is_kept = order_indices >= 0
    return OrderHistory(
        shoppers=shoppers.to_numpy(),
        shopper_orders=sparse.build_matrix(rows, np.arange(len(orders)), (len(shoppers), len(orders)), ranks),
        order_products=sparse.build_matrix(
            order_indices[is_kept], lines["product_index"][is_kept], (len(orders), len(dataset.products))
        ),
        ages=ages.fillna(ages.max()).fillna(0).to_numpy(np.float32),
    )
