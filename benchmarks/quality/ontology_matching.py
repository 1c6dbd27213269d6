"""Match two ontologies, and score the result against a reference alignment.

    python -m benchmarks.quality.ontology_matching anatomy|hidden-names|shopify DATA_DIRECTORY [--evidence NAME...]

anatomy         DATA_DIRECTORY contains OAEI's mouse.owl, human.owl and reference.rdf
hidden-names    a validation task on the anatomy files that does not read the reference
shopify         DATA_DIRECTORY contains Shopify's shopify_categories.txt, Google's taxonomy-with-ids.en-US.txt, and
                pairs.tsv with the columns `shopify_path` and `google_id`

The reference is used only for scoring.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from benchmarks.support.arguments import create_parser
from benchmarks.support.resource_usage import report_resources
from pkgraph.api.alignment import Ontology, align
from pkgraph.loaders.taxonomy import read_taxonomy
from pkgraph.taxonomy.normalization import normalize_name

RDF_NAMESPACE = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
RDF_ABOUT = RDF_NAMESPACE + "about"
RDF_RESOURCE = RDF_NAMESPACE + "resource"
BASELINE_FEATURE_SET = "text"
BASELINE_THRESHOLDS = [percent / 100 for percent in range(80)]
HIDDEN_NAME_FRACTION = 0.5

ConceptPairs = set[tuple[str | None, str | None]]


def read_owl(path: Path) -> Ontology:
    """Read the labels, synonyms, subclass edges and part-of restrictions of the named classes in an OWL file."""
    root = ElementTree.parse(path).getroot()
    labels = {element.get(RDF_ABOUT): element.findtext("{*}label") for element in root}
    name_rows = []
    subclass_rows = []
    part_of_rows = []
    for element in root.findall("{*}Class"):
        concept = element.get(RDF_ABOUT)
        synonyms = [labels.get(synonym.get(RDF_RESOURCE)) for synonym in element.findall("{*}hasRelatedSynonym")]
        name_rows += [(concept, name.replace("_", " ")) for name in (labels[concept], *synonyms) if name]
        for superclass in element.findall("{*}subClassOf"):
            restriction = superclass.find(".//{*}someValuesFrom")
            if restriction is None:
                subclass_rows.append((concept, superclass.get(RDF_RESOURCE)))
            else:
                part_of_rows.append((concept, "part_of", restriction.get(RDF_RESOURCE)))
    named_concepts = {concept for concept, _ in name_rows}
    subclass_rows = [row for row in subclass_rows if {row[0], row[1]} <= named_concepts]
    part_of_rows = [row for row in part_of_rows if {row[0], row[2]} <= named_concepts]
    return Ontology(
        pd.DataFrame(name_rows, columns=["id", "name"]),
        pd.DataFrame(subclass_rows, columns=["child", "parent"]),
        pd.DataFrame(part_of_rows, columns=["head", "relation", "tail"]),
    )


def read_reference(path: Path) -> ConceptPairs:
    """Return the concept pairs of an OAEI reference alignment."""
    tree = ElementTree.parse(path)
    source_ids = [element.get(RDF_RESOURCE) for element in tree.findall(".//{*}Cell/{*}entity1")]
    target_ids = [element.get(RDF_RESOURCE) for element in tree.findall(".//{*}Cell/{*}entity2")]
    return set(zip(source_ids, target_ids, strict=True))


def score_matches(matches: pd.DataFrame, reference: ConceptPairs) -> tuple[float, float, float]:
    """Return the precision, the recall and the F1 score of `matches`."""
    correct_count = len(reference & set(zip(matches["source_id"], matches["target_id"], strict=True)))
    f1_score = 2 * correct_count / (len(matches) + len(reference))
    return correct_count / len(matches), correct_count / len(reference), f1_score


def evaluate_anatomy(data_directory: Path, **align_options: Any) -> str:
    """Match the mouse anatomy to the human anatomy, and return a line with the precision, recall and F1 score."""
    source = read_owl(data_directory / "mouse.owl")
    target = read_owl(data_directory / "human.owl")
    reference = read_reference(data_directory / "reference.rdf")
    precision, recall, f1_score = score_matches(align(source, target, one_to_one=True, **align_options), reference)
    summary = f"precision {precision:.3f}, recall {recall:.3f}, F1 {f1_score:.3f}"
    if align_options["evidence"] == BASELINE_FEATURE_SET:
        # The baseline is also scored with an oracle threshold, which maximizes F1 on the reference.
        matches = align(source, target, one_to_one=True, min_score=0, **align_options)
        scores = [score_matches(matches[matches["score"] >= threshold], reference) for threshold in BASELINE_THRESHOLDS]
        summary += f"; at best {max(f1_score for _, _, f1_score in scores):.3f}"
    return summary


def evaluate_hidden_names(data_directory: Path, **align_options: Any) -> str:
    """Remove the shared name from half of the exact matches, and return a line that counts the recovered ones.

    Only matches whose target has another name are eligible.
    """
    source = read_owl(data_directory / "mouse.owl")
    target = read_owl(data_directory / "human.owl")
    source_names = _add_name_keys(source.names)
    target_names = _add_name_keys(target.names)
    exact_matches = source_names.merge(target_names, on="key", suffixes=("_source", "_target"))
    exact_matches = exact_matches.drop_duplicates("id_source", keep=False).drop_duplicates("id_target", keep=False)
    has_synonym = exact_matches["id_target"].map(target_names["id"].value_counts()) > 1
    test_pairs = exact_matches[has_synonym].sample(frac=HIDDEN_NAME_FRACTION, random_state=0)
    is_hidden = target_names["key"] == target_names["id"].map(test_pairs.set_index("id_target")["key"])

    matches = align(source, replace(target, names=target_names[~is_hidden]), one_to_one=True, **align_options)
    predictions = test_pairs["id_source"].map(matches.set_index("source_id")["target_id"])
    correct_count = (predictions == test_pairs["id_target"]).sum()
    incorrect_count = predictions.count() - correct_count
    return f"{correct_count} correct and {incorrect_count} incorrect of {len(test_pairs)}; {len(matches):,} matches"


def evaluate_shopify(data_directory: Path, **align_options: Any) -> str:
    """Match Shopify's taxonomy to Google's, and return a line with the top-1 accuracy overall and on two subsets."""
    source_categories = read_taxonomy(data_directory / "shopify_categories.txt").categories
    target_categories = read_taxonomy(data_directory / "taxonomy-with-ids.en-US.txt").categories
    source = Ontology.from_paths(source_categories["path"])
    target = Ontology.from_paths(target_categories["path"])
    matches = align(source, target, **align_options)
    predicted_codes = matches.set_index("source_id")["target_id"].map(target_categories.set_index("path")["code"])

    reference = pd.read_csv(data_directory / "pairs.tsv", sep="\t", dtype=str)
    is_correct = reference["shopify_path"].map(predicted_codes) == reference["google_id"]
    is_inexact = ~_get_leaf_names(reference["shopify_path"]).isin(_get_leaf_names(target_categories["path"]))
    is_inexact_and_unique = is_inexact & ~reference.duplicated("google_id", keep=False)
    return (
        f"top-1 {is_correct.mean():.2%} of {len(reference):,}; "
        f"{is_correct[is_inexact].mean():.2%} of the {is_inexact.sum():,} without an exact name; "
        f"{is_correct[is_inexact_and_unique].mean():.1%} of the {is_inexact_and_unique.sum():,} of those "
        "with a unique target"
    )


def _add_name_keys(names: pd.DataFrame) -> pd.DataFrame:
    return names.assign(key=names["name"].map(normalize_name)).drop_duplicates(["id", "key"])


def _get_leaf_names(paths: pd.Series) -> pd.Series:
    return paths.str.split(" > ").str[-1].str.lower()


TASKS = {"anatomy": evaluate_anatomy, "hidden-names": evaluate_hidden_names, "shopify": evaluate_shopify}


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--evidence", nargs="+", default=[BASELINE_FEATURE_SET, "neighbours", "hybrid"])
    parser.add_argument("--encoder")
    parser.add_argument("--products", action="store_true", help="use the product types, as `pkgraph match` does")
    parser.add_argument("--seeds", type=int, default=1, help="the number of random seeds")
    arguments = parser.parse_args()
    evaluate_task = TASKS[arguments.task]
    with report_resources():
        for evidence in arguments.evidence:
            seed_count = 1 if evidence == BASELINE_FEATURE_SET else arguments.seeds
            for seed in range(seed_count):
                summary = evaluate_task(
                    arguments.data_directory,
                    evidence=evidence,
                    encoder=arguments.encoder,
                    products=arguments.products,
                    seed=seed,
                )
                print(f"{evidence}, seed {seed}: {summary}", flush=True)


if __name__ == "__main__":
    main()
