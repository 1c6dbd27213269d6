"""Tests run on a real managed Neo4j of their own, never on the server that NEO4J_URI names.

`--empty-neo4j URI` runs them on another one, which must hold no node, with the password in PKGRAPH_TEST_PASSWORD.
"""

import gc
import os
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import settings

from pkgraph.graph.client import ConnectionConfig, GraphClient
from pkgraph.graph.managed.server import CONFIG_TEMPLATE, USERNAME, ManagedServer
from pkgraph.shop import Shop
from tests.support.merged_loads import open_merged_loads

WIPE = "MATCH (n) DETACH DELETE n"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("NEO4J_") or name in ("PKGRAPH_HOME", "PKGRAPH_KEY")]:
    del os.environ[name]

# Test files run side by side, and their servers live too briefly to repay Java's slower compiler or its verifier.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
os.environ |= {"OMP_NUM_THREADS": "1", "JAVA_TOOL_OPTIONS": JAVA_OPTIONS}
gc.set_threshold(100_000)  # as the command line does


def pytest_addoption(parser):
    parser.addoption("--empty-neo4j", metavar="URI", help="Test on this server, which must be empty. Needs -n 0.")


def use_external_database(uri):
    """Yield the database at `uri` if it is empty, since the tests delete every node, and leave it empty."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        pytest.fail("--empty-neo4j needs -n 0, since the tests share its one database.", pytrace=False)
    graph = GraphClient(ConnectionConfig(uri, USERNAME, os.environ.get("PKGRAPH_TEST_PASSWORD", "")))
    with closing(graph):
        if graph.execute_read("MATCH (n) RETURN 1 LIMIT 1"):
            pytest.exit(f"The database at {uri} is not empty, so it was left untouched.")
        yield graph.config
        graph.execute_write(WIPE)


@pytest.fixture(scope="session", autouse=True)
def keep_query_plans():
    """Tests fill and empty small databases, which would make Neo4j plan every query again each time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "pkgraph.graph.managed.server.CONFIG_TEMPLATE", CONFIG_TEMPLATE + "dbms.cypher.min_replan_interval=1h\n"
        )
        yield


@pytest.fixture
def skip_compaction(monkeypatch):
    """Skip compaction, which starts two servers. The tests of damaged homes and of backups cover it."""
    monkeypatch.setattr("pkgraph.graph.managed.compaction.compact_if_pending", lambda _: None)


@pytest.fixture(scope="session")
def address(tmp_path_factory, pytestconfig):
    if uri := pytestconfig.getoption("--empty-neo4j"):
        yield from use_external_database(uri)
        return
    server = ManagedServer(tmp_path_factory.mktemp("shared") / "neo4j")
    try:
        access = server.start()
        yield ConnectionConfig(access.uri, USERNAME, access.password)
    finally:
        server.stop()


@pytest.fixture
def graph(address):
    """The tests' database, emptied."""
    graph = GraphClient(address)
    graph.execute_write(WIPE)
    yield graph
    graph.close()


@pytest.fixture
def shop(graph, tmp_path, monkeypatch):
    """A shop with a new home, on the emptied database."""
    monkeypatch.setenv("NEO4J_URI", graph.config.uri)
    monkeypatch.setenv("NEO4J_PASSWORD", graph.config.password)
    monkeypatch.setenv("PKGRAPH_HOME", str(tmp_path / "home"))
    with Shop() as shop:
        yield shop


@pytest.fixture(scope="module")
def module_shop(address, tmp_path_factory):
    """Like `shop`, for all tests of a module. They must not also use `graph`, which empties the database."""
    with closing(GraphClient(address)) as graph:
        graph.execute_write(WIPE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEO4J_URI", address.uri)
        patch.setenv("NEO4J_PASSWORD", address.password)
        patch.setenv("PKGRAPH_HOME", str(tmp_path_factory.mktemp("shop") / "home"))
        with Shop() as shop:
            yield shop


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a new file, and returns its path."""

    def write_content(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture(scope="session")
def cli():
    """A function that runs a command in a subprocess, checks its exit code, and returns the completed process."""

    def run_command(*arguments, code=0, python=(), **environment):
        result = subprocess.run(
            [sys.executable, *python, "-m", "pkgraph", *map(str, arguments)],
            env={**os.environ, **{name: str(value) for name, value in environment.items()}},
            capture_output=True,
            encoding="utf-8",
        )
        assert result.returncode == code, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run_command


@pytest.fixture
def loads():
    with open_merged_loads() as loads:
        yield loads
