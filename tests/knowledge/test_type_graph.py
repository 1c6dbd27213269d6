"""The shipped files, and the inheritance of links."""

import pytest

from pkgraph.knowledge.fit.product_fit import ATTRIBUTES
from pkgraph.knowledge.type_graph import LANGUAGES, STRENGTHS, load_type_graph, read_shipped_rows
from tests.support.knowledge.type_graphs import CAMPING_GRAPH, read_links

pytestmark = pytest.mark.quick


def test_shipped_graph_has_1500_types_and_8000_links():
    graph = load_type_graph()
    assert (~graph.types["is_group"]).sum() >= 1_500 and len(graph.links) >= 8_000


def test_shipped_types_have_unique_lower_case_name():
    names = read_shipped_rows("types")["name"]
    assert names[names.duplicated() | (names != names.str.lower().str.strip())].tolist() == []


def test_shipped_types_have_known_parent_unless_they_are_departments():
    rows = read_shipped_rows("types")
    is_department = (rows["parent"] == "") & (rows["group"] == "yes")
    assert rows["name"][~is_department & ~rows["parent"].isin(rows["name"])].tolist() == []


def test_shipped_types_have_name_in_every_language():
    graph = load_type_graph()
    assert graph.names.groupby("language")["type_index"].nunique().to_dict() == dict.fromkeys(
        LANGUAGES, len(graph.types)
    )


def test_shipped_links_join_two_known_types_once():
    type_names = read_shipped_rows("types").query("group == ''")["name"]
    pairs = read_shipped_rows("links")[["source", "target"]]
    is_valid = pairs["source"].isin(type_names) & pairs["target"].isin(type_names) & ~pairs.duplicated()
    assert pairs[~is_valid].to_numpy().tolist() == []


def test_shipped_links_join_no_type_to_its_ancestor():
    graph = load_type_graph()
    pairs = graph.links[["source", "target"]].to_numpy().tolist()
    assert [(a, b) for a, b in pairs if a == b or a in graph.ancestors[b] or b in graph.ancestors[a]] == []


def test_shipped_links_have_valid_properties():
    links = load_type_graph().links
    assert set(links["strength"]) == set(STRENGTHS) and links["reason"].str.len().min() > 0
    assert set(links["match"].explode().dropna()) <= set(ATTRIBUTES)


def test_link_holds_for_descendants_of_both_types():
    assert read_links(CAMPING_GRAPH, "dome tent")["snow peg"] == "needed"


def test_link_of_nearest_ancestor_wins():
    assert read_links(CAMPING_GRAPH, "tent")["lantern"] == "occasional"
    assert read_links(CAMPING_GRAPH, "dome tent")["lantern"] == "useful"


def test_inherit_links_without_types_returns_no_rows():
    assert CAMPING_GRAPH.inherit_links([], []).empty
