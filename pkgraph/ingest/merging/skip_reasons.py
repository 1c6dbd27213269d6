"""Marking staged rows as skipped."""

from pkgraph.errors import InputError
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace

DUPLICATE_ROW = "repeats an earlier row"
ALREADY_LOADED = "already loaded"
OUTDATED_EXPORT = "a newer export is loaded (--force overrides it)"

# Files whose modification times differ by at most this many microseconds are equally new, so the later load applies.
MODIFIED_TIME_TOLERANCE = 2 * 10**6


def skip_rows(workspace: Workspace, staged: StagedInput, reason: str, condition: str) -> None:
    """Mark the usable rows that satisfy a condition as skipped.

    Args:
        workspace: Holds the staged table.
        staged: The input.
        reason: The reason to record.
        condition: A SQL condition, which may use window functions over the usable rows.
    """
    workspace.execute(f"""
        UPDATE {staged.table} SET skip = '{reason}'
        WHERE row_index IN (SELECT row_index FROM {staged.table} WHERE skip IS NULL QUALIFY {condition})
    """)


def build_cycle_error(
    workspace: Workspace, staged: StagedInput, column: str, cycle: list[str], description: str
) -> InputError:
    """Return an error that names the first row of `staged` whose `column` is in `cycle`, followed by `description`."""
    line, key = workspace.fetch_rows(
        f"SELECT line, {column} FROM {staged.table} WHERE {column} IN $cycle ORDER BY line", cycle=cycle
    )[0]
    return InputError(f"{staged.source.name}, {staged.source.unit} {line}: {key!r} {description}.")
