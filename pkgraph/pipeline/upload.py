"""Exporting the published lists as files for a platform's product importer."""

from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

import pandas as pd
import pyarrow as pa

from pkgraph.errors import InputError, StateError
from pkgraph.graph import nodes
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.schema import SENT_LIST
from pkgraph.ingest.derived import page_links
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.columns import PAGE_LINK_RELATIONS
from pkgraph.loaders.registry import UPLOAD_PLATFORM_NAMES, get_platform
from pkgraph.loaders.upload_format import UploadFormat, UploadOptions
from pkgraph.pipeline import query
from pkgraph.pipeline.lists import rule_state
from pkgraph.pipeline.lists.current_run import read_current_run
from pkgraph.pipeline.lists.policy_loader import build_policy
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.pipeline.shop_data import open_consistent_workspace
from pkgraph.progress import format_count, log_info
from pkgraph.ranking.runs import Run
from pkgraph.relations import Relation, select_relations
from pkgraph.uploads.plan import CHANGE_COLUMNS, UploadPlan
from pkgraph.uploads.planner import UploadPlanner
from pkgraph.uploads.writer import write_upload_files

PAGE_RELATION_NAMES = tuple(dict.fromkeys(PAGE_LINK_RELATIONS.values()))
MAX_LOGGED_EXCLUSIONS = 3


def export_upload(
    database: Database,
    platform_name: str,
    output_directory: Path,
    relation_names: Iterable[str] | str | None,
    options: UploadOptions,
) -> pd.DataFrame:
    """Write the upload files for a platform, and record the uploaded links in the graph.

    Args:
        database: The shop's database.
        platform_name: One of `UPLOAD_PLATFORM_NAMES`.
        output_directory: The directory for the files.
        relation_names: The relations to upload. None selects all that a product page shows.
        options: The options of the upload.

    Returns:
        The link changes, with the columns of `diff.csv`.

    Raises:
        InputError: An argument is invalid.
        StateError: No lists are published, or the platform's latest catalog export is missing or incomplete.
    """
    platform = get_platform(platform_name)
    if platform.load_upload_format is None:
        raise InputError(f"There is no platform {platform_name!r}. Choose from {', '.join(UPLOAD_PLATFORM_NAMES)}.")
    upload_format = platform.load_upload_format()
    relations = _select_page_relations(relation_names)
    if output_directory.exists() and not output_directory.is_dir():
        raise InputError(f"--out must be a directory, but {output_directory} is a file.")
    with database.require_loaded_graph().hold_writer_lock():
        graph = connect_with_current_lists(database)
        published_lists = query.read_published_lists(graph, relations, None, None)
        _, run = read_current_run(database.home, graph)
        completed_names = _select_completed_relations(run, relations)
        with open_consistent_workspace(graph) as workspace:
            policy = build_policy(workspace, rule_state.read_rule_state(database.home, graph).active_rules)
            planner = UploadPlanner(workspace, platform, upload_format, published_lists, policy, options)
            plan = planner.build_plan(completed_names)
            # Record first, so that no unrecorded link can reach the shop.
            _record_upload(graph, workspace, plan)
        file_names = write_upload_files(plan, upload_format, output_directory)
        _log_upload(plan, upload_format, output_directory, file_names)
    return pd.DataFrame(list(map(attrgetter(*CHANGE_COLUMNS), plan.changes)), columns=CHANGE_COLUMNS)


def _select_page_relations(relation_names: Iterable[str] | str | None) -> list[Relation]:
    relations = list(select_relations(relation_names or PAGE_RELATION_NAMES))
    for relation in relations:
        if relation.name not in PAGE_RELATION_NAMES:
            raise InputError(
                f"A product page has no list for {relation.name}. An upload holds {' and '.join(PAGE_RELATION_NAMES)}."
            )
    return relations


def _select_completed_relations(run: Run, relations: list[Relation]) -> list[str]:
    """Return the names of the published relations. Uploading any other relation would remove all of its links."""
    completed_names = [relation.name for relation in relations if relation.name in run.lists]
    if not completed_names:
        raise StateError(f"No {relations[0].name} lists are published yet. Run `pkgraph complete`.")
    return completed_names


def _record_upload(graph: GraphClient, workspace: Workspace, plan: UploadPlan) -> None:
    history = page_links.read_upload_history(workspace, workspace.key_resolver)
    undo_number = 1 + max((version.number for versions in history.values() for version in versions), default=0)
    product_ids = [update.product.id for update in plan.page_updates]
    serialized_versions = [
        page_links.serialize_versions([*history.get(update.product.id, ()), *update.build_versions(undo_number)])
        for update in plan.page_updates
    ]
    nodes.upsert_nodes(graph, SENT_LIST, pa.table({"id": product_ids, "versions": serialized_versions}))


def _log_upload(plan: UploadPlan, upload_format: UploadFormat, output_directory: Path, file_names: list[str]) -> None:
    for message in plan.messages:
        log_info(message)
    for exclusion in plan.exclusions[:MAX_LOGGED_EXCLUSIONS]:
        if exclusion.target:
            log_info(f"Left out {exclusion.target!r} on the page of {exclusion.source!r}: {exclusion.reason}.")
        else:
            log_info(f"Left out the page of {exclusion.source!r}: {exclusion.reason}.")
    if len(plan.exclusions) > MAX_LOGGED_EXCLUSIONS:
        log_info(f"left-out.csv has all {len(plan.exclusions):,}.")
    log_info(f"Wrote {', '.join(file_names)} in {output_directory}")
    if not plan.page_updates:
        log_info("No page changes, so there is nothing to upload.")
        return
    log_info(
        f"The upload changes {format_count(len(plan.page_updates), 'product')}, as of the catalog loaded last. "
        f"{upload_format.import_instructions}"
    )
    if any(name.endswith("-2.csv") for name in file_names):
        log_info("Import all files of the upload, or of the undo, in the order of their numbers.")
