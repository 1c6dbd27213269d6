"""The ranker of the default model: one CatBoost model per task, over the ranking features and the embedding.

The features come from the train part of a split, and the labels from its test part. The loss is a log loss, so the
scores are probabilities. A task with too few labels keeps the heuristic score.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoost, Pool
from scipy.special import expit, logit

from pkgraph import resources
from pkgraph.data.request_batch import EmbeddingModel, RequestBatch
from pkgraph.errors import StateError
from pkgraph.features.candidates import CandidateFeatures
from pkgraph.features.declarations import is_ranker_input
from pkgraph.features.extractor import HEURISTIC_SCORE, FeatureExtractor, get_feature_names
from pkgraph.features.ground_truth import LabeledRequests
from pkgraph.relations import BASKET

MIN_REQUESTS = 100
MAX_REQUESTS = 16_000
MIN_POSITIVES = 400
NEGATIVE_SAMPLE_SIZE = 300_000  # approximate; the sampled negatives are weighted by their inverse probability
# A negative's sampling probability is proportional to BASE + HARDNESS * hardness, with a hardness in [0, 1].
BASE_SAMPLING_WEIGHT = 0.5
HARDNESS_SAMPLING_WEIGHT = 3

MAX_TREES = 500
EARLY_STOPPING_ROUNDS = 40
VALIDATION_STRIDE = 8  # every eighth request is held out for early stopping
LARGE_POSITIVE_COUNT = 10_000
HIGH_LEARNING_RATE = 0.11
LOW_LEARNING_RATE = 0.06
BOOSTER_OPTIONS = {
    "depth": 6,
    "l2_leaf_reg": 20,
    "border_count": 64,
    "rsm": 0.3,
    "boosting_type": "Plain",
    "leaf_estimation_iterations": 1,
    "allow_writing_files": False,
    "logging_level": "Silent",
}

SINGLE_LABEL_TASKS = (BASKET, "is_a")
CANDIDATE_RECALL_KEY = "candidate_recall"
RANKER_WEIGHT_KEY = "ranker_weight"
HALF_WEIGHT_POSITIVE_COUNT = 500  # with this many positive labels, the trees and the formula weigh the same
HEURISTIC_LOGIT_OFFSET = 4  # the formula scores about this much higher than the calibrated trees
MIN_HEURISTIC_SCORE = 1e-4
RANKER_PREFIX = "ranker."  # followed by the task, this names the array of a serialized CatBoost model
FALLBACK_CAVEAT = " (evidence only)"


def has_enough_labels(labeled_requests: LabeledRequests) -> bool:
    """Return whether `fit_ranker` may succeed on `labeled_requests`."""
    return len(labeled_requests) >= MIN_REQUESTS and labeled_requests.labels.nnz >= MIN_POSITIVES


def build_training_rows(
    extractor: FeatureExtractor, embedding_model: EmbeddingModel, labeled_requests: LabeledRequests, seed: int
) -> pd.DataFrame:
    """Return the positive candidates and a sample of the negative ones that favors hard negatives.

    Args:
        extractor: The features of the train part.
        embedding_model: The embedding of the train part.
        labeled_requests: Requests with labels from the test part.
        seed: The seed of the negative sampling.

    Returns:
        A frame with one column per ranker input, and `label`, `weight` and the request's `row`.
    """
    rng = np.random.default_rng(seed)
    frames = []
    for offset, candidates in extractor.extract_batches(labeled_requests.requests, embedding_model):
        request_count = len(candidates.requests)
        is_positive = candidates.gather_values(labeled_requests.labels[offset : offset + request_count]) > 0
        sampling_rate = NEGATIVE_SAMPLE_SIZE * request_count / len(labeled_requests) / len(candidates)
        hardness = np.maximum(candidates["pkg.reciprocal_rank"], candidates["heuristic.score/relative"])
        negative_probabilities = sampling_rate * (BASE_SAMPLING_WEIGHT + HARDNESS_SAMPLING_WEIGHT * hardness)
        probabilities = np.where(is_positive, 1, np.minimum(negative_probabilities, 1))
        is_sampled = candidates.is_eligible & (rng.random(len(candidates)) < probabilities)
        columns = {name: values for name, values in candidates.columns.items() if is_ranker_input(name)}
        columns["label"] = is_positive
        columns["weight"] = candidates.sample_weights / probabilities
        columns["row"] = offset + candidates.rows
        frames.append(pd.DataFrame({name: values[is_sampled] for name, values in columns.items()}))
    if not frames:
        return pd.DataFrame(columns=["label", "weight", "row"])
    return pd.concat(frames, ignore_index=True).fillna(0)


def fit_ranker(rows: pd.DataFrame, task: str, seed: int) -> bytes | None:
    """Train the trees of one task, with early stopping.

    Args:
        rows: The result of `build_training_rows`.
        task: The task's name, which selects the loss.
        seed: CatBoost's random seed.

    Returns:
        The model in CatBoost's own format, or None if the labels are too few or every feature is constant.
    """
    is_single_label = task in SINGLE_LABEL_TASKS
    positive_count = int(rows["label"].sum())
    request_count = rows["row"].nunique()
    if is_single_label:
        rows = rows[rows.groupby("row")["label"].transform("any")]
    features = rows[[name for name in rows.columns if is_ranker_input(name)]]
    validation_mask = rows["row"] % VALIDATION_STRIDE == 0
    train_mask = ~validation_mask
    has_both_classes = all(rows["label"][mask].nunique() == 2 for mask in (train_mask, validation_mask))
    if positive_count < MIN_POSITIVES or not has_both_classes or (features[train_mask].nunique() < 2).all():
        return None

    def build_pool(mask: pd.Series) -> Pool:
        group_ids = rows["row"][mask] if is_single_label else None
        return Pool(
            features[mask], rows["label"][mask].astype(np.int8), weight=rows["weight"][mask], group_id=group_ids
        )

    booster = CatBoost(_build_booster_options(is_single_label, positive_count, request_count, seed))
    booster.fit(
        build_pool(train_mask), eval_set=build_pool(validation_mask), early_stopping_rounds=EARLY_STOPPING_ROUNDS
    )
    if task == "complement":
        weight = positive_count**2 / (positive_count**2 + HALF_WEIGHT_POSITIVE_COUNT**2)
        booster.get_metadata()[RANKER_WEIGHT_KEY] = str(weight)
    return serialize_trees(booster)


def _build_booster_options(is_single_label: bool, positive_count: int, request_count: int, seed: int) -> dict[str, Any]:
    has_high_learning_rate = is_single_label or positive_count > LARGE_POSITIVE_COUNT
    options = {
        **BOOSTER_OPTIONS,
        "iterations": MAX_TREES,
        "learning_rate": HIGH_LEARNING_RATE if has_high_learning_rate else LOW_LEARNING_RATE,
        "random_seed": seed,
        "thread_count": resources.get_thread_count(),
    }
    if is_single_label:
        metadata = {CANDIDATE_RECALL_KEY: str(positive_count / request_count)}
        return options | {"loss_function": "QuerySoftMax", "leaf_estimation_method": "Newton", "metadata": metadata}
    return options | {"loss_function": "Logloss", "boost_from_average": True, "metadata": {}}


def serialize_trees(booster: CatBoost) -> bytes:
    """Return `booster` in CatBoost's own binary format, which contains no code."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "trees")
        booster.save_model(path)
        return path.read_bytes()


def deserialize_trees(trees: bytes) -> CatBoost:
    """Return the CatBoost model that `serialize_trees` encoded as `trees`."""
    return CatBoost().load_model(blob=trees)


def get_serialized_rankers(arrays: dict[str, np.ndarray]) -> dict[str, bytes]:
    """Return the serialized CatBoost model of each task that has one among a checkpoint's `arrays`."""
    names = [name for name in arrays if name.startswith(RANKER_PREFIX)]
    return {name.removeprefix(RANKER_PREFIX): arrays[name].tobytes() for name in names}


class RankerPredictor:
    """Maps candidates to probabilities with the serialized CatBoost model `trees`.

    With the logit f(x) of a candidate's features x [features]:

        p = sigmoid(f(x))                          for a task with several labels per request
        p = candidate_recall * softmax(f(x))       for SINGLE_LABEL_TASKS, over the request's candidates

    For complements, f is averaged with the logit of the heuristic score, whose weight fades as the labels grow.

    Attributes:
        feature_names: The model's input columns, in order.
    """

    def __init__(self, trees: bytes) -> None:
        self._booster = deserialize_trees(trees)
        self._candidate_recall = self._booster.get_metadata().get(CANDIDATE_RECALL_KEY)
        self._weight = float(self._booster.get_metadata().get(RANKER_WEIGHT_KEY) or 1)
        self.feature_names: list[str] = self._booster.feature_names_

    def __call__(self, candidates: CandidateFeatures) -> np.ndarray:
        """Return the [candidates] probabilities of `candidates`."""
        features = np.stack([candidates[name] for name in self.feature_names]).T
        thread_count = 1 if len(candidates.requests) == 1 else resources.get_thread_count()
        logits = self._booster.predict(Pool(features, thread_count=thread_count), thread_count=thread_count)
        if self._weight < 1:
            heuristic_scores = candidates[HEURISTIC_SCORE].clip(MIN_HEURISTIC_SCORE, 1 - MIN_HEURISTIC_SCORE)
            logits = self._weight * logits + (1 - self._weight) * (logit(heuristic_scores) - HEURISTIC_LOGIT_OFFSET)
        if self._candidate_recall is None:
            return np.asarray(expit(logits))
        odds = np.exp(logits - candidates.compute_request_max(logits))
        normalizers = np.bincount(candidates.rows, odds)[candidates.rows]
        return np.asarray(float(self._candidate_recall) * odds / normalizers)


class Ranker:
    """Two-stage ranking: the features and the embedding retrieve candidates, and `RankerPredictor` scores them.

    Args:
        extractor: The source of the candidates and their features.
        embedding_model: The source of the embedding features. It may be None only for search and baskets.
        trees: The serialized CatBoost model of each task that has one.

    Raises:
        StateError: A model in `trees` reads a feature that is not declared for its task.
    """

    def __init__(
        self, extractor: FeatureExtractor, embedding_model: EmbeddingModel | None, trees: dict[str, bytes]
    ) -> None:
        self.extractor = extractor
        self.embedding_model = embedding_model
        self.trees = trees
        self.tasks = extractor.tasks
        self._predictors = {task: RankerPredictor(task_trees) for task, task_trees in trees.items()}
        for task, predictor in self._predictors.items():
            undeclared_names = sorted(set(predictor.feature_names) - get_feature_names(task))
            if undeclared_names:
                raise StateError(
                    f"The saved {task} ranker reads the feature {undeclared_names[0]!r}, which this version of pkgraph "
                    "does not declare. Run `pkgraph train` to replace the model."
                )

    def predict_top_k(self, requests: RequestBatch, k: int) -> pd.DataFrame:
        """Return the `k` best targets of each of `requests`. A task without trees gets heuristic scores."""
        if requests.task not in self._predictors:
            return self.extractor.predict_top_k(requests, k).assign(caveat=FALLBACK_CAVEAT)
        batches = self.extractor.extract_batches(requests, self.embedding_model)
        return self.extractor.rank_candidates(batches, requests, k, self._predictors[requests.task])
