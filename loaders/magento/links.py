"""The link files of Magento's sample data: one row per SKU, with one linked SKU per line of the second cell."""

from pathlib import Path

from pkgraph.errors import InputError
from pkgraph.loaders.columns import PAGE_LINK_RELATIONS
from pkgraph.loaders.export_format import ExportFormat
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable, normalize_header
from pkgraph.loaders.magento.constants import SLOTS_BY_LINK_TYPE
from pkgraph.loaders.plain import LINKS, SHOP_ORIGIN, Source
from pkgraph.loaders.records import build_source, read_records


def read_links(raw_table: RawTable, column_indices: ColumnIndices) -> Source:
    """Return the links table of a link file. The file name determines the relation.

    Raises:
        InputError: The file name does not contain exactly one link type.
    """
    file_name = normalize_header(Path(raw_table.name).name)
    slots = [slot for link_type, slot in SLOTS_BY_LINK_TYPE.items() if link_type in file_name]
    if len(slots) != 1:
        raise InputError(
            f"{raw_table.name}: put related, crosssell or upsell in the file's name, to specify the type of its links."
        )
    relation = PAGE_LINK_RELATIONS[slots[0]]
    rows = [
        record | {"source_id": record["sku"], "relation": relation, "target_id": target_sku, "origin": SHOP_ORIGIN}
        for record in read_records(raw_table, column_indices, ())
        for target_sku in record["linked_sku"].splitlines() or [""]
    ]
    return build_source(raw_table, rows, (*LINKS.required_columns, "origin"), LINKS)


EXPORT_FORMAT = ExportFormat(
    column_titles={"sku": ("sku",), "linked_sku": ("linked_sku",)},
    required_column_groups=[("sku",), ("linked_sku",)],
    read_source=read_links,
    is_fallback=True,
)
