"""The logit of a candidate pair of product categories: a weighted sum of text, structure and product type features.

The weights are those of a softmax over each source's candidates and its parent's match, which was fitted to 521
model-labelled matches onto Google's taxonomy, and multiplied by `selection.TEMPERATURE`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.knowledge.encoder import TextEncoder
from pkgraph.taxonomy.concepts import EncodedOntology, gather_entries

CATEGORY_WEIGHTS = {
    "bias": -25.5,
    "similarity": 3.5,
    "is_exact": 3.5,
    "coverage": 7.5,
    "structure": 0.5,
    "subtree_penalty": -2.5,
    "target_depth": -0.8,
    "majority_vote": 3.0,
    "synonym_vote": 8.0,  # a majority vote replaces the coverage that "Cognac" lacks for "Brandy"
    "department_vote": 6.0,
    "name_cosine": 6.0,
    "subtree_cosine": 8.5,
    "context_cosine": 17.0,
}
# A type has no votes, but a clean name and synonyms.
TYPE_WEIGHTS = CATEGORY_WEIGHTS | {
    "bias": -37.0,
    "similarity": 10.5,
    "is_exact": 7.0,
    "coverage": 5.0,
    "structure": 2.0,
    "subtree_penalty": -1.0,
    "target_depth": 0.0,
    "name_cosine": 14.0,
    "subtree_cosine": 17.0,
    "context_cosine": 8.0,
}
NO_ENCODER_WEIGHTS = {"bias": -21.5, "similarity": 17.0, "target_depth": 0.0}

MIN_CANDIDATE_SHARE = 0.25  # a target whose subtree has this share of a source's votes is a candidate
MIN_MAJORITY_SHARE = 0.65
MIN_CONSENSUS_VOTE = 0.3  # a majority of several types with this vote overrides the match of the source's parent
CONSENSUS_LOGIT = 0.5
MEAN_SMOOTHING = 20  # concepts; the mean vector of a small taxonomy is shrunk toward zero
ANCESTOR_CONTEXT_WEIGHT = 0.5
PAIR_BLOCK_SIZE = 4096


class ConceptVectors(NamedTuple):
    """Unit vectors of an ontology's concepts, each [concepts, dimensions].

    Attributes:
        name: Of the primary name.
        subtree: Of the names and titles of the concept and its descendants.
        context: Of the subtrees of the concept and its ancestors. It tells a microwave meal from an oven.
    """

    name: np.ndarray
    subtree: np.ndarray
    context: np.ndarray


class ProductScorer:
    """A scorer of pairs of product categories.

    Args:
        source: The ontology to match.
        target: The ontology to match it to.
        votes: [sources, targets], the share of each source's products whose type belongs in each target.
        encoder: The text encoder, if there is one.
        weights: CATEGORY_WEIGHTS or TYPE_WEIGHTS.

    Attributes:
        candidates: [sources, targets], nonzero for the pairs that the votes propose.
    """

    def __init__(
        self,
        source: EncodedOntology,
        target: EncodedOntology,
        votes: Matrix,
        encoder: TextEncoder | None,
        weights: dict[str, float],
    ) -> None:
        self._weights = weights if encoder else weights | NO_ENCODER_WEIGHTS
        self._target_depths = target.depths
        shares = sparse.normalize_l1(votes) @ target.ancestors_or_self
        self.candidates = (shares >= MIN_CANDIDATE_SHARE).astype(np.float32)
        majority_depths = sparse.scale_columns((shares >= MIN_MAJORITY_SHARE).astype(np.float32), target.depths + 1)
        deepest_majorities = sparse.binarize_values(sparse.keep_top_k(majority_depths, 1))
        self._majority_votes = sparse.scale_rows(deepest_majorities, sparse.sum_axis(votes))
        self._voted_target_counts = (sparse.binarize_values(votes) @ target.ancestors_or_self).tocsr()
        self._departments = sparse.scale_columns(target.ancestors_or_self, target.depths == 0)
        parents_or_root = sparse.normalize_l1(source.parents + sparse.build_diagonal(source.depths == 0))
        self._department_votes = (parents_or_root @ votes @ self._departments).tocsr()
        self._vectors = _encode_ontologies(source, target, encoder) if encoder else None

    def compute_logits(self, pairs: pd.DataFrame) -> np.ndarray:
        """Compute the logit of each pair.

        Args:
            pairs: Columns `source`, `target`, `similarity`, `is_exact`, `coverage`, `structure` and `subtree_penalty`.

        Returns:
            One logit per pair. Below 0, the match of the source's parent is more likely.
        """
        sources, targets = pairs["source"].to_numpy(), pairs["target"].to_numpy()
        majority_votes = gather_entries(self._majority_votes, sources, targets)
        features = pairs.assign(
            bias=1,
            target_depth=self._target_depths[targets],
            majority_vote=majority_votes,
            synonym_vote=majority_votes * (1 - pairs["coverage"]),
            department_vote=sparse.dot_rows(self._department_votes, self._departments, sources, targets),
        )
        if self._vectors:
            for name, source_vectors, target_vectors in zip(ConceptVectors._fields, *self._vectors, strict=True):
                features[f"{name}_cosine"] = _dot_rows(source_vectors, target_vectors, sources, targets)
        values = features.reindex(columns=list(self._weights), fill_value=0).to_numpy(np.float64)
        logits = values @ list(self._weights.values())
        has_several_targets = gather_entries(self._voted_target_counts, sources, targets) > 1
        is_consensus = has_several_targets & (majority_votes >= MIN_CONSENSUS_VOTE)
        return np.where(is_consensus, np.maximum(logits, CONSENSUS_LOGIT), logits)


def _encode_ontologies(source: EncodedOntology, target: EncodedOntology, encoder: TextEncoder) -> list[ConceptVectors]:
    def sum_vectors(texts: pd.DataFrame, concept_count: int) -> np.ndarray:
        incidence = sparse.build_matrix(texts["concept"], np.arange(len(texts)), (concept_count, len(texts)))
        return np.asarray(normalize(incidence @ encoder.encode_texts(texts["text"].tolist())))

    name_vectors = []
    own_vectors = []
    for ontology in (source, target):
        name_vectors.append(sum_vectors(ontology.names.drop_duplicates("concept"), len(ontology)))
        all_name_vectors = normalize(name_vectors[-1] + sum_vectors(ontology.names, len(ontology)))
        own_vectors.append(normalize(all_name_vectors + sum_vectors(ontology.titles, len(ontology))))
    # What all categories share would dominate the sums. The source's mean is not subtracted: it is the shop's trade.
    mean_vector = own_vectors[1].sum(0) / (len(target) + MEAN_SMOOTHING)
    source_vectors, target_vectors = (
        _add_contexts(ontology, names, normalize(vectors - mean_vector))
        for ontology, names, vectors in zip((source, target), name_vectors, own_vectors, strict=True)
    )
    # The whole shop is the context of a top-level category.
    is_root = source.depths == 0
    shop_vector = normalize(source_vectors.subtree[is_root].sum(0, keepdims=True))
    source_vectors.context[is_root] = normalize(source_vectors.context[is_root] + shop_vector)
    return [source_vectors, target_vectors]


def _add_contexts(ontology: EncodedOntology, name_vectors: np.ndarray, own_vectors: np.ndarray) -> ConceptVectors:
    subtree_vectors = normalize(own_vectors + normalize(ontology.ancestors.T @ own_vectors))
    ancestor_vectors = ANCESTOR_CONTEXT_WEIGHT * normalize(ontology.ancestors @ subtree_vectors)
    context_vectors = normalize(subtree_vectors + normalize(ontology.parents @ subtree_vectors) + ancestor_vectors)
    return ConceptVectors(name_vectors, subtree_vectors, context_vectors)


def _dot_rows(left: np.ndarray, right: np.ndarray, left_rows: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    products = np.zeros(len(left_rows), np.float32)
    for start in range(0, len(left_rows), PAIR_BLOCK_SIZE):
        block = slice(start, start + PAIR_BLOCK_SIZE)
        products[block] = np.einsum("ij,ij->i", left[left_rows[block]], right[right_rows[block]])
    return products
