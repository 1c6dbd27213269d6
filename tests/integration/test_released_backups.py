"""A shop restored from each release's backup is usable, and survives a new backup and restore."""

import json
import os
import shutil
import socket
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from pkgraph.errors import BusyError, InputError, StateError
from pkgraph.graph.client import GraphClient
from pkgraph.graph.managed.access import ServerAccess
from pkgraph.graph.managed.server import ManagedServer
from pkgraph.shop import Shop
from tests.support.graph_state import search_fulltext_index
from tests.support.nightly_updates import SETTINGS, write_nightly_exports
from tests.support.releases import RELEASE_BACKUPS
from tests.support.shop_state import ShopState

BACKED_UP_MODEL_NAME = "a" * 64 + ".safetensors"
LATER_MODEL_NAME = "b" * 64 + ".safetensors"


@dataclass
class BackupSnapshot:
    """A backup, and the state that restoring it must reproduce."""

    path: Path
    graph_state: ShopState
    home_files: dict
    access: ServerAccess


def read_home_files(home):
    paths = [path for path in (*home.path.iterdir(), *home.models_directory.glob("*")) if path.is_file()]
    contents = {path.relative_to(home.path).as_posix(): path.read_bytes() for path in paths}
    contents["home.json"] = json.loads(contents["home.json"])
    return contents


def read_graph_state(shop):
    return ShopState.capture(shop._database.connect(), shop.home)


@pytest.fixture(scope="module", params=RELEASE_BACKUPS, ids=lambda path: path.stem)
def restored_shop(request, tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("released") / "a shop's home") as shop:
        try:
            shop.restore(request.param)
            yield shop
        finally:
            shop.stop()


@pytest.fixture
def offline_shop(restored_shop, monkeypatch, caplog):
    """The restored shop, with a check that the test connects only to the loopback address."""
    caplog.set_level("INFO", "pkgraph")
    contacted_hosts = set()
    original_connect = socket.socket.connect

    def record_connection(self, address):
        contacted_hosts.add(address[0])
        return original_connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", record_connection)
    restored_shop.close()
    yield restored_shop
    assert contacted_hosts == {"127.0.0.1"}


@pytest.fixture(scope="module")
def snapshot(restored_shop, tmp_path_factory):
    home = restored_shop.home
    home.models_directory.mkdir(exist_ok=True)
    shutil.copy(home.model_path, home.models_directory / BACKED_UP_MODEL_NAME)
    (home.path / "answers.cache").unlink(missing_ok=True)
    graph_state = read_graph_state(restored_shop)
    home_files = read_home_files(home)
    home_files["home.json"].pop("compaction_pending", None)  # the backup compacts a migrated database
    path = restored_shop.backup(tmp_path_factory.mktemp("backups") / "shop.zip")
    return BackupSnapshot(path, graph_state, home_files, restored_shop._database.server.read_access())


def test_released_shop_keeps_published_lists(offline_shop):
    assert offline_shop.lists("p0", "complement")["target_id"][0] == "p1"


def test_released_shop_keeps_block_rule(offline_shop):
    assert "p3" not in set(offline_shop.lists("p2", "complement")["target_id"])
    assert len(offline_shop.rules()) == 1


def test_released_shop_gets_fulltext_index(offline_shop):
    assert search_fulltext_index(offline_shop, "THING7") == {"p7"}


def test_released_shop_serves_search(offline_shop):
    assert offline_shop.search("thing7")["target_id"][0] == "p7"


def test_released_shop_recommends_from_customer_history(offline_shop, caplog):
    assert offline_shop.recommend("p4", customer="c1")["target_id"][0] == "p5"
    assert "no history" not in caplog.text


def test_released_shop_gets_order_nodes_without_a_load(offline_shop, tmp_path):
    events = pd.read_csv(write_nightly_exports(tmp_path, 1, sessions=2600)[1], parse_dates=["timestamp"])
    purchases = events.query("event == 'purchase' and customer_id != 'c89'")  # that customer was forgotten
    expected_lines = purchases.drop_duplicates(["session_id", "product_id"])

    status = offline_shop.status().set_index("item")["value"]
    lines = offline_shop.query("""
        MATCH (:Customer)-[:PLACED]->(o:Order)-[:CONTAINS]->(p:Product)
        RETURN o.id AS session_id, 'sku-' + p.id AS product_id, localdatetime(o.time) AS timestamp
    """)
    assert (status["orders"], status["customers"]) == tuple(purchases[["session_id", "customer_id"]].nunique())
    assert sorted(lines.itertuples(index=False)) == sorted(expected_lines[lines.columns].itertuples(index=False))
    assert status["last load"].startswith("3: pkgraph forget")


def test_released_shop_supports_incremental_update(offline_shop, tmp_path, caplog):
    products_path, events_path = write_nightly_exports(tmp_path, 2, sessions=900)
    # The released home has a saved column mapping for "ticket".
    events_path.write_text(events_path.read_text().replace("session_id", "ticket"))
    assert "the customer was forgotten" in offline_shop.load(products_path, events_path)["reasons"][1]

    training_summary = offline_shop.train(settings=SETTINGS, update=True)
    assert "Training the auto model further" in caplog.text
    assert "ranker" in set(training_summary["scored_by"])

    offline_shop.complete(top=3, update=True)
    assert offline_shop.lists("p1", "complement")["target_id"][0] == "moved"


def test_backup_rejects_destination_that_is_not_a_backup(restored_shop):
    with pytest.raises(InputError, match="not a backup of this shop"):
        restored_shop.backup(restored_shop.home.key_path)


def test_backup_is_rejected_while_writer_lock_is_held(restored_shop, tmp_path):
    with closing(GraphClient(restored_shop._database.connect().config)) as other_client:
        with other_client.hold_writer_lock(), pytest.raises(BusyError):
            restored_shop.backup(tmp_path / "shop.zip")
        assert not list(tmp_path.iterdir())


def test_backup_writes_one_owner_only_file(snapshot):
    assert list(snapshot.path.parent.iterdir()) == [snapshot.path]
    if os.name == "posix":
        assert snapshot.path.stat().st_mode & 0o077 == 0


def test_backup_restarts_running_server(restored_shop, snapshot):
    assert restored_shop._database.server.find_process()


def test_restore_requires_force_for_existing_shop(restored_shop, snapshot):
    with pytest.raises(StateError, match="Add --force"):
        restored_shop.restore(snapshot.path)


def test_restore_after_interruption_reproduces_graph_and_files(restored_shop, snapshot, monkeypatch):
    home = restored_shop.home
    restored_shop.query("CREATE (:Later)", write=True)
    for name in ("answers.cache", "paper.json", "customer.key", "rules.toml"):
        (home.path / name).write_text("")
    (home.models_directory / BACKED_UP_MODEL_NAME).rename(home.models_directory / LATER_MODEL_NAME)

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ManagedServer, "replace_data", raise_interrupt)
        restored_shop.restore(snapshot.path, force=True)
    with pytest.raises(StateError, match=r"restore .* has not finished"):
        restored_shop.status()
    restored_shop.restore(snapshot.path)

    assert read_home_files(home) == snapshot.home_files
    assert not read_graph_state(restored_shop).find_differences(snapshot.graph_state)
    assert restored_shop._database.server.read_access() == snapshot.access
