"""The specification that each platform's package declares.

This module, the registry and the packages' `__init__` modules import only the standard library, because
`pkgraph --help` lists the platforms and must not import pandas or pyarrow.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pkgraph.loaders.export_format import ExportFormat
    from pkgraph.loaders.upload_format import UploadFormat

PRODUCT_HANDLE_URL_PATTERN = "/products/([^/?#]+)"  # the common storefront path; group 1 is the product's handle


@dataclass(frozen=True)
class TaxonomyFormat:
    """The text file in which a platform publishes its category taxonomy.

    Attributes:
        name: The taxonomy's name in the graph.
        file_description: The publisher and the file name, for error messages.
        line_pattern: A regular expression for one line. Group 1 is the category code and group 2 its path.
        comment_marker: Lowercase text in a comment line that identifies the taxonomy, or None if `line_pattern` does.
    """

    name: str
    file_description: str
    line_pattern: str
    comment_marker: str | None = None


@dataclass(frozen=True)
class Platform:
    """An external system: its file formats, and the ways in which its data differs from the plain tables.

    Attributes:
        name: The identifier that the graph stores and that `export --to` accepts.
        display_name: The name in messages.
        load_export_formats: Imports and returns the formats that `load` recognises, in order of precedence.
        load_upload_format: Imports and returns the format of the platform's importer. None if it has no importer.
        taxonomy_format: The format of the taxonomy that the platform publishes.
        xml_namespace: The namespace whose elements override an XML feed's own elements of the same name.
        has_whole_orders: An order export has all lines of each order, so it replaces the stored order.
        has_unique_sessions: A session id identifies one session, regardless of its customers and timestamps.
        is_analytics: Purchase sessions duplicate orders that an order export may also contain.
        declares_variants_on_parent: Only a parent's row lists its variants; a variant's row has no parent id.
        is_product_feed: Variant groups have no parent row, and an item may describe another platform's product.
        product_id_url_pattern: A regular expression whose group 1 extracts a product's id from its page URL.
        link_id_prefix: The prefix of a page link that is an id. If set, a link without the prefix is a SKU.
        feed_id_prefix: The prefix of the item ids that the platform generates for a product feed.
        has_synthetic_variant_ids: The reader generates every variant id, so no external file contains one.
        synthetic_id_suffix: The suffix of the individual variant ids that the reader generates.
    """

    name: str
    display_name: str
    load_export_formats: Callable[[], Sequence[ExportFormat]] = tuple
    load_upload_format: Callable[[], UploadFormat] | None = None
    taxonomy_format: TaxonomyFormat | None = None
    xml_namespace: str | None = None
    has_whole_orders: bool = False
    has_unique_sessions: bool = False
    is_analytics: bool = False
    declares_variants_on_parent: bool = False
    is_product_feed: bool = False
    product_id_url_pattern: str | None = None
    link_id_prefix: str | None = None
    feed_id_prefix: str | None = None
    has_synthetic_variant_ids: bool = False
    synthetic_id_suffix: str | None = None
