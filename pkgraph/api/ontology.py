"""JOIE, Bio-JOIE and hierarchy embeddings on data frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal

import numpy as np
import pandas as pd

from pkgraph.api.validation import HIERARCHY_COLUMNS, TRIPLE_COLUMNS, encode_ids, validate_frame
from pkgraph.config import check_top
from pkgraph.data import sparse
from pkgraph.errors import InputError
from pkgraph.models.hierarchy.embedding import HIERARCHY_MODELS
from pkgraph.models.joie.graphs import ConceptGraph, InstanceGraph
from pkgraph.models.joie.inference import JoieEstimator
from pkgraph.models.joie.options import Options
from pkgraph.models.training.devices import resolve_device
from pkgraph.taxonomy.hierarchy import compute_ancestors

__all__ = ["Graph", "Joie", "Options", "embed_hierarchy"]

IS_A = "is_a"
ONTOLOGY: Final = "ontology"
GraphKey = int | Literal["ontology"]


@dataclass(frozen=True)
class Graph:
    """An instance graph.

    Attributes:
        triples: Columns `head`, `relation` and `tail`.
        links: Columns `entity` and `concept`: the types of the entities.
        features: Columns `entity` and `feature`: words, or any other attributes that entities share.
        entities: Additional entities that occur in no frame but are queried later.
    """

    triples: pd.DataFrame
    links: pd.DataFrame | None = None
    features: pd.DataFrame | None = None
    entities: Iterable[str] = ()


@dataclass(frozen=True)
class _Vocabulary:
    nodes: pd.Index
    relations: pd.Index

    def encode_nodes(self, ids: Iterable[Any]) -> np.ndarray:
        """Return the index of each node id."""
        return np.asarray(encode_ids(pd.Series(list(ids), dtype=str), self.nodes, "the nodes of the training data"))

    def encode_relations(self, names: pd.Series) -> np.ndarray:
        """Return the index of each relation name."""
        return np.asarray(encode_ids(names, self.relations, "the relations of the training data"))

    def encode_triples(self, triples: pd.DataFrame) -> pd.DataFrame:
        """Return the triples as indices, each with weight 1."""
        relations = self.encode_relations(triples["relation"])
        heads = self.encode_nodes(triples["head"])
        tails = self.encode_nodes(triples["tail"])
        return pd.DataFrame({"head": heads, "relation": relations, "tail": tails, "weight": 1.0})

    def drop_unknown_triples(self, triples: pd.DataFrame) -> pd.DataFrame:
        """Return the triples whose nodes and relation are all in the vocabulary."""
        has_nodes = triples["head"].isin(self.nodes) & triples["tail"].isin(self.nodes)
        return triples[has_nodes & triples["relation"].isin(self.relations)]


class Joie:
    """JOIE (Hao et al., KDD 2019), trained on construction on instance graphs that share an ontology.

    Args:
        graphs: One instance graph, or several for Bio-JOIE.
        ontology: Columns `head`, `relation` and `tail`: triples between concepts.
        hierarchy: Columns `child` and `parent`. In queries, it is the ontology's relation "is_a".
        options: The hyperparameters.
        seed: The random seed.
        device: The torch device, or "auto".

    Raises:
        InputError: A frame is invalid, or an instance graph has no triples.
    """

    def __init__(
        self,
        graphs: Graph | Sequence[Graph],
        ontology: pd.DataFrame | None = None,
        hierarchy: pd.DataFrame | None = None,
        options: Options | None = None,
        *,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        graphs = [graphs] if isinstance(graphs, Graph) else graphs
        links_by_graph = [validate_frame(graph.links, "links", ("entity", "concept")) for graph in graphs]
        concept_vocabulary, concept_graph = _encode_ontology(ontology, hierarchy, links_by_graph)
        self._vocabularies: dict[GraphKey, _Vocabulary] = {ONTOLOGY: concept_vocabulary}
        instance_graphs = []
        for index, (graph, links) in enumerate(zip(graphs, links_by_graph, strict=True)):
            self._vocabularies[index], instance_graph = _encode_instance_graph(graph, links, concept_vocabulary)
            instance_graphs.append(instance_graph)
        if not instance_graphs or any(graph.triples.empty for graph in instance_graphs):
            raise InputError("JOIE needs at least one instance graph, and each needs triples.")
        options = options or Options()
        self._estimator = JoieEstimator(instance_graphs, concept_graph, options, seed, resolve_device(device))

    def types(self, entities: Iterable[str], *, top: int = 1, graph: int = 0) -> pd.DataFrame:
        """Predict the concepts of entities (entity typing).

        Args:
            entities: The entity ids.
            top: The maximum number of concepts per entity.
            graph: The index of the instance graph.

        Returns:
            Rows of `source_id`, `target_id`, `rank` and the softmax `score`.

        Raises:
            InputError: An id is unknown, the graph has no links, or `Options.cross` is "none".
        """
        queries = pd.DataFrame({"source_id": list(entities)})
        vocabulary = self._get_vocabulary(graph)
        if graph == ONTOLOGY or not self._estimator.supports_typing(graph):
            raise InputError("Entity typing needs an instance graph with links, and a cross-view loss.")
        entity_indices = vocabulary.encode_nodes(queries["source_id"])
        predictions = self._estimator.predict_types(graph, entity_indices, check_top(top))
        return _decode_predictions(queries, predictions, self._vocabularies[ONTOLOGY].nodes)

    def complete(self, questions: pd.DataFrame, *, top: int = 10, graph: GraphKey = 0) -> pd.DataFrame:
        """Predict the tails of (head, relation) pairs.

        Args:
            questions: Columns `head` and `relation`.
            top: The maximum number of tails per pair.
            graph: The index of an instance graph, or "ontology" for ontology population.

        Returns:
            Rows of `source_id`, `relation`, `target_id`, `rank` and the softmax `score`.

        Raises:
            InputError: A column is missing, or a node or a relation is unknown.
        """
        queries = validate_frame(questions, "questions", ("head", "relation"))
        vocabulary = self._get_vocabulary(graph)
        relations = vocabulary.encode_relations(queries["relation"])
        heads = vocabulary.encode_nodes(queries["head"])
        predictions = self._estimator.predict_tails(graph, heads, relations, check_top(top))
        return _decode_predictions(queries.rename(columns={"head": "source_id"}), predictions, vocabulary.nodes)

    def classify(self, pairs: pd.DataFrame, *, top: int = 1, graph: GraphKey = 0) -> pd.DataFrame:
        """Predict the relations of (head, tail) pairs.

        Args:
            pairs: Columns `head` and `tail`.
            top: The maximum number of relations per pair.
            graph: The index of an instance graph, or "ontology".

        Returns:
            Rows of `head`, `tail`, `relation`, `rank` and the softmax `score`.

        Raises:
            InputError: A column is missing, or a node is unknown.
        """
        queries = validate_frame(pairs, "pairs", ("head", "tail"))
        vocabulary = self._get_vocabulary(graph)
        heads = vocabulary.encode_nodes(queries["head"])
        tails = vocabulary.encode_nodes(queries["tail"])
        predictions = self._estimator.predict_relations(graph, heads, tails, check_top(top))
        return _decode_predictions(queries, predictions, vocabulary.relations).rename(columns={"target_id": "relation"})

    def ranks(self, triples: pd.DataFrame, known: pd.DataFrame | None = None, *, graph: GraphKey = 0) -> pd.DataFrame:
        """Compute the filtered rank of each triple's head and tail.

        Args:
            triples: Columns `head`, `relation` and `tail`.
            known: Additional true triples. These and `triples` are removed from the candidates.
            graph: The index of an instance graph, or "ontology".

        Returns:
            The triples with `tail_rank` and `head_rank`, which are NaN if a node or the relation is unknown.

        Raises:
            InputError: A column is missing.
        """
        vocabulary = self._get_vocabulary(graph)
        queries = validate_frame(triples, "triples", TRIPLE_COLUMNS)
        true_triples = pd.concat([queries, validate_frame(known, "known", TRIPLE_COLUMNS)])
        valid_queries = vocabulary.drop_unknown_triples(queries)
        filter_triples = vocabulary.encode_triples(vocabulary.drop_unknown_triples(true_triples))
        ranks = self._estimator.compute_ranks(graph, vocabulary.encode_triples(valid_queries), filter_triples)
        return queries.join(pd.DataFrame(ranks, valid_queries.index, ["tail_rank", "head_rank"]))

    def vectors(self, graph: GraphKey = 0) -> pd.DataFrame:
        """Return the node embeddings of a graph.

        Args:
            graph: The index of an instance graph, or "ontology".

        Returns:
            Rows of `id` and `vector`.
        """
        ids = self._get_vocabulary(graph).nodes
        return pd.DataFrame({"id": ids, "vector": list(self._estimator.get_embeddings(graph))})

    def _get_vocabulary(self, graph: GraphKey) -> _Vocabulary:
        if graph not in self._vocabularies:
            raise InputError(f"graph must be one of {', '.join(map(repr, self._vocabularies))}, not {graph!r}.")
        return self._vocabularies[graph]


def embed_hierarchy(
    pairs: pd.DataFrame,
    model: Literal["poincare", "boxes"] = "poincare",
    *,
    dimensions: int = 10,
    epochs: int = 100,
    seed: int = 0,
    device: str = "auto",
) -> pd.DataFrame:
    """Embed a hierarchy as points in the Poincaré ball or as nested boxes.

    Args:
        pairs: Columns `child` and `parent`.
        model: The embedding model.
        dimensions: The size of each vector.
        epochs: The number of passes over the (node, ancestor) pairs.
        seed: The random seed.
        device: The torch device, or "auto".

    Returns:
        Rows of `id` and `vector` for "poincare", or of `id` and the corners `lower` and `upper` for "boxes".

    Raises:
        InputError: An argument is invalid, or the hierarchy has a cycle.
    """
    if model not in HIERARCHY_MODELS:
        raise InputError(f"model must be one of {', '.join(HIERARCHY_MODELS)}, not {model!r}.")
    if min(dimensions, epochs) < 1:
        raise InputError(f"dimensions and epochs must be above 0, not {dimensions} and {epochs}.")
    edges = validate_frame(pairs, "hierarchy", HIERARCHY_COLUMNS)
    ids = _collect_ids(edges["child"], edges["parent"])
    shape = (len(ids), len(ids))
    parents = sparse.build_matrix(ids.get_indexer(edges["child"]), ids.get_indexer(edges["parent"]), shape)
    ancestors = compute_ancestors(parents, ids)
    embeddings = HIERARCHY_MODELS[model].fit_embeddings(ancestors, dimensions, epochs, seed, resolve_device(device))
    return pd.DataFrame({"id": ids} | {name: list(vectors) for name, vectors in embeddings.items()})


def _collect_ids(*columns: pd.Series) -> pd.Index:
    return pd.Index(pd.concat(columns).unique()).sort_values()


def _encode_ontology(
    ontology: pd.DataFrame | None, hierarchy: pd.DataFrame | None, links_by_graph: list[pd.DataFrame]
) -> tuple[_Vocabulary, ConceptGraph]:
    triples = validate_frame(ontology, "ontology", TRIPLE_COLUMNS)
    edges = validate_frame(hierarchy, "hierarchy", HIERARCHY_COLUMNS)
    is_hierarchy_triple = triples["relation"] == IS_A
    triple_edges = triples.loc[is_hierarchy_triple, ["head", "tail"]].set_axis(list(HIERARCHY_COLUMNS), axis=1)
    edges = pd.concat([edges, triple_edges]).drop_duplicates()
    triples = triples[~is_hierarchy_triple]
    linked_concepts = [links["concept"] for links in links_by_graph]
    ids = _collect_ids(triples["head"], triples["tail"], edges["child"], edges["parent"], *linked_concepts)
    vocabulary = _Vocabulary(ids, pd.Index([*_collect_ids(triples["relation"]), IS_A]))
    encoded_edges = pd.DataFrame({column: vocabulary.encode_nodes(edges[column]) for column in HIERARCHY_COLUMNS})
    encoded_triples = vocabulary.encode_triples(triples)
    return vocabulary, ConceptGraph(len(ids), len(vocabulary.relations), encoded_triples, encoded_edges)


def _encode_instance_graph(
    graph: Graph, links: pd.DataFrame, concept_vocabulary: _Vocabulary
) -> tuple[_Vocabulary, InstanceGraph]:
    triples = validate_frame(graph.triples, "triples", TRIPLE_COLUMNS)
    features = validate_frame(graph.features, "features", ("entity", "feature"))
    extra_entities = pd.Series(list(graph.entities), dtype=str)
    ids = _collect_ids(triples["head"], triples["tail"], links["entity"], features["entity"], extra_entities)
    vocabulary = _Vocabulary(ids, _collect_ids(triples["relation"]))
    encoded_links = pd.DataFrame(
        {
            "entity": vocabulary.encode_nodes(links["entity"]),
            "concept": concept_vocabulary.encode_nodes(links["concept"]),
        }
    )
    feature_codes, feature_names = pd.factorize(features["feature"], sort=True)
    shape = (len(ids), len(feature_names))
    feature_matrix = sparse.build_matrix(vocabulary.encode_nodes(features["entity"]), feature_codes, shape)
    encoded_triples = vocabulary.encode_triples(triples)
    return vocabulary, InstanceGraph(len(vocabulary.relations), encoded_triples, encoded_links, feature_matrix)


def _decode_predictions(queries: pd.DataFrame, predictions: pd.DataFrame, target_ids: pd.Index) -> pd.DataFrame:
    rows = queries.iloc[predictions["row"]].reset_index(drop=True)
    return rows.assign(
        target_id=target_ids[predictions["target"]],
        rank=predictions.groupby("row").cumcount() + 1,
        score=predictions["score"],
    )
