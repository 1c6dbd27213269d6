"""Resolve product keys to product ids through aliases, SKUs, names and variants."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple
from unicodedata import normalize

from pkgraph.data.arrow import MISSING_VALUES
from pkgraph.ingest.id_hashing import FLOAT_ID_PATTERN

NAME_SEPARATOR = "\x1f"  # joins the code and the name in a line key; either may be empty

_FLOAT_ID_PATTERN = re.compile(FLOAT_ID_PATTERN)
_OPTION_HANDLE_PATTERN = re.compile(r" [-/] (?=[\d-]*[a-z]|\d+-\d)[a-z\d-]+( / |$)")


class CatalogEntry(NamedTuple):
    """Hold the catalog columns that can identify a product or a variant."""

    id: str
    parent_id: str | None
    sku: str | None
    title: str | None
    barcode: str | None
    former: list[str] | None  # earlier ids, SKUs and titles
    other_barcodes: list[str] | None = None
    option_skus: list[str] | None = None  # an order line may append these to the SKU


def find_cycle(successors: Mapping[str, str]) -> list[str]:
    """Return the keys of the first cycle in `successors`, in traversal order, or an empty list if it has none."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    # The search starts from the keys in the order in which they were added.
    for key in successors:
        sorter.add(key)
    for key, successor in successors.items():
        sorter.add(successor, key)
    try:
        sorter.prepare()
    except CycleError as error:
        return list(error.args[1][:-1])
    return []


def normalize_name(name: str) -> str:
    """Return `name` in NFKC form, case-folded, with single spaces."""
    return " ".join(normalize("NFKC", name).casefold().split())


def format_line_key(key: str) -> str:
    """Format a line key for a message: "code (name)", or whichever of the two it has."""
    code, _, name = key.partition(NAME_SEPARATOR)
    return f"{code} ({name})" if code and name else code or name


class KeyResolver:
    """Map ids, aliases, SKUs, barcodes and names to product ids. A variant resolves to its parent.

    Args:
        catalog: The catalog rows.
        aliases: The product key of each alias.
        line_keys: The product keys of all lines. They are used only if `catalog` is empty.

    Attributes:
        parents: The parent id of each variant id.
    """

    def __init__(
        self, catalog: Iterable[CatalogEntry], aliases: Mapping[str, str], line_keys: Iterable[str] = ()
    ) -> None:
        self._entries = list(catalog)
        self._aliases = aliases
        self._line_keys = line_keys
        entry_ids = {entry.id for entry in self._entries}
        ids_by_sku: dict[str, list[str]] = defaultdict(list)
        for entry in self._entries:
            if entry.sku:
                ids_by_sku[entry.sku].append(entry.id)
        self.parents: dict[str, str] = {}
        for entry in self._entries:
            parent_id = _find_parent_id(entry, entry_ids, ids_by_sku)
            if parent_id is not None and parent_id != entry.id:
                self.parents[entry.id] = parent_id
        # Only a variant that is itself a parent can be on a cycle, and most catalogs have none.
        if not self.parents.keys().isdisjoint(self.parents.values()) and (cycle := find_cycle(self.parents)):
            del self.parents[cycle[0]]
        self._catalog_ids = entry_ids | set(self.parents.values())
        self._products_by_sku = {sku: set(map(self._resolve_id, ids)) for sku, ids in ids_by_sku.items()}

    def export_inputs(self) -> tuple[list[CatalogEntry], dict[str, str]]:
        """Return the `catalog` and `aliases` arguments, which construct an equal resolver if it has no `line_keys`."""
        return list(self._entries), dict(self._aliases)

    def resolve_key(self, key: str) -> str | None:
        """Return the product id of `key`, or None unless exactly one matches. With no catalog, every key resolves."""
        if not self._catalog_ids:
            return self._resolve_without_catalog(key)
        candidates = self.find_candidates(key)
        return next(iter(candidates)) if len(candidates) == 1 else None

    def resolve_sku(self, sku: str) -> str | None:
        """Return the product id of `sku`, even if another product has the same text as its id."""
        candidates = self._products_by_sku.get(sku, ())
        return next(iter(candidates)) if len(candidates) == 1 else self.resolve_key(sku)

    def find_candidates(self, key: str) -> set[str]:
        """Return the ids of the products that `key` may refer to in a link, a rule or a command.

        The precedence is alias, id, SKU, name. An alias comes first so that a renamed product inherits the history
        of its old id.
        """
        chain = self._follow_aliases(key)
        for chain_key in chain:
            if chain_key in self._catalog_ids:
                return {self._resolve_id(chain_key)}
            if chain_key in self._products_by_sku:
                return self._products_by_sku[chain_key]
        for chain_key in filter(None, chain):
            if candidates := self._products_by_name.get(normalize_name(chain_key)):
                return candidates
        return set()

    def find_line_candidates(self, key: str) -> set[str]:
        """Return the ids of the products that the line key `key` may refer to. Its name disambiguates its code."""
        if not self._catalog_ids:
            return {self._resolve_without_catalog(key)}
        code, _, name = key.partition(NAME_SEPARATOR)
        code_matches = self.find_candidates(code) or self._match_modified_code(code)
        if code not in self._aliases and code in self._products_by_sku:
            code_matches = code_matches | self._products_by_sku[code] | self._products_by_former_key.get(code, set())
        if len(code_matches) == 1 or not name:
            return code_matches
        name_matches = self.find_candidates(name) or self._match_linked_options(name)
        return (code_matches & name_matches) or code_matches or name_matches

    def find_by_kind(self, code: str, kind: str) -> set[str]:
        """Return the ids of the products whose id (`kind` "id") or current SKU (`kind` "sku") is `code`."""
        if kind == "sku":
            return self._products_by_sku.get(code, set())
        return {self._resolve_id(code)} if code in self._catalog_ids else set()

    def _match_modified_code(self, code: str) -> set[str]:
        """Match an id that a spreadsheet saved as 12.0 or without its zeros, or a SKU followed by its options' SKUs."""
        integer_code = _FLOAT_ID_PATTERN.sub(r"\1", code)
        if integer_code != code:
            return self.find_candidates(integer_code) | self._products_by_sku.get(integer_code, set())
        if code.isdecimal():
            return self._products_by_number.get(code.lstrip("0"), set())
        for index in range(len(code) - 1, 0, -1):
            if code[index] != "-":
                continue
            pattern = self._option_suffix_patterns.get(code[:index])
            if pattern and re.fullmatch(pattern, code[index:]):
                return self.find_candidates(code[:index])
        return set()

    def _match_linked_options(self, name: str) -> set[str]:
        """Match a line that has an option's label ("5") where the catalog has its handle ("size-5")."""
        titles = (name[: match.start()] for match in re.finditer(" - ", name))
        return {product for title in titles for product in self.find_candidates(title) & self._linked_option_products}

    @cached_property
    def _option_suffix_patterns(self) -> dict[str, str]:
        # An option with no SKU adds only a dash.
        return {
            key: f"(-({'|'.join(map(re.escape, entry.option_skus or ()))})?)+"
            for entry in self._entries
            for key in filter(None, (entry.id, entry.sku))
        }

    @cached_property
    def _products_by_number(self) -> dict[str, set[str]]:
        products: dict[str, set[str]] = defaultdict(set)
        for entry in self._entries:
            for key in (entry.id, entry.sku, entry.barcode):
                if key and key.isdecimal():
                    products[key.lstrip("0")].add(self._resolve_id(entry.id))
        return products

    @cached_property
    def _linked_option_products(self) -> set[str]:
        return {
            self._resolve_id(entry.id)
            for entry in self._entries
            if entry.id in self.parents and _OPTION_HANDLE_PATTERN.search(entry.title or "")
        }

    @cached_property
    def _products_by_former_key(self) -> dict[str, set[str]]:
        products: dict[str, set[str]] = defaultdict(set)
        for entry in self._entries:
            for key in entry.former or ():
                products[key].add(self._resolve_id(entry.id))
        return products

    @cached_property
    def _products_by_name(self) -> dict[str, set[str]]:
        products: dict[str, set[str]] = defaultdict(set)
        for entry in self._entries:
            names = (entry.title, entry.barcode, *(entry.other_barcodes or ()), *(entry.former or ()))
            for name in filter(None, names):
                products[normalize_name(name)].add(self._resolve_id(entry.id))
        return products

    @cached_property
    def _line_codes_by_name(self) -> dict[str, set[str]]:
        codes: dict[str, set[str]] = defaultdict(set)
        for key in self._line_keys:
            code, _, name = key.partition(NAME_SEPARATOR)
            if code and name:
                codes[name].add(code)
        return codes

    def _resolve_without_catalog(self, key: str) -> str:
        """Return the code that all lines with this name share, or else the name."""
        code, _, name = key.partition(NAME_SEPARATOR)
        codes = self._line_codes_by_name.get(name) or {code or name}
        return self._follow_aliases(next(iter(codes)) if len(codes) == 1 else name)[0]

    def _follow_aliases(self, key: str) -> list[str]:
        """Return the alias chain that starts at `key`, from its end back to `key`."""
        chain = {key: None}
        while (key := self._aliases.get(key, key)) not in chain:
            chain[key] = None
        return list(reversed(chain))

    def _resolve_id(self, catalog_id: str) -> str:
        """Follow aliases and parents from a catalog id to its product id."""
        visited_ids = set()
        while catalog_id not in visited_ids:
            visited_ids.add(catalog_id)
            catalog_id = next(key for key in self._follow_aliases(catalog_id) if key in self._catalog_ids)
            catalog_id = self.parents.get(catalog_id, catalog_id)
        # An alias from a parent to its own variant ends the loop above early, and must have no effect.
        visited_ids = set()
        while catalog_id in self.parents and catalog_id not in visited_ids:
            visited_ids.add(catalog_id)
            catalog_id = self.parents[catalog_id]
        return catalog_id


def _find_parent_id(entry: CatalogEntry, entry_ids: set[str], ids_by_sku: Mapping[str, list[str]]) -> str | None:
    """Return the id that `entry.parent_id` refers to as an id or a SKU, or None if it is blank."""
    parent_key = entry.parent_id
    if not parent_key:
        return None
    # A numeric column with blanks is often saved as floats, which turns the parent 12 into 12.0.
    for key in (parent_key, parent_key.removesuffix(".0")):
        if key in entry_ids:
            return key
    sku_matches = ids_by_sku.get(parent_key, [])
    if len(sku_matches) == 1 and sku_matches != [entry.id]:
        return sku_matches[0]
    return None if parent_key.lower() in MISSING_VALUES | {"0"} else parent_key
