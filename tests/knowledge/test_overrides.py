"""What types.toml changes, and its errors."""

import re
from pathlib import Path

import pytest

from pkgraph.errors import InputError
from pkgraph.knowledge import catalog, overrides
from pkgraph.knowledge.catalog import CatalogKnowledge
from pkgraph.knowledge.overrides import parse_overrides
from pkgraph.knowledge.type_graph import load_type_graph
from tests.support.knowledge.type_graphs import CAMPING_GRAPH, build_text_catalog, read_links

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def use_camping_graph(monkeypatch):
    monkeypatch.setattr(overrides, "load_type_graph", lambda: CAMPING_GRAPH)
    monkeypatch.setattr(catalog, "load_encoder", lambda _: None)
    parse_overrides.cache_clear()
    yield
    parse_overrides.cache_clear()


def read_types(text, *products):
    knowledge = CatalogKnowledge(build_text_catalog(*products), text)
    return [knowledge.type_graph.types["name"].get(index) for index in knowledge.product_types["type_index"]]


def test_new_type_types_products_by_its_names():
    text = '[[type]]\nname = "Swag"\nparent = "tent"\nnames = "Schlafrolle"'
    assert read_types(text, "Outback swag", "Schlafrolle XL") == ["swag", "swag"]


def test_new_type_inherits_links_of_parent_that_is_defined_later():
    graph = parse_overrides('[[type]]\nname = "a"\nparent = "b"\n[[type]]\nname = "b"\nparent = "tent"').graph
    assert read_links(graph, "a") == read_links(graph, "tent")


def test_added_name_no_longer_means_shipped_type():
    assert read_types('[[type]]\nname = "mallet"\nnames = "Stake"', "Steel stake") == ["mallet"]


def test_removed_name_types_no_product():
    assert read_types('[[type]]\nname = "lantern"\nremove_names = "Lamp"', "Lamp", "Lantern") == [None, "lantern"]


def test_removed_type_takes_its_descendants_and_links():
    graph = parse_overrides('[[type]]\nname = "tent peg"\nremove = true').graph
    assert list(graph.indices) == ["camping", "tent", "dome tent", "lantern", "mallet"]
    assert read_links(graph, "tent") == {"lantern": "occasional"}


def test_overrides_leave_shipped_graph_unchanged():
    parse_overrides('[[type]]\nname = "mallet"\nparent = "tent"\nnames = "hammer"')
    assert CAMPING_GRAPH.types["parent"].iloc[-1] == 0 and "hammer" not in CAMPING_GRAPH.names["text"].tolist()


def test_new_link_is_useful_by_default():
    assert (
        read_links(parse_overrides('[[link]]\nsource = "tent"\ntarget = "mallet"').graph, "tent")["mallet"] == "useful"
    )


def test_changed_link_keeps_omitted_properties():
    graph = parse_overrides('[[link]]\nsource = "dome tent"\ntarget = "tent peg"\nstrength = "Occasional"').graph
    values = [read_links(graph, "dome tent", column)["tent peg"] for column in ("strength", "reason", "match")]
    assert values == ["occasional", "tents need pegs", ("brand",)]


def test_custom_link_precedes_more_specific_shipped_link():
    graph = parse_overrides('[[link]]\nsource = "tent"\ntarget = "lantern"\nstrength = "needed"').graph
    assert read_links(graph, "dome tent")["lantern"] == "needed"


def test_removed_inherited_link_still_holds_for_other_pairs():
    graph = parse_overrides('[[link]]\nsource = "dome tent"\ntarget = "snow peg"\nremove = true').graph
    assert read_links(graph, "dome tent").keys() == {"tent peg", "lantern"} and "snow peg" in read_links(graph, "tent")


def test_removed_link_without_target_keeps_only_custom_links():
    graph = parse_overrides(
        '[[link]]\nsource = "tent"\nremove = true\n[[link]]\nsource = "tent"\ntarget = "mallet"'
    ).graph
    assert read_links(graph, "dome tent").keys() == {"mallet"}


@pytest.mark.parametrize(
    "selector",
    ['product = "P0"', 'product = "sku-1"', 'product = "big  TENT"', 'category = "camp"', 'category = "Camp>A"'],
)
def test_assigned_type_replaces_predicted_type(selector):
    products = {"title": "Big tent", "skus": ["SKU-1"], "category": "Camp > A"}, "Tent"
    assert read_types(f'[[assign]]\n{selector}\ntype = "mallet"', *products) == ["mallet", "tent"]


def test_product_assignment_precedes_category_assignment():
    text = '[[assign]]\nproduct = "P0"\ntype = "none"\n[[assign]]\ncategory = "A"\ntype = "mallet"'
    assert read_types(text, *[{"title": "Tent", "category": "A"}] * 2) == [None, "mallet"]


def test_assignment_of_unknown_product_is_reported_with_suggestion():
    result = parse_overrides('[[assign]]\nproduct = "Big tnet"\ntype = "tent"').assign_types(
        build_text_catalog("Big tent")
    )
    assert list(map(str, result[1])) == ["types.toml, line 2: no product matches 'Big tnet'. Did you mean 'big tent'?"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[link]]\nsource = tent", "line 2: Invalid value. Text needs straight quotes"),
        ("[[links]]", "line 1: 'links' starts no table"),
        ('[[link]]\nsorce = "tent"', "line 2: [[link]] has no key 'sorce'. Did you mean source?"),
        ('[[link]]\nsource = "tent"', "line 1: this [[link]] has no target"),
        ('[[link]]\nsource = "tent"\ntarget = "stake"', "line 3: there is no type 'stake'. Did you mean 'tent peg'"),
        ('[[link]]\nsource = "tent"\ntarget = "tent"', "the same type"),
        ('[[link]]\nstrength = "vital"', "Choose from needed, useful, occasional"),
        ('[[link]]\nmatch = "colour"', "there is no match 'colour'"),
        ("[[link]]\nremove = true", "needs a source, a target or both"),
        ('[[link]]\nremove = "no"', "remove must be true or false"),
        ('[[type]]\nname = "swag"', "needs a parent"),
        ('[[type]]\nname = "tent"\nparent = "dome tent"', "line 3: this parent makes a cycle"),
        ('[[type]]\nname = "tent"\nremove_names = "yurt"', "has no name 'yurt'"),
        ('[[type]]\nname = "tnt"\nremove = true', "Did you mean 'tent'"),
        ('[[assign]]\nproduct = "A"\ntype = "camping"', "is a group"),
        ('[[assign]]\ntype = "tent"', "either product or category"),
    ],
)
def test_invalid_entry_raises_error_with_its_cause(text, expected):
    with pytest.raises(InputError, match=re.escape(expected)):
        parse_overrides(text)


def test_manual_example_applies_to_shipped_graph(monkeypatch):
    monkeypatch.setattr(overrides, "load_type_graph", load_type_graph)
    page = (Path(__file__).parents[2] / "docs/reference/types.md").read_text(encoding="utf-8")
    links = read_links(parse_overrides(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]).graph, "swag")
    assert links["bed pillow"] == "needed" and "tent peg" not in links
