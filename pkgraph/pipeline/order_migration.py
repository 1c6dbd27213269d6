"""The migration that adds Order and Customer nodes to a graph of format 1. It imports DuckDB only if it runs."""

from contextlib import ExitStack

from pkgraph.errors import BusyError
from pkgraph.graph import journal, schema
from pkgraph.graph.database import Database
from pkgraph.progress import log_info, log_warning


def migrate_orders(database: Database) -> None:
    """Write the stored sessions' Order and Customer nodes if no command has yet. An interrupted migration resumes.

    Nothing else in the graph changes. If a load is running or unfinished, that load writes the nodes instead.

    Args:
        database: The shop's database, which may have no shop.
    """
    if not _is_migration_pending(database):
        return
    with ExitStack() as locks:
        try:
            locks.enter_context(database.connect().hold_writer_lock())
        except BusyError:
            log_warning("This graph's Order nodes are not written yet, since another pkgraph command is writing to it.")
            return
        if _is_migration_pending(database):  # a concurrent command may have finished it before the lock was acquired
            _write_stored_orders(database)


def _is_migration_pending(database: Database) -> bool:
    shop_record = database.read_shop_record()
    if shop_record is None or shop_record.order_count is not None:
        return False
    loads = journal.read_entries(database.connect(), journal.LOAD_LABEL)
    return bool(loads) and "finished" in loads[-1]


def _write_stored_orders(database: Database) -> None:
    from pkgraph.graph.storage import node_tables, order_nodes
    from pkgraph.ingest.id_hashing import IdHasher
    from pkgraph.ingest.workspace import open_workspace
    from pkgraph.pipeline.load_writer import read_for_update

    log_info("Adding Order and Customer nodes to this graph of an earlier release. This happens once.")
    graph = database.connect()
    with open_workspace() as workspace:
        read_for_update(graph, workspace, IdHasher(database.home.read_key))
        # This release may derive a product that has no node until the next load, which then adds its lines.
        workspace.require("line_keys")
        workspace.execute(f"""
            DELETE FROM lines WHERE product_key IN (
                SELECT key FROM line_keys ANTI JOIN {node_tables.get_stored_table(schema.PRODUCT)} USING (id)
                WHERE id NOT NULL
            )
        """)
        order_nodes.write_order_nodes(graph, workspace, is_external=bool(database.external_config))
    schema.create_fulltext_index(graph)
