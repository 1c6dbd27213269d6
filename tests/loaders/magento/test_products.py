"""Magento's catalog export and link files."""

from types import SimpleNamespace

import pandas as pd
import pytest

from tests.support.load_snapshots import open_scenario
from tests.support.merged_loads import open_merged_loads
from tests.support.sample_exports import MAGENTO_EXPORT
from tests.support.shops import build_orders


@pytest.fixture(scope="module")
def snapshots(address, tmp_path_factory):
    """Snapshots after a full export, two filtered exports and a link file, loaded in that order."""
    header, small_row, medium_row, parent_row, *_ = MAGENTO_EXPORT.splitlines(keepends=True)
    sold_out_row = medium_row.replace(",6,1,", ",0,0,")
    with open_scenario(address, tmp_path_factory) as scenario:
        return SimpleNamespace(
            full=scenario.load_inputs(scenario.write_file("catalog_product.csv", MAGENTO_EXPORT)),
            one_variant=scenario.load_inputs(scenario.write_file("filtered.csv", header + small_row + parent_row)),
            no_parent=scenario.load_inputs(scenario.write_file("filtered.csv", header + sold_out_row)),
            link_file=scenario.load_inputs(scenario.write_file("crosssell.csv", 'sku,linked_sku\nA,"B\nT 1-S"\n')),
        )


def test_store_view_row_is_skipped(snapshots):
    (summary,) = snapshots.full.summary.to_dict("records")
    assert (summary["holds"], summary["skipped"]) == ("3 products, 2 variants", 1)


def test_configurable_product_combines_own_and_variant_attributes(snapshots):
    product = snapshots.full.products["T 1"]
    assert [product[name] for name in ("title", "brand", "stock", "cost")] == ["Top", "Acme, Inc.", 6, 11]


def test_links_are_sorted_by_position(snapshots):
    assert snapshots.full.products["T 1"]["on_page"] == ["A", "B"]


def test_merchandising_category_is_not_primary(snapshots):
    assert snapshots.full.products["T 1"]["category"] == "Men > Tops/Tees|Collections > Eco"


def test_comma_in_category_name_does_not_split_path(snapshots):
    assert snapshots.full.products["A"]["category"] == "Pots, Pans > Lids"


def test_related_skus_create_complement_edges(snapshots):
    assert set(snapshots.full.get_edges()) == {("T 1", "A"), ("T 1", "B")}


def test_upsell_skus_create_substitute_edges(snapshots):
    assert set(snapshots.full.get_edges("SUBSTITUTE")) == {("A", "B")}


def test_export_of_parent_and_one_variant_retains_other_variants(snapshots):
    assert snapshots.one_variant.get_product_values("available") == {"T 1": True, "A": True, "B": False}


def test_export_of_variant_alone_retains_its_parent(snapshots):
    assert snapshots.no_parent.get_product_values("available") == {"T 1": False, "A": True, "B": False}


def test_link_file_creates_edge_for_each_linked_sku(snapshots):
    assert {("A", "B"), ("A", "T 1")} < set(snapshots.link_file.get_edges())


@pytest.fixture(scope="module")
def frame_export():
    """Three loaded products with localized visibilities, sale dates and a custom option, and two orders."""
    columns = {
        "sku": ["A", "B", "C"],
        "product_online": 1,
        "price": 10,
        "special_price": 8,
        "visibility": ["Katalog, Suche", "Catalog", "Non visible individuellement"],
        "special_price_from_date": ["3/5/21", "3/5/61", None],
        "custom_options": ["name=Top,sku=OAK", None, None],
    }
    with open_merged_loads() as loads:
        yield loads.load(pd.DataFrame(columns), build_orders(["A-OAK", "B--"], ["A-ELM", "B"]))


def test_localized_visibility_determines_availability(frame_export):
    assert frame_export.get_products() == {"A": True, "B": True, "C": False}


def test_order_line_resolves_only_declared_option_suffix(frame_export):
    assert frame_export.get_baskets() == ["AB", "B"]


def test_special_price_applies_from_its_start_date(frame_export):
    assert frame_export.get_products("price") == {"A": 8, "B": 10, "C": 8}
