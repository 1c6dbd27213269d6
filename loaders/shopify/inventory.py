"""Shopify's inventory export: one row per variant and location, or one column per location."""

from collections import defaultdict
from dataclasses import replace

from pkgraph.errors import InputError
from pkgraph.loaders.cells import sum_quantities
from pkgraph.loaders.export_format import ExportFormat
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable
from pkgraph.loaders.plain import Source
from pkgraph.loaders.records import Record, build_source, read_records
from pkgraph.loaders.shopify.products import COLUMN_TITLES as PRODUCT_EXPORT_TITLES
from pkgraph.loaders.shopify.products import build_variant_id, partition_records

QUANTITY_COLUMNS = ("available", "on_hand")  # in order of preference
COLUMN_TITLES = {
    **{column: PRODUCT_EXPORT_TITLES[column] for column in ("handle", "sku", "value1", "value2", "value3")},
    "location": ("Location",),
    "origin_country": ("COO",),
    "available": ("Available", "Available (not editable)"),
    "on_hand": ("On hand", "On hand (current)"),
}


def read_inventory(raw_table: RawTable, column_indices: ColumnIndices) -> Source:
    """Return a products table with each variant's stock, summed over all locations.

    Raises:
        InputError: The file has no quantity column.
    """
    quantity_indices = _find_quantity_columns(raw_table, column_indices)
    if not quantity_indices:
        raise InputError(
            f"{raw_table.header_location}: this Shopify inventory file has no column Available or On hand."
        )
    records, rows = partition_records(read_records(raw_table, column_indices | quantity_indices, COLUMN_TITLES))
    records_by_variant: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        records_by_variant[build_variant_id(record)].append(record)
    for variant_id, variant_records in records_by_variant.items():
        quantities = [record[column] for record in variant_records for column in quantity_indices]
        stock = sum_quantities(quantities)
        cells = {"product_id": variant_id, "parent_id": variant_records[0]["handle"], "in_stock": stock, "stock": stock}
        rows += [cells | {"line": record["line"]} for record in variant_records]
    source = build_source(raw_table, rows, ("product_id", "parent_id", "in_stock", "stock"))
    return replace(source, is_stock_only=True)


def _find_quantity_columns(raw_table: RawTable, column_indices: ColumnIndices) -> ColumnIndices:
    for column in QUANTITY_COLUMNS:
        if column in column_indices:
            return {column: column_indices[column]}
    if "location" in column_indices:
        return {}
    # Every column after the country of origin is a location.
    location_indices = range(column_indices["origin_country"] + 1, len(raw_table.titles))
    return {f"location {index}": index for index in location_indices}


EXPORT_FORMAT = ExportFormat(
    column_titles=COLUMN_TITLES,
    required_column_groups=[("handle",), ("value1", "sku"), ("location", "origin_country")],
    read_source=read_inventory,
)
