"""Measure the filtered MRR of the KGE models on a public knowledge graph.

    python -m benchmarks.papers.link_prediction DATA_DIRECTORY [MODEL...] [--set KEY=VALUE]... [--validation]

DATA_DIRECTORY contains train.txt, valid.txt and test.txt, with tab-separated heads, relations and tails. Heads and
tails are ranked among all entities, with the other true triples filtered out and ties averaged. Early stopping uses the
validation triples. The hyperparameters were selected with --validation, which never ranks the test triples.
"""

import json
import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.support.arguments import create_parser
from pkgraph.models.kge.model import KGEModel, fit_triples
from pkgraph.models.registry import MODEL_SPECS, PaperRole
from pkgraph.models.training.devices import fork_seeded_rng, resolve_device
from pkgraph.models.training.loop import TrainerConfig
from pkgraph.models.training.ranks import add_inverse_triples, compute_filtered_ranks

KGE_MODELS = [spec.name for spec in MODEL_SPECS.values() if spec.paper_role is PaperRole.KGE_BASELINE]
DISTANCE_MODELS = ("transe", "transh", "transr", "transd", "rotate")

# The hyperparameters by data directory name and model name. Other combinations use the defaults of TrainerConfig.
TRAINER_CONFIGS = {
    "umls": {
        **dict.fromkeys(KGE_MODELS, TrainerConfig(epochs=60, batch_size=256, penalty=0.005, dropout=0.1)),
        **dict.fromkeys(DISTANCE_MODELS, TrainerConfig(epochs=40, learning_rate=0.4)),
        "conve": TrainerConfig(
            epochs=150, batch_size=256, max_group_size=4, learning_rate=0.2, dropout=0.1, patience=8
        ),
    },
    "codex-s": {
        "transe": TrainerConfig(dimensions=256, epochs=15, validation_count=15),
        "complex": TrainerConfig(
            dimensions=1024,
            epochs=30,
            batch_size=1024,
            max_group_size=16,
            penalty=0.01,
            dropout=0.2,
            init_std=0.001,
            validation_count=15,
        ),
        "conve": TrainerConfig(
            dimensions=200,
            epochs=130,
            batch_size=1024,
            max_group_size=8,
            learning_rate=0.02,
            dense_learning_rate_factor=1,
            init_std=0.03,
            patience=6,
        ),
    },
    "wn18rr": {
        "complex": TrainerConfig(
            dimensions=400,
            epochs=18,
            batch_size=1024,
            negatives=1024,
            learning_rate=0.3,
            penalty=0.1,
            init_std=0.001,
            validation_count=6,
        ),
    },
}


def read_splits(data_directory: Path) -> tuple[dict[str, torch.Tensor], int, int]:
    """Return each split's triples with their inverses, the entity count, and the relation count with inverses."""
    frames = {
        split: pd.read_csv(data_directory / f"{split}.txt", sep="\t", header=None, dtype=str, keep_default_na=False)
        for split in ("train", "valid", "test")
    }
    all_triples = pd.concat(frames.values())
    entities = pd.Index(np.unique(all_triples[[0, 2]]))
    relations = pd.Index(np.unique(all_triples[1]))
    splits = {}
    for split, frame in frames.items():
        columns = [entities.get_indexer(frame[0]), relations.get_indexer(frame[1]), entities.get_indexer(frame[2])]
        splits[split] = add_inverse_triples(torch.tensor(np.stack(columns, axis=1)), len(relations))
    return splits, len(entities), 2 * len(relations)


def evaluate_model(
    data_directory: Path, model_name: str, config: TrainerConfig, device: torch.device, should_rank_test: bool
) -> str:
    """Train one model, and return a line with its metrics and its wall time."""
    splits, entity_count, relation_count = read_splits(data_directory)
    filter_triples = torch.cat(list(splits.values()))
    start_time = time.perf_counter()
    with fork_seeded_rng(0, device):
        model = KGEModel(model_name, entity_count, relation_count, config).to(device)

        def compute_ranks(split: str) -> np.ndarray:
            return compute_filtered_ranks(model.score_all_tails, splits[split], filter_triples, entity_count)

        validation_mrr = fit_triples(model, splits["train"], lambda: (1 / compute_ranks("valid")).mean())
    summary = f"validation MRR {validation_mrr:.3f}"
    if should_rank_test:
        test_ranks = compute_ranks("test")
        summary += f"  test MRR {(1 / test_ranks).mean():.3f}  Hits@10 {(test_ranks <= 10).mean():.3f}"
    return f"{summary}  {time.perf_counter() - start_time:.0f} s"


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("models", nargs="*", default=KGE_MODELS)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a field of TrainerConfig")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="log each validation result")
    arguments = parser.parse_args()
    logging.basicConfig(level="INFO" if arguments.verbose else "WARNING", format="%(message)s")

    overrides = {key: json.loads(value) for key, value in (assignment.split("=") for assignment in arguments.set)}
    dataset_name = arguments.data_directory.name
    device = resolve_device(arguments.device)
    for model_name in arguments.models:
        config = replace(TRAINER_CONFIGS.get(dataset_name, {}).get(model_name, TrainerConfig()), **overrides)
        summary = evaluate_model(arguments.data_directory, model_name, config, device, not arguments.validation)
        print(f"{dataset_name:10}{model_name:10}{summary}", *arguments.set, flush=True)


if __name__ == "__main__":
    main()
