"""Selection of matches from scored candidate pairs.

`pairs` has the columns `source`, `target`, `logit`, `is_exact` and `is_confirmed`, in descending order of logit.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from pkgraph.data import sparse
from pkgraph.taxonomy.concepts import NO_CONCEPT, EncodedOntology, gather_entries

TEMPERATURE = 3  # text and structure are correlated, so the sum of their logits is overconfident
REVIEW_THRESHOLD = 0.8  # a match with a lower score is flagged for review
MIN_LOGIT_MARGIN = 1.0  # a match with a smaller margin over the second candidate is flagged for review
MAX_UNCONFIRMED_PARENT_SCORE = 0.95  # so that a few exact names do not clear the review flags of their children
MIN_VOTE_FRACTION = 0.6
# Pseudo-counts of the prior on the fraction of matches that lie in the subtree of their ancestor's match.
PRIOR_INSIDE_COUNT = 3
PRIOR_TOTAL_COUNT = 4

CONFIRMED_REASON = "confirmed"
EXACT_NAME_REASON = "the same name"
SIMILAR_NAME_REASON = "similar words"
DESCENDANT_VOTE_REASON = "most of its subcategories are there"
INHERITED_REASON = "its parent's match"


class Match(NamedTuple):
    """One row of a matching result. `review` is true if the match is flagged for review."""

    source: int
    target: int
    score: float
    review: bool
    reason: str


def build_match_rows(pairs: pd.DataFrame) -> pd.DataFrame:
    """Convert candidate pairs to result rows.

    Args:
        pairs: Scored candidate pairs.

    Returns:
        One row per pair, with the fields of `Match` as columns.
    """
    reasons = np.select(
        [pairs["is_confirmed"], pairs["is_exact"]], [CONFIRMED_REASON, EXACT_NAME_REASON], SIMILAR_NAME_REASON
    )
    scores = _compute_scores(pairs)
    return pairs.assign(score=scores, review=scores < REVIEW_THRESHOLD, reason=reasons)[list(Match._fields)]


def match_greedily(pairs: pd.DataFrame) -> pd.DataFrame:
    """Compute a greedy bipartite matching.

    Args:
        pairs: Columns `source` and `target`, in descending order of priority.

    Returns:
        The rows whose source and target occur in no previously selected row.
    """
    matched_sources = set()
    matched_targets = set()
    selected_indices = []
    for index, (source, target) in enumerate(zip(pairs["source"].tolist(), pairs["target"].tolist(), strict=True)):
        if source not in matched_sources and target not in matched_targets:
            matched_sources.add(source)
            matched_targets.add(target)
            selected_indices.append(index)
    return pairs.iloc[selected_indices]


def select_one_to_one(pairs: pd.DataFrame, min_score: float) -> pd.DataFrame:
    """Select equivalent concepts: confirmed pairs and exact names first, then the other pairs by score.

    Args:
        pairs: Scored candidate pairs.
        min_score: The minimum score of a pair that is neither confirmed nor exact.

    Returns:
        The selected rows of `pairs`.
    """
    has_priority = pairs["is_exact"] | pairs["is_confirmed"]
    is_above_threshold = _compute_scores(pairs) >= min_score
    return match_greedily(pd.concat([pairs[has_priority], pairs[~has_priority & is_above_threshold]]))


def update_matches(pairs: pd.DataFrame, previous_matches: pd.DataFrame) -> pd.DataFrame:
    """Select the many-to-one matches for the next iteration.

    A target gains at most one source per iteration, so that competing sources see that it has a match.

    Args:
        pairs: Scored candidate pairs.
        previous_matches: The matches of the previous iteration.

    Returns:
        The selected rows of `pairs`.
    """
    top_pairs = pairs[pairs["logit"] > 0].drop_duplicates("source")
    is_unchanged = top_pairs["source"].map(previous_matches.set_index("source")["target"]) == top_pairs["target"]
    return pd.concat([top_pairs[is_unchanged], top_pairs[~is_unchanged].drop_duplicates("target")])


def compute_subtree_penalties(
    source: EncodedOntology, target: EncodedOntology, pairs: pd.DataFrame, matches: pd.DataFrame, seeds: pd.DataFrame
) -> np.ndarray:
    """Compute the logit penalty of each pair whose target is outside the subtree of its ancestor's match.

    The ancestor's match is always available as a fallback, so such a target must exceed the log odds of that subtree.

    Args:
        source: The ontology to match.
        target: The ontology to match it to.
        pairs: Candidate pairs.
        matches: The current matches.
        seeds: The seed matches, from which the odds are estimated.

    Returns:
        One non-negative penalty per pair.
    """
    consistency = estimate_consistency(source, target, seeds)
    log_odds = math.log(consistency / (1 - consistency))
    return np.nan_to_num(_mark_outside_subtree(source, target, pairs, matches)) * max(log_odds, 0)


def select_most_specific(
    source: EncodedOntology, target: EncodedOntology, pairs: pd.DataFrame, seeds: pd.DataFrame, top: int
) -> pd.DataFrame:
    """Select the most specific target that subsumes each source, followed by the next best candidates.

    A source without a positive logit gets the majority vote of its descendants, or else its parent's match.

    Args:
        source: The ontology to match.
        target: The ontology to match it to.
        pairs: Scored candidate pairs.
        seeds: The seed matches.
        top: The maximum number of rows per source.

    Returns:
        Rows with the fields of `Match`, sorted by source and then by rank.
    """
    candidate_ranks = pairs.groupby("source").cumcount()
    top_pairs = pairs[(candidate_ranks == 0) & (pairs["logit"] > 0)]
    second_logits = top_pairs["source"].map(pairs[candidate_ranks == 1].set_index("source")["logit"])
    direct_matches = build_match_rows(top_pairs)
    direct_matches["review"] |= top_pairs["logit"] - second_logits < MIN_LOGIT_MARGIN

    top_matches = _add_fallback_matches(source, target, direct_matches, estimate_consistency(source, target, seeds))
    top_matches["review"] = _compute_review_flags(source, target, top_matches)
    rows = pd.concat([top_matches, build_match_rows(pairs[candidate_ranks <= top])])
    rows = rows.drop_duplicates(["source", "target"]).sort_values("source", kind="stable")
    rows = rows.groupby("source").head(top).reset_index(drop=True)
    rows_by_source = rows.groupby("source")
    return rows.assign(score=rows_by_source["score"].cummin(), review=rows_by_source["review"].transform("first"))


def _compute_scores(pairs: pd.DataFrame) -> pd.Series:
    return expit(pairs["logit"] / TEMPERATURE)


def _add_fallback_matches(
    source: EncodedOntology, target: EncodedOntology, direct_matches: pd.DataFrame, consistency: float
) -> pd.DataFrame:
    """Fill in unmatched sources in topological order, from their descendants' votes or their parent's match."""
    matches = {row[0]: Match(*row) for row in direct_matches.itertuples(index=False, name=None)}
    votes = _count_descendant_votes(source, target, direct_matches)
    inherited_targets = _find_inherited_targets(source, direct_matches)

    def has_consistent_vote(concept: int) -> bool:
        if concept not in votes.index:
            return False
        subtree_root = inherited_targets[concept]
        return bool(subtree_root == NO_CONCEPT or target.ancestors[votes.at[concept, "target"], subtree_root])

    for concept in np.argsort(source.depths, kind="stable").tolist():
        match = matches.get(concept)
        parent_match = matches.get(source.primary_parents[concept])
        if match is None and has_consistent_vote(concept):
            score = votes.at[concept, "fraction"] * REVIEW_THRESHOLD
            matches[concept] = Match(concept, votes.at[concept, "target"], score, True, DESCENDANT_VOTE_REASON)
        elif parent_match is not None:
            max_score = 1 if parent_match.reason == CONFIRMED_REASON else MAX_UNCONFIRMED_PARENT_SCORE
            score = min(parent_match.score, max_score) * consistency
            if match is None or (match.target == parent_match.target and score > match.score):
                is_flagged = score < REVIEW_THRESHOLD
                matches[concept] = Match(concept, parent_match.target, score, is_flagged, INHERITED_REASON)
    return pd.DataFrame(matches.values(), columns=list(Match._fields)).astype(direct_matches.dtypes)


def _find_inherited_targets(source: EncodedOntology, matches: pd.DataFrame) -> np.ndarray:
    """Return the match of each source's nearest matched ancestor, or `NO_CONCEPT`."""
    # The extra last element is what the parent index NO_CONCEPT (-1) reads.
    direct_targets = np.full(len(source) + 1, NO_CONCEPT)
    inherited_targets = np.full(len(source) + 1, NO_CONCEPT)
    direct_targets[matches["source"]] = matches["target"]
    for concept in np.argsort(source.depths, kind="stable"):
        parent = source.primary_parents[concept]
        has_match = direct_targets[parent] != NO_CONCEPT
        inherited_targets[concept] = direct_targets[parent] if has_match else inherited_targets[parent]
    return inherited_targets[:-1]


def _mark_outside_subtree(
    source: EncodedOntology, target: EncodedOntology, pairs: pd.DataFrame, matches: pd.DataFrame
) -> np.ndarray:
    """Return 1 for a pair outside the inherited target's subtree, 0 inside it, and NaN without an inherited target."""
    subtree_roots = _find_inherited_targets(source, matches)[pairs["source"]]
    is_inside = gather_entries(target.ancestors_or_self, pairs["target"].to_numpy(), subtree_roots.clip(0))
    return np.where(subtree_roots == NO_CONCEPT, np.nan, 1 - is_inside)


def estimate_consistency(source: EncodedOntology, target: EncodedOntology, seeds: pd.DataFrame) -> float:
    """Return the smoothed fraction of seeds inside their inherited subtree, which is near 1 for similar hierarchies."""
    is_outside = _mark_outside_subtree(source, target, seeds, seeds)
    return float(((is_outside == 0).sum() + PRIOR_INSIDE_COUNT) / (np.isfinite(is_outside).sum() + PRIOR_TOTAL_COUNT))


def _count_descendant_votes(source: EncodedOntology, target: EncodedOntology, matches: pd.DataFrame) -> pd.DataFrame:
    """Return, for each source whose descendants have several targets, the deepest target that subsumes a majority."""
    match_matrix = sparse.build_matrix(matches["source"], matches["target"], (len(source), len(target)))
    descendant_matches = (source.ancestors.T @ match_matrix).tocsr()
    fractions = (sparse.normalize_l1(descendant_matches) @ target.ancestors_or_self).tocoo()
    votes = pd.DataFrame(
        {
            "source": fractions.row,
            "target": fractions.col,
            "fraction": fractions.data,
            "depth": target.depths[fractions.col],
        }
    )
    has_several_targets = descendant_matches.getnnz(1)[fractions.row] > 1
    votes = votes[(votes["fraction"] >= MIN_VOTE_FRACTION) & has_several_targets]
    return votes.sort_values(["depth", "target"]).drop_duplicates("source", keep="last").set_index("source")


def _compute_review_flags(source: EncodedOntology, target: EncodedOntology, matches: pd.DataFrame) -> np.ndarray:
    """Flag every match that is neither confirmed nor corroborated by the hierarchy."""
    # A score alone does not clear the flag, because similar names produce errors at any score. An exact or inherited
    # match is corroborated if its source is a root, or if it is in the subtree of its parent's unflagged match.
    is_outside = _mark_outside_subtree(source, target, matches, matches) == 1
    is_plausible = matches["reason"].isin([EXACT_NAME_REASON, INHERITED_REASON]) & ~matches["review"] & ~is_outside
    flags = dict(zip(matches["source"], matches["reason"] != CONFIRMED_REASON, strict=True))
    for concept in sorted(matches["source"][is_plausible], key=source.depths.__getitem__):
        parent = source.primary_parents[concept]
        flags[concept] = parent != NO_CONCEPT and flags.get(parent, True)
    return matches["source"].map(flags).to_numpy(bool)
