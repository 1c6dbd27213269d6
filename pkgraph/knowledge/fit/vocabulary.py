"""Text normalization, and the lookup of the terms in `vocabulary.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files

MEASURE = "#"  # the token that replaces a quantity, such as "250 ml"
SEPARATOR = "|"  # the token that replaces a spaced dash, a colon or a bracket
PUNCTUATION = frozenset({MEASURE, SEPARATOR, ",", "/", "&", "+"})
IGNORED_LABEL = "ignored"

_UNITS = (
    r"[mck]?[glm]|fl\.? ?oz|fluid ounces?|oz|ounces?|lbs?|pounds?|grams?|lit(?:er|re)s?|ltr|gal|gallons?|qt|quarts?|"
    r"ft|feet|foot|meters?|inch(?:es)?|zoll|[mgt]b|m?ah|[kmg]?hz|mp|w|watts?|v|volts?|amps?|ct|count|pcs?|pieces?|pk|"
    r"pack|er[- ]pack|stuck|stk|unidades|uds|ports?|pin|speed|fach|awg|"
    r"years?|yrs?|months?|mois|ans|meses|años?|jahren?|%"
)
_NUMBER = r"\d+(?:[./]\d+|-\d/\d+)?"
_UNIT_SUFFIX = rf'[- ]?(?:{_UNITS})(?![a-z\d])|in\b| in\.| ?"|[本個枚箱袋冊巻組个片]入?り?|パック|セット'
_MEASURE_PATTERN = re.compile(
    rf"(?<![a-z\d.]){_NUMBER}(?:(?: ?x ?{_NUMBER})*(?:{_UNIT_SUFFIX})|(?: ?x ?{_NUMBER})+c?\b)"
    r"|\b(?:pack|box|lot|case) (?:of|de) \d+"
)
_SEPARATOR_PATTERN = re.compile(r"\s-+\s?|-+\s|[\u2013\u2014:;()\[\]【】「」]")
_CJK = "\u3041-\u30fa\u30fc-\u30ff\u4e00-\u9fff"
_CJK_PATTERN = re.compile(f"[{_CJK}]")
_TOKEN_PATTERN = re.compile(rf"[{_CJK}]+|(?:[^\W_{_CJK}]|[\u0900-\u0e7f]|(?<=\d)\.(?=\d))+|[#|,/&+]")
_ACCENT_PATTERN = re.compile("(?!(?<=n)\u0303)[\u0300-\u036f]")
_DECIMAL_COMMA_PATTERN = re.compile(r"(?<=\d)(?<!,\d\d),(?=\d{1,2}(?![\d,]))")
_SYMBOLS = str.maketrans({"\u2019": "'", "\u201d": '"', "\u201c": '"', "\u2033": '"', "\u00d7": "x", "™": "", "®": ""})


def normalize_text(text: str) -> str:
    """Return `text` case-folded, with decimal points, and without apostrophes and accents other than the tilde of ñ."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text.translate(_SYMBOLS))
        text = unicodedata.normalize("NFC", _ACCENT_PATTERN.sub("", decomposed.casefold()))
    text = text.lower().replace("''", '"').replace("'s", "s").replace("'", " ")
    return _DECIMAL_COMMA_PATTERN.sub(".", text) if "," in text else text


def split_tokens(text: str) -> list[str]:
    """Return the words and `PUNCTUATION` tokens of the normalized `text`."""
    text = _MEASURE_PATTERN.sub(f" {MEASURE} ", text.replace(MEASURE, " "))
    if contains_cjk(text):
        text = _compile_cjk_terms().sub(r" \g<0> ", text)
    return _TOKEN_PATTERN.findall(_SEPARATOR_PATTERN.sub(SEPARATOR, text))


def split_words(text: str) -> list[str]:
    """Normalize `text`, and return its tokens without `PUNCTUATION`."""
    return [token for token in split_tokens(normalize_text(text)) if token not in PUNCTUATION]


def contains_cjk(text: str) -> bool:
    """Return whether `text` has a Chinese or Japanese character."""
    return not text.isascii() and _CJK_PATTERN.search(text) is not None


class Vocabulary:
    """Find labelled terms of one or more words in a sequence of tokens.

    Args:
        labels_by_term: The label of each term. A term that ends in "*" is the prefix of a word.
    """

    def __init__(self, labels_by_term: Mapping[str, str]) -> None:
        self._labels: dict[tuple[str, ...], str] = {}
        self._prefix_labels: dict[str, str] = {}
        self._max_lengths: dict[str, int] = {}
        for term, label in labels_by_term.items():
            words = tuple(_TOKEN_PATTERN.findall(normalize_text(term)))
            if term.endswith("*") and len(words) == 1:
                self._prefix_labels[words[0]] = label
            elif words:
                self._labels[words] = label
                self._max_lengths[words[0]] = max(len(words), self._max_lengths.get(words[0], 0))
        self._prefixes = tuple(sorted(self._prefix_labels, key=len, reverse=True))

    def find_terms(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """Yield the start index, the end index and the label of each longest term in `tokens`, from left to right."""
        end = 0
        for start, token in enumerate(tokens):
            if start < end or not (token in self._max_lengths or token.startswith(self._prefixes)):
                continue
            for length in range(min(self._max_lengths.get(token, 1), len(tokens) - start), 0, -1):
                if label := self.get_label(tokens[start : start + length]):
                    end = start + length
                    if label != IGNORED_LABEL:
                        yield start, end, label
                    break

    def find_labels(self, tokens: Sequence[str]) -> set[str]:
        """Return the labels of the terms in `tokens`."""
        return {label for _, _, label in self.find_terms(tokens)}

    def get_label(self, tokens: Sequence[str]) -> str | None:
        """Return the label of the term that consists of all `tokens`, or None."""
        label = self._labels.get(tuple(tokens))
        if label is None and len(tokens) == 1 and tokens[0].startswith(self._prefixes):
            return next(self._prefix_labels[prefix] for prefix in self._prefixes if tokens[0].startswith(prefix))
        return label


@cache
def load_vocabulary(*names: str) -> Vocabulary:
    """Return the union of the tables `names` of `vocabulary.toml`."""
    tables = [_load_tables()[name] for name in names]
    return Vocabulary({term: label for table in tables for label, terms in table.items() for term in terms})


@cache
def load_terms(name: str, label: str) -> frozenset[str]:
    """Return the normalized terms of `label` in the table `name` of `vocabulary.toml`."""
    return frozenset(map(normalize_text, _load_tables()[name][label]))


@cache
def _load_tables() -> dict[str, dict[str, list[str]]]:
    document = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))
    return {
        name: {label: [term.strip() for term in terms.split(",")] for label, terms in table.items()}
        for name, table in document.items()
    }


@cache
def _compile_cjk_terms() -> re.Pattern[str]:
    terms = {term for table in _load_tables().values() for terms in table.values() for term in terms}
    cjk_terms = sorted((term for term in terms if len(term) > 1 and contains_cjk(term)), key=len, reverse=True)
    return re.compile("|".join(cjk_terms))
