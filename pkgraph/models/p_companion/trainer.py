"""Training P-Companion on a dataset."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.data.label_cleaning import build_clean_labels
from pkgraph.errors import StateError, TrainingError
from pkgraph.features.cooccurrence_graph import build_relation_graph
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata
from pkgraph.models.p_companion.catalog import CatalogFeatures
from pkgraph.models.p_companion.model import LOG_PRIOR_KEY, TYPE_DIMENSIONS, PCompanion, compute_hinge_loss
from pkgraph.models.training.constants import COUNT_SMOOTHING
from pkgraph.models.training.devices import fork_seeded_rng
from pkgraph.models.training.loop import DIVERGENCE_MESSAGE, has_finite_parameters
from pkgraph.models.training.losses import compute_positive_log_probs
from pkgraph.models.training.sampling import RANDOM_INTEGER_BOUND, NegativeSampler, sample_from_cdf
from pkgraph.progress import log_info

BATCH_SIZE = 1024
PRETRAINING_BATCH_SIZE = 128
NEGATIVE_COUNT = 256
NEIGHBOR_COUNT = 3
LEARNING_RATE = 0.005  # of Adam, which decays linearly to 0 over the second half of the steps
ID_LEARNING_RATE = 0.05  # of Adagrad, which updates only the id embeddings of a batch
ID_ACCUMULATOR_VALUE = 1e-10
ID_DROPOUT = 0.1  # the probability that a product is trained without its id embedding, like a new product
ITEM_LOSS_WEIGHT = 0.8  # the type loss gets the remainder
PRETRAINING_FRACTION = 0.1  # the fraction of the steps that train only Product2Vec
MIN_STEPS = 300
SESSION_PRIOR_WEIGHT = 1.25  # above 1, because labels from sessions are weighted by lift, which favors rare targets
PROGRESS_LOG_COUNT = 5


class PCompanionObjective:
    """The two losses of P-Companion, each on a batch that is sampled with torch's global random generator.

    Args:
        catalog: The features and the types of the products.
        complements: The complementary pairs, with the columns `source_index`, `target_index` and `weight`.
        substitutes: The similar pairs, with the columns `source_index` and `target_index`, sorted by `source_index`.

    Attributes:
        target_counts: The weighted number of complementary pairs that have each product as their target.
    """

    def __init__(self, catalog: CatalogFeatures, complements: pd.DataFrame, substitutes: pd.DataFrame) -> None:
        device = catalog.device
        self._catalog = catalog
        self._complement_pairs = torch.tensor(complements[["source_index", "target_index"]].to_numpy(), device=device)
        self._complement_cdf = torch.tensor(complements["weight"].to_numpy(), device=device).cumsum(0)
        self._similar_pairs = torch.tensor(substitutes[["source_index", "target_index"]].to_numpy(), device=device)
        self._similar_row_pointers = torch.searchsorted(
            self._similar_pairs[:, 0].contiguous(), torch.arange(len(catalog.types) + 1, device=device)
        )
        relative_weights = complements["weight"] / complements["weight"].mean()
        target_counts = np.bincount(complements["target_index"], relative_weights, len(catalog.types))
        self.target_counts = torch.tensor(target_counts, dtype=torch.float)
        self._negative_sampler = NegativeSampler.from_counts(self.target_counts, device)

    def compute_similarity_loss(self, model: PCompanion) -> Tensor:
        """Return the Product2Vec loss of `model`, which predicts a product from its similar neighbors."""
        device = self._catalog.device
        pairs = self._similar_pairs
        products = pairs[torch.randint(len(pairs), (PRETRAINING_BATCH_SIZE,), device=device), 0]
        first_pairs = self._similar_row_pointers[products]
        degrees = self._similar_row_pointers[products + 1] - first_pairs
        draws = torch.randint(RANDOM_INTEGER_BOUND, (len(products), NEIGHBOR_COUNT), device=device)
        neighbors = pairs[first_pairs[:, None] + draws % degrees[:, None], 1]
        embeddings = self._catalog.encode_products(model, torch.cat([products[:, None], neighbors], 1))
        anchors = model.aggregate_neighbors(embeddings[:, 0], embeddings[:, 1:])
        return compute_hinge_loss(anchors, embeddings[:, 0], embeddings[:, 0], products[:, None] == products)

    def compute_complement_loss(self, model: PCompanion) -> Tensor:
        """Return the weighted sum of the sampled softmax losses of the full logit and of the type logit alone."""
        sources, targets = self._complement_pairs[sample_from_cdf(self._complement_cdf, BATCH_SIZE)].T
        candidates = torch.cat([targets, self._negative_sampler.sample_negatives(NEGATIVE_COUNT)])
        products, positions = torch.cat([sources, candidates]).unique(return_inverse=True)
        keeps_id = torch.rand(len(products), 1, device=products.device) >= ID_DROPOUT
        unique_embeddings = self._catalog.encode_products(model, products) + keeps_id * model.id_embedding(products)
        embeddings = functional.embedding(positions, unique_embeddings)
        source_factors = model.build_source_factors(embeddings[:BATCH_SIZE], self._catalog.types[sources])
        target_factors = model.build_target_factors(embeddings[BATCH_SIZE:], self._catalog.types[candidates])
        corrections = self._negative_sampler.logit_correction[candidates]
        item_loss = _compute_softmax_loss(source_factors, target_factors, corrections)
        type_loss = _compute_softmax_loss(
            source_factors[:, :TYPE_DIMENSIONS], target_factors[:, :TYPE_DIMENSIONS], corrections
        )
        return ITEM_LOSS_WEIGHT * item_loss + (1 - ITEM_LOSS_WEIGHT) * type_loss


def fit_p_companion(dataset: Dataset, config: TrainingConfig, device: torch.device) -> Checkpoint:
    """Pretrain Product2Vec on similar pairs, and then train the full model on complementary pairs.

    Args:
        dataset: The training data.
        config: The training options. Of the settings, only `epochs`, `max_examples` and `graph` apply.
        device: The device to train on.

    Returns:
        The trained model.

    Raises:
        StateError: If the dataset has no complementary pairs.
        TrainingError: If the training diverges.
    """
    walk_pairs = _find_walk_pairs(dataset) if config.settings.graph == "prg" else None
    complements, substitutes = build_clean_labels(dataset, config.seed, walk_pairs)
    if complements.empty:
        raise StateError("P-Companion needs complements: pairs that two shoppers bought together, or complement links.")
    catalog = CatalogFeatures(dataset, device)
    objective = PCompanionObjective(catalog, complements, substitutes)
    example_count = min(config.settings.epochs * len(complements), config.settings.max_examples)
    step_count = max(example_count // BATCH_SIZE, MIN_STEPS)

    with fork_seeded_rng(config.seed, device):
        model = catalog.create_model().to(device)
        dense_parameters = [parameter for parameter in model.parameters() if parameter is not model.id_embedding.weight]
        optimizer = torch.optim.Adam(dense_parameters, LEARNING_RATE, fused=True)
        id_optimizer = torch.optim.Adagrad(
            model.id_embedding.parameters(), ID_LEARNING_RATE, initial_accumulator_value=ID_ACCUMULATOR_VALUE
        )
        for step in range(step_count):
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(2 * (1 - step / step_count), 1)
            is_pretraining = not substitutes.empty and step < PRETRAINING_FRACTION * step_count
            loss = (
                objective.compute_similarity_loss(model) if is_pretraining else objective.compute_complement_loss(model)
            )
            model.zero_grad()
            loss.backward()
            optimizer.step()
            with torch.sparse.check_sparse_tensor_invariants(False):
                id_optimizer.step()
            if (step + 1) % (step_count // PROGRESS_LOG_COUNT) == 0:
                suffix = " (Product2Vec pretraining)" if is_pretraining else ""
                log_info(f"  step {step + 1:,} of {step_count:,}  loss {loss:.3f}{suffix}")
    if not has_finite_parameters(model):
        raise TrainingError(DIVERGENCE_MESSAGE)
    prior_weight = SESSION_PRIOR_WEIGHT if len(dataset.purchases) else 1
    log_prior = prior_weight * (objective.target_counts / COUNT_SMOOTHING).log1p()
    # A product without history was trained only as a negative, so its rows are omitted as if it were new.
    products = np.unique(
        np.r_[dataset.purchases["product_index"], complements["source_index"], complements["target_index"]]
    )
    node_ids = catalog.node_ids | {"product": catalog.node_ids["product"][products]}
    tensors = model.state_dict()
    tensors["id_embedding.weight"] = tensors["id_embedding.weight"][products]
    tensors[LOG_PRIOR_KEY] = log_prior[products, None]
    return Checkpoint(
        ModelMetadata(example_counts={"complement": len(complements), "substitute": len(substitutes)}),
        {node_type: ids.tolist() for node_type, ids in node_ids.items()},
        {name: tensor.cpu().numpy() for name, tensor in tensors.items()},
    )


def _compute_softmax_loss(sources: Tensor, candidates: Tensor, corrections: Tensor) -> Tensor:
    """Return the cross-entropy of `sources` [n, d]. `candidates` are their n positives and then shared negatives."""
    row_count = len(sources)
    positive_logits = (sources * candidates[:row_count]).sum(1) + corrections[:row_count]
    negative_logits = torch.addmm(corrections[row_count:], sources, candidates[row_count:].T)
    return -compute_positive_log_probs(positive_logits, negative_logits).mean()


def _find_walk_pairs(dataset: Dataset) -> pd.DataFrame:
    """Return the complement edges of the product relation graph of the purchases alone."""
    return build_relation_graph(replace(dataset, links=dataset.links[:0], views=dataset.views[:0]))
