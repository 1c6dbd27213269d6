"""A copy of a small shop's graph and model files, to compare with another or to restore."""

import io
import json
import re
from collections import defaultdict
from dataclasses import dataclass

import pyarrow.parquet as pq
from neo4j.time import DateTime

TIMESTAMP_PATTERN = r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)"
DIGEST_PATTERN = r"\b([0-9a-f]{64}|[0-9a-f]{32})\b"  # also random version ids


@dataclass
class ShopState:
    nodes: list  # of [element id, label, properties]
    edges: list  # of [source's element id, type, target's element id, properties]
    model_files: dict

    @classmethod
    def capture(cls, graph, home):
        (record,) = graph.execute_read("""
            RETURN COLLECT { MATCH (n) RETURN [elementId(n), labels(n)[0], properties(n)] } AS nodes,
                COLLECT { MATCH (a)-[r]->(b) RETURN [elementId(a), type(r), elementId(b), properties(r)] } AS edges
        """)
        return cls(**record, model_files={path: path.read_bytes() for path in list_model_paths(home)})

    def restore(self, graph, home):
        nodes_by_label, edges_by_type = defaultdict(list), defaultdict(list)
        for element_id, label, properties in self.nodes:
            nodes_by_label[label].append([element_id, properties])
        graph.execute_write("MATCH (n) DETACH DELETE n")
        new_ids = {}
        for label, rows in nodes_by_label.items():
            query = f"UNWIND $rows AS row CREATE (n:{label}) SET n = row[1] RETURN row[0] AS old, elementId(n) AS new"
            new_ids |= {row["old"]: row["new"] for row in graph.execute_write(query, rows=rows)}
        for source, edge_type, target, properties in self.edges:
            edges_by_type[edge_type].append([new_ids[source], new_ids[target], properties])
        for edge_type, rows in edges_by_type.items():
            match = "MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[1]"
            graph.execute_write(
                f"UNWIND $rows AS row {match} CREATE (a)-[r:{edge_type}]->(b) SET r = row[2]", rows=rows
            )
        for path in list_model_paths(home):
            path.unlink()
        for path, content in self.model_files.items():
            path.write_bytes(content)

    def group_edge_lists(self):
        """Return each list of edges, by its type and its source node."""
        node_keys = {element_id: (label, get_node_key(properties)) for element_id, label, properties in self.nodes}
        lists = defaultdict(list)
        for start, edge_type, end, properties in self.edges:
            source, target = (end, start) if edge_type.endswith(("DESCRIBE", "PLACED")) else (start, end)
            lists[edge_type, node_keys[source]].append((node_keys[target], serialize_properties(properties)))
        return {key: sorted(edges) for key, edges in lists.items()}

    def find_partial_lists(self, initial_state, final_state):
        """Return the lists that equal neither state's. An edge to a deleted node does not count."""
        existing_nodes = {(label, get_node_key(properties)) for _, label, properties in self.nodes}
        lists, initial_lists, final_lists = (state.group_edge_lists() for state in (self, initial_state, final_state))
        partial_keys = []
        for key in {*lists, *initial_lists, *final_lists}:
            initial_list = [edge for edge in initial_lists.get(key, []) if edge[0] in existing_nodes]
            if key[1] in existing_nodes and lists.get(key, []) not in (initial_list, final_lists.get(key, [])):
                partial_keys.append(key)
        return partial_keys

    def find_differences(self, other):
        """Return the nodes and lists that only one of the two graphs has, ignoring timestamps."""
        items, other_items = (
            {(label, serialize_properties(properties)) for _, label, properties in state.nodes if label != "PkgLock"}
            | {str(item) for item in state.group_edge_lists().items()}
            for state in (self, other)
        )
        return sorted(map(str, items ^ other_items))


def list_model_paths(home):
    return [path for path in (home.model_path, *home.list_run_model_paths()) if path.exists()]


def get_node_key(properties):
    return next((properties[name] for name in ("pkgraph_key", "id", "text", "path") if name in properties), "")


def serialize_properties(properties):
    """Return JSON without timestamps and digests. A stored table's rows have no fixed order, so its digest varies."""

    def serialize_value(value):
        if isinstance(value, DateTime):
            return value.to_native().timestamp()
        return sorted(map(str, pq.read_table(io.BytesIO(value), use_threads=False).to_pylist()))

    text = json.dumps(properties, sort_keys=True, default=serialize_value)
    return re.sub(DIGEST_PATTERN, "digest", re.sub(TIMESTAMP_PATTERN, "timestamp", text))
