"""Erasure of stored behaviour and of everything derived from it. The graph's journal records it as a load."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from pkgraph import erasure_log
from pkgraph.erasure_log import Erasure
from pkgraph.errors import InputError
from pkgraph.graph import journal
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.managed import compaction
from pkgraph.graph.storage import load_history
from pkgraph.ingest import erasure, id_hashing
from pkgraph.ingest.id_hashing import IdHasher
from pkgraph.ingest.merging import session_store
from pkgraph.ingest.workspace import Workspace, open_workspace
from pkgraph.pipeline import load_writer
from pkgraph.pipeline.model_files import erase_from_models
from pkgraph.progress import format_count, log_info, log_warning

CUTOFF_COMMAND_PREFIX = f"{journal.FORGET_COMMAND} --before "


@dataclass(frozen=True)
class ForgetRequest:
    """What to erase, in addition to the home's erasure log. At most one field is set.

    Attributes:
        customer_ids: The customers whose sessions are erased.
        cutoff_date: The day before which sessions and links are erased.
        load_number: The load that is undone.
    """

    customer_ids: Sequence[str] = ()
    cutoff_date: date | None = None
    load_number: int | None = None

    @property
    def command(self) -> str:
        """The command as the journal records it, without customer ids."""
        if self.cutoff_date:
            return f"{CUTOFF_COMMAND_PREFIX}{self.cutoff_date}"
        if self.load_number is not None:
            return f"{journal.FORGET_COMMAND} --load {self.load_number}"
        return f"{journal.FORGET_COMMAND} --customer"


def parse_forget_request(
    customer_ids: Sequence[str], before: date | str | None, load_number: int | None
) -> ForgetRequest:
    """Validate the options of `forget`.

    Args:
        customer_ids: The values of `--customer`.
        before: The value of `--before`.
        load_number: The value of `--load`.

    Returns:
        The request.

    Raises:
        InputError: Not exactly one option is set, an id is blank, or the date is invalid or in the future.
    """
    customer_ids = [str(customer_id).strip() for customer_id in customer_ids]
    option_count = sum([bool(customer_ids), before is not None, load_number is not None])
    if option_count != 1 or not all(customer_ids):
        raise InputError("Say what to forget, with one of --customer ID, --before DATE and --load N.")
    return ForgetRequest(customer_ids, None if before is None else _parse_cutoff_date(before), load_number)


def forget_data(database: Database, request: ForgetRequest, dry_run: bool = False) -> pd.DataFrame:
    """Erase data from the graph, the model files and the managed database's store files.

    Args:
        database: The shop's database.
        request: What to erase.
        dry_run: Whether to count without changing anything.

    Returns:
        One row with the numbers of deleted `sessions`, `lines` and `links`.

    Raises:
        InputError: `request.load_number` does not exist.
    """
    home = database.home
    graph = database.require_loaded_graph()
    with graph.hold_writer_lock(), open_workspace() as workspace:
        command_by_load = {
            entry["number"]: entry["files"][0] for entry in journal.read_entries(graph, journal.LOAD_LABEL)
        }
        if request.load_number is not None and request.load_number not in command_by_load:
            raise InputError(f"There is no load {request.load_number}. `pkgraph query loads` lists them.")
        # An unfinished load blocks other writes, but can itself be undone.
        is_last_load = request.load_number == max(command_by_load, default=0)
        load_number = load_writer.allocate_load_number(graph, [request.command], force=is_last_load)
        record = load_writer.LoadRecord(load_number, [request.command])
        hasher = IdHasher(home.read_key)
        record.has_erased = load_writer.read_for_update(graph, workspace, hasher)
        old_counts = erasure.count_erasable_rows(workspace)

        erasure.add_erasures(workspace, erasure_log.read_erasures(home, home.read_settings().shop_id))
        unmatched_count = _add_customer_erasures(workspace, request.customer_ids, hasher)
        if hasher.is_used and not dry_run:
            database.initialize_shop()  # a second machine may have no home yet to store the key in
        record.hashing_key = load_writer.confirm_hashing_key(home, graph, hasher, dry_run)
        if request.cutoff_date:
            erasure.add_erasures(workspace, [erasure.build_cutoff_erasure(request.cutoff_date)])
        if request.load_number is not None:
            command = command_by_load[request.load_number]
            record.history_at_finish = _undo_load(graph, workspace, request.load_number, command)
        erasure.apply_erasures(workspace)

        new_counts = erasure.count_erasable_rows(workspace)
        deleted_counts = {table: max(old_counts[table] - count, 0) for table, count in new_counts.items()}
        if unmatched_count:
            log_warning(
                f"No stored session matches {format_count(unmatched_count, 'customer id')}. Check the spelling."
            )
        if dry_run:
            log_info("This was a dry run: nothing was deleted.")
            return pd.DataFrame([deleted_counts])
        has_deleted_rows = any(deleted_counts.values())
        record.has_erased |= has_deleted_rows
        load_writer.derive_node_tables(workspace)
        load_writer.derive_edge_tables(workspace)
        workspace.require("words")
        remaining_words = set(workspace.fetch_column("SELECT text FROM words"))
        # An empty request replays the erasure log, which may contain customers.
        should_erase_customers = request.load_number is None and request.cutoff_date is None
        erase_from_models(home, remaining_words, should_erase_customers)
        load_writer.write_workspace(database, workspace, record)
    compaction.compact_if_pending(database)
    if request.customer_ids or request.cutoff_date:
        log_info("Later loads and restores leave this out too.")
    if has_deleted_rows:
        log_info("The counts are up to date. The lists change with `pkgraph train` and `complete`.")
    return pd.DataFrame([deleted_counts])


def _add_customer_erasures(workspace: Workspace, customer_ids: Sequence[str], hasher: IdHasher) -> int:
    """Add an erasure for each customer, and return how many of them match no session."""
    unmatched_count = 0
    for customer_id in customer_ids:
        normalized_hash = hasher.hash_id(customer_id)
        # Format 1 hashed ids without normalizing them, including a spreadsheet's "17733.0".
        raw_ids = (customer_id, f"{id_hashing.normalize_id(customer_id)}.0")
        hashes = sorted({normalized_hash, *(id_hashing.hash_customer_id(hasher.key, raw_id) for raw_id in raw_ids)})
        if not workspace.fetch_rows(erasure.select_customer_sessions("(SELECT unnest($hashes))"), hashes=hashes):
            unmatched_count += 1
        stored_hashes = workspace.fetch_column(
            "SELECT DISTINCT customer FROM sessions WHERE customer IN $hashes", hashes=hashes
        )
        erasure.add_erasures(workspace, [Erasure("customer", value) for value in {normalized_hash, *stored_hashes}])
    return unmatched_count


def _undo_load(graph: GraphClient, workspace: Workspace, load_number: int, command: str) -> load_history.HistoryChanges:
    """Remove one load's data from `workspace`, and return the changes to the stored load history."""
    if command.startswith(CUTOFF_COMMAND_PREFIX):
        cutoff_date = command.removeprefix(CUTOFF_COMMAND_PREFIX)
        workspace.execute("DELETE FROM erasures WHERE kind = 'before' AND value = $day", day=cutoff_date)
        log_info("What that command deleted can now be loaded again.")
    session_store.remove_load(workspace, load_number)
    history_changes = load_history.undo_load(graph, workspace, load_number)
    workspace.execute(f"DELETE FROM links WHERE load = {load_number}")
    remaining_catalog_rows = workspace.fetch_rows(
        f"FROM catalog_sources WHERE load = {load_number} "
        f"UNION ALL BY NAME FROM catalog WHERE load = {load_number} LIMIT 1"
    )
    if remaining_catalog_rows:
        log_warning(
            f"Load {load_number} is from an earlier release, or not among the last {load_history.MAX_HISTORY_LOADS} "
            "of a catalog, so its catalog values stay. Load the right catalog with --full-catalog."
        )
    return history_changes


def _parse_cutoff_date(value: date | str) -> date:
    text = str(value).partition(" ")[0] if isinstance(value, date) else value.strip()  # a datetime loses its time
    try:
        cutoff_date = date.fromisoformat(text)
    except ValueError:
        raise InputError(f"--before takes a date such as 2026-01-31, not {value!r}.") from None
    if cutoff_date > date.today():
        raise InputError(f"--before {cutoff_date} is in the future, and would delete every session that has a time.")
    return cutoff_date
