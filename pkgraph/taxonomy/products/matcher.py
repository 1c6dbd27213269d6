"""The matcher of product categories, in which each product votes for the target category of its type.

A category named "Aisle 7" or "Gouda" then reaches "Cheese", in any language that the types have names in.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix
from pkgraph.knowledge.classification.classifier import UNTYPED, classify_products
from pkgraph.knowledge.encoder import TextEncoder, load_encoder, select_encoder_name
from pkgraph.knowledge.language import detect_language
from pkgraph.knowledge.type_graph import TypeGraph, load_type_graph
from pkgraph.taxonomy.concepts import NO_CONCEPT, EncodedOntology
from pkgraph.taxonomy.matcher import OntologyMatcher
from pkgraph.taxonomy.normalization import expand_abbreviations, split_list_items
from pkgraph.taxonomy.products.scorer import CATEGORY_WEIGHTS, TYPE_WEIGHTS, ProductScorer
from pkgraph.taxonomy.selection import REVIEW_THRESHOLD, SIMILAR_NAME_REASON
from pkgraph.text import CATEGORY_SEPARATOR

if TYPE_CHECKING:
    import torch

MAX_TITLE_COUNT = 20  # per category, for the votes and the encoder's vectors
MIN_TYPE_SCORE = 0.5  # the score of the logit 0


def create_product_matcher(
    source: EncodedOntology, target: EncodedOntology, encoder: TextEncoder | None, seed: int, device: "torch.device"
) -> OntologyMatcher:
    """Create a matcher that uses the product types and a text encoder.

    Args:
        source: A shop's categories, with the titles of their products.
        target: A taxonomy of products.
        encoder: The encoder that compares categories. By default it is the one that types the products.
        seed: The random seed.
        device: The device of the graph network.

    Returns:
        The matcher from `source` to `target`.
    """
    sampled_source = replace(source, titles=source.titles.groupby("concept").head(MAX_TITLE_COUNT))
    source_language = _detect_language(pd.concat([source.names, sampled_source.titles])["text"])
    target_language = _detect_language(pd.Series(_list_paths(target)))
    typing_encoder = load_encoder(select_encoder_name(source_language, target_language))
    encoder = encoder or typing_encoder
    graph = load_type_graph()
    type_shares = _compute_type_shares(sampled_source, graph, source_language, typing_encoder)
    votes = sparse.build_empty(len(source), len(target))
    if type_shares.nnz:
        types = _build_type_ontology(graph, type_shares.indices, target_language)
        votes = type_shares[:, types.ids] @ _match_types(types, _add_list_items(target), encoder, seed, device)
    scorer = ProductScorer(sampled_source, target, votes, encoder, CATEGORY_WEIGHTS)
    return OntologyMatcher(source, target, encoder, seed, device, scorer)


def _match_types(
    types: EncodedOntology, target: EncodedOntology, encoder: TextEncoder | None, seed: int, device: "torch.device"
) -> Matrix:
    """Return a binary matrix [types, targets] with the match of each type."""
    shape = (len(types), len(target))
    scorer = ProductScorer(types, target, sparse.build_empty(*shape), encoder, TYPE_WEIGHTS)
    matcher = OntologyMatcher(types, target, encoder, seed, device, scorer)
    no_pairs = pd.DataFrame(columns=["source", "target"], dtype=np.int64)
    matches = matcher.match_concepts(no_pairs, 1, False, REVIEW_THRESHOLD, "neighbours")
    # The taxonomy may have no category for a type, whose best candidate then scores low.
    matches = matches[(matches["reason"] != SIMILAR_NAME_REASON) | (matches["score"] > MIN_TYPE_SCORE)]
    return sparse.build_matrix(matches["source"], matches["target"], shape)


def _detect_language(texts: pd.Series) -> str:
    return detect_language(pd.DataFrame({"title": texts.to_numpy(), "description": ""}))


def _list_paths(ontology: EncodedOntology) -> list[str]:
    """Return the primary names of each concept's ancestors and of itself, as a category path."""
    paths = ontology.names.drop_duplicates("concept")["text"].tolist()
    for concept in np.argsort(ontology.depths, kind="stable"):
        if (parent := ontology.primary_parents[concept]) != NO_CONCEPT:
            paths[concept] = paths[parent] + CATEGORY_SEPARATOR + paths[concept]
    return list(paths)


def _compute_type_shares(
    source: EncodedOntology, graph: TypeGraph, language: str, encoder: TextEncoder | None
) -> Matrix:
    """Return the share [categories, types] of each type in each category's subtree, weighted by confidence."""
    # A category's name counts as one of its products.
    products = pd.concat([source.names, source.titles], ignore_index=True)
    concepts = products["concept"].to_numpy(np.int64)
    texts = expand_abbreviations(pd.Series([*products["text"], *_list_paths(source)]), graph.names["text"]).to_numpy()
    titles, paths = np.split(texts, [len(products)])
    empty_lists = [()] * len(products)
    catalog = pd.DataFrame(
        {"title": titles, "category": paths[concepts], "tags": empty_lists, "categories": empty_lists}
    )
    catalog = catalog.assign(id="", brand="", description="")
    product_types = classify_products(catalog, graph, language, encoder)
    is_typed = product_types["type_index"].to_numpy() != UNTYPED
    typed_products = product_types[is_typed]
    shape = (len(source), len(graph.types))
    confidences = sparse.build_matrix(
        concepts[is_typed], typed_products["type_index"], shape, typed_products["confidence"]
    )
    subtrees = sparse.transpose_csr(source.ancestors_or_self)
    return sparse.scale_rows(subtrees @ confidences, 1 / (subtrees @ np.bincount(concepts)))


def _build_type_ontology(graph: TypeGraph, type_indices: np.ndarray, language: str) -> EncodedOntology:
    """Return the departments of `type_indices` as an ontology whose ids are type indices, named in `language`."""
    ids = pd.Index(np.flatnonzero(np.isin(graph.departments, graph.departments[type_indices])))
    names = graph.names[graph.names["language"] == language]
    # A type with no name in this language keeps all its names.
    names = pd.concat([names, graph.names[~graph.names["type_index"].isin(names["type_index"])]])
    names = pd.DataFrame({"concept": ids.get_indexer(names["type_index"]), "text": names["text"]})
    hierarchy = pd.DataFrame({"child": range(len(ids)), "parent": ids.get_indexer(graph.types["parent"][ids])})
    return EncodedOntology(
        ids=ids,
        names=names[names["concept"] >= 0].sort_values("concept", kind="stable"),
        titles=names[:0],
        hierarchy=hierarchy[hierarchy["parent"] >= 0],
        triples=pd.DataFrame(columns=["head", "relation", "tail"], dtype=np.int64),
    )


def _add_list_items(ontology: EncodedOntology) -> EncodedOntology:
    """Return `ontology` with each item of a name such as "Pies & Tarts" as a synonym, unless it names a concept."""
    items = ontology.names.assign(text=ontology.names["text"].map(split_list_items)).explode("text").dropna()
    names = pd.concat([ontology.names, items[~items["text"].isin(ontology.names["text"])]], ignore_index=True)
    return replace(ontology, names=names.sort_values("concept", kind="stable"))
