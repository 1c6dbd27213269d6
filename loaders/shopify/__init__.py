"""Shopify: the order, inventory and product exports, and the product importer."""

from typing import TYPE_CHECKING

from pkgraph.loaders.platform import PRODUCT_HANDLE_URL_PATTERN, Platform, TaxonomyFormat

if TYPE_CHECKING:
    from pkgraph.loaders.export_format import ExportFormat
    from pkgraph.loaders.upload_format import UploadFormat


def _load_export_formats() -> list["ExportFormat"]:
    from pkgraph.loaders.shopify import inventory, orders, products

    return [orders.EXPORT_FORMAT, inventory.EXPORT_FORMAT, products.EXPORT_FORMAT]


def _load_upload_format() -> "UploadFormat":
    from pkgraph.loaders.shopify import upload

    return upload.UPLOAD_FORMAT


PLATFORM = Platform(
    name="shopify",
    display_name="Shopify",
    load_export_formats=_load_export_formats,
    load_upload_format=_load_upload_format,
    taxonomy_format=TaxonomyFormat(
        name="shopify", file_description="Shopify's categories.txt", line_pattern=r"(gid://shopify/\S+)\s+:\s+(.+)"
    ),
    has_whole_orders=True,
    product_id_url_pattern=PRODUCT_HANDLE_URL_PATTERN,
    feed_id_prefix="shopify_",
    has_synthetic_variant_ids=True,
)
