"""Matching the titles of a header against `headers.toml`."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple
from unicodedata import normalize

MAX_TITLE_LENGTH = 100  # characters

# Digits, a currency, and a suffix in brackets: "Image 2", "Price EUR", "Price [High Street]".
_QUALIFIER_PATTERN = re.compile(r"\d+|\b(EUR|USD|GBP|CHF|BRL|CAD|AUD|MXN)\b|(?<=.)[(\[].*", re.DOTALL)


class TitleMatch(NamedTuple):
    """How well a title names a role. A smaller tuple is a better match."""

    tier: int
    has_qualifier: bool
    is_generic: bool


@dataclass(frozen=True)
class Role:
    """One meaning that a column of a file can have.

    Attributes:
        tiers_by_title: The tier of each folded title.
        generic_tier: The tier of the titles that have other common meanings.
        value_check: The name of the check that the column's cells must pass, or None.
    """

    tiers_by_title: dict[str, int]
    generic_tier: int
    value_check: str | None

    def match_title(self, title: str) -> TitleMatch | None:
        """Return how well `title` names this role, or None if it does not."""
        key, has_qualifier = _get_lookup_key(title)
        tier = self.tiers_by_title.get(key)
        return None if tier is None else TitleMatch(tier, has_qualifier, tier == self.generic_tier)


@cache
def load_roles(table_name: str) -> dict[str, Role]:
    """Return the roles of the plain table `table_name` by name, in the order in which they take columns."""
    roles = {}
    for name, entry in _load_document().get(table_name, {}).items():
        tiers = [*entry["tiers"], entry.get("generic", "")]
        tiers_by_title: dict[str, int] = {}
        for tier, templates in reversed(list(enumerate(tiers))):
            for template in templates.split(","):
                tiers_by_title |= dict.fromkeys(_expand_template(template.strip()), tier)
        roles[name] = Role(tiers_by_title, len(tiers) - 1, entry.get("values"))
    return roles


def list_role_names() -> set[str]:
    """Return the names of the roles of all tables."""
    return {name for table_name in _load_document().keys() - {"words"} for name in load_roles(table_name)}


def is_vocabulary_title(title: str) -> bool:
    """Return whether `title` names a role of any table."""
    return len(title) <= MAX_TITLE_LENGTH and _get_lookup_key(title)[0] in _collect_titles()


@cache
def _load_document() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("headers.toml").read_text(encoding="utf-8"))


@cache
def _collect_titles() -> frozenset[str]:
    table_names = _load_document().keys() - {"words"}
    return frozenset().union(*(role.tiers_by_title for name in table_names for role in load_roles(name).values()))


@cache
def _load_filler_words() -> frozenset[str]:
    return frozenset(word.strip() for word in _load_document()["words"]["filler"].split(","))


@lru_cache(4096)
def _get_lookup_key(title: str) -> tuple[str, bool]:
    """Return the folded `title`, without its qualifier if the vocabulary lacks it, and whether one was removed."""
    key = _fold_title(title)
    if key in _collect_titles():
        return key, False
    return _fold_title(_QUALIFIER_PATTERN.sub(" ", title)), True


def _fold_title(title: str) -> str:
    """Return the letters and digits of `title`, case-folded, without accents and filler words."""
    text = re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", title)).casefold()
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=.)#", " no", text))
    return "".join(word for word in words if word not in _load_filler_words())


@cache
def _fold_word_list(name: str) -> list[str]:
    return list(map(_fold_title, _load_document()["words"][name].split(",")))


def _expand_template(template: str) -> list[str]:
    """Return the folded titles that a template such as "{order} {id}" stands for."""
    parts = re.findall(r"\{(\w+)\}|([^{}\s][^{}]*)", template)
    choices = [_fold_word_list(list_name) if list_name else [_fold_title(text)] for list_name, text in parts]
    return ["".join(order) for words in product(*choices) for order in (words, words[::-1]) if words]
