"""Checks of whether a column's values fit the role that its title suggests."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from math import isclose
from unicodedata import normalize

from pkgraph.loaders.vocabulary import find_meaning

CHECKED_VALUE_COUNT = 300
MAX_NAMES_PER_ID = 1.5  # on average; shops rename some products

_NUMERIC_DATE_PATTERN = re.compile(
    r"\d{1,4}[./年-]\d{1,2}[./月-]\d{1,4}"
    r"|^([3-5]\d{4}|(19|20)\d{6}(t?\d{4,6}z?)?|1\d{9}(\d{3}){0,3})([.,]\d+)?$",
    re.IGNORECASE,
)
_NUMBER_PATTERN = re.compile(r"[^\d:/]{0,5}\d[\d.,'\u2019\s]*(e[-+]?\d+)?[^\d:/]{0,5}", re.IGNORECASE)
_NON_ID_PATTERN = re.compile(r"\W?\d+[.,](?!00)\d\d|\d{4}-\d\d-\d\d([ T].*)?|true|false|yes|no", re.IGNORECASE)
_SALUTATION_PATTERN = re.compile(r"(mr|mrs|ms|miss|mx|dr|herr|frau|m|mme|mlle|sr|sra|sig|dhr|mevr)\.?", re.IGNORECASE)


def _is_date(cell: str) -> bool:
    """Return whether `cell` has the form of a numeric date, or has a month name and a two-digit number."""
    if _NUMERIC_DATE_PATTERN.search(cell):
        return True
    words = re.findall(r"\b[^\W\d_]+\b", normalize("NFC", cell))
    return bool(re.search(r"\d\d", cell)) and any(find_meaning("month", word) for word in words)


_CELL_CHECKS: dict[str, Callable[[str], object]] = {
    "id": lambda cell: not _NON_ID_PATTERN.fullmatch(cell),
    "text": lambda cell: re.search(r"[^\W\d_]", cell) and not _SALUTATION_PATTERN.fullmatch(cell),
    "name": lambda cell: re.search(r"[^\W\d_]{3}", cell) and (" " in cell or cell.isalpha()),
    "code": re.compile(r"[\w#/-]*\d[\w/-]*").fullmatch,
    "number": _NUMBER_PATTERN.fullmatch,
    "date": _is_date,
    "time": re.compile(r"\d{1,2}:\d\d").match,
    "url": re.compile(r"https?://|/").match,
    "boolean": lambda cell: find_meaning("boolean", cell),
    "flag": lambda cell: find_meaning("boolean", cell) or _is_date(cell),
}


def passes_check(check_name: str | None, values: list[str]) -> bool:
    """Return whether at least half of `values` pass the check `check_name`. No values, or no check, pass."""
    if check_name == "row_type":  # it must tell variants from products
        meanings = {find_meaning("row_type", value) for value in set(values)}
        return {"product", "variant"} <= meanings and None not in meanings
    if check_name is None:
        return True
    checked_values = values[:: len(values) // CHECKED_VALUE_COUNT + 1]
    passed_count = sum(bool(_CELL_CHECKS[check_name](value[:200])) for value in checked_values)
    return 2 * passed_count >= len(checked_values)


def is_one_to_one(pairs: Iterable[tuple[str, ...]]) -> bool:
    """Return whether the two columns of `pairs` divide the rows into the same groups."""
    distinct_pairs = set(pairs)
    return all(len({pair[side] for pair in distinct_pairs}) == len(distinct_pairs) for side in (0, 1))


def agrees_with_names(rows: list[tuple[str, ...]]) -> bool:
    """Return whether the ids in `rows` of (id, name) repeat where the names do, and mostly have one name each."""
    ids, names = {key for key, _ in rows}, {name for _, name in rows}
    is_row_counter = len(ids) == len(rows) > len(names)
    return not is_row_counter and len(set(rows)) < MAX_NAMES_PER_ID * max(len(ids), 1)


def varies_with_product(rows: Iterable[tuple[str, ...]]) -> bool | None:
    """Return whether a column describes the product of a line rather than its order, as a customer's name does.

    Args:
        rows: The order, the product and the column's value of each line.

    Returns:
        Whether the value varies in most orders of several products, or None if there is no such order.
    """
    lines_by_order: dict[str, dict[str, str]] = defaultdict(dict)
    for order, product, value in rows:
        lines_by_order[order][product] = value
    results = [len(set(lines.values())) > 1 for lines in lines_by_order.values() if len(lines) > 1]
    return 2 * sum(results) >= len(results) if results else None


def scales_with_quantity(rows: Iterable[tuple[str, ...]]) -> bool:
    """Return whether an amount is a line's total rather than a unit price or an order's total.

    Args:
        rows: The product, the quantity and the amount of each line.

    Returns:
        Whether the amount is proportional to the quantity in most cases where a product's quantity changes.
    """
    last_lines: dict[str, tuple[float, float]] = {}
    results = []
    for product, quantity_text, amount_text in rows:
        quantity, amount = _estimate_number(quantity_text), _estimate_number(amount_text)
        if quantity and amount:
            last_quantity, last_amount = last_lines.get(product, (quantity, amount))
            if last_quantity != quantity:
                results.append(isclose(amount / quantity, last_amount / last_quantity, rel_tol=0.02))
            last_lines[product] = quantity, amount
    return 2 * sum(results) > len(results)


def is_discounted(rows: Iterable[tuple[str, ...]]) -> bool:
    """Return whether the second amount in `rows` is the first after discounts. Tax would change most rows."""
    differences = [(_estimate_number(first) or 0) - (_estimate_number(second) or 0) for first, second in rows]
    return any(differences) and min(differences) == 0 and 2 * differences.count(0) >= len(differences)


def _estimate_number(text: str) -> float | None:
    """Return the magnitude of the first number in `text`, taking its first point or comma as the decimal mark."""
    match = re.search(r"\d+([.,]\d+)?", text)
    return float(match[0].replace(",", ".")) if match else None
