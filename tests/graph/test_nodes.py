"""pkgraph does not modify nodes, edges or properties that it did not write."""

import pytest

from pkgraph.errors import StateError
from tests.support.shops import build_catalog, build_orders, read_edges

USER_NODES_QUERY = "MATCH (n) WHERE n.pkgraph IS NULL RETURN properties(n), COUNT { (n)--() } ORDER BY elementId(n)"


@pytest.fixture
def user_nodes(shop, graph):
    """The user's own nodes and their degrees, after they are linked to a loaded shop."""
    graph.execute_write("CREATE (:Supplier {name: 'Acme'})")
    shop.load(build_catalog("A", "B", title=["tent", "pegs"]), build_orders("AB"))
    graph.execute_write("""
        MATCH (s:Supplier), (a:Product {id: 'A'}), (w:Word {text: 'tent'})
        CREATE (s)-[:LIKES]->(w), (a)-[:COMPLEMENT {support: 9}]->(:Product {id: 'external'}), (:Word {text: 'unused'})
        SET a.note = 'custom'
    """)
    return graph.execute_read(USER_NODES_QUERY)


def test_load_preserves_user_nodes_edges_and_properties(shop, graph, user_nodes):
    shop.load(build_catalog("A", "B", title=["tarp", "pegs"]), build_orders("AB", "AB"), full_catalog=True)
    assert graph.execute_read(USER_NODES_QUERY) == user_nodes
    assert graph.execute_read("MATCH (a:Product {id: 'A'}) RETURN a.note AS note") == [{"note": "custom"}]
    assert set(read_edges(shop, "DESCRIBE")) == {("tarp", "A"), ("pegs", "B")}


def test_load_rejects_key_of_user_node(shop, graph, user_nodes):
    with pytest.raises(StateError, match="'external' that pkgraph did not write"):
        shop.load(build_catalog("external"))
    assert graph.execute_read(USER_NODES_QUERY) == user_nodes
