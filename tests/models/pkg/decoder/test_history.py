"""The index of each shopper's orders."""

import numpy as np
import pytest

from pkgraph.config import ModelSettings
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.pkg.decoder.history import build_order_history
from tests.support.shops import build_orders

pytestmark = pytest.mark.quick


def list_orders(timestamps, fanout=10):
    """Return the product, the rank and the age of the orders of the customer who bought A, then B, then C."""
    orders = build_orders(*"ABCD", customer_id=list("xxxy"), timestamp=timestamps)
    dataset = build_dataset_from_inputs(orders)
    history = build_order_history(dataset, ModelSettings(history_fanout=fanout))
    selected = history.select_orders(dataset.purchases.query("product_index == 0")["shopper"].to_numpy())
    products = dataset.get_ids("product")[history.order_products[selected.indices].indices]
    return sorted(zip(products, selected.data, history.ages[selected.indices], strict=True))


def test_history_keeps_latest_orders_with_rank_and_age():
    timestamps = ["2026-01-01", "2026-01-03", "2026-01-08", "2026-01-10"]
    assert list_orders(timestamps, fanout=2) == [("B", 2, 7), ("C", 1, 2)]


def test_history_without_timestamps_has_no_order():
    assert list_orders(None) == [("A", 1, 0), ("B", 1, 0), ("C", 1, 0)]


def test_unknown_shopper_has_no_orders():
    history = build_order_history(build_dataset_from_inputs(build_orders("AB", customer_id="x")), ModelSettings())
    assert history.select_orders(np.array([-1, 10**6])).nnz == 0
