"""The precomputed arrays behind the search features. They are plain dataclasses, so serving can store them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.sparse import Matrix
from pkgraph.features import tokens
from pkgraph.features.content import ContentSimilarity, compute_idf
from pkgraph.features.counts import RATE_SCALE, compute_recency_weights
from pkgraph.features.search.analyzer import normalize_text
from pkgraph.features.search.semantic import SemanticIndex, build_semantic_index
from pkgraph.features.search.text_index import TextIndex, build_text_index
from pkgraph.features.tokens import Vocabulary

SHORT_TERM_EXPONENT = 6  # divides the half-life of the recency weights
POPULARITY_HALF_LIVES = {"recency.long_term": 0.1, "recency.short_term": 0.02}


@dataclass(frozen=True)
class ClickIndex:
    """The clicks after each logged query, by distinct shopper. Every matrix is [queries, products]."""

    queries: list[str]
    counts: Matrix
    shares: Matrix
    long_term_counts: Matrix
    sqrt_long_term_counts: Matrix
    short_term_counts: Matrix


@dataclass(frozen=True)
class SearchIndex:
    """Everything that `SearchFeatures` reads. A matrix is an inverted index [tokens, products] unless stated."""

    clicks: ClickIndex
    popularity: dict[str, np.ndarray]  # [products] for each popularity feature
    neighbors: Matrix  # [products, products] content cosines
    document_lengths: np.ndarray  # [products]
    prices: np.ndarray  # [products], or NaN

    text: TextIndex
    semantic: SemanticIndex | None
    word_clicks: Matrix  # [rows of the text's postings, products] the clicks after the queries with each word

    subwords: Vocabulary
    subword_idf: np.ndarray
    subword_postings: Matrix

    trigrams: Vocabulary
    trigram_idf: np.ndarray
    trigram_postings: Matrix
    title_vectors: Matrix  # unit TF-IDF vectors of the titles' trigrams
    query_vectors: Matrix  # [trigrams, queries] the same for the logged queries
    query_profiles: Matrix  # the unit sum of the vectors of the queries that led to each product


def build_search_index(dataset: Dataset, similarity: ContentSimilarity) -> SearchIndex:
    """Precompute the arrays of the search features.

    Args:
        dataset: The catalog, queries, clicks and purchases.
        similarity: The content similarity of the dataset's products.
    """
    product_count = similarity.product_count
    titles = [normalize_text(title) for title in dataset.products["title"].fillna("")]
    click_rows = dataset.clicks.assign(recent=compute_recency_weights(dataset.clicks["time"]))
    click_rows = click_rows.drop_duplicates(["query", "shopper", "product_index"])
    clicks = _build_click_index(click_rows, dataset.queries["text"].tolist(), product_count)
    # A query whose clicks are all held out must not be retrievable.
    click_counts = clicks.counts.getnnz(1)
    queries = [normalize_text(text) if count else "" for text, count in zip(clicks.queries, click_counts, strict=True)]

    text_index = build_text_index(dataset, queries)
    query_words = text_index.tokens.encode_bags([set(text.split()) for text in queries])
    query_words.resize(len(queries), text_index.field_postings.shape[0])

    subword_bags = [tokens.extract_subwords(title) | tokens.extract_acronyms(title) for title in titles]
    subwords, title_subwords = tokens.fit_vocabulary(subword_bags)

    trigrams, text_trigrams = tokens.fit_vocabulary([tokens.extract_trigrams(text) for text in titles + queries])
    trigram_idf = compute_idf(text_trigrams)
    text_vectors = sparse.normalize_l2(sparse.scale_columns(text_trigrams, trigram_idf))
    title_vectors = sparse.transpose_csr(text_vectors[:product_count])
    query_vectors = text_vectors[product_count:]
    query_profiles = sparse.normalize_l2(sparse.transpose_csr(clicks.counts.sqrt()) @ query_vectors)

    return SearchIndex(
        clicks=clicks,
        popularity=_compute_popularity(click_rows, clicks.counts, dataset.purchases),
        neighbors=similarity.neighbors,
        document_lengths=sparse.sum_axis(similarity.word_matrix),
        prices=similarity.prices,
        text=text_index,
        semantic=build_semantic_index(dataset.knowledge),
        word_clicks=sparse.transpose_csr(query_words) @ clicks.counts,
        subwords=subwords,
        subword_idf=compute_idf(title_subwords),
        subword_postings=sparse.transpose_csr(title_subwords),
        trigrams=trigrams,
        trigram_idf=trigram_idf,
        trigram_postings=sparse.binarize_values(title_vectors),
        title_vectors=title_vectors,
        query_vectors=sparse.transpose_csr(query_vectors),
        query_profiles=sparse.transpose_csr(query_profiles),
    )


def _build_click_index(click_rows: pd.DataFrame, queries: list[str], product_count: int) -> ClickIndex:
    def sum_clicks(weights: pd.Series | float) -> Matrix:
        return sparse.build_matrix(
            click_rows["query"], click_rows["product_index"], (len(queries), product_count), weights
        )

    counts = sum_clicks(1)
    long_term_counts = sum_clicks(click_rows["recent"])
    return ClickIndex(
        queries=queries,
        counts=counts,
        shares=sparse.normalize_l1(counts, smoothing=0.5),
        long_term_counts=long_term_counts,
        sqrt_long_term_counts=long_term_counts.sqrt(),
        short_term_counts=sum_clicks(click_rows["recent"] ** SHORT_TERM_EXPONENT),
    )


def _compute_popularity(
    click_rows: pd.DataFrame, click_counts: Matrix, purchases: pd.DataFrame
) -> dict[str, np.ndarray]:
    product_count = click_counts.shape[1]
    features = {"popularity.clicks": sparse.sum_axis(click_counts, 0) * RATE_SCALE / max(len(click_rows), 1)}
    for name, half_life in POPULARITY_HALF_LIVES.items():
        weights = compute_recency_weights(click_rows["time"], half_life)
        recent_counts = np.bincount(click_rows["product_index"], weights, product_count)
        features[name] = recent_counts * RATE_SCALE / max(recent_counts.sum(), 1)
    features["recency.trend"] = features["recency.short_term"] / (features["recency.long_term"] + 1)
    purchase_counts = np.bincount(purchases["product_index"], minlength=product_count)
    features["popularity.purchases"] = purchase_counts * RATE_SCALE / max(len(purchases), 1)
    return features
