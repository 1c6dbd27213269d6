"""Runs in the graph: a manifest on each journal entry, stored tables, and the pointer in the shop record.

Callers that write hold the publisher lock.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from pkgraph import cypher
from pkgraph.errors import DamageError
from pkgraph.graph import journal, table_store
from pkgraph.graph.client import GraphClient, Statement
from pkgraph.ranking.runs import KEPT_RUN_COUNT, TABLE_PREFIX, Run, RunPointer

Tables = Mapping[str, pd.DataFrame | None]


def read_pointer(graph: GraphClient) -> RunPointer:
    """Read the pointer to the current run. Its run number is 0 if none is stored."""
    (record,) = graph.execute_read(cypher.load_query("read/shop/run_pointer"))
    return RunPointer.from_dict(json.loads(record["pointer"])) if record["pointer"] else RunPointer()


def read_runs(graph: GraphClient) -> dict[int, Run]:
    """Read the manifest of each kept run, by number, oldest first."""
    entries = journal.read_entries(graph, journal.RUN_LABEL)
    return {entry["number"]: Run.from_dict(json.loads(entry["manifest"])) for entry in entries if "manifest" in entry}


def read_current_entry(graph: GraphClient) -> dict[str, Any] | None:
    """Read the journal entry of the current run without its manifest, or return None before the first run."""
    entries = {entry["number"]: entry for entry in journal.read_entries(graph, journal.RUN_LABEL)}
    if not entries:
        return None
    entry = entries[read_pointer(graph).run_number or max(entries)]
    return {name: value for name, value in entry.items() if name != "manifest"}


def read_run_table(graph: GraphClient, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Read a table that a manifest names, as `table_store.read_table` does.

    Raises:
        DamageError: The table does not exist.
    """
    table = table_store.read_table(graph, name, columns)
    if table is None:
        raise DamageError(f"The table {name} is missing from the graph. Run `pkgraph complete` to replace it.")
    return table


def write_run(graph: GraphClient, run: Run, tables: Tables) -> None:
    """Store a manifest and some of its tables in one transaction.

    Args:
        graph: The database client.
        run: The manifest. The run's journal entry must exist.
        tables: The content of each table to replace.
    """
    graph.execute_transaction([*table_store.build_statements(tables), _build_manifest_statement(run.number, run)])


def write_pointer(graph: GraphClient, pointer: RunPointer, tables: Tables | None = None) -> None:
    """Store the pointer, and replace `tables` in the same transaction."""
    graph.execute_transaction([*table_store.build_statements(tables or {}), build_pointer_statement(pointer)])


def build_pointer_statement(pointer: RunPointer) -> Statement:
    """Return the statement that stores `pointer`."""
    properties = {"run_pointer": json.dumps(asdict(pointer), sort_keys=True)}
    return cypher.load_query("write/shop/update_record"), {"properties": properties}


def delete_expired_runs(graph: GraphClient, pointer: RunPointer) -> list[Run]:
    """Delete the manifests of all but the last KEPT_RUN_COUNT runs, and every table that nothing names any more.

    Args:
        graph: The database client.
        pointer: The current pointer. The previous lists that it names are kept.

    Returns:
        The kept runs.
    """
    runs = list(read_runs(graph).values())
    expired_runs, kept_runs = runs[:-KEPT_RUN_COUNT], runs[-KEPT_RUN_COUNT:]
    used_tables = {name for run in kept_runs for name in run.table_names}
    used_tables |= {metadata.lists_table for metadata in pointer.previous_lists.values()}
    unused_tables = [name for name in table_store.list_tables(graph) - used_tables if name.startswith(TABLE_PREFIX)]
    statements = [_build_manifest_statement(run.number, None) for run in expired_runs]
    statements += table_store.build_statements(dict.fromkeys(sorted(unused_tables)))
    if statements:
        graph.execute_transaction(statements)
    return kept_runs


def _build_manifest_statement(number: int, run: Run | None) -> Statement:
    manifest = json.dumps(asdict(run), sort_keys=True) if run else None
    return cypher.load_query("write/shop/run_manifest"), {"number": number, "manifest": manifest}
