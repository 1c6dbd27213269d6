"""The meanings of status, event and stock values, from `vocabulary.toml` and from the `--meaning` option."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from unicodedata import normalize

from pkgraph.errors import InputError

# The meanings of each vocabulary kind. The first is the default for a file without the column, and the second is the
# conservative choice that an error message suggests.
MEANINGS = {
    "order_status": ("sold", "cancelled", "failed", "refunded"),
    "product_status": ("on-sale", "not-on-sale", "draft", "sold-out", "variant-only"),
    "in_stock": ("in-stock", "sold-out"),
    "event": ("purchase", "ignore", "view", "search"),
}
_BOOLEAN_KINDS = ("product_status", "in_stock")


def normalize_word(text: str) -> str:
    """Return `text` case-folded, without accents and punctuation. Text without letters keeps its punctuation."""
    text = normalize("NFKD", text).strip().casefold()
    if integer_match := re.fullmatch(r"(-?\d+)(?:[.,]0+)?", text):
        return integer_match[1]
    if not any(map(str.isalpha, text)):
        return text
    for prefix in _load_tables()["ignored"]["prefixes"].split(","):
        text = text.removeprefix(prefix)
    return re.sub(r"[\W_]+", "", text)


@cache
def load_words(kind: str) -> dict[str, str]:
    """Return the meaning of each normalized word in the table `kind` of `vocabulary.toml`."""
    table = _load_tables()[kind]
    meanings = {normalize_word(word): meaning for meaning, words in table.items() for word in words.split(",")}
    if kind in _BOOLEAN_KINDS:
        meanings_by_boolean = {"yes": MEANINGS[kind][0], "no": MEANINGS[kind][1]}
        meanings |= {word: meanings_by_boolean[boolean] for word, boolean in load_words("boolean").items()}
    if kind == "product_status":
        sold_out_meanings = {word: meaning for word, meaning in load_words("in_stock").items() if meaning == "sold-out"}
        meanings = sold_out_meanings | meanings
    return meanings


@cache
def _load_tables() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))


@cache
def load_null_words() -> frozenset[str]:
    """Return the exact texts that stand for a missing value."""
    return frozenset(word.strip() for word in _load_tables()["nulls"]["words"].split(","))


@cache
def build_promotional_category_pattern() -> str:
    """Return a pattern, valid in Python and RE2, for a category path with a level such as "Best sellers"."""
    patterns = "|".join(pattern.strip() for pattern in _load_tables()["promotional_category"]["patterns"].split(","))
    return f"(?i)(^| > )({patterns})!?($| > )"


@cache
def build_footer_pattern(allow_any_suffix: bool = False) -> str:
    """Return a pattern, valid in Python and RE2, for the label of a footer row: "Subtotal:" or "Page 1 of 2".

    Args:
        allow_any_suffix: Whether any words may follow a label, as in "Total tents", which could also be a title.
    """
    labels, phrases = ("|".join(word.strip() for word in text.split(",")) for text in _load_tables()["footer"].values())
    suffix = r"\s.*" if allow_any_suffix else r"\s+\d+(\s.*|/\d+)?"
    return rf"(?i)^[-*= ]*(({labels})(\s*[:(=].*|{suffix}|[-*=. ]*)|({phrases})\b.*|\d+ (rows|records).*)$"


def find_meaning(kind: str, text: str) -> str | None:
    """Return the built-in meaning of `text` in the vocabulary `kind`, or None if it has none."""
    return load_words(kind).get(normalize_word(text))


@dataclass(frozen=True)
class Vocabulary:
    """The built-in vocabulary with the user's overrides.

    Attributes:
        user_words: For each vocabulary kind, the user's meaning of each normalized word.
    """

    user_words: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def add_meanings(self, meanings: Mapping[str, str]) -> "Vocabulary":
        """Return a copy with additional overrides.

        Args:
            meanings: The meaning of each cell value. It applies to every kind that has this meaning.

        Raises:
            InputError: A meaning is not in `MEANINGS`.
        """
        user_words = {kind: dict(words) for kind, words in self.user_words.items()}
        for value, meaning in meanings.items():
            canonical_meanings = {
                kind: candidate
                for kind, candidates in MEANINGS.items()
                for candidate in candidates
                if normalize_word(candidate) == normalize_word(meaning)
            }
            if not canonical_meanings:
                choices = "; ".join(f"{kind}: {', '.join(candidates)}" for kind, candidates in MEANINGS.items())
                raise InputError(f"--meaning {value}={meaning}: there is no such meaning. Choose from {choices}.")
            for kind, canonical_meaning in canonical_meanings.items():
                user_words.setdefault(kind, {})[normalize_word(value)] = canonical_meaning
        return Vocabulary(user_words)

    def get_meaning(self, kind: str, text: str) -> str:
        """Return the user's meaning of `text` in the vocabulary `kind`, or else the built-in meaning.

        Raises:
            ValueError: `text` has no meaning.
        """
        if meaning := self.user_words.get(kind, {}).get(normalize_word(text)) or find_meaning(kind, text):
            return meaning
        raise ValueError(text)
