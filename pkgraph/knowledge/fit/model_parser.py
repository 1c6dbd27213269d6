"""Parse the device models in a text, such as "iphone 13" and "iphone 14 pro" in "Case for iPhone 13/14 Pro"."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pkgraph.knowledge.fit.vocabulary import PUNCTUATION, load_terms, load_vocabulary, split_tokens

MAX_CODE_LENGTH = 12
MAX_TARGET_DISTANCE = 5  # tokens between a model and the marker, or the previous model of its list

_LIST_SEPARATORS = frozenset({"/", ",", "&", "and", "or", "und", "oder", "et", "ou", "y", "o"})
_DIGIT_PATTERN = re.compile(r"\d")
_CODE_PATTERN = re.compile(r"[a-z\d]*\d[a-z\d]*")
_NUMBERED_CODE_PATTERN = re.compile(r"\d{1,4}[a-z]?")  # such a code identifies a model only within its line
_YEAR_PATTERN = re.compile(r"(19[89]|20[0-3])\d")
_REWRITES = (
    (re.compile(r"\b([a-z]{1,3})-(?=[a-z]{0,3}\d)(?!\d+-)"), r"\1"),  # "WH-1000XM4"
    (re.compile(r"\b(iphone|ipad|pixel|hero|note|playstation)(?=\d)"), r"\1 "),
    (re.compile(r"(?<=\d)(?:st|nd|rd|th)\b"), ""),
    (re.compile(r"(?<=\d)(pro|plus|max|mini|ultra)\b"), r" \1"),
    (re.compile(r"(?<=[a-z\d])\+(?![a-z\d+])"), " plus"),
    (re.compile(r"\biphone x\b"), "iphone 10"),
    (re.compile(r"\b\d+[- ]in[- ]\d+\b"), " "),
)


class Model(NamedTuple):
    """One mention of a model.

    Attributes:
        line: The word or known line that precedes the code, such as "iphone" or "nikon".
        key: The text by which equal models match.
        has_code: Whether it has a code, unlike "ipad air".
        is_known: Whether `line` is in the vocabulary of device lines.
        is_target: Whether it follows a marker such as "for".
    """

    line: str
    key: str
    has_code: bool
    is_known: bool
    is_target: bool

    @property
    def range(self) -> tuple[str, str]:
        """The line and the key up to its first digit, which successive models such as S23 and S24 share."""
        return self.line, _DIGIT_PATTERN.split(self.key, maxsplit=1)[0]


def parse_models(text: str) -> list[Model]:
    """Return the models in the normalized `text`. A model is a line, then a code and modifiers such as "pro"."""
    if _DIGIT_PATTERN.search(text) or "iphone" in text:
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    markers = load_terms("device", "marker")
    tokens = split_tokens(text)
    known_lines = {start: (end, line) for start, end, line in load_vocabulary("device_line").find_terms(tokens)}
    models: list[Model] = []
    non_lines = _load_non_lines()
    target_end = -1
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token in markers:
            target_end = index + MAX_TARGET_DISTANCE
        elif token in load_terms("device", "inclusion") and tokens[index - 1] not in markers:
            target_end = -1
        is_target = index <= target_end
        is_known = index in known_lines
        if is_known:
            start, line = known_lines[index]
        elif _is_code(token):
            start, line = index, ""
        elif token in non_lines:
            index += 1
            continue
        else:
            start, line = index + 1, token
        suffixes, end = _parse_suffixes(tokens, start)
        mentions = (_build_model(line, suffix, is_known, is_target) for suffix in suffixes)
        models.extend(filter(None, mentions))
        if is_target and suffixes[0]:
            target_end = end + MAX_TARGET_DISTANCE
        index = max(end, index + 1)
    return models


@cache
def _load_non_lines() -> frozenset[str]:
    """Return the tokens that cannot be a line."""
    labels = ("marker", "inclusion", "filler", "counter")
    return PUNCTUATION.union(load_terms("accessory", "noun"), *(load_terms("device", label) for label in labels))


def _is_code(token: str) -> bool:
    return (
        not token.isalpha()
        and len(token) <= MAX_CODE_LENGTH
        and _CODE_PATTERN.fullmatch(token) is not None
        and token not in load_terms("device", "standard")
        and not _YEAR_PATTERN.fullmatch(token)
    )


def _parse_suffixes(tokens: Sequence[str], index: int) -> tuple[list[list[str]], int]:
    """Parse a list such as "12 / 12 pro / pro max" at `index`, and return its items and its end index."""
    modifiers, fillers = load_terms("device", "modifier"), load_terms("device", "filler")
    suffixes: list[list[str]] = [[]]
    while index < len(tokens):
        token, suffix = tokens[index], suffixes[-1]
        if token in modifiers:
            if not suffix and len(suffixes) > 1 and token not in ("se", "xr", "xs"):
                suffix.extend(filter(_is_code, suffixes[-2]))
            suffix.append(token)
        elif _is_code(token):
            if any(map(_is_code, suffix)):
                suffixes.append([])
            suffixes[-1].append(token)
        elif token in _LIST_SEPARATORS and suffix:
            suffixes.append([])
        elif token not in fillers:
            break
        index += 1
    return [suffixes[0], *filter(None, suffixes[1:])], index


def _build_model(line: str, suffix: list[str], is_known: bool, is_target: bool) -> Model | None:
    code = next(filter(_is_code, suffix), None)
    if code is None:
        return Model(line, " ".join([line, *suffix]), False, True, is_target) if is_known else None
    if _NUMBERED_CODE_PATTERN.fullmatch(code) or (is_known and line != "galaxy"):
        return Model(line, " ".join([line, *suffix]), True, is_known, is_target) if line else None
    # "Samsung S24" and "Galaxy S24" are one model.
    return Model(line, " ".join(suffix[suffix.index(code) :]), True, is_known, is_target)
