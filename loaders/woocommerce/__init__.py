"""WooCommerce: the product export and the product importer."""

from typing import TYPE_CHECKING

from pkgraph.loaders.platform import Platform
from pkgraph.loaders.woocommerce.constants import ID_PREFIX

if TYPE_CHECKING:
    from pkgraph.loaders.export_format import ExportFormat
    from pkgraph.loaders.upload_format import UploadFormat


def _load_export_formats() -> list["ExportFormat"]:
    from pkgraph.loaders.woocommerce import products

    return [products.EXPORT_FORMAT]


def _load_upload_format() -> "UploadFormat":
    from pkgraph.loaders.woocommerce import upload

    return upload.UPLOAD_FORMAT


PLATFORM = Platform(
    name="woocommerce",
    display_name="WooCommerce",
    load_export_formats=_load_export_formats,
    load_upload_format=_load_upload_format,
    link_id_prefix=ID_PREFIX,
)
