"""Tokenizers for titles and queries, and the encoding of token bags as matrices."""

import re
import sys
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from pkgraph.data.sparse import Matrix

ROMAN_NUMERALS = {"ii": "2", "iii": "3", "iv": "4"}
PREFIX_LENGTH = 4
NUMBER_SUFFIX_LENGTH = 2
MAX_ACRONYM_WORDS = 6
ACRONYM_LENGTHS = (2, 3)


def extract_character_ngrams(word: str, length: int) -> set[str]:
    """Return the substrings of `length` characters of `word`, which is first padded with a space on each side."""
    padded_word = f" {word} "
    return {padded_word[start : start + length] for start in range(max(len(padded_word) - length + 1, 1))}


def extract_trigrams(text: str) -> set[str]:
    """Return the character trigrams of `text` with and without spaces, so that "water heater" matches "waterheater"."""
    variants = (f" {text} ", text.replace(" ", ""))
    return {variant[start : start + 3] for variant in variants for start in range(len(variant) - 2)}


def extract_subwords(text: str) -> set[str]:
    """Return the letter and digit sequences in `text`, with word prefixes and number suffixes.

    For example, "mw3" gives "mw" and "3", and "2012" also gives "12".
    """
    subwords = {ROMAN_NUMERALS.get(subword, subword) for subword in re.findall(r"\d+|[^\W\d]+", text)}
    abbreviations = {
        subword[-NUMBER_SUFFIX_LENGTH:] if subword.isdigit() else subword[:PREFIX_LENGTH]
        for subword in subwords
        if len(subword) >= PREFIX_LENGTH
    }
    return subwords | abbreviations


def extract_acronyms(title: str) -> set[str]:
    """Return the initials of every two or three consecutive words at the start of `title`."""
    initials = "".join(word[0] for word in title.split()[:MAX_ACRONYM_WORDS] if word.isalpha())
    return {
        initials[start : start + length] for length in ACRONYM_LENGTHS for start in range(len(initials) - length + 1)
    }


@dataclass(frozen=True)
class Vocabulary:
    """A sorted list of tokens, each of which is a matrix column."""

    tokens: list[str]

    @cached_property
    def token_indices(self) -> dict[str, int]:
        """The column of each token."""
        return {token: index for index, token in enumerate(self.tokens)}

    def __contains__(self, token: str) -> bool:
        return self.find_token(token) >= 0

    def find_token(self, token: str) -> int:
        """Return the column of `token`, or -1. A binary search spares one request the cost of `token_indices`."""
        index = bisect_left(self.tokens, token)
        return index if self.tokens[index : index + 1] == [token] else -1

    def list_completions(self, prefix: str) -> list[str]:
        """Return the tokens that start with `prefix`, in order."""
        return self.tokens[bisect_left(self.tokens, prefix) : bisect_left(self.tokens, prefix + chr(sys.maxunicode))]

    def encode_bags(self, bags: Sequence[set[str]]) -> Matrix:
        """Return the binary [bags, tokens] matrix of `bags`. Out-of-vocabulary tokens are ignored."""
        token_indices = self.token_indices
        rows = [sorted(token_indices[token] for token in bag if token in token_indices) for bag in bags]
        offsets = np.cumsum([0, *map(len, rows)])
        columns = np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1])
        return Matrix((np.ones(len(columns), np.float32), columns, offsets), (len(bags), len(self.tokens)))


def fit_vocabulary(bags: Sequence[set[str]]) -> tuple[Vocabulary, Matrix]:
    """Return the vocabulary of all tokens in `bags`, and the [bags, tokens] encoding of `bags`."""
    vocabulary = Vocabulary(sorted(set().union(*bags)))
    return vocabulary, vocabulary.encode_bags(bags)
