"""Migration of the mutable list tables of graph format 1 to a run."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa

from pkgraph.graph import edge_lists, journal, nodes, table_store
from pkgraph.graph.client import GraphClient
from pkgraph.graph.runs import edge_writer, run_store
from pkgraph.graph.schema import CATEGORY, GOES_WITH
from pkgraph.ranking.reasons import DEFAULT_MODEL_REASON
from pkgraph.ranking.runs import CATEGORY_LINK_SCHEMA, ListMetadata, ListOptions, Run, RunPointer
from pkgraph.relations import RELATIONS, Relation

_FORMAT_1_TABLES = ("candidates", "digests", "shown", "published", "previous")
# A reason of format 1: optional counts, the model's reason, and an optional caveat.
_REASON_PATTERN = r"^(?:[\d,]+ shoppers? [^;(]*(?:; )?)?(.*?) ?(\(evidence only\))?$"


def migrate_list_tables(graph: GraphClient, model_digest: str | None) -> None:
    """Turn the tables of format 1 into the last run of the journal, and point at it. No edge changes.

    The old tables are deleted in the transaction that stores the pointer, so an interrupted migration is repeated.

    Args:
        graph: The database client, under the publisher lock. It has a run in its journal, and no pointer.
        model_digest: The name of the stored copy of that run's model, if there is one.
    """
    run = Run(journal.get_next_number(graph, journal.RUN_LABEL) - 1, model_digest)
    pointer = RunPointer(run.number)
    for relation in RELATIONS.values():
        _migrate_relation(graph, relation, run, pointer)
    link_pages = list(
        edge_lists.read_edge_lists(graph, GOES_WITH, nodes.read_node_keys(graph, CATEGORY), CATEGORY_LINK_SCHEMA)
    )
    tables = {}
    if link_pages:
        run = run.with_category_links()
        tables[str(run.category_links_table)] = pa.concat_tables(link_pages).to_pandas()
    run_store.write_run(graph, run, tables)
    old_tables = [f"{table}:{name}" for table in _FORMAT_1_TABLES for name in RELATIONS]
    run_store.write_pointer(graph, pointer, dict.fromkeys(old_tables))


def _migrate_relation(graph: GraphClient, relation: Relation, run: Run, pointer: RunPointer) -> None:
    """Copy the tables of one relation, and add their metadata to `run` and `pointer`."""
    candidates, digests, shown, published, previous = (
        table_store.read_table(graph, f"{table}:{relation.name}") for table in _FORMAT_1_TABLES
    )
    if candidates is None:
        return
    attrs = candidates.attrs
    if digests is None or digests.attrs["basis"] != attrs["basis"]:  # the run was interrupted
        digests, last_full_run = pd.DataFrame({"id": pd.Series(dtype="str")}), None
    else:
        last_full_run = digests.attrs["all_scored"]
    lists = next((table for table in (published, shown) if table is not None), candidates[:0])
    full_training_time, *options = attrs["basis"]
    metadata = ListMetadata(
        relation.name,
        attrs["run"],
        attrs["load"],
        ListOptions(*options),
        full_training_time,
        last_full_run,
        lists["source"].nunique(),
        len(lists),
    )
    tables = {metadata.candidates_table: _split_reasons(candidates), metadata.digests_table: digests}
    if published is not None:
        tables[metadata.lists_table] = published
    if previous is not None and previous.attrs["run"] != metadata.run_number:
        previous_metadata = replace(metadata, run_number=previous.attrs["run"], load_number=previous.attrs["load"])
        pointer.previous_lists[relation.name] = previous_metadata
        tables[previous_metadata.lists_table] = previous
    for table in tables.values():
        table.attrs = {}
    table_store.write_tables(graph, tables)
    if shown is not None:
        edge_writer.record_existing_lists(graph, relation, shown)
    run.lists[relation.name] = metadata


def _split_reasons(candidates: pd.DataFrame) -> pd.DataFrame:
    parts = candidates["reason"].str.extract(_REASON_PATTERN)
    return candidates.assign(
        model_reason=parts[0].replace("", DEFAULT_MODEL_REASON), caveat=(" " + parts[1]).fillna("")
    )
