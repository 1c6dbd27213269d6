"""A generated shop whose customers repeat their own purchases, which only their history can predict."""

import numpy as np
import pandas as pd

PRODUCT_COUNT = 80
CUSTOMER_COUNT = 100
ORDER_COUNT = 1600
FAVORITE_COUNT = 3
FAVORITES = np.random.default_rng(0).random((CUSTOMER_COUNT, PRODUCT_COUNT)).argsort(1)[:, :FAVORITE_COUNT]


def format_product_id(index):
    return f"p{index:02}"


def generate_repeat_orders():
    """Return hourly orders of two of the customer's FAVORITES and one random product."""
    rng = np.random.default_rng(1)
    rows = []
    for order, customer in enumerate(rng.integers(CUSTOMER_COUNT, size=ORDER_COUNT)):
        products = {*rng.permutation(FAVORITES[customer])[:2], rng.integers(PRODUCT_COUNT)}
        rows += [(order, f"c{customer}", format_product_id(product)) for product in sorted(products)]
    events = pd.DataFrame(rows, columns=["session_id", "customer_id", "product_id"])
    return events.assign(timestamp=pd.Timestamp("2026-01-01") + pd.to_timedelta(events["session_id"], unit="h"))
