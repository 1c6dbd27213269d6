"""Escaping CSV cells so that a spreadsheet does not evaluate them as formulas."""

import re

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_EXTERNAL_CALL_CHARACTERS = "(|!"  # a formula needs one of these to call a function, a program or another file
# A spreadsheet splits a file at the locale's list separator, regardless of the file's delimiter and quotes.
_EMBEDDED_FORMULA_PATTERN = re.compile(r'(?<=[;,\t\r\n])(?="*[=+\-@])')
_EMBEDDED_EQUALS_PATTERN = re.compile(r'(?<=[;,\t\r\n])(?="*=)')


def escape_text_cell(cell: str, escape_character: str = "'") -> str:
    """Return `cell` with `escape_character` at every position where a spreadsheet could start a formula."""
    escaped_cell = _EMBEDDED_FORMULA_PATTERN.sub(escape_character, cell)
    return escape_character + escaped_cell if cell.startswith(_FORMULA_PREFIXES) else escaped_cell


def escape_key_cell(cell: str) -> str:
    """Return a key with minimal escaping, because other programs match on it.

    Only a potentially harmful formula is escaped. The escape character is a space, which a load strips.
    """
    if any(character in cell for character in _EXTERNAL_CALL_CHARACTERS):
        return escape_text_cell(cell, " ")
    return _EMBEDDED_EQUALS_PATTERN.sub(" ", cell)


def has_embedded_formula(cell: str) -> bool:
    """Return whether a formula could start after a separator character inside `cell`."""
    return bool(_EMBEDDED_FORMULA_PATTERN.search(cell))


def is_safe_unescaped_key(key: str) -> bool:
    """Return whether `key` is safe without escaping: as a formula, it could at most add and subtract."""
    return not key.startswith(("=", "@")) and escape_key_cell(key) == key and not has_embedded_formula(key)
