"""The checks and the scratch directory that backup and restore share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pkgraph.errors import DamageError, DatabaseError, StateError
from pkgraph.graph.database import MANAGED_DATABASE, Database
from pkgraph.graph.managed import store_files
from pkgraph.graph.managed.access import DATABASE_NAME
from pkgraph.graph.managed.server import ManagedServer
from pkgraph.home import PRIVATE_DIRECTORY_MODE

SCRATCH_DIRECTORY_NAME = "scratch"


def require_managed_database(database: Database, advice: str) -> None:
    """Check that a home uses its managed server. A damaged home.json passes, so that a restore can repair it.

    Args:
        database: The home's database.
        advice: The instructions for an external server, which end the error message.

    Raises:
        StateError: The home uses an external server.
    """
    with suppress(DamageError):
        if database.external_config or database.home.read_settings().database not in (None, MANAGED_DATABASE):
            raise StateError(
                "`db backup` and `db restore` are for the managed database, and this shop is on a server of your own. "
                + advice
            )


def verify_store(server: ManagedServer, description: str, advice: str) -> None:
    """Check a stopped server's file sizes, and run Neo4j's consistency check.

    Args:
        server: The server.
        description: The subject of the error message.
        advice: What the user can do about a damaged store.

    Raises:
        DamageError: The store is damaged.
        DatabaseError: The disk is full.
    """
    store_files.check_sizes(server.data_directory)
    try:
        server.run_admin_command("database", "check", DATABASE_NAME, "--report-path=logs")
    except DatabaseError as error:
        if server.describe_full_disk():
            raise
        raise DamageError(f"{description} is damaged. {advice} {error}") from error


@contextmanager
def open_scratch_directory(server: ManagedServer) -> Iterator[Path]:
    """Yield an empty private directory on the file system of `server`, and delete it afterwards."""
    directory = server.directory / SCRATCH_DIRECTORY_NAME
    shutil.rmtree(directory, ignore_errors=True)  # a killed command may have left it
    directory.mkdir(mode=PRIVATE_DIRECTORY_MODE)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
