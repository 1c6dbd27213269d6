"""Hyperparameter tuning, training and scoring of one of the paper's experiments."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pkgraph.config import TrainingConfig
from pkgraph.errors import TrainingError
from pkgraph.evaluation.paper import metrics
from pkgraph.evaluation.paper.metrics import MetricEstimate
from pkgraph.evaluation.paper.plan import Experiment
from pkgraph.evaluation.paper.results import CORRELATIONS_PART, SCORES_PART, ExperimentResult, PaperResults, ResultRow
from pkgraph.evaluation.paper.splits import TEST, VALIDATION, PaperSplits
from pkgraph.evaluation.paper.tasks import CLASSIFICATION_TASKS, SEARCH_TASKS
from pkgraph.features.ground_truth import LabeledRequests
from pkgraph.models import lifecycle
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.pkg.decoder.predictor import DecoderPredictor
from pkgraph.models.registry import get_model_spec

LEARNING_RATE_FACTORS = (1 / 3, 1, 3)
TRIAL_BUDGET_DIVISOR = 6  # divides the epochs and the examples of a tuning trial
POPULARITY_WEIGHTS = (0, 0.25, 0.5, 1)  # factors of the model's popularity bias


def run_experiment(
    experiment: Experiment, splits: PaperSplits, config: TrainingConfig, device: str, previous_results: PaperResults
) -> ExperimentResult:
    """Tune, train and evaluate one model variant.

    Args:
        experiment: The variant, its training data and its tasks.
        splits: The data.
        config: The model's training configuration.
        device: The torch device, or "auto".
        previous_results: An analysis experiment reuses the learning rate of the default variant from these.

    Returns:
        The selected learning rate and the test metrics.

    Raises:
        StateError: The model cannot be trained on this data.
    """
    dataset = splits.datasets[experiment.dataset_key]
    config = _override_settings(config, **experiment.overrides)
    is_tuned = get_model_spec(experiment.model).is_paper_tuned
    learning_rate = None
    if is_tuned:
        # Only the evaluated tasks get a decoder.
        test_sets = splits.labeled_requests[TEST]
        config = replace(
            config, tasks=tuple(test_sets[task].requests.task for task in experiment.tasks if task in test_sets)
        )
        learning_rate = _get_inherited_learning_rate(experiment, previous_results)
        if learning_rate is None:
            learning_rate = _tune_learning_rate(experiment, splits, config, device)
        config = _override_settings(config, learning_rate=learning_rate)
    if experiment.part == CORRELATIONS_PART:
        score_changes = lifecycle.measure_task_transfer(dataset, config, device)
        return ExperimentResult(learning_rate, _compute_task_correlations(experiment, score_changes))

    checkpoint = lifecycle.fit_model(dataset, config, device)
    model = lifecycle.load_model(checkpoint, dataset, device)
    rows = []
    for task, test_set in _select_request_sets(experiment, splits, TEST, model).items():
        popularity_weight = 1.0
        if is_tuned and task in splits.labeled_requests[VALIDATION]:
            _, popularity_weight = _tune_popularity_weight(model, splits.labeled_requests[VALIDATION][task])
        request_metrics = _evaluate_ranking(model, test_set, popularity_weight)
        metric_names = ("recall", "map") if task in SEARCH_TASKS else ("hit", "ndcg")
        estimates = metrics.summarize_metrics(request_metrics, metric_names)
        rows += [_build_row(experiment, task, estimate) for estimate in estimates]
    rows += _evaluate_classification(experiment, splits, checkpoint, config.seed)
    return ExperimentResult(learning_rate, rows)


def _override_settings(config: TrainingConfig, **overrides: Any) -> TrainingConfig:
    return replace(config, settings=replace(config.settings, **overrides))


def _build_row(experiment: Experiment, task: str, estimate: MetricEstimate) -> ResultRow:
    return ResultRow(
        part=experiment.part,
        task=task,
        model=experiment.model,
        variant=experiment.variant,
        metric=estimate.metric,
        value=estimate.value,
        error=estimate.error,
        questions=estimate.sample_size,
    )


def _select_request_sets(
    experiment: Experiment, splits: PaperSplits, split: int, model: Any
) -> dict[str, LabeledRequests]:
    """Return the labeled requests of the experiment's tasks that the model supports."""
    return {
        task: request_set
        for task, request_set in splits.labeled_requests[split].items()
        if task in experiment.tasks and request_set.requests.task in model.tasks
    }


def _get_inherited_learning_rate(experiment: Experiment, previous_results: PaperResults) -> float | None:
    if experiment.part == SCORES_PART:
        return None
    default_result = previous_results.experiments.get(replace(experiment, variant="", overrides={}).key)
    return default_result.learning_rate if default_result else None


def _tune_learning_rate(experiment: Experiment, splits: PaperSplits, config: TrainingConfig, device: str) -> float:
    """Return the learning rate with the highest validation NDCG after a short trial."""
    settings = config.settings
    if splits.labeled_requests[VALIDATION].keys().isdisjoint(experiment.tasks):
        return settings.learning_rate
    dataset = splits.datasets[experiment.dataset_key]
    trial_config = _override_settings(
        config,
        epochs=max(settings.epochs // TRIAL_BUDGET_DIVISOR, 1),
        max_examples=max(settings.max_examples // TRIAL_BUDGET_DIVISOR, 1),
    )
    ndcg_by_rate = {}
    for factor in LEARNING_RATE_FACTORS:
        learning_rate = settings.learning_rate * factor
        try:
            checkpoint = lifecycle.fit_model(
                dataset, _override_settings(trial_config, learning_rate=learning_rate), device
            )
        except TrainingError:
            continue
        model = lifecycle.load_model(checkpoint, dataset, device)
        validation_sets = _select_request_sets(experiment, splits, VALIDATION, model).values()
        ndcg_by_rate[learning_rate] = sum(
            _tune_popularity_weight(model, validation_set)[0] for validation_set in validation_sets
        )
    return max(ndcg_by_rate, key=ndcg_by_rate.__getitem__, default=settings.learning_rate)


def _tune_popularity_weight(model: Any, validation_set: LabeledRequests) -> tuple[float, float]:
    """Return the highest mean NDCG and its popularity weight. A neighborhood decoder has learned its own."""
    has_decoder = isinstance(model, DecoderPredictor) and validation_set.requests.task in model.decoders
    weights = (1,) if has_decoder else POPULARITY_WEIGHTS
    return max((_evaluate_ranking(model, validation_set, weight)["ndcg"].mean(), weight) for weight in weights)


def _evaluate_ranking(model: Any, request_set: LabeledRequests, popularity_weight: float) -> pd.DataFrame:
    requests = request_set.requests
    predictor = model if popularity_weight == 1 else model.build_scorer(requests).scale_bias(popularity_weight)
    predictions = predictor.predict_top_k(requests, metrics.RETRIEVAL_DEPTH)
    return metrics.compute_ranking_metrics(predictions, request_set.labels)


def _evaluate_classification(
    experiment: Experiment, splits: PaperSplits, checkpoint: Checkpoint, seed: int
) -> list[ResultRow]:
    tasks = [task for task in experiment.tasks if task in CLASSIFICATION_TASKS]
    if not tasks:
        return []
    # All categories are hidden, because the probe would otherwise train on a feature that the test products lack.
    dataset = splits.datasets[experiment.dataset_key]
    embeddings = lifecycle.get_embeddings(checkpoint, replace(dataset, memberships=dataset.memberships[:0]), "product")
    if embeddings is None:
        return []
    return [
        _build_row(experiment, task, estimate)
        for task in tasks
        for estimate in metrics.evaluate_linear_probe(embeddings, splits.labels[task], splits.is_masked, seed)
    ]


def _compute_task_correlations(experiment: Experiment, score_changes: pd.DataFrame) -> list[ResultRow]:
    """Correlate the validation score changes of each trained task with those of every other task."""
    rows = []
    for trained_task, changes in score_changes.groupby(level=0):
        if trained_task not in score_changes.columns:
            continue
        variant = replace(experiment, variant=f"training {trained_task}")
        for task, correlation in changes.corr()[trained_task].items():
            if task != trained_task and np.isfinite(correlation):
                rows.append(_build_row(variant, task, MetricEstimate("correlation", correlation, None, len(changes))))
    return rows
