"""Removal of forgotten behaviour from the stored runs: the only change that a finished run undergoes."""

from pkgraph.data.arrow import is_in
from pkgraph.graph import table_store
from pkgraph.graph.client import GraphClient
from pkgraph.graph.runs import run_store
from pkgraph.home import Home
from pkgraph.ingest.workspace import Workspace
from pkgraph.pipeline.lists.current_run import read_current_run
from pkgraph.ranking import reasons
from pkgraph.relations import RELATIONS


def erase_from_runs(home: Home, graph: GraphClient, workspace: Workspace) -> None:
    """Recompute the reasons of every kept run, and drop the words that no longer exist.

    The next `refresh_lists` rewrites the edges that this changes.

    Args:
        home: The shop's home.
        graph: The database client.
        workspace: The shop's data after the deletion.
    """
    workspace.require("words")
    words = workspace.fetch_column("SELECT text FROM words")
    with graph.hold_publisher_lock():
        pointer, _ = read_current_run(home, graph)
        runs = run_store.read_runs(graph).values()
        if not runs:
            return
        pointer.edge_versions.clear()
        run_store.write_pointer(graph, pointer)
        stored_lists = {metadata.candidates_table: metadata for run in runs for metadata in run.lists.values()}
        for metadata in stored_lists.values():
            relation = RELATIONS[metadata.relation]
            candidates = run_store.read_run_table(graph, metadata.candidates_table)
            candidates = reasons.explain_candidates(workspace, relation, candidates)
            tables = {}
            if relation.source == "word":
                candidates = candidates[is_in(candidates["source"], words)]
                digests = run_store.read_run_table(graph, metadata.digests_table)
                tables[metadata.digests_table] = digests[is_in(digests["id"], words)]
            if relation.target == "word":
                candidates = candidates[is_in(candidates["target"], words)]
            table_store.write_tables(graph, tables | {metadata.candidates_table: candidates})
