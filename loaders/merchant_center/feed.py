"""A Google Merchant Center feed, as XML or as a table. An item is a variant if it has an `item_group_id`."""

import re

from pkgraph.loaders.cells import strip_zero_fraction
from pkgraph.loaders.export_format import ExportFormat
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable
from pkgraph.loaders.merchant_center.constants import SYNTHETIC_ID_SUFFIX
from pkgraph.loaders.plain import Source
from pkgraph.loaders.records import (
    Record,
    build_source,
    format_categories,
    format_options,
    read_records,
    select_catalog_columns,
    split_barcodes,
)

OPTION_COLUMNS = ("size", "color", "material", "pattern")
EXPORT_COLUMNS = (
    *("id", "title", "description", "summary", "link", "image_link", "price", "availability", "brand", "gtin"),
    *("sale_price", "sale_price_effective_date", "cost_of_goods_sold", "item_group_id", "product_type"),
    *("google_product_category", "structured_title", "structured_description", *OPTION_COLUMNS),
)
COPIED_COLUMNS = {
    "brand": "brand",
    "price": "price",
    "sale_price": "sale_price",
    "url": "link",
    "image_url": "image_link",
    "in_stock": "availability",
    "cost": "cost_of_goods_sold",
    "parent_id": "item_group_id",
}
COLUMN_DEPENDENCIES = {
    **{column: (export_column,) for column, export_column in COPIED_COLUMNS.items()},
    "title": ("title", "structured_title"),
    "description": ("description", "summary", "structured_description"),
    "barcode": ("gtin",),
    "other_barcodes": ("gtin",),
    "sale_starts": ("sale_price_effective_date",),
    "sale_ends": ("sale_price_effective_date",),
    "category": ("product_type", "google_product_category"),
    "options": OPTION_COLUMNS,
}


def read_feed(raw_table: RawTable, column_indices: ColumnIndices) -> Source:
    """Return the products table of a feed, with one row per item."""
    rows = [_build_row(record) for record in read_records(raw_table, column_indices, EXPORT_COLUMNS)]
    return build_source(raw_table, rows, select_catalog_columns(COLUMN_DEPENDENCIES, column_indices))


def _build_row(record: Record) -> Record:
    product_id = record["id"]
    if product_id and product_id == record["item_group_id"]:  # some feeds give a group the id of its first item
        product_id += SYNTHETIC_ID_SUFFIX
    category_cell = record["product_type"]
    # A numeric Google category cannot be resolved without Google's taxonomy file.
    if not category_cell and not strip_zero_fraction(record["google_product_category"]).isdigit():
        category_cell = record["google_product_category"]
    sale_start, _, sale_end = record["sale_price_effective_date"].partition("/")
    description = record["description"] or record["summary"] or _parse_structured_text(record["structured_description"])
    return {
        "product_id": product_id,
        **{column: record[export_column] for column, export_column in COPIED_COLUMNS.items()},
        "title": record["title"] or _parse_structured_text(record["structured_title"]),
        "description": description,
        **split_barcodes(record["gtin"].replace(",", "|")),
        "sale_starts": sale_start,
        "sale_ends": sale_end,
        "category": format_categories(path.split(">") for path in _split_paths(category_cell)),
        "options": format_options((column, record[column]) for column in OPTION_COLUMNS),
        "line": record["line"],
        "fault": record["fault"],
    }


def _parse_structured_text(cell: str) -> str:
    """Return the content of a text feed's `source_type:"content"` cell, in which the source type is optional."""
    content = re.sub("^(trained_algorithmic_media|default)?:", "", cell)
    return content[1:-1].replace('""', '"') if re.fullmatch('".*"', content, re.DOTALL) else content


def _split_paths(cell: str) -> list[str]:
    """Split category paths at commas. A comma before a space is part of a name, unless the root level follows."""
    root_pattern = re.escape(cell.partition(">")[0].strip())
    return re.split(rf"\||(?<!\d),(?=\S)|,(?=[^\s\d])|,(?= +{root_pattern} *>)", cell)


EXPORT_FORMAT = ExportFormat(
    column_titles={column: (column, f"g:{column}") for column in EXPORT_COLUMNS},
    required_column_groups=[
        ("id",),
        ("availability", "item_group_id"),
        ("link", "image_link", "title", "structured_title"),
    ],
    read_source=read_feed,
)
