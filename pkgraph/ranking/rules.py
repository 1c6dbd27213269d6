"""Parsing and validation of rules.toml. Every error names its line."""

import math
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from pkgraph.data.services import SERVICE_KINDS
from pkgraph.errors import InputError
from pkgraph.toml_entries import TomlEntry, parse_entries

RULES_FILE_NAME = "rules.toml"
ACTIONS = ("block", "pin", "boost", "allow")
TARGET_KEYS = ("product", "category", "brand", "tag", "title_words", "column", "service")
SOURCE_KEYS = tuple(f"on_{key}" for key in TARGET_KEYS if key != "service")
PRICE_RATIO_KEYS = ("price_ratio_above", "price_ratio_below")
RULE_KEYS = (*TARGET_KEYS, *SOURCE_KEYS, *PRICE_RATIO_KEYS, "relation", "from", "until", "by", "note")
PRODUCT_RELATIONS = ("complement", "substitute", "co_view")
_CHOICES = {"relation": (*PRODUCT_RELATIONS, "search"), "service": SERVICE_KINDS}


@dataclass(frozen=True)
class Rule:
    """One rule. It matches a pair if every key does, and a key with several values matches if any value does.

    Attributes:
        action: One of ACTIONS.
        line: The line on which the rule starts.
        values: The parsed value of each key. That of `column` and `on_column` has the values of each column name.
        key_lines: The line of each key.
    """

    action: str
    line: int
    values: dict[str, Any]
    key_lines: dict[str, int]

    @property
    def relations(self) -> tuple[str, ...]:
        """The relations to which the rule applies."""
        default_relations = ("complement",) if self.action == "pin" else _CHOICES["relation"]
        return tuple(self.values.get("relation") or default_relations)

    def is_active_on(self, day: date) -> bool:
        """Return whether `day` is within the rule's `from` and `until` dates, both inclusive."""
        return bool(self.values.get("from", day) <= day <= self.values.get("until", day))

    def build_error(self, key: str, message: str) -> InputError:
        """Return an error with `message` that names the line of `key`, or else the rule's first line."""
        return InputError(f"{RULES_FILE_NAME}, line {self.key_lines.get(key, self.line)}: {message}")


def parse_rules(text: str) -> list[Rule]:
    """Parse the content of rules.toml.

    Args:
        text: The content of the file.

    Returns:
        The rules, in the order of their lines.

    Raises:
        InputError: The text is not TOML, or a rule is invalid.
    """
    return [_build_rule(entry) for entry in parse_entries(text, RULES_FILE_NAME, ACTIONS, "rule")]


def _build_rule(entry: TomlEntry) -> Rule:
    entry.check_keys(RULE_KEYS, "a rule")
    values = {key: _parse_value(entry, key, value) for key, value in entry.values.items()}
    rule = Rule(entry.header, entry.line, values, entry.key_lines)
    _validate_rule(rule)
    return rule


def _parse_value(entry: TomlEntry, key: str, value: Any) -> Any:
    if key in ("from", "until"):
        try:
            return value.date() if isinstance(value, datetime) else date.fromisoformat(str(value))
        except ValueError:
            raise entry.build_error(key, f"{key} must be a date such as 2027-01-31, not {value!r}.") from None
    if key in (*PRICE_RATIO_KEYS, "by"):
        if type(value) not in (int, float) or not 0 < value < math.inf:
            raise entry.build_error(key, f"{key} must be a number above 0 such as 1.5, with no quotes, not {value!r}.")
        return value
    if key in ("column", "on_column"):
        if not value or not isinstance(value, dict):
            raise entry.build_error(key, f'{key} must name a kept column, as in {key} = {{ season = "winter" }}.')
        return {name: entry.parse_texts(key, cell, (str, int, float, bool)) for name, cell in value.items()}
    if key == "note":
        return [str(text).strip() for text in (value if isinstance(value, list) else [value])]
    return entry.parse_choices(key, _CHOICES[key]) if key in _CHOICES else entry.parse_texts(key, value)


def _validate_rule(rule: Rule) -> None:
    values, action = rule.values, rule.action
    selector_keys = [*TARGET_KEYS, *PRICE_RATIO_KEYS]
    if action == "block":
        selector_keys += SOURCE_KEYS
    if not values.keys() & selector_keys:
        raise rule.build_error(
            "", f"this {action} rule does not say what to {action}. Give one of {', '.join(selector_keys)}."
        )
    if (action == "boost") != ("by" in values):
        raise rule.build_error("by", "a boost rule, and no other, needs a factor such as by = 1.5.")
    if action == "pin" and "search" in rule.relations:
        raise rule.build_error("relation", "a pin applies to a product's lists, not to the relation search.")
    if values.get("from", date.min) > values.get("until", date.max):
        raise rule.build_error("until", "the rule ends before it starts.")
    min_key, max_key = PRICE_RATIO_KEYS
    if values.get(min_key, 0) >= values.get(max_key, math.inf):
        raise rule.build_error(max_key, f"{min_key} must be less than {max_key}. For either side, write two rules.")
