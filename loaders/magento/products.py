"""Magento's catalog export. A product's id is its SKU."""

import re
from collections import defaultdict

from pkgraph.loaders.cells import is_false_value, strip_zero_fraction
from pkgraph.loaders.export_format import ExportFormat
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable, normalize_header
from pkgraph.loaders.magento.constants import EMPTY_VALUE, LINK_SKU_COLUMNS, SLOTS_BY_LINK_TYPE
from pkgraph.loaders.plain import Source
from pkgraph.loaders.records import (
    Record,
    build_source,
    format_categories,
    format_options,
    format_page_links,
    read_records,
    select_catalog_columns,
    split_escaped_list,
)
from pkgraph.loaders.vocabulary import build_promotional_category_pattern, find_meaning
from pkgraph.progress import format_count

DISABLED_STATUS_CODE = "2"
VARIANT_ONLY_VISIBILITY = "not visible individually"  # the product is sold only through its parent
VISIBILITY_BY_CODE = {"1": VARIANT_ONLY_VISIBILITY, "2": "catalog", "3": "search", "4": "catalog, search"}
COMPOSITE_PRODUCT_TYPES = ("configurable", "grouped", "bundle")  # their own quantity is always 0
PRICE_COLUMNS = {
    "price": "price",
    "sale_price": "special_price",
    "sale_starts": "special_price_from_date",
    "sale_ends": "special_price_to_date",
}

EXPORT_COLUMNS = (
    *("sku", "store_view_code", "product_type", "attribute_set_code", "name", "description", "categories"),
    *("product_online", "visibility", *PRICE_COLUMNS.values()),
    *("qty", "is_in_stock", "manage_stock", "use_config_manage_stock", "base_image"),
    *("additional_attributes", "configurable_variations", "custom_options"),
    *(f"{link_type}_{suffix}" for link_type in SLOTS_BY_LINK_TYPE for suffix in ("skus", "position")),
)
DISTINCTIVE_COLUMNS = (
    *("store_view_code", "attribute_set_code", "product_online", "is_in_stock", "configurable_variations"),
    *LINK_SKU_COLUMNS,
)
COLUMN_DEPENDENCIES = {
    **{column: (export_column,) for column, export_column in PRICE_COLUMNS.items()},
    "description": ("description",),
    "brand": ("additional_attributes",),
    "cost": ("additional_attributes",),
    "parent_id": ("configurable_variations",),
    "options": ("configurable_variations",),
    **{slot: (f"{link_type}_skus",) for link_type, slot in SLOTS_BY_LINK_TYPE.items()},
    "title": ("name",),
    "option_skus": ("custom_options",),
    "category": ("categories",),
    "status": ("product_online", "visibility"),
    "in_stock": ("is_in_stock", "qty"),
    "stock": ("qty",),
    "image_url": ("base_image",),
    "gift_card": ("product_type",),
}


def read_products(raw_table: RawTable, column_indices: ColumnIndices) -> Source:
    """Return the products table of a catalog export, without the rows that override a store view."""
    records = read_records(raw_table, column_indices, EXPORT_COLUMNS)
    for record in records:
        record |= {column: "" for column in column_indices if record[column] == EMPTY_VALUE}
    parents_by_sku = _index_parents(records)
    default_view_skus = {record["sku"] for record in records if not record["store_view_code"]}
    for record in records:
        if record["store_view_code"] and record["sku"] in default_view_skus:
            record["fault"] = record["fault"] or "overrides a product for one store view"
    rows = [_build_row(record, parents_by_sku.get(record["sku"], {})) for record in records]
    source = build_source(raw_table, rows, select_catalog_columns(COLUMN_DEPENDENCIES, column_indices))
    source.referenced_ids.extend(parents_by_sku.keys() - default_view_skus)
    if shared_skus := sorted(sku for sku, parents in parents_by_sku.items() if len(parents) > 1):
        source.messages.append(
            f"several products list the same child, so it counts for none: {format_count(len(shared_skus), 'SKU')}, "
            f"such as {shared_skus[0]!r}."
        )
    return source


def _index_parents(records: list[Record]) -> dict[str, dict[str, str]]:
    """Return, for each variant's SKU, its `options` cell by the SKU of each parent that lists it."""
    parents_by_sku: dict[str, dict[str, str]] = defaultdict(dict)
    for record in records:
        for variation in record["configurable_variations"].split("|"):
            attributes = _parse_attributes(variation)
            attributes.pop("default", None)
            if sku := attributes.pop("sku", None):
                parents_by_sku[sku][record["sku"]] = format_options(attributes.items())
    return parents_by_sku


def _build_row(record: Record, options_by_parent: dict[str, str]) -> Record:
    attributes = _parse_attributes(record["additional_attributes"])
    product_type = record["product_type"].lower()
    parent_id, options = next(iter(options_by_parent.items())) if len(options_by_parent) == 1 else ("", "")
    is_untracked = is_false_value(record["manage_stock"]) and is_false_value(record["use_config_manage_stock"])
    quantity = "" if is_untracked or product_type in COMPOSITE_PRODUCT_TYPES else record["qty"]
    option_skus = [_parse_attributes(option).get("sku", "") for option in record["custom_options"].split("|")]
    page_links = {
        slot: format_page_links(_sort_linked_skus(record[f"{link_type}_skus"], record[f"{link_type}_position"]))
        for link_type, slot in SLOTS_BY_LINK_TYPE.items()
    }
    return {
        "product_id": record["sku"],
        "parent_id": parent_id,
        "options": options,
        "title": record["name"],
        "brand": attributes.get("brand") or attributes.get("manufacturer"),
        "cost": attributes.get("cost"),
        "category": _parse_categories(record["categories"]),
        **{column: record[export_column] for column, export_column in PRICE_COLUMNS.items()},
        "in_stock": "" if is_untracked else record["is_in_stock"] or quantity,
        "stock": quantity,
        "status": _get_status(strip_zero_fraction(record["product_online"]), strip_zero_fraction(record["visibility"])),
        "option_skus": "|".join(option_skus),
        "image_url": record["base_image"],
        "gift_card": "yes" if "giftcard" in normalize_header(product_type) else None,
        **page_links,
        **{column: record[column] for column in ("description", "line", "fault")},
    }


def _get_status(online_status: str, visibility: str) -> str:
    """Combine two localized cells into a status. An unknown value is returned unchanged, so the load reports it."""
    if online_status == DISABLED_STATUS_CODE:
        return "disabled"
    if online_status:
        online_meaning = find_meaning("product_status", online_status)
        if online_meaning != "on-sale":
            return "disabled" if online_meaning else online_status
    visibility = VISIBILITY_BY_CODE.get(visibility, visibility) or "enabled"
    statuses_by_meaning = {"on-sale": "enabled", "variant-only": VARIANT_ONLY_VISIBILITY}
    return statuses_by_meaning.get(find_meaning("product_status", visibility) or "", visibility)


def _parse_attributes(cell: str) -> dict[str, str]:
    """Parse a cell of the form `name=value,name=value`."""
    return {name: value.strip('" ') for name, value in re.findall(r"\b(\w+)=(.*?)(?=,\s*\w+=|$)", cell.strip())}


def _parse_categories(cell: str) -> str:
    """Return the `category` cell, without the root level and with promotional categories last."""
    paths = [[level.replace("\\/", "/") for level in re.split(r"(?<!\\)/", path)] for path in split_escaped_list(cell)]
    # An unescaped comma in a name splits its path. The second part lacks the root, and is joined to the first.
    for index in range(len(paths) - 1, 0, -1):
        if paths[index][0].startswith(" ") and paths[index][0].strip() != paths[0][0]:
            name_suffix, *lower_levels = paths.pop(index)
            *upper_levels, name_prefix = paths[index - 1]
            paths[index - 1] = [*upper_levels, f"{name_prefix},{name_suffix}", *lower_levels]
    promotional_pattern = re.compile(build_promotional_category_pattern())
    rootless_paths = [path[1:] for path in paths]
    return format_categories(
        sorted(rootless_paths, key=lambda path: bool(promotional_pattern.search(" > ".join(path))))
    )


def _sort_linked_skus(skus_cell: str, positions_cell: str) -> list[str]:
    """Return the linked SKUs, sorted by position if every SKU has one."""
    skus = [sku.strip() for sku in skus_cell.split(",") if sku.strip()]
    positions = [int(position) for position in re.findall(r"\d{1,9}", positions_cell)]
    if len(positions) != len(skus):
        return skus
    return [sku for _, sku in sorted(zip(positions, skus, strict=True), key=lambda pair: pair[0])]


EXPORT_FORMAT = ExportFormat(
    column_titles={column: (column,) for column in EXPORT_COLUMNS},
    required_column_groups=[("sku",), DISTINCTIVE_COLUMNS],
    read_source=read_products,
)
