"""The journal: one node for each load and each run, with its start and finish times."""

from typing import Any

from pkgraph import cypher
from pkgraph.errors import StateError
from pkgraph.graph.client import GraphClient, Statement

LOAD_LABEL = "PkgLoad"
RUN_LABEL = "PkgRun"
FORGET_COMMAND = "pkgraph forget"  # the entry of a `forget` is a load whose only file is the command


def read_entries(graph: GraphClient, label: str) -> list[dict[str, Any]]:
    """Read the journal entries of one kind.

    Args:
        graph: The database client.
        label: LOAD_LABEL or RUN_LABEL.

    Returns:
        The properties of each entry, oldest first: `number`, `started`, its details, and `finished` if it completed.
    """
    return [row["entry"] for row in graph.execute_read(cypher.load_query("read/shop/journal", label=label))]


def get_next_number(graph: GraphClient, label: str) -> int:
    """Return the number after the last entry with `label`."""
    return 1 + max((entry["number"] for entry in read_entries(graph, label)), default=0)


def get_next_run_number(graph: GraphClient) -> int:
    """Return the number of the next run. An interrupted run is repeated under its own number."""
    entries = read_entries(graph, RUN_LABEL)
    if not entries:
        return 1
    last_number = int(entries[-1]["number"])
    return last_number + 1 if "finished" in entries[-1] else last_number


def has_forget_since(graph: GraphClient, load_number: int) -> bool:
    """Return whether a `forget` ran after the load `load_number`."""
    return any(entry["number"] > load_number and _is_forget(entry) for entry in read_entries(graph, LOAD_LABEL))


def begin_entry(graph: GraphClient, label: str, number: int, **details: Any) -> None:
    """Create or restart a journal entry.

    Args:
        graph: The database client.
        label: LOAD_LABEL or RUN_LABEL.
        number: The number of the entry.
        **details: Further properties of the entry.
    """
    query = cypher.load_query("write/shop/begin_journal_entry", label=label)
    graph.execute_write(query, number=number, details=details)


def finish_entry(graph: GraphClient, label: str, number: int, *statements: Statement) -> None:
    """Mark a journal entry as finished.

    Args:
        graph: The database client.
        label: LOAD_LABEL or RUN_LABEL.
        number: The number of the entry.
        *statements: Statements to commit in the same transaction.
    """
    query = cypher.load_query("write/shop/finish_journal_entry", label=label)
    graph.execute_transaction([*statements, (query, {"number": number})])


def find_unfinished_load(graph: GraphClient) -> dict[str, Any] | None:
    """Return the entry of the last load if it is running or was interrupted, and otherwise None."""
    entries = read_entries(graph, LOAD_LABEL)
    return entries[-1] if entries and "finished" not in entries[-1] else None


def require_finished_loads(graph: GraphClient, further_advice: str = "") -> None:
    """Check that the last load finished.

    Args:
        graph: The database client.
        further_advice: A clause to append to the advice in the error message.

    Raises:
        StateError: The last load or `forget` did not finish.
    """
    entry = find_unfinished_load(graph)
    if entry is None:
        return
    if _is_forget(entry):
        raise StateError(f"`{entry['files'][0]}` did not finish. Run it again.")
    raise StateError(
        f"Load {entry['number']} did not finish, so the graph may hold only part of {', '.join(entry['files'])}. "
        f"Load the same files again{further_advice}."
    )


def write_key_fingerprint(graph: GraphClient, fingerprint: str) -> None:
    """Store the fingerprint of the key that hashes customer ids in the shop record."""
    graph.execute_write(cypher.load_query("write/shop/update_record"), properties={"key_fingerprint": fingerprint})


def _is_forget(entry: dict[str, Any]) -> bool:
    return bool(entry["files"][0].startswith(FORGET_COMMAND))
