"""Keyed hashing of customer ids, which are never stored in any other form."""

import hmac
import re
import secrets
from collections.abc import Callable

from pkgraph.errors import StateError

FLOAT_ID_PATTERN = r"^(\d+)[.,]00?$"  # an integer id that a spreadsheet saved as a float; group 1 is the id
HASH_BYTES = 16
KEY_BYTES = 32


def hash_customer_id(key: str, customer_id: str) -> str:
    """Return the truncated HMAC-SHA256 of `customer_id` under `key`, ignoring the case of an e-mail address."""
    text = customer_id.lower() if "@" in customer_id else customer_id
    return hmac.digest(key.encode(), text.encode(), "sha256")[:HASH_BYTES].hex()


def normalize_id(text: str) -> str:
    """Return a customer or order id without a spreadsheet's ".0" and without a phone number's separators."""
    if re.fullmatch(r"\+[\d ()./-]{7,24}", text):
        return "+" + re.sub(r"\D", "", text)
    return re.sub(FLOAT_ID_PATTERN, r"\1", text)


def compute_key_fingerprint(key: str) -> str:
    """Return a value that identifies `key` without revealing it."""
    return hash_customer_id(key, " fingerprint")  # no customer id starts with a space


def verify_key(key: str | None, stored_fingerprint: str) -> str:
    """Return `key` after checking that it is the graph's hashing key.

    Args:
        key: The home's key, or None if it has none.
        stored_fingerprint: The fingerprint in the shop record.

    Raises:
        StateError: `key` is None or has another fingerprint.
    """
    if key is None or compute_key_fingerprint(key) != stored_fingerprint:
        raise StateError(
            "This graph's customer ids were hashed with another key, so the same customers would not match. "
            "Set PKGRAPH_KEY to that key, or put it back as customer.key in the home. It is in the home that first "
            "loaded customers, and in that home's backups."
        )
    return key


class IdHasher:
    """Hashes ids with one key, which is read when it is first needed.

    Args:
        read_key: Returns the stored key, or None to have a new one generated.

    Attributes:
        normalized_hashes: Maps the hash of each unnormalized id, which format 1 stored, to that of the normalized id.
    """

    def __init__(self, read_key: Callable[[], str | None]) -> None:
        self._read_key = read_key
        self._key: str | None = None
        self.normalized_hashes: dict[str, str] = {}

    @property
    def key(self) -> str:
        """The hashing key."""
        if self._key is None:
            self._key = self._read_key() or secrets.token_hex(KEY_BYTES)
        return self._key

    @property
    def is_used(self) -> bool:
        """Whether the key has been read or generated."""
        return self._key is not None

    def hash_id(self, text: str) -> str:
        """Return the hash of the normalized form of the id `text`."""
        normalized_id = normalize_id(text)
        digest = hash_customer_id(self.key, normalized_id)
        if normalized_id != text:
            self.normalized_hashes[hash_customer_id(self.key, text)] = digest
        return digest
