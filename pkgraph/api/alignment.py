"""Ontology matching on data frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, get_args

import pandas as pd

from pkgraph.api.validation import HIERARCHY_COLUMNS, TRIPLE_COLUMNS, encode_ids, validate_frame
from pkgraph.config import check_top
from pkgraph.errors import InputError
from pkgraph.models.matching.encoder import SentenceEncoder
from pkgraph.models.training.devices import resolve_device
from pkgraph.taxonomy.concepts import EncodedOntology
from pkgraph.taxonomy.matcher import FeatureSet, OntologyMatcher
from pkgraph.taxonomy.products.matcher import create_product_matcher
from pkgraph.taxonomy.selection import REVIEW_THRESHOLD
from pkgraph.text import CATEGORY_SEPARATOR, list_path_prefixes

__all__ = ["Ontology", "align"]

_SCORE_DECIMALS = 6


@dataclass(frozen=True)
class Ontology:
    """The source or the target of `align`.

    Attributes:
        names: Columns `id` and `name`, with one row per synonym and the primary name first.
        hierarchy: Columns `child` and `parent`.
        triples: Columns `head`, `relation` and `tail`: any other edges, such as part-of.
        titles: Columns `id` and `title`: the titles of a concept's instances. Only the source's are used.
    """

    names: pd.DataFrame
    hierarchy: pd.DataFrame | None = None
    triples: pd.DataFrame | None = None
    titles: pd.DataFrame | None = None

    @classmethod
    def from_paths(cls, paths: Iterable[str], titles: pd.DataFrame | None = None) -> Self:
        """Build a tree from category paths.

        Args:
            paths: Paths such as "A > B".
            titles: Columns `id` and `title`, where `id` is a path.

        Returns:
            An ontology with one concept per path prefix, whose id is that prefix.
        """
        rows = []
        for prefix in sorted({prefix for path in paths for prefix in list_path_prefixes(path)}):
            parent, _, name = prefix.rpartition(CATEGORY_SEPARATOR)
            rows.append((prefix, parent, name))
        concepts = pd.DataFrame(rows, columns=[*HIERARCHY_COLUMNS, "name"])
        return cls(concepts.rename(columns={"child": "id"}), concepts[concepts["parent"] != ""], titles=titles)


def align(
    source: Ontology,
    target: Ontology,
    *,
    seeds: pd.DataFrame | None = None,
    one_to_one: bool = False,
    min_score: float = REVIEW_THRESHOLD,
    top: int = 1,
    encoder: str | None = None,
    products: bool = False,
    evidence: FeatureSet = "hybrid",
    seed: int = 0,
    device: str = "auto",
) -> pd.DataFrame:
    """Match each source concept to the most specific target concept that subsumes it.

    Args:
        source: The ontology to match.
        target: The ontology to match it to.
        seeds: Confirmed matches, with the columns `source_id` and `target_id`.
        one_to_one: Find equivalent concepts instead. A source is matched only by an exact name or `min_score`.
        min_score: The minimum score of an inexact one-to-one match.
        top: The maximum number of targets per source, unless `one_to_one` is set.
        encoder: The name or directory of a sentence-transformers model.
        products: The concepts are product categories, so also use the product types and the default text encoder.
        evidence: "hybrid" uses all features, "neighbours" omits the graph layers, and "text" omits all structure.
        seed: The random seed.
        device: The torch device, or "auto".

    Returns:
        Rows of `source_id`, `target_id`, `rank`, `score`, `review` and `reason`.

    Raises:
        InputError: A frame or an option is invalid, a hierarchy has a cycle, or a source has two seeds.
    """
    if evidence not in get_args(FeatureSet):
        raise InputError(f"evidence must be one of {', '.join(get_args(FeatureSet))}, not {evidence!r}.")
    encoded_source = _encode_ontology(source, "source")
    encoded_target = _encode_ontology(target, "target")
    check_top(top)
    torch_device = resolve_device(device)
    confirmed_pairs = _encode_seeds(seeds, encoded_source.ids, encoded_target.ids)
    text_encoder = SentenceEncoder(encoder, torch_device) if encoder else None
    create_matcher = create_product_matcher if products else OntologyMatcher
    matcher = create_matcher(encoded_source, encoded_target, text_encoder, seed, torch_device)
    matches = matcher.match_concepts(confirmed_pairs, top, one_to_one, min_score, evidence).reset_index(drop=True)
    return matches.assign(
        source_id=encoded_source.ids[matches["source"]],
        target_id=encoded_target.ids[matches["target"]],
        rank=matches.groupby("source").cumcount() + 1,
        score=matches["score"].round(_SCORE_DECIMALS),
    )[["source_id", "target_id", "rank", "score", "review", "reason"]]


def _encode_seeds(seeds: pd.DataFrame | None, source_ids: pd.Index, target_ids: pd.Index) -> pd.DataFrame:
    rows = validate_frame(seeds, "seeds", ("source_id", "target_id"))
    duplicate_ids = rows["source_id"][rows["source_id"].duplicated()]
    if len(duplicate_ids):
        raise InputError(f"{duplicate_ids.iloc[0]!r} has two confirmed matches in seeds. Keep one.")
    return pd.DataFrame(
        {
            "source": encode_ids(rows["source_id"], source_ids, "the source's ids"),
            "target": encode_ids(rows["target_id"], target_ids, "the target's ids"),
        }
    )


def _encode_ontology(ontology: Ontology, role: str) -> EncodedOntology:
    names = validate_frame(ontology.names, f"The {role}'s names", ("id", "name"))
    if names.empty:
        raise InputError(f"The {role} has no concepts.")
    ids = pd.Index(names["id"].unique()).sort_values()
    titles = validate_frame(ontology.titles, f"The {role}'s titles", ("id", "title"))
    hierarchy = validate_frame(ontology.hierarchy, f"The {role}'s hierarchy", HIERARCHY_COLUMNS)
    triples = validate_frame(ontology.triples, f"The {role}'s triples", TRIPLE_COLUMNS)

    def encode_concepts(values: pd.Series) -> pd.Series:
        return encode_ids(values, ids, f"the ids in the {role}'s names")

    encoded_names = pd.DataFrame({"concept": encode_concepts(names["id"]), "text": names["name"]})
    return EncodedOntology(
        ids=ids,
        names=encoded_names.sort_values("concept", kind="stable"),
        titles=pd.DataFrame({"concept": encode_concepts(titles["id"]), "text": titles["title"]}),
        hierarchy=hierarchy.assign(
            child=encode_concepts(hierarchy["child"]), parent=encode_concepts(hierarchy["parent"])
        ),
        triples=triples.assign(head=encode_concepts(triples["head"]), tail=encode_concepts(triples["tail"])),
    )
