"""The methods of the Python API that administer a shop's home and database."""

import os
from pathlib import Path
from typing import Self, TypeAlias

import pandas as pd

from pkgraph.graph.client import ConnectionConfig
from pkgraph.graph.database import Database
from pkgraph.graph.managed.server import COMPACTION_DIRECTORY, ManagedServer
from pkgraph.home import Home

PathLike: TypeAlias = str | os.PathLike[str]


class ShopAdmin:
    """The base class of `Shop`, with the server lifecycle, status, backup and restore.

    Args:
        home: The home directory. Defaults to PKGRAPH_HOME, or else `.pkgraph`.
        managed: Whether to use the home's managed database even if NEO4J_URI is set.
    """

    def __init__(self, home: PathLike | None = None, *, managed: bool = False) -> None:
        self.home = Home(home)
        self._database = Database(self.home, None if managed else ConnectionConfig.from_environment())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. The managed server keeps running."""
        self._database.close()

    def status(self) -> pd.DataFrame:
        """Return the state of the loaded data, the model and the published lists, as rows of `item` and `value`."""
        from pkgraph.pipeline import status

        return status.describe_shop(self._database)

    def connection(self, *, show_password: bool = False) -> pd.DataFrame:
        """Describe the database's state and connection details, without starting it.

        Args:
            show_password: Whether to include the managed database's password.

        Returns:
            Rows of `item` and `value`.
        """
        from pkgraph.pipeline import status

        return status.describe_database(self._database, show_password)

    def start(self) -> None:
        """Create the home if it does not exist, and start its managed database."""
        self._database.initialize_shop()

    def stop(self) -> bool:
        """Stop the managed database, and return whether it was running."""
        self.close()
        # A killed `forget` may have left its compaction server running.
        ManagedServer(self.home.server_directory / COMPACTION_DIRECTORY).stop()
        return self._database.server.stop()

    def backup(self, file: PathLike, *, keep: int | None = None) -> Path:
        """Verify the shop, and write its graph, models, rules, settings and hashing key to one private file.

        The managed database is stopped during the backup.

        Args:
            file: The file to write, or a directory in which to write a dated file.
            keep: How many dated backups to keep (default: 14). If it is set, `file` is a directory.

        Returns:
            The backup's path.

        Raises:
            InputError: `keep` is invalid, or `file` exists and is not a backup of this shop.
            StateError: The shop is on an external server, or is damaged.
        """
        from pkgraph.pipeline.backup.create import create_backup

        with self._database.serialize_writes():
            return create_backup(self._database, Path(file).expanduser(), keep)

    def restore(self, file: PathLike, *, force: bool = False) -> None:
        """Replace the home's contents with a backup. Data that was forgotten after the backup is erased again.

        Args:
            file: A backup, or a directory whose newest backup is used.
            force: Whether an existing shop may be replaced.

        Raises:
            InputError: `file` is not a valid backup.
            StateError: The home uses an external server, or has a shop and `force` is false.
        """
        from pkgraph.pipeline.backup.restore import restore_backup

        with self._database.serialize_writes():
            restore_backup(self._database, Path(file).expanduser(), force)
