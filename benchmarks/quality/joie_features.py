"""Measure whether JOIE features improve the default ranker's complements.

    python -m benchmarks.quality.joie_features DATA_DIRECTORY

DATA_DIRECTORY contains the plain tables. On the split of `pkgraph evaluate`, the ranker is fitted with and without two
additional scores: JOIE's score of the product pair, and that of their categories. JOIE alone is evaluated too.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from benchmarks.quality.ranker_experiment import SEED, RankerExperiment, RankingTask
from benchmarks.support.arguments import create_parser
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.evaluation.holdout import Holdout
from pkgraph.evaluation.metrics import TOP_K
from pkgraph.features import embedding
from pkgraph.models.checkpoint import Checkpoint
from pkgraph.models.joie.predictor import JoiePredictor
from pkgraph.models.kge.scorers.base import Scorer
from pkgraph.models.lifecycle import fit_model
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.registry import create_training_config
from pkgraph.models.scoring import FactorizedScores

TASK = "complement"
JOIE_SCORE_FEATURES = {"joie_product": "pkg.joie_product", "joie_category": "pkg.joie_category"}


class JoieAugmentedPredictor(PKGPredictor):
    """A PKG predictor that trains JOIE on its dataset and adds JOIE's scores to its auxiliary scores."""

    def __init__(self, checkpoint: Checkpoint, dataset: Dataset, device: torch.device) -> None:
        super().__init__(checkpoint, dataset, device)
        joie_checkpoint = fit_model(dataset, create_training_config("joie", SEED, {}), str(device))
        self.joie = JoiePredictor(joie_checkpoint, dataset, device)
        self._product_categories = torch.tensor(dataset.primary_categories)

    def build_scorer(self, requests: RequestBatch) -> FactorizedScores:
        """Return the PKG scorer of `requests`, with the factors of JOIE_SCORE_FEATURES added."""
        scorer = super().build_scorer(requests)
        assert isinstance(scorer, FactorizedScores)
        source_indices = torch.tensor(requests.source_indices)
        ontology = self.joie.model.ontology
        has_category = self._product_categories >= 0
        category_embeddings = ontology.node_embeddings[self._product_categories] * has_category[:, None]
        product_scorer = self.joie.product_view.scorer
        joie_factors = {
            "joie_product": factorize_distance(product_scorer, self.joie.product_embeddings, source_indices),
            "joie_category": factorize_distance(ontology.scorer, category_embeddings, source_indices),
        }
        return replace(scorer, auxiliary_factors=scorer.auxiliary_factors | joie_factors)


def factorize_distance(scorer: Scorer, embeddings: Tensor, source_indices: Tensor) -> tuple[Tensor, Tensor]:
    """Express TransE's negative squared distance under relation 0 as a dot product.

    With q = h + r, -|q - t|² = [2q, -|q|², -1] · [t, 1, |t|²].

    Args:
        scorer: The TransE scorer.
        embeddings: [products, dimensions].
        source_indices: [sources], the rows of `embeddings` that are heads.

    Returns:
        The factors [sources, dimensions + 2] and [products, dimensions + 2].
    """
    queries = scorer.build_queries(embeddings[source_indices], torch.zeros_like(source_indices))
    query_squared_norms = queries.square().sum(1, keepdim=True)
    target_squared_norms = embeddings.square().sum(1, keepdim=True)
    source_factors = torch.cat([2 * queries, -query_squared_norms, -torch.ones_like(query_squared_norms)], 1)
    target_factors = torch.cat([embeddings, torch.ones_like(target_squared_norms), target_squared_norms], 1)
    return source_factors, target_factors


def print_metrics(holdout: Holdout, label: str, predictions: pd.DataFrame) -> None:
    """Print the recall and the NDCG of `predictions`."""
    metrics = holdout.score_predictions(predictions, TASK).iloc[0]
    summary = f"recall {100 * metrics.recall:.2f} ±{100 * metrics.recall_error:.2f}  NDCG {100 * metrics.ndcg:.2f}"
    print(f"{label:16}{summary}", flush=True)


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    data_directory = parser.parse_args().data_directory

    embedding.SCORE_FEATURES.update(JOIE_SCORE_FEATURES)  # the extractor rejects undeclared features
    experiment = RankerExperiment(data_directory, JoieAugmentedPredictor)
    holdout = experiment.holdout
    assert isinstance(experiment.embedding_model, JoieAugmentedPredictor)
    joie_predictions = experiment.embedding_model.joie.predict_top_k(holdout.get_requests(TASK), TOP_K)
    print_metrics(holdout, "JOIE alone", joie_predictions)

    ranking_task = RankingTask(experiment, TASK)
    joie_features = list(ranking_task.training_rows.filter(like="joie_"))
    assert joie_features, "The training rows contain no JOIE features."
    print_metrics(holdout, "without JOIE", ranking_task.predict_top_k(TOP_K, excluded_features=joie_features))
    print_metrics(holdout, "with JOIE", ranking_task.predict_top_k(TOP_K))


if __name__ == "__main__":
    main()
