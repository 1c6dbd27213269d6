"""Merchant Center feeds."""

import pandas as pd
import pytest

from tests.support.load_snapshots import open_scenario
from tests.support.merged_loads import open_merged_loads
from tests.support.sample_exports import SHOPIFY_LEGACY_HEADER, SHOPIFY_PRODUCT_ROWS, build_merchant_feed
from tests.support.shops import build_orders, read_edges


@pytest.fixture(scope="module", params=["rss", "atom", "tsv"])
def snapshot(request, address, tmp_path_factory):
    file_name = "feed.txt" if request.param == "tsv" else "feed.xml"
    with open_scenario(address, tmp_path_factory) as scenario:
        return scenario.load_inputs(scenario.write_file(file_name, build_merchant_feed(request.param)))


def test_summary_counts_item_group_as_one_product(snapshot):
    assert snapshot.summary["holds"][0] == "2 products, 2 variants"


def test_item_group_inherits_variant_title(snapshot):
    assert snapshot.get_product_values("title") == {"J": "Jeans", "TV": "TV & stand"}


def test_price_is_not_read_from_shipping_attribute(snapshot):
    assert snapshot.get_product_values("price") == {"J": 29.5, "TV": 1159}


def test_item_group_with_one_variant_in_stock_is_available(snapshot):
    assert snapshot.get_product_values("available") == {"J": True, "TV": True}


def test_numeric_google_category_is_ignored(snapshot):
    assert snapshot.get_edges("IS_A") == {}


def test_item_linking_to_shopify_product_becomes_alias(shop, write_file):
    row = "shopify_US_1_2\tshopify_US_1\tA tee\tin stock\thttps://shop.test/products/tee?variant=2\n"
    shop.load(write_file("feed.tsv", "id\titem_group_id\ttitle\tavailability\tlink\n" + row))
    products_path = write_file("products.csv", SHOPIFY_LEGACY_HEADER + SHOPIFY_PRODUCT_ROWS)
    shop.load(products_path, build_orders(["shopify_US_1_2", "sock"]))
    assert len(shop.query("MATCH (p:Product) RETURN p.id")) == 6
    assert read_edges(shop)["tee", "sock"] == 1


@pytest.fixture(scope="module")
def merged_feeds(tmp_path_factory):
    """A loaded table feed with two product types, and an XML feed with a structured title and two GTINs."""
    product_types = "Toys > Kites,Sports > Beach, Sun & Sand"
    table_feed = pd.DataFrame([{"id": "A", "title": "Kite", "availability": "in_stock", "product_type": product_types}])
    xml_path = tmp_path_factory.mktemp("feeds") / "feed.xml"
    xml_path.write_text(
        '<rss xmlns:g="http://base.google.com/ns/1.0"><item><g:id>B</g:id><g:structured_title>'
        "<g:digital_source_type>default</g:digital_source_type><g:content>Red ball</g:content></g:structured_title>"
        "<g:availability>in_stock</g:availability><g:gtin>11</g:gtin><g:gtin>22</g:gtin></item></rss>"
    )
    with open_merged_loads() as loads:
        yield loads.load(table_feed).load(xml_path, build_orders(["11"], ["22"]))


def test_product_types_split_only_at_comma_without_space(merged_feeds):
    assert merged_feeds.get_products("category")["A"] == "Toys > Kites|Sports > Beach, Sun & Sand"


def test_structured_title_content_is_used_as_title(merged_feeds):
    assert merged_feeds.get_products("title")["B"] == "Red ball"


def test_every_gtin_resolves_order_lines(merged_feeds):
    assert merged_feeds.get_baskets() == ["B", "B"]
