"""Collect the definitions of all derived tables, and order them by their inputs."""

from collections.abc import Iterable, Mapping
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

# Importing a module registers its Python builders.
from pkgraph.ingest.derived import (  # noqa: F401
    bundles,
    catalog,
    line_keys,
    observed_pairs,
    page_links,
    product_attributes,
    tokens,
)
from pkgraph.ingest.derived.definition import PYTHON_TABLES, DerivedTable, read_sql_table
from pkgraph.ingest.source_tables import SOURCE_TABLE_COLUMNS

SQL_DIRECTORY = Path(__file__).with_name("sql")


@cache
def load_derived_tables() -> Mapping[str, DerivedTable]:
    """Return the definition of every derived table, by name.

    Raises:
        ValueError: If a table has two definitions.
    """
    tables: dict[str, DerivedTable] = {}
    for table in (*PYTHON_TABLES, *map(read_sql_table, sorted(SQL_DIRECTORY.glob("*/*.sql")))):
        if table.name in tables or table.name in SOURCE_TABLE_COLUMNS:
            raise ValueError(f"The table {table.name!r} has two definitions.")
        tables[table.name] = table
    return tables


def sort_dependencies(names: Iterable[str]) -> list[DerivedTable]:
    """Return the derived tables `names` and all that they depend on, each after its inputs.

    Raises:
        KeyError: If a name is not that of a derived table or a source table.
    """
    tables = load_derived_tables()
    inputs_by_name: dict[str, tuple[str, ...]] = {}
    pending_names = list(names)
    while pending_names:
        name = pending_names.pop()
        if name not in inputs_by_name and name not in SOURCE_TABLE_COLUMNS:
            inputs_by_name[name] = tables[name].inputs
            pending_names.extend(tables[name].inputs)
    return [tables[name] for name in TopologicalSorter(inputs_by_name).static_order() if name in tables]
