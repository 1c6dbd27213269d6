"""Measure the filtered MRR of PyKEEN's models on a public knowledge graph.

    python -m benchmarks.papers.link_prediction_pykeen DATA_DIRECTORY MODEL... [--recipe NAME]...

The script requires the `bench` extra. The data and the metric are those of benchmarks.papers.link_prediction. Each
model is trained with two recipes and early stopping, and the test MRR is that of the higher validation MRR.
"""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from pykeen.pipeline import pipeline
from pykeen.triples import TriplesFactory

from benchmarks.support.arguments import create_parser

MRR_METRIC = "both.realistic.inverse_harmonic_mean_rank"
BATCH_SIZE = 256
TRAINING_RECIPES: dict[str, dict[str, Any]] = {
    "softmax": {"training_loop": "lcwa", "loss": "crossentropy"},
    "self-adversarial": {"loss": "nssa", "negative_sampler_kwargs": {"num_negs_per_pos": 8}},
}


class RecipeResult(NamedTuple):
    """The metrics of one training recipe. Results are ordered by `validation_mrr`."""

    validation_mrr: float
    test_mrr: float
    recipe: str


def read_splits(data_directory: Path) -> dict[str, TriplesFactory]:
    """Return the three splits, keyed by their parameter names in PyKEEN's `pipeline`."""
    train_triples = TriplesFactory.from_path(data_directory / "train.txt", create_inverse_triples=True)
    id_mappings = {"entity_to_id": train_triples.entity_to_id, "relation_to_id": train_triples.relation_to_id}
    return {
        "training": train_triples,
        "validation": TriplesFactory.from_path(data_directory / "valid.txt", **id_mappings),
        "testing": TriplesFactory.from_path(data_directory / "test.txt", **id_mappings),
    }


def evaluate_recipe(
    splits: dict[str, TriplesFactory], model_name: str, recipe: str, epochs: int, device: str
) -> RecipeResult:
    """Train `model_name` with `recipe` for at most `epochs` epochs, and return its metrics."""
    result = pipeline(
        **splits,
        model=model_name,
        model_kwargs={"embedding_dim": 100},
        optimizer_kwargs={"lr": 0.01},
        training_kwargs={"num_epochs": epochs, "batch_size": BATCH_SIZE},
        stopper="early",
        stopper_kwargs={"metric": MRR_METRIC, "frequency": 10, "patience": 2, "evaluation_batch_size": BATCH_SIZE},
        evaluation_kwargs={"batch_size": BATCH_SIZE},
        random_seed=0,
        device=device,
        use_tqdm=False,
        **TRAINING_RECIPES[recipe],
    )
    return RecipeResult(result.stopper.best_metric, result.get_metric(MRR_METRIC), recipe)


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--recipe", action="append", choices=TRAINING_RECIPES, help="use only this recipe")
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)

    splits = read_splits(arguments.data_directory)
    for model_name in arguments.models:
        results = []
        for recipe in arguments.recipe or TRAINING_RECIPES:
            result = evaluate_recipe(splits, model_name, recipe, arguments.epochs, arguments.device)
            print(f"  {model_name}, {recipe}: validation MRR {result.validation_mrr:.3f}", flush=True)
            results.append(result)
        validation_mrr, test_mrr, best_recipe = max(results)
        print(f"{model_name:10}validation MRR {validation_mrr:.3f}  test MRR {test_mrr:.3f}  {best_recipe}", flush=True)


if __name__ == "__main__":
    main()
