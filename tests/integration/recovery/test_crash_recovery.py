"""Commands that crash, lose their connection or are interrupted. benchmarks/ has a script that kills real processes."""

import contextlib
import signal
import socket
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

import pytest

from pkgraph import Shop
from pkgraph.errors import DatabaseError, StateError
from tests.support.crashes import crash_after_statement
from tests.support.nightly_updates import SMALL_BATCHES, set_edge_batch_size, write_nightly_exports
from tests.support.shop_state import ShopState
from tests.support.shops import build_catalog, build_orders, read_edges


@pytest.fixture
def second_night_files(shop, tmp_path, monkeypatch):
    """Publish the first night's exports, and return the second night's, which will be written in small batches."""
    shop.run(*write_nightly_exports(tmp_path, 1), model="evidence", relations="complement")
    for setting in SMALL_BATCHES:
        monkeypatch.setattr(*setting)
    return write_nightly_exports(tmp_path, 2)


@contextlib.contextmanager
def check_crash_recovery(shop, graph, command, statement_text):
    """Crash `command`, run the block, repeat `command`, and compare the graph with that of an uninterrupted one."""
    initial_state = ShopState.capture(graph, shop.home)
    command()
    expected_state = ShopState.capture(graph, shop.home)
    initial_state.restore(graph, shop.home)
    with crash_after_statement(statement_text):
        command()
    assert not ShopState.capture(graph, shop.home).find_partial_lists(initial_state, expected_state)
    yield shop.status().set_index("item")["value"]
    command()
    assert not ShopState.capture(graph, shop.home).find_differences(expected_state)


def test_repeated_load_completes_crashed_load(shop, graph, second_night_files):
    # The crash comes after a renamed product's new node is written, and before its old node is deleted.
    with check_crash_recovery(shop, graph, lambda: shop.load(*second_night_files), "'id': 'moved'") as status:
        assert status["last load"].endswith("not finished")
        with pytest.raises(StateError, match="Load 2 did not finish"):
            shop.train("evidence")


@pytest.mark.parametrize("statement_text", ["run:2:complement:candidates", "INFERRED_COMPLEMENT"])
def test_repeated_update_completes_crashed_update(shop, graph, second_night_files, statement_text):
    shop.load(*second_night_files)
    shop.train("evidence", relations="complement", update=True)
    with check_crash_recovery(shop, graph, lambda: shop.complete("complement", update=True), statement_text) as status:
        assert status["last run"].endswith("not finished")


def test_run_of_other_relation_completes_crashed_publication(shop, monkeypatch):
    shop.run(build_catalog(*"ABCD"), build_orders(*["AB", "AC", "AD", "BC"] * 5), model="evidence", min_score=0)
    set_edge_batch_size(monkeypatch, 1)
    with crash_after_statement("INFERRED_COMPLEMENT"):
        shop.complete("complement", top=1, min_score=0)
    shop.complete("substitute")
    assert shop.export("complement")["rank"].tolist() == [1] * 4


@pytest.fixture
def drop_connections(graph, shop, monkeypatch):
    """Route NEO4J_URI through a TCP proxy, and yield a function that drops every connection through it."""
    server_address = urlsplit(graph.config.uri)
    open_sockets = []

    def forward_bytes(source, destination):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                destination.sendall(data)

    def accept_connections():
        with contextlib.suppress(OSError):
            while True:
                client = listener.accept()[0]
                server = socket.create_connection((server_address.hostname, server_address.port))
                for source, destination in ((client, server), (server, client)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    open_sockets.append(source)
                    threading.Thread(target=forward_bytes, args=(source, destination), daemon=True).start()

    def close_sockets():
        while open_sockets:
            with open_sockets.pop() as connection, contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept_connections, daemon=True).start()
        monkeypatch.setenv("NEO4J_URI", f"bolt://127.0.0.1:{listener.getsockname()[1]}")
        yield close_sockets
        close_sockets()


def test_dropped_idle_connection_is_reopened(drop_connections):
    with Shop() as shop:
        shop.start()
        drop_connections()
        shop.load(build_orders("AB"))
        assert read_edges(shop) == {("A", "B"): 1, ("B", "A"): 1}


def test_write_fails_after_lock_connection_is_dropped(drop_connections, graph):
    with Shop() as shop:
        shop.start()
        proxied_graph = shop._database.require_loaded_graph()
        for hold_lock in (proxied_graph.hold_writer_lock, proxied_graph.hold_publisher_lock):
            with pytest.raises(DatabaseError, match="from Neo4j"), hold_lock():
                drop_connections()
                proxied_graph.execute_write("CREATE (:Unlocked)")
        assert not graph.execute_read("MATCH (n:Unlocked) RETURN n")
        assert len(shop.load(build_orders("AB"))) == 1


def restore_default_sigint():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_sigint_ends_blocked_command_and_releases_its_lock(shop, graph):
    shop.load(build_catalog("A"))
    blocked_query = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN status"
    arguments = [sys.executable, "-m", "pkgraph", "query", "--write", "CREATE (:Late)"]
    with (
        graph._hold_lock("lists", 1, "The test"),
        subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=restore_default_sigint) as process,
    ):
        try:
            while not graph.execute_read(blocked_query):
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1] == "Interrupted. Run the same command again to finish it.\n"
        finally:
            process.kill()
    assert process.returncode == 130
    shop.query("CREATE (:Next)", write=True)
    assert not graph.execute_read("MATCH (n:Late) RETURN n")
