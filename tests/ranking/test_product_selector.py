"""Selection of products by tag, title words and kept column."""

import json

import pandas as pd
import pytest

from pkgraph.ingest.key_resolver import KeyResolver
from pkgraph.ranking.policy import POLICY_COLUMNS, ListPolicy
from pkgraph.ranking.rules import SOURCE_KEYS, TARGET_KEYS, parse_rules

pytestmark = pytest.mark.quick

KEPT_CELLS = [{"Season": "Winter", "weight": "2,50"}, {"Season": "winter", "weight": "3"}, {"Season": "summer"}]
PRODUCTS = pd.DataFrame(
    {
        **dict.fromkeys(POLICY_COLUMNS),
        "id": [*"ABCD"],
        "title": ["Red wool hat", "HAT, wool", "Red hatchet", None],
        "tags": [["Clearance", "gift"], ["gifts"], ["clearance"], None],
        "kept_columns": [*map(json.dumps, KEPT_CELLS), None],
    }
)


def build_policy(terms, action="block", products=PRODUCTS):
    return ListPolicy(products, KeyResolver([], {}), parse_rules(f"[[{action}]]\n{terms}"))


@pytest.mark.parametrize(("prefix", "rule_keys"), [("", TARGET_KEYS), ("on_", SOURCE_KEYS)])
@pytest.mark.parametrize(
    ("terms", "expected_ids"),
    [
        ('tag = "clearance"', "AC"),
        ('tag = "gift"', "A"),
        ('title_words = "wool hat"', "AB"),
        ('title_words = ["hat red", "hatchet"]', "AC"),
        ('title_words = "the"', ""),
        ('column = { season = "WINTER" }', "AB"),
        ('column = { season = "winter", weight = 2.5 }', "A"),
        ("column.weight = [3.0, 4]", "B"),
    ],
)
def test_key_selects_matching_products(prefix, rule_keys, terms, expected_ids):
    policy = build_policy(prefix + terms)
    assert "".join(policy.ids[policy.selector.match_products(policy.rules[0], rule_keys)]) == expected_ids


@pytest.mark.parametrize(
    ("action", "terms", "is_fatal", "message"),
    [
        ("block", 'tag = "clearence"', True, "no tag is named 'clearence'. Did you mean 'clearance'?"),
        ("pin", 'tag = "clearence"', False, "Did you mean 'clearance'?"),
        ("block", 'on_tag = "recalled"', False, "no tag is named 'recalled'."),
        ("block", 'title_words = "red hatchett"', False, "Did you mean 'red hatchet'?"),
        ("block", 'column.season = "sumer"', True, "in the column 'season'. Did you mean 'summer'?"),
        ("block", 'column.seasn = "summer"', True, "--keep-column. Did you mean 'Season'?"),
        ("block", "column.weight = 2.51", False, "no product has '2.51' in the column 'weight'."),
    ],
)
def test_unmatched_value_error_names_line_and_near_miss(action, terms, is_fatal, message):
    policy = build_policy(terms, action)
    (rule_error,) = policy.selector.find_rule_errors(policy.rules[0])
    assert rule_error.is_fatal == is_fatal
    assert str(rule_error.error).startswith("rules.toml, line 2: ")
    assert str(rule_error.error).endswith(message)


@pytest.mark.parametrize(("terms", "should_change"), [('on_tag = "gift"', True), ('title_words = "hat"', False)])
def test_fingerprint_depends_on_tags_only_if_rule_does(terms, should_change):
    untagged_policy = build_policy(terms, products=PRODUCTS.assign(tags=None))
    assert (build_policy(terms).fingerprint != untagged_policy.fingerprint) == should_change


@pytest.mark.parametrize("name", ["Camping > Tents", "Camping / Tents", "camping/tents"])
def test_category_name_with_separator_matches_its_stored_spelling(name):
    products = PRODUCTS.assign(category=["Camping / Tents", "Camping", "Tents", None])
    policy = build_policy(f'category = "{name}"', products=products)
    assert policy.selector.match_products(policy.rules[0], TARGET_KEYS).tolist() == [True, False, False, False]
