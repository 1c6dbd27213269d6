"""The ProductType and Family nodes and their edges. A write compares them with the graph, and changes what differs."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from pkgraph.data.arrow import is_in
from pkgraph.graph import edge_lists, nodes, schema
from pkgraph.graph.client import GraphClient
from pkgraph.graph.order_graph import GraphSize
from pkgraph.graph.schema import FAMILY, PRODUCT, PRODUCT_TYPE, EdgeType, NodeType
from pkgraph.knowledge.catalog import CatalogKnowledge

SCORE_DECIMALS = 2


@dataclass(frozen=True)
class TypeSubgraph:
    """The nodes and edges that represent a catalog's types and families.

    Attributes:
        node_names: The `name` of each node, by node type and key.
        edges: `source`, `target` and the properties of the edges of each type.
    """

    node_names: dict[NodeType, dict[str, str]]
    edges: dict[EdgeType, pd.DataFrame]

    @classmethod
    def from_knowledge(cls, knowledge: CatalogKnowledge) -> Self:
        """Return the subgraph of the products' types, their ancestors and the families in `knowledge`."""
        graph, families = knowledge.type_graph, knowledge.families
        product_ids = knowledge.catalog["id"].to_numpy()
        type_names, parents = graph.types["name"].to_numpy(), graph.types["parent"].to_numpy()
        typed_products = knowledge.product_types.query("type_index >= 0")
        used_types = np.unique(typed_products["type_index"]).tolist()
        node_types = sorted({node for index in used_types for node in (index, *graph.ancestors[index])})
        child_types = [index for index in node_types if parents[index] >= 0]
        pairs = graph.inherit_links(used_types, used_types)
        links = graph.links.iloc[pairs["link"]]
        # A family's name comes from titles, which may exceed the size of an index key.
        family_keys = np.array([hashlib.sha256(name.encode()).hexdigest() for name in families.names], object)
        has_family = families.indices >= 0
        edges = {
            schema.HAS_TYPE: _build_edges(
                product_ids[typed_products.index],
                type_names[typed_products["type_index"]],
                score=typed_products["confidence"].to_numpy(float).round(SCORE_DECIMALS),
            ),
            schema.KIND_OF: _build_edges(type_names[child_types], type_names[parents[child_types]]),
            schema.TYPE_GOES_WITH: _build_edges(
                type_names[pairs["source"]],
                type_names[pairs["target"]],
                reason=links["reason"].array,
                strength=links["strength"].array,
            ),
            schema.IN_FAMILY: _build_edges(product_ids[has_family], family_keys[families.indices[has_family]]),
        }
        node_names = {
            PRODUCT_TYPE: {name: name for name in type_names[node_types]},
            FAMILY: dict(zip(family_keys, families.names, strict=True)),
        }
        return cls(node_names, edges)

    def compute_growth(self, graph: GraphClient) -> GraphSize:
        """Return the numbers of nodes and edges that `write_to_graph` adds to `graph`."""
        return {
            "nodes": sum(len(names) - schema.count_nodes(graph, key) for key, names in self.node_names.items()),
            "edges": sum(len(edges) - edge_lists.count_edges(graph, key) for key, edges in self.edges.items()),
        }

    def write_to_graph(self, graph: GraphClient) -> None:
        """Replace the subgraph in `graph`, under the writer lock. A repeat completes an interrupted write."""
        stored_keys = {node_type: nodes.read_node_keys(graph, node_type) for node_type in (PRODUCT, *self.node_names)}
        for node_type, names in self.node_names.items():
            if new_keys := sorted(names.keys() - stored_keys[node_type]):
                schema.create_key_constraint(graph, node_type)
                table = pa.table({node_type.key: new_keys, "name": [names[key] for key in new_keys]})
                nodes.upsert_nodes(graph, node_type, table)
        for edge_type, edges in self.edges.items():
            _write_changed_lists(graph, edge_type, stored_keys[edge_type.source], edges)
        for node_type, names in self.node_names.items():
            nodes.delete_nodes(graph, node_type, [key for key in stored_keys[node_type] if key not in names])


def _build_edges(sources: np.ndarray, targets: np.ndarray, **properties: object) -> pd.DataFrame:
    return pd.DataFrame({"source": pd.array(sources, "str"), "target": pd.array(targets, "str"), **properties})


def _write_changed_lists(
    graph: GraphClient, edge_type: EdgeType, stored_sources: list[str], edges: pd.DataFrame
) -> None:
    """Replace the edges of each source whose stored edges differ from its rows in `edges`."""
    table = pa.Table.from_pandas(edges, preserve_index=False)
    stored_pages = edge_lists.read_edge_lists(graph, edge_type, stored_sources, table.schema)
    stored_edges = pa.concat_tables([table.schema.empty_table(), *stored_pages]).to_pandas()
    changed_sources = pd.concat([stored_edges, edges]).drop_duplicates(keep=False)["source"].unique().tolist()
    changed_edges = table.filter(pa.array(is_in(edges["source"], changed_sources), pa.bool_()))
    edge_lists.replace_edge_lists(graph, edge_type, changed_sources, changed_edges)
