"""A managed home's files contain no forgotten data, and damage to them is reported and never backed up."""

import shutil
from contextlib import contextmanager

import psutil
import pytest

from pkgraph.errors import DamageError, StateError
from pkgraph.graph.managed.server import ManagedServer
from pkgraph.pipeline.backup.archive import extract_backup
from pkgraph.shop import Shop
from tests.support.graph_state import search_fulltext_index
from tests.support.shops import build_catalog, build_orders, read_edges

PRIVATE_VALUES = [b"zq-private-search", b"ZQ-ORDER-77", b"447700900123", b"ZQ-1234567890123456789012345678901234567890"]


def find_private_values(directory):
    contents = [path.read_bytes() for path in directory.rglob("*") if path.is_file()]
    return [value for value in PRIVATE_VALUES if any(value in content for content in contents)]


@contextmanager
def replace_content(path, content):
    original_content = path.read_bytes()
    path.write_bytes(content)
    try:
        yield
    finally:
        path.write_bytes(original_content)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A shop that forgot a customer and was then backed up, with cron's ASCII locale and without SIGTERM."""
    directory = tmp_path_factory.mktemp("damage")
    with Shop(directory / "Mön Läden 店") as shop, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LC_ALL", "C")
        patch.setattr(psutil.Process, "terminate", psutil.Process.kill)
        try:
            private_events = build_orders("AC", "A", customer_id="zoe").assign(
                session_id=["ZQ-ORDER-77", "ZQ-ORDER-77", "+447700900123"],
                event=["purchase", "purchase", "search"],
                query=[None, None, "zq-private-search"],
            )
            numbered_order = build_orders("BC", customer_id="zoe", session_id=PRIVATE_VALUES[-1].decode())
            retained_order = build_orders("AB", customer_id="ann", timestamp="2026-03-01 10:00")
            shop.load(build_catalog(*"ABC"), retained_order, private_events, numbered_order)
            supplier = "(:Supplier {name: 'Acme & Sons, suppliers since 1899!'})"
            shop.query(f"CREATE {supplier}-[:KNOWS {{since: date('2020-01-01')}}]->(:Own)", write=True)
            shop.forget(customers="zoe")
            shop.stop()
            shop.backup(directory / "backup.zip")
            yield shop
        finally:
            shop.stop()


@pytest.fixture
def backup_path(shop):
    return shop.home.path.parent / "backup.zip"


def test_home_files_contain_no_forgotten_data(shop):
    assert not find_private_values(shop.home.path)


def test_compaction_keeps_only_the_other_customers_order(shop):
    orders = shop.query("""
        MATCH (o:Order)
        RETURN o.time = datetime('2026-03-01T10:00Z'), COUNT { (o)-[:CONTAINS]->() }, COUNT { MATCH (:Customer) }
    """)
    assert orders.values.tolist() == [[True, 2, 1]]


def test_compacted_graph_keeps_fulltext_index(shop):
    assert search_fulltext_index(shop, "ITEM") == set("ABC")


def test_later_backup_contains_no_forgotten_data(backup_path, tmp_path):
    extract_backup(backup_path, tmp_path)
    ManagedServer(tmp_path).run_admin_command("database", "load", "neo4j", "--from-path=.")
    assert not find_private_values(tmp_path)
    # Positive control: a value that was not forgotten is readable in the store files.
    assert any(b"Acme & Sons" in path.read_bytes() for path in tmp_path.rglob("neostore.propertystore.db*"))


def test_truncated_store_file_fails_status_and_backup(shop, backup_path):
    shop.stop()  # store files are checked when the server starts
    original_backup = backup_path.read_bytes()
    (store_path,) = shop.home.path.rglob("neo4j/neostore.relationshipstore.db")
    with replace_content(store_path, store_path.read_bytes()[:680]):
        for run_command in (shop.status, lambda: shop.backup(backup_path)):
            with pytest.raises(DamageError, match=r"relationshipstore.db has 680 .* `pkgraph db restore"):
                run_command()
    assert backup_path.read_bytes() == original_backup


def test_empty_key_file_fails_backup(shop, backup_path):
    original_backup = backup_path.read_bytes()
    with replace_content(shop.home.key_path, b""), pytest.raises(StateError, match=r"customer.key is empty"):
        shop.backup(backup_path)
    assert backup_path.read_bytes() == original_backup


def test_damaged_run_model_fails_backup(shop, backup_path):
    original_backup = backup_path.read_bytes()
    shop.home.models_directory.mkdir(exist_ok=True)
    model_path = shop.home.models_directory / ("a" * 64 + ".safetensors")
    model_path.write_bytes(b"truncated")
    try:
        with pytest.raises(DamageError, match=model_path.name):
            shop.backup(backup_path)
    finally:
        model_path.unlink()
    assert backup_path.read_bytes() == original_backup


def test_backup_rotation_deletes_only_oldest_dated_files(shop, backup_path, tmp_path):
    dated_paths = [tmp_path / f"pkgraph-2020010{day}-000000.zip" for day in (1, 2)]
    manual_path = tmp_path / "manual.zip"
    for path in (*dated_paths, manual_path):
        shutil.copy(backup_path, path)
    newest_path = shop.backup(tmp_path, keep=2)
    assert set(tmp_path.iterdir()) == {dated_paths[1], newest_path, manual_path}


def test_damaged_access_file_is_reported(shop):
    access_path = shop.home.server_directory / "access.json"
    with replace_content(access_path, b""), pytest.raises(DamageError, match=r"access.json"):
        Shop(shop.home.path).status()


def test_missing_data_directory_fails_status_and_load(shop):
    shop.stop()
    data_directory = shop.home.server_directory / "data"
    moved_directory = data_directory.rename(data_directory.with_name("moved"))
    try:
        for run_command in (shop.status, lambda: shop.load(build_catalog("A"))):
            with pytest.raises(DamageError, match=r"is missing: .* `pkgraph db restore"):
                run_command()
    finally:
        moved_directory.rename(data_directory)


def test_restore_repairs_missing_data_and_damaged_access_file(shop, backup_path):
    shop.stop()
    shutil.rmtree(shop.home.server_directory / "data")
    (shop.home.server_directory / "access.json").write_text("")
    shop.restore(backup_path, force=True)
    assert set(read_edges(shop)) == {("A", "B"), ("B", "A")}
    assert shop.query("MATCH (:Supplier)-[r:KNOWS]->(:Own) RETURN r.since.year AS year")["year"].tolist() == [2020]
