"""Tests of the detection of a catalog's language."""

import pandas as pd
import pytest

from pkgraph.knowledge.language import detect_language

pytestmark = pytest.mark.quick

GERMAN_TEXT = "Leichter Schlafsack für kühle Nächte, mit Kapuze und Reißverschluss"


def build_texts(title, description=None, row_count=10):
    return pd.DataFrame({"title": [f"{title} {index}" for index in range(row_count)], "description": description})


@pytest.mark.parametrize(
    ("title", "expected_language"),
    [
        ("Light sleeping bag for cold nights, with a hood", "en"),
        (GERMAN_TEXT, "de"),
        ("Sac de couchage léger pour les nuits fraîches", "fr"),
        ("Saco de dormir ligero para las noches frías", "es"),
        ("寒い夜のための軽い寝袋", "ja"),
    ],
)
def test_detect_language_reads_titles(title, expected_language):
    assert detect_language(build_texts(title)) == expected_language


def test_detect_language_reads_descriptions_without_markup():
    assert detect_language(build_texts("Nova", f'<p style="font-weight: bold">{GERMAN_TEXT}</p>')) == "de"


@pytest.mark.parametrize("catalog", [build_texts(GERMAN_TEXT, row_count=2), build_texts("XK-")])
def test_detect_language_defaults_to_english_without_enough_text(catalog):
    assert detect_language(catalog) == "en"


def test_detect_language_reads_short_titles_together():
    titles = ["Gem prune", "Dulceata cirese", "Zacusca vinete", "Castraveti murati", "Faina alba", "Seminte negre sare"]
    catalog = pd.DataFrame(
        {"title": [f"{title} {size}g" for size in range(9) for title in titles], "description": None}
    )
    assert detect_language(catalog) == "ro"
