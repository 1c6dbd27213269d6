"""`runs` and `rollback`: list the kept runs, and publish one of them again."""

import pandas as pd

from pkgraph.errors import InputError, StateError
from pkgraph.graph import journal
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.runs import edge_writer, run_store, vector_index
from pkgraph.pipeline.lists import current_run
from pkgraph.pipeline.lists.policy_loader import read_current_policy
from pkgraph.pipeline.lists.publish import ListPublisher
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.pipeline.lists.vectors import refresh_vectors
from pkgraph.pipeline.shop_data import open_loaded_data, read_trained_checkpoint
from pkgraph.progress import log_info, log_warning
from pkgraph.ranking.runs import CATEGORY_LINK_SCHEMA, Run, RunPointer
from pkgraph.relations import RELATIONS

RUN_COLUMNS = ["run", "state", "finished", "model", "load", "relations", "lists", "edges"]


def list_runs(database: Database) -> pd.DataFrame:
    """Return a row of RUN_COLUMNS for each kept run, oldest first. The counts are those of its first publication."""
    graph = database.require_loaded_graph()
    pointer, _ = current_run.read_current_run(database.home, graph)
    runs = run_store.read_runs(graph)
    rows = []
    for entry in journal.read_entries(graph, journal.RUN_LABEL):
        if entry["number"] not in runs:
            continue
        run = runs[entry["number"]]
        is_current = run.number == pointer.run_number
        state = "current" if is_current else "kept"
        if "finished" not in entry or (is_current and not pointer.is_published):
            state = "not finished"
        stored_lists = [run.lists[name] for name in RELATIONS if name in run.lists]
        rows.append(
            (
                run.number,
                state,
                entry.get("finished"),
                entry["model"],
                max((metadata.load_number for metadata in stored_lists), default=None),
                ", ".join(metadata.relation for metadata in stored_lists if metadata.edge_count),
                sum(metadata.list_count for metadata in stored_lists),
                sum(metadata.edge_count for metadata in stored_lists),
            )
        )
    return pd.DataFrame(rows, columns=RUN_COLUMNS).astype({"load": "Int64"})


def restore_run(database: Database, run_number: int | None) -> pd.DataFrame:
    """Publish a kept run again under the current stock and rules, and make its model the current one.

    Args:
        database: The shop's database.
        run_number: The run to publish, or None for the last finished run before the current one.

    Returns:
        The result of `list_runs` afterwards.

    Raises:
        InputError: No finished run with that number is kept.
        StateError: There is no earlier run, or a load did not finish.
    """
    home, graph = database.home, database.require_loaded_graph()
    with graph.hold_writer_lock():
        journal.require_finished_loads(graph)
        connect_with_current_lists(database)
        with graph.hold_publisher_lock():
            pointer, base_run = current_run.read_current_run(home, graph)
            run = _select_run(graph, pointer, run_number)
            log_info(f"Publishing run {run.number} again")
            policy = read_current_policy(home, graph)
            has_model = current_run.restore_run_model(home, run)
            pointer.switch_run(base_run, run)
            run_store.write_pointer(graph, pointer)
            ListPublisher(graph, policy, pointer).write_stale_relations(run, rewrite_all=True)
            links = CATEGORY_LINK_SCHEMA.empty_table().to_pandas()
            if run.category_links_table:
                links = run_store.read_run_table(graph, run.category_links_table)
            edge_writer.write_category_links(graph, links)
            if has_model and vector_index.has_vectors(graph):
                with open_loaded_data(database, None) as data:
                    refresh_vectors(graph, data, read_trained_checkpoint(database))
            pointer.is_published = True
            run_store.write_pointer(graph, pointer)
    if has_model:
        log_info(f"`search`, `recommend` and `complete` use the model of run {run.number} until the next `train`.")
    else:
        log_warning(f"This home has no model of run {run.number}, so `search` and `recommend` keep the current model.")
    return list_runs(database)


def _select_run(graph: GraphClient, pointer: RunPointer, run_number: int | None) -> Run:
    finished_numbers = {
        entry["number"] for entry in journal.read_entries(graph, journal.RUN_LABEL) if "finished" in entry
    }
    runs = {number: run for number, run in run_store.read_runs(graph).items() if number in finished_numbers}
    if not runs:
        raise StateError("No lists are published yet. Run `pkgraph train`, then `pkgraph complete`.")
    if run_number is not None:
        if run_number not in runs:
            raise InputError(f"Run {run_number} is not kept. Choose from {', '.join(map(str, runs))}.")
        return runs[run_number]
    if not pointer.is_published and pointer.run_number in runs:  # an interrupted rollback is completed
        return runs[pointer.run_number]
    earlier_numbers = [number for number in runs if number < pointer.run_number]
    if not earlier_numbers:
        raise StateError(f"No run before run {pointer.run_number} is kept. `pkgraph runs` lists the kept runs.")
    return runs[max(earlier_numbers)]
