"""The history of the catalog, the aliases and the links, which the graph stores so that a load can be undone.

For each recent load, it has the tables as they were before that load, and the load's staged inputs. Undoing a load
restores those tables and merges the later loads' inputs again. An interrupted load is undone in the same way before it
is repeated, since the result of merging a catalog depends on the catalog before it.
"""

import json
from dataclasses import asdict, dataclass
from typing import Self

import pandas as pd

from pkgraph.graph import table_store
from pkgraph.graph.client import GraphClient
from pkgraph.ingest.merging import load_merge, retirement
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.formats.raw_table import RawTable
from pkgraph.loaders.plain import ALIASES, LINKS, PRODUCTS, TABLE_SCHEMAS, Source, TableSchema

MAX_HISTORY_LOADS = 14  # for each table group

HistoryChanges = dict[str, pd.DataFrame | None]  # the argument of `table_store.write_tables`


@dataclass(frozen=True)
class TableGroup:
    """Source tables that share one history.

    Attributes:
        name: The group's name in the names of its stored tables.
        source_tables: The workspace tables in the group.
        input_tables: The plain tables whose inputs can change them.
    """

    name: str
    source_tables: tuple[str, ...]
    input_tables: tuple[TableSchema, ...]

    @property
    def prefix(self) -> str:
        """The prefix of the names of the group's stored tables."""
        return f"history:{self.name}:"

    def get_table_name(self, load: int, table: str) -> str:
        """Return the name under which the history of the load numbered `load` stores `table`."""
        return f"{self.prefix}{load}:{table}"


CATALOG_GROUP = TableGroup("catalog", ("catalog", "catalog_sources", "aliases"), (PRODUCTS, ALIASES))
TABLE_GROUPS = (CATALOG_GROUP, TableGroup("links", ("links",), (LINKS,)))


@dataclass(frozen=True)
class _InputMetadata:
    """What merging needs of a staged input besides its rows, and the options of its load."""

    name: str
    unit: str
    modified_time: int | None
    table_name: str
    format: str
    columns: list[str]
    referenced_ids: list[str]
    is_stock_only: bool
    is_full_catalog: bool
    is_forced: bool

    @classmethod
    def from_staged_input(cls, staged: StagedInput, full_catalog: bool, force: bool) -> Self:
        """Return the metadata of `staged` in a load with the options `full_catalog` and `force`."""
        source = staged.source
        return cls(
            name=source.name,
            unit=source.unit,
            modified_time=source.raw_table.modified_time,
            table_name=source.table.name,
            format=source.format,
            columns=staged.columns,
            referenced_ids=source.referenced_ids,
            is_stock_only=source.is_stock_only,
            is_full_catalog=full_catalog and source.table is PRODUCTS,
            is_forced=force,
        )

    def build_staged_input(self, table: str) -> StagedInput:
        """Return the staged input whose rows are in the workspace table `table`."""
        raw_table = RawTable(self.name, self.name, [], lambda _: iter(()), self.unit, modified_time=self.modified_time)
        schema = next(schema for schema in TABLE_SCHEMAS if schema.name == self.table_name)
        source = Source(
            raw_table,
            schema,
            columns=[],
            batches=iter(()),
            format=self.format,
            is_stock_only=self.is_stock_only,
            referenced_ids=self.referenced_ids,
        )
        return StagedInput(source, table, self.columns)


def capture_load(
    graph: GraphClient | None,
    workspace: Workspace,
    inputs: list[StagedInput],
    load: int,
    full_catalog: bool,
    force: bool,
) -> HistoryChanges:
    """Return the changes that add a load to the history and delete the loads beyond `MAX_HISTORY_LOADS`.

    Args:
        graph: The database client, or None if the database does not exist yet.
        workspace: The workspace, before `inputs` are merged.
        inputs: The load's staged inputs.
        load: The number of the load.
        full_catalog: The load's `--full-catalog` option.
        force: The load's `--force` option.
    """
    changes: HistoryChanges = {}
    for group in TABLE_GROUPS:
        names_by_load = _list_stored_tables(graph, group) if graph else {}
        changes |= dict.fromkeys(names_by_load.pop(load, ()))  # left by an interrupted attempt
        if not (group_inputs := [staged for staged in inputs if staged.source.table in group.input_tables]):
            continue
        for expired_load in sorted(names_by_load, reverse=True)[MAX_HISTORY_LOADS - 1 :]:
            changes |= dict.fromkeys(names_by_load[expired_load])
        changes |= _capture_tables(workspace, group, load)
        documents = []
        for index, staged in enumerate(group_inputs):
            changes[group.get_table_name(load, f"input_{index}")] = _fetch_table(workspace, staged.table)
            documents.append(json.dumps(asdict(_InputMetadata.from_staged_input(staged, full_catalog, force))))
        changes[group.get_table_name(load, "input_metadata")] = pd.DataFrame({"document": documents})
    return changes


def undo_load(graph: GraphClient, workspace: Workspace, load: int) -> HistoryChanges:
    """Remove a load from the workspace's catalog, aliases and links.

    Args:
        graph: The database client, under the writer lock.
        workspace: Holds the current source tables.
        load: The number of the load.

    Returns:
        The changes that remove the load from the history. There are none if the history does not have it.
    """
    changes: HistoryChanges = {}
    for group in TABLE_GROUPS:
        names_by_load = _list_stored_tables(graph, group)
        if load not in names_by_load:
            continue
        for table in group.source_tables:
            workspace.execute(f"DELETE FROM {table}")
            rows = table_store.read_arrow_table(graph, group.get_table_name(load, table))
            workspace.execute_with_batch(rows, f"INSERT INTO {table} BY NAME FROM batch")
        changes |= dict.fromkeys(names_by_load[load])
        for later_load in sorted(number for number in names_by_load if number > load):
            changes |= _capture_tables(workspace, group, later_load)
            _replay_load(graph, workspace, group, later_load)
    return changes


def _replay_load(graph: GraphClient, workspace: Workspace, group: TableGroup, load: int) -> None:
    """Merge the stored inputs of one load again."""
    documents = table_store.read_arrow_table(graph, group.get_table_name(load, "input_metadata"))["document"]
    metadata_list = [_InputMetadata(**json.loads(document)) for document in documents.to_pylist()]
    inputs = []
    for index, metadata in enumerate(metadata_list):
        rows = table_store.read_arrow_table(graph, group.get_table_name(load, f"input_{index}"))
        workspace.execute_with_batch(rows, f"CREATE OR REPLACE TABLE replayed_input_{index} AS FROM batch")
        inputs.append(metadata.build_staged_input(f"replayed_input_{index}"))
    load_merge.merge_load(workspace, inputs, load, force=metadata_list[0].is_forced)
    if any(metadata.is_full_catalog for metadata in metadata_list):
        # The load was accepted once, so the share of the catalog that it retires is not checked again.
        retirement.retire_unreferenced_products(workspace, inputs, load, force=True)


def _capture_tables(workspace: Workspace, group: TableGroup, load: int) -> HistoryChanges:
    return {group.get_table_name(load, table): _fetch_table(workspace, table) for table in group.source_tables}


def _fetch_table(workspace: Workspace, table: str) -> pd.DataFrame:
    return workspace.fetch_arrow(f"FROM {table}").to_pandas(types_mapper=pd.ArrowDtype)


def _list_stored_tables(graph: GraphClient, group: TableGroup) -> dict[int, list[str]]:
    """Return the names of the group's stored tables, by load number."""
    names_by_load: dict[int, list[str]] = {}
    for name in sorted(table_store.list_tables(graph)):
        if name.startswith(group.prefix):
            load_number = int(name.removeprefix(group.prefix).partition(":")[0])
            names_by_load.setdefault(load_number, []).append(name)
    return names_by_load
