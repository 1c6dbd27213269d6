"""The deletion of spill directories that killed commands leave behind."""

import pytest

from pkgraph.ingest.workspace import open_workspace

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def temporary_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_workspace_deletes_orphaned_spill_directory(tmp_path):
    orphaned_directory = tmp_path / "pkgraph-spill-dead"
    (orphaned_directory / "spill").mkdir(parents=True)
    with open_workspace():
        assert not orphaned_directory.exists()


def test_workspace_keeps_active_spill_directory(tmp_path):
    with open_workspace():
        (active_directory,) = tmp_path.iterdir()
        (active_directory / "spill").mkdir(exist_ok=True)
        with open_workspace():
            assert active_directory.exists()
