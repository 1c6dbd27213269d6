"""What a new run replaces, and what it leaves alone."""

import pytest

from pkgraph.errors import StateError
from tests.support.camping_shop import ORDERS, PRODUCTS
from tests.support.shops import build_catalog, build_orders, read_edges

OTHER_RELATIONS = ["substitute", "search", "is_a"]


def test_recommender_model_keeps_lists_of_other_relations(shop):
    shop.run(PRODUCTS, ORDERS, model="evidence", min_score=0)
    expected = shop.export(OTHER_RELATIONS)
    assert expected["relation"].nunique() == 3
    shop.train("prod2vec", settings={"epochs": 1})
    shop.complete()
    lists = shop.export(OTHER_RELATIONS)
    assert (
        lists.query("relation != 'substitute'")
        .reset_index(drop=True)
        .equals(expected.query("relation != 'substitute'").reset_index(drop=True))
    )
    # The substitutes are the first run's candidates, without the new complements.
    assert shop.query("MATCH ()-[r:INFERRED_SUBSTITUTE]->() RETURN DISTINCT r.run AS run")["run"].tolist() == [1]


def test_stored_vectors_follow_published_model(shop):
    shop.load(PRODUCTS, ORDERS)
    for seed in (0, 1):
        shop.train("prod2vec", seed=seed, settings={"epochs": 1})
        shop.complete()
        vectors = shop.embeddings(write=seed == 0).set_index("id")["vector"]
        stored_vector = shop.query("MATCH (p:Product {id: 'T'}) RETURN p.embedding AS vector")["vector"][0]
        assert stored_vector == pytest.approx(vectors["T"].tolist())


def test_write_over_server_edge_limit_is_refused_before_it_starts(shop, graph, monkeypatch):
    tables = build_catalog(*"ABCDEFGH"), build_orders(*["AB", "CD", "EF"] * 20)
    monkeypatch.setenv("PKGRAPH_MAX_EDGES", "5")
    with pytest.raises(StateError, match=r"about .* edges.* limit is taken to be 5 edges"):
        shop.load(*tables)
    assert not graph.execute_read("MATCH (n:!PkgShop) RETURN n")
    monkeypatch.setenv("PKGRAPH_MAX_EDGES", "31")
    shop.load(*tables)
    shop.train("evidence")
    with pytest.raises(StateError, match="Choose fewer relations with --relation"):
        shop.complete()
    assert not read_edges(shop, "INFERRED_COMPLEMENT", "rank")
    shop.complete("complement", top=1)
    assert sorted(source for source, _ in read_edges(shop, "INFERRED_COMPLEMENT", "rank")) == [*"ABCDEFGH"]
