"""The Bloom perspective, without a database."""

import json
import re

import jsonschema
import pytest

from pkgraph.graph import schema
from pkgraph.relations import RELATIONS
from pkgraph.reports.bloom import render_perspective
from tests.reports.bloom_schema import PERSPECTIVE

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def perspective():
    return json.loads(render_perspective())


def test_perspective_matches_export_schema(perspective):
    jsonschema.validate(perspective, PERSPECTIVE)


def test_perspective_has_category_for_both_ends_of_every_pattern(perspective):
    labels = {label for category in perspective["categories"] for label in category["labels"]}
    assert labels == {label for source, _, target in schema.list_edge_patterns() for label in (source, target)}
    assert {"Order", "Customer"} <= labels <= perspective["labels"].keys()


def test_perspective_has_distinct_color_for_each_relation_and_origin(perspective):
    colors = {item["name"]: item["color"] for item in perspective["relationshipTypes"]}
    edge_types = [name for relation in RELATIONS.values() for name in (relation.observed_type, relation.inferred_type)]
    assert len({colors[name] for name in edge_types}) == len(edge_types)


def test_perspective_lists_fulltext_index_on_titles(perspective):
    (index,) = (index for index in perspective["metadata"]["indexes"] if index["type"] == "full-text")
    assert index["label"] == "Product" and "title" in [item["key"] for item in index["propertyKeys"]]


def test_phrases_and_actions_declare_the_parameters_that_they_use(perspective):
    for item in perspective["templates"] + perspective["sceneActions"]:
        declared_names = {parameter["name"] for parameter in item["params"]} if "params" in item else {"$nodes"}
        assert set(re.findall(r"\$\w+", item["cypher"])) == declared_names, item["name"]
