"""Creation and rotation of backups."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pkgraph import erasure_log
from pkgraph.errors import DamageError, DatabaseError, InputError
from pkgraph.graph import journal
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.managed import compaction
from pkgraph.graph.managed.access import DATABASE_NAME
from pkgraph.graph.storage import table_parts
from pkgraph.home import PRIVATE_DIRECTORY_MODE, RESTORE_ADVICE, Home
from pkgraph.ingest import id_hashing
from pkgraph.pipeline.backup import archive, maintenance
from pkgraph.pipeline.evaluation import report
from pkgraph.pipeline.model_files import verify_model_files
from pkgraph.progress import format_count, log_info

DEFAULT_RETENTION_COUNT = 14
DATED_NAME_FORMAT = "pkgraph-{:%Y%m%d-%H%M%S}.zip"
DATED_NAME_PATTERN = "pkgraph-????????-??????.zip"


def create_backup(database: Database, path: Path, retention_count: int | None) -> Path:
    """Verify a shop and write its backup. The managed server is stopped meanwhile.

    Args:
        database: The shop's database.
        path: The file to write, or a directory in which to write a dated file.
        retention_count: How many of this shop's dated backups to keep. If it is set, `path` is a directory.

    Returns:
        The backup's path.

    Raises:
        InputError: `retention_count` is invalid, or `path` is a file other than a backup of this shop.
        StateError: The shop is on an external server, or has an unfinished load.
        DamageError: The store or one of the home's files is damaged.
    """
    home = database.home
    maintenance.require_managed_database(
        database,
        f"Back the server up with its own tools, such as `neo4j-admin database dump`, and copy the home {home.path}.",
    )
    if retention_count is not None and (retention_count < 1 or path.is_file() or path.suffix.lower() == ".zip"):
        raise InputError(f"--keep takes a number from 1 and a directory, not {retention_count} and {path}.")
    is_rotating = retention_count is not None or path.is_dir()
    if is_rotating:
        path = path / DATED_NAME_FORMAT.format(datetime.now(UTC))

    was_running = database.server.find_process() is not None
    graph = database.require_loaded_graph()
    shop_record = database.read_shop_record()
    key_fingerprint = shop_record.key_fingerprint if shop_record else None
    _check_destination(path, home)
    _verify_home_files(home, key_fingerprint)
    if is_rotating:
        path.parent.mkdir(mode=PRIVATE_DIRECTORY_MODE, exist_ok=True)
    _dump_shop(database, graph, path, should_restart=was_running)

    log_info(f"Saved this shop in {path}. Keep it as private as the shop's own files.")
    if key_fingerprint and not home.key_path.exists():
        log_info(
            "The key that hashes customer ids is not in the home, so it is not in the backup. Keep PKGRAPH_KEY too."
        )
    if is_rotating:
        _delete_old_backups(path.parent, home.read_settings().shop_id, retention_count or DEFAULT_RETENTION_COUNT)
    return path


def _dump_shop(database: Database, graph: GraphClient, path: Path, should_restart: bool) -> None:
    """Stop the server, verify its store, and write the archive to `path`."""
    server = database.server
    with server.hold_lock(), maintenance.open_scratch_directory(server) as scratch_directory:
        compaction.compact_if_pending(database)
        with graph.hold_writer_lock():
            journal.require_finished_loads(graph)
            table_parts.verify_parts(graph)
            log_info("Stopping Neo4j for the backup")
            server.stop()
        try:
            maintenance.verify_store(
                server, f"The database in {server.data_directory}", f"No backup was written. {RESTORE_ADVICE}"
            )
            server.run_admin_command("database", "dump", DATABASE_NAME, f"--to-path={scratch_directory.name}")
            archive.write_backup(database.home, scratch_directory / archive.DUMP_FILE_NAME, path)
        except (OSError, DatabaseError):
            shutil.rmtree(scratch_directory)  # on a full disk, the restart needs the space
            if should_restart:
                with suppress(OSError, DatabaseError):
                    server.start()
            raise
        if should_restart:
            server.start()
        else:
            graph.is_disconnected = True


def _check_destination(path: Path, home: Home) -> None:
    """Raise unless `path` is missing, an empty file, or a backup of the same shop."""
    if path.exists() and (path.is_dir() or path.stat().st_size):
        with suppress(InputError):
            if archive.read_manifest(path).settings.shop_id == home.read_settings().shop_id:
                return
        raise InputError(f"{path} exists and is not a backup of this shop, so it was not changed. Choose another name.")


def _verify_home_files(home: Home, key_fingerprint: str | None) -> None:
    """Raise if a file is damaged, so that it cannot replace its valid copy in the previous backup."""
    verify_model_files(home)
    report.read_evaluation(home)
    erasure_log.read_erasures(home, None)
    if key_fingerprint and id_hashing.compute_key_fingerprint(home.read_key() or "") != key_fingerprint:
        raise DamageError(
            f"{home.key_path} is missing or is not this shop's key, so no backup was written. "
            "Unzip it from the last backup, or set PKGRAPH_KEY to the key."
        )


def _delete_old_backups(directory: Path, shop_id: str | None, retention_count: int) -> None:
    manifests = archive.list_backups(directory, DATED_NAME_PATTERN)
    shop_paths = [path for path, manifest in manifests.items() if manifest.settings.shop_id == shop_id]
    expired_paths = shop_paths[:-retention_count]
    for path in expired_paths:
        path.unlink()
    if expired_paths:
        log_info(f"Deleted {format_count(len(expired_paths), 'older backup')}, and kept the newest {retention_count}.")
