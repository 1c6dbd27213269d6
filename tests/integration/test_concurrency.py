"""Concurrent readers and writers, in threads and in separate homes."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pkgraph import Shop
from pkgraph.errors import BusyError
from pkgraph.graph import client, locks
from tests.support.nightly_updates import set_edge_batch_size, write_nightly_exports
from tests.support.shops import build_catalog, build_orders, read_edges

PRODUCTS = build_catalog(*"ABCDE", title=["Red tent", "Pegs", "Blue tent", "Mat", "Soap"], category=[*"TPTMS"])
ORDERS = build_orders(*["AB"] * 12, *["AD"] * 9, *["E"] * 150)
ALL_COMPLEMENTS_QUERY = """
    MATCH (a)-[r:INFERRED_COMPLEMENT]->(b) RETURN a.id AS source_id, b.id AS target_id ORDER BY a.id, r.rank
"""


def test_concurrent_loads_all_count_while_readers_continue(shop):
    shop.run(PRODUCTS, ORDERS, model="evidence")
    with ThreadPoolExecutor(6) as pool:
        loads = [pool.submit(shop.load, build_orders("AB", first=1000 + number)) for number in range(3)]

        def read_until_loaded():
            results = []
            while not results or not all(load.done() for load in loads):
                results.append((shop.search("pegs")["target_id"][0], shop.recommend("A")["target_id"][0]))
                time.sleep(0.05)
            return set(results)

        readers = [pool.submit(read_until_loaded) for _ in range(3)]
        assert [load.result()["used"][0] for load in loads] == [2] * 3
        assert [reader.result() for reader in readers] == [{("B", "B")}] * 3
    assert read_edges(shop)["A", "B"] == 15


def test_slow_reader_blocks_neither_readers_nor_writers(shop, graph):
    shop.run(PRODUCTS, ORDERS, model="evidence", relations="complement")
    has_started, may_finish = threading.Event(), threading.Event()

    def read_slowly():
        has_started.set()
        return may_finish.wait(60)

    with ThreadPoolExecutor(1) as pool:
        slow_reader = pool.submit(graph.read_consistent_lists, read_slowly)
        has_started.wait()
        assert len(shop.query(ALL_COMPLEMENTS_QUERY))
        shop.complete("complement", top=1)
        may_finish.set()
        assert slow_reader.result()


def test_lock_wait_times_out_and_names_holder(shop, graph, monkeypatch):
    shop.load(PRODUCTS)
    monkeypatch.setattr(client, "LOCK_TIMEOUT_SECONDS", 0.5)
    with graph._open_session() as session, session.begin_transaction() as transaction:
        transaction.run("MATCH (p:Product) SET p.note = 1").consume()
        with pytest.raises(BusyError, match=r"Another transaction, .* holds a lock"):
            shop.query("MATCH (p:Product) SET p.note = 2", write=True)
        transaction.rollback()
    shop.query("MATCH (n) DETACH DELETE n", write=True)
    assert not graph.execute_read("MATCH (n) RETURN n")


def test_writer_lock_sends_keep_alive(graph, monkeypatch):
    was_pinged = threading.Event()
    monkeypatch.setattr(locks, "KEEP_ALIVE_SECONDS", 0.01)
    monkeypatch.setattr(locks.HeldLock, "ping_server", lambda _: was_pinged.set())
    with graph.hold_writer_lock():
        assert was_pinged.wait(30)


def test_first_loads_from_two_homes_are_serialized_or_refused(shop, tmp_path):
    def load_order(number):
        with Shop(tmp_path / str(number)) as other_shop, contextlib.suppress(BusyError):
            return len(other_shop.load(build_orders("AB", first=number)))
        return 0

    with ThreadPoolExecutor(2) as pool:
        load_count = sum(pool.map(load_order, range(2)))
    assert read_edges(shop)["A", "B"] == load_count == len(shop.query("loads"))


def test_readers_see_no_partial_list_during_publication(shop, tmp_path, monkeypatch):
    read_functions = [
        lambda reader: reader.export("complement"),
        lambda reader: reader.lists("p7", "complement"),
        lambda reader: (
            reader.query("complements", {"product": "p8"}).rename(columns={"id": "target_id"}).assign(source_id="p8")
        ),
        lambda reader: reader.query(ALL_COMPLEMENTS_QUERY),
    ]
    is_published = threading.Event()

    def group_lists(frame):
        assert len(frame)
        return set(frame.groupby("source_id")["target_id"].agg(tuple).items())

    def read_until_published(read_function):
        lists = set()
        with Shop() as reader:
            while not is_published.is_set():
                lists |= group_lists(read_function(reader))
        return lists

    shop.run(*write_nightly_exports(tmp_path, 1), model="evidence", relations="complement", min_score=0)
    complete_lists = group_lists(shop.export("complement"))
    set_edge_batch_size(monkeypatch, 100)
    with ThreadPoolExecutor(8) as pool:
        readers = [pool.submit(read_until_published, read_function) for read_function in read_functions * 2]
        try:
            shop.complete("complement", top=4, min_score=0)
            complete_lists |= group_lists(shop.export("complement"))
        finally:
            is_published.set()
    results = [reader.result() for reader in readers]
    assert all(results)
    observed_lists = set.union(*results)
    assert observed_lists <= complete_lists
    assert {len(targets) for _, targets in observed_lists} >= {4, 10}
