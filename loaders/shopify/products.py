"""Shopify's product export, with the legacy or the current header. A product's id is its handle."""

import re
from collections import defaultdict

from pkgraph.loaders.cells import SCIENTIFIC_NOTATION_PATTERN, is_true_value
from pkgraph.loaders.export_format import ExportFormat
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable
from pkgraph.loaders.plain import Source
from pkgraph.loaders.records import (
    Record,
    build_source,
    format_categories,
    format_options,
    format_page_links,
    read_records,
    select_catalog_columns,
    split_barcodes,
)
from pkgraph.loaders.vocabulary import find_meaning
from pkgraph.progress import format_count

_METAFIELD_PREFIX = "product.metafields.shopify--discovery--product_recommendation."
COMPLEMENTS_METAFIELD = f"{_METAFIELD_PREFIX}complementary_products"
SUBSTITUTES_METAFIELD = f"{_METAFIELD_PREFIX}related_products"
DISPLAY_METAFIELD = f"{_METAFIELD_PREFIX}related_products_display"
DEFAULT_OPTION_VALUE = "Default Title"  # the option value of a product's only variant
OPTION_NUMBERS = (1, 2, 3)
TAXONOMY_ID_PATTERN = r"(gid://shopify/TaxonomyCategory/)?[a-z]{2}(-\d+)*"

PRODUCT_COLUMN_TITLES = {
    "title": ("Title",),
    "description": ("Body (HTML)", "Description"),
    "brand": ("Vendor",),
    "category": ("Product Category", "Standardized Product Type"),
    "type": ("Type", "Custom Product Type"),
    "tags": ("Tags",),
    "published": ("Published", "Published on online store"),
    "status": ("Status",),
    "gift_card": ("Gift Card",),
    "image": ("Image Src", "Product image URL"),
    "complements": (COMPLEMENTS_METAFIELD,),
    "substitutes": (SUBSTITUTES_METAFIELD,),
    "display": (DISPLAY_METAFIELD,),
    **{f"name{number}": (f"Option{number} Name",) for number in OPTION_NUMBERS},
}
VARIANT_COLUMN_TITLES = {
    "sku": ("Variant SKU", "SKU"),
    "barcode": ("Variant Barcode", "Barcode", "Variant Barcodes", "Barcodes"),
    "price": ("Variant Price", "Price"),
    "cost": ("Cost per item",),
    "tracker": ("Variant Inventory Tracker", "Inventory tracker"),
    "quantity": ("Variant Inventory Qty", "Inventory quantity"),
    "policy": ("Variant Inventory Policy", "Continue selling when out of stock"),
    **{f"value{number}": (f"Option{number} Value",) for number in OPTION_NUMBERS},
}
COLUMN_TITLES = {"handle": ("Handle", "URL handle"), **PRODUCT_COLUMN_TITLES, **VARIANT_COLUMN_TITLES}
COLUMN_DEPENDENCIES = {
    **{name: (name,) for name in ("title", "description", "brand", "gift_card", "sku", "barcode", "price", "cost")},
    "parent_id": ("handle",),
    "tags": ("tags",),
    "other_barcodes": ("barcode",),
    "backorder": ("policy",),
    "upload_title": ("title",),
    "category": ("category", "type"),
    "status": ("status",),
    "upload_status": ("status",),
    "published": ("published",),
    "image_url": ("image",),
    "options": ("value1",),
    "in_stock": ("quantity",),
    "stock": ("quantity",),
    "page_complements": ("complements",),
    "page_substitutes": ("substitutes",),
    "upload_display": ("display",),
}


def read_products(raw_table: RawTable, column_indices: ColumnIndices) -> Source:
    """Return the products table of a product export, with one row per product and one per variant."""
    records, rows = partition_records(read_records(raw_table, column_indices, COLUMN_TITLES))
    rounded_barcode_count = 0
    records_by_handle: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if re.match(SCIENTIFIC_NOTATION_PATTERN, record["barcode"].upper()):
            record["barcode"] = ""
            rounded_barcode_count += 1
        records_by_handle[record["handle"]].append(record)
    for product_records in records_by_handle.values():
        rows += _build_rows(product_records, has_tracker_column="tracker" in column_indices)
    source = build_source(raw_table, rows, select_catalog_columns(COLUMN_DEPENDENCIES, column_indices))
    if rounded_barcode_count:
        source.messages.append(
            f"left out {format_count(rounded_barcode_count, 'barcode')} that a spreadsheet has turned into scientific "
            "notation. Export the file again to restore them."
        )
    if "quantity" not in column_indices and any(record["tracker"] for record in records):
        source.messages.append(
            "has no quantities, as Shopify exports a shop with several locations, so it cannot say what is sold out. "
            "Load the inventory export too: Products, Inventory, Export."
        )
    return source


def partition_records(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """Return the valid records, and one fault row for each record that has a fault or no handle."""
    valid_records = []
    fault_rows = []
    for record in records:
        if record["fault"] or not record["handle"]:
            fault_rows.append({"line": record["line"], "fault": record["fault"] or "no handle"})
        else:
            valid_records.append(record)
    return valid_records, fault_rows


def build_variant_id(record: Record) -> str:
    """Return a variant id from the handle and the option values, because the export contains no variant ids."""
    option_values = _get_option_values(record) or [record["value1"] or record["sku"] or DEFAULT_OPTION_VALUE]
    return " / ".join([record["handle"], *option_values])


def _build_rows(records: list[Record], has_tracker_column: bool) -> list[Record]:
    """Return the product row and the variant rows for the records of one handle."""
    product_cells = {
        column: next((record[column] for record in records if record[column]), "") for column in PRODUCT_COLUMN_TITLES
    }
    rows = [_build_product_row(records[0], product_cells)]
    for record in records:
        if record["value1"] or record["price"] or record["sku"]:
            rows.append(_build_variant_row(record, product_cells, has_tracker_column))
        elif record is not records[0]:
            rows.append({"line": record["line"], "fault": "only a further image"})
    return rows


def _build_product_row(first_record: Record, cells: dict[str, str]) -> Record:
    category = "" if re.fullmatch(TAXONOMY_ID_PATTERN, cells["category"]) else cells["category"]
    published_meaning = find_meaning("boolean", cells["published"])
    status = cells["status"].lower()
    if cells["published"] and not published_meaning and status in ("", "active"):
        status = cells["published"]  # the load reports an unknown status
    return {
        "product_id": first_record["handle"],
        **{column: cells[column] for column in ("title", "description", "brand", "tags")},
        "category": format_categories([category.split(">")]) or format_categories([[cells["type"]]]),
        "status": status,
        "published": published_meaning,
        "gift_card": "yes" if is_true_value(cells["gift_card"]) else None,
        "image_url": cells["image"],
        "page_complements": format_page_links(_split_handles(cells["complements"])),
        "page_substitutes": format_page_links(_split_handles(cells["substitutes"])),
        "upload_title": cells["title"],
        "upload_status": cells["status"],
        "upload_display": cells["display"],
        "line": first_record["line"],
    }


def _build_variant_row(record: Record, product_cells: dict[str, str], has_tracker_column: bool) -> Record:
    option_values = _get_option_values(record)
    option_pairs = ((product_cells[f"name{number}"], record[f"value{number}"]) for number in OPTION_NUMBERS)
    # The quantity of an untracked variant is meaningless.
    quantity = record["quantity"] if record["tracker"] or not has_tracker_column else ""
    is_backorder_allowed = record["policy"].lower() == "continue" or is_true_value(record["policy"])
    return {
        "product_id": build_variant_id(record),
        "parent_id": record["handle"],
        "title": " - ".join(filter(None, [product_cells["title"], " / ".join(option_values)])),  # as on order lines
        "options": format_options(option_pairs) if option_values else None,
        "sku": record["sku"].removeprefix("'"),
        **{column: record[column] for column in ("price", "cost", "line")},
        **split_barcodes(record["barcode"]),
        "backorder": "yes" if is_backorder_allowed else None,
        "in_stock": "yes" if is_backorder_allowed else quantity,
        "stock": quantity,
    }


def _get_option_values(record: Record) -> list[str]:
    values = [record[f"value{number}"] for number in OPTION_NUMBERS]
    return [value for value in values if value not in ("", DEFAULT_OPTION_VALUE)]


def _split_handles(cell: str) -> list[str]:
    return re.findall(r'[^\s;,"\[\]]+', cell)


EXPORT_FORMAT = ExportFormat(
    column_titles=COLUMN_TITLES,
    required_column_groups=[("handle",), ("title",), ("value1", "sku", "price", "published", "status")],
    read_source=read_products,
)
