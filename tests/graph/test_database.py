"""The checks that a home and a database belong together and have supported formats."""

import pytest

from pkgraph.errors import StateError
from pkgraph.shop import Shop
from tests.support.shops import build_catalog


@pytest.fixture
def loaded_shop(shop):
    shop.load(build_catalog("A"))
    return shop


def test_load_rejects_database_with_reserved_labels_and_no_shop_record(shop, graph):
    graph.execute_write("CREATE (:Product {id: 'external'})")
    with pytest.raises(StateError, match="Product nodes that pkgraph did not write"):
        shop.load(build_catalog("A"))
    assert graph.execute_read("MATCH (n) RETURN properties(n) AS n") == [{"n": {"id": "external"}}]
    assert not shop.home.exists


def test_load_rejects_newer_graph_format(loaded_shop, graph):
    graph.execute_write("MATCH (record:PkgShop) SET record.format = 99")
    with pytest.raises(StateError, match=r"graph .* has format 99"):
        loaded_shop.load(build_catalog("B"))


def test_load_rejects_newer_home_format(shop):
    shop.start()
    (shop.home.path / "home.json").write_text('{"format": 99}')
    with pytest.raises(StateError, match=r"home .* has format 99"):
        shop.load(build_catalog("B"))


def test_home_rejects_database_of_another_shop(loaded_shop, graph):
    graph.execute_write("MATCH (record:PkgShop) SET record.id = 'another shop'")
    with pytest.raises(StateError, match="holds another"):
        loaded_shop.status()


def test_home_of_external_server_requires_uri(shop, monkeypatch):
    shop.start()
    monkeypatch.delenv("NEO4J_URI")
    with pytest.raises(StateError, match="uses the server at bolt://"):
        Shop().status()
