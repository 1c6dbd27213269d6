"""Profiles: one TOML file for each platform that needs no code, with what the header vocabulary cannot infer."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Literal

from pkgraph.loaders.formats.raw_table import normalize_header


@dataclass(frozen=True)
class Profile:
    """One `[[exports]]` entry of a profile. The header vocabulary selects the columns that it does not name.

    Attributes:
        platform: The name of the TOML file, which is the format in a load's summary.
        table: The name of the plain table that the export holds.
        signature: The titles that together identify the export.
        columns: The title for each role of `headers.toml`, or a list in order of preference. A title that ends in "*"
            matches every column that starts with it, and an empty title leaves the role unread.
        replacements: For each role, the replacement for each RE2 pattern in its cells, applied in order.
        date_order: The order of day and month, where the dates of a load do not settle it.
        has_whole_orders: Whether the export has all lines of each order, so that it replaces the stored order.
    """

    platform: str
    table: str
    signature: Sequence[str]
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    replacements: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    date_order: Literal["dmy", "mdy"] | None = None
    has_whole_orders: bool = False

    def find_columns(self, titles: Sequence[str]) -> dict[str, list[int]]:
        """Return the indices in the header `titles` for each role that the profile names and the header has."""
        normalized_titles = list(map(normalize_header, titles))
        indices_by_role: dict[str, list[int]] = {}
        for role, patterns in self.columns.items():
            for pattern in [patterns] if isinstance(patterns, str) else patterns:
                indices = _find_indices(pattern, normalized_titles)
                if indices or not pattern:
                    indices_by_role.setdefault(role, indices)
        return indices_by_role


@cache
def load_profiles() -> list[Profile]:
    """Return the exports of all profiles, in order of file name and position."""
    paths = sorted((path for path in files(__package__).iterdir() if path.name.endswith(".toml")), key=str)
    return [
        Profile(path.name.removesuffix(".toml"), **entry)
        for path in paths
        for entry in tomllib.loads(path.read_text(encoding="utf-8"))["exports"]
    ]


def find_profile(titles: Sequence[str]) -> Profile | None:
    """Return the first profile whose signature is in the header `titles`, or None."""
    normalized_titles = list(map(normalize_header, titles))
    for profile in load_profiles():
        if all(_find_indices(pattern, normalized_titles) for pattern in profile.signature):
            return profile
    return None


def _find_indices(pattern: str, normalized_titles: list[str]) -> list[int]:
    key = normalize_header(pattern)
    if pattern.endswith("*"):
        return [index for index, title in enumerate(normalized_titles) if title.startswith(key)]
    return [normalized_titles.index(key)] if key and key in normalized_titles else []
