"""JOIE on a shop's dataset. Products are the instances; categories and their co-purchase pairs are the ontology."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pkgraph.config import ModelSettings, TrainingConfig
from pkgraph.data import sparse
from pkgraph.data.category_pairs import count_category_pairs
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.errors import StateError
from pkgraph.features.cooccurrence_graph import build_relation_graph
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata
from pkgraph.models.joie.graphs import LINK_COLUMNS, TRIPLE_COLUMNS, ConceptGraph, InstanceGraph
from pkgraph.models.joie.inference import select_top_k
from pkgraph.models.joie.model import JoieModel
from pkgraph.models.joie.options import Options
from pkgraph.models.joie.trainer import JoieTrainer
from pkgraph.models.scoring import FactorizedScores, pool_mean_embeddings
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.models.training.holdout import sample_validation_rows
from pkgraph.models.training.ranks import compute_mrr, compute_ranks
from pkgraph.relations import BASKET, NodeType

INSTANCE_RELATIONS = ("complement", "co_view", "substitute")
ONTOLOGY_RELATIONS = ("goes_with", "is_a")
GOES_WITH_INDEX = ONTOLOGY_RELATIONS.index("goes_with")
# The default settings are tuned for the PKG model, and these factors adapt them to JOIE.
LEARNING_RATE_FACTOR = 2.5
ID_DROPOUT_FACTOR = 3
# The node type that indexes the rows of each embedding table.
NODE_TYPE_BY_PARAMETER = {
    "ontology.node_embeddings": "category",
    "instances.0.node_embeddings": "product",
    "instances.0.feature_embeddings": "feature",
    "instances.0.typing_feature_embeddings": "feature",
}
_ENDPOINT_COLUMNS = {"source_index": "head", "target_index": "tail"}


def fit_joie(dataset: Dataset, config: TrainingConfig, device: torch.device) -> Checkpoint:
    """Train JOIE on the product relation graph and the category tree, with early stopping.

    Args:
        dataset: The training data.
        config: The settings and the seed.
        device: The training device.

    Returns:
        The trained model.

    Raises:
        StateError: No product has a category.
    """
    if dataset.memberships.empty:
        raise StateError("JOIE needs categories. Load a catalog with the column `category`, or choose another model.")
    settings = config.settings
    instance_graph, concept_graph, node_ids = _build_graphs(dataset, settings)
    edges = build_relation_graph(dataset).rename(columns={**_ENDPOINT_COLUMNS, "relation": "relation_name"})
    triples = edges.assign(relation=pd.Index(INSTANCE_RELATIONS).get_indexer(edges["relation_name"]))
    category_pairs = count_category_pairs(dataset).rename(columns=_ENDPOINT_COLUMNS).assign(relation=GOES_WITH_INDEX)
    training_graph, validation_sets = _split_validation(replace(instance_graph, triples=triples), config)

    with fork_seeded_rng(config.seed, device):
        model = JoieModel([training_graph], replace(concept_graph, triples=category_pairs), _build_options(settings))
        model.to(device)

        def compute_mean_mrr() -> float:
            return float(np.mean(list(_compute_validation_mrr(model, validation_sets).values())))

        max_steps = max(settings.max_examples // settings.batch_size, 1)
        JoieTrainer(model).fit(compute_mean_mrr if validation_sets else None, settings.patience, max_steps)
    metadata = ModelMetadata(
        example_counts={**triples["relation_name"].value_counts().to_dict(), "is_a": len(instance_graph.links)},
        validation_mrr=_compute_validation_mrr(model, validation_sets),
        category_pair_count=len(category_pairs),
    )
    arrays = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
    return Checkpoint(metadata, {node_type: ids.tolist() for node_type, ids in node_ids.items()}, arrays)


class JoiePredictor:
    """A trained JOIE model over a dataset. An unseen product is embedded from its words, brand and categories.

    Args:
        checkpoint: The result of `fit_joie`.
        dataset: The current data, which may contain new nodes.
        device: The inference device.

    Attributes:
        tasks: The tasks that the model can predict.
        model: The frozen module.
        product_view: Its instance view.
        product_embeddings: [products, dimensions].
    """

    def __init__(self, checkpoint: Checkpoint, dataset: Dataset, device: torch.device) -> None:
        metadata = checkpoint.metadata
        instance_graph, concept_graph, node_ids = _build_graphs(dataset, metadata.settings)
        with fork_seeded_rng(0, device):
            self.model = JoieModel([instance_graph], concept_graph, _build_options(metadata.settings))
        arrays = dict(checkpoint.arrays)
        for name, node_type in NODE_TYPE_BY_PARAMETER.items():
            arrays[name] = checkpoint.select_rows(name, node_type, node_ids[node_type])
        self.model.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        self.model.to(device).eval().requires_grad_(False)
        self._dataset = dataset
        self._device = device
        self.product_view = self.model.instance_views[0]
        self.product_embeddings = self.product_view.embed_all_nodes()
        is_trained_category = node_ids["category"].isin(checkpoint.node_ids["category"])
        self._is_trained_category = torch.tensor(is_trained_category, device=device)
        self._has_category_pairs = metadata.category_pair_count > 0
        self.tasks = list(metadata.example_counts)
        if "complement" in self.tasks:
            self.tasks.append(BASKET)

    def get_embeddings(self, node_type: NodeType) -> np.ndarray | None:
        """Return the embeddings [nodes, dimensions] of products or categories, or None for words.

        Args:
            node_type: The type of the nodes.
        """
        if node_type == "word":
            return None
        embeddings = self.product_embeddings if node_type == "product" else self.model.ontology.node_embeddings
        return embeddings.cpu().numpy()

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Rank the targets of each request.

        Args:
            requests: Requests of one of `tasks`.
            k: The maximum number of targets per request.

        Returns:
            Columns `row`, `target` and `score`, sorted by row and then by descending score.
        """
        if requests.task == "is_a":
            return self._predict_categories(requests, k)
        scorer = self.product_view.scorer
        relation = INSTANCE_RELATIONS.index("complement" if requests.task == BASKET else requests.task)
        heads = pool_mean_embeddings(requests.input_products, self.product_embeddings)
        relations = torch.full((len(heads),), relation, device=self._device)
        queries = scorer.build_queries(heads, relations) if len(heads) else heads
        zero_bias = torch.zeros(len(self.product_embeddings), device=self._device)
        scores = FactorizedScores(queries, self.product_embeddings, zero_bias, is_distance=scorer.is_distance)
        return scores.predict_top_k(requests, k)

    def predict_category_links(self, k: int) -> pd.DataFrame:
        """Predict complementary categories among the trained categories that contain products.

        Args:
            k: The maximum number of targets per category.

        Returns:
            Columns `source_index`, `target_index` and `score`, sorted by `source_index` and then by descending score.
        """
        product_counts = np.bincount(
            self._dataset.memberships["category_index"], minlength=len(self._is_trained_category)
        )
        is_candidate = torch.tensor(product_counts > 0).to(self._device) & self._is_trained_category
        sources = is_candidate.nonzero()[:, 0]
        score_tails = self.model.build_tail_scorer(self.model.ontology)

        def compute_logits(rows: slice) -> Tensor:
            relations = torch.full_like(sources[rows], GOES_WITH_INDEX)
            return score_tails(sources[rows], relations).masked_fill(~is_candidate, -torch.inf)

        predictions = select_top_k(compute_logits, len(sources) if self._has_category_pairs else 0, k)
        source_indices = sources.cpu().numpy()[predictions["row"]]
        return pd.DataFrame(
            {"source_index": source_indices, "target_index": predictions["target"], "score": predictions["score"]}
        )

    def _predict_categories(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        points = self.product_view.project_to_ontology(torch.tensor(requests.source_indices, device=self._device))
        log_prior = self.model.compute_log_prior(0).masked_fill(~self._is_trained_category, -torch.inf)
        scores = FactorizedScores(points, self.model.ontology.node_embeddings, log_prior, is_distance=True)
        return scores.predict_top_k(requests, k).assign(model_reason="predicted from its words and its links")


def _build_options(settings: ModelSettings) -> Options:
    return Options(
        scorer=settings.scorer,
        cross=settings.cross_view,
        hierarchy=settings.hierarchy,
        weights=settings.link_weights,
        add_relations=False,
        add_concepts=settings.features == "catalog",
        dimensions=settings.dimensions,
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        negatives=settings.negatives,
        learning_rate=settings.learning_rate * LEARNING_RATE_FACTOR,
        penalty=settings.penalty,
        id_dropout=min(settings.id_dropout * ID_DROPOUT_FACTOR, 1),
    )


def _build_graphs(dataset: Dataset, settings: ModelSettings) -> tuple[InstanceGraph, ConceptGraph, dict[str, pd.Index]]:
    """Return both graphs without triples, and the ids of each node type."""
    brand_codes, brand_names = pd.factorize(dataset.products["brand"], sort=True)
    node_ids = {
        "product": dataset.get_ids("product"),
        "category": dataset.get_ids("category"),
        "feature": pd.Index([*dataset.get_ids("word"), *(f"brand {name}" for name in brand_names)]),
    }
    branded_products = np.flatnonzero(brand_codes >= 0)
    features = sparse.build_matrix(
        np.r_[dataset.product_words["product_index"], branded_products],
        np.r_[dataset.product_words["word_index"], len(dataset.words) + brand_codes[branded_products]],
        (len(dataset.products), len(node_ids["feature"])),
        1 if settings.features == "catalog" else 0,
    )
    empty_triples = pd.DataFrame(columns=[*TRIPLE_COLUMNS, "weight"], dtype=np.int64)
    links = dataset.memberships[["product_index", "category_index"]].set_axis(LINK_COLUMNS, axis=1)
    category_count = len(dataset.categories)
    parents = pd.DataFrame({"child": np.arange(category_count), "parent": dataset.categories["parent"]})
    return (
        InstanceGraph(len(INSTANCE_RELATIONS), empty_triples, links, features),
        ConceptGraph(category_count, len(ONTOLOGY_RELATIONS), empty_triples, parents[parents["parent"] >= 0]),
        node_ids,
    )


def _split_validation(graph: InstanceGraph, config: TrainingConfig) -> tuple[InstanceGraph, dict[str, pd.DataFrame]]:
    """Return the training graph, and the non-empty validation set of each relation."""
    fraction = config.settings.validation
    validation_entities = sample_validation_rows(graph.links[["entity"]].drop_duplicates(), fraction, config.seed)
    is_validation_link = graph.links["entity"].isin(validation_entities["entity"])
    validation_sets = {"is_a": graph.links[is_validation_link].drop_duplicates("entity")}
    held_out_pairs = []
    for relation, triples in graph.triples.groupby("relation_name"):
        validation_sets[relation] = sample_validation_rows(triples, fraction, config.seed)
        for head, tail in validation_sets[relation][["head", "tail"]].to_numpy():
            held_out_pairs += [(head, tail), (tail, head)]  # the reverse pair would leak the label
    is_held_out = pd.MultiIndex.from_frame(graph.triples[["head", "tail"]]).isin(held_out_pairs)
    training_graph = replace(graph, triples=graph.triples[~is_held_out], links=graph.links[~is_validation_link])
    return training_graph, {relation: rows for relation, rows in validation_sets.items() if len(rows)}


def _compute_validation_mrr(model: JoieModel, validation_sets: dict[str, pd.DataFrame]) -> dict[str, float]:
    return {
        relation: _compute_typing_mrr(model, rows) if relation == "is_a" else _compute_tail_mrr(model, rows)
        for relation, rows in validation_sets.items()
    }


def _compute_typing_mrr(model: JoieModel, links: pd.DataFrame) -> float:
    entities = model.convert_indices(links["entity"].to_numpy())
    empty_filter = sparse.build_empty(len(links), model.concept_graph.concept_count)
    ranks = compute_ranks(lambda rows: model.score_types(0, entities[rows]), links["concept"].to_numpy(), empty_filter)
    return compute_mrr(ranks)


def _compute_tail_mrr(model: JoieModel, triples: pd.DataFrame) -> float:
    heads, relations = model.convert_indices(triples[["head", "relation"]]).T
    score_tails = model.build_tail_scorer(model.instance_views[0])
    empty_filter = sparse.build_empty(len(triples), model.instance_graphs[0].entity_count)
    tails = triples["tail"].to_numpy()
    return compute_mrr(compute_ranks(lambda rows: score_tails(heads[rows], relations[rows]), tails, empty_filter))
