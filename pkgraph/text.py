"""Tokenization, and operations on category paths."""

import html
import unicodedata

import regex

from pkgraph.filler_words import FILLER_WORDS

MAX_TOKEN_LENGTH = 40  # characters
MAX_QUERY_TOKEN_COUNT = 10  # the query length of the PKG paper
CATEGORY_SEPARATOR = " > "
MAX_CATEGORY_DEPTH = 100
MAX_CATEGORY_LENGTH = 1000  # characters; Neo4j indexes keys of up to about 8,000 bytes
CATEGORY_LIMITS_DESCRIPTION = f"over {MAX_CATEGORY_DEPTH} levels deep or {MAX_CATEGORY_LENGTH:,} characters long"

STOP_WORDS = frozenset({"an", "and", "are", "by", "for", "from", "in", "is", "it", "of", "or", "the", "to", "with"})

_MARKUP_PATTERN = regex.compile(r"<(script|style)\b[^<>]*>[^<]*|</?[a-zA-Z!][^<>]*>", regex.IGNORECASE)
UNSEGMENTED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
# Group 1 is a run in a script without spaces. Group 2 is a word, which may contain "." or "/" between digits.
_TOKEN_PATTERN = regex.compile(
    rf"([{UNSEGMENTED_SCRIPTS}]+)|((?:[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSEGMENTED_SCRIPTS}]]|(?<=\d)[./](?=\d))+)",
    regex.V1,
)


def strip_markup(text: str) -> str:
    """Return `text` without HTML tags, and with its character references resolved."""
    return html.unescape(_MARKUP_PATTERN.sub(" ", text))


def tokenize_text(text: str | None) -> list[str]:
    """Return the lowercase tokens of `text` in order, without HTML markup and stop words.

    Scripts that are written without spaces are split into character bigrams.
    """
    plain_text = unicodedata.normalize("NFKC", strip_markup(text or "")).lower()
    tokens: list[str] = []
    for unsegmented_run, word in _TOKEN_PATTERN.findall(plain_text.replace("'", "").replace("\u2019", "")):
        if unsegmented_run:
            bigram_count = max(len(unsegmented_run) - 1, 1)
            tokens.extend(unsegmented_run[start : start + 2] for start in range(bigram_count))
        elif word not in STOP_WORDS and len(word) <= MAX_TOKEN_LENGTH:
            tokens.append(word)
    return tokens


def tokenize_query(query: str) -> list[str]:
    """Return the first `MAX_QUERY_TOKEN_COUNT` distinct tokens of `query`."""
    return list(dict.fromkeys(tokenize_text(query)))[:MAX_QUERY_TOKEN_COUNT]


def is_descriptive_word(word: str) -> bool:
    """Return whether `word` has several characters, is no filler word, and has no digit, as sizes and codes do."""
    return len(word) > 1 and word not in FILLER_WORDS and not any(character.isdigit() for character in word)


def normalize_unicode(text: str) -> str:
    """Return `text` in Unicode NFC, so that accents that macOS saves decomposed compare equal."""
    return unicodedata.normalize("NFC", text)


def split_category_path(path: str) -> list[str]:
    """Return the levels of `path`, with normalized whitespace and Unicode."""
    return [" ".join(level.split()) for level in normalize_unicode(path).split(">")]


def is_oversized_category(path: str) -> bool:
    """Return whether `path` exceeds `MAX_CATEGORY_LENGTH` or `MAX_CATEGORY_DEPTH`."""
    return len(path) > MAX_CATEGORY_LENGTH or path.count(CATEGORY_SEPARATOR) >= MAX_CATEGORY_DEPTH


def parse_category_paths(cell: str | None) -> list[str]:
    """Return the distinct normalized paths in a cell such as "A>B | C"."""
    paths = (CATEGORY_SEPARATOR.join(filter(None, split_category_path(path))) for path in (cell or "").split("|"))
    return [path for path in dict.fromkeys(paths) if path]


def list_path_prefixes(path: str) -> list[str]:
    """Return the ancestors of `path`, starting at the root, followed by `path` itself."""
    levels = path.split(CATEGORY_SEPARATOR)
    return [CATEGORY_SEPARATOR.join(levels[:depth]) for depth in range(1, len(levels) + 1)]
