"""Structural limits of the source tree."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[2]
SOURCE_DIRECTORIES = ("pkgraph", "loaders", "cypher")
SOURCE_SUFFIXES = (".py", ".sql", ".cypher", ".js")
MAX_FILES_PER_DIRECTORY = 18


def list_source_files(*directories):
    paths = (path for directory in directories for path in (ROOT / directory).rglob("*"))
    return [path for path in paths if path.suffix in SOURCE_SUFFIXES and path == path.resolve()]


def get_module_name(path):
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    return name if name.startswith("pkgraph") else f"pkgraph.{name}"


def list_imported_modules(path, module_names):
    """Return the project modules that a file imports anywhere, also in functions and for type checking."""
    imports = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            submodules = [f"{node.module}.{alias.name}" for alias in node.names]
            imports |= {name if name in module_names else node.module for name in submodules}
    return imports & module_names


def test_modules_have_no_import_cycle():
    paths = {get_module_name(path): path for path in list_source_files(*SOURCE_DIRECTORIES) if path.suffix == ".py"}
    dependencies = {name: list_imported_modules(path, paths.keys()) for name, path in paths.items()}
    assert len(list(TopologicalSorter(dependencies).static_order())) == len(paths)


def test_no_directory_exceeds_file_limit():
    counts = Counter(path.parent for path in list_source_files(*SOURCE_DIRECTORIES, "tests", "benchmarks"))
    assert {path: count for path, count in counts.items() if count > MAX_FILES_PER_DIRECTORY} == {}
