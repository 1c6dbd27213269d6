"""The binding of a home to its database: the managed server, or the one at NEO4J_URI. The binding is permanent."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from pkgraph import cypher, erasure_log
from pkgraph.errors import BusyError, DamageError, StateError
from pkgraph.graph import schema
from pkgraph.graph.client import LOCK_TIMEOUT_SECONDS, ConnectionConfig, GraphClient
from pkgraph.graph.managed.server import ManagedServer
from pkgraph.home import RESTORE_ADVICE, Home
from pkgraph.progress import log_info

MANAGED_DATABASE = "managed"


class Database:
    """A home's database, with one shared client that connects on first use.

    Args:
        home: The home.
        external_config: The external server, or None for the home's managed server.

    Attributes:
        server: The home's managed server.
        is_restoring: Whether this object is restoring the home, and so may use it while it is marked as restoring.
    """

    def __init__(self, home: Home, external_config: ConnectionConfig | None) -> None:
        self.home = home
        self.external_config = external_config
        self.server = ManagedServer(home.server_directory)
        self.is_restoring = False
        self._graph: GraphClient | None = None
        self._connection_mutex = threading.Lock()
        self._writer_mutex = threading.RLock()

    @property
    def name(self) -> str:
        """The external server's address, or "managed"."""
        return str(self.external_config or MANAGED_DATABASE)

    @property
    def exists(self) -> bool:
        """Whether there is a database to connect to. Raises `StateError` if the home cannot use it."""
        self._check_home_binding()
        return bool(self.external_config or self.home.exists)

    def connect(self) -> GraphClient:
        """Return the shared client, connecting and starting the managed server if necessary.

        Raises:
            StateError: The home does not exist, belongs to another database, or has lost its data directory.
            DatabaseError: Neo4j cannot be started or reached.
        """
        if (graph := self._graph) and not graph.is_disconnected:
            return graph
        if not self.exists:
            raise StateError(
                f"There is no shop in {self.home.path}. Start with `pkgraph load FILE...` or `pkgraph demo`, "
                "or set PKGRAPH_HOME."
            )
        self._check_data_directory()
        graph = GraphClient(self.external_config) if self.external_config else self.connect_managed()
        with self._connection_mutex:
            if self._graph and not self._graph.is_disconnected:  # another thread connected first
                graph.close()
                return self._graph
            if self._graph:
                self._graph.close()
            self._graph = graph
            return graph

    def connect_managed(self) -> GraphClient:
        """Start the managed server and return a new client for it, without checking the home's state."""
        access = self.server.start()
        return GraphClient(access.connection_config, self.server.kill_after_failure, self.server.recovery_advice)

    def close(self) -> None:
        """Close the shared client. The managed server keeps running."""
        with self._connection_mutex:
            if self._graph:
                self._graph.close()
                self._graph = None

    @contextmanager
    def serialize_writes(self) -> Iterator[None]:
        """Wait for the writes of this process's other threads, which the writer lock would otherwise reject.

        Raises:
            BusyError: Another thread writes for longer than LOCK_TIMEOUT_SECONDS.
        """
        if not self._writer_mutex.acquire(blocking=False):
            log_info(f"Another thread is writing to this shop. Waiting up to {LOCK_TIMEOUT_SECONDS:.0f} s.")
            if not self._writer_mutex.acquire(timeout=LOCK_TIMEOUT_SECONDS):
                raise BusyError("Another thread is writing to this shop. Try again when it ends.")
        try:
            yield
        finally:
            self._writer_mutex.release()

    def detach_if_deleted(self) -> None:
        """Remove the shop id from the home if the shop's graph was deleted. The next shop inherits its erasures."""
        shop_id = self.home.read_settings().shop_id
        if shop_id is None:
            return
        is_data_missing = not self.external_config and self.server.is_deleted
        if is_data_missing or not self.connect().execute_read(cypher.load_query("read/shop/record")):
            erasure_log.write_erasures(self.home, None, erasure_log.read_erasures(self.home, shop_id))
            self.home.update_settings(shop_id=None)
            log_info("The database holds no shop any more. The next load starts a new one.")

    def read_shop_record(self) -> schema.ShopRecord | None:
        """Read the graph's shop record, and check that it is the home's shop. The server's address may change.

        Returns:
            The record, or None if neither the graph nor the home has a shop.

        Raises:
            StateError: The graph contains another shop, or other nodes with pkgraph's labels.
            DamageError: The home has a shop id, but the graph has no shop record.
        """
        graph = self.connect()
        settings = self.home.read_settings()
        graph.sync_with_leader()
        try:
            record = schema.read_shop_record(graph)
        except StateError:
            # The conflicting node may be a shop record that a concurrent command has just created.
            record = schema.read_shop_record(graph)
        if record and settings.shop_id:
            is_same_shop = settings.shop_id == record.shop_id
        else:
            is_same_shop = settings.database in (None, self.name)
        if not is_same_shop:
            raise StateError(
                f"The home {self.home.path} belongs to the shop at {settings.database}, and {self.name} holds "
                "another. Set PKGRAPH_HOME to a new directory for that one."
            )
        if record is None and settings.shop_id:
            raise self._build_deleted_error(f"{self.external_config or self.server.data_directory} holds none")
        return record

    def require_loaded_graph(self) -> GraphClient:
        """Return the client of a graph that contains the home's shop.

        Raises:
            StateError: Nothing is loaded.
        """
        if self.read_shop_record() is None:
            raise StateError("Nothing is loaded yet. Start with `pkgraph load FILE...`.")
        return self.connect()

    def initialize_shop(self) -> GraphClient:
        """Create the home, the managed database and the shop record if they are missing, and return the client."""
        self._create_home_if_missing()
        record = self.read_shop_record() or schema.create_schema(self.connect())
        self.home.update_settings(database=self.name, shop_id=record.shop_id)
        return self.connect()

    @contextmanager
    def reserve_if_new(self) -> Iterator[bool]:
        """Create the home if it is missing, and hold the server lock if its managed database does not exist yet.

        Yields:
            Whether the managed database is new, in which case no other command can use it during the block.
        """
        self._create_home_if_missing()
        self._check_data_directory()
        if not self.external_config:
            with self.server.hold_lock():
                if self.server.is_new:
                    from pkgraph.graph.managed import jars

                    jars.ensure_jar_directory()  # fail before the training if the download fails
                    yield True
                    return
        yield False

    @contextmanager
    def import_initial_data(
        self, nodes: dict[schema.NodeType, pa.Table], edges: Iterable[tuple[schema.EdgeType, pa.Table]]
    ) -> Iterator[None]:
        """Create the managed database with Neo4j's offline import. It is discarded if the block raises.

        Args:
            nodes: The properties of each node type, as scalar columns.
            edges: For each edge type, rows of `source`, `target` and scalar properties.
        """
        from pkgraph.graph.managed import bulk_import

        self.close()
        try:
            with self.server.install_initial_data(lambda directory: bulk_import.import_tables(directory, nodes, edges)):
                self.home.update_settings(shop_id=schema.create_schema(self.connect()).shop_id)
                yield
        except BaseException:
            if self._graph:
                self._graph.is_disconnected = True
            raise

    def _create_home_if_missing(self) -> None:
        if not self.exists:
            self.home.update_settings(database=MANAGED_DATABASE)

    def _check_home_binding(self) -> None:
        """Raise if a restore is unfinished, or if the home uses the other kind of server."""
        settings = self.home.read_settings()
        if settings.is_restoring and not self.is_restoring:
            raise StateError(f"A restore into {self.home.path} has not finished. If it was interrupted, run it again.")
        bound_database = settings.database or self.name
        if bound_database == MANAGED_DATABASE and self.external_config:
            raise StateError(
                f"The home {self.home.path} has its own managed database, but NEO4J_URI names another. "
                "Unset NEO4J_URI, or set PKGRAPH_HOME to a new directory."
            )
        if bound_database != MANAGED_DATABASE and not self.external_config:
            raise StateError(
                f"The home {self.home.path} uses the server at {bound_database}. "
                "Set NEO4J_URI, NEO4J_USERNAME and NEO4J_PASSWORD, or set PKGRAPH_HOME to a new directory."
            )

    def _check_data_directory(self) -> None:
        """Raise if the managed data of the home's shop is missing, and clear the id of a rolled-back first load."""
        if self.external_config or self.home.read_settings().shop_id is None:
            return
        if self.server.is_deleted:
            raise self._build_deleted_error(f"{self.server.data_directory} does not exist")
        if self.server.is_new:
            with self.server.hold_lock():
                if self.server.is_new:  # the first load may have finished during the wait for the lock
                    self.home.update_settings(shop_id=None)

    def _build_deleted_error(self, cause: str) -> DamageError:
        advice = "Restore the server from its backup." if self.external_config else RESTORE_ADVICE
        return DamageError(
            f"The database of the home {self.home.path} is missing: home.json names a shop, but {cause}. {advice} "
            "With no backup, `pkgraph load --force FILE...` starts an empty shop."
        )
