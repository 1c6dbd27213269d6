"""Parse the price limit of a search query, such as "under $30"."""

import math
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import regex

from pkgraph.text import normalize_unicode

_THOUSANDS_PATTERN = regex.compile(r"[.,](?=\d{3})")


@dataclass(frozen=True)
class SearchQuery:
    """A query as typed, without the phrase of its price limit. Both bounds are inclusive."""

    text: str
    min_price: float = -math.inf
    max_price: float = math.inf

    @property
    def has_price_limit(self) -> bool:
        """Whether the query bounds the price."""
        return math.isfinite(self.min_price) or math.isfinite(self.max_price)

    def find_excluded_products(self, prices: np.ndarray) -> np.ndarray:
        """Return the indices of the `prices` outside the limit. An unknown price is outside, unless all are unknown."""
        if not self.has_price_limit or np.isnan(prices).all():
            return np.zeros(0, np.int64)
        return np.flatnonzero(~((prices >= self.min_price) & (prices <= self.max_price)))


def parse_search_query(query: str, titles: pd.Series) -> SearchQuery:
    """Separate the price limits of a query from its text.

    An amount without a currency is a price only at the end of the query, and if no title has the phrase. So
    "under 2 kg" and a team called "Under 21" remain text.

    Args:
        query: What the shopper typed.
        titles: The titles of the catalog.

    Returns:
        The parsed query.
    """
    if not any(map(str.isdigit, query)):
        return SearchQuery(query)
    text = normalize_unicode(" ".join(query.split()))
    min_price, max_price = -math.inf, math.inf
    for match in reversed(list(_compile_limit_pattern().finditer(text))):
        is_strict = bool(match["strict"])
        if not match["currency"]:
            is_price = (is_strict or match["range"]) and not text[match.end() :].strip()
            if not is_price or titles.str.contains(match[0], case=False, regex=False).any():
                continue
        if match["low"]:
            amount = _parse_amount(match["low"])
            min_price = math.nextafter(amount, math.inf) if is_strict else amount
        if match["high"]:
            amount = _parse_amount(match["high"])
            max_price = math.nextafter(amount, -math.inf) if is_strict else amount
        text = f"{text[: match.start()]} {text[match.end() :]}"
    return SearchQuery(text.strip(), min_price, max_price)


def _parse_amount(amount: str) -> float:
    return float(_THOUSANDS_PATTERN.sub("", amount).replace(",", "."))


@cache
def _compile_limit_pattern() -> regex.Pattern[str]:
    phrases = tomllib.loads(files(__package__).joinpath("price_limits.toml").read_text("utf-8"))
    currency = r"(?P<currency>\L<currencies>)"
    low, high = (
        rf"(?:{currency} ?)?(?P<{bound}>(?>\d+(?:[.,]\d{{3}})*(?:[.,]\d\d?)?))(?: ?{currency})?"
        for bound in ("low", "high")
    )
    alternatives = [
        rf"(?:(?P<range>\L<range_start>) )?{low} ?\L<range_separator> ?{high}",
        rf"(?:\L<at_most>|(?P<strict>\L<below>)) ?{high}",
        rf"(?:\L<at_least>|(?P<strict>\L<above>)) ?{low}",
        rf"{high} \L<or_less>",
    ]
    return regex.compile(rf"(?<!\S)(?:\L<prepositions> )?(?:{'|'.join(alternatives)})(?!\w)", regex.I, **phrases)
