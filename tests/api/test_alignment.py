"""Tests of ontology matching on data frames."""

import itertools
import random

import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgraph.api.alignment import Ontology, align
from pkgraph.errors import InputError
from tests.support.taxonomies import get_top_matches

NAME_STRATEGY = st.sampled_from(["a", "Tea", "teas", "&", "茶", "Red tea"])
PATH_STRATEGY = st.lists(NAME_STRATEGY, min_size=1, max_size=3).map(" > ".join)
TREE_STRATEGY = st.lists(PATH_STRATEGY, min_size=1, max_size=5).map(Ontology.from_paths)
NAMES = pd.DataFrame({"id": ["a", "b"], "name": "x"})
COUCH_TREES = (Ontology.from_paths(["Couch"]), Ontology.from_paths(["Sofa", "Coach", "Lamp"]))


@settings(max_examples=15)
@given(TREE_STRATEGY, TREE_STRATEGY)
def test_align_returns_valid_rankings(source, target):
    matches = align(source, target, top=3)
    assert matches["score"].between(0, 1).all()
    assert not matches.duplicated(["source_id", "target_id"]).any()
    for _, rows in matches.groupby("source_id"):
        assert rows["score"].is_monotonic_decreasing
        assert rows["rank"].tolist() == list(range(1, len(rows) + 1))


@settings(max_examples=15)
@given(TREE_STRATEGY, TREE_STRATEGY)
def test_one_to_one_alignment_has_unique_sources_and_targets(source, target):
    matches = align(source, target, one_to_one=True)
    assert matches["source_id"].is_unique
    assert matches["target_id"].is_unique


def build_part_ontology(id_prefix, ambiguous_name, organs, rng):
    """Return the ids and an ontology in which every organ has three parts, one of which is named `ambiguous_name`."""
    parts = ["", "left", "right", "ambiguous"]
    ids = {key: f"{id_prefix}{rng.random()}" for key in itertools.product(organs, parts)}
    names = [(ids[organ, part], ambiguous_name if part == "ambiguous" else f"{organ} {part}") for organ, part in ids]
    triples = [(ids[organ, part], "part_of", ids[organ, ""]) for organ, part in ids if part]
    return ids, Ontology(
        pd.DataFrame(names, columns=["id", "name"]), triples=pd.DataFrame(triples, columns=["head", "relation", "tail"])
    )


def test_graph_features_disambiguate_identical_names():
    rng = random.Random(0)
    organs = ["".join(rng.choices("abcdefghijklmnopqrtuvwxz", k=8)) for _ in range(30)]
    source_ids, source = build_part_ontology("s", "outer membrane", organs, rng)
    target_ids, target = build_part_ontology("t", "outer membranous", organs, rng)

    def count_correct_matches(evidence):
        matches = get_top_matches(align(source, target, one_to_one=True, evidence=evidence))
        return sum(matches.get(source_ids[organ, "ambiguous"]) == target_ids[organ, "ambiguous"] for organ in organs)

    assert count_correct_matches("text") < 8
    assert count_correct_matches("hybrid") > 24


def test_local_encoder_matches_synonym_instead_of_similar_spelling(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({"?": 0, "couch": 1, "sofa": 2, "coach": 3, "lamp": 4}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, torch.eye(4)[[0, 1, 1, 2, 3]])]).save(str(tmp_path))
    assert get_top_matches(align(*COUCH_TREES)) == {"Couch": "Coach"}
    assert get_top_matches(align(*COUCH_TREES, encoder=str(tmp_path))) == {"Couch": "Sofa"}


def test_align_rejects_empty_encoder_directory(tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        align(*COUCH_TREES, encoder=str(tmp_path))


def test_align_flags_matches_that_hierarchy_does_not_corroborate():
    source = Ontology.from_paths(["Health > Vaporizers", "Health > Bandages", "Health > Bandage Rolls"])
    target = Ontology.from_paths(["Health > Bandages", "Tobacco > Vaporizers"])
    matches = align(source, target)
    accepted_matches = matches[(matches["rank"] == 1) & ~matches["review"]]
    assert "Health > Bandages" in set(accepted_matches["source_id"])
    assert "Tobacco > Vaporizers" not in set(accepted_matches["target_id"])
    assert "similar words" not in set(accepted_matches["reason"])


@pytest.mark.parametrize(
    ("ontology", "message"),
    [
        (Ontology(NAMES[["id"]]), "columns id, name"),
        (Ontology(NAMES, pd.DataFrame({"child": ["a"], "parent": ["c"]})), "'c' is not among"),
        (Ontology(NAMES, pd.DataFrame({"child": ["a", "b"], "parent": ["b", "a"]})), "cycle: 'a'"),
        (Ontology(NAMES, pd.DataFrame({"child": ["b"], "parent": ["b"]})), "cycle: 'b'"),
    ],
)
def test_align_rejects_invalid_ontology(ontology, message):
    with pytest.raises(InputError, match=message):
        align(ontology, Ontology.from_paths(["x"]))
