"""The query that converts the text table `raw` to a staged table."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class StagingQuery:
    """The parts of the query, which the staging steps fill in.

    Attributes:
        expressions: The SQL for each column of the staged table.
        skip_conditions: The SQL condition for each reason to skip a row. The first one that holds is recorded.
        parse_failures: The SQL condition for each reason why a cell cannot be parsed.
        timestamp_expressions: The SQL for each further column of `raw`, so that it is evaluated once for a row.
        joins: The joins with the tables of parsed values.
    """

    expressions: dict[str, str]
    skip_conditions: dict[str, str]
    parse_failures: dict[str, str] = field(default_factory=dict)
    timestamp_expressions: dict[str, str] = field(default_factory=dict)
    joins: list[str] = field(default_factory=list)

    @property
    def from_clause(self) -> str:
        """The rows of `raw`, with their parsed values."""
        timestamps = "".join(f", {sql} AS {name}" for name, sql in self.timestamp_expressions.items())
        return f"FROM (SELECT *, rowid AS row_index{timestamps} FROM raw) AS raw {' '.join(self.joins)}"

    @property
    def skip_reason_sql(self) -> str:
        """An expression for the reason to skip a row, which is NULL for a usable row."""
        cases = " ".join(f"WHEN {condition} THEN '{reason}'" for reason, condition in self.skip_conditions.items())
        return f"coalesce(fault, CASE {cases} END)"

    def build_select(self) -> str:
        """Return the query for the staged table."""
        columns = ", ".join(f"{sql} AS {name}" for name, sql in self.expressions.items())
        return f"SELECT {columns}, line, row_index, {self.skip_reason_sql} AS skip {self.from_clause}"

    def build_cell_select(self, column: str, condition: str) -> str:
        """Return a query for the `text` and `line` of `column` in the usable rows that satisfy `condition`."""
        return (
            f"SELECT raw.{column} AS text, line {self.from_clause} WHERE {condition} AND {self.skip_reason_sql} IS NULL"
        )


def build_membership_sql(expression: str, words: Iterable[str]) -> str:
    """Return a SQL condition for whether `expression`, in lower case, is one of `words`."""
    return f"lower({expression}) IN ({', '.join(f'$${word}$$' for word in sorted(words))})"
