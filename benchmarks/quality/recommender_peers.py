"""Compare pkgraph's BPR with implicit's, and its prod2vec with gensim's.

    python -m benchmarks.quality.recommender_peers DATA_DIRECTORY

The script requires the `bench` extra. DATA_DIRECTORY contains the plain tables. The task is the next-item prediction of
`evaluate --paper`, and pkgraph's models are tuned as in that command. Each peer is tuned on the validation requests
over three hyperparameter settings, two scoring functions and four popularity weights, and scored on the test requests.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from gensim.models import Word2Vec
from implicit.cpu.bpr import BayesianPersonalizedRanking
from sklearn.preprocessing import normalize

from benchmarks.support.arguments import create_parser
from pkgraph.data import sparse
from pkgraph.evaluation.paper.metrics import RETRIEVAL_DEPTH, compute_ranking_metrics
from pkgraph.evaluation.paper.results import PaperResults
from pkgraph.evaluation.paper.splits import TEST, VALIDATION, PaperSplits
from pkgraph.evaluation.paper.tasks import NEXT_ITEM_TASK
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.scoring import FactorizedScores, pool_mean_embeddings
from pkgraph.pipeline.evaluation.paper import parse_training_configs, run_experiments
from pkgraph.pipeline.evaluation.paper_experiment import POPULARITY_WEIGHTS

DIMENSIONS = 100
BPR_SETTINGS = ((0.01, 0.01), (0.05, 0.01), (0.05, 0.002))  # learning rate and regularization
PROD2VEC_SETTINGS = ((5, 5), (5, 15), (20, 5))  # window size and epochs
COSINE_SCALE = 10
POPULARITY_SMOOTHING = 0.5


@dataclass(frozen=True)
class PeerModel:
    """A peer's trained parameters: score = (user + mean of the basket's contexts) · target + bias."""

    description: str
    user_embeddings: np.ndarray
    context_embeddings: np.ndarray
    target_embeddings: np.ndarray
    bias: np.ndarray


class NextItemTask:
    """The training interactions and the held-out requests of the next-item task in `splits`."""

    def __init__(self, splits: PaperSplits) -> None:
        dataset = splits.datasets.get("impressions", splits.datasets["sessions"])
        self._splits = splits
        self.interactions = dataset.purchases if len(dataset.purchases) else dataset.views
        self.product_count = len(dataset.products)
        self.shoppers = pd.Index(self.interactions["shopper"].unique())
        interaction_counts = np.bincount(self.interactions["product_index"], minlength=self.product_count)
        self._log_popularity = _convert_to_tensor(np.log(interaction_counts + POPULARITY_SMOOTHING))

    def evaluate_model(self, model: PeerModel, popularity_weight: float, split: int) -> tuple[float, float]:
        """Return the NDCG@10 and the Hit@10 of `model` on `split`, which is VALIDATION or TEST."""
        labeled_requests = self._splits.labeled_requests[split][NEXT_ITEM_TASK]
        requests = labeled_requests.requests
        request_users = sparse.encode_one_hot(self.shoppers.get_indexer(requests.source_indices), len(self.shoppers))
        user_queries = pool_mean_embeddings(request_users, _convert_to_tensor(model.user_embeddings))
        basket_queries = pool_mean_embeddings(requests.input_products, _convert_to_tensor(model.context_embeddings))
        bias = _convert_to_tensor(model.bias) + popularity_weight * self._log_popularity
        scorer = FactorizedScores(user_queries + basket_queries, _convert_to_tensor(model.target_embeddings), bias)
        metrics = compute_ranking_metrics(scorer.predict_top_k(requests, RETRIEVAL_DEPTH), labeled_requests.labels)
        return metrics["ndcg"].mean(), metrics["hit"].mean()

    def select_best_model(self, models: Iterable[PeerModel]) -> tuple[PeerModel, float]:
        """Return the model and the popularity weight with the highest validation NDCG."""
        candidates = ((model, weight) for model in models for weight in POPULARITY_WEIGHTS)
        return max(candidates, key=lambda candidate: self.evaluate_model(candidate[0], candidate[1], VALIDATION))


def train_implicit_bpr(task: NextItemTask) -> Iterator[PeerModel]:
    """Yield implicit's BPR for each of BPR_SETTINGS, with and without the basket as context."""
    user_indices = task.shoppers.get_indexer(task.interactions["shopper"])
    shape = (len(task.shoppers), task.product_count)
    user_items = sparse.binarize_values(sparse.build_matrix(user_indices, task.interactions["product_index"], shape))
    for learning_rate, regularization in BPR_SETTINGS:
        model = BayesianPersonalizedRanking(
            DIMENSIONS, learning_rate, regularization, iterations=100, num_threads=1, random_state=0
        )
        model.fit(user_items, show_progress=False)
        # The last factor of an item is its bias.
        user_factors = model.user_factors[:, :-1]
        item_factors = model.item_factors[:, :-1]
        bias = model.item_factors[:, -1]
        label = f"rate {learning_rate}, penalty {regularization}"
        yield PeerModel(f"{label}, user and basket", user_factors, item_factors, item_factors, bias)
        yield PeerModel(f"{label}, user alone", user_factors, np.zeros_like(item_factors), item_factors, bias)


def train_gensim_prod2vec(task: NextItemTask) -> Iterator[PeerModel]:
    """Yield gensim's Word2Vec for each of PROD2VEC_SETTINGS, scored by input-output product and by cosine."""
    sessions = task.interactions.sample(frac=1, random_state=0).groupby("session")["product_index"].agg(list).tolist()
    zero_users = np.zeros((len(task.shoppers), DIMENSIONS))
    zero_bias = np.zeros(task.product_count)
    for window, epochs in PROD2VEC_SETTINGS:
        model = Word2Vec(
            sessions, vector_size=DIMENSIONS, sg=1, window=window, epochs=epochs, min_count=1, workers=1, seed=0
        )
        input_vectors, output_vectors = np.zeros((2, task.product_count, DIMENSIONS))
        input_vectors[model.wv.index_to_key] = model.wv.vectors
        output_vectors[model.wv.index_to_key] = model.syn1neg
        unit_vectors = normalize(input_vectors)
        label = f"window {window}, {epochs} epochs"
        yield PeerModel(f"{label}, input by output", zero_users, input_vectors, output_vectors, zero_bias)
        yield PeerModel(f"{label}, cosine", zero_users, unit_vectors, COSINE_SCALE * unit_vectors, zero_bias)


def _convert_to_tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float)


def _format_metrics(model_name: str, library: str, hit_rate: float, ndcg: float) -> str:
    return f"{model_name:10}{library:10}Hit@10 {100 * hit_rate:.1f}  NDCG@10 {100 * ndcg:.1f}"


PEERS = {"bpr": ("implicit", train_implicit_bpr), "prod2vec": ("gensim", train_gensim_prod2vec)}


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    splits = PaperSplits(build_dataset_from_inputs(*sorted(parser.parse_args().data_directory.iterdir())), seed=0)
    task = NextItemTask(splits)
    configs = parse_training_configs(list(PEERS), 0, {})
    results = run_experiments(splits, configs, "cpu", PaperResults(fingerprint="", shop_id=""), lambda: None)
    for model_name, (library, train_peer_models) in PEERS.items():
        metrics = results[results["model"] == model_name].set_index("metric")["value"]
        print(_format_metrics(model_name, "pkgraph", metrics["hit"], metrics["ndcg"]))
        peer_model, popularity_weight = task.select_best_model(train_peer_models(task))
        ndcg, hit_rate = task.evaluate_model(peer_model, popularity_weight, TEST)
        summary = _format_metrics(model_name, library, hit_rate, ndcg)
        print(f"{summary}  {peer_model.description}, popularity {popularity_weight}", flush=True)


if __name__ == "__main__":
    main()
