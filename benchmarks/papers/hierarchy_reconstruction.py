"""Reconstruct the WordNet mammal hierarchy from Poincaré embeddings and from box embeddings.

    python -m benchmarks.papers.hierarchy_reconstruction DATA_DIRECTORY [--models NAME...] [--seeds COUNT]

DATA_DIRECTORY contains mammal_closure.csv, with a noun in `id1` and one of its ancestors in `id2`.
"""

import time
from pathlib import Path

import pandas as pd
import torch

from benchmarks.support.arguments import create_parser
from pkgraph.models.hierarchy import boxes, poincare

# The training function and the distance function of each model.
MODEL_FUNCTIONS = {
    "poincare": (poincare.fit_poincare_embeddings, poincare.compute_poincare_distance),
    "boxes": (boxes.fit_box_embeddings, boxes.compute_box_distance),
}


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODEL_FUNCTIONS, default=list(MODEL_FUNCTIONS))
    parser.add_argument("--dimensions", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=3, help="the number of random seeds")
    arguments = parser.parse_args()

    closure = pd.read_csv(arguments.data_directory / "mammal_closure.csv")[["id1", "id2"]]
    node_indices, nouns = pd.factorize(closure.to_numpy().ravel(), sort=True)
    pairs = torch.tensor(node_indices).view(-1, 2)
    for model_name in arguments.models:
        fit_embeddings, compute_distance = MODEL_FUNCTIONS[model_name]
        for seed in range(arguments.seeds):
            start_time = time.perf_counter()
            generator = torch.Generator().manual_seed(seed)
            embeddings = fit_embeddings(pairs, len(nouns), arguments.dimensions, arguments.epochs, generator)
            seconds = time.perf_counter() - start_time
            mean_rank, mean_precision = poincare.evaluate_reconstruction(embeddings, pairs, compute_distance)
            print(f"{model_name}, seed {seed}: MAP {mean_precision:.3f}, mean rank {mean_rank:.2f}, {seconds:.0f} s")


if __name__ == "__main__":
    main()
