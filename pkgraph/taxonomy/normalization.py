"""Normalization of concept names, with abbreviations and synonyms mined from the two ontologies."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import permutations

import pandas as pd

from pkgraph.text import tokenize_text

MIN_SYNONYM_SUPPORT = 2  # the number of concepts whose names must contain a substitution
SYNONYM_VARIANT_WEIGHT = 0.9  # relative to an original name
LIST_SEPARATOR = "[&,/]"
_WORD = re.compile(r"\w+")

_PLURAL_SUFFIX = re.compile(r"(?<=\w\w)(?:(?<=ss|sh|ch)es|(?<=[xo])es|(?<![sui])s)$")
_Y_SUFFIX = re.compile(r"(?<=\w\w)(ie|y)$")
_VOWEL = re.compile("[aeiou]")
_ABBREVIATION = re.compile("[a-z][b-df-hj-np-tv-xz]{2,}")  # one letter, then only consonants


def normalize_name(text: str) -> str:
    """Return a key that is invariant to case, punctuation, word order and English plurals.

    Args:
        text: A concept name or a product title.

    Returns:
        The sorted distinct stems, joined by spaces.
    """
    return " ".join(sorted({_stem_plural(word) for word in tokenize_text(text)}))


def expand_abbreviations(texts: pd.Series, target_names: Iterable[str]) -> pd.Series:
    """Replace abbreviations that omit vowels, such as "frzn", with the most frequent full word.

    Args:
        texts: The source's names and titles.
        target_names: The target's names. A word that occurs in them is never replaced.

    Returns:
        The texts in lower case, with the index of `texts`.
    """
    target_counts = Counter(word for name in target_names for word in tokenize_text(name))
    words_by_text = {text: tokenize_text(text) for text in texts.unique()}
    source_counts = Counter(word for words in words_by_text.values() for word in words)
    full_words = [word for word, _ in (target_counts + source_counts).most_common() if _VOWEL.search(word[1:])]
    full_word_by_key = {_build_consonant_key(word): word for word in reversed(full_words)}
    expansions = {
        word: full_word_by_key.get(_build_consonant_key(word), word)
        for word in source_counts
        if word not in target_counts and _ABBREVIATION.fullmatch(word)
    }
    return texts.map(
        {text: _WORD.sub(lambda match: expansions.get(match[0], match[0]), text.lower()) for text in words_by_text}
    )


def mine_synonyms(name_tables: Iterable[pd.DataFrame]) -> dict[str, list[str]]:
    """Find word pairs that are the only difference between two names of one concept.

    Args:
        name_tables: One frame per ontology, with the columns `concept` and `key`.

    Returns:
        The replacements of each word. The replacement "" means that the word is optional.
    """
    support: Counter[tuple[str, str]] = Counter()
    for names in name_tables:
        synonymous_names = names[names["concept"].duplicated(keep=False)]
        for _, keys in synonymous_names.groupby("concept")["key"]:
            support.update(_find_substitutions(keys))
    synonyms = defaultdict(list)
    for (word, replacement), concept_count in sorted(support.items()):
        if concept_count >= MIN_SYNONYM_SUPPORT:
            synonyms[word].append(replacement)
    return synonyms


def add_synonym_variants(names: pd.DataFrame, synonyms: dict[str, list[str]]) -> pd.DataFrame:
    """Add every variant of a multi-word name that one substitution produces.

    Args:
        names: Columns `concept` and `key`.
        synonyms: The result of `mine_synonyms`.

    Returns:
        The names and their variants, with the columns `concept`, `key` and `weight`, sorted by concept and key.
    """
    original_rows = [(concept, key, 1.0) for concept, key in zip(names["concept"], names["key"], strict=True)]
    variant_rows = []
    for concept, key, _ in original_rows:
        words = set(key.split())
        if len(words) <= 1:
            continue
        for word in sorted(words):
            for replacement in synonyms.get(word, ()):
                variant_words = ((words - {word}) | {replacement}) - {""}
                variant_rows.append((concept, " ".join(sorted(variant_words)), SYNONYM_VARIANT_WEIGHT))
    rows = pd.DataFrame(original_rows + variant_rows, columns=["concept", "key", "weight"])
    return rows.drop_duplicates(["concept", "key"]).sort_values(["concept", "key"])


def _stem_plural(word: str) -> str:
    """Map the singular and the plural to one stem: "berry" and "berries" both become "berri"."""
    return _Y_SUFFIX.sub("i", _PLURAL_SUFFIX.sub("", word))


def _build_consonant_key(word: str) -> str:
    """Remove the vowels after the first letter, and collapse doubled letters."""
    return re.sub(r"(.)\1", r"\1", word[0] + _VOWEL.sub("", word[1:]))


def _find_substitutions(keys: Iterable[str]) -> set[tuple[str, str]]:
    """Return each (word, replacement) that converts one of the keys into another."""
    substitutions = set()
    for first_words, second_words in permutations([set(key.split()) for key in keys], 2):
        removed_words = first_words - second_words
        added_words = second_words - first_words
        if first_words & second_words and len(removed_words) == 1 and len(added_words) <= 1:
            substitutions.add((min(removed_words), min(added_words, default="")))
    return substitutions


def split_list_items(name: str) -> list[str]:
    """Return the items of a name such as "Cakes & Dessert Bars", without a modifier, as in "Fresh & Frozen Fruits"."""
    items = [item.strip() for item in re.split(LIST_SEPARATOR, name) if item.strip()]
    return [item for item in items if " " not in items[-1] or " " in item or item.lower().endswith("s")]
