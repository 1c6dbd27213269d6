"""The state of the graph and the home that `search` and `recommend` depend on."""

import json
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path

from pkgraph import cypher
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.ranking.rules import RULES_FILE_NAME

SERVING_FORMAT = 3  # increment it when the meaning of a stored array changes


@dataclass(frozen=True)
class ServingState:
    """The versions of everything that a response depends on. The graph's fields are None before the first load.

    Attributes:
        model_file: The model file's inode, size and modification time, or None if it does not exist.
        rules_file: The same for the rules file.
        day: Today's date, which selects the active rules.
        shop_id: The id on the shop record.
        key_fingerprint: The fingerprint of the key that hashes customer ids.
        rules_text: The graph's copy of the rules.
        override_text: The content of types.toml that the last run applied.
        next_price_change: The time at which the next sale starts or ends.
        is_price_change_due: Whether that time has passed.
        data_version: Changes with every load except one that changes only stock.
        load_version: Changes with every load.
    """

    model_file: tuple[int, ...] | None
    rules_file: tuple[int, ...] | None
    day: date
    shop_id: str | None = None
    key_fingerprint: str | None = None
    rules_text: str | None = None
    override_text: str | None = None
    next_price_change: int | None = None
    is_price_change_due: bool | None = None
    data_version: str | None = None
    load_version: str | None = None

    @property
    def cache_key(self) -> str:
        """The key of the serving arrays. Stock and rules are not part of it."""
        code_versions = [SERVING_FORMAT, version("pkgraph")]
        data_versions = [self.shop_id, self.data_version, self.key_fingerprint, self.next_price_change]
        return json.dumps([*code_versions, *data_versions, self.model_file, self.override_text])


def read_serving_state(database: Database) -> ServingState:
    """Return the current state of `database` and its home, with one query."""
    graph = database.connect()
    graph.sync_with_leader()
    records = graph.execute_read(cypher.load_query("read/serving/state"))
    return ServingState(
        model_file=_get_file_version(database.home.model_path),
        rules_file=_get_file_version(database.home.path / RULES_FILE_NAME),
        day=date.today(),
        **(records[0] if records else {}),
    )


def read_unavailable_ids(graph: GraphClient) -> list[str]:
    """Return the stock overlay: the ids of the products in `graph` that are out of stock or not on sale."""
    (record,) = graph.execute_read(cypher.load_query("read/serving/unavailable_products"))
    return list(record["ids"])


def _get_file_version(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
