"""The normalized text and the types of the catalog's products, which all attribute readers share."""

from collections.abc import Iterable
from functools import cache, cached_property

import pandas as pd

from pkgraph.knowledge.fit.vocabulary import normalize_text, split_tokens, split_words
from pkgraph.knowledge.type_graph import TypeGraph


class ProductTexts:
    """Hold each product's text in the forms that the attribute readers need. All lists are in product order.

    Args:
        catalog: `CatalogKnowledge.catalog`.
        type_graph: The product types.
        type_indices: The type of each product, or -1.
    """

    def __init__(self, catalog: pd.DataFrame, type_graph: TypeGraph, type_indices: Iterable[int]) -> None:
        self.catalog = catalog
        self.type_indices = list(type_indices)
        self._types = type_graph.types
        self._type_names = type_graph.names
        self._type_links = type_graph.links

    def __len__(self) -> int:
        return len(self.catalog)

    def get_strings(self, column: str) -> list[str]:
        """Return the cells of a text column of the catalog, with "" for a missing one."""
        return [cell if isinstance(cell, str) else "" for cell in self.catalog[column].tolist()]

    def get_lists(self, column: str) -> list[tuple[str, ...]]:
        """Return the cells of a list column of the catalog."""
        return [tuple(cell) for cell in self.catalog[column].tolist()]

    @cached_property
    def titles(self) -> list[str]:
        """The normalized titles."""
        return list(map(cache(normalize_text), self.get_strings("title")))

    @cached_property
    def title_tokens(self) -> list[list[str]]:
        """The tokens of the titles."""
        return list(map(cache(split_tokens), self.titles))

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        """The normalized options and tags."""
        normalize_label = cache(normalize_text)
        cells = zip(self.get_lists("options"), self.get_lists("tags"), strict=True)
        return [tuple(map(normalize_label, options + tags)) for options, tags in cells]

    @cached_property
    def brands(self) -> list[str]:
        """The normalized brands."""
        return list(map(cache(lambda brand: " ".join(split_words(brand))), self.get_strings("brand")))

    @cached_property
    def prices(self) -> list[float | None]:
        """The prices, with None for a missing or zero price."""
        return [price if price > 0 else None for price in self.catalog["price"].astype(float).tolist()]

    @cached_property
    def type_paths(self) -> list[tuple[str, ...]]:
        """The names of each product's type and its ancestors, which end with the department. Empty if untyped."""
        names, parents = self._types["name"].tolist(), self._types["parent"].tolist()

        @cache
        def build_path(type_index: int) -> tuple[str, ...]:
            return () if type_index < 0 else (names[type_index], *build_path(parents[type_index]))

        return list(map(build_path, self.type_indices))

    @cached_property
    def type_terms(self) -> dict[tuple[str, ...], set[int]]:
        """The types that each name of a real type can mean, by the name's words."""
        is_group = self._types["is_group"].tolist()
        terms: dict[tuple[str, ...], set[int]] = {}
        for type_index, text in zip(self._type_names["type_index"].tolist(), self._type_names["text"], strict=True):
            if not is_group[type_index] and (words := tuple(split_words(text))):
                terms.setdefault(words, set()).add(type_index)
        return terms

    def find_linked_types(self, attribute: str, end: str) -> set[str]:
        """Return the names of the types at the `end`, "source" or "target", of the links that match on `attribute`."""
        names = self._types["name"].tolist()
        links = zip(self._type_links[end], self._type_links["match"], strict=True)
        return {names[type_index] for type_index, attributes in links if attribute in attributes}
