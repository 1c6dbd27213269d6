"""Tests of the retirement of products that a catalog export lacks."""

import pytest

from tests.support.merged_loads import build_shopify_store
from tests.support.platforms import FakeShopify
from tests.support.shops import build_catalog


def test_missing_product_is_retired_until_platform_export_lists_it(loads, write_file):
    store = build_shopify_store()
    full_export_path = write_file("whole.csv", store.export_catalog())
    loads.load(full_export_path)
    del store.items["p3"]
    assert loads.load(write_file("later.csv", store.export_catalog())).list_unavailable_ids() == ["p3"]
    assert "'p3'" in loads.messages
    assert loads.load(build_catalog("p3", cost=2)).list_unavailable_ids() == ["p3"]
    full_export_path.touch()
    assert loads.load(full_export_path).list_unavailable_ids() == []


@pytest.mark.parametrize(
    ("is_exported", "expected_message"),
    [(lambda index: index % 5, "looks filtered by category"), (lambda index: index < 4, "")],
)
def test_filtered_export_retires_no_product(loads, write_file, is_exported, expected_message):
    store = build_shopify_store()
    loads.load(write_file("whole.csv", store.export_catalog()))
    selection = FakeShopify(*(product for index, product in enumerate(store.items.values()) if is_exported(index)))
    assert loads.load(write_file("part.csv", selection.export_catalog())).list_unavailable_ids() == []
    assert expected_message in loads.messages


def test_retirement_above_max_share_requires_force(loads, write_file):
    loads.load(write_file("whole.csv", build_shopify_store().export_catalog()))
    smaller_export_path = write_file("smaller.csv", build_shopify_store(14).export_catalog())
    assert loads.load(smaller_export_path).list_unavailable_ids() == []
    assert "add --force" in loads.messages
    assert len(loads.load(smaller_export_path, force=True).list_unavailable_ids()) == 6
