"""Tests of `pkgraph match`. The fixtures are consecutive steps on one shop, and each returns a copy of its state."""

import io
from dataclasses import dataclass

import pandas as pd
import pytest

from pkgraph.errors import InputError
from tests.support.shops import build_aliases
from tests.support.taxonomies import CODES, GOOGLE_TAXONOMY, SHOPIFY_TAXONOMY, get_top_matches

CATALOG = pd.DataFrame(
    [
        ("1", "Dark roast", "Drinks > COFFEES", None),
        ("1-big", "Dark roast, 1 kg", None, "1"),
        ("2", "Orthopaedic", "Dogs > Beds", None),
        ("3", "Apple shampoo", "Aisle 7", None),
        ("4", "Dry shampoo", "Aisle 7", None),
        ("5", "Peas", "FRZN VEGETABLES", None),
        ("6", "Quux", "Drinks > Zzyzx", None),
    ],
    columns=["product_id", "title", "category", "parent_id"],
)
EXPECTED_MATCHES = {
    "Drinks": "Food > Drinks",
    "Drinks > COFFEES": "Food > Drinks > Coffee",
    "Drinks > Zzyzx": "Food > Drinks",
    "Dogs": "Pets > Dogs",
    "Dogs > Beds": "Pets > Dogs > Beds",
    "Aisle 7": "Home > Bath > Shampoo",  # from its products' titles
    "FRZN VEGETABLES": "Food > Frozen Vegetables",
}
CORRECTED_CATEGORY = "Drinks > Zzyzx"
TEA_PATH = "Food > Drinks > Tea & Infusions"


@dataclass(frozen=True)
class MatchState:
    matches: pd.DataFrame
    inferred_edges: dict
    confirmed_edges: dict
    review_categories: set
    feed: pd.Series
    unreviewed_feed_ids: set


def read_match_edges(shop, edge_type):
    rows = shop.query(
        f"MATCH (c)-[r:{edge_type}]->(s) WHERE coalesce(r.rank, 1) = 1 "
        "RETURN s.taxonomy AS taxonomy, c.path AS source, s.path AS target"
    )
    return {(row.taxonomy, row.source): row.target for row in rows.itertuples()}


def read_match_state(shop, matches, feed=None):
    feed = shop.merchant_feed() if feed is None else feed
    return MatchState(
        matches=matches,
        inferred_edges=read_match_edges(shop, "INFERRED_MAPS_TO"),
        confirmed_edges=read_match_edges(shop, "MAPS_TO"),
        review_categories=set(shop.query("matches-to-review")["source_id"]),
        feed=feed.set_index("id")["google_product_category"],
        unreviewed_feed_ids=set(shop.merchant_feed(unreviewed=True)["id"]),
    )


@pytest.fixture(scope="module")
def google_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("taxonomies") / "google.txt"
    path.write_text(GOOGLE_TAXONOMY, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def initial_state(module_shop, google_path, cli):
    """The state after the first match, from the command line."""
    synthetic_variant = pd.DataFrame({"product_id": ["5 / item"], "parent_id": "5"})
    module_shop.load(CATALOG, synthetic_variant, build_aliases(shopify_US_1_2="1", old_key="2"))
    feed_path = google_path.with_name("feed.tsv")
    output = cli("match", google_path, "--feed", feed_path, "--format", "csv").stdout
    matches = pd.read_csv(io.StringIO(output), dtype={"confirmed": str})
    return read_match_state(module_shop, matches, pd.read_csv(feed_path, sep="\t", dtype=str))


@pytest.fixture(scope="module")
def corrected_state(module_shop, google_path, initial_state):
    """The state after one correction, a match to another taxonomy, and a match without seeds."""
    seeds = initial_state.matches.copy()
    is_corrected = (seeds["source_id"] == CORRECTED_CATEGORY) & (seeds["rank"] == 1)
    seeds.loc[is_corrected, ["target_id", "confirmed"]] = CODES[TEA_PATH], "Yes"
    seeds_path = google_path.with_name("seeds.csv")
    seeds.to_csv(seeds_path, index=False, sep=";")
    module_shop.match(google_path, seeds=seeds_path)
    shopify_path = google_path.with_name("shopify.txt")
    shopify_path.write_text(SHOPIFY_TAXONOMY, encoding="utf-8")
    module_shop.match(shopify_path)
    return read_match_state(module_shop, module_shop.match(google_path, top=1))


@pytest.fixture(scope="module")
def reverted_state(module_shop, google_path, corrected_state):
    """The state after the correction is rejected."""
    seeds = pd.DataFrame({"source_id": [CORRECTED_CATEGORY], "target_id": TEA_PATH, "confirmed": "no"})
    return read_match_state(module_shop, module_shop.match(google_path, seeds=seeds))


def test_match_prints_expected_targets(initial_state):
    assert get_top_matches(initial_state.matches) == EXPECTED_MATCHES


def test_match_writes_inferred_edges(initial_state):
    assert initial_state.inferred_edges == {("google", source): target for source, target in EXPECTED_MATCHES.items()}


def test_match_flags_inexact_matches_for_review(initial_state):
    flagged_categories = set(initial_state.matches.query("review")["source_id"])
    assert {CORRECTED_CATEGORY, "Aisle 7"} <= flagged_categories
    assert "Drinks > COFFEES" not in flagged_categories


def test_review_query_returns_flagged_matches(initial_state):
    assert initial_state.review_categories == set(initial_state.matches.query("review")["source_id"])


def test_feed_assigns_parent_category_to_variant(initial_state):
    assert initial_state.feed["1"] == initial_state.feed["1-big"] == CODES["Food > Drinks > Coffee"]


def test_feed_excludes_flagged_matches(initial_state):
    assert "6" not in initial_state.feed


def test_unreviewed_feed_contains_catalog_ids_and_merchant_aliases(initial_state):
    assert initial_state.unreviewed_feed_ids == {*CATALOG["product_id"], "shopify_US_1_2"}


def test_match_rejects_seeds_without_confirmed_row(module_shop, google_path, initial_state):
    with pytest.raises(InputError, match="no row is confirmed"):
        module_shop.match(google_path, seeds=initial_state.matches)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("Nope", TEA_PATH, "yes")], "row 1: the shop has no category 'Nope'"),
        ([("Dogs", "Cats", "yes")], "the taxonomy has no category 'Cats'"),
        ([("Dogs", TEA_PATH, "maybe")], "yes, no or empty"),
        ([("Dogs", TEA_PATH, "yes"), ("Dogs", "Pets", "x")], "two confirmed rows"),
    ],
)
@pytest.mark.usefixtures("initial_state")
def test_match_rejects_invalid_seeds(module_shop, google_path, rows, message):
    with pytest.raises(InputError, match=message):
        module_shop.match(google_path, seeds=pd.DataFrame(rows, columns=["source_id", "target_id", "confirmed"]))


def test_confirmation_persists_across_matches(corrected_state):
    row = corrected_state.matches.set_index("source_id").loc[CORRECTED_CATEGORY]
    assert row[["target_id", "score", "review", "confirmed"]].tolist() == [TEA_PATH, 1, False, "yes"]
    assert corrected_state.confirmed_edges == {("google", CORRECTED_CATEGORY): TEA_PATH}


def test_matches_of_two_taxonomies_coexist(corrected_state):
    assert len(corrected_state.inferred_edges) == 2 * len(EXPECTED_MATCHES)


def test_feed_includes_confirmed_match(corrected_state):
    assert corrected_state.feed["6"] == CODES[TEA_PATH]


def test_rejected_seed_removes_confirmation(reverted_state):
    assert get_top_matches(reverted_state.matches) == EXPECTED_MATCHES
    assert not reverted_state.confirmed_edges


@pytest.mark.usefixtures("reverted_state")
def test_removing_category_deletes_its_matches(module_shop):
    module_shop.load(CATALOG.replace("Dogs > Beds", "Dogs"))
    assert ("google", "Dogs > Beds") not in read_match_edges(module_shop, "INFERRED_MAPS_TO")
    assert module_shop.query("MATCH (n:PkgFormer) RETURN n").empty
