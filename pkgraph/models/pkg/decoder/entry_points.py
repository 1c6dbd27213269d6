"""Fitting and loading `--model pkg`: the embeddings, and a neighborhood decoder for each task with enough labels."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import torch

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import Model
from pkgraph.data.splitting import DatasetSplit, compute_session_end_times, split_dataset
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.features.ground_truth import LabeledRequests, sample_labeled_requests
from pkgraph.features.groups.baskets import BasketFeatures
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.pkg.decoder.history import build_order_history
from pkgraph.models.pkg.decoder.inference import USES_CUSTOMER_KEY, NeighborhoodDecoder
from pkgraph.models.pkg.decoder.neighborhood import BasketSampler, NeighborhoodSampler, PairSampler
from pkgraph.models.pkg.decoder.predictor import DECODER_PREFIX, DecoderPredictor, get_decoder_arrays, remove_customers
from pkgraph.models.pkg.decoder.trainer import fit_decoder
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.pkg.trainer import FINE_TUNE_BUDGET_DIVISOR, PKGTrainer
from pkgraph.progress import format_count, log_detail
from pkgraph.relations import BASKET, SESSION_RELATIONS

LABEL_FRACTION = 0.25  # of the sessions
MIN_REQUESTS = 100
MAX_REQUESTS = 24_000


def fit_pkg(dataset: Dataset, config: TrainingConfig, device: torch.device) -> Checkpoint:
    """Train the PKG model from scratch.

    The embeddings and the neighborhoods use only the earlier part of the data until the decoders are fitted to the
    labels of the later part. The embeddings are then fine-tuned on all the data.

    Args:
        dataset: The training data.
        config: The training options.
        device: The device to train on.

    Returns:
        The embeddings, with the decoders that the settings select and that have enough labels.
    """
    settings, seed = config.settings, config.seed
    split = split_dataset(dataset, LABEL_FRACTION, seed)
    requests_by_task = {
        task: labeled_requests
        for task in select_decoder_tasks(config)
        if len(labeled_requests := sample_later_requests(split, task, seed)) >= MIN_REQUESTS
    }
    if not requests_by_task:
        return PKGTrainer(settings, seed, device).fit(dataset)

    # Clicks, categories and words are not labels of a decoder, so none is held out.
    earlier_data = replace(
        split.train, clicks=dataset.clicks, memberships=dataset.memberships, product_words=dataset.product_words
    )
    # The two stages share max_examples.
    max_examples = settings.max_examples * FINE_TUNE_BUDGET_DIVISOR // (FINE_TUNE_BUDGET_DIVISOR + 1)
    trainer = PKGTrainer(replace(settings, max_examples=max_examples), seed, device)
    embedding_model = PKGPredictor(trainer.fit(earlier_data, dataset), earlier_data, device)
    extractor = FeatureExtractor(earlier_data)
    decoder_arrays: dict[str, np.ndarray] = {}
    for labeled_requests in requests_by_task.values():
        decoder_arrays |= fit_task_decoder(extractor, embedding_model, labeled_requests, seed)
    del extractor, embedding_model

    log_detail("Fine-tuning the embeddings on all the data")
    checkpoint = trainer.fine_tune(dataset)
    return replace(checkpoint, arrays=checkpoint.arrays | decoder_arrays)


def load_pkg(checkpoint: Checkpoint, dataset: Dataset, device: torch.device) -> DecoderPredictor:
    """Return the model of `checkpoint` on `dataset`, with the embeddings on `device`."""
    embedding_model = PKGPredictor(checkpoint, dataset, device)
    return add_decoders(embedding_model, checkpoint, FeatureExtractor(dataset), embedding_model)


def add_decoders(
    base_model: Model, checkpoint: Checkpoint, extractor: FeatureExtractor, embedding_model: PKGPredictor
) -> DecoderPredictor:
    """Return `base_model` with each task that has a decoder in `checkpoint` scored by that decoder."""
    decoders = {
        task: NeighborhoodDecoder(arrays, partial(_create_sampler, extractor, embedding_model, task))
        for task in embedding_model.tasks
        if (arrays := get_decoder_arrays(checkpoint, task))
    }
    return DecoderPredictor(base_model, extractor, embedding_model, decoders)


def select_decoder_tasks(config: TrainingConfig) -> list[str]:
    """Return the tasks for which `config` selects a neighborhood decoder."""
    settings = config.settings
    decoders = {**dict.fromkeys(SESSION_RELATIONS, settings.pair_decoder), BASKET: settings.basket_decoder}
    return [task for task, decoder in decoders.items() if decoder == "neighborhood" and task in config.tasks]


def sample_later_requests(split: DatasetSplit, task: str, seed: int) -> LabeledRequests:
    """Return labeled requests of `task` from the held-out sessions that no purchase in the training part follows."""
    # Where most times are unknown or tied, the split is random, and a dated session may precede the training part.
    end_times = compute_session_end_times(split.test)
    early_sessions = end_times.index[(end_times > 0) & (end_times < split.train.purchases["time"].max())]
    purchases, views = (
        lines[~lines["session"].isin(early_sessions)] for lines in (split.test.purchases, split.test.views)
    )
    split = replace(split, test=replace(split.test, purchases=purchases, views=views))
    return sample_labeled_requests(split, task, MAX_REQUESTS, seed)


def fit_task_decoder(
    extractor: FeatureExtractor, embedding_model: PKGPredictor, labeled_requests: LabeledRequests, seed: int
) -> dict[str, np.ndarray]:
    """Train the decoder of one task.

    Args:
        extractor: The features of the training part.
        embedding_model: The embeddings of the training part.
        labeled_requests: Requests with labels from the held-out part.
        seed: The random seed.

    Returns:
        The arrays that store the decoder in a checkpoint, or none if too few labels are among the candidates.
    """
    task = labeled_requests.requests.task
    if task not in embedding_model.tasks:
        return {}
    log_detail(f"Training the {task} decoder on {format_count(len(labeled_requests), 'held-out request')}")
    labeled_requests = labeled_requests[np.random.default_rng(seed).permutation(len(labeled_requests))]
    requests = labeled_requests.requests
    uses_customer = embedding_model.settings.customer == "history"
    if not uses_customer:
        requests = remove_customers(requests)
    batches = (
        (candidates, labeled_requests.labels[offset : offset + len(candidates.requests)])
        for offset, candidates in extractor.extract_batches(requests, embedding_model)
    )
    sampler = _create_sampler(extractor, embedding_model, task)
    arrays = fit_decoder(batches, sampler, seed, embedding_model.device)
    if arrays is None:
        return {}
    arrays[USES_CUSTOMER_KEY] = np.array([uses_customer], np.uint8)
    return {f"{DECODER_PREFIX}{task}.{name}": array for name, array in arrays.items()}


def _create_sampler(extractor: FeatureExtractor, embedding_model: PKGPredictor, task: str) -> NeighborhoodSampler:
    if task != BASKET:
        return PairSampler(extractor, task, embedding_model.get_embeddings("product"))
    index = cast(BasketFeatures, extractor.get_feature_group(task)).index
    history = build_order_history(extractor.dataset, embedding_model.settings)
    return BasketSampler(index, history, embedding_model.get_context_predictor(task))
