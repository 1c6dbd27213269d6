"""The connection settings of a Neo4j database, and the driver that uses them."""

import os
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

import neo4j
from neo4j.exceptions import DriverError

from pkgraph.errors import InputError

CONNECTION_TIMEOUT_SECONDS = 15
MAX_RETRY_SECONDS = 15
LIVENESS_CHECK_SECONDS = 30  # a firewall may drop a connection that is idle during training


@dataclass(frozen=True)
class ConnectionConfig:
    """The URI and credentials of one database. `database` is None for the server's default database."""

    uri: str
    username: str
    password: str = field(repr=False)
    database: str | None = None

    def __str__(self) -> str:
        uri_parts = urlsplit(self.uri)
        server_address = f"{uri_parts.scheme}://{uri_parts.netloc}"
        return f"{server_address}/{self.database}" if self.database else server_address

    @classmethod
    def from_environment(cls) -> Self | None:
        """Read NEO4J_URI, NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE.

        Returns:
            The settings, or None if NEO4J_URI is not set.

        Raises:
            InputError: NEO4J_URI contains credentials.
        """
        uri = os.environ.get("NEO4J_URI")
        if not uri:
            return None
        if "@" in uri:
            raise InputError("NEO4J_URI must not contain a user or password. Set NEO4J_USERNAME and NEO4J_PASSWORD.")
        return cls(
            uri=uri,
            username=os.environ.get("NEO4J_USERNAME") or "neo4j",
            password=os.environ.get("NEO4J_PASSWORD", ""),
            database=os.environ.get("NEO4J_DATABASE") or None,
        )


def create_driver(config: ConnectionConfig) -> neo4j.Driver:
    """Return a driver for `config`, with telemetry and notifications disabled. It connects on first use.

    Raises:
        InputError: `config.uri` is not a valid Neo4j URI.
    """
    try:
        return neo4j.GraphDatabase.driver(
            config.uri,
            auth=(config.username, config.password),
            telemetry_disabled=True,
            notifications_min_severity="OFF",
            connection_timeout=CONNECTION_TIMEOUT_SECONDS,
            max_transaction_retry_time=MAX_RETRY_SECONDS,
            liveness_check_timeout=LIVENESS_CHECK_SECONDS,
        )
    except (DriverError, ValueError) as error:
        raise InputError("NEO4J_URI is not an address such as bolt://localhost:7687.") from error
