"""The ports and password of a managed server."""

import socket
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import psutil

from pkgraph.graph.driver.config import ConnectionConfig
from pkgraph.graph.managed import jvm

HOST = "127.0.0.1"
USERNAME = "neo4j"
DATABASE_NAME = "neo4j"
ANY_PORT = 0
START_TIMEOUT_SECONDS = 300  # recovery after a crash replays the transaction log


@dataclass(frozen=True)
class ServerAccess:
    """The contents of access.json: the Bolt port, the HTTP port and the password."""

    bolt: int
    http: int
    password: str = field(repr=False)

    @property
    def uri(self) -> str:
        """The server's Bolt URI."""
        return f"bolt://{HOST}:{self.bolt}"

    @property
    def browser_url(self) -> str:
        """The URL of Neo4j Browser."""
        return f"http://{HOST}:{self.http}/browser/"

    @property
    def connection_config(self) -> ConnectionConfig:
        """The settings with which a client connects to the server."""
        return ConnectionConfig(self.uri, USERNAME, self.password, DATABASE_NAME)


def wait_until_ready(process: psutil.Process, access: ServerAccess) -> bool:
    """Wait for the HTTP port in `access`, which Neo4j opens last.

    Returns:
        True once the port accepts a connection. False if `process` exits or START_TIMEOUT_SECONDS pass first.
    """
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while jvm.is_alive(process) and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((HOST, access.http), timeout=1):
            return True
        time.sleep(jvm.POLL_SECONDS)
    return False


def find_free_ports(preferred_ports: list[int]) -> list[int]:
    """Return `preferred_ports`, with each occupied one replaced. Stable ports keep saved connections valid."""
    ports = []
    with ExitStack() as open_listeners:
        for port in preferred_ports:
            try:
                listener = socket.create_server((HOST, port))
            except OSError:
                listener = socket.create_server((HOST, ANY_PORT))
            open_listeners.enter_context(listener)
            ports.append(listener.getsockname()[1])
    return ports
