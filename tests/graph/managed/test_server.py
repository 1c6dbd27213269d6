"""The managed server's lifecycle and network exposure, through the command line."""

import json
import os
import shutil
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from pkgraph.shop import Shop


@dataclass
class StartedServer:
    """A home after its first load, with that load's log and the output of `db status --show-password`."""

    home_path: Path
    load_log: str
    status: dict


def read_status(cli, home_path, *options):
    output = cli("db", "status", "--format", "json", *options, PKGRAPH_HOME=home_path).stdout
    return {row["item"]: row["value"] for row in json.loads(output)}


@pytest.fixture(scope="module")
def server(cli, tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    home_path = directory / "a shop's home"
    catalog_path = directory / "products.csv"
    catalog_path.write_text("product_id,title\nA,Tent\n")
    try:
        load_log = cli("load", catalog_path, PKGRAPH_HOME=home_path).stderr
        yield StartedServer(home_path, load_log, read_status(cli, home_path, "--show-password"))
    finally:
        Shop(home_path).stop()


def test_stop_and_status_do_not_create_home(cli, tmp_path):
    home_path = tmp_path / "home"
    cli("db", "stop", PKGRAPH_HOME=home_path)
    assert read_status(cli, home_path)["state"] == "not created"
    assert "no shop" in cli("status", code=3, PKGRAPH_HOME=home_path).stderr
    assert not home_path.exists()


def test_first_load_logs_new_home_and_running_server(server):
    assert "Created a home" in server.load_log
    assert "stays up until `pkgraph db stop`" in server.load_log


def test_server_uses_only_loopback_addresses(server):
    connections = psutil.Process(server.status["pid"]).net_connections()
    hosts = {address.ip for connection in connections for address in (connection.laddr, connection.raddr) if address}
    assert hosts
    assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1"}


def test_password_is_absent_from_logs_status_and_command_line(server, cli):
    server_logs = "".join(path.read_text(errors="replace") for path in server.home_path.rglob("*.log"))
    assert server_logs
    command_line = str(psutil.Process(server.status["pid"]).cmdline())
    for text in (server.load_log, str(read_status(cli, server.home_path)), command_line, server_logs):
        assert server.status["password"] not in text


def test_access_file_has_owner_only_permissions(server):
    if os.name == "posix":
        assert (server.home_path / "neo4j" / "access.json").stat().st_mode & 0o077 == 0


def test_server_serves_neo4j_browser(server):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(server.status["browser"]) as response:
        assert b"Neo4j Browser" in response.read()


def test_telemetry_is_disabled(server, cli):
    query = "SHOW SETTINGS 'dbms.usage_report.enabled', 'client.allow_telemetry' YIELD value"
    output = cli("query", query, "--format", "csv", PKGRAPH_HOME=server.home_path).stdout
    assert output.split() == ["value", "false", "false"]


def test_managed_home_rejects_external_uri(server, cli):
    result = cli("status", code=3, PKGRAPH_HOME=server.home_path, NEO4J_URI=server.status["address"])
    assert "NEO4J_URI names another" in result.stderr


# The remaining tests end the server's original process, so they come last.


def test_killed_server_restarts_with_its_data(server, cli):
    process = psutil.Process(server.status["pid"])
    process.kill()
    psutil.wait_procs([process], timeout=2)
    assert "Tent" in cli("query", "MATCH (p:Product) RETURN p.title", PKGRAPH_HOME=server.home_path).stdout


def test_start_kills_orphaned_server_of_deleted_home(server, cli):
    orphan = psutil.Process(read_status(cli, server.home_path)["pid"])
    shutil.rmtree(server.home_path)
    with Shop(server.home_path) as shop:
        shop.start()
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE


def test_stop_command_stops_server(server, cli):
    cli("db", "stop", PKGRAPH_HOME=server.home_path)
    assert read_status(cli, server.home_path)["state"] == "stopped"
