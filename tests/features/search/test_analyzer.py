"""The normalization of catalog text and queries."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkgraph.features.search import analyzer
from pkgraph.features.search.lexicon import get_language

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Crème BRÛLÉE, Größe, smørrebrød", "creme brulee grosse smorrebrod"),
        ("Glow™ <b>Lux&reg;</b>", "glow lux"),
        ("F# and A++, salt+pepper", "fsharp and aplusplus salt pepper"),
        ("Men's l'huile", "mens l huile"),
        ("0,75 Liter 1,000 ml 1.500 g 2.50kg", "0.75l 1000ml 1500g 2.5kg"),
        ('12 fl. oz 18-Volt 1½" 5 lamps', "12oz 18v 1 1/2in 5 lamps"),
        ("2 in. x 4 in.x8 ft", "2in 4in 8ft"),
        ("sizes 38,40,42", "sizes 38 40 42"),
        ("ﾊﾞﾅﾅ バナナ", "ばなな ばなな"),
    ],
)
def test_text_is_normalized(text, expected):
    assert analyzer.normalize_text(text) == expected


@pytest.mark.parametrize(
    ("title", "language", "expected"),
    [
        ("Kayak Paddle 230 cm Red", "en", "paddle"),
        ("Seat for Kayak", "en", "seat"),
        ("Faux Fur Coat - Long", "en", "coat"),
        ("Tasche für Kamera", "de", "tasche"),
        ("Housse de guitare", "fr", "housse"),
        ("500 ml", "en", ""),
    ],
)
def test_head_noun_names_the_product(title, language, expected):
    assert analyzer.find_head_noun(title, get_language(language)) == expected


@given(st.text() | st.text("12.,/ xl+#'\"½茶é"))
def test_every_word_has_nonempty_pieces(text):
    assert all(word.text and word.pieces and all(word.pieces) for word in analyzer.analyze_text(text))
