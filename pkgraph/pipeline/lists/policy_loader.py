"""Building the list policy from the graph or from a workspace, and checking its rules against the catalog."""

import pandas as pd

from pkgraph.graph.client import GraphClient
from pkgraph.graph.storage import catalog_reader, workspace_storage
from pkgraph.home import Home
from pkgraph.ingest.workspace import Workspace
from pkgraph.pipeline.lists import rule_state
from pkgraph.progress import log_info
from pkgraph.ranking.policy import POLICY_COLUMNS, ListPolicy
from pkgraph.ranking.rules import SOURCE_KEYS, TARGET_KEYS, Rule


def read_policy(graph: GraphClient, rules: list[Rule], mirror: Workspace | None = None) -> ListPolicy:
    """Return the policy of `rules` and the catalog nodes, which are read from `mirror` if it is given."""
    if mirror:
        return ListPolicy(*workspace_storage.read_mirrored_catalog(mirror, *POLICY_COLUMNS), rules)
    return ListPolicy(*catalog_reader.read_catalog(graph, *POLICY_COLUMNS), rules)


def read_current_policy(home: Home, graph: GraphClient) -> ListPolicy:
    """Return the policy of the rules that are active today and the catalog nodes."""
    return read_policy(graph, rule_state.read_rule_state(home, graph).active_rules)


def build_policy(workspace: Workspace, rules: list[Rule]) -> ListPolicy:
    """Return the policy that `read_policy` returns once `workspace` is written to the graph."""
    return ListPolicy(*workspace_storage.read_expected_catalog(workspace, *POLICY_COLUMNS), rules)


def check_rules(policy: ListPolicy, rules: list[Rule], *, strict: bool) -> bool:
    """Log each value of the rules that matches no product.

    Args:
        policy: The policy whose catalog is matched.
        rules: The rules to check.
        strict: Whether a fatal error is raised instead of logged.

    Returns:
        Whether no error is fatal.

    Raises:
        InputError: `strict` is true, and a rule has a fatal error.
    """
    is_valid = True
    for rule in rules:
        for is_fatal, error in policy.selector.find_rule_errors(rule):
            if is_fatal and strict:
                raise error
            is_valid &= not is_fatal
            log_info(str(error))
    return is_valid


def describe_rules(home: Home, graph: GraphClient) -> pd.DataFrame:
    """Return a row for each rule: whether it is active today, and how many targets and sources it matches."""
    state = rule_state.read_rule_state(home, graph)
    policy = read_policy(graph, state.rules)
    active_rules = state.active_rules
    rows = []
    for rule in state.rules:
        match_counts = [
            int(policy.selector.match_products(rule, keys).sum()) if rule.values.keys() & keys else None
            for keys in (TARGET_KEYS, SOURCE_KEYS)
        ]
        status = "in force" if rule in active_rules else "not today"
        rows.append((rule.line, rule.action, status, *match_counts, _format_rule_value(rule.values)))
    check_rules(policy, [rule for rule in state.rules if rule not in active_rules], strict=False)
    columns = ["line", "action", "state", "products", "pages", "rule"]
    return pd.DataFrame(rows, columns=columns).astype({"products": "Int64", "pages": "Int64"})


def _format_rule_value(value: object) -> str:
    """Format the values of a rule, or one of them, without quotes or brackets."""
    if isinstance(value, dict):
        return "; ".join(f"{key} {_format_rule_value(entry)}" for key, entry in value.items())
    return ", ".join(value) if isinstance(value, list) else str(value)
