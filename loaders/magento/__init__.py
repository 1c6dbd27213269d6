"""Magento: the catalog export, the link files, and the product importer."""

from typing import TYPE_CHECKING

from pkgraph.loaders.platform import Platform

if TYPE_CHECKING:
    from pkgraph.loaders.export_format import ExportFormat
    from pkgraph.loaders.upload_format import UploadFormat


def _load_export_formats() -> list["ExportFormat"]:
    from pkgraph.loaders.magento import links, products

    return [products.EXPORT_FORMAT, links.EXPORT_FORMAT]


def _load_upload_format() -> "UploadFormat":
    from pkgraph.loaders.magento import upload

    return upload.UPLOAD_FORMAT


PLATFORM = Platform(
    name="magento",
    display_name="Magento",
    load_export_formats=_load_export_formats,
    load_upload_format=_load_upload_format,
    declares_variants_on_parent=True,
)
