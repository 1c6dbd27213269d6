"""Parsers for the text of one cell. Each returns None for a missing value and raises ValueError for invalid text."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from unicodedata import normalize

import regex

from pkgraph.data.arrow import MISSING_VALUES
from pkgraph.loaders.formats.raw_table import normalize_header
from pkgraph.loaders.vocabulary import Vocabulary, find_meaning
from pkgraph.relations import RELATIONS
from pkgraph.text import is_oversized_category, parse_category_paths

MAX_NUMBER_LENGTH = 100  # characters
MAX_INTEGER = 2**53  # a double represents every integer up to this exactly
DECIMAL_MARKS = (".", ",")

_NUMBER_PATTERN = regex.compile(
    r"(?P<outer_sign>-?)(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}|(?i:s?fr|kr|rs)\.?+)?(?P<inner_sign>-?)"
    r"(?P<digits>[\d.,]+)(?P<exponent>[eE][-+]?\d+)?(?:\p{Sc}|[A-Za-z]{2,3}\.?|zł)?"
)
_GROUPED_DIGITS_PATTERNS = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(\{mark}\d{{2,3}})*\{mark}\d{{3}}") for mark in DECIMAL_MARKS
}
_RELATIONS_BY_HEADER = {normalize_header(name): name for name in RELATIONS}


def parse_relation(text: str) -> str:
    """Return the name of the relation in `text`, ignoring case and punctuation."""
    if (name := _RELATIONS_BY_HEADER.get(normalize_header(text))) is None:
        raise ValueError(text)
    return name


def parse_status(vocabulary: Vocabulary, kind: str, text: str) -> str | None:
    """Return the meaning of `text` in the section `kind` of `vocabulary`."""
    return None if text.lower() in MISSING_VALUES else vocabulary.get_meaning(kind, text)


def parse_boolean(text: str) -> bool | None:
    """Return the truth value of a word such as "yes" or "false"."""
    if text.lower() in MISSING_VALUES:
        return None
    if (meaning := find_meaning("boolean", text)) is None:
        raise ValueError(text)
    return meaning == "yes"


def split_list(separators: str, text: str) -> list[str] | None:
    """Return the distinct non-blank items of `text`, split at each character in `separators`."""
    items = (item.strip() for item in re.split(f"[{separators}]", text))
    return list(dict.fromkeys(filter(None, items))) or None


def split_tags(text: str) -> list[str] | None:
    """Return the tags in `text`, split at "|" if it has one, and otherwise at commas and semicolons."""
    return split_list("|" if "|" in text else ",;", text)


def parse_in_stock(vocabulary: Vocabulary, text: str) -> bool | None:
    """Return whether `text` is a positive quantity, or a word that means in stock in `vocabulary`."""
    if text.lower() in MISSING_VALUES or text.lower() == "unknown":
        return None
    number_text = _normalize_number(text)
    if re.fullmatch(r"-?\d[\d.,]*", number_text):
        return not number_text.startswith("-") and bool(number_text.strip("0.,"))
    return vocabulary.get_meaning("in_stock", text) == "in-stock"


def parse_category(text: str) -> str | None:
    """Return the normalized category paths in `text`, joined by "|"."""
    paths = parse_category_paths(text)
    if any(map(is_oversized_category, paths)):
        raise ValueError(text)
    return "|".join(paths) or None


def parse_number(text: str, decimal_mark: str) -> float | None:
    """Return the value of a number with any grouping and currency, such as "1.234,50 €" or "USD 12".

    Args:
        text: The cell.
        decimal_mark: "." or ",".

    Raises:
        ValueError: `text` is not a finite number under `decimal_mark`.
    """
    if text.lower() in MISSING_VALUES:
        return None
    if not (match := _NUMBER_PATTERN.fullmatch(_normalize_number(text))):
        raise ValueError(text)
    group_mark = "," if decimal_mark == "." else "."
    integer_part, _, fraction = match["digits"].partition(decimal_mark)
    if group_mark in integer_part and not _GROUPED_DIGITS_PATTERNS[group_mark].fullmatch(integer_part):
        raise ValueError(text)
    sign = match["outer_sign"] or match["inner_sign"]
    value = float(f"{sign}{integer_part.replace(group_mark, '')}.{fraction}{match['exponent'] or ''}")
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def parse_integer(text: str, decimal_mark: str) -> int | None:
    """Return the value of a number that `parse_number` accepts and that has no fraction."""
    if (value := parse_number(text, decimal_mark)) is None:
        return None
    if not value.is_integer() or abs(value) > MAX_INTEGER:
        raise ValueError(text)
    return int(value)


def parse_numbers(texts: Iterable[str], decimal_mark: str) -> dict[str, float | None]:
    """Return the value of each of `texts` that is a number under `decimal_mark`."""
    values = {}
    for text in texts:
        with suppress(ValueError):
            values[text] = parse_number(text, decimal_mark)
    return values


def _normalize_number(text: str) -> str:
    """Remove spaces and apostrophes, rewrite the accounting forms "(2)" and "2-" as "-2", and "2,-" as "2,00"."""
    if len(text) > MAX_NUMBER_LENGTH:
        raise ValueError(text)
    compact_text = re.sub(r"[\s'\u2019]", "", normalize("NFKC", text)).replace("\u2212", "-")
    compact_text = re.sub(r"(?<=\d[.,])[-\u2013\u2014]{1,2}(?!\d)", "00", compact_text)
    return re.sub(r"^\((.*\d.*)\)$|^(.*\d)-$", r"-\1\2", compact_text)
