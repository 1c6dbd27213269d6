"""Tests of the preconditions of `pkgraph match` and of the feed."""

import pytest

from pkgraph.errors import StateError
from tests.support.shops import build_catalog
from tests.support.taxonomies import GOOGLE_TAXONOMY, SHOPIFY_TAXONOMY


def test_feed_option_requires_google_taxonomy(shop, cli, write_file, tmp_path):
    result = cli("match", write_file("shopify.txt", SHOPIFY_TAXONOMY), "--feed", tmp_path / "feed.tsv", code=2)
    assert "needs Google's" in result.stderr


def test_merchant_feed_requires_match(shop):
    shop.load(build_catalog("A", category="Drinks"))
    with pytest.raises(StateError, match="pkgraph match"):
        shop.merchant_feed()


def test_match_requires_categories(shop, write_file):
    shop.load(build_catalog("A"))
    with pytest.raises(StateError, match="no categories"):
        shop.match(write_file("google.txt", GOOGLE_TAXONOMY))
