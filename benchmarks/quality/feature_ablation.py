"""Measure the contribution of each feature family to the ranker.

    python -m benchmarks.quality.feature_ablation DATA_DIRECTORY TASK...

DATA_DIRECTORY contains the plain tables. All metrics use the split of `pkgraph evaluate`. Each ablation refits the
ranker on the same candidates, without one family and without the heuristic score, which combines all families. For
complements, the script also evaluates `--diverse`.
"""

from pathlib import Path

import pandas as pd

from benchmarks.quality.ranker_experiment import RankerExperiment, RankingTask
from benchmarks.support.arguments import create_parser
from pkgraph.evaluation.holdout import Holdout
from pkgraph.evaluation.metrics import TOP_K
from pkgraph.features.declarations import is_ranker_input
from pkgraph.ranking.diversity import OVERFETCH_FACTOR, diversify_lists

HEURISTIC_FAMILY = "heuristic"


def print_metrics(holdout: Holdout, task: str, label: str, predictions: pd.DataFrame) -> None:
    """Print the recall, NDCG and calibration error of `predictions`, and for complements the category diversity."""
    metrics = holdout.score_predictions(predictions, task, is_calibrated=True).iloc[0]
    summary = f"recall {100 * metrics.recall:.1f} ±{100 * metrics.recall_error:.1f}  NDCG {100 * metrics.ndcg:.1f}"
    summary += f"  calibration error {metrics.calibration_error:.3f}"
    if task == "complement":
        target_categories = pd.Series(holdout.training_dataset.primary_categories[predictions["target"]])
        category_counts = target_categories.groupby(predictions["row"].to_numpy()).nunique()
        summary += f"  categories per list {category_counts.mean():.1f}"
    print(f"{task:12}{label:24}{summary}", flush=True)


def run_ablations(experiment: RankerExperiment, task: str) -> None:
    """Print the metrics of `task` with all features, and without each feature family."""
    holdout = experiment.holdout
    ranking_task = RankingTask(experiment, task)
    retrieval_depth = TOP_K * OVERFETCH_FACTOR

    predictions = ranking_task.predict_top_k(retrieval_depth)
    print_metrics(holdout, task, "all features", predictions.groupby("row").head(TOP_K))
    if task == "complement":
        categories = holdout.training_dataset.primary_categories
        print_metrics(holdout, task, "--diverse", diversify_lists(predictions, categories, TOP_K))

    feature_names = [name for name in ranking_task.training_rows if is_ranker_input(name)]
    for family in sorted({name.partition(".")[0] for name in feature_names} - {HEURISTIC_FAMILY}):
        excluded_features = [name for name in feature_names if name.startswith((f"{family}.", f"{HEURISTIC_FAMILY}."))]
        predictions = ranking_task.predict_top_k(retrieval_depth, excluded_features)
        print_metrics(holdout, task, f"without {family}", predictions.groupby("row").head(TOP_K))


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("tasks", nargs="+")
    arguments = parser.parse_args()
    experiment = RankerExperiment(arguments.data_directory)
    for task in arguments.tasks:
        run_ablations(experiment, task)


if __name__ == "__main__":
    main()
