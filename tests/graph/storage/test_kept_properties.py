"""Kept catalog columns as properties of the nodes."""

import pandas as pd
import pytest

from pkgraph.graph.storage import kept_properties
from tests.support.shops import build_catalog

HOSTILE_NAME = "size`} cm"
CATALOG = build_catalog("A", "B", season=["winter", "summer"], weight=["2,5", "3"], origin=["Peru", None])


def read_properties(shop, *names):
    rows = shop.query("MATCH (p:Product) RETURN p.id AS id, properties(p) AS properties")
    return {row.id: tuple(map(row.properties.get, names)) for row in rows.itertuples()}


@pytest.mark.quick
def test_colliding_name_gets_unused_prefixed_name():
    columns = ["origin", "catalog_origin", "embedding", "Origin"]
    names = [kept_properties.get_property_name(column, columns) for column in columns]
    assert names == ["catalog_catalog_origin", "catalog_origin", "catalog_embedding", "Origin"]


def test_kept_columns_are_typed_merged_and_undone(shop, skip_compaction):
    shop.load(CATALOG)
    shop.load(CATALOG.assign(**{HOSTILE_NAME: 7}), keep_columns=["season", "weight", "origin", HOSTILE_NAME])
    assert read_properties(shop, "origin", "catalog_origin", HOSTILE_NAME)["A"] == ("catalog", "Peru", 7)
    shop.load(pd.DataFrame({"product_id": ["A", "B"], "in_stock": "no", "Season": ["spring", None]}))
    assert read_properties(shop, "season", "weight") == {"A": ("spring", 2.5), "B": (None, 3)}
    shop.forget(load=2)
    assert read_properties(shop, "season", "weight") == {"A": ("spring", None), "B": (None, None)}
    shop.forget(load=3)
    assert read_properties(shop, "season", "kept_columns") == {"A": (None, None), "B": (None, None)}


def test_repeated_load_completes_interrupted_write(shop, monkeypatch):
    def interrupt_write(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(kept_properties, "_update_nodes", interrupt_write)
        shop.load(CATALOG, keep_columns="season")
    shop.load(CATALOG)
    assert read_properties(shop, "season") == {"A": ("winter",), "B": ("summer",)}
