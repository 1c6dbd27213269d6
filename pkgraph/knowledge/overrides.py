"""A shop's changes to the shipped types and links, and the types that it assigns to products, from types.toml."""

import difflib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from pkgraph.errors import InputError
from pkgraph.knowledge.fit.product_fit import ATTRIBUTES
from pkgraph.knowledge.type_graph import STRENGTHS, UNTYPED, TypeGraph, load_type_graph
from pkgraph.text import list_path_prefixes, split_category_path
from pkgraph.toml_entries import TomlEntry, parse_entries

TYPES_FILE_NAME = "types.toml"
ENTRY_KEYS = {
    "type": ("name", "parent", "group", "names", "remove_names", "remove"),
    "link": ("source", "target", "strength", "reason", "match", "remove"),
    "assign": ("product", "category", "type"),
}
NO_TYPE = "none"
DEFAULT_STRENGTH = "useful"
DEFAULT_REASON = "the shop links these types"
MAX_NAME_LENGTH = 100  # characters
MAX_SUGGESTION_COUNT = 3


class Assignment(NamedTuple):
    """A type for the products that `key`, "product" or "category", of an `[[assign]]` entry selects by `text`."""

    entry: TomlEntry
    key: str
    text: str
    type_index: int


@dataclass(frozen=True)
class TypeOverrides:
    """The result of applying types.toml.

    Attributes:
        graph: The shipped graph with the file's changes.
        assignments: The assigned types. A later one replaces an earlier one.
    """

    graph: TypeGraph
    assignments: list[Assignment]

    def assign_types(self, catalog: pd.DataFrame) -> tuple[dict[int, int], list[InputError]]:
        """Return the assigned type of each selected row of `catalog`, and an error for each text that selects none."""
        if not self.assignments:
            return {}, []
        selections = _index_products(catalog)
        type_indices: dict[int, int] = {}
        errors = []
        for entry, key, text, type_index in self.assignments:
            normalized_text = _normalize_path(text) if key == "category" else _normalize_name(text)
            if product_indices := selections[key].get(normalized_text):
                type_indices |= dict.fromkeys(product_indices, type_index)
            else:
                advice = _suggest_values(difflib.get_close_matches(normalized_text, selections[key], 1))
                errors.append(entry.build_error(key, f"no {key} matches {text!r}. {advice}".strip()))
        return type_indices, errors


@cache
def parse_overrides(text: str) -> TypeOverrides:
    """Apply `text`, the content of types.toml, to the shipped graph.

    Raises:
        InputError: An entry is invalid. The message names its line.
    """
    entries: dict[str, list[TomlEntry]] = {header: [] for header in ENTRY_KEYS}
    for entry in parse_entries(text, TYPES_FILE_NAME, list(ENTRY_KEYS), "table"):
        entry.check_keys(ENTRY_KEYS[entry.header], f"[[{entry.header}]]")
        entries[entry.header].append(entry)
    graph = load_type_graph()
    if entries["type"]:
        graph = _remove_types(_edit_types(graph, entries["type"]), entries["type"])
    if entries["link"]:
        graph = _edit_links(graph, entries["link"])
    assignments = [assignment for entry in entries["assign"] for assignment in _parse_assignments(graph, entry)]
    return TypeOverrides(graph, sorted(assignments, key=lambda assignment: assignment.key == "product"))


def find_type(graph: TypeGraph, name: str) -> int:
    """Return the index of the type called `name` in `graph`, or raise an InputError that suggests similar types."""
    name = _normalize_name(name)
    if name in graph.indices:
        return graph.indices[name]
    synonym_indices = graph.names["type_index"][graph.names["text"].str.lower() == name]
    similar_names = graph.types["name"][synonym_indices].tolist() + difflib.get_close_matches(name, graph.indices)
    advice = _suggest_values(similar_names) or "`pkgraph types --find TEXT` searches the types."
    raise InputError(f"there is no type {name!r}. {advice}")


def _edit_types(graph: TypeGraph, entries: list[TomlEntry]) -> TypeGraph:
    """Add the new types of `entries`, and apply `parent`, `group`, `names` and `remove_names`."""
    entries = [entry for entry in entries if not _parse_flag(entry, "remove")]
    entry_names = [_normalize_name(_parse_text(entry, "name")) for entry in entries]
    new_names = [name for name in dict.fromkeys(entry_names) if name not in graph.indices]
    new_types = pd.DataFrame({"name": pd.Series(new_names, dtype="str"), "parent": -1, "is_group": False})
    types = pd.concat([graph.types, new_types], ignore_index=True)
    extended_graph = TypeGraph(types, graph.names, graph.links)
    names = graph.names
    for entry, name in zip(entries, entry_names, strict=True):
        index = extended_graph.indices[name]
        if len(name) > MAX_NAME_LENGTH or name == NO_TYPE:
            raise entry.build_error("name", f"name must not be {NO_TYPE!r} or exceed {MAX_NAME_LENGTH} characters.")
        if "group" in entry.values:
            types.loc[index, "is_group"] = _parse_flag(entry, "group")
        if "parent" in entry.values:
            types.loc[index, "parent"] = _resolve_type(extended_graph, entry, "parent", _parse_text(entry, "parent"))
            _check_acyclic(types, entry)
        elif name in new_names and types["parent"][index] < 0 and not types["is_group"][index]:
            raise entry.build_error(
                "name", f"{name!r} is a new type, so it needs a parent. `pkgraph types --find TEXT` searches the types."
            )
        added_texts = _parse_optional_texts(entry, "names") + ([name] if name in new_names else [])
        texts = names["text"].str.lower()
        is_own_name = names["type_index"] == index
        for removed_text in _parse_optional_texts(entry, "remove_names"):
            is_removed = is_own_name & (texts == _normalize_name(removed_text))
            if not is_removed.any():
                own_names = ", ".join(names["text"][is_own_name].unique())
                raise entry.build_error("remove_names", f"{name!r} has no name {removed_text!r}. It has {own_names}.")
            texts = texts.mask(is_removed)
        # The shop's names mean only its type. English names are matched in a catalog of any language.
        names = names[texts.notna() & ~texts.isin([_normalize_name(text) for text in added_texts])]
        added_names = [(index, "en", text) for text in added_texts]
        names = pd.concat(
            [names, pd.DataFrame(added_names, columns=names.columns).astype(names.dtypes)], ignore_index=True
        )
    return TypeGraph(types, names, graph.links)


def _check_acyclic(types: pd.DataFrame, entry: TomlEntry) -> None:
    try:
        TopologicalSorter({index: [parent] for index, parent in enumerate(types["parent"].tolist())}).prepare()
    except CycleError as error:
        cycle = " > ".join(types["name"][error.args[1]])
        raise entry.build_error("parent", f"this parent makes a cycle: {cycle}.") from None


def _remove_types(graph: TypeGraph, entries: list[TomlEntry]) -> TypeGraph:
    """Return `graph` without the types that `entries` remove, their descendants, and the links of both."""
    removed_indices: set[int] = set()
    for entry in entries:
        if _parse_flag(entry, "remove"):
            entry.check_keys(("name", "remove"), "a removed type")
            removed_indices.update(_resolve_types(graph, entry, "name"))
    is_kept = np.array([removed_indices.isdisjoint((index, *path)) for index, path in enumerate(graph.ancestors)])
    new_indices = np.append(np.cumsum(is_kept) - 1, -1)  # the last element maps the parent of a department

    def renumber_rows(frame: pd.DataFrame, is_kept_row: np.ndarray, *columns: str) -> pd.DataFrame:
        rows = frame[is_kept_row].reset_index(drop=True)
        return rows.assign(**{column: new_indices[rows[column]] for column in columns})

    links = graph.links
    return TypeGraph(
        renumber_rows(graph.types, is_kept, "parent"),
        renumber_rows(graph.names, is_kept[graph.names["type_index"]], "type_index"),
        renumber_rows(links, is_kept[links["source"]] & is_kept[links["target"]], "source", "target"),
    )


def _edit_links(graph: TypeGraph, entries: list[TomlEntry]) -> TypeGraph:
    """Add the links of `entries`. An omitted property keeps the value of the shipped link that the pair inherits."""
    departments = np.unique(graph.departments).tolist()
    rows = []
    removed_links: list[tuple[int, int]] = []
    for entry in entries:
        if _parse_flag(entry, "remove"):
            entry.check_keys(("source", "target", "remove"), "a removed link")
            if not entry.values.keys() & {"source", "target"}:
                raise entry.build_error("remove", "a removed link needs a source, a target or both.")
            ends = [
                _resolve_types(graph, entry, key) if key in entry.values else departments
                for key in ("source", "target")
            ]
            removed_links += product(ends[0], ends[1])
            continue
        properties = _parse_link_properties(entry)
        for source, target in product(_resolve_types(graph, entry, "source"), _resolve_types(graph, entry, "target")):
            if source == target:
                raise entry.build_error(
                    "target", "source and target are the same type, whose products are substitutes."
                )
            inherited_links = graph.inherit_links([source], [target])
            row = {"strength": DEFAULT_STRENGTH, "reason": DEFAULT_REASON, "match": ()}
            if len(inherited_links):
                row = graph.links.iloc[inherited_links["link"].iloc[0]].to_dict()
            rows.append(row | properties | {"source": source, "target": target, "is_custom": True})
    custom_links = pd.DataFrame(rows[::-1], columns=graph.links.columns).astype(graph.links.dtypes)
    links = pd.concat([custom_links, graph.links]).drop_duplicates(["source", "target"], ignore_index=True)
    return TypeGraph(graph.types, graph.names, links, tuple(removed_links))


def _parse_link_properties(entry: TomlEntry) -> dict[str, object]:
    properties: dict[str, object] = {}
    if "strength" in entry.values:
        _parse_text(entry, "strength")
        properties["strength"] = entry.parse_choices("strength", STRENGTHS)[0]
    if "reason" in entry.values:
        properties["reason"] = _parse_text(entry, "reason")
    if "match" in entry.values:
        properties["match"] = () if entry.values["match"] == [] else tuple(entry.parse_choices("match", ATTRIBUTES))
    return properties


def _parse_assignments(graph: TypeGraph, entry: TomlEntry) -> list[Assignment]:
    keys = [key for key in ("product", "category") if key in entry.values]
    if len(keys) != 1:
        raise entry.build_error("", "[[assign]] needs either product or category.")
    name = _parse_text(entry, "type")
    type_index = UNTYPED if _normalize_name(name) == NO_TYPE else _resolve_type(graph, entry, "type", name)
    if type_index != UNTYPED and graph.types["is_group"][type_index]:
        raise entry.build_error("type", f"{name!r} is a group. `pkgraph types --find TEXT` lists the types in it.")
    return [Assignment(entry, keys[0], text, type_index) for text in _parse_optional_texts(entry, keys[0])]


def _index_products(catalog: pd.DataFrame) -> dict[str, dict[str, list[int]]]:
    """Return the rows of `catalog` that each normalized text selects, as a product and as a category."""
    by_title, by_sku, by_id, by_category = (defaultdict(list) for _ in range(4))
    for index, row in enumerate(catalog[["id", "title", "skus", "categories"]].itertuples()):
        by_id[_normalize_name(row.id)].append(index)
        if not pd.isna(row.title):
            by_title[_normalize_name(row.title)].append(index)
        for sku in row.skus:
            by_sku[_normalize_name(sku)].append(index)
        for prefix in {prefix for path in row.categories for prefix in list_path_prefixes(path)}:
            for text in {prefix, split_category_path(prefix)[-1]}:
                by_category[_normalize_path(text)].append(index)
    return {"product": {**by_title, **by_sku, **by_id}, "category": dict(by_category)}


def _resolve_types(graph: TypeGraph, entry: TomlEntry, key: str) -> list[int]:
    _require_key(entry, key)
    return [_resolve_type(graph, entry, key, name) for name in entry.parse_texts(key, entry.values[key])]


def _resolve_type(graph: TypeGraph, entry: TomlEntry, key: str, name: str) -> int:
    try:
        return find_type(graph, name)
    except InputError as error:
        raise entry.build_error(key, str(error)) from None


def _require_key(entry: TomlEntry, key: str) -> None:
    if key not in entry.values:
        raise entry.build_error(key, f"this [[{entry.header}]] has no {key}.")


def _parse_text(entry: TomlEntry, key: str) -> str:
    _require_key(entry, key)
    value = entry.values[key]
    if not isinstance(value, str) or not value.strip():
        raise entry.build_error(key, f"{key} must be one text in quotes, not {value!r}.")
    return value.strip()


def _parse_optional_texts(entry: TomlEntry, key: str) -> list[str]:
    return entry.parse_texts(key, entry.values[key]) if key in entry.values else []


def _parse_flag(entry: TomlEntry, key: str) -> bool:
    value = entry.values.get(key, False)
    if not isinstance(value, bool):
        raise entry.build_error(key, f"{key} must be true or false, with no quotes, not {value!r}.")
    return value


def _suggest_values(values: list[str]) -> str:
    suggestions = " or ".join(map(repr, list(dict.fromkeys(values))[:MAX_SUGGESTION_COUNT]))
    return f"Did you mean {suggestions}?" if values else ""


def _normalize_name(name: str) -> str:
    return " ".join(normalize("NFKC", name).lower().split())


def _normalize_path(path: str) -> str:
    return " > ".join(map(_normalize_name, split_category_path(path)))
