"""Time the PKG model on one device, without Neo4j.

    python -m benchmarks.speed.device_training DATA_DIRECTORY DEVICE

DATA_DIRECTORY contains the plain tables. The script prints the time to train, the time to rank complements for the
entire catalog, and the recall of each task on the split of `pkgraph evaluate`.
"""

import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.support.arguments import create_parser
from pkgraph.data.request_batch import build_product_requests
from pkgraph.evaluation.holdout import Holdout
from pkgraph.evaluation.metrics import TOP_K
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models.pkg.predictor import PKGPredictor
from pkgraph.models.pkg.trainer import PKGTrainer
from pkgraph.models.registry import create_training_config
from pkgraph.models.training.devices import resolve_device


def describe_device(device: torch.device) -> str:
    """Return the name of the GPU, or the number of CPU threads."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{torch.get_num_threads()} CPU threads"


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("device")
    arguments = parser.parse_args()

    holdout = Holdout(build_dataset_from_inputs(*sorted(arguments.data_directory.iterdir())), seed=0)
    dataset = holdout.training_dataset
    device = resolve_device(arguments.device)

    start_time = time.perf_counter()
    checkpoint = PKGTrainer(create_training_config("pkg", 0, {}).settings, 0, device).fit(dataset)
    training_seconds = time.perf_counter() - start_time

    start_time = time.perf_counter()
    model = PKGPredictor(checkpoint, dataset, device)
    model.predict_top_k(build_product_requests(dataset, "complement", np.arange(len(dataset.products))), TOP_K)
    ranking_seconds = time.perf_counter() - start_time

    label = f"{arguments.data_directory.name} on {describe_device(device)}"
    print(f"{label}: train {training_seconds:.1f} s, rank {ranking_seconds:.1f} s")
    for task in holdout.tasks:
        if task in model.tasks:
            metrics = holdout.score_predictions(model.predict_top_k(holdout.get_requests(task), TOP_K), task).iloc[0]
            print(f"  {task:12}recall {100 * metrics.recall:.1f} ±{100 * metrics.recall_error:.1f}")


if __name__ == "__main__":
    main()
