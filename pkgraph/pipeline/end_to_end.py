"""`run`: load, train and complete, with the data read once."""

import pandas as pd
import pyarrow as pa

from pkgraph.config import ListConfig, TrainingConfig
from pkgraph.graph.database import Database
from pkgraph.graph.schema import EdgeType
from pkgraph.pipeline import train
from pkgraph.pipeline.lists import complete, incremental, rule_state, scoring
from pkgraph.pipeline.lists.policy_loader import build_policy
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.pipeline.load import PreparedLoad, log_load_summary
from pkgraph.ranking.lists import ListBuilder
from pkgraph.ranking.runs import Run
from pkgraph.relations import RELATIONS, Relation


def run_all_stages(
    database: Database, load: PreparedLoad, training_config: TrainingConfig, list_config: ListConfig, device: str
) -> pd.DataFrame:
    """Write a prepared load, train a model, and publish its lists.

    Args:
        database: The shop's database.
        load: The checked and merged inputs.
        training_config: The model and its settings.
        list_config: The relations and the options of their lists.
        device: "auto", "cpu" or "cuda".

    Returns:
        The number of `lists` and `edges` of each scored `relation`.
    """
    log_load_summary(load.summary)
    if load.is_bulk_import and rule_state.read_home_rules(database.home) is None:
        return _run_with_bulk_import(database, load, training_config, list_config, device)
    load.write_to_graph()
    connect_with_current_lists(database)
    train.train_model(database, training_config, device, load.loaded_data)
    return complete.complete_lists(database, list_config, device, load.loaded_data)


def _run_with_bulk_import(
    database: Database, load: PreparedLoad, training_config: TrainingConfig, list_config: ListConfig, device: str
) -> pd.DataFrame:
    """Build the lists before the database exists, so that the offline import writes them too."""
    data = load.loaded_data
    try:
        checkpoint = train.train_from_scratch(data.dataset, training_config, device)
        train.summarize_training(checkpoint, data.dataset, training_config)
        plan = scoring.RunPlan(1, 1, list_config, incremental.resolve_list_options(list_config, Run(0)))
        scored_run = scoring.score_run(data, checkpoint, plan, device)
    except Exception:
        load.write_to_graph()
        raise
    builder = ListBuilder(build_policy(data.workspace, []), node_ids={})
    lists: dict[Relation, pd.DataFrame] = {}
    for relation, scored in scored_run.relations.items():
        lists[relation] = builder.with_complements(lists.get(RELATIONS["complement"])).build_lists(
            relation, scored.candidates.assign(picked=False), scored.metadata.options.top, plan.run_number
        )
    edges = (
        (EdgeType.from_relation(relation, is_inferred=True), pa.Table.from_pandas(rows, preserve_index=False))
        for relation, rows in lists.items()
    )
    with load.open_write_scope(edges):
        checkpoint = train.save_checkpoint(database, checkpoint, plan.load_number)
        return complete.publish_scored_run(database, data, checkpoint, scored_run, imported_lists=lists)
