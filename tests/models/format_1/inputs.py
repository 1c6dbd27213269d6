"""The inputs of the recorded scores. They have the catalog of the backup of release 0.1.0, and must never change."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

FIXTURE_DIRECTORY = Path(__file__).parent
SCORES_PATH = FIXTURE_DIRECTORY / "scores.csv"
BACKUP_PATH = FIXTURE_DIRECTORY.parents[1] / "releases" / "0.1.0.zip"
BACKUP_MODEL = "auto"
PRODUCT_COUNT = 36
SESSION_COUNT = 2600


def generate_tables():
    """Return a catalog, events in which product i co-occurs with product i ^ 1, and complement links."""
    rng = np.random.default_rng(1)
    products = pd.DataFrame(
        [
            (f"p{index}", f"Thing{index} kind{index % 6}", f"Shelf {index % 6}", 11 + index)
            for index in range(PRODUCT_COUNT)
        ],
        columns=["product_id", "title", "category", "price"],
    )
    rows = []
    for session, first_product in enumerate(rng.integers(PRODUCT_COUNT, size=SESSION_COUNT)):
        event = "view" if session % 4 == 0 else "purchase"
        timestamp = pd.Timestamp(2026, 1, 1 + session % 28)
        for product in (first_product, first_product ^ 1, rng.integers(PRODUCT_COUNT)):
            rows.append((f"1-{session}", f"p{product}", event, f"c{session % 90}", timestamp))
    events = pd.DataFrame(rows, columns=["session_id", "product_id", "event", "customer_id", "timestamp"])
    links = pd.DataFrame(
        [(f"p{index}", f"p{index + 3}", "complement") for index in range(8, 20)],
        columns=["source_id", "target_id", "relation"],
    )
    return products, events, links


def get_checkpoint_path(model_name, output_directory):
    """Return the path of a format 1 checkpoint. The default model's is extracted from the released backup."""
    if model_name != BACKUP_MODEL:
        return FIXTURE_DIRECTORY / f"{model_name}.safetensors"
    with zipfile.ZipFile(BACKUP_PATH) as backup:
        return Path(backup.extract("model.safetensors", output_directory))
