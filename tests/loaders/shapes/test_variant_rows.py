"""Catalogs with variants, in each layout."""

import pytest

from tests.support.staged_rows import read_recognised_rows

pytestmark = pytest.mark.quick

LAYOUTS = {
    "typed_rows": "Type,Product ID,Name,SKU,Price\n"
    "product,1,Tee,,9\nvariant,2,,T-S,\nvariant,3,,T-M,\nproduct,2,Cap,C,5\n",
    "shared_id": "Product ID,Name,SKU,Price\n1,Tee,T-S,9\n2,Cap,C,5\n1,Tee,T-M,9\n",
    "blank_id": "Product ID,Name,SKU,Price\n1,Tee,T-S,9\n,,T-M,9\n2,Cap,C,5\n",
    "untitled_rows": "Name,SKU,Price\nTee,,9\n,T-S,\n,T-M,\nCap,C,5\n",
    "sku_list": 'Name,SKU,Price\nTee,"T-S, T-M",9\nCap,C,5\n',
    "parent_row_id": "id,parent_id,product_number,name,stock\na,,T,Tee,\nb,a,T-S,,1\nc,a,T-M,,1\nd,,C,Cap,1\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_gives_products_with_their_variants(write_file, layout):
    rows = read_recognised_rows(write_file("products.csv", LAYOUTS[layout]), "product_id parent_id title sku")
    titles = {product_id: title for product_id, parent_id, title, _ in rows if not parent_id}
    assert sorted(titles.values()) == ["Cap", "Tee"]
    assert [(titles[parent_id], sku) for _, parent_id, _, sku in rows if parent_id] == [("Tee", "T-S"), ("Tee", "T-M")]


def test_option_columns_become_options(write_file):
    path = write_file("products.csv", "Product ID,Name,Size,Color,Price\n1,Tee,S,Red,9\n1,Tee,M,Red,9\n")
    assert read_recognised_rows(path, "options") == [(None,), ("Size: S / Color: Red",), ("Size: M / Color: Red",)]
