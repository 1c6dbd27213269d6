"""The node and edge types of the graph, and the shop record that marks a database as one shop's."""

import uuid
from dataclasses import dataclass
from typing import Self

from pkgraph import cypher, relations
from pkgraph.errors import StateError
from pkgraph.graph.client import GraphClient, Statement
from pkgraph.home import check_format_version

GRAPH_FORMAT_VERSION = 2
FULLTEXT_INDEX_NAME = "pkgraph_product_text"
FULLTEXT_PROPERTIES = ("title", "id", "sku", "brand")


@dataclass(frozen=True)
class NodeType:
    """A node label and its unique key property. pkgraph reads and writes only nodes with `pkgraph: true`."""

    label: str
    key: str

    @property
    def identifiers(self) -> dict[str, str]:
        """The placeholder values for a Cypher template."""
        return {"label": self.label, "key": self.key}


PRODUCT = NodeType("Product", "id")
VARIANT = NodeType("Variant", "id")
WORD = NodeType("Word", "text")
CATEGORY = NodeType("Category", "path")
STANDARD_CATEGORY = NodeType("StandardCategory", "key")
TABLE_PART = NodeType("PkgPart", "key")
ALIAS = NodeType("PkgAlias", "alias")
LINKS = NodeType("PkgLinks", "key")
FORGOTTEN_CUSTOMER = NodeType("PkgForgotten", "customer")
SEARCH_QUERY = NodeType("SearchQuery", "text")
SENT_LIST = NodeType("PkgSent", "id")
CHANGE = NodeType("PkgChange", "key")
SUMMARY = NodeType("PkgSummary", "relation")
STORED_TABLE = NodeType("PkgTable", "key")
# The labels that pkgraph reserves in a database.
ALL_NODE_TYPES = (
    PRODUCT,
    VARIANT,
    WORD,
    CATEGORY,
    STANDARD_CATEGORY,
    SEARCH_QUERY,
    TABLE_PART,
    FORGOTTEN_CUSTOMER,
    ALIAS,
    LINKS,
    SENT_LIST,
    CHANGE,
    SUMMARY,
    STORED_TABLE,
    NodeType("PkgShop", "name"),
    NodeType("PkgLock", "name"),
    NodeType("PkgLoad", "number"),
    NodeType("PkgRun", "number"),
)
# A user's own nodes may have these labels, so no constraint names a property that they could have.
ORDER = NodeType("Order", "pkgraph_key")  # the session key, since two sources may use one order number
CUSTOMER = NodeType("Customer", "id")
PRODUCT_TYPE = NodeType("ProductType", "pkgraph_key")  # the name
FAMILY = NodeType("Family", "pkgraph_key")  # the SHA-256 of the name
ORDER_NODE_TYPES = (ORDER, CUSTOMER)
ORDER_INDEXES = ((ORDER, "id"), (ORDER, "time"), (CUSTOMER, "id"))
NODE_TYPE_BY_KIND: dict[relations.NodeType, NodeType] = {"product": PRODUCT, "word": WORD, "category": CATEGORY}


@dataclass(frozen=True)
class EdgeType:
    """A relationship type, read and written as one list of targets for each source node.

    Attributes:
        type: The relationship type in Neo4j.
        source: The type of the node that owns a list.
        target: The type of the nodes in a list.
        is_reversed: Whether the stored relationship points from the target to the source.
    """

    type: str
    source: NodeType
    target: NodeType
    is_reversed: bool = False

    @classmethod
    def from_relation(cls, relation: relations.Relation, *, is_inferred: bool) -> Self:
        """Return the inferred or the observed edge type of `relation`."""
        return cls(
            type=relation.inferred_type if is_inferred else relation.observed_type,
            source=NODE_TYPE_BY_KIND[relation.source],
            target=NODE_TYPE_BY_KIND[relation.target],
            is_reversed=relation.is_reversed,
        )

    @property
    def identifiers(self) -> dict[str, str]:
        """The placeholder values for a Cypher template. `out` and `in` are the two halves of the arrow."""
        return {
            "type": self.type,
            "source": self.source.label,
            "source_key": self.source.key,
            "target": self.target.label,
            "target_key": self.target.key,
            "out": "<-" if self.is_reversed else "-",
            "in": "-" if self.is_reversed else "->",
        }


CATEGORY_PARENT = EdgeType("IS_A", CATEGORY, CATEGORY)
VARIANT_PARENT = EdgeType("VARIANT_OF", VARIANT, PRODUCT)
SELLS_WITH = EdgeType("SELLS_WITH", CATEGORY, CATEGORY)
LED_TO = EdgeType("LED_TO", SEARCH_QUERY, PRODUCT)
MAPS_TO = EdgeType("MAPS_TO", CATEGORY, STANDARD_CATEGORY)  # confirmed by the user
INFERRED_MAPS_TO = EdgeType("INFERRED_MAPS_TO", CATEGORY, STANDARD_CATEGORY)
GOES_WITH = EdgeType("INFERRED_GOES_WITH", CATEGORY, CATEGORY)
HAS_TYPE = EdgeType("HAS_TYPE", PRODUCT, PRODUCT_TYPE)
KIND_OF = EdgeType("KIND_OF", PRODUCT_TYPE, PRODUCT_TYPE)
TYPE_GOES_WITH = EdgeType("GOES_WITH", PRODUCT_TYPE, PRODUCT_TYPE)
IN_FAMILY = EdgeType("IN_FAMILY", PRODUCT, FAMILY)
ALL_EDGE_TYPES = [
    *(
        EdgeType.from_relation(relation, is_inferred=is_inferred)
        for relation in relations.RELATIONS.values()
        for is_inferred in (False, True)
    ),
    CATEGORY_PARENT,
    VARIANT_PARENT,
    SELLS_WITH,
    LED_TO,
    MAPS_TO,
    INFERRED_MAPS_TO,
    GOES_WITH,
]
TYPE_EDGE_TYPES = (HAS_TYPE, KIND_OF, TYPE_GOES_WITH, IN_FAMILY)
RELATIONSHIP_TYPE_NAMES = list(dict.fromkeys(edge_type.type for edge_type in ALL_EDGE_TYPES))
CONTAINS = EdgeType("CONTAINS", ORDER, PRODUCT)
PLACED = EdgeType("PLACED", CUSTOMER, ORDER)


def list_edge_patterns() -> list[tuple[str, str, str]]:
    """Return (start label, relationship type, end label) for each edge type, in its stored direction."""
    patterns = []
    for edge_type in (*ALL_EDGE_TYPES, *TYPE_EDGE_TYPES, CONTAINS, PLACED):
        if edge_type.is_reversed:
            patterns.append((edge_type.target.label, edge_type.type, edge_type.source.label))
        else:
            patterns.append((edge_type.source.label, edge_type.type, edge_type.target.label))
    return patterns


@dataclass(frozen=True)
class ShopRecord:
    """The properties of the graph's `PkgShop` node.

    Attributes:
        shop_id: The shop's random UUID, which home.json also stores.
        key_fingerprint: The fingerprint of the key that hashed the stored customer ids, if there are any.
        session_count: The number of stored sessions.
        order_count: The number of stored orders, with or without a node. None until the Order nodes are first written.
    """

    shop_id: str
    key_fingerprint: str | None
    session_count: int = 0
    order_count: int | None = None


def read_shop_record(graph: GraphClient) -> ShopRecord | None:
    """Return the shop record of `graph`, or None if it has no node with any of pkgraph's labels.

    Raises:
        StateError: The graph has a newer format, or has nodes with pkgraph's labels but no shop record.
    """
    if rows := graph.execute_read(cypher.load_query("read/shop/record")):
        row = rows[0]
        check_format_version(f"The graph at {graph.config}", row["format"], GRAPH_FORMAT_VERSION)
        return ShopRecord(row["shop_id"], row["key_fingerprint"], row["session_count"] or 0, row["order_count"])
    if conflicting_labels := [node_type.label for node_type in ALL_NODE_TYPES if count_nodes(graph, node_type)]:
        raise StateError(
            f"The database at {graph.config} holds {' and '.join(conflicting_labels)} nodes that pkgraph did not "
            "write, so it was left untouched. Use an empty database."
        )
    return None


def count_nodes(graph: GraphClient, node_type: NodeType) -> int:
    """Return the number of nodes with the label of `node_type`, including those that pkgraph did not write."""
    return int(graph.execute_read(cypher.load_query("read/nodes/count", label=node_type.label))[0]["count"])


def create_schema(graph: GraphClient) -> ShopRecord:
    """Create the uniqueness constraints, the range indexes and the shop record if missing, and return the record."""
    graph.execute_transaction([_build_constraint_statement(node_type) for node_type in ALL_NODE_TYPES])
    create_order_schema(graph)
    (row,) = graph.execute_write(
        cypher.load_query("schema/create_shop_record"), shop_id=str(uuid.uuid4()), format=GRAPH_FORMAT_VERSION
    )
    return ShopRecord(row["shop_id"], row["key_fingerprint"])


def create_order_schema(graph: GraphClient) -> None:
    """Create the constraint and the indexes of the Order and Customer nodes if they are missing."""
    index_statements: list[Statement] = [
        (cypher.load_query("schema/create_range_index", label=node_type.label, property=name), {})
        for node_type, name in ORDER_INDEXES
    ]
    graph.execute_transaction([_build_constraint_statement(ORDER), *index_statements])


def create_key_constraint(graph: GraphClient, node_type: NodeType) -> None:
    """Create the uniqueness constraint on the key of `node_type` if it is missing."""
    graph.execute_transaction([_build_constraint_statement(node_type)])


def create_fulltext_index(graph: GraphClient) -> None:
    """Create the full-text index on products if it is missing. Neo4j populates it in the background."""
    properties = ", ".join(f"p.{name}" for name in FULLTEXT_PROPERTIES)
    graph.execute_write(
        cypher.load_query("schema/create_fulltext_index", name=FULLTEXT_INDEX_NAME, properties=properties)
    )


def _build_constraint_statement(node_type: NodeType) -> Statement:
    return cypher.load_query("schema/create_unique_constraint", **node_type.identifiers), {}
