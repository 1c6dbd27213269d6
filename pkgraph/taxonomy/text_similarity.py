"""Text similarity between source and target concepts, from their names and the titles of the source's instances."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.knowledge.encoder import TextEncoder
from pkgraph.taxonomy.concepts import EncodedOntology, gather_entries
from pkgraph.taxonomy.normalization import (
    LIST_SEPARATOR,
    add_synonym_variants,
    expand_abbreviations,
    mine_synonyms,
    normalize_name,
)

MAX_TARGETS_PER_SOURCE = 60  # every other target has similarity 0
BLOCK_SIZE = 256  # sources per dense block
ENCODER_WEIGHT = 0.6  # character trigrams have the remaining weight
SECONDARY_SIMILARITY_WEIGHT = 0.25  # low, because titles often repeat the name
MAX_ENCODED_TITLES = 3  # per concept
MAX_BASELINE_COSINE = 0.9
PROJECTION_DIMENSIONS = 64


class TextSimilarity:
    """Text features of every (source, target) pair.

    Args:
        source: The ontology to match.
        target: The ontology to match it to.
        encoder: An optional sentence encoder, which is combined with TF-IDF of character trigrams.
        seed: The seed of the random projection.

    Attributes:
        shape: The source count and the target count.
        similarities: [sources, targets], from 0 to 1.
        exact_matches: [sources, targets], 1 where the two share a normalized name.
        path_vectors: Per ontology, the normalized sum of the name vectors of each concept and its ancestors.
        ancestor_vectors: Per ontology, the same sum over the ancestors only.
        name_embeddings: Per ontology, the dense name vectors, [concepts, PROJECTION_DIMENSIONS].
    """

    def __init__(
        self, source: EncodedOntology, target: EncodedOntology, encoder: TextEncoder | None, seed: int
    ) -> None:
        self.shape = (len(source), len(target))
        source_names, target_names, titles = _normalize_texts(source, target)
        shared_names = source_names[source_names["key"] != ""].merge(
            target_names, on="key", suffixes=("_source", "_target")
        )
        self.exact_matches = sparse.binarize_values(
            sparse.build_matrix(shared_names["concept_source"], shared_names["concept_target"], self.shape)
        )

        # The placeholder keeps the vocabulary non-empty.
        corpus = ["-", *source_names["key"], *target_names["key"]]
        self._trigram_vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32, norm=None)
        self._trigram_vectorizer.fit(corpus)
        name_vectors = [
            self._encode_concepts(source_names, len(source)),
            self._encode_concepts(target_names, len(target)),
        ]
        self.path_vectors = []
        self.ancestor_vectors = []
        for ontology, vectors in zip((source, target), name_vectors, strict=True):
            self.path_vectors.append(sparse.normalize_l2(ontology.ancestors_or_self @ vectors))
            self.ancestor_vectors.append(sparse.normalize_l2(ontology.ancestors @ vectors))

        word_vectorizer = TfidfVectorizer(analyzer=str.split, dtype=np.float32, norm=None).fit(corpus)
        source_name_words = word_vectorizer.transform(source_names["key"])
        # The vectorizer rejects an empty input, and `titles` may be empty.
        title_words = word_vectorizer.transform(["", *titles["key"]])[1:]
        self._source_words = sparse.binarize_values(
            source.ancestors_or_self @ _build_incidence(source_names, len(source)) @ source_name_words
            + _build_incidence(titles, len(source)) @ title_words
        )
        name_items = target.names.assign(text=target.names["text"].str.split(LIST_SEPARATOR)).explode("text")
        self._target_items = _build_incidence(name_items, len(target))
        self._item_word_weights = sparse.normalize_l1(word_vectorizer.transform(_add_keys(name_items)["key"]))

        blocks = self._iterate_trigram_blocks(source_names, target_names, titles)
        if encoder:
            name_vectors = [
                encoder.encode_texts(list(names.drop_duplicates("concept")["text"]))
                for names in (source_names, target_names)
            ]
            blocks = map(_blend_similarities, blocks, _iterate_encoder_blocks(name_vectors, titles, encoder))
        self.similarities = sp.vstack([_sparsify_block(block) for block in blocks], "csr").maximum(self.exact_matches)
        projection_shape = (name_vectors[0].shape[1], PROJECTION_DIMENSIONS)
        projection = np.random.default_rng(seed).standard_normal(projection_shape, np.float32)
        self.name_embeddings = [normalize(vectors @ projection) for vectors in name_vectors]

    def compute_word_coverage(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the IDF-weighted fraction of each target's words that occur in the source's path or titles.

        Args:
            sources: The source index of each pair.
            targets: The target index of each pair.

        Returns:
            One fraction per pair. For a name such as "A, B & C", it is the maximum over the items.
        """
        items = self._target_items[targets]
        pair_of_item = sparse.get_row_indices(items)
        word_weights = self._item_word_weights[items.indices]
        item_of_word = sparse.get_row_indices(word_weights)
        is_in_source = gather_entries(self._source_words, sources[pair_of_item[item_of_word]], word_weights.indices)
        item_coverage = np.bincount(item_of_word, word_weights.data * is_in_source, len(pair_of_item))
        return _compute_segment_max(item_coverage, items.indptr, axis=0)

    def _encode_keys(self, keys: pd.Series) -> Matrix:
        codes, unique_keys = pd.factorize(keys)
        return sparse.normalize_l2(self._trigram_vectorizer.transform(["", *unique_keys]))[codes + 1]

    def _encode_concepts(self, texts: pd.DataFrame, concept_count: int) -> Matrix:
        """Return the normalized sum of the trigram vectors of each concept's texts."""
        return sparse.normalize_l2(_build_incidence(texts, concept_count) @ self._encode_keys(texts["key"]))

    def _encode_variants(self, variants: pd.DataFrame) -> Matrix:
        return sparse.scale_rows(self._encode_keys(variants["key"]), variants["weight"].to_numpy())

    def _iterate_trigram_blocks(
        self, source_names: pd.DataFrame, target_names: pd.DataFrame, titles: pd.DataFrame
    ) -> Iterator[np.ndarray]:
        """Yield [sources, targets] blocks that combine the maximum name cosine and the maximum title cosine."""
        source_count, target_count = self.shape
        synonyms = mine_synonyms([source_names, target_names])
        source_variants = add_synonym_variants(source_names, synonyms)
        target_variants = add_synonym_variants(target_names, synonyms)
        source_vectors = self._encode_variants(source_variants)
        target_columns = sparse.transpose_csr(self._encode_variants(target_variants))
        title_vectors = self._encode_concepts(titles, source_count)
        source_offsets = np.searchsorted(source_variants["concept"], np.arange(source_count + 1))
        target_offsets = np.searchsorted(target_variants["concept"], np.arange(target_count + 1))
        for start in range(0, source_count, BLOCK_SIZE):
            offsets = source_offsets[start : start + BLOCK_SIZE + 1]
            variant_cosines = (source_vectors[offsets[0] : offsets[-1]] @ target_columns).toarray()
            name_cosines = _compute_segment_max(variant_cosines, offsets - offsets[0], axis=0)
            title_cosines = (title_vectors[start : start + BLOCK_SIZE] @ target_columns).toarray()
            yield _combine_name_and_title(
                _compute_segment_max(name_cosines, target_offsets, axis=1),
                _compute_segment_max(title_cosines, target_offsets, axis=1),
            )


def _normalize_texts(
    source: EncodedOntology, target: EncodedOntology
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the source names, the target names and the source titles, each with a `key` column."""
    texts = expand_abbreviations(pd.concat([source.names, source.titles])["text"], target.names["text"]).to_numpy()
    name_count = len(source.names)
    return (
        _add_keys(source.names.assign(text=texts[:name_count])),
        _add_keys(target.names.assign(text=target.names["text"].str.lower())),
        _add_keys(source.titles.assign(text=texts[name_count:])),
    )


def _add_keys(texts: pd.DataFrame) -> pd.DataFrame:
    return texts.assign(key=texts["text"].map({text: normalize_name(text) for text in texts["text"].unique()}))


def _build_incidence(texts: pd.DataFrame, concept_count: int) -> Matrix:
    """Return a [concepts, texts] matrix that is 1 where the text belongs to the concept."""
    return sparse.build_matrix(texts["concept"], np.arange(len(texts)), (concept_count, len(texts)))


def _compute_segment_max(values: np.ndarray, offsets: np.ndarray, axis: int) -> np.ndarray:
    if values.shape[axis] == len(offsets) - 1:
        return values
    return np.asarray(np.maximum.reduceat(values, offsets[:-1], axis))


def _combine_name_and_title(name_similarity: np.ndarray, title_similarity: np.ndarray) -> np.ndarray:
    """Return the noisy OR of the larger similarity and the down-weighted smaller one."""
    maximum = np.maximum(name_similarity, title_similarity)
    minimum = np.minimum(name_similarity, title_similarity)
    return maximum + (1 - maximum) * minimum * SECONDARY_SIMILARITY_WEIGHT


def _blend_similarities(trigram_block: np.ndarray, encoder_block: np.ndarray) -> np.ndarray:
    """Return the weighted mean, bounded below by the trigram similarity."""
    return np.maximum(trigram_block, (1 - ENCODER_WEIGHT) * trigram_block + ENCODER_WEIGHT * encoder_block)


def _iterate_encoder_blocks(
    name_vectors: list[np.ndarray], titles: pd.DataFrame, encoder: TextEncoder
) -> Iterator[np.ndarray]:
    """Yield [sources, targets] blocks of similarities from the sentence encoder."""
    source_vectors, target_vectors = name_vectors
    # Encoders differ in the cosine of unrelated texts, so the mean cosine is rescaled to 0.
    baseline_cosine = min(source_vectors.mean(0) @ target_vectors.mean(0), MAX_BASELINE_COSINE)
    sampled_titles = titles.drop_duplicates(["concept", "key"]).groupby("concept").head(MAX_ENCODED_TITLES)
    title_texts = sampled_titles.groupby("concept")["text"].agg(", ".join)
    title_vectors = np.zeros_like(source_vectors)
    if len(title_texts):
        title_vectors[title_texts.index] = encoder.encode_texts(list(title_texts))

    def compute_similarities(vectors: np.ndarray) -> np.ndarray:
        return np.asarray(((vectors @ target_vectors.T - baseline_cosine) / (1 - baseline_cosine)).clip(0, 1))

    for start in range(0, len(source_vectors), BLOCK_SIZE):
        rows = slice(start, start + BLOCK_SIZE)
        yield _combine_name_and_title(
            compute_similarities(source_vectors[rows]), compute_similarities(title_vectors[rows])
        )


def _sparsify_block(block: np.ndarray) -> Matrix:
    """Keep the `MAX_TARGETS_PER_SOURCE` largest values of each row."""
    target_count = min(MAX_TARGETS_PER_SOURCE, block.shape[1])
    columns = np.argpartition(-block, target_count - 1, 1)[:, :target_count]
    rows = np.indices(columns.shape)[0]
    return sparse.build_matrix(rows.ravel(), columns.ravel(), block.shape, block[rows, columns].ravel().clip(0, 1))
