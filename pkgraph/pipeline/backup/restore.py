"""Restoration of a home from a backup."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from pkgraph import erasure_log
from pkgraph.erasure_log import Erasure
from pkgraph.errors import DamageError, DatabaseError, InputError, PkgraphError, StateError
from pkgraph.graph.database import Database
from pkgraph.graph.managed.access import DATABASE_NAME
from pkgraph.graph.managed.server import ManagedServer
from pkgraph.graph.storage import workspace_storage
from pkgraph.home import PRIVATE_DIRECTORY_MODE, Home
from pkgraph.ingest.erasure import list_erasures
from pkgraph.ingest.workspace import open_workspace
from pkgraph.pipeline.backup import archive, maintenance
from pkgraph.pipeline.forget import ForgetRequest, forget_data
from pkgraph.pipeline.serving.store import delete_serving_arrays
from pkgraph.progress import log_info


def restore_backup(database: Database, path: Path, force: bool) -> None:
    """Replace a home's shop with a backup, and apply again the erasures made since that backup.

    The backup is extracted and verified before anything is replaced. The home then has `is_restoring` until the end.

    Args:
        database: The home's database.
        path: A backup, or a directory whose newest backup is used.
        force: Whether an existing shop may be replaced.

    Raises:
        InputError: `path` is not a valid backup.
        StateError: The home uses an external server, or has a shop and `force` is false.
        DamageError: The database in the backup is damaged.
    """
    home = database.home
    server = database.server
    maintenance.require_managed_database(
        database,
        f"Unzip the backup, give {archive.DUMP_FILE_NAME} to `neo4j-admin database load`, "
        f"and put its key in the home {home.path}.",
    )
    if path.is_dir():
        path = _find_newest_backup(path)
    manifest = archive.read_manifest(path)
    archive.verify_backup(path, manifest)
    _check_overwrite_allowed(database, force)
    home.create_directory()
    with server.hold_lock(), maintenance.open_scratch_directory(server) as scratch_directory:
        _check_overwrite_allowed(database, force)  # a concurrent restore may have finished during the lock wait
        archive.extract_backup(path, scratch_directory)
        staged_server = ManagedServer(scratch_directory)
        staged_server.run_admin_command("database", "load", DATABASE_NAME, "--from-path=.")
        maintenance.verify_store(
            staged_server, f"The database in {path}", "Nothing was replaced. Restore an earlier backup."
        )
        erasures = _collect_erasures(database, path, manifest)
        _stop_server_unless_busy(database)

        is_same_shop = _has_shop_id(home, manifest.settings.shop_id)
        home.replace_settings(replace(manifest.settings, is_restoring=True))
        erasure_log.write_erasures(home, manifest.settings.shop_id, erasures)
        server.replace_data(staged_server.data_directory)
        delete_serving_arrays(home)
        _replace_home_files(home, Home(scratch_directory), is_same_shop)
        _start_restored_shop(database, has_later_erasures=bool(erasures - manifest.erasures))
        home.update_settings(is_restoring=False)
    log_info(f"Restored the shop as it was at {manifest.created_at}.")


def _find_newest_backup(directory: Path) -> Path:
    manifests = archive.list_backups(directory)
    if not manifests:
        raise InputError(f"{directory} holds no backup. Name a file.")
    if len({manifest.settings.shop_id for manifest in manifests.values()}) > 1:
        raise InputError(f"{directory} holds backups of several shops. Name a file.")
    return list(manifests)[-1]


def _check_overwrite_allowed(database: Database, force: bool) -> None:
    home = database.home
    with suppress(DamageError):
        if home.read_settings().is_restoring:
            return
    has_shop = home.exists or database.server.data_directory.exists() or bool(archive.list_home_files(home))
    if has_shop and not force:
        raise StateError(
            f"The home {home.path} already holds a shop. Add --force to replace it, "
            "or set PKGRAPH_HOME to a new directory."
        )


def _has_shop_id(home: Home, shop_id: str | None) -> bool:
    with suppress(DamageError):
        return home.read_settings().shop_id == shop_id
    return False


def _collect_erasures(database: Database, path: Path, manifest: archive.BackupManifest) -> set[Erasure]:
    """Return the shop's erasures from the home, its database, `manifest` and the newest backup beside `path`."""
    shop_id = manifest.settings.shop_id
    erasures = erasure_log.read_erasures(database.home, shop_id)
    if not erasures and _has_shop_id(database.home, shop_id):  # a home of format 1 has no erasure log
        with suppress(PkgraphError), open_workspace() as workspace:
            workspace_storage.read_workspace(database.require_loaded_graph(), workspace)
            erasures = set(list_erasures(workspace))
    erasures |= manifest.erasures
    sibling_manifests = [
        sibling for sibling in archive.list_backups(path.parent).values() if sibling.settings.shop_id == shop_id
    ]
    if sibling_manifests:
        erasures |= sibling_manifests[-1].erasures
    return erasures


def _stop_server_unless_busy(database: Database) -> None:
    """Stop the server, or raise if a command is writing. An unreachable or damaged server does not block a restore."""
    server = database.server
    database.close()
    if server.find_process():
        with (
            suppress(DatabaseError, DamageError),
            closing(database.connect_managed()) as graph,
            graph.hold_writer_lock(),
        ):
            server.stop()
    server.stop()
    try:
        server.read_access()
    except DamageError:
        server.access_path.unlink()  # the next start generates a new password


def _replace_home_files(home: Home, staged_home: Home, is_same_shop: bool) -> None:
    """Replace the files of `home` with the extracted ones. The same shop keeps its key if the backup has none."""
    has_staged_key = staged_home.key_path.exists() and bool(staged_home.key_path.read_bytes().strip())
    preserved_names = {home.key_path.name} if is_same_shop and not has_staged_key else set()
    for old_path in archive.list_home_files(home):
        if old_path.name not in preserved_names:
            old_path.unlink()
    for staged_path in archive.list_home_files(staged_home):
        if staged_path.name not in preserved_names:
            destination = home.path / staged_path.relative_to(staged_home.path)
            destination.parent.mkdir(mode=PRIVATE_DIRECTORY_MODE, exist_ok=True)
            staged_path.replace(destination)


def _start_restored_shop(database: Database, has_later_erasures: bool) -> None:
    database.is_restoring = True
    try:
        database.require_loaded_graph()
        if has_later_erasures:
            log_info("Deleting again what was forgotten after this backup was made")
            forget_data(database, ForgetRequest())
    finally:
        database.is_restoring = False
