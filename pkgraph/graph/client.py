"""The client for one Neo4j database: queries, retries, locks and error translation."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import AuthError, ClientError, DriverError, Neo4jError

from pkgraph import cypher
from pkgraph.errors import BusyError, ConstraintError, DatabaseError, InputError, get_first_line
from pkgraph.graph import locks
from pkgraph.graph.driver.config import ConnectionConfig, create_driver
from pkgraph.graph.driver.values import convert_to_native

__all__ = ["LIST_LOCK_NAME", "LOCK_TIMEOUT_SECONDS", "ConnectionConfig", "GraphClient", "Rows", "Statement"]

Statement = tuple[str, dict[str, Any]]
Rows = list[dict[str, Any]]
Result = TypeVar("Result")

WRITER_TIMEOUT_SECONDS = 0.5
LOCK_TIMEOUT_SECONDS = 600.0
CONSISTENT_READ_TIMEOUT_SECONDS = 60.0
LIST_LOCK_NAME = "lists"
BLOCKED_MESSAGE = "Another transaction, such as one in Neo4j Browser, holds a lock that this command needs"
# After one of these errors, such as on a full disk, Neo4j rejects all writes until it is restarted.
FATAL_ERROR_CODES = ("TransactionCommitFailed", "TransactionStartFailed", "TransactionLogError", "DatabaseUnavailable")


class GraphClient:
    """A thread-safe client. A lock belongs to the thread that acquired it.

    Every method raises `DatabaseError` if Neo4j fails or is unreachable, and `BusyError` if a lock wait times out.

    Args:
        config: The database to connect to.
        on_fatal_error: Called when the database needs a restart. Returns the error message for the user.
        recovery_advice: Appended to the message of an internal Neo4j error.

    Attributes:
        is_disconnected: Whether the connection was lost, so that the client must be replaced.
    """

    def __init__(
        self, config: ConnectionConfig, on_fatal_error: Callable[[], str] | None = None, recovery_advice: str = ""
    ) -> None:
        self.config = config
        self.is_disconnected = False
        self._on_fatal_error = on_fatal_error
        self._recovery_advice = recovery_advice
        self._thread_state = threading.local()
        self._driver = create_driver(config)
        # On a cluster, bookmarks let each session read the writes of earlier ones. A single server needs none, and
        # would wait indefinitely for the bookmarks of a database that a restore has replaced.
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager() if config.uri.startswith("neo4j") else None
        try:
            with self._translate_errors():
                self._driver.verify_connectivity()
        except DatabaseError:
            self.close()
            raise

    def close(self) -> None:
        """Close all connections."""
        self._driver.close()

    def execute_read(self, query: str, **parameters: Any) -> Rows:
        """Run the read-only `query` with `parameters`, and return its rows."""
        return self._execute_statements([(query, parameters)], neo4j.READ_ACCESS)

    def execute_write(self, query: str, **parameters: Any) -> Rows:
        """Run `query` with `parameters` in its own write transaction, and return its rows."""
        return self.execute_transaction([(query, parameters)])

    def execute_transaction(self, statements: Sequence[Statement]) -> Rows:
        """Run `statements` in one write transaction, which may be retried, and return the last one's rows."""
        return self._execute_statements(statements, neo4j.WRITE_ACCESS)

    def stream_rows(self, query: str) -> Iterator[dict[str, Any]]:
        """Yield the rows of the read-only `query` without loading all of them into memory."""
        with self._translate_errors(), self._open_session(default_access_mode=neo4j.READ_ACCESS) as session:
            yield from map(dict, session.run(query))

    def execute_user_query(self, query: str, parameters: dict[str, Any], can_write: bool) -> tuple[list[str], Rows]:
        """Run a user's Cypher query, without retries.

        Args:
            query: The Cypher text.
            parameters: The query's parameters.
            can_write: Whether the query may modify the graph.

        Returns:
            The column names, and the rows as built-in Python values.

        Raises:
            InputError: The query is invalid, or writes although `can_write` is false.
        """
        access_mode = neo4j.WRITE_ACCESS if can_write else neo4j.READ_ACCESS
        with self._translate_errors(), self._open_session(default_access_mode=access_mode) as session:
            try:
                with self._limit_lock_wait() as metadata:
                    result = session.run(neo4j.Query(query, metadata), parameters)
                    return list(result.keys()), [convert_to_native(dict(record)) for record in result]
            except ClientError as error:
                if "AccessMode" in (error.code or "") or "read access mode" in (error.message or "").lower():
                    raise InputError("This query writes. Add --write to allow that.") from error
                raise InputError(f"Neo4j refused the query: {error.message}") from error

    def sync_with_leader(self) -> None:
        """On a cluster, fetch the leader's bookmark, so that later reads include the commits of every process."""
        if self._bookmarks is not None:
            self.read_last_commit()

    def read_last_commit(self) -> frozenset[str]:
        """Return the bookmarks of the last transaction that the leader has committed."""
        with self._translate_errors(), self._open_session() as session:
            session.execute_write(lambda transaction: transaction.run("RETURN 1").consume())
            return session.last_bookmarks().raw_values

    @contextmanager
    def hold_writer_lock(self) -> Iterator[None]:
        """Hold the graph's exclusive writer lock for the block.

        The lock is an open transaction, so it spans homes and machines, and Neo4j releases it if the process dies.

        Raises:
            BusyError: Another command holds the lock for longer than WRITER_TIMEOUT_SECONDS.
        """
        with self._hold_lock("writer", WRITER_TIMEOUT_SECONDS, "Another pkgraph command is writing to this graph"):
            self._wait_for_list_commit()
            self.sync_with_leader()
            yield

    @contextmanager
    def hold_publisher_lock(self) -> Iterator[None]:
        """Wait for the lock on publishing lists, and hold it for the block.

        It is separate from the writer lock, so that changed rules can be applied while a model is being trained.
        """
        with self._hold_lock("publisher", LOCK_TIMEOUT_SECONDS, "Another pkgraph command is publishing lists"):
            self._wait_for_list_commit()
            self.sync_with_leader()
            yield

    def read_consistent_lists(self, read_lists: Callable[[], Result]) -> Result:
        """Repeat a read until its result contains no partly replaced list. Neo4j has no snapshot isolation.

        No lock is held during a read. A result is accepted if no list was written meanwhile, or if it equals the
        previous result: a list is replaced in one commit, which ends between the two reads.

        Args:
            read_lists: The read, which may be called several times.

        Returns:
            The first consistent result of `read_lists`.

        Raises:
            BusyError: No result was consistent within CONSISTENT_READ_TIMEOUT_SECONDS.
        """
        deadline = time.monotonic() + CONSISTENT_READ_TIMEOUT_SECONDS
        version_query = cypher.load_query("read/locks/list_version")
        previous_repr = None
        while True:
            (version,) = self.execute_read(version_query)
            result = read_lists()
            if not version["writing"] and [version] == self.execute_read(version_query):
                return result
            result_repr = repr(result)
            if result_repr == previous_repr:
                return result
            if previous_repr and time.monotonic() > deadline:
                raise BusyError(
                    "Another pkgraph command keeps changing the lists of this query. Try again when it ends."
                )
            previous_repr = result_repr
            self._wait_for_list_commit()

    @property
    def _held_locks(self) -> dict[str, locks.HeldLock]:
        held_locks: dict[str, locks.HeldLock] = vars(self._thread_state)
        return held_locks

    def _execute_statements(self, statements: Sequence[Statement], access_mode: str) -> Rows:
        is_write = access_mode == neo4j.WRITE_ACCESS

        def run_statements(transaction: neo4j.Transaction | neo4j.ManagedTransaction) -> Rows:
            results = [[dict(record) for record in transaction.run(*statement)] for statement in statements]
            if is_write:
                self._check_locks()
            return results[-1]

        with self._translate_errors():
            # The first attempt bypasses the driver's retries, which are useless if the locks were lost with the server.
            try:
                with self._open_session(default_access_mode=access_mode) as session:
                    if not is_write:  # auto-commit takes one round trip instead of three
                        return [dict(record) for record in session.run(*statements[0])]
                    with self._limit_lock_wait() as metadata:
                        transaction = session.begin_transaction(metadata)
                        rows = run_statements(transaction)
                        transaction.commit()
                    return rows
            except (DriverError, Neo4jError) as error:
                if not error.is_retryable():  # such as a commit whose response was lost
                    raise
            self._check_locks()
            with self._open_session() as session, self._limit_lock_wait() as metadata:
                execute_with_retries = session.execute_write if is_write else session.execute_read
                return execute_with_retries(neo4j.unit_of_work(metadata)(run_statements))

    def _check_locks(self) -> None:
        """Raise if a lock was lost with its connection, since another command may then hold it."""
        with self._translate_errors():
            for lock in self._held_locks.values():
                lock.ping_server()

    def _wait_for_list_commit(self) -> None:
        """Wait for a running commit of lists, which can outlast the locks of a killed command."""
        with self._hold_lock(LIST_LOCK_NAME, LOCK_TIMEOUT_SECONDS, "Another pkgraph command is committing lists"):
            pass

    @contextmanager
    def _hold_lock(self, name: str, timeout: float, busy_message: str) -> Iterator[None]:
        """Hold the lock `name` in an open transaction. The lock is reentrant within a thread."""
        if name in self._held_locks:
            yield
            return
        with self._translate_errors(), self._open_session() as session:  # closing the session rolls back
            with locks.limit_lock_wait(self._run_on_leader, timeout, busy_message) as metadata:
                transaction = session.begin_transaction(metadata, timeout=0)  # 0 disables the server's default timeout
                transaction.run(cypher.load_query("write/locks/acquire"), name=name).consume()
            lock = locks.HeldLock(transaction)
            self._held_locks[name] = lock
            try:
                with locks.repeat_in_background(lock.ping_server, locks.KEEP_ALIVE_SECONDS):
                    yield
            finally:
                del self._held_locks[name]
                lock.stop_pinging()

    def _limit_lock_wait(self) -> AbstractContextManager[dict[str, str]]:
        return locks.limit_lock_wait(self._run_on_leader, LOCK_TIMEOUT_SECONDS, BLOCKED_MESSAGE)

    def _run_on_leader(self, query: str, parameters: dict[str, Any]) -> Rows:
        with self._open_session() as session:
            return [dict(record) for record in session.run(query, parameters)]

    @contextmanager
    def _open_session(self, **options: Any) -> Iterator[neo4j.Session]:
        driver = self._driver
        session = driver.session(database=self.config.database, bookmark_manager=self._bookmarks, **options)
        try:
            yield session
        except KeyboardInterrupt:
            # Closing the session would wait for its query. Neo4j terminates a query whose connection is closed.
            self._driver = create_driver(self.config)
            driver.close()
            raise
        finally:
            if driver is self._driver:
                with suppress(DriverError, Neo4jError):  # a rollback fails only if the transaction has ended
                    session.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert the driver's exceptions to `DatabaseError`."""
        try:
            yield
        except AuthError as error:
            raise DatabaseError(f"Neo4j at {self.config} refused the user name or the password.") from error
        except Neo4jError as error:
            message = f"Neo4j failed: {get_first_line(error.message or error)}"
            if isinstance(error, neo4j.exceptions.ConstraintError):
                raise ConstraintError(message) from error
            if (error.code or "").endswith(FATAL_ERROR_CODES):
                self.is_disconnected = True
                if self._on_fatal_error:
                    message = self._on_fatal_error()
            elif isinstance(error, neo4j.exceptions.DatabaseError):
                message = f"{message} {self._recovery_advice}".strip()
            raise DatabaseError(message) from error
        except DriverError as error:
            self.is_disconnected = True
            raise DatabaseError(f"No answer from Neo4j at {self.config}: {get_first_line(error)}") from error
