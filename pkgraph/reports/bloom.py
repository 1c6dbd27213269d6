"""The perspective file for Neo4j Bloom. Bloom publishes no schema, so the keys and types follow real exports."""

import json
import re
import time
import uuid
from collections.abc import Iterable
from typing import Any

from pkgraph import cypher
from pkgraph.graph import schema
from pkgraph.reports.graph_style import DEFAULT_EDGE_STYLE, EDGE_STYLES, NODE_STYLES

BLOOM_VERSION = "2.13.0"

# The label and the property from which Bloom suggests values for a search phrase's parameter.
_SUGGESTION_SOURCES = {
    "$category": ("Category", "name"),
    "$order": ("Order", "id"),
    "$search": ("SearchQuery", "text"),
    "$word": ("Word", "text"),
}
_DEFAULT_SUGGESTION_SOURCE = ("Product", "title")


def render_perspective() -> str:
    """Return the perspective as JSON, with the shipped search phrases and scene actions."""
    patterns = schema.list_edge_patterns()
    indexed_properties = {node_type.label: [node_type.key] for node_type in schema.ALL_NODE_TYPES}
    indexed_properties |= {node_type.label: [node_type.key] for node_type in (schema.PRODUCT_TYPE, schema.FAMILY)}
    for node_type, name in schema.ORDER_INDEXES:
        indexed_properties.setdefault(node_type.label, []).append(name)
    timestamp_ms = int(time.time() * 1000)
    timestamps = {"createdAt": timestamp_ms, "lastEditedAt": timestamp_ms}
    edge_types = dict.fromkeys(edge_type for _, edge_type, _ in patterns)
    colors = [style.color for style in NODE_STYLES.values()] + [style.color for style in EDGE_STYLES.values()]
    phrases = cypher.load_query_directory("bloom/phrases").values()
    actions = cypher.load_query_directory("bloom/actions").values()
    document = {
        "name": "pkgraph",
        "id": _generate_id("perspective"),
        "categories": [_build_category(number, label) | timestamps for number, label in enumerate(NODE_STYLES, 1)],
        "labels": {
            label: _describe_properties(label, NODE_STYLES[label].properties) if label in NODE_STYLES else []
            for label in indexed_properties
        },
        "relationshipTypes": [_build_relationship_type(edge_type) for edge_type in edge_types],
        "palette": {"colors": list(dict.fromkeys(colors)), "currentIndex": 0},
        **timestamps,
        # A phrase's id contains its timestamp, so each gets a distinct one.
        "templates": [_build_search_phrase(timestamp_ms + index, query) for index, query in enumerate(phrases)],
        "sceneActions": [_build_scene_action(timestamp_ms, query) for query in actions],
        "hiddenRelationshipTypes": [],
        "hiddenCategories": [],
        "hideUncategorisedData": True,  # hides the bookkeeping nodes
        "isAuto": False,
        "parentPerspectiveId": None,
        "metadata": {
            "pathSegments": [
                {"source": source, "relationshipType": edge_type, "target": target}
                for source, edge_type, target in patterns
            ],
            "indexes": [
                *(_describe_index(label, "native", indexed_properties[label]) for label in NODE_STYLES),
                _describe_index(schema.PRODUCT.label, "full-text", schema.FULLTEXT_PROPERTIES),
            ],
            "stats": {"labels": {}, "relationshipTypes": {}},
        },
        "version": BLOOM_VERSION,
    }
    return json.dumps(document, indent=2) + "\n"


def _generate_id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"pkgraph {name}"))


def _describe_properties(owner: str, properties: dict[str, str]) -> list[dict[str, str]]:
    return [{"propertyKey": key, "type": owner, "dataType": data_type} for key, data_type in properties.items()]


def _describe_index(label: str, index_type: str, keys: Iterable[str]) -> dict[str, Any]:
    return {"label": label, "type": index_type, "propertyKeys": [{"key": key, "metadataProp": False} for key in keys]}


def _build_style(color: str, captions: list[dict[str, Any]], size: int = 1) -> dict[str, Any]:
    text_style = {"textSize": 1, "textAlign": "top", "captions": captions, "captionKeys": []}
    return {"color": color, "size": size, **text_style, "styleRules": []}


def _build_caption(key: str, caption_type: str, is_visible: bool) -> dict[str, Any]:
    return {"inTooltip": True, "styles": [], "isCaption": is_visible, "key": key, "type": caption_type}


def _build_category(number: int, label: str) -> dict[str, Any]:
    style = NODE_STYLES[label]
    captions = [
        _build_caption(key, "property", is_visible=key == style.caption_keys[0]) | {"isGdsData": False}
        for key in style.caption_keys
    ]
    return {
        "id": number,
        "name": label,
        "labels": [label],
        "properties": [
            {"name": key, "exclude": key in style.hidden_properties, "dataType": data_type}
            for key, data_type in (style.properties | style.hidden_properties).items()
        ],
        "icon": "no-icon",
        **_build_style(style.color, captions),
    }


def _build_relationship_type(name: str) -> dict[str, Any]:
    style = EDGE_STYLES.get(name, DEFAULT_EDGE_STYLE)
    return {
        "id": name,
        "name": name,
        "properties": _describe_properties(name, style.properties),
        **_build_style(style.color, [_build_caption(name, "relationship", is_visible=True)], style.width),
    }


def _build_search_phrase(timestamp_ms: int, query: str) -> dict[str, Any]:
    """Convert a query file whose first two lines are comments with the phrase and its description."""
    phrase_line, description_line, body = query.split("\n", 2)
    parameters = []
    for name in re.findall(r"\$\w+", phrase_line):
        label, key = _SUGGESTION_SOURCES.get(name, _DEFAULT_SUGGESTION_SOURCE)
        suggestions = {"suggestionLabel": label, "suggestionProp": key, "suggestionBoolean": False, "cypher": None}
        parameters.append({"name": name, "dataType": "String", "collapsed": False, **suggestions})
    return {
        "name": description_line.removeprefix("// "),
        "id": f"tmpl:{timestamp_ms}",
        "createdAt": timestamp_ms,
        "text": phrase_line.removeprefix("// Phrase: "),
        "cypher": body.strip(),
        "isUpdateQuery": None,
        "params": parameters,
        "hasCypherErrors": False,
    }


def _build_scene_action(timestamp_ms: int, query: str) -> dict[str, Any]:
    """Convert a query file whose first line is a comment with the action's name."""
    name, body = query.removeprefix("// ").split("\n", 1)
    return {
        "name": name,
        "id": _generate_id(name),
        "createdAt": timestamp_ms,
        "cypher": body.strip(),
        "isUpdateQuery": None,
        "categories": None,
        "relationshipTypes": None,
        "hasCypherErrors": False,
    }
