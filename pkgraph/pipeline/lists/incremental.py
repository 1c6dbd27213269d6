"""What `complete --update` reuses from the current run: its options, its candidates and its unchanged lists."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pkgraph.config import ListConfig
from pkgraph.data.arrow import is_in
from pkgraph.graph.client import GraphClient
from pkgraph.graph.runs import run_store
from pkgraph.ranking.runs import ListMetadata, ListOptions, Run
from pkgraph.relations import RELATIONS, Relation

FULL_RESCORE_INTERVAL = 20  # runs, after which an update scores every list
MIN_SCORE_CHANGE = 0.01  # a list whose scores all change less is not rewritten


def resolve_list_options(config: ListConfig, base_run: Run) -> dict[Relation, ListOptions]:
    """Return the relations to score, each with its options.

    Args:
        config: The options of the command.
        base_run: The run to update, which supplies the relations and options that `config` does not state.
    """
    relations = config.relations
    if base_run.lists and "relations" not in config.explicit_options:
        relations = [relation for name, relation in RELATIONS.items() if name in base_run.lists]
    defaults = ListOptions(config.top, config.min_score, config.novel_only, config.diverse)
    overrides = {name: value for name, value in asdict(defaults).items() if name in config.explicit_options}
    options = {}
    for relation in relations:
        metadata = base_run.lists.get(relation.name)
        options[relation] = replace(metadata.options, **overrides) if metadata else defaults
    return options


@dataclass(frozen=True)
class ReusableCandidates:
    """The stored candidates of a relation, with the digest of each source's data when it was scored."""

    candidates: pd.DataFrame
    digests: pd.DataFrame
    last_full_run: int

    @classmethod
    def read_if_compatible(cls, graph: GraphClient, stored: ListMetadata | None, planned: ListMetadata) -> Self | None:
        """Read the stored candidates if an update may keep some of them.

        Args:
            graph: The database client.
            stored: The relation's metadata in the current run, if it has any.
            planned: The metadata of the lists to score.

        Returns:
            The candidates, or None if their model, options or types.toml differ, or if a full scoring is due.
        """
        if stored is None or stored.last_full_run is None:
            return None
        if (stored.full_training_time, stored.options) != (planned.full_training_time, planned.options):
            return None
        if stored.override_digest != planned.override_digest:
            return None
        if planned.run_number - stored.last_full_run >= FULL_RESCORE_INTERVAL:
            return None
        candidates = run_store.read_run_table(graph, stored.candidates_table)
        return cls(candidates, run_store.read_run_table(graph, stored.digests_table), stored.last_full_run)

    def find_stale_sources(self, digests: pd.DataFrame) -> np.ndarray:
        """Return a mask of the sources in `digests` whose data changed after they were scored."""
        return np.asarray(digests.merge(self.digests, how="left", indicator=True)["_merge"] != "both")

    def find_new_sources(self, digests: pd.DataFrame) -> np.ndarray:
        """Return a mask of the sources in `digests` that were never scored."""
        return ~is_in(digests["id"], self.digests["id"])


def find_unchanged_sources(lists: pd.DataFrame, current_lists: pd.DataFrame) -> pd.Series:
    """Return the sources whose list has the same entries, order and reasons in both, and nearly the same scores."""
    keys = ["source", "target", "rank", "reason", "novel"]
    entries = lists[[*keys, "score"]].merge(current_lists[[*keys, "score"]], how="left", on=keys)
    is_similar = (entries["score_x"] - entries["score_y"]).abs() < MIN_SCORE_CHANGE
    length_changes = lists["source"].value_counts().sub(current_lists["source"].value_counts(), fill_value=0)
    same_length_sources = length_changes.index[length_changes == 0].to_series()
    return same_length_sources[~is_in(same_length_sources, entries["source"][~is_similar])]


def merge_lists(reused_sources: pd.Series, old_rows: pd.DataFrame, new_rows: pd.DataFrame) -> pd.DataFrame:
    """Return the old rows of `reused_sources`, followed by the new rows of all other sources."""
    parts = [old_rows[is_in(old_rows["source"], reused_sources)], new_rows[~is_in(new_rows["source"], reused_sources)]]
    return pd.concat(parts, ignore_index=True)
