"""The metadata of runs. A finished run is immutable, and a pointer selects the run whose lists are the edges."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import pyarrow as pa

KEPT_RUN_COUNT = 5
TABLE_PREFIX = "run:"
CATEGORY_LINK_SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "target": pa.string(),
        "score": pa.float64(),
        "rank": pa.int64(),
        "novel": pa.bool_(),
        "reason": pa.string(),
        "run": pa.int64(),
    }
)


@dataclass(frozen=True)
class ListOptions:
    """The options of `complete` with which a relation was scored."""

    top: int
    min_score: float | None
    novel_only: bool
    diverse: bool


@dataclass(frozen=True)
class ListMetadata:
    """The stored candidates of one relation. Later runs that do not score the relation share them.

    Attributes:
        relation: The name of the relation.
        run_number: The run that stored the tables.
        load_number: The last load that the candidates reflect.
        options: The options with which they were scored.
        full_training_time: When the model was last trained from scratch.
        last_full_run: The last run that scored every source, not only the stale ones. None if the digests are missing.
        list_count: The number of lists when the run was published.
        edge_count: The number of edges when the run was published.
        override_digest: The SHA-256 of the types.toml with which they were scored.
    """

    relation: str
    run_number: int
    load_number: int
    options: ListOptions
    full_training_time: str
    last_full_run: int | None
    list_count: int = 0
    edge_count: int = 0
    override_digest: str = ""

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Build the metadata from the result of `dataclasses.asdict`."""
        return replace(cls(**values), options=ListOptions(**values["options"]))

    @property
    def candidates_table(self) -> str:
        """The name of the table of scored candidates with their reasons, before stock and rules."""
        return f"{self._table_prefix}:candidates"

    @property
    def digests_table(self) -> str:
        """The name of the table with a digest of the data from which each source was scored."""
        return f"{self._table_prefix}:digests"

    @property
    def lists_table(self) -> str:
        """The name of the table of pairs that were published at first, to which later runs are compared."""
        return f"{self._table_prefix}:lists"

    @property
    def _table_prefix(self) -> str:
        return f"{TABLE_PREFIX}{self.run_number}:{self.relation}"


@dataclass(frozen=True)
class Run:
    """The manifest of a run: all that is needed to publish its lists again.

    Attributes:
        number: The number of the run in the journal.
        model_digest: The name of the run's model file in the home, or None if no copy was stored.
        lists: The stored candidates of each relation.
        category_links_table: The name of the table of predicted links between categories, if there is one.
    """

    number: int
    model_digest: str | None = None
    lists: dict[str, ListMetadata] = field(default_factory=dict)
    category_links_table: str | None = None

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Build a manifest from the result of `dataclasses.asdict`."""
        return replace(cls(**values), lists=_parse_lists(values["lists"]))

    @property
    def table_names(self) -> list[str]:
        """The names of all stored tables that the run needs."""
        names = [self.category_links_table] if self.category_links_table else []
        for metadata in self.lists.values():
            names += [metadata.candidates_table, metadata.digests_table, metadata.lists_table]
        return names

    def with_category_links(self) -> Self:
        """Return a copy that names a table of category links of its own."""
        return replace(self, category_links_table=f"{TABLE_PREFIX}{self.number}:category_links")


@dataclass
class RunPointer:
    """The current run, and the state of the edges that were written from it.

    Attributes:
        run_number: The current run, or 0 before the first.
        is_published: False from the switch to a run until all of its edges are written.
        previous_lists: For each relation, the lists that the current ones replaced.
        edge_versions: For each relation whose edges are completely written, a digest of their inputs.
    """

    run_number: int = 0
    is_published: bool = True
    previous_lists: dict[str, ListMetadata] = field(default_factory=dict)
    edge_versions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Build a pointer from the result of `dataclasses.asdict`."""
        return replace(cls(**values), previous_lists=_parse_lists(values["previous_lists"]))

    def switch_run(self, current_run: Run, next_run: Run) -> None:
        """Point at `next_run`, and record which lists of `current_run` it replaces.

        Args:
            current_run: The run that the pointer selects.
            next_run: The run to publish.
        """
        for relation, metadata in current_run.lists.items():
            replacement = next_run.lists.get(relation)
            if replacement is None or replacement.run_number != metadata.run_number:
                self.previous_lists[relation] = metadata
                self.edge_versions.pop(relation, None)
        self.run_number = next_run.number
        self.is_published = False


def _parse_lists(values: dict[str, Any]) -> dict[str, ListMetadata]:
    return {relation: ListMetadata.from_dict(metadata) for relation, metadata in values.items()}
