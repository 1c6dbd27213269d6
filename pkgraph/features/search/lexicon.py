"""The word lists, units and language rules of `lexicon.toml`."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import Stemmer

MIN_INFLECTED_LENGTH = 3  # characters of the singular

_LEXICON = tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text("utf-8"))

ATTRIBUTE_WORDS = frozenset(_LEXICON["attribute_words"])
FILLER_WORDS = frozenset(_LEXICON["filler_words"])
SYNONYMS: dict[str, list[str]] = {word: group for group in _LEXICON["synonyms"] for word in group}


@dataclass(frozen=True)
class Unit:
    """A unit of measure. Units of one `dimension` convert by the ratio of their `size`."""

    names: Sequence[str]
    dimension: str | None = None
    size: float = 1


@dataclass(frozen=True)
class Language:
    """The rules of one language.

    Attributes:
        stemmer: The name of its Snowball algorithm.
        connectors: The prepositions that end a product's name in a title, such as "for" and "with".
        stop_words: The words that a query need not match, including the connectors.
        accessory_nouns: The nouns that mark a title or a category as that of an accessory.
        inflections: Pairs of a singular and a plural ending.
        has_compounds: Whether it writes any compound noun as one word.
        is_head_first: Whether a noun precedes its modifiers.
    """

    stemmer: str
    connectors: frozenset[str]
    stop_words: frozenset[str]
    accessory_nouns: frozenset[str]
    inflections: Sequence[Sequence[str]]
    has_compounds: bool = False
    is_head_first: bool = False

    def inflect_word(self, word: str) -> list[str]:
        """Return the possible singulars and plurals of `word`. Most are not real words, and match nothing."""
        forms = [
            word.removesuffix(ending) + other_ending
            for singular, plural in self.inflections
            for ending, other_ending in ((singular, plural), (plural, singular))
            if word.endswith(ending)
        ]
        return [form for form in forms if min(len(form), len(word)) >= MIN_INFLECTED_LENGTH]

    def stem_words(self, words: list[str]) -> list[str]:
        """Return the Snowball stem of each of `words`."""
        return list(Stemmer.Stemmer(self.stemmer, 0).stemWords(words))  # threads must not share a stemmer


UNITS = {symbol: Unit(**fields) for symbol, fields in _LEXICON["units"].items()}


@cache
def get_language(code: str) -> Language:
    """Return the rules of the language `code`, or the English ones if it has none."""
    english = _LEXICON["languages"]["en"]
    rules = _LEXICON["languages"].get(code, english)

    def merge_words(key: str) -> frozenset[str]:
        all_words = frozenset(word for other_rules in _LEXICON["languages"].values() for word in other_rules[key])
        return all_words.difference(_LEXICON["homographs"]).union(rules[key])

    merged_rules = {
        "connectors": merge_words("connectors"),
        "stop_words": merge_words("connectors").union(rules["stop_words"]),
        "accessory_nouns": merge_words("accessory_nouns"),
        "inflections": list(dict.fromkeys(map(tuple, english["inflections"] + rules["inflections"]))),
    }
    return Language(**rules | merged_rules)
