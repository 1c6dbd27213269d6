"""Timeouts and keep-alives for transactions that wait for, or hold, a lock in Neo4j."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import neo4j
from neo4j.exceptions import DriverError, Neo4jError

from pkgraph import cypher
from pkgraph.errors import BusyError
from pkgraph.progress import log_info

FAST_POLL_SECONDS = 0.25
LOG_DELAY_SECONDS = 2
KEEP_ALIVE_SECONDS = 30.0  # Aura and firewalls drop idle connections

QueryRunner = Callable[[str, dict[str, Any]], list[dict[str, Any]]]


@contextmanager
def repeat_in_background(action: Callable[[], None], interval: float) -> Iterator[None]:
    """Call a function periodically in a daemon thread while the block runs.

    Args:
        action: The function. Its driver errors are suppressed, since the block's own queries report a lost server.
        interval: The seconds between calls.
    """
    stop_event = threading.Event()

    def repeat_action() -> None:
        while not stop_event.wait(interval):
            with suppress(DriverError, Neo4jError):
                action()

    threading.Thread(target=repeat_action, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


@contextmanager
def limit_lock_wait(run_query: QueryRunner, timeout: float, busy_message: str) -> Iterator[dict[str, str]]:
    """Terminate a transaction once it has been blocked on a lock for `timeout` seconds.

    Neo4j's own timeout covers the entire transaction, so it would also terminate one that is only slow.

    Args:
        run_query: Runs a query in a separate session.
        timeout: The maximum lock wait, in seconds.
        busy_message: Describes the lock's holder in the log and in the error.

    Yields:
        The metadata with which to begin the monitored transaction.

    Raises:
        BusyError: The timeout expired.
    """
    token = uuid.uuid4().hex
    last_unblocked_time = time.monotonic()
    has_logged = False
    has_expired = False

    def check_transaction() -> None:
        nonlocal last_unblocked_time, has_logged, has_expired
        blocked_transactions = run_query(cypher.load_query("read/locks/blocked_transactions"), {"token": token})
        blocked_seconds = time.monotonic() - last_unblocked_time
        if not blocked_transactions:
            last_unblocked_time = time.monotonic()
        elif blocked_seconds >= timeout:
            has_expired = True
            run_query(cypher.load_query("write/locks/terminate_transaction"), {"id": blocked_transactions[0]["id"]})
        elif blocked_seconds >= LOG_DELAY_SECONDS and not has_logged:
            has_logged = True
            log_info(f"{busy_message}. Waiting up to {timeout:.0f} s.")

    poll_interval = FAST_POLL_SECONDS if timeout < LOG_DELAY_SECONDS else LOG_DELAY_SECONDS
    with repeat_in_background(check_transaction, poll_interval):
        try:
            yield {"pkgraph": token}
        except Neo4jError as error:
            if has_expired:
                raise BusyError(f"{busy_message}. Try again when it ends.") from error
            raise


class HeldLock:
    """An open transaction that holds a lock, shared by the owning thread and the keep-alive thread."""

    def __init__(self, transaction: neo4j.Transaction) -> None:
        self._transaction = transaction
        self._mutex = threading.Lock()
        self._is_released = False

    def ping_server(self) -> None:
        """Run a trivial query, which raises the driver's error if the connection, and so the lock, is lost."""
        with self._mutex:
            if not self._is_released:
                self._transaction.run("RETURN 1").consume()

    def stop_pinging(self) -> None:
        """Wait for a running ping and disable later ones, so that the transaction can be closed."""
        with self._mutex:
            self._is_released = True
