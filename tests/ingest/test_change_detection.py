"""Tests of the scope that the catalog digests assign to a load."""

import pandas as pd
import pytest

from pkgraph.ingest.change_detection import classify_change, compute_catalog_digests
from pkgraph.loaders.column_spec import ChangeScope
from tests.support.merged_loads import build_shopify_store
from tests.support.shops import build_aliases, build_catalog

CATALOG = build_catalog("A", "B-1", "B-2", parent_id=[None, "B", "B"], price=[5, 10, 12])


def classify_load(loads, table_input):
    """Merge `table_input`, and return the scope of its changes."""
    old_digests = compute_catalog_digests(loads.workspace)
    loads.load(table_input)
    return classify_change(old_digests, compute_catalog_digests(loads.workspace))


@pytest.mark.parametrize(
    ("table_input", "expected_scope"),
    [
        pytest.param(CATALOG.assign(in_stock="no"), ChangeScope.AVAILABILITY, id="stock", marks=pytest.mark.quick),
        pytest.param(
            pd.DataFrame({"product_id": ["B-1"], "status": ["draft"]}), ChangeScope.ATTRIBUTES, id="inherited_price"
        ),
        pytest.param(CATALOG.assign(brand="Acme"), ChangeScope.COUNTS, id="brand"),
        pytest.param(build_aliases(old="A"), ChangeScope.COUNTS, id="alias"),
    ],
)
def test_change_scope_depends_on_changed_values(loads, table_input, expected_scope):
    assert classify_load(loads.load(CATALOG), table_input) is expected_scope


def test_shopify_stock_and_status_changes_have_availability_scope(loads, write_file):
    store = build_shopify_store()
    loads.load(write_file("old.csv", store.export_catalog()))
    store.items["p1"].stock = 0
    store.items["p2"].is_draft = True
    assert classify_load(loads, write_file("new.csv", store.export_catalog())) is ChangeScope.AVAILABILITY
    inventory_path = write_file("inventory.csv", "Handle,Option1 Value,Location,Available\np3,Default Title,Depot,0\n")
    assert classify_load(loads, inventory_path) is ChangeScope.AVAILABILITY
    assert loads.list_unavailable_ids() == ["p1", "p2", "p3"]
