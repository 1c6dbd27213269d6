"""Parsing and validation of rules.toml."""

import pytest

from pkgraph.errors import InputError
from pkgraph.ranking.rules import parse_rules

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[block]]\nproduct = "A"\n\n[[block]]\nprodcut = "B"', "line 5: .*Did you mean product"),
        ('[[block]]\nproduct = "A"\n[[ban]]\nproduct = "B"', "line 3: 'ban' starts no rule"),
        ("[[block]]\nproduct = \u201cA\u201d", "line 2: .*straight quotes"),
        ('\n[[boost]]\nbrand = "A"', "line 2: .*by = 1.5"),
        ('[[boost]]\nbrand = "A"\nby = "1,5"', "line 3: by must be a number"),
        ('[[pin]]\nproduct = "A"\nuntil = "01/02/2027"', "line 3: until must be a date"),
        ('[[pin]]\nproduct = "A"\nfrom = 2027-02-01\nuntil = 2027-01-01', "line 4: .*ends before"),
        ('[[block]]\nproduct = "A"\nrelation = "related"', "line 3: there is no relation"),
        ("[[block]]\nuntil = 2027-01-01", "line 1: .*what to block"),
        ('[[boost]]\nbrand = "A"\nby = 1,5', "line 3: .*decimal point"),
        ('[[pin]]\nproduct = "A"\nuntil = 31.01.2027', "line 3: .*date as 2027-01-31"),
        ('[[block]]\nproduct\u00a0= "A"', "line 2: .*no-break"),
        ('[[block]]\nproduct = "A"\nProduct = "B"', "line 3: product appears twice"),
        ('[[block]]\nproduct = ["A",\n\n', "line 2: "),
        ("[[block]]\nproduct = []", "line 2: product must be text"),
        ('[[block]]\ncolumn = "winter"', "line 2: column must name a kept column"),
        ('product = "A"', "line 1: 'product' starts no rule"),
    ],
)
def test_invalid_rule_error_names_line_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_rules(text)
