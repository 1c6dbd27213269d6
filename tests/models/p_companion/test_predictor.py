"""The complement lists of a trained P-Companion model."""

import pandas as pd
import pytest

from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.registry import create_training_config
from tests.support.model_requests import predict_lists_by_id

CATEGORY_COUNT = 6
# Each category has two products with identical catalog features, and only the one ending in "b" is a complement.
PRODUCTS = pd.DataFrame(
    [(f"{index}{suffix}", f"Item{index}", f"Category {index}") for index in range(CATEGORY_COUNT) for suffix in "ab"],
    columns=["product_id", "title", "category"],
)
# The targets of "0a" are in five categories, and their weights descend.
LINKS = pd.DataFrame(
    {
        "source_id": "0a",
        "target_id": [f"{index}b" for index in range(1, CATEGORY_COUNT)],
        "relation": "complement",
        "weight": [16, 8, 4, 2, 1],
    }
)
# These links give the remaining products a history, without which they would be ranked as new products.
OTHER_LINKS = LINKS.assign(source_id=LINKS["target_id"].str.replace("b", "a"), target_id="0b", weight=1)


@pytest.fixture(scope="module")
def checkpoint():
    dataset = build_dataset_from_inputs(PRODUCTS, LINKS, OTHER_LINKS)
    return lifecycle.fit_model(dataset, create_training_config("p-companion", 0, {}), "cpu")


def predict_target_ids(checkpoint, products, source_id):
    dataset = build_dataset_from_inputs(products, LINKS, OTHER_LINKS)
    model = lifecycle.load_model(checkpoint, dataset, "cpu")
    return predict_lists_by_id(model, dataset, "complement", [source_id], len(LINKS))["target_id"].tolist()


def test_list_orders_complements_of_every_type_by_weight(checkpoint):
    assert predict_target_ids(checkpoint, PRODUCTS, "0a") == LINKS["target_id"].tolist()


def test_product_added_after_training_gets_complements_of_its_type(checkpoint):
    products = pd.concat([PRODUCTS, PRODUCTS.head(1).assign(product_id="00")])  # this id shifts every product index
    assert predict_target_ids(checkpoint, products, "00") == LINKS["target_id"].tolist()
