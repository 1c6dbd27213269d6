"""`evaluate`: models and baselines on a hold-out of the shop's data. No model is saved and no list is published."""

from collections.abc import Collection, Sequence

import pandas as pd

from pkgraph.config import TrainingConfig
from pkgraph.data.request_batch import Model
from pkgraph.errors import StateError
from pkgraph.evaluation.holdout import Holdout
from pkgraph.evaluation.metrics import TOP_K
from pkgraph.evaluation.results import SCORE_COLUMNS
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.graph.database import Database
from pkgraph.models import baselines, lifecycle
from pkgraph.pipeline.shop_data import read_current_dataset
from pkgraph.progress import log_info

PAIR_SCORES_SUFFIX = "+pair-scores"


def create_holdout(database: Database, seed: int) -> Holdout:
    """Read the shop's data and split it.

    Args:
        database: The shop's database.
        seed: The random seed.

    Returns:
        The train/test split.

    Raises:
        StateError: No data is loaded.
    """
    return Holdout(read_current_dataset(database), seed)


def evaluate_models(holdout: Holdout, configs: Sequence[TrainingConfig], device: str) -> pd.DataFrame:
    """Train each model on the training data, and score it and the baselines on the test data.

    Args:
        holdout: The train/test split.
        configs: The models to train. One that cannot be trained on this data is logged and skipped.
        device: The torch device, or "auto".

    Returns:
        The `SCORE_COLUMNS`, with one row per task, model and segment.
    """
    if not holdout.tasks:
        log_info("The data is too thin to tell: the test period has no labels for any task.")
        return pd.DataFrame(columns=SCORE_COLUMNS)
    if holdout.cut is None:
        log_info("Holding out data at random, because it has no timestamps.")
    else:
        log_info(f"Training on the data up to {holdout.cut:%Y-%m-%d %H:%M} UTC.")
    dataset = holdout.training_dataset
    extractor = FeatureExtractor(dataset)
    task_scores = []
    for name in baselines.BASELINE_NAMES:
        task_scores += _score_model(holdout, name, baselines.Baseline(name, extractor))
    for config in configs:
        name = config.model + PAIR_SCORES_SUFFIX if config.pair_scores else config.model
        log_info(f"Evaluating {name}")
        try:
            checkpoint = lifecycle.fit_model(dataset, config, device)
        except StateError as error:
            log_info(f"Left out {name}. {error}")
            continue
        model = lifecycle.load_model(checkpoint, dataset, device)
        task_scores += _score_model(holdout, name, model, checkpoint.metadata.ranker_request_counts)
        del model  # free its memory before the next training
    scores = pd.concat(task_scores, ignore_index=True)[SCORE_COLUMNS]
    return scores.sort_values(
        "task", key=lambda tasks: tasks.map(holdout.tasks.index), kind="stable", ignore_index=True
    )


def _score_model(
    holdout: Holdout, name: str, model: Model, calibrated_tasks: Collection[str] = ()
) -> list[pd.DataFrame]:
    task_scores = []
    for task in holdout.tasks:
        if task in model.tasks:
            predictions = model.predict_top_k(holdout.get_requests(task), TOP_K)
            scores = holdout.score_predictions(predictions, task, is_calibrated=task in calibrated_tasks)
            task_scores.append(scores.assign(model=name))
    return task_scores
