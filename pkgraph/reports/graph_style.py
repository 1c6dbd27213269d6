"""The colors, captions and visible properties that the files for Neo4j Bloom and Neo4j Browser share."""

from dataclasses import dataclass, field

from pkgraph.relations import RELATIONS

_OWNERSHIP_PROPERTIES = {"pkgraph": "boolean"}
_KEYED_OWNERSHIP_PROPERTIES = {"pkgraph_key": "string", **_OWNERSHIP_PROPERTIES}
_ITEM_PROPERTIES = {
    **dict.fromkeys(("id", "title", "brand", "category", "status", "sku", "options", "url"), "string"),
    **dict.fromkeys(("price", "cost", "stock"), "number"),
    "available": "boolean",
}
_HIDDEN_ITEM_PROPERTIES = {
    **dict.fromkeys(
        ("embedding", "former", "inherited", "on_page", "picked_complements", "picked_substitutes"), "array"
    ),
    **dict.fromkeys(("page_complements", "page_cart", "page_substitutes", "description"), "string"),
    **dict.fromkeys(("upload_key", "upload_status", "upload_display"), "string"),
    **_OWNERSHIP_PROPERTIES,
}


@dataclass(frozen=True)
class NodeStyle:
    """The presentation of one node label, which Bloom calls a category.

    Attributes:
        color: The node color.
        caption_keys: The properties in the tooltip. The first is the caption.
        properties: The Bloom data type of each visible property.
        hidden_properties: The Bloom data type of each hidden property.
    """

    color: str
    caption_keys: tuple[str, ...]
    properties: dict[str, str]
    hidden_properties: dict[str, str] = field(default_factory=_OWNERSHIP_PROPERTIES.copy)


@dataclass(frozen=True)
class EdgeStyle:
    """The presentation of one relationship type.

    Attributes:
        color: The line color.
        width: The line width, as a multiple of the default.
        properties: The Bloom data type of each property. Browser shows the first as the caption.
    """

    color: str
    width: int = 1
    properties: dict[str, str] = field(default_factory=dict)


NODE_STYLES = {
    "Product": NodeStyle(
        "#FFE081",
        ("title", "id"),
        _ITEM_PROPERTIES | {"orders": "bigint", "sold_out": "boolean", "service": "string", "tags": "array"},
        _HIDDEN_ITEM_PROPERTIES,
    ),
    "Variant": NodeStyle("#D9C8AE", ("options", "id"), _ITEM_PROPERTIES, _HIDDEN_ITEM_PROPERTIES),
    "Category": NodeStyle("#8DCC93", ("name",), {"path": "string", "name": "string"}),
    "StandardCategory": NodeStyle(
        "#569480", ("name",), dict.fromkeys(("key", "taxonomy", "code", "path", "name"), "string")
    ),
    "ProductType": NodeStyle("#F79767", ("name",), {"name": "string"}, _KEYED_OWNERSHIP_PROPERTIES),
    "Family": NodeStyle("#A4B8F0", ("name",), {"name": "string"}, _KEYED_OWNERSHIP_PROPERTIES),
    "Word": NodeStyle("#C990C0", ("text",), {"text": "string"}),
    "SearchQuery": NodeStyle(
        "#57C7E3", ("text",), {"text": "string", **dict.fromkeys(("searches", "clicked", "bought"), "bigint")}
    ),
    "Order": NodeStyle(
        "#C9CED6",
        ("id", "time", "total"),
        {"id": "string", "source": "string", "time": "DateTime", "total": "number"},
        {"pkgraph_digest": "bigint", **_KEYED_OWNERSHIP_PROPERTIES},
    ),
    "Customer": NodeStyle("#ECB5C9", ("id",), {"id": "string", "house_account": "boolean"}),
}

# Each relation has one hue: dark for its inferred edges, and light for its observed edges.
_RELATION_COLORS = {
    "complement": ("#D55E00", "#F2B98C"),
    "co_view": ("#7B3FA0", "#CDB0DF"),
    "substitute": ("#0072B2", "#9CCBE8"),
    "describe": ("#8C6D1F", "#D9C68F"),
    "search": ("#C2185B", "#F0A8C4"),
    "is_a": ("#00805E", "#94D3BF"),
}
_OBSERVED_EDGE_PROPERTIES = {"support": "bigint", "lift": "number"}
_INFERRED_EDGE_PROPERTIES = {"rank": "bigint", "score": "number", "reason": "string"}


def _build_inferred_style(relation_name: str) -> EdgeStyle:
    return EdgeStyle(_RELATION_COLORS[relation_name][0], 2, _INFERRED_EDGE_PROPERTIES)


def _build_observed_style(relation_name: str, properties: dict[str, str] = _OBSERVED_EDGE_PROPERTIES) -> EdgeStyle:
    return EdgeStyle(_RELATION_COLORS[relation_name][1], 1, properties)


DEFAULT_EDGE_STYLE = EdgeStyle("#848484")
EDGE_STYLES = {
    **{relation.inferred_type: _build_inferred_style(name) for name, relation in RELATIONS.items()},
    "INFERRED_GOES_WITH": _build_inferred_style("complement"),
    "INFERRED_MAPS_TO": _build_inferred_style("is_a"),
    "COMPLEMENT": _build_observed_style("complement"),
    "SELLS_WITH": _build_observed_style("complement"),
    "CO_VIEW": _build_observed_style("co_view"),
    "SUBSTITUTE": _build_observed_style("substitute"),
    "DESCRIBE": _build_observed_style("describe", {"count": "bigint"}),
    "SEARCH": _build_observed_style("search"),
    "LED_TO": _build_observed_style("search", {"support": "bigint"}),
    "IS_A": _build_observed_style("is_a", {}),
    "MAPS_TO": _build_observed_style("is_a", {}),
    "HAS_TYPE": _build_observed_style("is_a", {"score": "number"}),
    "KIND_OF": _build_observed_style("is_a", {}),
    "GOES_WITH": _build_observed_style("complement", {"strength": "string", "reason": "string"}),
    "IN_FAMILY": _build_observed_style("substitute", {}),
    "CONTAINS": EdgeStyle(DEFAULT_EDGE_STYLE.color, properties={"quantity": "number", "price": "number"}),
}
