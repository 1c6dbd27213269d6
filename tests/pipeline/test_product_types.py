"""Types in the graph and in `pkgraph types`, through runs and edits of types.toml."""

import logging

import pytest

from pkgraph.errors import InputError
from pkgraph.pipeline.backup.archive import list_home_files
from pkgraph.shop import Shop
from tests.support.shops import build_catalog, read_edges

PRODUCTS = build_catalog(
    *"SDJRBX",
    title=["Shampoo", "Conditioner", "Jeans", "Canyon leather belt - Red", "Canyon leather belt - Blue", "Xqzv"],
)
ASSIGNMENT = '[[assign]]\nproduct = "X"\ntype = "belt"\n'
ADD_ON_QUERY = "MATCH (:Product {id: 'J'})-[:HAS_TYPE]->()-[:GOES_WITH]->()<-[:HAS_TYPE]-(p) RETURN p.id AS id"
ELEMENT_QUERY = "MATCH ()-[r:HAS_TYPE|KIND_OF|GOES_WITH|IN_FAMILY]->() RETURN r.marker AS marker"


@pytest.fixture
def typed_shop(shop):
    shop.run(PRODUCTS, model="evidence")
    return shop


def write_overrides(shop, text):
    (shop.home.path / "types.toml").write_text(text, encoding="utf-8")


def read_add_ons(shop):
    return set(shop.query(ADD_ON_QUERY)["id"])


def test_run_writes_types_links_and_families(typed_shop):
    assert read_add_ons(typed_shop) == {"R", "B"}
    assert typed_shop.query("type-add-ons", {"product": "Jeans"})["products"].tolist() == [2]
    families = typed_shop.query(
        "MATCH (p)-[:IN_FAMILY]->(f:Family) WITH f, p ORDER BY p.id RETURN f.name, collect(p.id) AS ids"
    )
    assert families["ids"].tolist() == [["B", "R"]]
    unused_types = "MATCH (t:ProductType) WHERE NOT EXISTS { (t)<-[:KIND_OF*0..]-()<-[:HAS_TYPE]-() } RETURN t.name"
    assert typed_shop.query(unused_types).empty


def test_type_listings_follow_overrides_before_next_run(typed_shop, caplog):
    assert typed_shop.list_types().set_index("id").loc["X", ["type", "confidence"]].isna().all()
    with pytest.raises(InputError, match="'X' has no type"):
        typed_shop.list_type_links("Xqzv")
    write_overrides(typed_shop, ASSIGNMENT)
    with caplog.at_level(logging.INFO, "pkgraph"):
        assert typed_shop.list_types().set_index("id").loc["X", ["type", "confidence"]].tolist() == ["belt", 1]
    assert "Typed 6 of 6 products" in caplog.messages
    assert typed_shop.list_type_links("J").set_index("target")["products"]["belt"] == 3
    assert "belt" in typed_shop.find_types("GURTEL")["type"].tolist()


def test_update_applies_overrides_and_rewrites_only_changed_edges(typed_shop):
    typed_shop.query("MATCH ()-[r:HAS_TYPE|KIND_OF|GOES_WITH|IN_FAMILY]->() SET r.marker = true", write=True)
    write_overrides(typed_shop, ASSIGNMENT)
    typed_shop.complete(update=True)
    assert read_add_ons(typed_shop) == {"R", "B", "X"}
    assert typed_shop.query(ELEMENT_QUERY)["marker"].isna().sum() == 1
    assert ("J", "X") in read_edges(typed_shop, "INFERRED_COMPLEMENT", "rank")


def test_unused_types_are_deleted_and_user_nodes_are_kept(typed_shop):
    typed_shop.query("MATCH (p:Product {id: 'J'}) CREATE (p)-[:HAS_TYPE]->(:ProductType {name: 'jeans'})", write=True)
    write_overrides(typed_shop, '[[assign]]\nproduct = "J"\ntype = "none"')
    typed_shop.complete()
    rows = typed_shop.query(
        "MATCH (t {name: 'jeans'}) RETURN t.pkgraph IS NULL AS is_user_node, COUNT { (t)--() } AS degree"
    )
    assert rows.to_numpy().tolist() == [[True, 1]]


def test_second_home_follows_stored_overrides_until_file_is_deleted(typed_shop, tmp_path):
    write_overrides(typed_shop, ASSIGNMENT)
    typed_shop.complete()
    with Shop(tmp_path / "second") as second_shop:
        assert second_shop.list_types()["type"].notna().all()
    (typed_shop.home.path / "types.toml").unlink()
    typed_shop.complete()
    assert read_add_ons(typed_shop) == {"R", "B"}


def test_invalid_overrides_stop_run_before_it_loads(shop, graph):
    shop.home.create_directory()
    write_overrides(shop, "[[link]]")
    with pytest.raises(InputError, match=r"types\.toml, line 1"):
        shop.run(PRODUCTS, model="evidence")
    assert not graph.execute_read("MATCH (p:Product) RETURN p")


@pytest.mark.quick
def test_backup_includes_overrides(tmp_path):
    shop = Shop(tmp_path)
    write_overrides(shop, ASSIGNMENT)
    assert [path.name for path in list_home_files(shop.home)] == ["types.toml"]
