"""Compaction of the managed database, so that its files contain no deleted data.

Neo4j keeps deleted values in its transaction log, its indexes and unused records, and a dump includes them. Community
Edition has no tool that compacts a store, so every node and edge, including the user's, is copied to a new database.
"""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any, TypeVar

from pkgraph import cypher
from pkgraph.errors import BusyError, DatabaseError
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.driver.values import restore_utc_offsets
from pkgraph.graph.managed.server import COMPACTION_DIRECTORY, ManagedServer
from pkgraph.progress import log_info, show_progress, suppress_info_logs

Item = TypeVar("Item")

# The unit of cost is the work of copying one edge.
BATCH_COST = 30_000
NODE_COST = 6
BYTES_PER_COST_UNIT = 500
CREDENTIAL_DIRECTORIES = ("databases/system", "transactions/system", "dbms")


def compact_if_pending(database: Database) -> None:
    """Compact the managed database if the home has `is_compaction_pending`. The old store is replaced last.

    Raises:
        BusyError: Another program wrote to the graph during the copy.
        DatabaseError: The copy is incomplete.
    """
    if not database.home.read_settings().is_compaction_pending:
        return
    log_info("Rewriting the database's files without the forgotten data")
    server = database.server
    with server.hold_lock(), closing(database.connect_managed()) as source, source.hold_writer_lock():
        target_server = ManagedServer(server.directory / COMPACTION_DIRECTORY)
        _delete_server(target_server)
        try:
            last_commit = source.read_last_commit()
            _copy_to_server(source, target_server)
            if source.read_last_commit() != last_commit:
                raise BusyError("Another program wrote to the graph while it was copied. Run the command again.")
            server.stop()
            for directory in CREDENTIAL_DIRECTORIES:
                shutil.rmtree(target_server.data_directory / directory)
                shutil.copytree(server.data_directory / directory, target_server.data_directory / directory)
            server.replace_data(target_server.data_directory)
        finally:
            _delete_server(target_server)
        database.home.update_settings(is_compaction_pending=False)
        with suppress_info_logs():
            server.start()


def _delete_server(server: ManagedServer) -> None:
    server.stop()
    shutil.rmtree(server.directory, ignore_errors=True)


def _copy_to_server(source: GraphClient, target_server: ManagedServer) -> None:
    with suppress_info_logs():
        access = target_server.start()
    with closing(GraphClient(access.connection_config, target_server.kill_after_failure)) as target:
        _copy_graph(source, target)
    target_server.stop()


def _copy_graph(source: GraphClient, target: GraphClient) -> None:
    size_query = cypher.load_query("read/shop/graph_size")
    (expected_size,) = source.execute_read(size_query)
    with show_progress("Copying the graph", expected_size["nodes"] + expected_size["edges"]) as advance:
        new_ids, out_degrees = _copy_nodes(source, target, advance)
        for node_ids in _batch_by_cost(out_degrees.items()):
            advance(_copy_edges(source, target, node_ids, new_ids))
    _copy_schema(source, target)
    (actual_size,) = target.execute_read(size_query)
    if actual_size != expected_size:
        raise DatabaseError(
            f"The copy of the graph has {actual_size}, not {expected_size}, so the database was not changed."
        )


def _copy_nodes(
    source: GraphClient, target: GraphClient, advance: Callable[[int], None]
) -> tuple[dict[str, str], dict[str, int]]:
    """Copy all nodes, and return their new element ids and their non-zero out-degrees, both by old element id."""
    new_ids: dict[str, str] = {}
    out_degrees: dict[str, int] = {}
    nodes = source.stream_rows(cypher.load_query("read/compaction/nodes"))
    for batch in _batch_by_cost((node, _estimate_node_cost(node["properties"])) for node in nodes):
        for node in batch:
            node["properties"] = restore_utc_offsets(node["properties"])
        new_ids.update(target.execute_write(cypher.load_query("write/compaction/copy_nodes"), nodes=batch)[0]["ids"])
        out_degrees.update({node["id"]: node["degree"] for node in batch if node["degree"]})
        advance(len(batch))
    return new_ids, out_degrees


def _copy_edges(source: GraphClient, target: GraphClient, node_ids: list[str], new_ids: dict[str, str]) -> int:
    """Copy the outgoing edges of `node_ids`, and return their count."""
    (row,) = source.execute_read(cypher.load_query("read/compaction/edges"), ids=node_ids)
    edges_by_type = defaultdict(list)
    for type_name, start_id, end_id, properties in row["edges"]:
        edges_by_type[type_name].append([new_ids[start_id], new_ids[end_id], properties])
    for type_name, edges in edges_by_type.items():
        target.execute_write(cypher.load_query("write/compaction/copy_edges"), type=type_name, edges=edges)
    return len(row["edges"])


def _copy_schema(source: GraphClient, target: GraphClient) -> None:
    for query_name in ("read/compaction/constraint_definitions", "read/compaction/index_definitions"):
        if definitions := source.execute_read(cypher.load_query(query_name)):
            target.execute_transaction([(row["createStatement"], {}) for row in definitions])
    target.execute_read(cypher.load_query("schema/await_indexes"))


def _estimate_node_cost(properties: dict[str, Any]) -> int:
    size = sum(len(value) for value in properties.values() if isinstance(value, bytes | str | list))
    return NODE_COST + size // BYTES_PER_COST_UNIT


def _batch_by_cost(items_with_costs: Iterable[tuple[Item, int]]) -> Iterator[list[Item]]:
    """Group (item, cost) pairs into batches of items that cost about BATCH_COST."""
    batch: list[Item] = []
    batch_cost = 0
    for item, cost in items_with_costs:
        batch.append(item)
        batch_cost += cost
        if batch_cost >= BATCH_COST:
            yield batch
            batch = []
            batch_cost = 0
    if batch:
        yield batch
