"""Keeping the inferred edges equal to the current run's candidates under the current stock and rules.

The edges are the lists as they may be shown, so that every reader, even a plain MATCH, sees the same lists.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from functools import cached_property, partial

import numpy as np
import pandas as pd

from pkgraph.data.arrow import is_in
from pkgraph.errors import BusyError, StateError
from pkgraph.graph import edge_lists, nodes, table_store
from pkgraph.graph.client import GraphClient
from pkgraph.graph.runs import changes, edge_writer, inferred_edges, run_store
from pkgraph.graph.runs.edge_writer import EdgeInputs, EdgeUpdate
from pkgraph.graph.schema import NODE_TYPE_BY_KIND, EdgeType
from pkgraph.graph.storage import workspace_storage
from pkgraph.home import Home
from pkgraph.ingest.workspace import Workspace
from pkgraph.pipeline.lists import rule_state
from pkgraph.pipeline.lists.current_run import read_current_run
from pkgraph.pipeline.lists.policy_loader import check_rules, read_policy
from pkgraph.pipeline.shop_data import open_consistent_workspace
from pkgraph.progress import format_count, log_info
from pkgraph.ranking.lists import CANDIDATE_COLUMNS, EDGE_DTYPES, ListBuilder
from pkgraph.ranking.policy import ListPolicy
from pkgraph.ranking.rules import PRODUCT_RELATIONS, parse_rules
from pkgraph.ranking.runs import ListMetadata, Run, RunPointer
from pkgraph.relations import RELATIONS, NodeType, Relation


class ListPublisher:
    """Builds lists under one policy and writes them, with their changes. The caller holds the publisher lock.

    Args:
        graph: The database client.
        policy: The current stock and rules.
        pointer: The current pointer, whose edge versions are updated.
    """

    def __init__(self, graph: GraphClient, policy: ListPolicy, pointer: RunPointer) -> None:
        self._graph = graph
        self._policy = policy
        self._pointer = pointer
        self._node_ids: Mapping[NodeType, pd.Index] = {
            node_type: pd.Index(nodes.read_node_keys(graph, NODE_TYPE_BY_KIND[node_type]), dtype="str")
            for node_type in ("word", "category")
        }
        self.builder = ListBuilder(policy, self._node_ids, partial(inferred_edges.check_novel_pairs, graph))
        self._candidates: dict[str, pd.DataFrame] = {}

    def build_stored_lists(self, run: Run, relation: Relation, source_ids: pd.Index | None = None) -> pd.DataFrame:
        """Return the lists of `relation` from the candidates stored in `run`: all, or those of `source_ids`."""
        builder, metadata = self.builder, run.lists[relation.name]
        if relation.name == "substitute" and "complement" in run.lists:
            builder = builder.with_complements(self.build_stored_lists(run, RELATIONS["complement"], source_ids))
        arguments = (relation, self._read_candidates(metadata), metadata.options.top, metadata.run_number)
        if source_ids is None:
            return builder.build_lists(*arguments)
        return builder.build_partial_lists(*arguments, source_ids)

    def write_lists(self, run: Run, relation: Relation, lists: pd.DataFrame, *, rewrite_all: bool) -> int:
        """Make `lists` the edges of a relation, and store their differences from the previous run.

        Args:
            run: The run from which the lists were built.
            relation: The relation to write.
            lists: The result of `ListBuilder.build_lists`.
            rewrite_all: Whether to replace the unchanged lists too.

        Returns:
            The number of lists that were rewritten.
        """
        update = edge_writer.plan_update(self._graph, relation, lists, rewrite_all=rewrite_all)
        return self._write_update(run, update, self._compute_inputs(run, relation))

    def write_stale_relations(self, run: Run, *, rewrite_all: bool = False) -> int:
        """Write each relation whose edges were built from other candidates or another policy.

        Args:
            run: The current run. The edges of a relation that it lacks are deleted.
            rewrite_all: Whether to replace the unchanged lists of a stale relation too.

        Returns:
            The number of lists that were rewritten.
        """
        rewritten_count = 0
        for relation in RELATIONS.values():
            if relation.name not in run.lists:
                if edge_lists.count_edges(self._graph, EdgeType.from_relation(relation, is_inferred=True)):
                    no_lists = pd.DataFrame(columns=list(EDGE_DTYPES)).astype(EDGE_DTYPES)
                    self.write_lists(run, relation, no_lists, rewrite_all=True)
            else:
                rewritten_count += self._write_if_stale(run, relation, rewrite_all)
        return rewritten_count

    def _write_if_stale(self, run: Run, relation: Relation, rewrite_all: bool) -> int:
        inputs = self._compute_inputs(run, relation)
        published_inputs = edge_writer.read_edge_inputs(self._graph, self._pointer, relation)
        if published_inputs == inputs:
            return 0
        if published_inputs and published_inputs.version == inputs.version:
            changed_ids = list(set(published_inputs.unavailable_ids).symmetric_difference(inputs.unavailable_ids))
            sources = self._find_affected_sources(run, relation, is_in(self._policy.ids, changed_ids))
            lists = self.build_stored_lists(run, relation, sources)
            update = edge_writer.plan_partial_update(self._graph, relation, sources, lists)
        else:
            lists = self.build_stored_lists(run, relation)
            update = edge_writer.plan_update(self._graph, relation, lists, rewrite_all=rewrite_all)
        return self._write_update(run, update, inputs)

    def _find_affected_sources(self, run: Run, relation: Relation, changed_products: np.ndarray) -> pd.Index:
        source_ids = [
            self.builder.find_affected_sources(
                RELATIONS[name], self._read_candidates(run.lists[name]), changed_products
            )
            for name in _list_input_relations(run, relation)
        ]
        return source_ids[0].append(source_ids[1:]).unique()

    def _read_candidates(self, metadata: ListMetadata) -> pd.DataFrame:
        table_name = metadata.candidates_table
        if table_name not in self._candidates:
            self._candidates[table_name] = run_store.read_run_table(self._graph, table_name, CANDIDATE_COLUMNS)
        return self._candidates[table_name]

    def _write_update(self, run: Run, update: EdgeUpdate, inputs: EdgeInputs) -> int:
        if update.relation.name in PRODUCT_RELATIONS:
            self._write_changes(run, update.relation, update.digests)
        return edge_writer.write_update(self._graph, self._pointer, update, inputs)

    def _compute_inputs(self, run: Run, relation: Relation) -> EdgeInputs:
        table_names = [run.lists[name].candidates_table for name in _list_input_relations(run, relation)]
        digest = hashlib.sha256("".join(table_names).encode())
        # Stock and rules select only products, so they do not affect lists of words or categories.
        digest.update((self._policy.fingerprint if relation.target == "product" else self._listed_products).encode())
        for node_type in sorted(self._node_ids.keys() & {relation.source, relation.target}):
            digest.update("\n".join(self._node_ids[node_type].tolist()).encode())
        unavailable_ids = self._policy.ids[~self._policy.is_available].tolist() if relation.target == "product" else []
        return EdgeInputs(digest.hexdigest(), unavailable_ids)

    @cached_property
    def _listed_products(self) -> str:
        return str(self._policy.products[["id", "retired"]].to_json(orient="values"))

    def _write_changes(self, run: Run, relation: Relation, lists: pd.DataFrame) -> None:
        graph, policy = self._graph, self._policy
        metadata = run.lists.get(relation.name)
        summary = {"run": metadata.run_number if metadata else run.number, "lists": lists["source"].nunique()}
        previous = self._pointer.previous_lists.get(relation.name)
        previous_lists = table_store.read_table(graph, previous.lists_table) if previous else None
        if previous and previous_lists is not None:
            for column in ("source", "target"):  # a renamed product is compared under its current id
                indices = policy.get_product_indices(previous_lists[column])
                previous_lists[column] = previous_lists[column].mask(indices >= 0, policy.ids[indices].to_numpy())
            order_counts = policy.products.set_index("id")["orders"]
            changes.write_changes(graph, relation.name, previous_lists, lists, order_counts)
            summary["since"] = previous.run_number
        changes.write_summary(graph, relation.name, **summary)


def _list_input_relations(run: Run, relation: Relation) -> list[str]:
    """Return the relations of `run` whose candidates decide the lists of `relation`."""
    names = ["substitute", "complement"] if relation.name == "substitute" else [relation.name]
    return [name for name in names if name in run.lists]


def refresh_lists(home: Home, graph: GraphClient, *, strict: bool = True, mirror: Workspace | None = None) -> None:
    """Rewrite the lists that a change of stock, catalog or rules affects. Nothing is scored or counted.

    Args:
        home: The home with the rules file.
        graph: The database client.
        strict: Whether a rule that names an unknown product is an error. Otherwise it is logged.
        mirror: A workspace with a current mirror of the catalog nodes, which saves reading them again.

    Raises:
        InputError: A rule is invalid.
    """
    with graph.hold_publisher_lock():
        state = rule_state.read_rule_state(home, graph)
        pointer, run = read_current_run(home, graph)
        policy, is_valid = None, True
        if run.number or state.active_rules:
            policy = read_policy(graph, state.active_rules, mirror)
            is_valid = check_rules(policy, policy.rules, strict=strict)
            if not is_valid:  # a mistyped block must not lift the block that it replaces
                stored_rules = [rule for rule in parse_rules(state.stored_text) if rule.is_active_on(date.today())]
                stored_blocks = [rule for rule in stored_rules if rule.action == "block"]
                policy = ListPolicy(policy.products, policy.keys, policy.rules + stored_blocks)
        if state.applied_fingerprint != state.fingerprint:
            rule_state.record_applied_rules(home, graph, state, is_applied=False)
        rewritten_count = 0
        if policy and run.number:
            rewritten_count = ListPublisher(graph, policy, pointer).write_stale_relations(run)
        rule_state.record_applied_rules(home, graph, state, is_applied=is_valid)
    if rewritten_count:
        log_info(f"Stock and rules changed {format_count(rewritten_count, 'list')}.")


def refresh_prices(graph: GraphClient) -> None:
    """Write the prices of the sales that have started or ended. If another command is writing, a later one does."""
    with suppress(BusyError, StateError), graph.hold_writer_lock(), open_consistent_workspace(graph) as workspace:
        workspace_storage.write_prices(graph, workspace)
