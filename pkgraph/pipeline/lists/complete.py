"""`complete`: score a new run, store it, and publish it."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from pkgraph.config import ListConfig
from pkgraph.graph import capacity, edge_lists, journal, table_store
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.runs import changes, edge_writer, run_store
from pkgraph.graph.schema import EdgeType
from pkgraph.graph.type_nodes import TypeSubgraph
from pkgraph.ingest.derived import hit_rates
from pkgraph.ingest.workspace import Workspace
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.pipeline.lists import current_run, incremental
from pkgraph.pipeline.lists.policy_loader import read_current_policy
from pkgraph.pipeline.lists.publish import ListPublisher
from pkgraph.pipeline.lists.scoring import RunPlan, ScoredRelation, ScoredRun, score_run
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.pipeline.lists.vectors import refresh_vectors
from pkgraph.pipeline.product_types import log_type_summary
from pkgraph.pipeline.shop_data import LoadedData, open_loaded_data, read_trained_checkpoint
from pkgraph.pipeline.type_overrides import store_override_text
from pkgraph.progress import format_count, log_info
from pkgraph.ranking.lists import ListBuilder
from pkgraph.ranking.rules import PRODUCT_RELATIONS
from pkgraph.ranking.runs import ListMetadata, Run
from pkgraph.relations import RELATIONS, Relation

Lists = Mapping[Relation, pd.DataFrame]


def complete_lists(database: Database, config: ListConfig, device: str, data: LoadedData | None = None) -> pd.DataFrame:
    """Score and publish a new run. Everything is scored before anything is written.

    Args:
        database: The shop's database.
        config: The relations and the options of their lists.
        device: "auto", "cpu" or "cuda".
        data: The shop's data, if the command has read it already.

    Returns:
        The number of `lists` and `edges` of each scored `relation`.

    Raises:
        StateError: No model is trained, or the edges would exceed the server's limit.
    """
    graph = database.require_loaded_graph()
    with graph.hold_writer_lock():
        checkpoint = read_trained_checkpoint(database)
        connect_with_current_lists(database)
        with open_loaded_data(database, data) as data:
            scored_run = score_run(data, checkpoint, _plan_run(database, graph, config), device)
            if database.external_config:
                _reserve_capacity(graph, scored_run, TypeSubgraph.from_knowledge(data.dataset.knowledge))
            return publish_scored_run(database, data, checkpoint, scored_run)


def publish_scored_run(
    database: Database,
    data: LoadedData,
    checkpoint: Checkpoint,
    scored_run: ScoredRun,
    imported_lists: Lists | None = None,
) -> pd.DataFrame:
    """Store a scored run, point at it, write its edges, and delete the expired runs. The caller holds the writer lock.

    Args:
        database: The shop's database.
        data: The data from which the run was scored.
        checkpoint: The model that scored it, which is the home's current model.
        scored_run: The candidates.
        imported_lists: The lists that an offline import has written as edges already.

    Returns:
        The number of `lists` and `edges` of each scored `relation`.
    """
    home, graph, plan = database.home, database.connect(), scored_run.plan
    log_type_summary(data.dataset.knowledge)
    type_subgraph = TypeSubgraph.from_knowledge(data.dataset.knowledge)
    with graph.hold_publisher_lock():
        pointer, base_run = current_run.read_current_run(home, graph)
        journal.begin_entry(
            graph,
            journal.RUN_LABEL,
            plan.run_number,
            relations=[relation.name for relation in scored_run.relations],
            model=checkpoint.metadata.model_name,
            trained=checkpoint.metadata.saved_at,
        )
        log_info(f"Publishing run {plan.run_number}")
        if "complement" in base_run.lists and any(relation.name == "complement" for relation in scored_run.relations):
            _write_hit_rates(graph, data.workspace, base_run.lists["complement"], plan.load_number)

        publisher = ListPublisher(graph, read_current_policy(home, graph), pointer)
        run, lists = _store_run(graph, publisher, scored_run, base_run, current_run.store_run_model(home))
        pointer.switch_run(base_run, run)
        run_store.write_pointer(graph, pointer)

        for relation, edges in (imported_lists or {}).items():
            edge_writer.record_existing_lists(graph, relation, edges)
        for relation, relation_lists in lists.items():
            is_update = plan.config.is_update and relation.name in base_run.lists
            rewrite_all = not (is_update or imported_lists)
            rewritten_count = publisher.write_lists(run, relation, relation_lists, rewrite_all=rewrite_all)
            if is_update and len(relation_lists):
                list_count = format_count(run.lists[relation.name].list_count, f"{relation.name} list")
                log_info(f"Rewrote {rewritten_count:,} of {list_count}")
        publisher.write_stale_relations(run)  # an interrupted command may have left another relation half written
        if scored_run.category_links is not None:
            edge_writer.write_category_links(graph, scored_run.category_links)
            link_count = format_count(len(scored_run.category_links), "link")
            log_info(f"Wrote {link_count} between categories. See `pkgraph query goes-with`.")
        type_subgraph.write_to_graph(graph)
        store_override_text(home, graph, data.override_text)
        refresh_vectors(graph, data, checkpoint)

        current_run.delete_unused_models(home, run_store.delete_expired_runs(graph, pointer))
        pointer.is_published = True
        journal.finish_entry(graph, journal.RUN_LABEL, run.number, run_store.build_pointer_statement(pointer))
    rows = [
        (relation.name, run.lists[relation.name].list_count, run.lists[relation.name].edge_count) for relation in lists
    ]
    return pd.DataFrame(rows, columns=["relation", "lists", "edges"])


def _plan_run(database: Database, graph: GraphClient, config: ListConfig) -> RunPlan:
    run_number = journal.get_next_run_number(graph)
    load_number = journal.get_next_number(graph, journal.LOAD_LABEL) - 1
    base_run = current_run.read_current_run(database.home, graph)[1] if config.is_update else Run(0)

    def read_reusable(planned: ListMetadata) -> incremental.ReusableCandidates | None:
        return incremental.ReusableCandidates.read_if_compatible(graph, base_run.lists.get(planned.relation), planned)

    return RunPlan(run_number, load_number, config, incremental.resolve_list_options(config, base_run), read_reusable)


def _store_run(
    graph: GraphClient, publisher: ListPublisher, scored_run: ScoredRun, base_run: Run, model_digest: str
) -> tuple[Run, Lists]:
    """Store a run that keeps the unscored relations of `base_run`, and return it with each scored relation's lists."""
    plan = scored_run.plan
    run = Run(plan.run_number, model_digest, dict(base_run.lists), base_run.category_links_table)
    lists: dict[Relation, pd.DataFrame] = {}
    complement = RELATIONS["complement"]
    for relation, scored in scored_run.relations.items():
        builder = publisher.builder
        if relation.name == "substitute" and complement.name in run.lists:
            complement_lists = (
                lists[complement] if complement in lists else publisher.build_stored_lists(run, complement)
            )
            builder = builder.with_complements(complement_lists)
        base_metadata = base_run.lists.get(relation.name) if plan.config.is_update else None
        lists[relation] = _store_relation(graph, builder, run, relation, scored, base_metadata)
    tables = {}
    if scored_run.category_links is not None:
        run = run.with_category_links()
        tables[str(run.category_links_table)] = scored_run.category_links
    run_store.write_run(graph, run, tables)
    return run, lists


def _store_relation(
    graph: GraphClient,
    builder: ListBuilder,
    run: Run,
    relation: Relation,
    scored: ScoredRelation,
    base_metadata: ListMetadata | None,
) -> pd.DataFrame:
    """Add a relation's tables to `run`, and return its lists. Lists of `base_metadata` that hardly change are kept."""
    metadata = scored.metadata
    was_picked = scored.candidates["picked"].eq(True) if "picked" in scored.candidates else False
    candidates = scored.candidates.assign(picked=builder.find_picks(relation, scored.candidates) | was_picked)
    lists = builder.build_lists(relation, candidates, metadata.options.top, run.number)
    if base_metadata:
        base_candidates = run_store.read_run_table(graph, base_metadata.candidates_table)
        base_lists = builder.build_lists(relation, base_candidates, base_metadata.options.top, base_metadata.run_number)
        unchanged_sources = incremental.find_unchanged_sources(lists, base_lists)
        candidates = incremental.merge_lists(unchanged_sources, base_candidates, candidates)
        lists = incremental.merge_lists(unchanged_sources, base_lists, lists)
    run.lists[relation.name] = replace(metadata, list_count=lists["source"].nunique(), edge_count=len(lists))
    tables = {metadata.candidates_table: candidates, metadata.digests_table: scored.digests}
    if relation.name in PRODUCT_RELATIONS:
        tables[metadata.lists_table] = lists[["source", "target", "rank"]]
    run_store.write_run(graph, run, tables)
    return lists


def _reserve_capacity(graph: GraphClient, scored_run: ScoredRun, type_subgraph: TypeSubgraph) -> None:
    planned_counts = {
        relation: int(scored.candidates["source"].value_counts().clip(upper=scored.metadata.options.top).sum())
        for relation, scored in scored_run.relations.items()
    }
    stored_count = sum(
        edge_lists.count_edges(graph, EdgeType.from_relation(relation, is_inferred=True)) for relation in planned_counts
    )
    sizes = ", ".join(f"{relation.name} {count:,}" for relation, count in planned_counts.items() if count)
    advice = f"Choose fewer relations with --relation, or shorter lists with --top. The lists' edges are: {sizes}."
    growth = type_subgraph.compute_growth(graph)
    growth["edges"] += sum(planned_counts.values()) - stored_count
    capacity.reserve_capacity(graph, growth, advice)


def _write_hit_rates(graph: GraphClient, workspace: Workspace, metadata: ListMetadata, load_number: int) -> None:
    """Store how the outgoing complement lists did on the orders that were loaded after them."""
    if metadata.load_number >= load_number:
        return
    lists = table_store.read_table(graph, metadata.lists_table)
    if lists is not None and (rates := hit_rates.compute_hit_rates(workspace, lists, metadata.load_number)):
        changes.write_summary(graph, "complement", judged=metadata.run_number, **rates)
