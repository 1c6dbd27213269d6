"""The exports of a small generated shop on two consecutive nights."""

import numpy as np
import pandas as pd

from pkgraph.graph import edge_lists, nodes
from tests.support.platforms import FakeShopify, StoreProduct

PRODUCT_COUNT = 36
SETTINGS = {"dimensions": 8, "epochs": 2, "negatives": 8}
# With these, even this shop takes several transactions for each type of node and edge.
SMALL_BATCHES = [(nodes, "MAX_BATCH_ROWS", 20), (edge_lists, "EDGES_PER_TRANSACTION", 250)]


def set_edge_batch_size(monkeypatch, edge_count):
    monkeypatch.setattr(edge_lists, "EDGES_PER_TRANSACTION", edge_count)


def write_nightly_exports(directory, night_number, sessions=400):
    """Write one night's files. On night 2, a product is renamed, one is new, one sells out and prices change."""
    rng = np.random.default_rng(night_number)
    products = [
        StoreProduct(f"p{index}", f"Thing{index} kind{index % 6}", f"Shelf {index % 6}", 10 + index + night_number)
        for index in range(PRODUCT_COUNT)
    ]
    if night_number == 2:
        sessions //= 10
        products[5].stock = 0
        products.append(StoreProduct("new", "Novelty kind1", "Shelf 1"))
    export = FakeShopify(*products).export_catalog()
    if night_number == 2:
        export = export.replace("\np0,", "\nmoved,")

    rows = []
    for session, first_product in enumerate(rng.integers(PRODUCT_COUNT, size=sessions)):
        event = "view" if session % 4 == 0 else "purchase"
        timestamp = pd.Timestamp(2026, night_number, 1 + session % 28)
        for product in (first_product, first_product ^ 1, rng.integers(PRODUCT_COUNT)):
            rows.append((f"{night_number}-{session}", f"sku-p{product}", event, f"c{session % 90}", timestamp))
    events = pd.DataFrame(rows, columns=["session_id", "product_id", "event", "customer_id", "timestamp"])

    output_directory = directory / f"night-{night_number}"
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "products.csv").write_text(export)
    events.to_csv(output_directory / "events.csv", index=False)
    return [output_directory / "products.csv", output_directory / "events.csv"]
