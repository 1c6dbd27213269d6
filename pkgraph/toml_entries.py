"""Parsing of the TOML files that users write: a list of entries such as `[[block]]`. Every error names its line."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pkgraph.errors import InputError

# The advice for a line with a syntax error is that of the first pattern that it matches.
_SYNTAX_ADVICE = {
    "[\u2018-\u201f\u00ab\u00bb]": "Write straight quotes, not a word processor's curly ones.",
    r"[^\S \t\r]|[\u200b\ufeff]": "The line holds a no-break or invisible space. Type it again.",
    r"(?i)^\s*(from|until)\s*=": "Write a date as 2027-01-31.",
    r"=\s*\d+,\d": "Write a number with a decimal point, such as 1.5, and a list in brackets.",
    "": 'Text needs straight quotes, as in product = "A", and each {noun} starts with a line such as [[{header}]].',
}


@dataclass(frozen=True)
class TomlEntry:
    """One table of a file.

    Attributes:
        file_name: The name of the file.
        header: The name of the table, in lower case.
        line: The line on which the table starts.
        values: The TOML value of each normalized key.
        key_lines: The line of each normalized key.
    """

    file_name: str
    header: str
    line: int
    values: dict[str, Any]
    key_lines: dict[str, int]

    def build_error(self, key: str, message: str) -> InputError:
        """Return an error with `message` that names the line of `key`, or else the entry's first line."""
        return InputError(f"{self.file_name}, line {self.key_lines.get(key, self.line)}: {message}")

    def check_keys(self, known_keys: Sequence[str], subject: str) -> None:
        """Raise an InputError about `subject`, such as "a rule", if the entry has a key outside `known_keys`."""
        for key in self.values:
            if key not in known_keys:
                similar_keys = difflib.get_close_matches(key, known_keys, 1)
                advice = f"The keys are {', '.join(known_keys)}."
                if similar_keys:
                    advice = f"Did you mean {similar_keys[0]}?"
                raise self.build_error(key, f"{subject} has no key {key!r}. {advice}")

    def parse_texts(self, key: str, value: Any, value_types: tuple[type, ...] = (str, int)) -> list[str]:
        """Return the texts in the `value` of `key`, or raise InputError unless it is one or more of `value_types`."""
        items = value if isinstance(value, list) else [value]
        if not items or not all(type(item) in value_types and str(item).strip() for item in items):
            raise self.build_error(key, f'{key} must be text in quotes, or a list such as ["a", "b"].')
        return [str(item).strip() for item in items]

    def parse_choices(self, key: str, choices: Sequence[str]) -> list[str]:
        """Return the `choices` that `key` names, in any letter case, or raise InputError if it names another value."""
        choice_by_key = {_normalize_key(choice): choice for choice in choices}
        texts = self.parse_texts(key, self.values[key])
        for text in texts:
            if _normalize_key(text) not in choice_by_key:
                raise self.build_error(key, f"there is no {key} {text!r}. Choose from {', '.join(choices)}.")
        return [choice_by_key[_normalize_key(text)] for text in texts]


def read_toml_text(path: Path) -> str:
    """Return the text of the file at `path` without a byte order mark, or raise InputError if it is not UTF-8."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_entries(text: str, file_name: str, headers: Sequence[str], noun: str) -> list[TomlEntry]:
    """Parse a file into its entries.

    Args:
        text: The content of the file.
        file_name: The file's name in error messages.
        headers: The names that a table may have.
        noun: What error messages call an entry, such as "rule".

    Returns:
        The entries, in the order of their lines.

    Raises:
        InputError: The text is not TOML, has a value outside the tables `headers`, or repeats a key.
    """
    lines = text.split("\n")
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        position = re.search(r" \(at line (\d+)", str(error))
        line_number = int(position[1]) if position else text.rstrip().count("\n") + 1
        advice = next(
            advice for pattern, advice in _SYNTAX_ADVICE.items() if re.search(pattern, lines[line_number - 1])
        )
        cause = str(error).partition(" (at ")[0]
        raise InputError(
            f"{file_name}, line {line_number}: {cause}. {advice.format(noun=noun, header=headers[0])}"
        ) from None
    entries = []
    for name, value in document.items():
        start_lines = _find_lines(lines, rf"\s*\[+\s*['\"]?{re.escape(name)}\b")
        start_lines = start_lines or [*_find_lines(lines, rf".*\b{re.escape(name)}\b"), 1]
        tables = value if isinstance(value, list) else [value]
        if name.lower() not in headers or not all(isinstance(table, dict) for table in tables):
            raise InputError(
                f"{file_name}, line {start_lines[0]}: {name!r} starts no {noun}. "
                f"A {noun} starts with one of {', '.join(f'[[{header}]]' for header in headers)}."
            )
        for index, table in enumerate(tables):
            start_line = start_lines[min(index, len(start_lines) - 1)]
            entries.append(_build_entry(file_name, name.lower(), table, lines, start_line))
    return sorted(entries, key=lambda entry: entry.line)


def _build_entry(file_name: str, header: str, table: dict[str, Any], lines: list[str], start_line: int) -> TomlEntry:
    entry = TomlEntry(file_name, header, start_line, {_normalize_key(key): value for key, value in table.items()}, {})
    for key in table:
        key_lines = _find_lines(lines, rf"\s*['\"]?{re.escape(key)}['\"]?\s*[=.]", start_line, max_count=1)
        entry.key_lines[_normalize_key(key)] = min(key_lines, default=start_line)
    for key, count in Counter(map(_normalize_key, table)).items():
        if count > 1:
            raise entry.build_error(key, f'{key} appears twice. Give it one list, such as ["a", "b"].')
    return entry


def _find_lines(lines: list[str], pattern: str, start_line: int = 1, max_count: int | None = None) -> list[int]:
    """Return the 1-based numbers of the lines that match `pattern`."""
    line_numbers = (number for number in range(start_line, len(lines) + 1) if re.match(pattern, lines[number - 1]))
    return list(islice(line_numbers, max_count))


def _normalize_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", normalize("NFKC", key).strip().lower())
