"""The checks that a restore makes before it changes the home."""

import json
import zipfile

import pytest

from pkgraph.errors import InputError, StateError
from pkgraph.pipeline.backup.archive import MANIFEST_FILE_NAME
from pkgraph.shop import Shop
from tests.support.releases import RELEASE_BACKUPS

pytestmark = pytest.mark.quick

BACKUP_PATH = RELEASE_BACKUPS[-1]


@pytest.fixture
def manifest():
    with zipfile.ZipFile(BACKUP_PATH) as archive:
        return json.loads(archive.read(MANIFEST_FILE_NAME))


def copy_backup_with_manifest(path, manifest):
    with zipfile.ZipFile(BACKUP_PATH) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, json.dumps(manifest) if name == MANIFEST_FILE_NAME else source.read(name))
    return path


@pytest.mark.parametrize("component", ["backup", "home", "graph", "model"])
def test_restore_rejects_newer_format(tmp_path, manifest, component):
    manifest["formats"][component] = 99
    with pytest.raises(StateError, match="Upgrade pkgraph"):
        Shop(tmp_path / "home").restore(copy_backup_with_manifest(tmp_path / "shop.zip", manifest))
    assert not (tmp_path / "home").exists()


def test_restore_rejects_newer_neo4j_version(tmp_path, manifest):
    manifest["neo4j"] = "2099.1.0"
    with pytest.raises(StateError, match="Upgrade pkgraph"):
        Shop(tmp_path / "home").restore(copy_backup_with_manifest(tmp_path / "shop.zip", manifest))
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    "corrupt_content",
    [
        pytest.param(lambda _: b"", id="empty"),
        pytest.param(lambda _: b"product_id\n", id="csv"),
        pytest.param(lambda content: content[:-100], id="truncated"),
        pytest.param(lambda content: content[:5000] + b"x" * 8 + content[5008:], id="overwritten"),
    ],
)
def test_restore_rejects_corrupt_archive(tmp_path, corrupt_content):
    path = tmp_path / "shop.zip"
    path.write_bytes(corrupt_content(BACKUP_PATH.read_bytes()))
    with pytest.raises(InputError, match="damaged, or is not a backup"):
        Shop(tmp_path / "home").restore(path)
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        pytest.param({"format": 2, "database": "bolt://127.0.0.1:1"}, "neo4j-admin", id="external_server"),
        pytest.param({"format": 99}, "format 99", id="newer_format"),
    ],
)
def test_forced_restore_rejects_incompatible_home(tmp_path, settings, message):
    shop = Shop(tmp_path / "home")
    shop.home.create_directory()
    (shop.home.path / "home.json").write_text(json.dumps(settings))
    with pytest.raises(StateError, match=message):
        shop.restore(BACKUP_PATH, force=True)
    assert sorted(path.name for path in shop.home.path.iterdir()) == [".gitignore", "home.json"]
