"""Reading a taxonomy's text file: one category path per line, optionally in a platform's `TaxonomyFormat`."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pkgraph.errors import InputError
from pkgraph.loaders.formats import streams
from pkgraph.loaders.platform import TaxonomyFormat
from pkgraph.loaders.registry import PLATFORMS
from pkgraph.text import (
    CATEGORY_LIMITS_DESCRIPTION,
    CATEGORY_SEPARATOR,
    is_oversized_category,
    list_path_prefixes,
    split_category_path,
)

CUSTOM_TAXONOMY_NAME = "custom"

_FORMATS = [platform.taxonomy_format for platform in PLATFORMS if platform.taxonomy_format]
_FILE_DESCRIPTIONS = ", ".join(sorted(taxonomy_format.file_description for taxonomy_format in _FORMATS))
_FORMAT_HINT = f"Expected {_FILE_DESCRIPTIONS}, or a path such as A > B on each line."
_NON_TEXT_SUFFIXES = (".xls", ".xlsx", ".json", ".parquet", ".yml")
_MAX_DISPLAYED_PATH_LENGTH = 60


@dataclass(frozen=True)
class Taxonomy:
    """A category taxonomy.

    Attributes:
        name: A `TaxonomyFormat.name`, or `CUSTOM_TAXONOMY_NAME`.
        categories: Rows of `path` and `code`, sorted by path. `code` is the publisher's id, or else the path.
    """

    name: str
    categories: pd.DataFrame


def read_taxonomy(path: Path, encoding: str = "utf-8") -> Taxonomy:
    """Read and validate a taxonomy file.

    Args:
        path: The text file, optionally compressed.
        encoding: The text encoding.

    Raises:
        InputError: The file cannot be read or is not a taxonomy.
    """
    all_lines = _read_lines(path, encoding)
    comments = " ".join(line for line in all_lines.values() if line.startswith("#")).lower()
    lines = {line_number: line for line_number, line in all_lines.items() if not line.startswith("#")}
    if not any(">" in line for line in lines.values()):
        raise InputError(f"{path}: this is not a taxonomy, since no line holds a path. {_FORMAT_HINT}")
    first_line = lines[min(lines)]
    line_format = next((candidate for candidate in _FORMATS if re.fullmatch(candidate.line_pattern, first_line)), None)

    codes: dict[str, str] = {}
    line_numbers: dict[str, int] = {}
    for line_number, line in lines.items():
        category, code = _parse_line(f"{path}, line {line_number}", line, line_format)
        codes.setdefault(category, code)
        line_numbers.setdefault(category, line_number)
    # A catalog or a web page also contains ">", but only a taxonomy lists every ancestor on its own line.
    for category, line_number in line_numbers.items():
        if missing_paths := [prefix for prefix in list_path_prefixes(category) if prefix not in codes]:
            raise InputError(
                f"{path}, line {line_number}: this is not a taxonomy, since "
                f"{missing_paths[0][:_MAX_DISPLAYED_PATH_LENGTH]!r} has no line of its own. {_FORMAT_HINT}"
            )
    categories = pd.DataFrame(sorted(codes.items()), columns=["path", "code"])
    return Taxonomy(_identify_taxonomy(line_format, comments), categories)


def _read_lines(path: Path, encoding: str) -> dict[int, str]:
    """Return the stripped non-blank lines by line number."""
    with streams.translate_read_errors(path):
        file_path, *other_paths = streams.list_files(path)
        if other_paths or streams.get_format_suffix(file_path) in _NON_TEXT_SUFFIXES:
            raise InputError(f"{path}: a taxonomy is read from its text file. {_FORMAT_HINT}")
        with streams.open_text(file_path, encoding) as stream:
            lines = {line_number: line.strip() for line_number, line in enumerate(stream, 1) if line.strip()}
    for line_number, line in lines.items():
        if "\0" in line:
            raise streams.build_encoding_error(path, line_number, encoding)
    return lines


def _parse_line(location: str, line: str, line_format: TaxonomyFormat | None) -> tuple[str, str]:
    """Return the normalized category path and its code."""
    match = re.fullmatch(line_format.line_pattern, line) if line_format else None
    levels = split_category_path(match[2] if match else line)
    if (line_format and not match) or not all(levels):
        raise InputError(f"{location}: this is not a category of a taxonomy. {_FORMAT_HINT}")
    category = CATEGORY_SEPARATOR.join(levels)
    if is_oversized_category(category):
        raise InputError(f"{location}: this category is {CATEGORY_LIMITS_DESCRIPTION}. {_FORMAT_HINT}")
    return category, match[1] if match else category


def _identify_taxonomy(line_format: TaxonomyFormat | None, comments: str) -> str:
    if line_format and not line_format.comment_marker:
        return line_format.name
    for taxonomy_format in _FORMATS:
        if taxonomy_format.comment_marker and taxonomy_format.comment_marker in comments:
            return taxonomy_format.name
    return CUSTOM_TAXONOMY_NAME
