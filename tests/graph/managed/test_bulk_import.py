"""A large first load uses Neo4j's offline import, and must produce the same graph as transactions do."""

from dataclasses import dataclass

import pandas as pd
import pytest

from pkgraph.errors import BusyError
from pkgraph.graph import edge_lists
from pkgraph.graph.managed import bulk_import, server
from pkgraph.graph.storage import order_nodes
from pkgraph.pipeline.lists import complete
from pkgraph.shop import Shop
from tests.support.graph_state import search_fulltext_index
from tests.support.shop_state import ShopState
from tests.support.shops import build_catalog, build_orders, generate_planted_shop

PUBLIC_LABELS = ("Product", "Variant", "Word", "Category", "SearchQuery", "PkgLinks", "Order", "Customer")
EDGE_CASE_CATALOG = build_catalog(
    'o"dd',
    "007",
    "é,\n",
    "long",
    title=['a "b", c\\', "two\nlines\rand\r\nmore", "nul\0; 🏕 \\n", "x" * 900_000 + '"' * 90_000],
    price=[1e21, 0.1 + 0.2, 1e-7, None],
    category='"A" > b;c',
)
EDGE_CASE_ORDERS = build_orders(*[['o"dd', "s", "é,\n"]] * 9, first=10**6, customer_id=None)
VARIANTS = build_catalog("s", "m", parent_id="007", options=["Size: S", "Size: M"], in_stock=["yes", "no"], price=3)
SOLD_OUT_CATALOG = build_catalog("01-0", in_stock="no")


@dataclass
class CompletedRun:
    """A shop, and the summary that its `run` returned."""

    shop: Shop
    summary: pd.DataFrame

    def read_state(self):
        return ShopState.capture(self.shop._database.connect(), self.shop.home)


def serialize_public_nodes(state):
    return sorted(
        repr((label, sorted(properties.items()))) for _, label, properties in state.nodes if label in PUBLIC_LABELS
    )


@pytest.fixture(scope="module")
def tables():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PKGRAPH_KEY", "shared by both shops")
        yield (*generate_planted_shop().tables, EDGE_CASE_CATALOG, VARIANTS, SOLD_OUT_CATALOG, EDGE_CASE_ORDERS)


@pytest.fixture(scope="module")
def transactional_run(tables, module_shop):
    return CompletedRun(module_shop, module_shop.run(*tables, model="evidence"))


@pytest.fixture(scope="module")
def interrupted_import(tables, tmp_path_factory):
    """A managed shop whose first run was interrupted, and the errors of a concurrent command during that run."""
    concurrent_errors = []

    def interrupt_run(*_, **__):
        with Shop(shop.home.path, managed=True) as concurrent_shop:
            try:
                concurrent_shop.status()
            except BusyError as error:
                concurrent_errors.append(error)
        raise KeyboardInterrupt

    with Shop(tmp_path_factory.mktemp("imported") / "home", managed=True) as shop:
        try:
            with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(bulk_import, "MIN_EDGE_COUNT", 1)
                patch.setattr(server, "NEW_SERVER_TIMEOUT_SECONDS", 0.1)
                patch.setattr(complete, "publish_scored_run", interrupt_run)
                shop.run(*tables, model="evidence")
            yield shop, concurrent_errors
        finally:
            shop.stop()


@pytest.fixture(scope="module")
def imported_run(interrupted_import, tables):
    """The interrupted run, repeated with transactional edge writes disabled."""
    shop, _ = interrupted_import

    def reject_edge_write(*_, **__):
        pytest.fail("An edge list was written in a transaction instead of the import.")

    def replace_only_type_edges(graph, edge_type, *arguments, **options):
        """The few edges of types and families are not part of the import."""
        if edge_type.target.label not in ("ProductType", "Family"):
            reject_edge_write()
        return replace_edge_lists(graph, edge_type, *arguments, **options)

    replace_edge_lists = edge_lists.replace_edge_lists
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk_import, "MIN_EDGE_COUNT", 1)
        patch.setattr(edge_lists, "replace_edge_lists", replace_only_type_edges)
        patch.setattr(order_nodes, "write_order_nodes", reject_edge_write)
        patch.setattr(order_nodes, "LINES_PER_IMPORT_FILE", 5000)
        summary = shop.run(*tables, model="evidence")
    shop.stop()  # the tests read the data after a restart
    return CompletedRun(shop, summary)


def test_concurrent_command_is_rejected_during_import(interrupted_import):
    _, (error,) = interrupted_import
    assert "creating this database" in str(error)


def test_imported_run_summary_matches_transactional_run(imported_run, transactional_run):
    pd.testing.assert_frame_equal(imported_run.summary, transactional_run.summary)


def test_imported_graph_matches_transactional_graph(imported_run, transactional_run):
    imported_state = imported_run.read_state()
    expected_state = transactional_run.read_state()
    assert imported_state.group_edge_lists() == expected_state.group_edge_lists()
    assert serialize_public_nodes(imported_state) == serialize_public_nodes(expected_state)


def test_imported_order_time_equals_utc_literal(imported_run):
    orders = imported_run.shop.query("MATCH (o:Order {time: datetime('2026-01-01T01:00Z')}) RETURN o.id AS id")
    assert orders["id"].tolist() == ["1"]


def test_imported_graph_has_fulltext_index(imported_run):
    assert search_fulltext_index(imported_run.shop, "LINES") == {"007"}


def test_imported_graph_supports_incremental_load(imported_run, transactional_run):
    for run in (imported_run, transactional_run):
        run.shop.load(build_catalog("02-0", in_stock="no"))
    pd.testing.assert_frame_equal(imported_run.shop.export(), transactional_run.shop.export())


def test_import_deletes_temporary_directories(imported_run):
    assert not list(imported_run.shop.home.server_directory.glob(f"{server.IMPORT_DIRECTORY_PREFIX}*"))
