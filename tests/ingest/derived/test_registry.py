"""Test that each derived table reads and writes exactly what its definition declares."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from unittest.mock import Mock, patch

import pytest

from pkgraph.ingest.derived import observed_pairs, registry
from pkgraph.ingest.source_tables import SOURCE_TABLE_COLUMNS
from pkgraph.ingest.workspace import find_written_tables, open_workspace
from tests.support.shops import build_catalog, build_links, build_orders
from tests.support.staged_rows import merge_inputs

pytestmark = pytest.mark.quick

DERIVED_TABLES = registry.load_derived_tables()
ALL_TABLES = {*DERIVED_TABLES, *SOURCE_TABLE_COLUMNS}


@dataclass
class TableAccess:
    read_tables: set = field(default_factory=set)
    written_tables: set = field(default_factory=set)


def record_table_accesses(workspace, accesses):
    """Build every derived table, and add the tables that its statements name to `accesses`."""
    connection = workspace._connection = Mock(wraps=workspace._connection)
    for table in registry.sort_dependencies(DERIVED_TABLES):
        connection.reset_mock()
        vars(workspace).pop("key_resolver", None)  # a cached resolver would hide its reads
        workspace.require(table.name)
        for call in (*connection.execute.call_args_list, *connection.sql.call_args_list):
            sql = re.sub(r"--.*", "", call.args[0])
            accesses[table.name].read_tables |= ALL_TABLES.intersection(re.findall(r"\b(?:FROM|JOIN)\s+(\w+)", sql))
            accesses[table.name].written_tables |= ALL_TABLES & find_written_tables(sql)


@pytest.fixture(scope="module")
def accesses():
    """Return each table's accesses over two shops, which together reach every conditional read."""
    accesses = defaultdict(TableAccess)
    links = build_links("complement", ("A", "unknown"))
    with open_workspace() as workspace:
        # The key "B" is ambiguous: it is one product's id and another's SKU.
        merge_inputs(workspace, [build_catalog("A", "B", sku=["B", None]), build_orders("AB"), links])
        workspace.execute("INSERT INTO upload_history VALUES ('A', '[]')")
        record_table_accesses(workspace, accesses)
    # With no catalog, the key resolver reads the lines. In a large shop, supplied pairs are recounted.
    with open_workspace() as workspace, patch.object(observed_pairs, "MAX_SMALL_SHOP_PAIRS", -1):
        merge_inputs(workspace, [build_orders("AB"), links, build_links("co_view", "AB")])
        record_table_accesses(workspace, accesses)
    return accesses


def test_each_table_reads_exactly_its_declared_inputs(accesses):
    actual_inputs = {name: access.read_tables - {name} for name, access in accesses.items()}
    assert actual_inputs == {name: set(table.inputs) for name, table in DERIVED_TABLES.items()}


def test_each_builder_writes_no_other_registered_table(accesses):
    assert [name for name, access in accesses.items() if access.written_tables - {name}] == []


def test_availability_depends_only_on_catalog_and_aliases():
    tables = registry.sort_dependencies(["catalog_product_nodes", "variant_nodes", "product_sizes"])
    inputs = {name for table in tables for name in table.inputs}
    assert inputs & SOURCE_TABLE_COLUMNS.keys() == {"aliases", "catalog"}
