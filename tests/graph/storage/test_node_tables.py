"""The round trip of Product nodes whose titles and prices come from order lines."""

import pandas as pd

from tests.support.shops import build_orders


def read_products(shop):
    rows = shop.query("MATCH (p:Product) RETURN p.id AS id, [p.title, p.price, p.available] AS values")
    return dict(zip(rows["id"], map(list, rows["values"]), strict=True))


def test_line_details_survive_stock_loads_and_never_become_catalog_values(shop, skip_compaction):
    shop.load(build_orders("ABC", title=["Axe", "Bow", "Cap"], price=[1, 2, 3]))
    stock = pd.DataFrame({"product_id": ["A"], "in_stock": "no"})
    for columns in ({}, {"price": 9}, {"price": None}, {"in_stock": "yes"}):
        shop.load(stock.assign(**columns))
    assert read_products(shop) == {"A": ["Axe", 1, True], "B": ["Bow", 2, True], "C": ["Cap", 3, True]}
    shop.forget(load=1)
    assert read_products(shop) == {"A": [None, None, True]}
