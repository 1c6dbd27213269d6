"""Shopify's inventory export."""

import pytest

PRODUCTS_WITHOUT_QUANTITIES = """\
Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Policy
a,Axe,Size,S,A1,shopify,deny
b,Bow,Size,S,B1,shopify,deny
c,Cap,Size,S,C1,shopify,continue
d,Dye,Size,S,D1,,deny
"""
ROW_PER_LOCATION = """\
Handle,Title,Option1 Value,SKU,Location,Available
a,Axe,S,A1,Shop,0
a,Axe,S,A1,Depot,not stocked
b,Bow,S,B1,Shop,-2
b,Bow,S,B1,Depot,1
c,Cap,S,C1,Shop,0
"""
COLUMN_PER_LOCATION = """\
Handle,Title,Option1 Value,SKU,COO,Shop,Depot
a,Axe,S,A1,,0,not stocked
b,Bow,S,B1,,-2,1
c,Cap,S,C1,,0,0
"""


def test_product_export_without_quantities_requests_inventory_export(loads, write_file):
    loads.load(write_file("products.csv", PRODUCTS_WITHOUT_QUANTITIES))
    assert "Load the inventory export too" in loads.messages


@pytest.mark.parametrize("inventory", [ROW_PER_LOCATION, COLUMN_PER_LOCATION], ids=["rows", "columns"])
def test_availability_sums_stock_over_locations(loads, write_file, inventory):
    loads.load(write_file("products.csv", PRODUCTS_WITHOUT_QUANTITIES))
    loads.load(write_file("inventory.csv", inventory))
    assert loads.get_products() == {"a": False, "b": True, "c": True, "d": True}
