"""Typing of the cells of a kept column."""

import pytest

from pkgraph.data.kept_columns import parse_column

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("texts", "expected_values"),
    [
        (["3", "-40", "n/a"], [3, -40]),
        (["3", "0.250", "1.250"], [3.0, 0.25, 1.25]),
        (["3", "2,5"], [3.0, 2.5]),
    ],
)
def test_numeric_column_becomes_numbers_of_one_type(texts, expected_values):
    assert repr(list(parse_column(dict(enumerate(texts))).values())) == repr(expected_values)


@pytest.mark.parametrize(
    "texts", [["42", "M"], ["007", "8"], ["1" * 16], ["1,250", "980"], ["1,250", "2.5"], ["1e5"], ["none"]]
)
def test_column_with_code_word_or_ambiguous_number_stays_text(texts):
    assert list(parse_column(dict(enumerate(texts))).values()) == texts
