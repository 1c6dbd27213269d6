"""WooCommerce's product export. A product's id is its ID, or else its SKU, or else its name."""

import html
import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files

from pkgraph.loaders.cells import is_false_value, is_true_value, strip_zero_fraction
from pkgraph.loaders.columns import SALE_COLUMNS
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
    split_escaped_list,
)
from pkgraph.loaders.woocommerce.constants import ID_PREFIX

ATTRIBUTE_NUMBERS = range(1, 21)
STATUSES_BY_CODE = {"1": "published", "0": "private", "-1": "draft", "2": "pending"}
LISTED_VISIBILITIES = ("", "visible", "catalog", "search")
# These product types take their price from their children or from another site.
DERIVED_PRICE_TYPE_PATTERN = re.compile("variable|grouped|external|bundle|composite|gift", re.IGNORECASE)
COPIED_COLUMNS = ("sku", "barcode", "cost", "price", "language", "translation_group", *SALE_COLUMNS)
COLUMN_DEPENDENCIES = {
    **{column: (column,) for column in (*COPIED_COLUMNS, "stock")},
    "title": ("name",),
    "description": ("summary", "description"),
    "brand": ("brands",),
    "category": ("categories",),
    "in_stock": ("in_stock", "stock"),
    "status": ("published",),
    "published": ("price",),
    "parent_id": ("parent",),
    "options": ("value1",),
    "image_url": ("images",),
    "gift_card": ("type",),
    "page_complements": ("cross_sells",),
    "page_substitutes": ("upsells",),
    "tags": ("tags",),
    "upload_key": ("id", "sku"),
    "upload_sku": ("sku",),
}


def _load_column_titles() -> dict[str, Sequence[str]]:
    document = tomllib.loads(files(__package__).joinpath("column_titles.toml").read_text(encoding="utf-8"))
    column_titles = dict(document["columns"])
    for column, templates in document["attributes"].items():
        for number in ATTRIBUTE_NUMBERS:
            column_titles[f"{column}{number}"] = [template.format(number) for template in templates]
    return column_titles


COLUMN_TITLES = _load_column_titles()


def read_products(raw_table: RawTable, column_indices: ColumnIndices) -> Source:
    """Return the products table of a product export, with one row per product or variation."""
    records = read_records(raw_table, column_indices, COLUMN_TITLES)
    for record in records:
        # The exporter escapes formulas with an apostrophe.
        record |= {column: re.sub("^'(?=[-+=@])", "", record[column]) for column in column_indices}
        record |= {column: strip_zero_fraction(record[column]) for column in ("id", "published")}
    ids_by_sku = {record["sku"]: record["id"] for record in records if record["sku"] and record["id"]}
    rows = [_build_row(record, ids_by_sku) for record in records]
    return build_source(raw_table, rows, select_catalog_columns(COLUMN_DEPENDENCIES, column_indices))


def _build_row(record: Record, ids_by_sku: dict[str, str]) -> Record:
    parent_id = _get_parent_id(record, ids_by_sku)
    options = ""
    fallback_id = record["name"]
    if parent_id:
        options = format_options((record[f"name{number}"], record[f"value{number}"]) for number in ATTRIBUTE_NUMBERS)
        fallback_id = f"{parent_id} / {options}"
    stock = "" if record["stock"].lower() == "parent" else record["stock"]
    return {
        "product_id": record["id"] or record["sku"] or fallback_id,
        "parent_id": parent_id,
        "title": record["name"],
        "description": _unescape_line_breaks(f"{record['summary']} {record['description']}"),
        "tags": "|".join(_split_values(html.unescape(record["tags"]))),
        "published": "no" if _is_price_missing(record) else None,  # a product without a price cannot be bought
        "upload_sku": record["sku"],
        "brand": next(iter(_split_values(record["brands"])), None),
        "category": format_categories(path.split(">") for path in _split_values(html.unescape(record["categories"]))),
        "in_stock": record["in_stock"] or stock,
        "stock": stock,
        "status": _get_status(record, is_variation=bool(parent_id)),
        "options": options,
        "image_url": next(iter(_split_values(record["images"])), None),
        "gift_card": "yes" if re.search("gift.?card", record["type"], re.IGNORECASE) else None,
        "page_complements": format_page_links(_split_values(record["cross_sells"])),
        "page_substitutes": format_page_links(_split_values(record["upsells"])),
        "upload_key": ID_PREFIX + record["id"] if record["id"] else record["sku"],
        **{column: record[column] for column in (*COPIED_COLUMNS, "line", "fault")},
    }


def _get_parent_id(record: Record, ids_by_sku: dict[str, str]) -> str:
    if record["type"] and "variation" not in record["type"].lower():
        return ""
    return ids_by_sku.get(record["parent"]) or record["parent"].removeprefix(ID_PREFIX)


def _get_status(record: Record, is_variation: bool) -> str:
    """Return the status. An unknown value is returned unchanged, so the load reports it."""
    if is_true_value(record["published"]):
        status = "published"
    elif is_false_value(record["published"]):
        status = "private"
    else:
        status = STATUSES_BY_CODE.get(record["published"]) or record["published"]
    visibility = record["visibility"].lower()
    if status == "published" and not is_variation and visibility not in LISTED_VISIBILITIES:
        return visibility
    return status


def _is_price_missing(record: Record) -> bool:
    has_own_price = bool(record["type"]) and not DERIVED_PRICE_TYPE_PATTERN.search(record["type"])
    return has_own_price and not (record["price"] or record["sale_price"])


def _unescape_line_breaks(text: str) -> str:
    r"""Convert the exporter's `\n` to a line break, and its `\\n` to a literal `\n`."""
    return re.sub(r"\\\\n|\\n", lambda match: "\n" if match[0] == "\\n" else "\\n", text)


def _split_values(cell: str) -> list[str]:
    return [value.strip() for value in split_escaped_list(cell) if value.strip()]


EXPORT_FORMAT = ExportFormat(
    column_titles=COLUMN_TITLES,
    required_column_groups=[
        ("id", "sku"),
        ("price", "visibility", "upsells", "cross_sells"),
        ("name", "type"),
        ("english_price", "visibility", "upsells", "cross_sells", "published"),
    ],
    read_source=read_products,
)
