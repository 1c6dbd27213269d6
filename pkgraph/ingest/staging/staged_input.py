"""The result of staging one input."""

from dataclasses import dataclass

from pkgraph.loaders.plain import Source


@dataclass(frozen=True)
class StagedInput:
    """One input as a workspace table.

    Attributes:
        source: The recognised input.
        table: The name of the table. It has every column of the plain table, then `line`, `row_index` and `skip`,
            which is the reason to skip the row, or NULL.
        columns: The columns whose values the input states.
    """

    source: Source
    table: str
    columns: list[str]

    @property
    def usable_rows_sql(self) -> str:
        """A subquery for the rows that are not skipped."""
        return f"(FROM {self.table} WHERE skip IS NULL)"
