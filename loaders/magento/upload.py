"""The format of Magento's product importer."""

from collections.abc import Sequence

from pkgraph.formula_escaping import is_safe_unescaped_key
from pkgraph.loaders.magento.constants import EMPTY_VALUE, LINK_SKU_COLUMNS, SLOTS_BY_LINK_TYPE
from pkgraph.loaders.upload_format import (
    PageLink,
    SlotKeys,
    UploadCatalog,
    UploadFormat,
    UploadOptions,
    UploadProduct,
    UploadRow,
    describe_formula_risk,
)

_SLOT_LABELS = {"page_complements": "Related products", "page_cart": "Cross-sells", "page_substitutes": "Up-sells"}


class MagentoUploadFormat(UploadFormat):
    """Rows keyed by SKU. The importer only adds links, so removing one requires clearing the slot first."""

    slot_labels = _SLOT_LABELS
    import_instructions = "In Magento: System, Import, Products, with the behaviour Add/Update, never Replace."
    verbatim_columns = ("sku", *LINK_SKU_COLUMNS)
    clear_slot_value = EMPTY_VALUE

    def build_row(self, product: UploadProduct, slot_keys: SlotKeys) -> UploadRow:
        """Return a row with the linked SKUs and their positions for each link type."""
        row = {"sku": product.id}
        for link_type, slot in SLOTS_BY_LINK_TYPE.items():
            if slot not in slot_keys:
                continue
            skus = slot_keys[slot]
            positions = [] if skus == [EMPTY_VALUE] else list(range(1, len(skus) + 1))
            row[f"{link_type}_skus"] = ",".join(skus)
            row[f"{link_type}_position"] = ",".join(map(str, positions))
        return row

    def get_link_key(self, target: UploadProduct) -> str | None:
        """Return the SKU of `target`, or None if it contains the list separator or needs escaping."""
        return target.id if "," not in target.id and is_safe_unescaped_key(target.id) else None

    def find_import_risk(
        self, product: UploadProduct, links: Sequence[PageLink], catalog: UploadCatalog, options: UploadOptions
    ) -> str | None:
        """Return a reason if `product` has no page, or if its SKU needs escaping."""
        if product.status_meaning == "variant-only":
            return "it has no page"
        return None if is_safe_unescaped_key(product.id) else describe_formula_risk("SKU")


UPLOAD_FORMAT = MagentoUploadFormat()
