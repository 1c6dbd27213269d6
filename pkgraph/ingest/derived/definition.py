"""Define a derived table by a SQL file or a Python function."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from pkgraph.ingest.base_workspace import BaseWorkspace
from pkgraph.ingest.derived import constants

TableBuilder = Callable[[BaseWorkspace], None]

_INPUTS_PATTERN = re.compile(r"^-- inputs: (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class DerivedTable:
    """Describe how one derived table is built.

    Attributes:
        name: The name of the table in the workspace.
        inputs: The source tables and derived tables that `build` reads.
        build: The function that creates the table.
        is_view: Whether `build` creates a view instead of a stored table.
    """

    name: str
    inputs: tuple[str, ...]
    build: TableBuilder
    is_view: bool = False


PYTHON_TABLES: list[DerivedTable] = []


def register_table(name: str, inputs: Sequence[str]) -> Callable[[TableBuilder], TableBuilder]:
    """Return a decorator that registers a function as the builder of a derived table.

    Args:
        name: The table that the function creates.
        inputs: The tables that the function reads.
    """

    def register_builder(builder: TableBuilder) -> TableBuilder:
        PYTHON_TABLES.append(DerivedTable(name, tuple(inputs), builder))
        return builder

    return register_builder


def read_sql_table(path: Path) -> DerivedTable:
    """Read the definition of the table that the SQL file at `path` is named after.

    Raises:
        ValueError: If the file has no `-- inputs:` line.
        KeyError: If the file uses a `${NAME}` that `constants` does not define.
    """
    sql = Template(path.read_text(encoding="utf-8")).substitute(vars(constants))
    header = _INPUTS_PATTERN.search(sql)
    if header is None:
        raise ValueError(f"{path} has no '-- inputs:' line.")
    return DerivedTable(
        name=path.stem,
        inputs=tuple(name.strip() for name in header[1].split(",")),
        build=lambda workspace: workspace.execute(sql),
        is_view=f"CREATE VIEW {path.stem} " in sql,
    )
