"""Google Merchant Center: the product feed and Google's product taxonomy."""

from typing import TYPE_CHECKING

from pkgraph.loaders.merchant_center.constants import SYNTHETIC_ID_SUFFIX
from pkgraph.loaders.platform import Platform, TaxonomyFormat

if TYPE_CHECKING:
    from pkgraph.loaders.export_format import ExportFormat


def _load_export_formats() -> list["ExportFormat"]:
    from pkgraph.loaders.merchant_center import feed

    return [feed.EXPORT_FORMAT]


PLATFORM = Platform(
    name="merchant",
    display_name="Merchant Center",
    load_export_formats=_load_export_formats,
    taxonomy_format=TaxonomyFormat(
        name="google",
        file_description="Google's taxonomy-with-ids.en-US.txt",
        line_pattern=r"(\d+)\s+[-\u2013\u2014]\s+(.+)",
        comment_marker="google_product_taxonomy",
    ),
    xml_namespace="base.google.com/ns/1.0",
    is_product_feed=True,
    synthetic_id_suffix=SYNTHETIC_ID_SUFFIX,
)
