"""The policy that applies stock and rules to candidates, for edges, searches, baskets and uploads alike."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pkgraph.ingest.key_resolver import KeyResolver
from pkgraph.ranking.product_selector import FORMER_LABEL_COLUMNS, TERM_COLUMNS, ProductSelector
from pkgraph.ranking.rules import PRICE_RATIO_KEYS, SOURCE_KEYS, TARGET_KEYS, Rule

OVERFETCH_COUNT = 10  # candidates beyond the length of a list, which replace those that the policy removes
MIN_AVAILABLE_FRACTION = 0.25  # bounds the overfetch for a catalog that is mostly sold out
PIN_FALLBACK_COUNT = 10  # best sellers of a pinned group of products, of which one enters a list that has none
SCORE_DECIMALS = 6
PINNED_REASON = "pinned by a rule"
PICK_COLUMNS = {"complement": "picked_complements", "substitute": "picked_substitutes"}
POLICY_COLUMNS = (
    *("brand", "category", "price", "service", "available", "retired", "orders"),
    *PICK_COLUMNS.values(),
    *FORMER_LABEL_COLUMNS.values(),
    *TERM_COLUMNS.values(),
)
NO_CANDIDATE = -1  # the candidate index of a pinned product that no model proposed

Columns = Mapping[str, np.ndarray]


def get_candidate_count(top: int, is_available: pd.Series) -> int:
    """Return how many candidates a model must score so that lists stay full after the policy is applied.

    Args:
        top: The length of a list.
        is_available: For each product, whether it is on sale.
    """
    available_fraction = is_available.mean() if len(is_available) else 1
    return int((top + OVERFETCH_COUNT) / max(available_fraction, MIN_AVAILABLE_FRACTION))


@dataclass(frozen=True)
class _Entries:
    """Possible list entries, as parallel arrays: the candidates, then pinned products, then pin fallbacks."""

    rows: np.ndarray
    targets: np.ndarray
    candidate_indices: np.ndarray
    first_fallback_index: int


@dataclass(frozen=True)
class _RuleEffects:
    """The effect of the rules on each entry. A pin priority is infinite for an entry that is not pinned."""

    is_excluded: np.ndarray
    boosts: np.ndarray
    pin_priorities: np.ndarray


class ListPolicy:
    """The current stock and rules of a shop.

    Args:
        products: The columns `id`, `title` and POLICY_COLUMNS.
        keys: The resolver of product ids, aliases, SKUs and titles.
        rules: The rules to apply.
    """

    def __init__(self, products: pd.DataFrame, keys: KeyResolver, rules: list[Rule]) -> None:
        self.products = products
        self.keys = keys
        self.rules = rules
        self.selector = ProductSelector(products, keys)
        self.ids = self.selector.ids
        self.is_available = products["available"].to_numpy(bool)
        self._is_service = products["service"].notna().to_numpy()
        self._prices = products["price"].to_numpy(float, na_value=np.nan)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the rules and of the products' attributes, except their availability and order counts."""
        resolved_rules = [
            (
                rule,
                [self.keys.resolve_key(key) for name in ("product", "on_product") for key in rule.values.get(name, ())],
            )
            for rule in self.rules
        ]
        rule_keys = {key.removeprefix("on_") for rule in self.rules for key in rule.values}
        unused_columns = [column for key, column in TERM_COLUMNS.items() if key not in rule_keys]
        attributes = self.products.drop(columns=["available", "orders", *unused_columns]).to_json(orient="values")
        return hashlib.sha256(f"{resolved_rules}{attributes}".encode()).hexdigest()

    def get_product_indices(self, keys: pd.Series | np.ndarray) -> np.ndarray:
        """Return the index of each product, or -1 for a key that names none.

        Args:
            keys: Product ids, or other keys such as an id from before a rename.
        """
        codes, unique_keys = pd.factorize(keys)
        indices = self.ids.get_indexer(unique_keys)
        is_missing = indices < 0
        if is_missing.any():
            indices[is_missing] = self.ids.get_indexer([self.keys.resolve_key(key) for key in unique_keys[is_missing]])
        return np.asarray(indices[codes])

    def find_block(self, relation: str, source_index: int, target_index: int) -> Rule | None:
        """Return the first rule that blocks a pair of products, or None.

        Args:
            relation: The name of the relation.
            source_index: The product that has the list.
            target_index: The product in the list.
        """
        for rule in self.rules:
            if (
                rule.action == "block"
                and relation in rule.relations
                and self.selector.match_products(rule, TARGET_KEYS)[target_index]
                and self.selector.match_products(rule, SOURCE_KEYS)[source_index]
                and _match_price_ratio(rule, self._prices[[target_index]], self._prices[[source_index]])[0]
            ):
                return rule
        return None

    def rerank_candidates(
        self, relation: str, candidates: Columns, sources: Columns, top: int, include_services: bool = False
    ) -> dict[str, np.ndarray]:
        """Turn candidates into the lists to show. Stock takes precedence over blocks, then pins, then scores.

        Args:
            relation: The relation whose rules apply.
            candidates: The arrays `row` (the list), `target`, `score` and `reason`, best first within each row.
            sources: The arrays `row` and `product`. A row has one source product, several for a basket, or none for
                a search.
            top: The maximum length of a list.
            include_services: Whether service lines, such as gift cards, may be targets.

        Returns:
            The arrays `row`, `target`, `rank`, `score`, `reason` and `candidate_index`, which is NO_CANDIDATE for a
            pinned product that is not among the candidates.
        """
        rules = [rule for rule in self.rules if relation in rule.relations]
        entries = self._collect_entries(candidates, sources, rules)
        effects = self._apply_rules(entries, sources, rules, include_services)
        indices = self._filter_entries(entries, effects, sources, len(rules))

        if any(rule.action in ("pin", "boost") for rule in rules):
            indices = _sort_entries(candidates, entries, effects, indices)
        rows = entries.rows[indices]
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows) + 1
        indices = indices[ranks <= top]

        candidate_indices = entries.candidate_indices[indices]
        is_pinned = np.isfinite(effects.pin_priorities[indices])
        return {
            "row": entries.rows[indices],
            "target": entries.targets[indices],
            "rank": ranks[ranks <= top],
            "candidate_index": candidate_indices,
            **_adjust_scores_and_reasons(candidates, candidate_indices, is_pinned, effects.boosts[indices]),
        }

    def _collect_entries(self, candidates: Columns, sources: Columns, rules: list[Rule]) -> _Entries:
        candidate_indices = np.argsort(candidates["row"], kind="stable")
        pins = [rule for rule in rules if rule.action == "pin"]
        pairs = [(candidates["row"][candidate_indices], candidates["target"][candidate_indices])]
        pairs += [self._build_pin_pairs(rule, sources) for rule in pins if "product" in rule.values]
        first_fallback_index = sum(len(rows) for rows, _ in pairs)
        pairs += [self._build_pin_pairs(rule, sources) for rule in pins if "product" not in rule.values]
        rows, targets = map(np.concatenate, zip(*pairs, strict=True))
        pin_count = len(rows) - len(candidate_indices)
        return _Entries(
            rows,
            targets,
            np.append(candidate_indices, np.full(pin_count, NO_CANDIDATE)),
            first_fallback_index,
        )

    def _apply_rules(
        self, entries: _Entries, sources: Columns, rules: list[Rule], include_services: bool
    ) -> _RuleEffects:
        rows, targets = entries.rows, entries.targets
        row_count = 1 + max(rows.max(initial=0), sources["row"].max(initial=0))

        def match_rows(product_mask: np.ndarray) -> np.ndarray:
            return np.asarray(np.bincount(sources["row"], product_mask[sources["product"]], row_count) > 0)

        source_prices = np.full(row_count, np.nan)
        np.fmax.at(source_prices, sources["row"], self._prices[sources["product"]])
        has_only_services = match_rows(self._is_service) & ~match_rows(~self._is_service)
        is_hidden_service = has_only_services[rows]
        if not include_services:
            is_hidden_service |= self._is_service[targets]

        is_blocked = np.zeros(len(rows), bool)
        boosts = np.ones(len(rows))
        pin_priorities = np.full(len(rows), np.inf)
        for rule_index, rule in enumerate(rules):
            matches = np.flatnonzero(self.selector.match_products(rule, TARGET_KEYS)[targets])
            if rule.values.keys() & SOURCE_KEYS:
                matches = matches[match_rows(self.selector.match_products(rule, SOURCE_KEYS))[rows[matches]]]
            matches = matches[_match_price_ratio(rule, self._prices[targets[matches]], source_prices[rows[matches]])]
            if rule.action == "block":
                is_blocked[matches] = True
            elif rule.action == "boost":
                boosts[matches] *= rule.values["by"]
            elif rule.action == "allow" or "product" in rule.values:
                is_hidden_service[matches] = False
            if rule.action == "pin":
                priorities = rule_index + self._compute_pin_offsets(rule)[targets[matches]]
                pin_priorities[matches] = np.minimum(pin_priorities[matches], priorities)
        return _RuleEffects(is_blocked | is_hidden_service, boosts, pin_priorities)

    def _filter_entries(
        self, entries: _Entries, effects: _RuleEffects, sources: Columns, rule_count: int
    ) -> np.ndarray:
        """Return the indices of the entries that may be shown."""
        pair_keys = entries.rows * len(self.ids) + entries.targets
        is_valid = self.is_available[entries.targets] & ~effects.is_excluded
        is_valid &= ~pd.Index(pair_keys).isin(sources["row"] * len(self.ids) + sources["product"])
        is_valid &= ~pd.Index(pair_keys).duplicated()
        is_valid &= np.isfinite(effects.pin_priorities) | (entries.candidate_indices != NO_CANDIDATE)
        indices = np.flatnonzero(is_valid)
        if entries.first_fallback_index < len(pair_keys):
            # A fallback enters only a list that has no other entry of its rule.
            rule_indices = np.floor(effects.pin_priorities[indices]).clip(max=rule_count).astype(np.int64)
            is_repeat = pd.Index(entries.rows[indices] * (rule_count + 1) + rule_indices).duplicated()
            indices = indices[~(is_repeat & (indices >= entries.first_fallback_index))]
        return indices

    def _build_pin_pairs(self, rule: Rule, sources: Columns) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and targets that a pin adds, whether or not a model proposed them."""
        rows = np.unique(sources["row"][self.selector.match_products(rule, SOURCE_KEYS)[sources["product"]]])
        targets = np.flatnonzero(self.selector.match_products(rule, TARGET_KEYS))
        if "product" not in rule.values:
            targets = targets[self.is_available[targets]]
            order_counts = self.products["orders"].to_numpy(float)[targets]
            targets = targets[np.argsort(-order_counts, kind="stable")[:PIN_FALLBACK_COUNT]]
        return np.repeat(rows, len(targets)), np.tile(targets, len(rows))

    def _compute_pin_offsets(self, rule: Rule) -> np.ndarray:
        """Return each product's position in the rule's list of products, scaled to [0, 1)."""
        offsets = np.zeros(len(self.ids))
        keys = rule.values.get("product", [])
        for position, key in reversed(list(enumerate(keys))):
            offsets[self.selector.find_products("product", key)] = position / len(keys)
        return offsets


def _sort_entries(candidates: Columns, entries: _Entries, effects: _RuleEffects, indices: np.ndarray) -> np.ndarray:
    """Return `indices` ordered by row, then by pin priority, then by boosted score."""
    # A diversified list is not in order of score, so each position takes the score of that position when sorted.
    sorted_scores = candidates["score"][np.lexsort((-candidates["score"], candidates["row"]))]
    scores = np.append(sorted_scores, np.ones(len(entries.rows) - len(sorted_scores)))
    boosted_scores = scores[indices] * effects.boosts[indices]
    return indices[np.lexsort((-boosted_scores, effects.pin_priorities[indices], entries.rows[indices]))]


def _match_price_ratio(rule: Rule, target_prices: np.ndarray, source_prices: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs within the rule's price ratios. An unknown price satisfies no ratio."""
    min_ratio, max_ratio = (rule.values.get(key) for key in PRICE_RATIO_KEYS)
    is_match = np.ones(len(target_prices), bool)
    if min_ratio:
        is_match &= target_prices > min_ratio * source_prices
    if max_ratio:
        is_match &= target_prices < max_ratio * source_prices
    return is_match


def _adjust_scores_and_reasons(
    candidates: Columns, candidate_indices: np.ndarray, is_pinned: np.ndarray, boosts: np.ndarray
) -> dict[str, np.ndarray]:
    # NO_CANDIDATE selects the appended element.
    reasons = np.append(candidates["reason"], [""])[candidate_indices]
    scores = np.append(candidates["score"], [1.0])[candidate_indices] * boosts
    is_boosted = (boosts != 1) & ~is_pinned
    reasons[is_boosted] = [
        f"{reason}; score times {boost:g} by a rule"
        for reason, boost in zip(reasons[is_boosted], boosts[is_boosted], strict=True)
    ]
    reasons[is_pinned] = [f"{PINNED_REASON}; {reason}" if reason else PINNED_REASON for reason in reasons[is_pinned]]
    return {"score": np.where(is_pinned, 1, scores.clip(max=1).round(SCORE_DECIMALS)), "reason": reasons}
