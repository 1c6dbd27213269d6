"""The part of the shipped query `why` that the graph lacks: why a pair is not shown."""

from pkgraph.graph.client import GraphClient, Rows
from pkgraph.home import Home
from pkgraph.pipeline.lists.policy_loader import read_current_policy
from pkgraph.ranking.policy import ListPolicy
from pkgraph.ranking.rules import PRODUCT_RELATIONS, RULES_FILE_NAME

NOT_SHOWN = "not shown"


def fill_why_rows(home: Home, graph: GraphClient, source_id: str, rows: Rows) -> None:
    """Set, in place, the `reason` of each row of `why` whose pair is in no list.

    Args:
        home: The home with the rules file.
        graph: The database client.
        source_id: The product that has the lists.
        rows: The result of the query. Each row has the target's `id`.
    """
    hidden_rows = [row for row in rows if row["relation"] == NOT_SHOWN]
    if not hidden_rows:
        return
    policy = read_current_policy(home, graph)
    for row in hidden_rows:
        row["reason"] = _explain_absence(policy, *policy.ids.get_indexer([source_id, row["id"]]))


def _explain_absence(policy: ListPolicy, source_index: int, target_index: int) -> str:
    relations_by_line: dict[int, list[str]] = {}
    for relation in PRODUCT_RELATIONS:
        if rule := policy.find_block(relation, source_index, target_index):
            relations_by_line.setdefault(rule.line, []).append(relation)
    causes = []
    for line, relations in relations_by_line.items():
        scope = "" if len(relations) == len(PRODUCT_RELATIONS) else f" as {' and '.join(relations)}"
        causes.append(f"blocked{scope} by the [[block]] rule on line {line} of {RULES_FILE_NAME}")
    if not policy.is_available[target_index]:
        causes.append("it is sold out or not on sale")
    if policy.products["service"].iloc[[source_index, target_index]].notna().any():
        causes.append("one of the two is a service line")
    return "; ".join(causes) or "no rule blocks it, and it is not among the best candidates"
