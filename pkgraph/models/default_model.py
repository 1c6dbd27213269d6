"""The `auto` model: one ranker for each task, over the extracted features and the PKG embeddings."""

from dataclasses import replace

import numpy as np
import torch

from pkgraph.config import ModelSettings, TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.data.splitting import split_dataset
from pkgraph.features.extractor import PAIR_RELATIONS, FeatureExtractor
from pkgraph.features.ground_truth import LabeledRequests, sample_labeled_requests
from pkgraph.models import ranker
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.custom import entry_points as custom
from pkgraph.models.pkg.decoder import entry_points as decoders
from pkgraph.models.pkg.decoder.predictor import DecoderPredictor
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.pkg.trainer import PKGTrainer
from pkgraph.progress import format_count, log_detail

RANKER_LABEL_FRACTION = 0.25  # the fraction of the data that is held out as the rankers' labels
UNUSED_EMBEDDING_EPOCHS = 5  # the default where no task has labels for a ranker, so that no list reads the embeddings
MIN_DECODER_REQUESTS = 2_000  # with fewer, a task gets trees instead of its neighborhood decoder


def fit_default_model(dataset: Dataset, config: TrainingConfig, device: torch.device) -> Checkpoint:
    """Train the PKG embeddings and the rankers.

    To prevent leakage, the embeddings and the features use only the training split until the rankers are fitted to
    the labels of the held-out split. The embeddings are then fine-tuned on all the data.

    Args:
        dataset: The training data.
        config: The training options.
        device: The device of the embeddings.

    Returns:
        The PKG checkpoint, with trees or a neighborhood decoder for each task that has enough labels.
    """
    seed = config.seed
    max_examples = round(config.settings.max_examples * config.example_fraction)
    settings = replace(config.settings, max_examples=max_examples)
    split = split_dataset(dataset, RANKER_LABEL_FRACTION, seed)
    extractor = FeatureExtractor(split.train, pair_score_model=custom.fit_pair_scores(split.train, config))
    requests_by_task = {
        task: labeled_requests
        for task in extractor.tasks
        if task in config.tasks
        and ranker.has_enough_labels(
            labeled_requests := sample_labeled_requests(split, task, ranker.MAX_REQUESTS, seed)
        )
    }
    if not requests_by_task:
        epochs = UNUSED_EMBEDDING_EPOCHS if settings.epochs == ModelSettings().epochs else settings.epochs
        return PKGTrainer(replace(settings, epochs=epochs), seed, device).fit(dataset)

    trainer = PKGTrainer(settings, seed, device)
    embedding_model = PKGPredictor(trainer.fit(split.train, dataset), split.train, device)
    ranker_arrays: dict[str, np.ndarray] = {}
    request_counts = {}
    for task, labeled_requests in requests_by_task.items():
        arrays = {}
        needs_trees = config.pair_scores and task in PAIR_RELATIONS  # a decoder reads no pair scores
        if task in decoders.select_decoder_tasks(config) and not needs_trees:
            later_requests = decoders.sample_later_requests(split, task, seed)
            if len(later_requests) >= MIN_DECODER_REQUESTS:
                arrays = decoders.fit_task_decoder(extractor, embedding_model, later_requests, seed)
        if arrays := arrays or _fit_trees(extractor, embedding_model, labeled_requests, seed):
            ranker_arrays |= arrays
            request_counts[task] = len(labeled_requests)

    log_detail("Fine-tuning the embeddings on all the data")
    checkpoint = trainer.fine_tune(dataset).replace_metadata(ranker_request_counts=request_counts)
    return replace(checkpoint, arrays=checkpoint.arrays | ranker_arrays)


def load_default_model(checkpoint: Checkpoint, dataset: Dataset, device: torch.device) -> DecoderPredictor:
    """Return the rankers of `checkpoint` over the features of `dataset`, with the embeddings on `device`."""
    extractor = FeatureExtractor(dataset, pair_score_model=custom.load_custom_model(checkpoint, dataset))
    embedding_model = PKGPredictor(checkpoint, dataset, device)
    tree_model = ranker.Ranker(extractor, embedding_model, ranker.get_serialized_rankers(checkpoint.arrays))
    return decoders.add_decoders(tree_model, checkpoint, extractor, embedding_model)


def _fit_trees(
    extractor: FeatureExtractor, embedding_model: PKGPredictor, labeled_requests: LabeledRequests, seed: int
) -> dict[str, np.ndarray]:
    """Return the array that stores a task's trees in a checkpoint, or none if the labels are too few."""
    task = labeled_requests.requests.task
    log_detail(f"Learning to rank {task} from {format_count(len(labeled_requests), 'held-out request')}")
    trees = ranker.fit_ranker(
        ranker.build_training_rows(extractor, embedding_model, labeled_requests, seed), task, seed
    )
    return {ranker.RANKER_PREFIX + task: np.frombuffer(trees, np.uint8)} if trees else {}
