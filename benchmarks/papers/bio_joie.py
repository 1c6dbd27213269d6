"""Reproduce Bio-JOIE's classification of protein interaction types on fly and yeast.

    python -m benchmarks.papers.bio_joie DATA_DIRECTORY [--validation] [--variants NAME...] [--options JSON]

DATA_DIRECTORY is the authors' data/, with go/, fly/ and yeast/. The five folds are grouped by unordered pair, so the
reverse of a test triple is never in the training set. --validation excludes the first fold and scores only the second.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.support.arguments import create_parser
from benchmarks.support.resource_usage import report_resources
from pkgraph.api.ontology import Graph, Joie, Options

TRIPLE_COLUMNS = ["head", "relation", "tail"]
SPECIES = ("fly", "yeast")
FOLD_COUNT = 5
BASE_OPTIONS: dict[str, Any] = {
    "scorer": "distmult",
    "predict": "relations",
    "hierarchy": "near",
    "add_relations": False,
    "negatives": 64,
    "epochs": 10,
    "batch_size": 4096,
}
CONCEPT_SUM_OPTIONS = BASE_OPTIONS | {
    "add_concepts": True,
    "cross": "none",
    "weights": "level",
    "id_dropout": 0.5,
    "penalty": 0.003,
}
PAPER_OPTIONS = BASE_OPTIONS | {"loss": "margin", "learning_rate": 0.03, "cross_weight": 5, "epochs": 20}
VARIANTS = {
    "paper-no-ontology": PAPER_OPTIONS,
    "paper": PAPER_OPTIONS,
    "paper-level": PAPER_OPTIONS | {"weights": "level"},
    "paper-degree": PAPER_OPTIONS | {"weights": "degree"},
    "no-ontology": CONCEPT_SUM_OPTIONS,
    "tuned-no-ontology": CONCEPT_SUM_OPTIONS | {"penalty": 0.01, "epochs": 20, "dropout": 0.2},
    "terms-added": CONCEPT_SUM_OPTIONS,
}


def read_tsv(path: Path) -> pd.DataFrame:
    """Read a tab-separated file without a header, with all columns as strings."""
    return pd.read_csv(path, sep="\t", header=None, dtype=str, na_filter=False)


def read_annotations(path: Path, triples: pd.DataFrame) -> pd.DataFrame:
    """Return the Gene Ontology terms of the proteins in `triples`, as rows of `entity` and `concept`."""
    links = read_tsv(path).iloc[:, [0, -1]].set_axis(["entity", "concept"], axis=1)
    return links[links["entity"].isin({*triples["head"], *triples["tail"]})]


def assign_folds(triples: pd.DataFrame) -> np.ndarray:
    """Return the fold of each triple. All triples of an unordered pair are in the same fold."""
    pair_keys = pd.Series(map(" ".join, np.sort(triples[["head", "tail"]], axis=1)))
    pair_indices, unique_pairs = pd.factorize(pair_keys)
    return (np.random.default_rng(0).permutation(len(unique_pairs)) % FOLD_COUNT)[pair_indices]


def run_cross_validation(
    data_directory: Path, species: str, options: Options, has_ontology: bool, is_validation: bool
) -> list[float]:
    """Return the classification accuracy of each fold, in percent.

    Args:
        data_directory: The authors' data directory.
        species: One of SPECIES.
        options: The hyperparameters.
        has_ontology: Whether the model is trained with the Gene Ontology and its annotations.
        is_validation: Whether to exclude fold 0 and score only fold 1.
    """
    species_directory = data_directory / species
    triples = read_tsv(species_directory / "ppi" / f"{species}_multiclass_all.tsv").set_axis(TRIPLE_COLUMNS, axis=1)
    links = None
    ontology = None
    if has_ontology:
        links = read_annotations(species_directory / "annotations" / f"{species}_GO_triples.tsv", triples)
        ontology = read_tsv(data_directory / "go" / "GOs_ancestor.tsv").set_axis(TRIPLE_COLUMNS, axis=1)

    folds = assign_folds(triples)
    test_folds = list(range(FOLD_COUNT))
    if is_validation:
        triples = triples[folds != 0]
        folds = folds[folds != 0]
        test_folds = [1]

    accuracies = []
    for fold in test_folds:
        test_triples = triples[folds == fold]
        graph = Graph(triples[folds != fold], links, entities=pd.concat([test_triples["head"], test_triples["tail"]]))
        model = Joie(graph, ontology, options=options, seed=fold)
        predictions = test_triples.merge(model.classify(test_triples), on=["head", "tail"], suffixes=("", "_predicted"))
        accuracies.append(100 * (predictions["relation"] == predictions["relation_predicted"]).mean())
    return accuracies


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS), metavar="NAME")
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--options", type=json.loads, default={}, help="JSON that overrides each variant's options")
    arguments = parser.parse_args()
    with report_resources():
        for variant in arguments.variants:
            options = Options(**VARIANTS[variant] | arguments.options)
            has_ontology = not variant.endswith("no-ontology")
            summaries = []
            for species in SPECIES:
                accuracies = run_cross_validation(
                    arguments.data_directory, species, options, has_ontology, arguments.validation
                )
                summaries.append(f"{species} {np.mean(accuracies):.1f} ± {np.std(accuracies):.1f}")
            print(variant, *summaries, flush=True)


if __name__ == "__main__":
    main()
