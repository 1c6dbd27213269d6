"""Catalogs whose variants are rows under a product, rows that share a product's id, or a list of SKUs in one cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pkgraph.loaders.plain import Source
from pkgraph.loaders.recognition.sample import Sample
from pkgraph.loaders.records import Record, build_source, format_options
from pkgraph.loaders.shapes.cell_rules import get_column_name, get_tracking_level
from pkgraph.loaders.vocabulary import build_footer_pattern, find_meaning, load_null_words

_VARIANT_COLUMNS = ("sku", "barcode", "price", "sale_price", "cost", "in_stock", "options")  # not copied to a product
_VERBATIM_COLUMNS = ("product_id", "tracking")  # "none" is a value in these
_SKU_PATTERN = r"(?=[^\s,;|]*[A-Za-z]|\d{4})[^\s,;|]{3,}"
_SKU_LIST_PATTERN = re.compile(rf"{_SKU_PATTERN}(\s*[,;|]\s*{_SKU_PATTERN})+")


def has_variant_rows(sample: Sample, indices: Mapping[str, list[int]]) -> bool:
    """Return whether a catalog, whose roles have the column `indices`, has one of this module's layouts."""
    key_index = indices["product_id"][0]
    if "row_type" in indices or "variant_id" in indices:
        return True
    if "parent_id" in indices:
        return "option_value" in indices or indices.get("row_id", [key_index]) != [key_index]
    variant_indices = [index for role in ("sku", "option_value") for index in indices.get(role, ())]
    if not variant_indices:
        return False
    if "sku" in indices and any(map(_SKU_LIST_PATTERN.fullmatch, sample.get_values(indices["sku"][0]))):
        return True
    keys = sample.get_cells(key_index)
    titles = sample.get_cells(indices["title"][0]) if "title" in indices else keys
    variants = list(zip(*map(sample.get_cells, variant_indices), strict=True))
    keyed_variants = {(key, variant) for key, variant in zip(keys, variants, strict=True) if key and any(variant)}
    has_shared_keys = len(keyed_variants) > len({key for key, _ in keyed_variants})
    has_untitled_variants = any(any(variant) and not title for variant, title in zip(variants, titles, strict=True))
    return has_shared_keys or (has_untitled_variants and not all(keys))


def group_variants(source: Source, titles: Sequence[str], indices: Mapping[str, list[int]]) -> Source:
    """Return a catalog with one row for each product, and one with a `parent_id` for each variant.

    Args:
        source: The catalog, with one column for each role.
        titles: The header.
        indices: The indices of each role's columns in the header.
    """
    null_words = load_null_words()
    records: list[Record] = []
    for row in (row for batch in source.batches for row in batch.to_pylist()):
        cells = {column: (row[column] or "").strip() for column in source.columns}
        cells |= {
            column: "" for column, cell in cells.items() if cell in null_words and column not in _VERBATIM_COLUMNS
        }
        records.append(defaultdict(str, row | cells))
    grouper = _Grouper(records, titles, indices)
    rows = grouper.link_parents() if "parent_id" in indices else grouper.build_rows()
    columns = dict.fromkeys([*source.columns, "parent_id", *(["options"] if "option_value" in indices else [])])
    return replace(source, columns=list(columns), batches=build_source(source.raw_table, rows, columns).batches)


class _Grouper:
    """Converts the `records` of one catalog, in which a column that the file lacks is an empty string."""

    def __init__(self, records: list[Record], titles: Sequence[str], indices: Mapping[str, list[int]]) -> None:
        self._records = records
        self._is_keyed_by_sku = indices.get("sku") == indices["product_id"]
        self._option_titles = [titles[index] for index in indices.get("option_value", ())]
        self._has_option_names = "option_name" in indices
        self._sku_counts = Counter(sku for record in records for sku in _split_skus(record["sku"]))
        self._used_ids: set[str] = set()

    def link_parents(self) -> list[Record]:
        """Return the records, with each `parent_id` that refers to a `row_id` replaced by that row's `product_id`."""
        ids_by_row_id = {record["row_id"]: record["product_id"] for record in self._records if record["row_id"]}
        if {record["parent_id"] for record in self._records} - {""} <= {
            record["product_id"] for record in self._records
        }:
            ids_by_row_id = {}
        for record in self._records:
            record["parent_id"] = ids_by_row_id.get(record["parent_id"], record["parent_id"])
            record["options"] = record["options"] or self._format_options(record, record)
        return self._records

    def build_rows(self) -> list[Record]:
        """Return the product rows, the variant rows and the faulty rows."""
        groups = self._group_records()
        self._used_ids = set(groups)
        rows = [record for record in self._records if record["fault"]]
        for product_id, records in groups.items():
            rows += self._build_product_rows(product_id, records)
        return sorted(rows, key=lambda row: row["line"])

    def _group_records(self) -> dict[str, list[Record]]:
        """Return the records of each product by its id. A record that belongs to none gets a fault."""
        groups: dict[str, list[Record]] = defaultdict(list)
        ids_by_type = defaultdict(list)
        for record in self._records:
            record["row_type"] = find_meaning("row_type", record["row_type"]) or ""
            ids_by_type[record["row_type"]].append(record["product_id"])
        # A variant row has either the id of its product, or an id of its own and its product in the rows above.
        variant_ids = set(ids_by_type["variant"])
        has_repeated_ids = len(variant_ids) < len(ids_by_type["variant"])
        has_product_ids = has_repeated_ids and variant_ids <= set(ids_by_type["product"]) - {""}
        last_id = ""
        for record in self._records:
            key = record["product_id"]
            if self._is_keyed_by_sku and _SKU_LIST_PATTERN.fullmatch(key):
                key = record["title"] or key
            has_variant_cells = record["variant_id"] or record["sku"] or self._format_options(record, record)
            is_footer = re.search(build_footer_pattern(), key or record["sku"])
            if record["row_type"] == "ignore":
                record["fault"] = record["fault"] or "neither a product nor a variant"
            elif record["row_type"] == "variant":
                key = key if has_product_ids else last_id
            elif record["title"] or record["row_type"] or is_footer:
                key = key or record["sku"] or record["title"]
            elif (
                has_variant_cells and last_id and (not key or (self._is_keyed_by_sku and not groups[last_id][0]["sku"]))
            ):
                key = last_id
            if not key and not record["fault"]:
                record["fault"] = "no product_id" if has_variant_cells or record["price"] else "empty row"
            if not record["fault"]:
                groups[last_id := key].append(record)
        return groups

    def _build_product_rows(self, product_id: str, records: list[Record]) -> list[Record]:
        records = sorted(records, key=lambda record: record["row_type"] != "product")
        first_record = records[0]
        product = defaultdict(str, first_record | {"product_id": product_id})
        skus = _split_skus(first_record["sku"])
        if len(skus) > 1:
            variant_records: list[Record] = [defaultdict(str, sku=sku, line=first_record["line"]) for sku in skus]
            product["sku"] = ""
        elif first_record["row_type"] == "product" or not self._is_variant(first_record):
            variant_records = records[1:]
        elif len(records) == 1 and not first_record["variant_id"]:
            variant_records = []
        else:
            variant_records = records
            product |= dict.fromkeys(_VARIANT_COLUMNS, "")
            if len({record["status"] for record in records} - {""}) > 1:  # the status is each variant's
                product["status"] = ""
        if not any(map(self._is_variant, variant_records)) and not first_record["row_type"]:
            return [defaultdict(str, record | {"product_id": product_id}) for record in records]
        return [product, *(self._build_variant_row(record, first_record, product_id) for record in variant_records)]

    def _is_variant(self, record: Record) -> bool:
        return bool(record["variant_id"] or record["sku"] or self._format_options(record, record))

    def _build_variant_row(self, record: Record, first_record: Record, product_id: str) -> Record:
        options = record["options"] or self._format_options(record, first_record)
        unique_sku = record["sku"] if self._sku_counts[record["sku"]] == 1 else ""
        fallback_id = f"{product_id} / {options or record['sku'] or 'variant'}"
        variant_id = next(
            key
            for key in (record["variant_id"], unique_sku, fallback_id, f"{fallback_id} / {record['line']}")
            if key and key not in self._used_ids
        )
        self._used_ids.add(variant_id)
        row = {column: record[column] for column in (*_VARIANT_COLUMNS, "status", "line")}
        if get_tracking_level(first_record["tracking"]) in ("none", "product") and first_record["row_type"]:
            row["in_stock"] = ""
        return row | {"product_id": variant_id, "parent_id": product_id, "options": options}

    def _format_options(self, record: Record, first_record: Record) -> str:
        """Return the options of `record`, named by its product's first record or else by the header."""
        pairs = []
        for position, title in enumerate(self._option_titles):
            name = first_record[get_column_name("option_name", position)] if self._has_option_names else title
            pairs.append((name, record[get_column_name("option_value", position)]))
        return format_options(pairs)


def _split_skus(cell: str) -> list[str]:
    return list(dict.fromkeys(re.split(r"\s*[,;|]\s*", cell))) if _SKU_LIST_PATTERN.fullmatch(cell) else [cell]
