"""The text relevance of a search's candidates: a fixed formula over their features."""

import numpy as np

from pkgraph.data import sparse
from pkgraph.features.candidates import CandidateFeatures

# The weights of a product that matches every word. They sum to 1.
BASE_WEIGHT = 0.2
HEAD_WEIGHT = 0.3
PHRASE_WEIGHT = 0.1
TRIGRAM_WEIGHT = 0.25
BM25_WEIGHT = 0.15

SEMANTIC_WEIGHT = 0.8
SPELLING_WEIGHT = 0.1  # of the trigram cosine, whether or not a word matches
ACCESSORY_FACTOR = 0.55

MIN_NAMED_HEAD_MATCH = 0.85  # only a noun of the title reaches it
MAX_ACCESSORY_PRICE_RATIO = 0.2

FULL_COVERAGE = 0.99
MIN_FULL_MATCH_FIELD_COVERAGE = 0.7
MIN_CONTENDER_RELEVANCE = 0.6  # relative to the most relevant candidate
MAX_WEAK_SCORE_RATIO = 0.9

# A query has results only if some product matches one of its words, or reaches one of these.
MIN_TRIGRAM_COSINE = 0.6
MIN_SEMANTIC_SIMILARITY = 0.15


def find_accessories(candidates: CandidateFeatures, is_accessory: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Return a mask of the candidates that accompany the thing that the query names, rather than being it.

    Such a candidate is not named by the query. Its text marks it as an accessory, or it costs a fraction of another
    product that matches every word.

    Args:
        candidates: The candidates, with their text features.
        is_accessory: [candidates] Whether the text marks the product as an accessory.
        prices: [candidates] The products' prices, or NaN.
    """
    rival_prices = candidates.compute_request_max(np.nan_to_num(prices) * _find_full_matches(candidates))
    is_cheap = prices < MAX_ACCESSORY_PRICE_RATIO * rival_prices
    return np.asarray((is_accessory | is_cheap) & (candidates["text.head_match"] < MIN_NAMED_HEAD_MATCH))


def compute_relevance(candidates: CandidateFeatures) -> np.ndarray:
    """Return the relevance in [0, 1] of each of `candidates`, from text alone."""
    match_quality = (
        BASE_WEIGHT
        + HEAD_WEIGHT * candidates["text.head_match"]
        + PHRASE_WEIGHT * candidates["text.bigram_matches/relative"]
        + TRIGRAM_WEIGHT * candidates["text.trigram_cosine"]
        + BM25_WEIGHT * candidates["text.bm25/relative"]
    )
    relevance = (
        candidates["text.field_coverage"] * candidates["text.word_coverage"] * match_quality
        + SEMANTIC_WEIGHT * candidates["text.semantic_similarity"]
        + SPELLING_WEIGHT * candidates["text.trigram_cosine"]
    )
    return np.asarray(np.tanh(relevance * np.where(candidates["text.is_accessory"], ACCESSORY_FACTOR, 1)))


def cap_weak_matches(candidates: CandidateFeatures, scores: np.ndarray) -> np.ndarray:
    """Return `scores`, with the much less relevant candidates below all others if the text decides their query.

    It does so if a product matches every word, and no shopper has clicked after that query. A ranker, or the clicks
    after other queries, can then reorder the close matches, and cannot put a popular accessory before them.
    If the query is a SKU, the products that match only a part of it score 0.
    """
    is_partial_match = candidates["text.word_coverage"] <= FULL_COVERAGE
    scores = np.where(candidates.compute_request_max(candidates.is_supplied) & is_partial_match, 0, scores)
    has_clicks = candidates["counts.query_click_count"] > 0
    is_decided = candidates.compute_request_max(_find_full_matches(candidates)) & ~has_clicks
    is_contender = candidates["text.relevance/relative"] >= MIN_CONTENDER_RELEVANCE
    lowest_scores = -candidates.compute_request_max(np.where(is_contender, -scores, -1))
    # The weak matches keep their order, below the lowest contender.
    highest_scores = candidates.compute_request_max(np.where(is_contender, 0, scores))
    factors = np.minimum(MAX_WEAK_SCORE_RATIO * sparse.divide_or_zero(lowest_scores, highest_scores), 1)
    return np.asarray(np.where(is_decided & ~is_contender, scores * factors, scores))


def find_text_matches(candidates: CandidateFeatures) -> np.ndarray:
    """Return a mask of the `candidates` whose text matches their query by more than chance.

    If the query names a type that the shop does not sell, one modifier is not enough: "gym gloves" finds no gym towel.
    """
    is_unsold = candidates.compute_request_max(candidates["unsold_coverage"]) > 0
    coverage, similarities = candidates["text.word_coverage"], candidates["text.semantic_similarity"]
    is_close = (coverage > FULL_COVERAGE) | (candidates["text.head_match"] >= MIN_NAMED_HEAD_MATCH)
    is_match = np.where(is_unsold, is_close, (coverage > 0) | (similarities >= MIN_SEMANTIC_SIMILARITY))
    return np.asarray(is_match | (candidates["text.trigram_cosine"] >= MIN_TRIGRAM_COSINE))


def _find_full_matches(candidates: CandidateFeatures) -> np.ndarray:
    """Return a mask of the `candidates` that match every word, and mostly not by their description."""
    has_all_words = candidates["text.word_coverage"] > FULL_COVERAGE
    return np.asarray(has_all_words & (candidates["text.field_coverage"] >= MIN_FULL_MATCH_FIELD_COVERAGE))
