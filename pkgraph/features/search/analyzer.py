"""The analyzer of search, which splits catalog text and queries into the same normalized words.

It is separate from `tokenize_text`, whose words are the graph's Word nodes and the input of the other models.
"""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

import regex

from pkgraph.features.search.lexicon import ATTRIBUTE_WORDS, UNITS, Language
from pkgraph.text import MAX_TOKEN_LENGTH, UNSEGMENTED_SCRIPTS, strip_markup

WORD_CACHE_SIZE = 2**16

_SYMBOL_NAMES = {"+": "plus", "#": "sharp"}
_UNIT_SYMBOLS = {name: symbol for symbol, unit in UNITS.items() for name in (symbol, *unit.names)}
_KATAKANA_TO_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}
_FOLDED_CHARACTERS = _KATAKANA_TO_HIRAGANA | str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ł": "l", "\u0131": "i", "\u2044": "/", "\u00d7": "x"}
    | dict.fromkeys("\u2018\u2019\u2032", "'")
    | dict.fromkeys("\u201c\u201d", '"')
)

# NFKD would attach "tm" to a name, and the numerator of a fraction to a whole number.
_DETACHED_PATTERN = regex.compile(r"[™℠]|([¼-¾⅐-⅞])")
_ACCENT_PATTERN = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}])\p{M}+")
_POSSESSIVE_PATTERN = regex.compile(r"'(?=[st]\b)")
_DIGIT_PATTERN = regex.compile(r"\d")
_THOUSANDS_PATTERN = regex.compile(r"(?<=(?<![\d,.])[1-9]\d?)(?:,(?=\d{3}(?![\d,]))|\.(?=\d00(?![\d.])))")
_DECIMAL_PATTERN = regex.compile(r"(?<![\d,.])(\d+)[.,](\d+)(?!\d|[,.]\d)")
# A unit follows a number that starts a word, or that follows the "x" of a size.
_QUANTITY_PATTERN = regex.compile(
    r"(?<=(?:\b|\d ?[a-z]{0,4}\.? ?x)\d[\d./]*)[ -]?(\L<names>)(?:\.(?!\d))?(?![^\Wx]|x[a-z])",
    names=list(_UNIT_SYMBOLS),
)
_TIMES_PATTERN = regex.compile(r"(?<=\d\L<symbols>?)(?: ?[x*] ?)(?=\d)", symbols=list(UNITS))
_QUANTITY_WORD_PATTERN = regex.compile(r"([\d./]+)(\L<symbols>)", symbols=list(UNITS))

_CHARACTER_SCRIPTS = UNSEGMENTED_SCRIPTS + r"\p{Hangul}"
_RUN_PATTERN = regex.compile(rf"[{_CHARACTER_SCRIPTS}]+")
_WORD_PATTERN = regex.compile(
    rf"{_RUN_PATTERN.pattern}|(?:[[\p{{L}}\p{{M}}\p{{N}}]--[{_CHARACTER_SCRIPTS}]]|(?<=\d)[./](?=\d))+(?:[+#]{{1,2}}(?!\w))?",
    regex.V1,
)
_PIECE_PATTERN = regex.compile(r"[\d./]+|[+#]|[^\d+#]+")
_CLAUSE_END_PATTERN = regex.compile(r"[,;:|] | [-\u2013\u2014/]|[(\[]")


class Word(NamedTuple):
    """A normalized word.

    Attributes:
        text: The word, such as "s9plus" for "S9+" and "1.5l" for "1,5 Liter".
        pieces: Its runs of letters and of digits, the number of a quantity, or the characters of an unsegmented run.
        unit: The symbol of a quantity's unit, or "".
        is_unsegmented: Whether it is a run in a script that is matched by character.
    """

    text: str
    pieces: tuple[str, ...]
    unit: str = ""
    is_unsegmented: bool = False


def fold_text(text: str) -> str:
    """Return `text` in lower case, without markup, accents and trademark signs, and with katakana as hiragana."""
    text = strip_markup(text)
    if text.isascii():
        return text.lower()
    text = _DETACHED_PATTERN.sub(r" \1", text).replace(" für ", " fuer ")  # "fur" is an English noun
    decomposed_text = unicodedata.normalize("NFKD", text)
    return (
        unicodedata.normalize("NFC", _ACCENT_PATTERN.sub("", decomposed_text)).casefold().translate(_FOLDED_CHARACTERS)
    )


def analyze_text(text: str) -> list[Word]:
    """Return the words of `text` in order. A number and its unit are one word, in one spelling."""
    text = _POSSESSIVE_PATTERN.sub("", fold_text(text))
    if _DIGIT_PATTERN.search(text):
        text = _DECIMAL_PATTERN.sub(_format_decimal, _THOUSANDS_PATTERN.sub("", text))
        text = _TIMES_PATTERN.sub(" ", _QUANTITY_PATTERN.sub(lambda match: _UNIT_SYMBOLS[match[1]], text))
    return [parse_word(word[:MAX_TOKEN_LENGTH]) for word in _WORD_PATTERN.findall(text)]


def normalize_text(text: str) -> str:
    """Return the words of `text`, joined by spaces."""
    return " ".join(word.text for word in analyze_text(text))


def has_symbol_word(text: str) -> bool:
    """Return whether `text` has a word that ends in a symbol, such as "c#"."""
    return any(word[-1] in _SYMBOL_NAMES for word in _WORD_PATTERN.findall(text))


def join_tokens(left: str, right: str) -> str:
    """Return the token of two adjacent words. An "x" separates two numbers, so that 1 and 5 do not match 15."""
    return f"{left}x{right}" if left[-1].isdigit() and right[0].isdigit() else left + right


def list_joined_tokens(words: Sequence[Word]) -> set[str]:
    """Return the tokens of the adjacent `words` and of their adjacent pieces, such as "raincoat" for "rain coat"."""
    texts = [word.text for word in words]
    pieces = [piece for word in words for piece in word.pieces]
    return {join_tokens(*pair) for tokens in (texts, pieces) for pair in pairwise(tokens)}


def find_head_noun(text: str, language: Language) -> str:
    """Return the word of a title or a query that names the kind of product, or "" if it has none.

    It is the last noun, or in a head-first language the first, before any preposition or punctuation.
    """
    for clause in _CLAUSE_END_PATTERN.split(text):
        words = [word.pieces[-1] if word.is_unsegmented else word.text for word in analyze_text(clause)]
        phrase = words[:1] + list(takewhile(lambda word: word not in language.connectors and word != "in", words[1:]))
        nouns = [word for word in phrase if _is_possible_noun(word, language)]
        if nouns:
            return nouns[0 if language.is_head_first else -1]
    return ""


def _is_possible_noun(word: str, language: Language) -> bool:
    is_abbreviation = word in UNITS or (len(word) == 1 and word.isascii())
    return word.isalpha() and not (is_abbreviation or word in ATTRIBUTE_WORDS or word in language.stop_words)


def _format_decimal(match: regex.Match[str]) -> str:
    return f"{match[1]}.{match[2].rstrip('0')}".removesuffix(".")


@lru_cache(WORD_CACHE_SIZE)
def parse_word(text: str) -> Word:
    """Return the word whose folded text is `text`."""
    if _RUN_PATTERN.match(text):
        return Word(text, tuple(text), is_unsegmented=True)
    if quantity := _QUANTITY_WORD_PATTERN.fullmatch(text):
        return Word(text, (quantity[1],), quantity[2])
    pieces = tuple(_SYMBOL_NAMES.get(piece, piece) for piece in _PIECE_PATTERN.findall(text))
    return Word("".join(pieces), pieces)
