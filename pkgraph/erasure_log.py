"""The home's log of erasures. A restore does not replace it, so an older backup cannot reintroduce erased data.

The file maps a shop id to its erasures, which contain only hashes and dates.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Literal

from pkgraph.home import Home, read_json, write_private_text

PENDING_SHOP_ID = ""  # the key for the erasures of a deleted shop, which the home's next shop inherits


@dataclass(frozen=True)
class Erasure:
    """One criterion for data that is excluded from the shop, from later loads and from restored backups.

    Attributes:
        kind: What `value` identifies.
        value: A customer's keyed hash, the MD5 digest of an order number, or an ISO cutoff date.
        time: The order's time or the cutoff, in microseconds since the epoch. None for a customer.
    """

    kind: Literal["customer", "order", "before"]
    value: str
    time: int | None = None


def serialize_erasures(erasures: Iterable[Erasure]) -> list[list[Any]]:
    """Return `erasures` as JSON rows of [kind, value, time], in a deterministic order."""
    return sorted((list(astuple(erasure)) for erasure in erasures), key=str)


def parse_erasures(rows: Iterable[Sequence[Any]]) -> set[Erasure]:
    """Return the erasures in rows of [kind, value, time]."""
    return {Erasure(*row) for row in rows}


def read_erasures(home: Home, shop_id: str | None) -> set[Erasure]:
    """Read one shop's erasures, including those inherited from a deleted shop.

    Args:
        home: The home that contains the log.
        shop_id: The shop, or None for only the inherited erasures.

    Returns:
        The erasures. The set is empty if the log does not exist.

    Raises:
        DamageError: The log is not a JSON object.
    """
    rows_by_shop = _read_log(home)
    return parse_erasures([*rows_by_shop.get(shop_id or PENDING_SHOP_ID, ()), *rows_by_shop.get(PENDING_SHOP_ID, ())])


def write_erasures(home: Home, shop_id: str | None, erasures: Iterable[Erasure]) -> None:
    """Replace one shop's erasures, and remove the inherited ones from the log.

    Args:
        home: The home that contains the log.
        shop_id: The shop, or None to store `erasures` for the home's next shop.
        erasures: All erasures of the shop.
    """
    shop_key = shop_id or PENDING_SHOP_ID
    old_log = _read_log(home)
    new_log = {key: rows for key, rows in old_log.items() if key not in (shop_key, PENDING_SHOP_ID)}
    if rows := serialize_erasures(erasures):
        new_log[shop_key] = rows
    if new_log != old_log:
        write_private_text(home.erasure_log_path, json.dumps(new_log))


def _read_log(home: Home) -> dict[str, list[list[Any]]]:
    return read_json(home.erasure_log_path, "Delete it: the next load writes it again from the database.")
