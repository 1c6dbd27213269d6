"""The separation of complements from similar products in session pairs."""

import pandas as pd
import pytest

from pkgraph.data.label_cleaning import build_clean_labels
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from tests.support.predictions import build_filler_orders
from tests.support.shops import build_orders

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def dataset():
    """A and B are viewed and then both bought. A and C are viewed, and C is bought. A and D are bought or viewed."""
    return build_dataset_from_inputs(
        build_orders(*["AB"] * 3, *["C"] * 3, *["AD"] * 3),
        build_orders(*["AB"] * 3, *["AC"] * 3, event="view"),
        build_orders(*["AD"] * 3, first=9, event="view"),
        build_filler_orders(60),
        build_filler_orders(60).assign(event="view"),
    )


def get_pair_names(dataset, pairs):
    product_ids = dataset.get_ids("product")
    return set(product_ids[pairs["source_index"]] + product_ids[pairs["target_index"]])


def test_complements_exclude_pairs_co_viewed_without_joint_purchase(dataset):
    complement_pairs, _ = build_clean_labels(dataset, 0)
    assert get_pair_names(dataset, complement_pairs) == {"AB", "BA"}


def test_similar_pairs_need_purchase_after_view(dataset):
    _, similar_pairs = build_clean_labels(dataset, 0)
    assert get_pair_names(dataset, similar_pairs) == {"AC"}


def test_walk_pairs_are_cleaned_like_co_purchases(dataset):
    get_indices = dataset.get_ids("product").get_indexer
    walk_pairs = pd.DataFrame({"source_index": get_indices(["B", "A"]), "target_index": get_indices(["D", "C"])})
    complement_pairs, _ = build_clean_labels(dataset, 0, walk_pairs)
    assert get_pair_names(dataset, complement_pairs) == {"AB", "BA", "BD"}
