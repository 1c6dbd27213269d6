"""Tests of the normalization of concept names."""

import pandas as pd
import pytest

from pkgraph.taxonomy.normalization import expand_abbreviations, mine_synonyms, normalize_name, split_list_items

pytestmark = pytest.mark.quick


def test_normalize_name_ignores_case_punctuation_order_and_plurals():
    assert normalize_name("Berries & BOXES") == normalize_name("box, berry")


def test_normalize_name_distinguishes_word_sets():
    assert normalize_name("box, berry") != normalize_name("berry")


def test_expand_abbreviations_replaces_only_words_absent_from_target():
    texts = expand_abbreviations(pd.Series(["FRZN peas", "DVD"]), ["Frozen", "dvd", "david"])
    assert texts.tolist() == ["frozen peas", "dvd"]


def test_mine_synonyms_requires_support_of_two_concepts():
    keys = ["kidney vein", "renal vein", "artery kidney", "artery renal", "big toe", "great toe"]
    names = pd.DataFrame({"concept": [0, 0, 1, 1, 2, 2], "key": keys})
    assert mine_synonyms([names]) == {"kidney": ["renal"], "renal": ["kidney"]}


def test_expand_abbreviations_keeps_punctuation():
    assert expand_abbreviations(pd.Series(["FRZN peas & corn"]), ["Frozen"]).tolist() == ["frozen peas & corn"]


@pytest.mark.parametrize(
    ("name", "expected_items"),
    [
        ("Pasta & Noodles", ["Pasta", "Noodles"]),
        ("Cakes & Dessert Bars", ["Cakes", "Dessert Bars"]),
        ("Fresh & Frozen Fruits", ["Frozen Fruits"]),
        ("&", []),
    ],
)
def test_split_list_items_omits_modifiers(name, expected_items):
    assert split_list_items(name) == expected_items
