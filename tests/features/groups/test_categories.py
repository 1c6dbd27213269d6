"""Category predictions and their reasons."""

import pytest

from pkgraph.ingest.ingestion import build_dataset_from_inputs
from tests.support.predictions import fit_and_load_model, predict_lists
from tests.support.shops import generate_planted_shop


@pytest.mark.parametrize("model_name", ["evidence", "auto"])
def test_miscategorized_product_is_flagged(model_name):
    planted_shop = generate_planted_shop()
    products = planted_shop.products.set_index("product_id")
    expected_category = products["category"]["00-5"]
    products.loc["00-5", "category"] = products["category"]["07-5"]
    dataset = build_dataset_from_inputs(products.reset_index(), planted_shop.events)
    lists = predict_lists(dataset, fit_and_load_model(dataset, model_name), "is_a", products.index.tolist(), top=1)
    flagged_rows = lists[lists["model_reason"].str.startswith("looks misplaced")]
    assert flagged_rows[["source_id", "target_id"]].to_numpy().tolist() == [["00-5", expected_category]]
