"""Shopify's product export."""

from types import SimpleNamespace

import pandas as pd
import pytest

from tests.support.load_snapshots import open_scenario
from tests.support.merged_loads import open_merged_loads
from tests.support.platforms import build_shopify_orders
from tests.support.sample_exports import SHOPIFY_CURRENT_HEADER, SHOPIFY_LEGACY_HEADER, SHOPIFY_PRODUCT_ROWS
from tests.support.shops import build_orders, read_edges

# The belt's inventory is not tracked, so its quantity of 0 does not make it unavailable.
EXPECTED_AVAILABILITY = {"tee": True, "belt": True, "cap": False, "sock": True, "soon": False, "gift": True}


@pytest.fixture(scope="module", params=[SHOPIFY_LEGACY_HEADER, SHOPIFY_CURRENT_HEADER], ids=["legacy", "current"])
def snapshots(request, address, tmp_path_factory):
    """Snapshots after a full export, and after an export of the tee alone without its size L and its links."""
    partial_rows = SHOPIFY_PRODUCT_ROWS.splitlines()[0].replace("belt; lost", "")
    with open_scenario(address, tmp_path_factory) as scenario:
        return SimpleNamespace(
            full=scenario.load_inputs(scenario.write_file("products_export.csv", request.param + SHOPIFY_PRODUCT_ROWS)),
            partial=scenario.load_inputs(scenario.write_file("later.csv", request.param + partial_rows)),
        )


def test_summary_counts_products_and_variants(snapshots):
    (summary,) = snapshots.full.summary.to_dict("records")
    assert (summary["rows"], summary["used"], summary["holds"]) == (8, 7, "6 products, 7 variants")


def test_log_reports_rounded_barcode(snapshots):
    assert "1 barcode" in snapshots.full.log_text


def test_log_reports_link_to_unknown_product(snapshots):
    assert "2 links picked by hand (1 to products that are not" in snapshots.full.log_text


def test_availability_depends_on_tracker_policy_and_status(snapshots):
    assert snapshots.full.get_product_values("available") == EXPECTED_AVAILABILITY


def test_product_aggregates_variant_prices_stock_and_sizes(snapshots):
    tee = snapshots.full.products["tee"]
    assert [tee[name] for name in ("price", "stock", "sizes", "sold_out_sizes")] == [20, 4, ["L"], ["M"]]


def test_category_falls_back_to_type_column(snapshots):
    categories = snapshots.full.get_product_values("category")
    assert [categories[handle] for handle in ("tee", "belt", "cap")] == ["Apparel > Tops", "Belts", "Hats"]


def test_gift_card_column_marks_product_as_service(snapshots):
    assert snapshots.full.products["gift"]["service"] == "gift card"


def test_complement_metafield_creates_shop_edge(snapshots):
    assert snapshots.full.get_edges(property_name="origin") == {("tee", "belt"): "shop"}


def test_partial_export_retires_only_variants_of_its_products(snapshots):
    assert snapshots.partial.get_product_values("available") == EXPECTED_AVAILABILITY | {"tee": False}


def test_empty_metafield_removes_shop_edge(snapshots):
    assert snapshots.partial.get_edges() == {}


@pytest.fixture(scope="module")
def handle_rename(address, tmp_path_factory):
    """The edges and the tee's complements before and after its handle changes to "shirt", under a block rule."""
    orders = build_shopify_orders(
        *[({}, [("", "Tee - Classic - L / Red"), ("S1", "Sock")])] * 4,
        *[({}, [("007", "Tee - Classic - M / Red"), ("", "Belt")])] * 3,
        *[({}, [("", "Cap")])] * 30,
    )
    rows = SHOPIFY_PRODUCT_ROWS.replace("belt; lost", "")
    renamed_rows = rows.replace("tee,", "shirt,").replace("Tee - Classic", "Shirt")
    renamed_rows = renamed_rows.replace("S1", "S2").replace(",Sock,", ",Wool sock,")
    with open_scenario(address, tmp_path_factory) as scenario:
        shop = scenario.shop
        products_path = scenario.write_file("products.csv", SHOPIFY_LEGACY_HEADER + rows)
        shop.run(products_path, scenario.write_file("orders.csv", orders), model="evidence")
        (shop.home.path / "rules.toml").write_text('[[block]]\non_product = "tee"\nproduct = "belt"\n')
        return SimpleNamespace(
            old_edges=read_edges(shop),
            old_list=shop.lists("tee", "complement"),
            snapshot=scenario.load_inputs(scenario.write_file("products.csv", SHOPIFY_LEGACY_HEADER + renamed_rows)),
            new_list=shop.lists("tee", "complement"),
        )


def test_handle_rename_removes_old_product(handle_rename):
    assert "tee" not in handle_rename.snapshot.products


def test_handle_rename_preserves_observed_edges(handle_rename):
    expected_edges = {
        (source.replace("tee", "shirt"), target.replace("tee", "shirt")): support
        for (source, target), support in handle_rename.old_edges.items()
    }
    assert handle_rename.snapshot.get_edges() == expected_edges


def test_handle_rename_preserves_list_and_block_rule(handle_rename):
    assert handle_rename.old_list["target_id"].tolist() == ["sock"]
    assert handle_rename.new_list[["source_id", "target_id"]].to_numpy().tolist() == [["shirt", "sock"]]


def test_shared_sku_in_partial_export_does_not_rename_product(loads, write_file):
    rows = SHOPIFY_PRODUCT_ROWS.splitlines(keepends=True)
    cap_row = rows.pop(4)
    loads.load(write_file("without_cap.csv", SHOPIFY_LEGACY_HEADER + "".join(rows)))
    loads.load(write_file("cap.csv", SHOPIFY_LEGACY_HEADER + cap_row))
    assert {"belt", "cap"} <= set(loads.get_products())


@pytest.fixture(scope="module")
def metafield_export():
    """One loaded product whose custom metafields have the labels of standard columns."""
    cells = {
        "Handle": "a",
        "Title": "Axe",
        "Variant SKU": "A",
        "Variant Barcodes": "gtin:4006381333931; X-7",
        "Product Category": "ha-15-3",
        "Type": "Tools",
        "Tags": "forged, sale",
        "Body (HTML)": "Sharp",
        "Description (product.metafields.custom.note)": "wrong",
        "Inventory quantity (product.metafields.a.b)": "?",
    }
    with open_merged_loads() as loads:
        yield loads.load(pd.DataFrame([cells]), build_orders(["4006381333931"], ["X-7"]))


def test_every_barcode_resolves_order_lines(metafield_export):
    assert metafield_export.get_baskets() == ["a", "a"]


def test_taxonomy_id_is_not_used_as_category(metafield_export):
    assert metafield_export.get_products("category") == {"a": "Tools"}


def test_tokens_include_tags_and_exclude_custom_metafields(metafield_export):
    assert metafield_export.workspace.fetch_column("SELECT text FROM words") == ["axe", "forged", "sale", "sharp"]
