"""The part of the serving arrays that holds one task of a model.

The feature indexes and the PKG embeddings are slow to compute, so they are stored. Neither computing nor serving them
imports torch. Any other model is only a set of embedding tables, and is loaded from its checkpoint.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import Model
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.features.groups.base import FeatureGroup
from pkgraph.features.groups.basket_index import BasketIndex
from pkgraph.features.groups.baskets import BasketFeatures
from pkgraph.features.groups.search import SearchFeatures
from pkgraph.features.groups.search_index import SearchIndex
from pkgraph.models import lifecycle
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.pkg.catalog import ProductEncoder
from pkgraph.models.pkg.decoder.history import OrderHistory, build_order_history
from pkgraph.models.pkg.decoder.inference import NeighborhoodDecoder
from pkgraph.models.pkg.decoder.neighborhood import BasketSampler
from pkgraph.models.pkg.decoder.predictor import DecoderPredictor, get_decoder_arrays
from pkgraph.models.pkg.serving import ContextPredictor, build_context_predictor
from pkgraph.models.registry import get_model_spec


@dataclass(frozen=True)
class ModelArrays:
    """The components of a model for one task. A component that the model lacks is None.

    Attributes:
        model_name: The model's name in the registry.
        search_index: The arrays of the search features.
        basket_index: The arrays of the basket features.
        embedding: The PKG embeddings.
        trees: The serialized ranker.
        decoder: The parameters of the PKG model's basket decoder.
        history: The orders that this decoder reads.
    """

    model_name: str
    search_index: SearchIndex | None = None
    basket_index: BasketIndex | None = None
    embedding: ContextPredictor | None = None
    trees: bytes | None = None
    decoder: dict[str, np.ndarray] | None = None
    history: OrderHistory | None = None


def export_model_arrays(checkpoint: Checkpoint, dataset: Dataset, task: str) -> ModelArrays | None:
    """Compute the arrays that serve a task.

    Args:
        checkpoint: The trained model.
        dataset: The shop's data.
        task: "search" or "basket".

    Returns:
        The arrays, or None if the model is served from its checkpoint or does not support `task`.

    Raises:
        TrainingError: If a parameter is NaN or infinite.
    """
    lifecycle.check_finite_parameters(checkpoint)
    metadata = checkpoint.metadata
    spec = get_model_spec(metadata.model_name)
    arrays = ModelArrays(spec.name)
    has_ranker = task in metadata.ranker_request_counts
    decoder = get_decoder_arrays(checkpoint, task)
    if has_ranker and not decoder:
        from pkgraph.models.ranker import get_serialized_rankers

        arrays = replace(arrays, trees=get_serialized_rankers(checkpoint.arrays)[task])
    if spec.has_pkg_embeddings and (has_ranker or not spec.has_ranker):
        encoder = ProductEncoder(checkpoint, dataset)
        arrays = replace(arrays, embedding=build_context_predictor(checkpoint, dataset, encoder, task))
    if decoder and arrays.embedding:
        arrays = replace(arrays, decoder=decoder, history=build_order_history(dataset, metadata.settings))
    if not spec.uses_features and not arrays.decoder:
        return arrays if arrays.embedding else None
    extractor = FeatureExtractor(dataset)
    if task not in extractor.tasks:
        return None
    group = extractor.get_feature_group(task)
    if isinstance(group, SearchFeatures):
        return replace(arrays, search_index=group.index)
    return replace(arrays, basket_index=cast(BasketFeatures, group).index)


def restore_model(arrays: ModelArrays, dataset: Dataset, task: str) -> Model:
    """Rebuild a model that serves one task. CatBoost is imported only if the model needs it.

    Args:
        arrays: The result of `export_model_arrays`.
        dataset: The dataset that the arrays were computed from.
        task: The task that they were exported for.
    """
    spec = get_model_spec(arrays.model_name)
    if not spec.uses_features and not arrays.decoder:
        assert arrays.embedding
        return arrays.embedding
    extractor = FeatureExtractor(dataset, {task: _restore_feature_group(arrays)})
    if arrays.decoder:
        assert arrays.basket_index and arrays.history and arrays.embedding
        create_sampler = partial(BasketSampler, arrays.basket_index, arrays.history, arrays.embedding)
        decoder = NeighborhoodDecoder(arrays.decoder, create_sampler)
        return DecoderPredictor(extractor, extractor, arrays.embedding, {task: decoder})
    if not spec.has_ranker:
        return extractor
    from pkgraph.models.ranker import Ranker

    return Ranker(extractor, arrays.embedding, {task: arrays.trees} if arrays.trees else {})


def _restore_feature_group(arrays: ModelArrays) -> FeatureGroup:
    if arrays.search_index is not None:
        return SearchFeatures(arrays.search_index)
    assert arrays.basket_index is not None
    return BasketFeatures(arrays.basket_index)
