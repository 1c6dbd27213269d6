"""Training of the default model's ranker on subsets of its features, with fixed candidates and embeddings."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
import torch

from pkgraph.config import ModelSettings
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import EmbeddingModel
from pkgraph.data.splitting import split_dataset
from pkgraph.evaluation.holdout import Holdout
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.features.ground_truth import sample_labeled_requests
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import ranker
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.default_model import RANKER_LABEL_FRACTION
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.pkg.trainer import PKGTrainer

SEED = 0


class RankerExperiment:
    """The embeddings and the feature extractors of the default model, on the split of `pkgraph evaluate`.

    Args:
        data_directory: The directory of the plain tables.
        load_embedding_model: Builds the embedding model from a PKG checkpoint, its dataset and a device.

    Attributes:
        holdout: The evaluation split.
        extractor: The features of all training data.
        embedding_model: The embeddings of all training data.
        label_split: The split of the training data whose test part provides the ranker's labels.
        split_extractor: The features of the train part of `label_split`.
        split_embedding_model: The embeddings of the train part of `label_split`.
    """

    def __init__(
        self,
        data_directory: Path,
        load_embedding_model: Callable[[Checkpoint, Dataset, torch.device], EmbeddingModel] = PKGPredictor,
    ) -> None:
        self.holdout = Holdout(build_dataset_from_inputs(*sorted(data_directory.iterdir())), seed=SEED)
        dataset = self.holdout.training_dataset
        device = torch.device("cpu")
        trainer = PKGTrainer(ModelSettings(), SEED, device)

        self.label_split = split_dataset(dataset, RANKER_LABEL_FRACTION, SEED)
        train_dataset = self.label_split.train
        self.split_extractor = FeatureExtractor(train_dataset)
        self.split_embedding_model = load_embedding_model(trainer.fit(train_dataset, dataset), train_dataset, device)

        self.extractor = FeatureExtractor(dataset)
        self.embedding_model = load_embedding_model(trainer.fine_tune(dataset), dataset, device)


class RankingTask:
    """The ranker's training rows and the test candidates of `task`, which are extracted once.

    Attributes:
        training_rows: The result of `ranker.build_training_rows`.
    """

    def __init__(self, experiment: RankerExperiment, task: str) -> None:
        labeled_requests = sample_labeled_requests(experiment.label_split, task, ranker.MAX_REQUESTS, SEED)
        self.training_rows = ranker.build_training_rows(
            experiment.split_extractor, experiment.split_embedding_model, labeled_requests, SEED
        )
        self._task = task
        self._extractor = experiment.extractor
        self._requests = experiment.holdout.get_requests(task)
        self._candidate_batches = list(self._extractor.extract_batches(self._requests, experiment.embedding_model))

    def predict_top_k(self, k: int, excluded_features: Iterable[str] = ()) -> pd.DataFrame:
        """Fit a ranker without `excluded_features`, and return its top `k` candidates for each test request.

        Raises:
            ValueError: The task has too few labels to fit a ranker.
        """
        serialized_ranker = ranker.fit_ranker(
            self.training_rows.drop(columns=list(excluded_features)), self._task, SEED
        )
        if serialized_ranker is None:
            raise ValueError(f"Task {self._task!r} has too few labels to fit a ranker.")
        predictor = ranker.RankerPredictor(serialized_ranker)
        return self._extractor.rank_candidates(self._candidate_batches, self._requests, k, predictor)
