"""Tables with non-standard headers, workbooks, and order lines that identify products by name."""

from types import SimpleNamespace

import pandas as pd
import pytest

from pkgraph.errors import InputError
from tests.support.graph_state import build_symmetric_edges, read_product_property
from tests.support.load_snapshots import open_scenario
from tests.support.shops import build_aliases, build_catalog, build_orders, read_edges

ERP_ORDERS = "Report of March\n\nBeleg;Ware;Datum\n1;A;14.03.2026\n1;B;14.03.2026\n"
ERP_CATALOG = "product_id,title,Ware\nA,Axe,x\nB,Bow,y\n"


@pytest.mark.parametrize(
    ("mapping", "expected_message"),
    [({"session": "Beleg"}, "column name comes first"), ({"title": "Nom"}, "fits none")],
    ids=["unknown_column", "unknown_title"],
)
def test_invalid_mapping_raises_input_error(shop, write_file, mapping, expected_message):
    with pytest.raises(InputError, match=expected_message):
        shop.load(write_file("catalog.csv", ERP_CATALOG), map=mapping)


@pytest.fixture(scope="module")
def mapped_loads(address, tmp_path_factory, cli):
    """The results of a load with `--map` options, and of a later load of the same columns without them."""
    with open_scenario(address, tmp_path_factory) as scenario:
        paths = [scenario.write_file("catalog.csv", ERP_CATALOG), scenario.write_file("erp.csv", ERP_ORDERS)]
        cli("load", *paths, "--map", "session_id=beleg", "--map", "product_id=Ware", "--map", "timestamp=Datum")
        april_path = scenario.write_file("april.csv", "Ware,Datum,BELEG\nA,2026-04-01,2\nB,2026-04-01,2\n")
        return SimpleNamespace(titles=read_product_property(scenario.shop), snapshot=scenario.load_inputs(april_path))


def test_mapping_is_not_applied_to_recognised_file(mapped_loads):
    assert mapped_loads.titles == {"A": "Axe", "B": "Bow"}


def test_saved_mapping_applies_to_reordered_header(mapped_loads):
    assert mapped_loads.snapshot.get_edges() == build_symmetric_edges("AB", 2)


def test_workbook_loads_every_recognised_sheet(shop, tmp_path):
    path = tmp_path / "shop.xlsx"
    catalog = build_catalog(12, "007", price=[1.5, 2])
    orders = pd.DataFrame({"Order": 1, "Item": [12, "007"], "timestamp": pd.Timestamp("2026-03-14 15:30")})
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"Read me": ["Exported on Monday"]}).to_excel(workbook, sheet_name="Notes", index=False)
        catalog.to_excel(workbook, sheet_name="Items", index=False, startrow=2, startcol=1)
        orders.to_excel(workbook, sheet_name="Sales", index=False)
    assert shop.load(path, map={"session_id": "Order", "product_id": "Item"})["used"].tolist() == [2, 2]
    assert read_product_property(shop, "price") == {"12": 1.5, "007": 2}
    assert read_edges(shop) == build_symmetric_edges(["12", "007"], 1)


def test_ambiguous_product_name_is_resolved_only_by_alias(shop):
    shop.load(build_catalog(*"ABC", title=["Mug", "mug", "Tea"]), build_orders(["Mug", "tea"]))
    assert read_edges(shop) == {}
    shop.load(build_aliases(Mug="B"))
    assert read_edges(shop) == build_symmetric_edges("BC", 1)


def test_stock_column_that_platform_reader_skips_is_reported(loads, write_file):
    loads.load(write_file("products.csv", "Handle,Title,Price,Stock,Weight\naxe,Axe,9,0,2\n"))
    assert "ignored the columns Stock." in loads.messages
