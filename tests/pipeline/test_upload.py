"""The links that an upload includes, excludes and refuses to overwrite."""

import io
from contextlib import contextmanager
from types import SimpleNamespace

import pandas as pd
import pytest

from pkgraph.errors import StateError
from pkgraph.loaders.shopify.upload import UPLOAD_FORMAT as SHOPIFY_UPLOAD_FORMAT
from tests.support.load_snapshots import open_scenario
from tests.support.platforms import (
    CAMPING_BASKETS,
    SHOPIFY_COMPLEMENTS_COLUMN,
    SHOPIFY_RELATED_COLUMN,
    FakeShopify,
    build_camping_store,
    read_csv_rows,
)
from tests.support.shops import build_catalog, build_orders, read_edges

WOOCOMMERCE_SKU_EXPORT = """\
ID,Type,SKU,Name,Published,Regular price,Parent,Cross-sells,Upsells
1,simple,'-A,Axe,1,5,,,
2,simple,B,Bow,1,5,,'-A,
3,simple,,Cap,1,5,,,
4,simple,D,Drum,1,5,,IN-THE-BIN,
5,simple,E,Egg,1,5,,HOOD,
6,variable,HOOD,Hoodie,1,,,,
7,variation,,Hoodie - M,1,9,HOOD,,
8,simple,F,Fan,1,,,,
9,simple,S&P,Mill,1,5,,,
"""


@contextmanager
def open_shopify_scenario(connection_config, tmp_path_factory):
    """Yield a scenario with published complement lists, and the fake store that its catalog came from."""
    store = build_camping_store(FakeShopify)
    orders = store.build_orders(*CAMPING_BASKETS, *[["tent", "flysheet"]] * 20)
    with open_scenario(connection_config, tmp_path_factory) as scenario:
        catalog_path = scenario.write_file("catalog.csv", store.export_catalog())
        scenario.shop.run(catalog_path, orders, model="evidence", relations="complement")
        yield scenario, store


def load_catalog(scenario, export):
    scenario.shop.load(scenario.write_file("catalog.csv", export))


def drop_columns(export, *columns):
    return pd.read_csv(io.StringIO(export), dtype=str).drop(columns=list(columns)).to_csv(index=False)


def capture_export_error(shop, platform_name, output_directory, **options):
    with pytest.raises(StateError) as error_info:
        shop.export_to(platform_name, output_directory, **options)
    return str(error_info.value)


@pytest.fixture(scope="module")
def deleted_target_upload(address, tmp_path_factory, cli):
    """An upload from the command line, after the pegs were deleted and a one-product export was loaded."""
    with open_shopify_scenario(address, tmp_path_factory) as (scenario, store):
        output_directory = scenario.directory / "upload"
        del store.items["pegs"]
        load_catalog(scenario, store.export_catalog())
        scenario.shop.load(scenario.write_file("partial.csv", FakeShopify(store.items["gas"]).export_catalog()))
        process = cli("export", "--to", "shopify", "--out", output_directory)
        store.import_file(output_directory / "upload.csv")
        return SimpleNamespace(
            process=process,
            tent_complements=store.items["tent"].complements,
            exclusions=read_csv_rows(output_directory / "left-out.csv"),
            published_targets=set(scenario.shop.export()["target_id"]),
        )


def test_deleted_product_is_neither_published_nor_uploaded(deleted_target_upload):
    assert deleted_target_upload.tent_complements == ["soap", "mat"]
    assert "pegs" not in deleted_target_upload.published_targets


def test_target_missing_from_catalog_is_reported(deleted_target_upload):
    assert ("tent", "sku-flysheet") in {
        (row["source_id"], row["target_id"]) for row in deleted_target_upload.exclusions
    }
    assert "sku-flysheet" in deleted_target_upload.process.stderr


def test_export_command_prints_diff(deleted_target_upload):
    assert "Foam mat" in deleted_target_upload.process.stdout


@pytest.fixture(scope="module")
def rule_uploads(address, tmp_path_factory):
    """The tent's complements after each of four uploads with changing rules and manual links."""
    with open_shopify_scenario(address, tmp_path_factory) as (scenario, store):
        output_directory = scenario.directory / "upload"
        rules_path = scenario.shop.home.path / "rules.toml"
        complements = store.items["tent"].complements

        def import_upload():
            load_catalog(scenario, store.export_catalog())
            scenario.shop.export_to("shopify", output_directory)
            store.import_file(output_directory / "upload.csv")
            return list(complements)

        results = SimpleNamespace()
        complements.clear()
        results.after_removal = import_upload()
        rules_path.write_text('[[block]]\nproduct = "pegs"\n[[pin]]\nproduct = ["gas", "lamp"]')
        results.after_rules = import_upload()
        complements.append("pegs")
        rules_path.write_text('[[pin]]\nproduct = ["gas", "lamp"]')
        results.after_manual_link = import_upload()
        rules_path.write_text('[[block]]\nproduct = "pegs"')
        results.after_block = import_upload()
        results.last_diff = read_csv_rows(output_directory / "diff.csv")
        return results


def test_removed_manual_link_is_not_uploaded(rule_uploads):
    assert rule_uploads.after_removal == ["pegs", "mat"]


def test_upload_applies_pin_and_block_rules(rule_uploads):
    assert rule_uploads.after_rules == ["gas", "lamp", "mat"]


def test_manually_restored_link_is_ranked_first(rule_uploads):
    assert rule_uploads.after_manual_link == ["pegs", "gas", "lamp", "mat"]


def test_block_rule_removes_manual_link(rule_uploads):
    assert rule_uploads.after_block == ["mat"]


def test_diff_reports_line_of_block_rule(rule_uploads):
    assert "blocked by line 1 of rules.toml" in {row["reason"] for row in rule_uploads.last_diff}


@pytest.fixture(scope="module")
def split_upload(address, tmp_path_factory):
    """An upload with a file size limit of one byte, after the lamp was unpublished."""
    with open_shopify_scenario(address, tmp_path_factory) as (scenario, store), pytest.MonkeyPatch.context() as patch:
        directory = scenario.directory / "upload"
        load_catalog(scenario, store.export_catalog().replace("Lamps,TRUE", "Lamps,FALSE"))
        patch.setattr(SHOPIFY_UPLOAD_FORMAT, "max_file_bytes", 1)
        diff = scenario.shop.export_to("shopify", directory)
        handles = [row["Handle"] for path in directory.glob("upload*.csv") for row in read_csv_rows(path)]
        return SimpleNamespace(diff=diff, handles=handles, directory=directory)


def test_size_limit_splits_upload_and_undo_files(split_upload):
    assert sorted(split_upload.handles) == sorted(set(split_upload.diff["source_id"]))
    assert (split_upload.directory / f"undo-{len(split_upload.handles)}.csv").exists()


def test_unpublished_shopify_product_is_excluded(split_upload):
    assert "lamp" not in split_upload.handles


@pytest.fixture(scope="module")
def latest_export_uploads(address, tmp_path_factory):
    """An upload after a plain table changed the tent, and the errors after two exports with missing columns."""
    with open_shopify_scenario(address, tmp_path_factory) as (scenario, store):
        shop = scenario.shop
        results = SimpleNamespace(directory=scenario.directory / "upload", error_directory=scenario.directory / "error")
        shop.load(pd.DataFrame({"product_id": ["tent"], "title": "TENT 2P (internal)", "status": "draft"}))
        shop.export_to("shopify", results.directory)
        load_catalog(scenario, drop_columns(store.export_catalog(), "Status"))
        results.status_error = capture_export_error(shop, "shopify", results.error_directory, assume_no_picks=True)
        load_catalog(scenario, drop_columns(store.export_catalog(), SHOPIFY_COMPLEMENTS_COLUMN, SHOPIFY_RELATED_COLUMN))
        results.links_error = capture_export_error(shop, "shopify", results.error_directory, assume_no_picks=True)
        return results


@pytest.mark.parametrize("file_name", ["upload.csv", "undo.csv"])
def test_row_repeats_title_and_status_of_platform_export(latest_export_uploads, file_name):
    (tent_row,) = (row for row in read_csv_rows(latest_export_uploads.directory / file_name) if row["Handle"] == "tent")
    assert (tent_row["Title"], tent_row["Status"]) == ("Tent", "active")


def test_export_without_status_column_raises_state_error(latest_export_uploads):
    assert "no column Status" in latest_export_uploads.status_error


def test_assume_no_picks_is_rejected_when_manual_links_exist(latest_export_uploads):
    assert "no column Complementary" in latest_export_uploads.links_error


def test_rejected_upload_creates_no_directory(latest_export_uploads):
    assert not latest_export_uploads.error_directory.exists()


def test_link_matching_unimported_upload_is_manual(address, tmp_path_factory):
    with open_shopify_scenario(address, tmp_path_factory) as (scenario, store):
        scenario.shop.export_to("shopify", scenario.directory)
        store.items["lamp"].complements.append("gas")
        store.items["gas"].stock = 0
        load_catalog(scenario, store.export_catalog())
        diff = scenario.shop.export_to("shopify", scenario.directory)
        assert read_edges(scenario.shop, value="origin")["lamp", "gas"] == "shop"
        assert "removed" not in set(diff["change"])


def test_shopify_products_with_formula_title_or_unsupported_status_are_excluded(address, tmp_path_factory):
    with open_shopify_scenario(address, tmp_path_factory) as (scenario, store):
        output_directory = scenario.directory / "upload"
        store.items["lamp"].title = "Lamp;=1+1"
        store.items["gas"].price = 0  # a free gift, which has no list
        load_catalog(scenario, store.export_catalog().replace("only manual,active", "only manual,unlisted"))
        scenario.shop.export_to("shopify", output_directory)
    assert {row["Handle"] for row in read_csv_rows(output_directory / "upload.csv")} == {"tent", "pegs", "soap"}
    assert not [path for path in output_directory.iterdir() if ";=" in path.read_text()]


@pytest.fixture(scope="module")
def woocommerce_uploads(address, tmp_path_factory):
    """The output directories of a default upload and of an upload with `without_sku`."""
    with open_scenario(address, tmp_path_factory) as scenario:
        shop = scenario.shop
        shop.home.path.mkdir(parents=True, exist_ok=True)
        (shop.home.path / "rules.toml").write_text('[[pin]]\nproduct = ["8", "6", "3", "2"]')
        shop.run(scenario.write_file("catalog.csv", WOOCOMMERCE_SKU_EXPORT), model="evidence", relations="complement")
        directories = SimpleNamespace(default=scenario.directory / "default", without_sku=scenario.directory / "all")
        shop.export_to("woocommerce", directories.default)
        shop.export_to("woocommerce", directories.without_sku, without_sku=True)
        return directories


def test_woocommerce_row_repeats_sku_and_links_by_id(woocommerce_uploads):
    rows = read_csv_rows(woocommerce_uploads.default / "upload.csv")
    assert {row["ID"]: (row["SKU"], row["Cross-sells"]) for row in rows} == {
        "1": ("-A", "id:6, id:3"),
        "2": ("B", "id:1, id:6"),
        "6": ("HOOD", "id:3, id:2"),
        "8": ("F", "id:6, id:3"),
    }


def test_woocommerce_undo_links_by_id(woocommerce_uploads):
    assert read_csv_rows(woocommerce_uploads.default / "undo.csv")[1]["Cross-sells"] == "id:1"


def test_woocommerce_products_with_unsafe_sku_or_link_are_excluded(woocommerce_uploads):
    exclusions = read_csv_rows(woocommerce_uploads.default / "left-out.csv")
    assert {row["source_id"] for row in exclusions} == {"3", "4", "5", "9"}


def test_without_sku_option_writes_separate_file_without_sku_column(woocommerce_uploads):
    rows = read_csv_rows(woocommerce_uploads.without_sku / "upload-2.csv")
    assert {row["ID"] for row in rows if "SKU" not in row} == {"3", "9"}


@pytest.fixture(scope="module")
def incremental_catalog_uploads(address, tmp_path_factory):
    """The results of uploads after a plain catalog, an export without link columns, and an export with them."""
    with open_scenario(address, tmp_path_factory) as scenario:
        shop = scenario.shop
        directory = scenario.directory / "upload"
        results = SimpleNamespace()
        shop.run(build_catalog(*"ABC"), build_orders(*["AB"] * 5, *["C"] * 20), model="evidence")
        results.no_catalog_error = capture_export_error(shop, "shopify", directory)
        load_catalog(scenario, "SKU,Name,Regular price\nA,Axe,1\nB,Bow,1\n")
        results.no_links_error = capture_export_error(shop, "woocommerce", directory)
        results.assume_no_picks_diff = shop.export_to("woocommerce", directory, assume_no_picks=True)
        load_catalog(scenario, 'SKU,Name,Cross-sells\nA,Axe,"x\\,y"\nB,Bow,\n"x,y",Yew,\n')
        shop.export_to("woocommerce", directory)
        results.last_upload_rows = read_csv_rows(directory / "upload.csv")
        return results


def test_upload_without_platform_catalog_raises_state_error(incremental_catalog_uploads):
    assert "Load Shopify's product export first" in incremental_catalog_uploads.no_catalog_error


def test_export_without_link_columns_raises_state_error(incremental_catalog_uploads):
    assert "no column Cross-sells" in incremental_catalog_uploads.no_links_error


def test_assume_no_picks_accepts_export_without_link_columns(incremental_catalog_uploads):
    diff = incremental_catalog_uploads.assume_no_picks_diff
    assert diff.query("list == 'Cross-sells'")["target_id"].tolist() == ["B", "A"]


def test_comma_in_linked_sku_is_escaped(incremental_catalog_uploads):
    assert incremental_catalog_uploads.last_upload_rows[0] == {"SKU": "A", "Cross-sells": "x\\,y, B"}
