"""Which rules apply, and whether the edges reflect them. Every reader of lists checks this, so it imports little."""

import hashlib
from dataclasses import dataclass
from datetime import date

from pkgraph import cypher
from pkgraph.errors import StateError
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import MANAGED_DATABASE
from pkgraph.home import Home
from pkgraph.ranking.rules import RULES_FILE_NAME, Rule, parse_rules
from pkgraph.toml_entries import read_toml_text


@dataclass(frozen=True)
class RuleState:
    """The rules that apply to a shop, and the rules that its edges reflect.

    Attributes:
        text: The content of the rules file that applies.
        rules: The parsed rules, including those whose dates exclude today.
        applied_fingerprint: The fingerprint of the rules that the edges reflect, or None if that is uncertain.
        stored_text: The graph's copy of the rules file.
        is_from_home: Whether `text` is the home's file rather than the graph's copy.
        is_price_change_due: Whether a sale has started or ended since the prices were written.
    """

    text: str
    rules: list[Rule]
    applied_fingerprint: str | None
    stored_text: str
    is_from_home: bool
    is_price_change_due: bool

    @property
    def active_rules(self) -> list[Rule]:
        """The rules whose dates include today."""
        return [rule for rule in self.rules if rule.is_active_on(date.today())]

    @property
    def fingerprint(self) -> str:
        """A digest that changes with the file, and on the day that a rule starts or ends."""
        return _hash_text(f"{[rule.line for rule in self.active_rules]}{self.text}")


def read_home_rules(home: Home) -> tuple[str, list[Rule]] | None:
    """Read the home's rules file.

    Returns:
        The text and the parsed rules, which are empty if the file was deleted, or None if the home never had one.

    Raises:
        InputError: The file is not UTF-8, or a rule is invalid.
    """
    path = home.path / RULES_FILE_NAME
    if not path.exists():
        return ("", []) if home.read_settings().has_rules_file else None
    text = read_toml_text(path)
    return text, parse_rules(text)


def read_rule_state(home: Home, graph: GraphClient) -> RuleState:
    """Return the home's rules, or the graph's copy if another home on the same server has changed it since.

    Raises:
        InputError: A rule is invalid.
        StateError: The home's file would remove a block that another home added.
    """
    (record,) = graph.execute_read(cypher.load_query("read/shop/rules"))
    stored_text = record["text"] or ""
    home_rules = read_home_rules(home)
    if home_rules and not _can_replace_stored_rules(home, *home_rules, stored_text):
        home_rules = None
    text, rules = home_rules or (stored_text, parse_rules(stored_text))
    if home_rules and text == stored_text and home.exists:
        _save_rules_digest(home, text)
    return RuleState(text, rules, record["applied"], stored_text, home_rules is not None, record["is_price_change_due"])


def record_applied_rules(home: Home, graph: GraphClient, state: RuleState, is_applied: bool) -> None:
    """Store which rules the edges reflect.

    Args:
        home: The home, which records the digest of its applied file.
        graph: The database client.
        state: The current rules.
        is_applied: Whether the edges reflect `state`. Otherwise they are marked as reflecting no known rules.
    """
    query = cypher.load_query("write/shop/rules")
    if not is_applied:
        graph.execute_write(query, text=state.stored_text, applied=None)
        return
    graph.execute_write(query, text=state.text, applied=state.fingerprint)
    if state.is_from_home and home.exists:
        _save_rules_digest(home, state.text)


def _can_replace_stored_rules(home: Home, text: str, rules: list[Rule], stored_text: str) -> bool:
    """A home that has not seen the graph's rules replaces them only with an edited file that keeps all their blocks."""
    settings = home.read_settings()
    if text == stored_text or settings.database == MANAGED_DATABASE:
        return True
    stored_rules = parse_rules(stored_text)
    is_format_1_author = settings.has_rules_file and settings.rules_digest is None
    if not stored_rules or is_format_1_author or settings.rules_digest == _hash_text(stored_text):
        return True
    if not rules or settings.rules_digest == _hash_text(text):
        return False
    blocks = [rule.values for rule in rules if rule.action == "block"]
    if all(rule.values in blocks for rule in stored_rules if rule.action == "block"):
        return True
    raise StateError(
        f"{home.path / RULES_FILE_NAME} lacks blocks that another home has put in this graph, so it was not applied. "
        "Copy that home's rules into it first, or delete it to follow them."
    )


def _save_rules_digest(home: Home, text: str) -> None:
    has_file = (home.path / RULES_FILE_NAME).exists()
    home.update_settings(has_rules_file=has_file, rules_digest=_hash_text(text) if has_file else None)


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
