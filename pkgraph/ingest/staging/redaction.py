"""Removal of personal data from each batch of events before it reaches DuckDB, which may spill it to disk."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pkgraph.data.arrow import MISSING_VALUES
from pkgraph.ingest.id_hashing import FLOAT_ID_PATTERN, IdHasher
from pkgraph.loaders.cells import is_false_value
from pkgraph.loaders.vocabulary import find_meaning
from pkgraph.personal_data import EMAIL_SQL_PATTERN, has_personal_data
from pkgraph.text import normalize_unicode

REDACTED = "\x1d"  # replaces a cell that identified a person
CACHE_SIZE = 2**20  # distinct texts of each column

# A session id stays readable only if it has the form of an order number or of a hash. Any other may name a person.
_ORDER_NUMBER_PATTERN = r"((?i:order|inv)[ _-]?)?#?([A-Z]{0,6}|[a-z]{1,2})[_/-]?\d[\d_/-]*([A-Z]{1,3})?|[0-9a-f]{32}"
_PHONE_NUMBER_PATTERN = r"\d{10}|1\d{10}|0[1-9]\d{7,9}|00[1-9]\d{8,12}|(\d{3}-){2}\d{4}|0[1-9]\d{0,3}[/-][\d-]{6,11}"
# An integer with thousands separators. With points or spaces, over 8 digits may be a phone number or an IP address.
_GROUPED_INTEGER_PATTERN = (
    r"[1-9]\d{0,2}([,'\x{2019}]\d{3})+(\.00?)?|[1-9](\d{0,2}|\d?[.\p{Zs}]\d{3})[.\p{Zs}]\d{3}(,00?)?"
)
_MIN_IDENTIFYING_LENGTH = 7  # a shorter number can equal its row's customer id by chance
_MAX_ANONYMOUS_ID_LENGTH = 24  # of a placeholder such as "guest"


class Redactor:
    """Hashes the ids of one input, and removes the text that holds contact details.

    Args:
        hasher: Hashes the customer and session ids.
    """

    def __init__(self, hasher: IdHasher) -> None:
        self._hasher = hasher
        add_cache = lru_cache(CACHE_SIZE)
        hash_customer = add_cache(self._hash_customer)
        redact_name = add_cache(lambda text: None if has_personal_data(text) else normalize_unicode(text))
        self._redactors_by_column: dict[str, Callable[[str], str | None]] = {
            "customer_id": hash_customer,
            "visitor_id": hash_customer,
            "query": add_cache(lambda text: REDACTED if has_personal_data(text) else normalize_unicode(text)),
            "product_name": redact_name,
            "title": redact_name,
            "alternate_key": lambda text: None if "@" in text else text,
            "promotion": add_cache(_redact_promotion),
        }

    def redact_batch(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Return `cells`, a mapping of column names to Arrow arrays of trimmed text, without personal data."""
        redacted_cells = {
            name: _map_distinct_texts(cells[name], redact_text)
            for name, redact_text in self._redactors_by_column.items()
            if name in cells
        }
        for name in cells.keys() & {"session_id", "order_id"}:
            redacted_cells[name] = hash_session_ids(cells[name], self._hasher, cells.get("customer_id"))
        if pc.any(pc.match_substring(cells["product_id"], "@")).as_py():  # much faster than the pattern
            is_email = pc.match_substring_regex(cells["product_id"], EMAIL_SQL_PATTERN)
            redacted_cells["product_id"] = pc.if_else(is_email, REDACTED, cells["product_id"])
        return cells | redacted_cells

    def _hash_customer(self, text: str) -> str | None:
        is_placeholder = len(text) <= _MAX_ANONYMOUS_ID_LENGTH and find_meaning("customer", text)
        return None if text.lower() in MISSING_VALUES or is_placeholder else self._hasher.hash_id(text)


def hash_session_ids(ids: Any, hasher: IdHasher, customer_ids: Any = None) -> Any:
    """Return session ids without a spreadsheet's ".0" or digit grouping, and hashed unless they are order numbers.

    Args:
        ids: An Arrow array of session or order ids.
        hasher: Hashes the ids.
        customer_ids: The customer id of each row. A session id that equals it is hashed, whatever its form.
    """
    encoded_ids = pa.chunked_array([ids] if isinstance(ids, pa.Array) else ids).combine_chunks().dictionary_encode()
    distinct_ids = pc.replace_substring_regex(
        _remove_thousands_separators(encoded_ids.dictionary), FLOAT_ID_PATTERN, r"\1"
    )
    is_order_number = pc.and_not(
        _match_full_text(distinct_ids, _ORDER_NUMBER_PATTERN), _match_full_text(distinct_ids, _PHONE_NUMBER_PATTERN)
    )
    is_missing = pc.is_in(pc.utf8_lower(distinct_ids), pa.array([*MISSING_VALUES, ""]))
    is_readable = pc.or_(is_order_number, is_missing)
    if customer_ids is not None and len(identifying_ids := _select_identifying_ids(ids, customer_ids)):
        is_readable = pc.and_not(is_readable, pc.is_in(encoded_ids.dictionary, identifying_ids))
    should_hash = pc.invert(is_readable)
    # An order file and an analytics export may spell one order with and without its "#".
    hashes = [hasher.hash_id(text.lstrip("#")) for text in distinct_ids.filter(should_hash).to_pylist()]
    replaced_ids = pc.replace_with_mask(distinct_ids, should_hash, pa.array(hashes, distinct_ids.type))
    return replaced_ids.take(encoded_ids.indices)


def _remove_thousands_separators(ids: pa.Array) -> pa.Array:
    """Return `ids` with each grouped integer, such as "536,365", as its digits."""
    is_grouped = _match_full_text(ids, _GROUPED_INTEGER_PATTERN)
    digits = pc.replace_substring_regex(ids.filter(is_grouped), r"\D(\d{3})", r"\1")
    return pc.replace_with_mask(ids, is_grouped, digits)


def _select_identifying_ids(ids: Any, customer_ids: Any) -> Any:
    """Return the session ids that equal their row's customer id, other than by chance."""
    matching_ids = ids.filter(pc.fill_null(pc.equal(ids, customer_ids), False))
    min_length = _MIN_IDENTIFYING_LENGTH if len(matching_ids) <= len(ids) / 2 else 1
    return matching_ids.filter(pc.greater_equal(pc.utf8_length(matching_ids), min_length))


def _map_distinct_texts(texts: Any, convert_text: Callable[[str], str | None]) -> Any:
    """Apply `convert_text` once to each distinct text that is not blank."""
    distinct_texts = pc.unique(texts)
    results = pa.array([convert_text(text) if text else None for text in distinct_texts.to_pylist()], pa.string())
    return results.take(pc.index_in(texts, distinct_texts))


def _match_full_text(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^({pattern})$")


def _redact_promotion(text: str) -> str | None:
    """Return only the kind of a promotion, because a discount code can contain a name."""
    if text.lower() in MISSING_VALUES or is_false_value(text):
        return None
    return text if text in ("discount", "reduced") else "promotion"
