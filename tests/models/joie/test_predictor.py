"""Tests of JOIE on a shop."""

import pandas as pd
import pytest

from pkgraph import cypher
from pkgraph.errors import StateError
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.registry import create_training_config
from tests.support.shops import GROUP_COUNT, build_catalog, build_orders, compute_precision, generate_planted_shop

PLANTED_SHOP = generate_planted_shop()
CATEGORY_PATHS = [min(PLANTED_SHOP.truth["is_a"][f"{group:02}-2"]) for group in range(GROUP_COUNT)]
INNER_CATEGORY_COUNT = 6


@pytest.fixture(scope="module")
def trained_shop(module_shop):
    """A shop with JOIE's lists, and the product "new" that was loaded after training."""
    module_shop.load(*PLANTED_SHOP.tables)
    module_shop.train("joie", settings={"epochs": 8})
    module_shop.load(pd.DataFrame({"product_id": ["new"], "title": ["nounc colourb"]}))
    module_shop.complete(["is_a", "complement"])
    return module_shop


@pytest.fixture(scope="module")
def category_links(trained_shop):
    return trained_shop.query("goes-with", {"top": 1000}).drop_duplicates("category").set_index("category")


def test_joie_requires_categories():
    dataset = build_dataset_from_inputs(build_catalog("A", "B"), build_orders("AB"))
    with pytest.raises(StateError, match="needs categories"):
        lifecycle.fit_model(dataset, create_training_config("joie", 0, {}), "cpu")


def test_joie_predicts_missing_categories(trained_shop):
    expected_categories = PLANTED_SHOP.truth["is_a"] | {"new": {CATEGORY_PATHS[2]}}
    assert compute_precision(trained_shop.export("is_a"), expected_categories) > 0.9


def test_joie_predicts_category_of_unseen_product(trained_shop):
    assert trained_shop.lists("new", "is_a")["target_id"][0] == CATEGORY_PATHS[2]


def test_joie_predicts_complementary_categories(category_links):
    expected_links = {CATEGORY_PATHS[group]: CATEGORY_PATHS[group ^ 1] for group in range(GROUP_COUNT)}
    assert category_links["goes_with"].to_dict() == expected_links


def test_observed_category_links_report_co_purchases(category_links):
    assert category_links["reason"].str.contains("shoppers bought from both").all()
    assert not category_links["novel"].any()


def test_goes_with_query_filters_by_category_name(trained_shop):
    assert trained_shop.query("goes-with", {"category": "shelf a"})["goes_with"][0] == CATEGORY_PATHS[1]


def test_goes_with_bloom_phrase_returns_links(trained_shop):
    assert len(trained_shop.query(cypher.load_query("bloom/phrases/goes-with"), {"category": "Shelf a"}))


def test_joie_embeds_every_category(trained_shop):
    assert len(trained_shop.embeddings("category")) == GROUP_COUNT + INNER_CATEGORY_COUNT
