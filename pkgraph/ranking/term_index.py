"""Lookup of products by the terms of an attribute that has several for a product: tags, title words or kept cells."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from pkgraph.data.kept_columns import NUMBER_PATTERN
from pkgraph.ingest.key_resolver import normalize_name


def normalize_term(text: str) -> str:
    """Return `text` in the form in which terms are compared: case-folded, or a number in one spelling."""
    if NUMBER_PATTERN.fullmatch(text):
        return repr(float(text.replace(",", ".")))
    return normalize_name(text)


class TermIndex:
    """The products that have each term.

    Args:
        entries: Pairs of a product index and one of its terms.

    Attributes:
        terms: The distinct terms, as they are spelled in the catalog.
    """

    def __init__(self, entries: Iterable[tuple[int, str]]) -> None:
        indices_by_spelling = defaultdict(list)
        for product_index, term in entries:
            indices_by_spelling[term].append(product_index)
        self.terms = list(indices_by_spelling)
        self._indices_by_term: dict[str, list[int]] = defaultdict(list)
        for term, indices in indices_by_spelling.items():
            self._indices_by_term[normalize_term(term)] += indices

    def find_products(self, term: str) -> np.ndarray:
        """Return the sorted indices of the products that have `term`."""
        return np.unique(np.array(self._indices_by_term.get(normalize_term(term), []), np.int64))
