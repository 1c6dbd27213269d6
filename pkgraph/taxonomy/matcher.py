"""Iterative ontology matching. Exact names seed the first iteration, and its matches are features of the next.

logit(source, target) = SIMILARITY_SLOPE * (text similarity - SIMILARITY_MIDPOINT) + structural logit

For product categories, a `ProductScorer` replaces this formula, except below the roots of a tree that follows the
target's, as Shopify's follows Google's. Its structure is then the better evidence.
"""

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.knowledge.encoder import TextEncoder
from pkgraph.models.matching.network import PAIR_BATCH_SIZE, HybridNetwork, PairInputs, UnionGraph
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.taxonomy import selection
from pkgraph.taxonomy.concepts import EncodedOntology, gather_entries
from pkgraph.taxonomy.neighbor_features import compute_neighbor_features
from pkgraph.taxonomy.products.scorer import ProductScorer
from pkgraph.taxonomy.text_similarity import TextSimilarity

if TYPE_CHECKING:
    import torch

FeatureSet = Literal["text", "neighbours", "hybrid"]

SIMILARITY_SLOPE = 15
SIMILARITY_MIDPOINT = 0.6  # the text similarity at which the logit is 0
MISSING_WORD_PENALTY = 5  # "Cereal Bars" is similar to "Cereal", but does not subsume it
MIN_DERIVED_TREE_CONSISTENCY = 0.95
CONFIRMED_LOGIT = 100.0
TEXT_CANDIDATE_COUNT = 20  # per source
HARD_NEGATIVE_COUNT = 10  # per seed
ITERATION_COUNT = 4
MIN_TRAINING_SEEDS = 50  # with fewer positives or negatives, the network is not trained
MAX_TRAINING_SEEDS = 2_000
# The structural logit before training, which is all that an ontology with few exact names gets.
PRIOR_FEATURE_WEIGHTS = {
    "parents.at_ancestor": 2.0,
    "parents.at_target": 1.0,
    "children.in_subtree": 2.0,
    "siblings.in_grandparent_subtree": 2.0,
    "ancestor_cosine": 3.0,
}


class OntologyMatcher:
    """A matcher from one ontology to another.

    Args:
        source: The ontology to match.
        target: The ontology to match it to.
        encoder: An optional sentence encoder.
        seed: The random seed.
        device: The device of the graph network.
        product_scorer: For product categories, the scorer that adds candidates and computes the logits.
    """

    def __init__(
        self,
        source: EncodedOntology,
        target: EncodedOntology,
        encoder: TextEncoder | None,
        seed: int,
        device: "torch.device",
        product_scorer: ProductScorer | None = None,
    ) -> None:
        self._product_scorer = product_scorer
        self._source = source
        self._target = target
        self._seed = seed
        self._device = device
        self._text = TextSimilarity(source, target, encoder, seed)

    def match_concepts(
        self, confirmed_pairs: pd.DataFrame, top: int, is_one_to_one: bool, min_score: float, feature_set: FeatureSet
    ) -> pd.DataFrame:
        """Match each source concept to target concepts.

        Args:
            confirmed_pairs: Columns `source` and `target`: matches that the result must contain.
            top: The maximum number of rows per source in a many-to-one matching.
            is_one_to_one: Whether to find equivalent targets instead of the most specific subsuming ones.
            min_score: The minimum score of an inexact one-to-one match.
            feature_set: "text" uses no structure, "neighbours" adds neighbor features, "hybrid" adds graph layers.

        Returns:
            Rows with the fields of `selection.Match`, sorted by source and then by rank.
        """
        seeds = self._select_seeds(confirmed_pairs, is_one_to_one)
        network = None if feature_set == "text" else self._fit_network(seeds, has_graph_layers=feature_set == "hybrid")
        consistency = selection.estimate_consistency(self._source, self._target, seeds)
        follows_target = (self._source.depths > 0) & (consistency >= MIN_DERIVED_TREE_CONSISTENCY)
        matches = seeds
        for _ in range(ITERATION_COUNT):
            pairs = self._generate_candidates(matches, confirmed_pairs, with_neighbors=network is not None)
            pairs = pairs.assign(coverage=1.0, structure=0.0, subtree_penalty=0.0)
            if not is_one_to_one:
                sources, targets = pairs["source"].to_numpy(), pairs["target"].to_numpy()
                pairs["coverage"] = self._text.compute_word_coverage(sources, targets)
            if network is not None:
                pairs["structure"] = network.predict_logits(self._compute_features(pairs, matches))
                if not is_one_to_one:
                    pairs["subtree_penalty"] = selection.compute_subtree_penalties(
                        self._source, self._target, pairs, matches, seeds
                    )
            pairs["logit"] = _compute_logits(pairs)
            if self._product_scorer:
                product_pairs = pairs[~follows_target[pairs["source"]]]
                pairs.loc[product_pairs.index, "logit"] = self._product_scorer.compute_logits(product_pairs)
            pairs.loc[pairs["is_confirmed"], "logit"] = CONFIRMED_LOGIT
            pairs = pairs.sort_values(["logit", "source", "target"], ascending=[False, True, True])
            if is_one_to_one:
                matches = selection.select_one_to_one(pairs, min_score)
            else:
                matches = selection.update_matches(pairs, matches)
        if is_one_to_one:
            return selection.build_match_rows(matches).sort_values("source")
        return selection.select_most_specific(self._source, self._target, pairs, seeds, top)

    def _select_seeds(self, confirmed_pairs: pd.DataFrame, is_one_to_one: bool) -> pd.DataFrame:
        """Return the confirmed pairs and the exact names, breaking ties between equal names by path similarity."""
        exact_pairs = _list_pairs(self._text.exact_matches)
        order = np.argsort(-_compute_cosines(self._text.path_vectors, exact_pairs), kind="stable")
        seeds = pd.concat([confirmed_pairs[["source", "target"]], exact_pairs.iloc[order]]).astype(np.int64)
        return selection.match_greedily(seeds) if is_one_to_one else seeds.drop_duplicates("source")

    def _generate_candidates(
        self, matches: pd.DataFrame, confirmed_pairs: pd.DataFrame, with_neighbors: bool
    ) -> pd.DataFrame:
        """Return the current matches, the most similar targets, and the unmatched children of neighbors' matches."""
        similarities = self._text.similarities
        confirmed_matrix = self._build_pair_matrix(confirmed_pairs)
        match_matrix = self._build_pair_matrix(matches)
        text_candidates = sparse.keep_top_k(similarities, TEXT_CANDIDATE_COUNT)
        candidates = text_candidates + self._text.exact_matches + confirmed_matrix + match_matrix
        if self._product_scorer:
            candidates += self._product_scorer.candidates
        if with_neighbors:
            source_adjacency = self._source.parents + self._source.triple_adjacency
            target_adjacency = self._target.parents + self._target.triple_adjacency
            neighbor_candidates = (source_adjacency @ match_matrix @ target_adjacency.T).tocsr()
            is_unmatched = sparse.sum_axis(match_matrix, 0) == 0
            candidates += sparse.scale_columns(neighbor_candidates, is_unmatched).multiply(similarities)
        pairs = _list_pairs(candidates)
        sources = pairs["source"].to_numpy()
        targets = pairs["target"].to_numpy()
        return pairs.assign(
            similarity=gather_entries(similarities, sources, targets).astype(np.float64),
            is_exact=gather_entries(self._text.exact_matches, sources, targets) > 0,
            is_confirmed=gather_entries(confirmed_matrix, sources, targets) > 0,
        )

    def _compute_features(self, pairs: pd.DataFrame, matches: pd.DataFrame) -> PairInputs:
        sources = pairs["source"].to_numpy()
        targets = pairs["target"].to_numpy()
        match_matrix = self._build_pair_matrix(matches)
        features = compute_neighbor_features(self._source, self._target, match_matrix, sources, targets)
        features["ancestor_cosine"] = _compute_cosines(self._text.ancestor_vectors, pairs)
        prior_terms = [weight * features[name] for name, weight in PRIOR_FEATURE_WEIGHTS.items()]
        return PairInputs(
            node_pairs=np.c_[sources, targets + len(self._source)],
            features=np.stack(list(features.values()), 1, dtype=np.float32),
            prior_logits=np.asarray(prior_terms).sum(0, np.float32),
        )

    def _fit_network(self, seeds: pd.DataFrame, has_graph_layers: bool) -> HybridNetwork:
        """Train the network on the seeds, with each seed's most similar other targets as hard negatives."""
        positives = seeds.sample(min(len(seeds), MAX_TRAINING_SEEDS), random_state=self._seed)
        excluded_pairs = self._text.exact_matches + self._build_pair_matrix(seeds)
        negative_similarities = sparse.remove_cells(self._text.similarities, excluded_pairs)
        negatives = _list_pairs(sparse.keep_top_k(negative_similarities, HARD_NEGATIVE_COUNT))
        negatives = negatives[negatives["source"].isin(positives["source"])]
        examples = pd.concat([positives.assign(label=1), negatives.assign(label=0)])
        example_features = self._compute_features(examples, seeds)
        with fork_seeded_rng(self._seed, self._device):
            feature_count = example_features.features.shape[1]
            network = HybridNetwork(self._build_union_graph(seeds), feature_count, has_graph_layers).to(self._device)
            if min(len(positives), len(negatives)) >= MIN_TRAINING_SEEDS:
                network.fit(example_features, examples["label"].to_numpy(np.float32))
        return network

    def _build_union_graph(self, seeds: pd.DataFrame) -> UnionGraph:
        source, target = self._source, self._target
        source_embeddings, target_embeddings = self._text.name_embeddings
        # A seed takes its target's embedding, so that the network recognizes a matched neighbor under any name.
        source_embeddings = source_embeddings.copy()
        source_embeddings[seeds["source"]] = target_embeddings[seeds["target"]]
        root_embeddings = [
            sparse.normalize_l1(source.roots) @ source_embeddings,
            sparse.normalize_l1(target.roots) @ target_embeddings,
        ]

        def concatenate_edges(source_edges: pd.DataFrame, target_edges: pd.DataFrame) -> np.ndarray:
            return np.concatenate([source_edges.to_numpy(np.int64), target_edges.to_numpy(np.int64) + len(source)])

        return UnionGraph(
            name_embeddings=np.concatenate([source_embeddings, target_embeddings]),
            root_embeddings=np.concatenate(root_embeddings),
            hierarchy_edges=concatenate_edges(
                source.hierarchy[["child", "parent"]], target.hierarchy[["child", "parent"]]
            ),
            triple_edges=concatenate_edges(source.triples[["head", "tail"]], target.triples[["head", "tail"]]),
            triple_relations=pd.factorize(pd.concat([source.triples["relation"], target.triples["relation"]]))[0],
        )

    def _build_pair_matrix(self, pairs: pd.DataFrame) -> Matrix:
        return sparse.build_matrix(pairs["source"], pairs["target"], self._text.shape)


def _compute_logits(pairs: pd.DataFrame) -> pd.Series:
    text_logits = SIMILARITY_SLOPE * (pairs["similarity"] - SIMILARITY_MIDPOINT)
    return text_logits - MISSING_WORD_PENALTY * (1 - pairs["coverage"]) + pairs["structure"] - pairs["subtree_penalty"]


def _list_pairs(matrix: Matrix) -> pd.DataFrame:
    """Return the stored entries as sorted rows of `source` and `target`."""
    matrix = matrix.tocsr().sorted_indices()
    return pd.DataFrame({"source": sparse.get_row_indices(matrix), "target": matrix.indices}, dtype=np.int64)


def _compute_cosines(unit_vectors: list[Matrix], pairs: pd.DataFrame) -> np.ndarray:
    source_vectors, target_vectors = unit_vectors
    cosines = []
    # The range includes len(pairs), so that an empty input has one batch.
    for start in range(0, len(pairs) + 1, PAIR_BATCH_SIZE):
        batch = pairs.iloc[start : start + PAIR_BATCH_SIZE]
        cosines.append(sparse.sum_axis(source_vectors[batch["source"]].multiply(target_vectors[batch["target"]])))
    return np.concatenate(cosines)
