"""Loading files into the graph. Every input is read and validated before anything is written.

A load of catalogs and aliases is first merged without the sessions. If the digest of the data that counts depend on is
then unchanged, as after a stock change, the sessions are never read, and only node properties are written.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa

from pkgraph import erasure_log
from pkgraph.errors import InputError
from pkgraph.graph import capacity, edge_lists, journal, schema
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.managed import bulk_import
from pkgraph.graph.storage import (
    data_version,
    load_history,
    node_tables,
    observed_edges,
    order_nodes,
    workspace_storage,
)
from pkgraph.graph.storage.data_version import LoadState
from pkgraph.home import Home
from pkgraph.ingest import change_detection, erasure, ingestion, load_messages, load_summary
from pkgraph.ingest.id_hashing import IdHasher
from pkgraph.ingest.merging import load_merge, session_store
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace, open_workspace
from pkgraph.loaders.column_spec import ChangeScope
from pkgraph.loaders.inputs import TableInput
from pkgraph.loaders.plain import EVENTS
from pkgraph.pipeline.lists import rule_state
from pkgraph.pipeline.load_options import LoadOptions, ResolvedOptions
from pkgraph.pipeline.load_writer import (
    LoadRecord,
    allocate_load_number,
    confirm_hashing_key,
    derive_edge_tables,
    derive_node_tables,
    read_for_update,
    write_workspace,
)
from pkgraph.pipeline.shop_data import LoadedData
from pkgraph.pipeline.type_overrides import read_override_text
from pkgraph.progress import format_count, log_info

NO_RECOUNT_MESSAGE = "This load changes nothing that counts depend on, so no pair is counted again."


@dataclass
class PreparedLoad:
    """A load that is validated, merged and counted, but not yet written.

    Attributes:
        summary: One row for each input, with its used and skipped rows.
        is_bulk_import: Whether an offline import will write it.
    """

    summary: pd.DataFrame
    is_bulk_import: bool
    _database: Database
    _workspace: Workspace
    _record: LoadRecord
    _override_text: str
    _locks: ExitStack
    _new_database_scope: ExitStack

    @cached_property
    def loaded_data(self) -> LoadedData:
        """The shop's data after this load. The first access reads the sessions if the load did not need them."""
        if self._record.change_scope is not ChangeScope.COUNTS:
            workspace_storage.read_behavior_tables(self._database.connect(), self._workspace)
            derive_node_tables(self._workspace)
        return LoadedData(self._workspace, self._override_text)

    def write_to_graph(self) -> None:
        """Write the load."""
        with self.open_write_scope():
            pass

    @contextmanager
    def open_write_scope(self, extra_edges: Iterable[tuple[schema.EdgeType, pa.Table]] = ()) -> Iterator[None]:
        """Write the load, and then run the block. If the block fails, a bulk import is discarded.

        Args:
            extra_edges: Further edges for a bulk import to create.
        """
        log_info(f"Writing load {self._record.number}")
        with self._new_database_scope:
            if self.is_bulk_import:
                self._start_bulk_import(extra_edges)
            self._locks.enter_context(self._database.initialize_shop().hold_writer_lock())
            write_workspace(self._database, self._workspace, self._record, is_imported=self.is_bulk_import)
            yield

    def _start_bulk_import(self, extra_edges: Iterable[tuple[schema.EdgeType, pa.Table]]) -> None:
        nodes_by_type = {}
        for node_type, rows in workspace_storage.list_public_nodes(self._workspace).items():
            nodes_by_type[node_type] = bulk_import.select_scalar_columns(rows)
            workspace_storage.record_stored_nodes(self._workspace, node_type, nodes_by_type[node_type])
        nodes_by_type |= order_nodes.list_import_nodes(self._workspace)
        edges = chain(
            order_nodes.iter_import_edges(self._workspace),
            observed_edges.iter_edge_tables(self._workspace),
            extra_edges,
        )
        self._new_database_scope.enter_context(self._database.import_initial_data(nodes_by_type, edges))


@contextmanager
def prepare_load(database: Database, inputs: Sequence[TableInput], options: LoadOptions) -> Iterator[PreparedLoad]:
    """Validate, merge and count some inputs. No other command can write to the graph until the block ends.

    Args:
        database: The shop's database.
        inputs: File paths or frames.
        options: The options of the load.

    Yields:
        The load, which the block writes unless it is a dry run.

    Raises:
        InputError: `inputs` is empty, or an input is invalid.
        StateError: The graph's state does not allow the load.
        BusyError: Another command is writing.
    """
    home = database.home
    rule_state.read_home_rules(home)  # invalid rules stop the load before it reads an input
    override_text = read_override_text(home, None)  # and so do invalid types
    resolved_options = ResolvedOptions(options, home, inputs)
    hasher = IdHasher(home.read_key)
    if not inputs:
        raise InputError("Name at least one file to load.")
    with open_workspace() as workspace, ExitStack() as locks, ExitStack() as new_database_scope:
        staged_inputs = ingestion.stage_inputs(
            workspace, inputs, resolved_options.parse_options, resolved_options.column_maps, hasher
        )
        resolved_options.check_options_used()
        if options.force and not options.dry_run:
            database.detach_if_deleted()
        # A new managed database is started last, since only a stopped one accepts an offline import.
        is_new_database = not options.dry_run and new_database_scope.enter_context(database.reserve_if_new())
        graph = None if is_new_database else _connect_to_shop(database, options.dry_run)
        record = LoadRecord(1, sorted(Path(staged.source.name).name for staged in staged_inputs))
        if graph:
            locks.enter_context(graph.hold_writer_lock())
            rule_state.read_rule_state(home, graph)  # a conflict between homes stops the load before it writes
            override_text = read_override_text(home, graph)
            record.number = allocate_load_number(graph, record.files, options.force)

        _LoadMerger(home, graph, workspace, staged_inputs, record, options).merge_inputs(hasher)
        summary = load_summary.summarize_inputs(workspace, staged_inputs)
        if record.change_scope is ChangeScope.COUNTS:
            _recount_workspace(database, graph, workspace, staged_inputs, options.dry_run)
        else:
            messages = load_messages.list_catalog_messages(workspace, staged_inputs)
            _log_messages([*messages, NO_RECOUNT_MESSAGE], options.dry_run)
        if not options.dry_run:
            resolved_options.save_to_home(home)
        is_bulk_import = is_new_database and _count_edges(workspace) >= bulk_import.MIN_EDGE_COUNT
        yield PreparedLoad(
            summary, is_bulk_import, database, workspace, record, override_text, locks, new_database_scope
        )


def log_load_summary(summary: pd.DataFrame) -> None:
    """Log each row of a load's `summary`, for a command that returns another result."""
    for row in load_summary.condense_summary(summary).itertuples():
        match_clause = "" if pd.isna(row.match_rate) else f", {row.match_rate:.1%} match the catalog"
        skip_clause = f". Skipped: {row.reasons}" if row.skipped else ""
        log_info(
            f"{row.file}: used {row.used:,} of {format_count(row.rows, 'row')} "
            f"({row.holds or row.table}){match_clause}{skip_clause}"
        )


@dataclass(frozen=True)
class _LoadMerger:
    """Reads as much stored data as one load needs, merges its inputs, and completes its `record`."""

    home: Home
    graph: GraphClient | None
    workspace: Workspace
    staged_inputs: list[StagedInput]
    record: LoadRecord
    options: LoadOptions

    def merge_inputs(self, hasher: IdHasher) -> None:
        """Merge the inputs, whose ids `hasher` hashed, with the stored data."""
        catalog_tables = load_history.CATALOG_GROUP.input_tables
        is_catalog_load = all(staged.source.table in catalog_tables for staged in self.staged_inputs)
        if self.graph and is_catalog_load and (previous_state := data_version.read_load_state(self.graph)):
            self._merge_catalog_first(self.graph, previous_state)
        else:
            self._merge_with_sessions(hasher)

    def _merge_catalog_first(self, graph: GraphClient, previous_state: LoadState) -> None:
        """Merge without the sessions, and read them afterwards only if counts can change."""
        workspace, record = self.workspace, self.record
        workspace_storage.read_catalog_tables(graph, workspace)
        self._add_logged_erasures()
        self._merge_staged_tables()
        digests = change_detection.compute_catalog_digests(workspace)
        record.change_scope = change_detection.classify_change(previous_state.digests, digests)
        if record.change_scope is ChangeScope.AVAILABILITY:
            record.state = previous_state
        elif record.change_scope is ChangeScope.ATTRIBUTES:
            record.state = LoadState(data_version.generate_data_version(), digests)
        else:
            workspace_storage.read_behavior_tables(graph, workspace)
            record.has_erased = erasure.apply_erasures(workspace)

    def _merge_with_sessions(self, hasher: IdHasher) -> None:
        """Read all stored data, apply the erasures, and merge."""
        graph, workspace, record = self.graph, self.workspace, self.record
        if graph:
            record.has_erased = read_for_update(graph, workspace, hasher)
            if record.number < journal.get_next_number(graph, journal.LOAD_LABEL):  # an interrupted load is repeated
                load_history.undo_load(graph, workspace, record.number)
                session_store.remove_load(workspace, record.number)
        else:
            node_tables.create_stored_node_tables(workspace)
        record.hashing_key = confirm_hashing_key(self.home, graph, hasher, self.options.dry_run)
        self._add_logged_erasures()
        erasure.replace_customer_hashes(workspace, hasher.normalized_hashes)
        record.has_erased |= erasure.apply_erasures(workspace)
        for staged in self.staged_inputs:
            if staged.source.table is EVENTS:
                erasure.skip_erased_events(workspace, staged)
        self._merge_staged_tables()
        erasure.delete_erased_links(workspace)

    def _add_logged_erasures(self) -> None:
        erasure.add_erasures(self.workspace, erasure_log.read_erasures(self.home, self.home.read_settings().shop_id))

    def _merge_staged_tables(self) -> None:
        full_catalog, force = self.options.full_catalog, self.options.force
        self.record.history_at_start = load_history.capture_load(
            self.graph, self.workspace, self.staged_inputs, self.record.number, full_catalog, force
        )
        load_merge.merge_load(
            self.workspace, self.staged_inputs, self.record.number, full_catalog=full_catalog, force=force
        )


def _connect_to_shop(database: Database, dry_run: bool) -> GraphClient | None:
    """Return a client for the shop's graph. A dry run creates no shop, and gets None if there is none."""
    if not dry_run:
        return database.initialize_shop()
    return database.connect() if database.exists and database.read_shop_record() else None


def _recount_workspace(
    database: Database, graph: GraphClient | None, workspace: Workspace, staged_inputs: list[StagedInput], dry_run: bool
) -> None:
    """Derive the nodes and, except in a dry run, the edges, and check that the graph can take them."""
    messages = load_messages.list_load_messages(workspace, staged_inputs)
    ingestion.drop_staged_tables(workspace, staged_inputs)
    derive_node_tables(workspace)
    if graph:
        workspace_storage.check_key_conflicts(graph, workspace)
    _log_messages(messages, dry_run)
    if not dry_run:
        derive_edge_tables(workspace)
        if graph and database.external_config:
            _reserve_capacity(graph, workspace)


def _count_edges(workspace: Workspace) -> int:
    return observed_edges.count_observed_edges(workspace) + order_nodes.compute_planned_size(workspace)["edges"]


def _log_messages(messages: list[str], dry_run: bool) -> None:
    for message in messages:
        log_info(message)
    if dry_run:
        log_info("This was a dry run: nothing was written.")


def _reserve_capacity(graph: GraphClient, workspace: Workspace) -> None:
    """Reserve the capacity for the workspace, or raise StateError if it would exceed the server's size limits."""
    planned_node_counts = workspace_storage.count_planned_nodes(workspace)
    stored_node_count = sum(schema.count_nodes(graph, node_type) for node_type in planned_node_counts)
    # Edge types that share a relationship type are counted once.
    edge_types = {edge_type.type: edge_type for edge_type in observed_edges.EDGE_TABLES.values()}
    stored_edge_count = sum(edge_lists.count_edges(graph, edge_type) for edge_type in edge_types.values())
    growth = {
        "nodes": sum(planned_node_counts.values()) - stored_node_count,
        "edges": observed_edges.count_observed_edges(workspace) - stored_edge_count,
    }
    advice = "Load fewer products or no descriptions, or unset NEO4J_URI to use a managed database in a new home."
    capacity.reserve_capacity(graph, growth, advice, order_nodes.compute_planned_size(workspace))
