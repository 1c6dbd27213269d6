"""Choose each product's type among its candidates.

    score = evidence + ENCODER_WEIGHT * cosine + prior + AGREEMENT_WEIGHT * agreement

The evidence comes from names in the product's text, and the cosine compares that text with the type's names. The prior
is low for a department that the product's category and catalog hardly have, which tells a bicycle shop's pump from a
shoe. The agreement is the share of the category's other products that are of the same kind.
"""

import numpy as np
import pandas as pd

from pkgraph.knowledge.classification.evidence import CatalogEvidence
from pkgraph.knowledge.classification.priors import CatalogPriors
from pkgraph.knowledge.classification.similarity import TypeSimilarity
from pkgraph.knowledge.encoder import TextEncoder
from pkgraph.knowledge.type_graph import LANGUAGES, UNTYPED, TypeGraph

ENCODER_WEIGHT = 0.8
NEUTRAL_COSINE = 0.4  # adds nothing to the score
# The weight of the prior falls as the title names the type more clearly.
TITLE_WEIGHT_RANGE = (0.8, 1.0)
PRIOR_WEIGHT_RANGE = (0.85, 0.5)
CATEGORY_CONFLICT_PENALTY = (
    0.3  # the least that is subtracted for a type outside the departments that the category names
)
AGREEMENT_WEIGHT = 0.45
ROUND_COUNT = 3

STRONG_EVIDENCE = 0.7  # without it, the types with the nearest names are candidates although no text names them
MIN_NAME_COSINE = 0.6
MIN_FOREIGN_NAME_COSINE = 0.8  # in a language that has no names, a lower cosine often means only a related type
NAME_COSINE_WEIGHT = 1.5  # their evidence per unit of cosine above NEUTRAL_COSINE

UNTYPED_SCORE = 0.35
SCORE_SCALE = 0.12
MIN_CONFIDENCE = 0.55
MIN_SPLIT_CONFIDENCE = 0.4  # suffices if the doubt is within one department, as between leggings and pants
MIN_DEPARTMENT_PROBABILITY = 0.8
PAIR_COLUMNS = ["product_index", "type_index"]


def classify_products(
    catalog: pd.DataFrame, graph: TypeGraph, language: str, encoder: TextEncoder | None
) -> pd.DataFrame:
    """Return the `type_index` of each product, which is UNTYPED if it is unsure, and the `confidence` in [0, 1].

    `is_contested` is true if the type comes from other fields, and the title names only other types.

    Args:
        catalog: The columns of `CatalogKnowledge.catalog`.
        graph: The types.
        language: The code of the catalog's language.
        encoder: The text encoder. Without one, the names alone decide.
    """
    if catalog.empty:
        return pd.DataFrame({"type_index": np.zeros(0, np.int64), "confidence": np.zeros(0), "is_contested": False})
    scorer = _CandidateScorer(catalog, graph, language, encoder)
    product_types = _select_types(scorer.score_candidates(), graph, len(catalog))
    types = product_types["type_index"].to_numpy()
    is_contested = scorer.evidence.find_title_conflicts(np.arange(len(types)), types.clip(0))
    return product_types.assign(is_contested=is_contested & (types != UNTYPED))


class _CandidateScorer:
    def __init__(self, catalog: pd.DataFrame, graph: TypeGraph, language: str, encoder: TextEncoder | None) -> None:
        categories = catalog["category"].astype("str").fillna("").tolist()
        self._graph = graph
        self._product_count = len(catalog)
        self.evidence = CatalogEvidence(catalog, graph, language)
        self._priors = CatalogPriors(categories)
        self._min_name_cosine = MIN_NAME_COSINE if language in LANGUAGES else MIN_FOREIGN_NAME_COSINE
        self._similarity = None
        if encoder:
            self._similarity = TypeSimilarity(self.evidence.titles, categories, graph, language, encoder)

    def score_candidates(self) -> pd.DataFrame:
        """Return PAIR_COLUMNS and the `probability` of each candidate."""
        candidates = self._score_text(self.evidence.list_named_types())
        if self._similarity:
            strong_products = candidates["product_index"][candidates["evidence"] >= STRONG_EVIDENCE]
            nearest = self._similarity.find_nearest_types(np.setdiff1d(np.arange(self._product_count), strong_products))
            nearest = nearest[nearest["name_cosine"] >= self._min_name_cosine]
            name_evidence = NAME_COSINE_WEIGHT * (nearest["name_cosine"].to_numpy() - NEUTRAL_COSINE)
            candidates = _merge_candidates(candidates, self._score_text(nearest[PAIR_COLUMNS], name_evidence))
        products, types = _get_pairs(candidates)
        votes = self._apply_priors(candidates)
        for agreed_types in (types, self._graph.kinds[types]):
            agreed_pairs = self._priors.list_agreed_types(products, agreed_types, votes)
            candidates = _merge_candidates(candidates, self._score_text(agreed_pairs))
        return candidates[PAIR_COLUMNS].assign(probability=self._apply_priors(candidates))

    def _score_text(self, pairs: pd.DataFrame, name_evidence: np.ndarray | None = None) -> pd.DataFrame:
        """Add the `evidence` of each pair, and its `text_score`, which includes the encoder's cosine."""
        products, types = _get_pairs(pairs)
        evidence = self.evidence.compute_evidence(products, types)
        if name_evidence is not None:  # a name in the text also raises the cosine, so it must not count twice
            evidence = np.where(evidence < 0, evidence, np.maximum(evidence, name_evidence))
        cosines = self._similarity.compute_cosines(products, types) if self._similarity else NEUTRAL_COSINE
        return pairs.assign(evidence=evidence, text_score=evidence + ENCODER_WEIGHT * (cosines - NEUTRAL_COSINE))

    def _apply_priors(self, candidates: pd.DataFrame) -> np.ndarray:
        """Return the probabilities of `candidates`. Each round has priors from fewer mistakes."""
        products, types = _get_pairs(candidates)
        departments, kinds = self._graph.departments[types], self._graph.kinds[types]
        max_priors = -CATEGORY_CONFLICT_PENALTY * self.evidence.find_category_conflicts(products, types)
        prior_weights = np.interp(
            self.evidence.get_title_weights(products, types), TITLE_WEIGHT_RANGE, PRIOR_WEIGHT_RANGE
        )
        text_scores = candidates["text_score"].to_numpy()
        votes = _compute_probabilities(products, text_scores + max_priors)
        agreements = self._priors.compute_agreements(products, kinds, votes)  # once, or it would confirm itself
        for _ in range(ROUND_COUNT):
            priors = np.minimum(
                prior_weights * self._priors.compute_department_priors(products, departments, votes), max_priors
            )
            votes = _compute_probabilities(products, text_scores + priors + AGREEMENT_WEIGHT * agreements)
        return votes


def _select_types(candidates: pd.DataFrame, graph: TypeGraph, product_count: int) -> pd.DataFrame:
    """Select each product's most specific type whose probability, with that of its descendants, is sufficient."""
    types = candidates["type_index"].to_numpy()
    lineage = pd.concat([candidates, *(candidates.assign(type_index=level[types]) for level in graph.ancestor_levels)])
    totals = lineage[lineage["type_index"] >= 0].groupby(PAIR_COLUMNS, as_index=False)["probability"].sum()
    products, types = _get_pairs(totals)
    probabilities = totals["probability"].to_numpy()
    department_probabilities = totals.groupby([products, graph.departments[types]])["probability"].transform("max")
    is_sure = probabilities >= MIN_CONFIDENCE  # over one half, so a product's sure types form one chain of ancestors
    is_likely = (probabilities >= MIN_SPLIT_CONFIDENCE) & (department_probabilities >= MIN_DEPARTMENT_PROBABILITY)
    depths = np.array([len(ancestors) for ancestors in graph.ancestors], np.int64)
    ranked = totals.assign(rank=np.where(is_sure, 1 + depths[types], probabilities))
    ranked = ranked[(is_sure | is_likely) & ~graph.types["is_group"].to_numpy()[types]].sort_values(
        "rank", kind="stable"
    )
    best = ranked.drop_duplicates("product_index", keep="last").set_index("product_index")
    return pd.DataFrame(
        {
            "type_index": best["type_index"].reindex(range(product_count), fill_value=UNTYPED).to_numpy(),
            "confidence": best["probability"].reindex(range(product_count), fill_value=0).to_numpy().clip(max=1),
        }
    )


def _merge_candidates(*frames: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(frames).groupby(PAIR_COLUMNS, as_index=False).max()


def _get_pairs(candidates: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return candidates["product_index"].to_numpy(), candidates["type_index"].to_numpy()


def _compute_probabilities(products: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each candidate's probability, in a softmax over its product's candidates and having no type."""
    odds = np.exp((scores - UNTYPED_SCORE) / SCORE_SCALE)
    return np.asarray(odds / (1 + np.bincount(products, odds)[products]))
