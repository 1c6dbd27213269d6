"""Repeated cycles of catalog export, upload and import on each platform."""

import copy
from dataclasses import dataclass

import pandas as pd
import pytest

from tests.support.load_snapshots import open_scenario
from tests.support.platforms import (
    CAMPING_BASKETS,
    FakeMagento,
    FakeShopify,
    FakeStore,
    FakeWooCommerce,
    build_camping_store,
    read_csv_rows,
)
from tests.support.shops import read_edges


@dataclass(frozen=True)
class UploadCycle:
    """The inputs and the results of one cycle of load, upload and import."""

    store_before: FakeStore
    store_after: FakeStore
    store_after_undo: FakeStore
    diff: pd.DataFrame
    rows_by_file: dict
    archive_count: int
    manual_links: set


def read_manual_links(shop):
    titles = dict(shop.query("MATCH (p:Product) RETURN p.id, p.title").itertuples(index=False))
    supplied_counts = read_edges(shop, value="supplied") | read_edges(shop, "SUBSTITUTE", "supplied")
    return {(titles[source], titles[target]) for (source, target), count in supplied_counts.items() if pd.notna(count)}


def run_cycle(scenario, store, *extra_inputs):
    output_directory = scenario.directory / "upload"
    catalog_path = scenario.write_file("catalog.csv", store.export_catalog())
    scenario.shop.run(catalog_path, *extra_inputs, model="evidence", relations=["complement", "substitute"])
    store_before = copy.deepcopy(store)
    diff = scenario.shop.export_to(store.name, output_directory, top=10)
    store.import_files(output_directory)
    store_after_undo = copy.deepcopy(store)
    store_after_undo.import_files(output_directory, "undo")
    return UploadCycle(
        store_before=store_before,
        store_after=copy.deepcopy(store),
        store_after_undo=store_after_undo,
        diff=diff,
        rows_by_file={path.name: read_csv_rows(path) for path in output_directory.glob("*.csv")},
        archive_count=len(list(output_directory.glob("before-*.zip"))),
        manual_links=read_manual_links(scenario.shop),
    )


@pytest.fixture(scope="module", params=[FakeShopify, FakeWooCommerce, FakeMagento], ids=lambda store: store.name)
def cycles(request, address, tmp_path_factory):
    """Four cycles. Before the third, the pegs sell out and the shop replaces the tent's manual link."""
    store = build_camping_store(request.param)
    with open_scenario(address, tmp_path_factory) as scenario:
        results = [run_cycle(scenario, store, store.build_orders(*CAMPING_BASKETS)), run_cycle(scenario, store)]
        store.items["pegs"].stock = 0
        store.items["tent"].complements[:] = ["gas", "pegs", "mat"]
        return [*results, run_cycle(scenario, store), run_cycle(scenario, store)]


def list_non_link_attributes(store):
    return [(item.key, item.title, item.is_draft, item.price, item.stock) for item in store.items.values()]


def test_import_changes_only_links(cycles):
    for cycle in cycles:
        assert list_non_link_attributes(cycle.store_after) == list_non_link_attributes(cycle.store_before)


def test_no_cell_starts_with_formula_character(cycles):
    rows = [row for cycle in cycles for file_rows in cycle.rows_by_file.values() for row in file_rows]
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))]


def test_published_links_follow_manual_links(cycles):
    items = cycles[0].store_after.items
    assert items["tent"].complements == ["soap", "pegs", "mat"]
    assert items["lamp"].complements == ["gas"]
    assert items["mat"].substitutes[0] == "air"


def test_import_preserves_display_setting(cycles):
    assert cycles[0].store_after.items["mat"].display == "only manual"


def test_draft_product_gets_links_and_remains_draft(cycles):
    draft_product = cycles[0].store_after.items["air"]
    assert draft_product.substitutes[0] == "mat"
    assert draft_product.is_draft


def test_upload_has_one_row_per_changed_product(cycles):
    assert len(cycles[0].rows_by_file["upload.csv"]) == cycles[0].diff["source_id"].nunique()


def test_returned_diff_has_unescaped_titles(cycles):
    assert ["Tent", "added", "=Pegs, steel"] in cycles[0].diff[["source", "change", "target"]].to_numpy().tolist()


def test_undo_restores_original_store(cycles):
    assert cycles[0].store_after_undo.items == cycles[0].store_before.items


def test_unchanged_lists_produce_no_upload_file(cycles):
    assert cycles[1].diff.empty
    assert "upload.csv" not in cycles[1].rows_by_file


def test_previous_files_are_archived(cycles):
    assert cycles[1].archive_count == 1


def test_imported_links_are_not_loaded_as_manual_links(cycles):
    assert cycles[1].manual_links == {("Tent", "Soap"), ("Foam mat", "Air mat")}


def test_edited_links_are_loaded_as_manual_links(cycles):
    for cycle in cycles[2:]:
        assert cycle.manual_links == {("Tent", "Gas"), ("Foam mat", "Air mat")}


def test_sold_out_target_is_removed(cycles):
    complements = cycles[2].store_after.items["tent"].complements
    assert "=Pegs, steel" in set(cycles[2].diff.query("source == 'Tent' and change == 'removed'")["target"])
    assert complements[:2] == ["gas", "mat"]
    assert "pegs" not in complements
