"""Test how the workspace builds and invalidates derived tables."""

import duckdb
import pytest

from pkgraph.ingest.workspace import find_written_tables, open_workspace

pytestmark = pytest.mark.quick


@pytest.fixture
def workspace():
    """Yield a workspace with one product, in which `catalog_product_nodes` is built."""
    with open_workspace() as workspace:
        workspace.execute("INSERT INTO catalog (product_id, in_stock) VALUES ('A', true)")
        workspace.require("catalog_product_nodes")
        yield workspace


def test_require_builds_only_dependencies(workspace):
    with pytest.raises(duckdb.CatalogException, match="line_keys"):
        workspace.fetch_rows("FROM line_keys")


def test_require_rebuilds_table_after_input_changes(workspace):
    workspace.execute("UPDATE catalog SET in_stock = false")
    workspace.require("catalog_product_nodes")
    assert workspace.fetch_column("SELECT available FROM catalog_product_nodes") == [False]


def test_source_write_drops_dependent_tables(workspace):
    workspace.execute("DELETE FROM aliases")
    with pytest.raises(duckdb.CatalogException, match="catalog_product_nodes"):
        workspace.fetch_rows("FROM catalog_product_nodes")


def test_source_write_keeps_independent_tables(workspace):
    workspace.execute("DELETE FROM lines")
    assert workspace.fetch_column("SELECT id FROM catalog_product_nodes") == ["A"]


def test_source_write_resets_key_resolver(workspace):
    assert workspace.key_resolver.resolve_key("old") is None
    workspace.execute("INSERT INTO aliases VALUES ('old', 'A')")
    assert workspace.key_resolver.resolve_key("old") == "A"


def test_write_to_derived_table_raises(workspace):
    with pytest.raises(RuntimeError, match=r"read-only.*catalog_product_nodes"):
        workspace.execute("DELETE FROM catalog_product_nodes")


def test_require_rejects_unknown_table(workspace):
    with pytest.raises(KeyError, match="prodcts"):
        workspace.require("prodcts")


@pytest.mark.parametrize(
    ("sql", "expected_tables"),
    [
        ("INSERT OR IGNORE INTO aliases FROM batch; DELETE FROM\n links", {"aliases", "links"}),
        ("CREATE OR REPLACE TABLE lines AS FROM batch", {"lines"}),
        ("DROP TABLE IF EXISTS lines", {"lines"}),
        ("SELECT 'UPDATE products' FROM catalog -- DELETE FROM lines", set()),
    ],
)
def test_find_written_tables_returns_statement_targets(sql, expected_tables):
    assert find_written_tables(sql) == expected_tables
