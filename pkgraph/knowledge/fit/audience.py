"""Read whom a product is for: its wearer, its species and its language."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import mean

from pkgraph.knowledge.fit.product_texts import ProductTexts
from pkgraph.knowledge.fit.value_sets import ValueSets
from pkgraph.knowledge.fit.vocabulary import load_vocabulary, normalize_text, split_words

WORN_DEPARTMENTS = frozenset({"apparel", "shoes"})
EDIBLE_DEPARTMENTS = frozenset({"food", "drinks"})
PET_DEPARTMENT = "pets"
MIN_CHILD_SHARE = 0.8  # of the products that state a wearer
MIN_STATED_SHARE = 0.2  # of all products
MAX_TRANSLATION_COUNT = 12
MIN_SHARED_SKU_SHARE = 0.5

_WEARERS_BY_LABEL = {"unisex": {"men", "women"}, "kids": {"boys", "girls"}, "toddler": {"baby", "boys", "girls"}}
_CHILD_LABELS = frozenset({"kids", "boys", "girls", "baby", "toddler"})
_CHILDREN_BY_ADULT = {"men": "boys", "women": "girls"}
_AGE_PATTERN = re.compile(
    r"(?<![\d.])(?:(?P<months>\d\d? ?(?:months?|mois|meses|monate)|\d\d?-\d\d? ?m)"
    r"|(?:1[0-6]|\d) ?(?:[ty]|yrs?|years?|ans|años?|jahre))\b"
)
_LANGUAGE_CODE_PATTERN = re.compile(r"([a-z]{2})(?:[-_][a-z]{2,4})?")


def read_wearers(texts: ProductTexts) -> ValueSets:
    """Return each product's wearers, among "men", "women", "boys", "girls" and "baby".

    The first source that names a wearer decides: the title, the options, the categories, the tags, a size that is
    an age, then the type. In a shop that sells mostly to children, a dress is for girls instead of women.
    """
    worn_nouns = load_vocabulary("worn")
    has_worn_noun = cache(lambda path: bool(worn_nouns.find_labels(split_words(path))))
    read_label = cache(_read_label_wearers)
    read_size, read_type = cache(_read_size_wearers), cache(_read_type_wearers)
    product_wearers = []
    columns = (texts.get_lists(column) for column in ("options", "categories", "tags"))
    for tokens, type_path, options, paths, tags in zip(texts.title_tokens, texts.type_paths, *columns, strict=True):
        if EDIBLE_DEPARTMENTS.intersection(type_path):
            product_wearers.append(set[str]())
            continue
        is_worn = bool(
            WORN_DEPARTMENTS.intersection(type_path) or any(map(has_worn_noun, paths)) or worn_nouns.find_labels(tokens)
        )
        wearers = _resolve_wearers(_find_wearer_labels(tokens, is_worn))
        # Neither one category of several nor a tag such as "gifts for men" restricts a product that is not worn.
        if not is_worn and not all(read_label(path, is_worn, False) for path in paths):
            paths = ()
        for labels, is_exact in ((options, False), (paths, False), (tags, not is_worn)):
            wearers = wearers or {wearer for label in labels for wearer in read_label(label, is_worn, is_exact)}
        if is_worn and not wearers:
            wearers = {wearer for option in options for wearer in read_size(option)}
        product_wearers.append(wearers)
    stated_wearers = list(filter(None, product_wearers))
    is_childrens_shop = mean([wearers <= _CHILD_LABELS for wearers in stated_wearers] or [0]) >= MIN_CHILD_SHARE
    is_childrens_shop &= len(stated_wearers) >= MIN_STATED_SHARE * len(texts)
    rows = zip(product_wearers, texts.type_paths, strict=True)
    return ValueSets([wearers or read_type(type_path, is_childrens_shop) for wearers, type_path in rows])


def _read_size_wearers(option: str) -> set[str]:
    """Return the wearers of a clothing size that is an age, such as "3-6 months" or "8Y"."""
    match = _AGE_PATTERN.search(normalize_text(option))
    return _resolve_wearers({"baby" if match["months"] else "kids"}) if match else set()


def _find_wearer_labels(tokens: Sequence[str], is_worn: bool) -> set[str]:
    vocabulary = load_vocabulary("wearer", "worn_wearer") if is_worn else load_vocabulary("wearer")
    return vocabulary.find_labels(tokens)


def _read_label_wearers(label: str, is_worn: bool, is_exact: bool) -> set[str]:
    """Return the wearers of an option, a tag or a category path, in which a deeper level narrows the one above."""
    wearers: set[str] = set()
    for level in re.split("[>:=_]", label):
        words = split_words(level)
        whole_label = load_vocabulary("wearer", "label_wearer").get_label(words)
        labels = {whole_label} - {"ignored"} if whole_label else set()
        if not labels and not is_exact:
            labels = _find_wearer_labels(words, is_worn)
        level_wearers = _resolve_wearers(labels)
        if wearers and wearers <= _CHILD_LABELS and (labels == {"unisex"} or wearers == {"baby"}):
            continue
        wearers = wearers & level_wearers or level_wearers or wearers
    return wearers


def _read_type_wearers(type_path: tuple[str, ...], is_childrens_shop: bool) -> set[str]:
    for name in type_path[:-1]:
        if wearer := load_vocabulary("type_wearer").get_label(split_words(name)):
            return {_CHILDREN_BY_ADULT.get(wearer, wearer) if is_childrens_shop else wearer}
    is_worn = bool(WORN_DEPARTMENTS.intersection(type_path))
    return _resolve_wearers(_find_wearer_labels(split_words(" ".join(type_path[:1])), is_worn))


def _resolve_wearers(labels: set[str]) -> set[str]:
    """Return the wearers that `labels` mean together: "unisex kids" excludes adults, and "women's unisex" does not."""
    if labels & _CHILD_LABELS:
        labels = labels - {"unisex"}
    if labels & {"boys", "girls"}:
        labels = labels - {"kids"}
    return {wearer for label in labels for wearer in _WEARERS_BY_LABEL.get(label, {label})}


def read_species(texts: ProductTexts) -> ValueSets:
    """Return the species of each pet supply. An animal in any other title is a motif or an ingredient."""
    species_terms, supply_terms = load_vocabulary("species"), load_vocabulary("pet_supply")
    split_label = cache(split_words)
    find_species = cache(lambda label: species_terms.find_labels(split_label(label)))

    def read_labels(labels: Iterable[str]) -> set[str]:
        return {species for label in labels for species in find_species(label)}

    product_species = []
    rows = zip(texts.title_tokens, texts.type_paths, texts.get_lists("categories"), texts.labels, strict=True)
    for tokens, type_path, paths, labels in rows:
        title_species = species_terms.find_labels(tokens)
        # The deepest level that names a species decides, as in "Dogs & Cats > Cat food".
        path_species = {
            species
            for path in paths
            for species in next(filter(None, map(find_species, reversed(path.split(">")))), ())
        }
        if PET_DEPARTMENT in type_path:
            species = path_species & title_species or path_species or title_species
            species = species or read_labels(labels) or read_labels(type_path)
        elif path_species and any(supply_terms.find_labels(words) for words in (tokens, *map(split_label, paths))):
            species = path_species & title_species or path_species
        else:
            species = title_species if title_species and not type_path and supply_terms.find_labels(tokens) else set()
        # "For dogs and cats" holds although the shop files the product under one of them.
        product_species.append(title_species if {"dog", "cat"} <= title_species and species else species)
    return ValueSets(product_species)


def read_languages(texts: ProductTexts) -> ValueSets:
    """Return each product's languages: from its column, else from "Language: French", else from "French edition"."""
    read_cell, read_label = cache(_parse_language), cache(_read_label_languages)
    editions = load_vocabulary("language")
    return ValueSets(
        [
            read_cell(cell) or {code for label in labels for code in read_label(label)} or editions.find_labels(tokens)
            for cell, labels, tokens in zip(
                texts.get_strings("language"), texts.labels, texts.title_tokens, strict=True
            )
        ]
    )


def _parse_language(cell: str) -> set[str]:
    if match := _LANGUAGE_CODE_PATTERN.fullmatch(cell.strip().lower()):
        return {match[1]}
    words = split_words(cell)
    return load_vocabulary("language_name").find_labels(words) or ({" ".join(words)} - {"", "all"})


def _read_label_languages(label: str) -> set[str]:
    name, *value = re.split("[:=_]", label, maxsplit=1)
    return _parse_language(value[0]) if value and load_vocabulary("language_label").get_label([name.strip()]) else set()


def read_translation_groups(texts: ProductTexts) -> ValueSets:
    """Return the keys that a product shares with its own translations.

    They are its translation group, and its SKUs where the catalog has languages or repeats most of its SKUs.
    """
    product_skus = texts.get_lists("skus")
    sku_counts = Counter(sku for skus in product_skus for sku in set(skus))
    shared_skus = {sku for sku, count in sku_counts.items() if 1 < count <= MAX_TRANSLATION_COUNT}
    if not any(texts.get_strings("language")) and len(shared_skus) < MIN_SHARED_SKU_SHARE * len(sku_counts):
        shared_skus = set()
    return ValueSets(
        [
            {f"group {group}"} if group else {f"sku {sku}" for sku in shared_skus.intersection(skus)}
            for group, skus in zip(texts.get_strings("translation_group"), product_skus, strict=True)
        ]
    )
