"""Reproduce JOIE's triple completion and entity typing on YAGO26K-906.

    python -m benchmarks.papers.joie_yago DATA_DIRECTORY [--validation] [--variants NAME...] [--options JSON]

DATA_DIRECTORY contains the authors' yago_ontonet_*.txt, yago_InsType_*.txt and yago_insnet_test.txt, and the training
instance triples as yago_insnet_train*.txt. --validation scores a sample of the training rows instead of the test rows.
"""

import csv
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB

from benchmarks.support.arguments import create_parser
from benchmarks.support.resource_usage import report_resources
from pkgraph.api.ontology import Graph, GraphKey, Joie, Options
from pkgraph.text import tokenize_text

TRIPLE_COLUMNS = ["head", "relation", "tail"]
TRIPLE_VALIDATION_FRACTION = 0.1
TYPE_VALIDATION_FRACTION = 0.3
RARE_ENTITY_DEGREE = 8  # an entity with fewer training triples is rare
FREQUENT_TYPE_COUNT = 10  # all other types are rare
INSTANCE_SAMPLE_SIZE = 5_000  # of the test triples

PAPER_OPTIONS: dict[str, Any] = {"loss": "margin", "add_relations": False, "negatives": 64, "epochs": 12}
SOFTMAX_OPTIONS: dict[str, Any] = {
    "negatives": 256,
    "epochs": 8,
    "batch_size": 2048,
    "learning_rate": 0.12,
    "hierarchy_weight": 0.2,
}
OPTIONS_BY_OBJECTIVE = {
    "grouping": PAPER_OPTIONS | {"cross": "grouping", "hierarchy": "triples"},
    "transformation": PAPER_OPTIONS | {"hierarchy": "triples"},
    "hierarchy-aware": PAPER_OPTIONS,
    "softmax": SOFTMAX_OPTIONS | {"hierarchy": "triples"},
    "softmax-hierarchy-aware": SOFTMAX_OPTIONS,
}
BILINEAR_OPTIONS = {"margin": 1, "penalty": 0.02}
OPTIONS_BY_SCORER = {"transe": {}, "distmult": BILINEAR_OPTIONS, "hole": BILINEAR_OPTIONS}
VARIANTS: dict[str, dict[str, Any]] = {
    f"{scorer}-{objective}": {"scorer": scorer, **scorer_options, **objective_options}
    for objective, objective_options in OPTIONS_BY_OBJECTIVE.items()
    for scorer, scorer_options in OPTIONS_BY_SCORER.items()
}
VARIANTS["transe-softmax-300"] = VARIANTS["transe-softmax"] | {"dimensions": 300}
VARIANTS["transe-softmax-names"] = VARIANTS["transe-softmax"]  # uses the words of each entity's name as features


class TripleSplit(NamedTuple):
    """The training triples and the test triples of one graph."""

    train: pd.DataFrame
    test: pd.DataFrame


class YagoDataset(NamedTuple):
    """The instance graph, the ontology, and the links from entities to their types."""

    instances: TripleSplit
    ontology: TripleSplit
    types: TripleSplit


def read_dataset(data_directory: Path, is_validation: bool) -> YagoDataset:
    """Read the three graphs. If `is_validation`, a sample of the training rows replaces the test rows."""

    def read_triples(pattern: str) -> pd.DataFrame:
        path = next(data_directory.glob(pattern))
        triples = pd.read_csv(path, sep="\t", names=TRIPLE_COLUMNS, quoting=csv.QUOTE_NONE, na_filter=False)
        return triples.replace({"relation": {"isa": "is_a"}})

    def read_split(graph_name: str, validation_fraction: float) -> TripleSplit:
        train_triples = read_triples(f"yago_{graph_name}_train*.txt")
        if not is_validation:
            return TripleSplit(train_triples, read_triples(f"yago_{graph_name}_test*.txt"))
        validation_triples = train_triples.sample(frac=validation_fraction, random_state=0)
        return TripleSplit(train_triples.drop(validation_triples.index), validation_triples)

    return YagoDataset(
        instances=read_split("insnet", TRIPLE_VALIDATION_FRACTION),
        ontology=read_split("ontonet", TRIPLE_VALIDATION_FRACTION),
        types=read_split("InsType", TYPE_VALIDATION_FRACTION),
    )


def compute_mrr(model: Joie, graph: GraphKey, split: TripleSplit, triples: pd.DataFrame) -> tuple[float, float]:
    """Compute the filtered MRR of heads and tails. A triple that cannot be ranked has reciprocal rank 0.

    Args:
        model: The trained model.
        graph: The graph of `triples` in `model`.
        split: The true triples, which are filtered from the candidates.
        triples: The triples to rank.

    Returns:
        The MRR of all `triples`, and that of the ones that are not in the training set.
    """
    ranks = triples.merge(model.ranks(triples, pd.concat([split.train, split.test]), graph=graph), how="left")
    reciprocal_ranks = (1 / ranks[["head_rank", "tail_rank"]]).fillna(0).mean(axis=1)
    is_unseen = triples.merge(split.train.drop_duplicates(), how="left", indicator=True)["_merge"] == "left_only"
    return reciprocal_ranks.mean(), reciprocal_ranks[is_unseen].mean()


def format_typing_accuracy(predicted_types: pd.Series, dataset: YagoDataset) -> str:
    """Return the accuracy of `predicted_types`, indexed by entity, overall and on rare entities and types.

    A prediction is correct only if it equals the type in the test row, even if the entity has other types.
    """
    test_links = dataset.types.test
    is_correct = test_links["head"].map(predicted_types) == test_links["tail"]
    degrees = pd.concat([dataset.instances.train["head"], dataset.instances.train["tail"]]).value_counts()
    is_rare_entity = test_links["head"].map(degrees).fillna(0) < RARE_ENTITY_DEGREE
    is_rare_type = ~test_links["tail"].isin(dataset.types.train["tail"].value_counts().index[:FREQUENT_TYPE_COUNT])
    return (
        f"typing {is_correct.mean():.1%}, "
        f"rare entities {is_correct[is_rare_entity].mean():.1%} of {is_rare_entity.sum():,}, "
        f"rare types {is_correct[is_rare_type].mean():.1%} of {is_rare_type.sum():,}"
    )


def predict_naive_bayes_types(dataset: YagoDataset) -> pd.Series:
    """Predict the type of each test entity from the names and directions of its relations."""
    triples = dataset.instances.train
    tokens = pd.concat([triples.set_index("head")["relation"] + ">", triples.set_index("tail")["relation"] + "<"])
    documents = tokens.groupby(level=0).agg(" ".join)
    vectorizer = CountVectorizer(analyzer=str.split)
    train_features = vectorizer.fit_transform(dataset.types.train["head"].map(documents).fillna(""))
    classifier = BernoulliNB().fit(train_features, dataset.types.train["tail"])
    test_entities = dataset.types.test["head"].drop_duplicates()
    return pd.Series(classifier.predict(vectorizer.transform(test_entities.map(documents).fillna(""))), test_entities)


def train_model(dataset: YagoDataset, options: Options, seed: int, has_name_features: bool) -> Joie:
    """Train JOIE on the training triples, optionally with the words of the entity names as features."""
    triples = dataset.instances.train
    entity_columns = [triples["head"], triples["tail"], dataset.types.train["head"], dataset.types.test["head"]]
    entities = pd.Series(np.unique(pd.concat(entity_columns)))
    features = None
    if has_name_features:
        entity_words = pd.DataFrame({"entity": entities, "feature": entities.map(tokenize_text)})
        features = entity_words.explode("feature").dropna()
    links = dataset.types.train.rename(columns={"head": "entity", "tail": "concept"})
    return Joie(Graph(triples, links, features, entities), dataset.ontology.train, options=options, seed=seed)


def evaluate_model(model: Joie, dataset: YagoDataset) -> str:
    """Return a line with the ontology MRR, the instance MRR and the typing accuracy of `model`."""
    predicted_types = model.types(dataset.types.test["head"].unique()).set_index("source_id")["target_id"]
    instance_sample = dataset.instances.test.sample(INSTANCE_SAMPLE_SIZE, random_state=0).reset_index(drop=True)
    ontology_mrr, unseen_mrr = compute_mrr(model, "ontology", dataset.ontology, dataset.ontology.test)
    instance_mrr, _ = compute_mrr(model, 0, dataset.instances, instance_sample)
    return (
        f"ontology MRR {ontology_mrr:.3f}, new rows {unseen_mrr:.3f}; instance MRR {instance_mrr:.3f}; "
        f"{format_typing_accuracy(predicted_types, dataset)}"
    )


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS), metavar="NAME")
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--options", type=json.loads, default={}, help="JSON that overrides each variant's options")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with report_resources():
        dataset = read_dataset(arguments.data_directory, arguments.validation)
        print("naive Bayes on relation names:", format_typing_accuracy(predict_naive_bayes_types(dataset), dataset))
        for variant in arguments.variants:
            options = Options(**VARIANTS[variant] | arguments.options)
            has_name_features = variant.endswith("names")
            summary = evaluate_model(train_model(dataset, options, arguments.seed, has_name_features), dataset)
            print(f"{variant}: {summary}", flush=True)


if __name__ == "__main__":
    main()
