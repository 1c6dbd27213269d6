"""The steps that a load and a `forget` share: numbering, reading for an update, and writing the workspace."""

from dataclasses import dataclass, field

from pkgraph import erasure_log
from pkgraph.errors import BusyError
from pkgraph.graph import journal, schema, table_store
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.storage import observed_edges, order_nodes, workspace_storage
from pkgraph.graph.storage.data_version import LoadState, generate_data_version
from pkgraph.graph.storage.load_history import HistoryChanges
from pkgraph.graph.storage.node_tables import NODE_TABLES
from pkgraph.home import Home, write_private_text
from pkgraph.ingest import erasure, id_hashing, migration
from pkgraph.ingest.change_detection import compute_catalog_digests
from pkgraph.ingest.id_hashing import IdHasher
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.column_spec import ChangeScope
from pkgraph.pipeline.lists import publish
from pkgraph.pipeline.lists.erasure import erase_from_runs
from pkgraph.pipeline.serving.store import delete_serving_arrays
from pkgraph.progress import log_info


@dataclass
class LoadRecord:
    """What a load or a `forget` writes besides the workspace's tables.

    Attributes:
        number: The number of its journal entry.
        files: The names of its files, or the `forget` command.
        hashing_key: The key for customer ids, if it was used.
        has_erased: Whether personal data was deleted from the stored tables.
        history_at_start: The changes to the load history that precede the other writes.
        history_at_finish: The changes to the load history that are committed when the entry finishes.
        change_scope: What it invalidates. Below `ChangeScope.COUNTS`, the workspace has no sessions or links.
        state: Its data version and digests, or None to generate them when it is written.
    """

    number: int
    files: list[str]
    hashing_key: str | None = None
    has_erased: bool = False
    history_at_start: HistoryChanges = field(default_factory=dict)
    history_at_finish: HistoryChanges = field(default_factory=dict)
    change_scope: ChangeScope = ChangeScope.COUNTS
    state: LoadState | None = None


def allocate_load_number(graph: GraphClient, files: list[str], force: bool) -> int:
    """Return the number for a load. One that repeats the files of an interrupted load takes that load's number.

    Args:
        graph: The database client, under the writer lock.
        files: The names of the load's files, or the `forget` command.
        force: Whether to proceed after an interrupted load of other files.

    Raises:
        StateError: The last load was interrupted, `files` does not repeat it, and `force` is false.
    """
    unfinished_entry = journal.find_unfinished_load(graph)
    if unfinished_entry and set(unfinished_entry["files"]) <= set(files):
        return int(unfinished_entry["number"])
    if not force:
        journal.require_finished_loads(graph, ", or add --force to keep that part as it is")
    return journal.get_next_number(graph, journal.LOAD_LABEL)


def read_for_update(graph: GraphClient, workspace: Workspace, hasher: IdHasher) -> bool:
    """Fill all source tables, in the current format.

    Args:
        graph: The database client, under the writer lock.
        workspace: A workspace with empty source tables.
        hasher: Hashes the session ids that format 1 stored as plain text.

    Returns:
        Whether the graph has format 1, whose personal data this removed from the workspace.
    """
    is_old_format = workspace_storage.read_workspace(graph, workspace) < schema.GRAPH_FORMAT_VERSION
    if is_old_format:
        migration.redact_sessions(workspace, hasher)
    return is_old_format


def confirm_hashing_key(home: Home, graph: GraphClient | None, hasher: IdHasher, dry_run: bool) -> str | None:
    """Check that a hasher used the graph's key, and save a new key in the home.

    Args:
        home: The home.
        graph: The database client, or None if the database does not exist yet.
        hasher: The hasher of this command.
        dry_run: Whether to leave a new key unsaved.

    Returns:
        The key, or None if `hasher` hashed nothing.

    Raises:
        StateError: The graph's customer ids were hashed with another key.
        BusyError: A concurrent command saved another key.
    """
    if not hasher.is_used:
        return None
    shop_record = schema.read_shop_record(graph) if graph else None
    saved_key = home.read_key()
    if shop_record and shop_record.key_fingerprint:
        id_hashing.verify_key(saved_key, shop_record.key_fingerprint)
    if saved_key not in (None, hasher.key):
        raise BusyError(f"Another pkgraph command has just created {home.key_path}. Run this command again.")
    if saved_key is None and not dry_run:
        write_private_text(home.key_path, hasher.key)
    return hasher.key


def derive_node_tables(workspace: Workspace) -> None:
    """Build the derived tables from which nodes are written."""
    workspace.require(*NODE_TABLES)


def derive_edge_tables(workspace: Workspace) -> None:
    """Count pairs, and build the derived tables from which observed edges are written."""
    log_info("Counting pairs")
    workspace.require(*observed_edges.EDGE_TABLES)


def write_workspace(database: Database, workspace: Workspace, record: LoadRecord, *, is_imported: bool = False) -> None:
    """Make the graph equal to the workspace under one journal entry, and refresh the published lists.

    Args:
        database: The shop's database, whose writer lock the caller holds.
        workspace: The merged tables.
        record: The journal entry and the changes to the load history.
        is_imported: Whether an offline import has already written the observed edges and the orders.
    """
    graph, home = database.connect(), database.home
    state = record.state or LoadState(generate_data_version(), compute_catalog_digests(workspace))
    if home.exists:
        erasure_log.write_erasures(home, home.read_settings().shop_id, erasure.list_erasures(workspace))
    if record.has_erased:
        delete_serving_arrays(home)
        if not database.external_config:
            home.update_settings(is_compaction_pending=True)

    journal.begin_entry(graph, journal.LOAD_LABEL, record.number, files=record.files, **state.journal_properties)
    if record.hashing_key:
        journal.write_key_fingerprint(graph, id_hashing.compute_key_fingerprint(record.hashing_key))
    table_store.write_tables(graph, record.history_at_start)
    mirror = None
    if record.change_scope is ChangeScope.COUNTS:
        workspace_storage.write_nodes_and_parts(graph, workspace)
        if is_imported:
            order_nodes.record_order_count(graph, workspace)
        else:
            observed_edges.write_observed_edges(graph, workspace)
            order_nodes.write_order_nodes(graph, workspace, is_external=bool(database.external_config))
    else:
        workspace_storage.write_catalog_changes(graph, workspace)
        mirror = workspace
    if record.has_erased:
        erase_from_runs(home, graph, workspace)
    publish.refresh_lists(home, graph, strict=False, mirror=mirror)
    history_statements = table_store.build_statements(record.history_at_finish)
    journal.finish_entry(graph, journal.LOAD_LABEL, record.number, *history_statements)
    schema.create_fulltext_index(graph)  # after the nodes, so that a first load does not wait for it

    if record.change_scope is not ChangeScope.AVAILABILITY:
        delete_serving_arrays(home)
