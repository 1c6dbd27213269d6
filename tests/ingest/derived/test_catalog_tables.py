"""Free products, placeholders and primary categories."""

import pandas as pd
import pytest

from pkgraph.ingest.ingestion import build_dataset_from_inputs
from tests.support.shops import build_catalog, build_orders

pytestmark = pytest.mark.quick


def get_services(loads):
    loads.workspace.require("services")
    return dict(loads.workspace.fetch_rows("SELECT id, service FROM services"))


@pytest.mark.parametrize(("prices", "expected"), [([0, 4, 5, 6], {"A": "free gift"}), ([0, 0, 0, 6], {})])
def test_product_priced_zero_is_free_gift_unless_prices_are_missing(loads, prices, expected):
    loads.load(build_catalog(*"ABCD", price=prices))
    assert get_services(loads) == expected


def test_product_with_one_free_variant_is_no_service(loads):
    variants = build_catalog("A1", "A2", parent_id="A", price=[0, 9])
    loads.load(pd.concat([build_catalog(*"ABCD", price=[None, 4, 5, 6]), variants]))
    assert get_services(loads) == {}


def test_till_word_for_no_item_is_placeholder(loads):
    loads.load(build_orders(["Soup", "NONE"], ["Other", "Nonesuch tea"]))
    assert get_services(loads) == {"NONE": "placeholder", "Other": "placeholder"}


@pytest.mark.parametrize(
    ("cell", "expected_path"),
    [
        ("Best sellers|Garden > Rakes", "Garden > Rakes"),
        ("Garden > Summer Sale|Rakes", "Rakes"),
        ("Nouveautés|-20%|Râteaux", "Râteaux"),
        ("Newborn|Toys", "Newborn"),
        ("Sale|New", "Sale"),
    ],
)
def test_primary_category_is_first_that_is_not_promotional(cell, expected_path):
    dataset = build_dataset_from_inputs(build_catalog("A", category=cell))
    assert dataset.get_ids("category")[dataset.primary_categories[0]] == expected_path
