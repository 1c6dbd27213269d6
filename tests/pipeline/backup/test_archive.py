"""The backup archive's manifest and members."""

import zipfile

import pytest

from pkgraph import erasure_log
from pkgraph.erasure_log import Erasure
from pkgraph.home import Home
from pkgraph.pipeline.backup import archive
from tests.support.releases import RELEASE_BACKUPS

pytestmark = pytest.mark.quick

RUN_MODEL_NAME = "a" * 64 + ".safetensors"
ERASURES = {Erasure("customer", "hash"), Erasure("before", "2026-01-01", 1)}


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    home.update_settings(database="managed", shop_id="shop")
    erasure_log.write_erasures(home, "shop", ERASURES)
    home.models_directory.mkdir()
    (home.models_directory / RUN_MODEL_NAME).write_bytes(b"weights")
    (home.models_directory / "notes.txt").write_text("not a model")
    return home


@pytest.fixture
def backup_path(home, tmp_path):
    dump_path = tmp_path / "dump"
    dump_path.write_bytes(b"dump")
    archive.write_backup(home, dump_path, tmp_path / "shop.zip")
    return tmp_path / "shop.zip"


def test_manifest_round_trips_settings_and_erasures(home, backup_path):
    manifest = archive.read_manifest(backup_path)
    assert manifest.settings == home.read_settings()
    assert manifest.erasures == ERASURES


def test_format_1_manifest_is_readable():
    manifest = archive.read_manifest(RELEASE_BACKUPS[0])
    assert manifest.created_at == "2027-01-04T13:36:35Z"
    assert manifest.settings.shop_id == "1139ff01-9f99-476a-b3aa-d93f8ed2b53c"
    assert not manifest.erasures


def test_archive_includes_only_model_files_from_models_directory(backup_path):
    with zipfile.ZipFile(backup_path) as backup:
        assert [name for name in backup.namelist() if "/" in name] == [f"models/{RUN_MODEL_NAME}"]


def test_extraction_ignores_unexpected_member_names(backup_path, tmp_path):
    with zipfile.ZipFile(backup_path, "a") as backup:
        for name in ("models/notes.txt", "models/../home.json", f"models/a/{RUN_MODEL_NAME}", f"../{RUN_MODEL_NAME}"):
            backup.writestr(name, "unexpected")
    parent_directory = tmp_path / "parent"
    output_directory = parent_directory / "output"
    output_directory.mkdir(parents=True)

    archive.extract_backup(backup_path, output_directory)

    assert {path: path.read_bytes() for path in parent_directory.rglob("*") if path.is_file()} == {
        output_directory / archive.DUMP_FILE_NAME: b"dump",
        output_directory / "models" / RUN_MODEL_NAME: b"weights",
    }
