"""The format of Shopify's product importer."""

from collections.abc import Sequence

from pkgraph.formula_escaping import has_embedded_formula
from pkgraph.loaders.shopify.products import COMPLEMENTS_METAFIELD, DISPLAY_METAFIELD, SUBSTITUTES_METAFIELD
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

_SLOT_LABELS = {"page_complements": "Complementary products", "page_substitutes": "Related products"}
_SLOT_METAFIELDS = {"page_complements": COMPLEMENTS_METAFIELD, "page_substitutes": SUBSTITUTES_METAFIELD}
_REQUIRED_COLUMNS = {"upload_status": "Status"}


class ShopifyUploadFormat(UploadFormat):
    """Rows keyed by handle, with the links in the Search & Discovery metafields."""

    slot_labels = _SLOT_LABELS
    import_instructions = 'In Shopify: Products, Import, with "Overwrite products with matching handles" ticked.'
    required_columns = _REQUIRED_COLUMNS
    max_link_count = 10
    max_file_bytes = 14_000_000

    def build_row(self, product: UploadProduct, slot_keys: SlotKeys) -> UploadRow:
        """Return a row that also repeats the title and the status, which the importer would otherwise reset."""
        row = {"Handle": product.id, "Title": product.upload_title, "Status": product.upload_status}
        for slot, handles in slot_keys.items():
            row[f"{_SLOT_LABELS[slot]} ({_SLOT_METAFIELDS[slot]})"] = "; ".join(handles)
        if "page_substitutes" in slot_keys and "upload_display" in product.export_columns:
            display_setting = product.upload_display
            if not display_setting and slot_keys["page_substitutes"] and product.page_substitutes in (None, "[]"):
                display_setting = "ahead"  # keeps Shopify's own recommendations after the uploaded ones
            row[f"Related products settings ({DISPLAY_METAFIELD})"] = display_setting
        return row

    def find_import_risk(
        self, product: UploadProduct, links: Sequence[PageLink], catalog: UploadCatalog, options: UploadOptions
    ) -> str | None:
        """Return the risk of a row, if any. A row with a missing or unsupported status publishes its product."""
        status = product.upload_status.lower()
        if product.published == "no" or status == "archived":
            return "unpublished or archived, and an import could publish it"
        if not product.upload_title or not status:
            return "its title or status is unknown"
        if status not in ("active", "draft"):
            return f"Shopify's importer does not take the status {status}"
        return describe_formula_risk("title") if has_embedded_formula(product.upload_title) else None

    def find_display_restriction(self, target: UploadProduct, slot: str) -> str | None:
        """Return a reason if `target` is free, or is a complement without stock."""
        if target.price is not None and target.price <= 0:
            return "Shopify shows no product that is free"
        if slot == "page_complements" and target.stock is not None and target.stock <= 0:
            return "Shopify shows no complement without stock"
        return None


UPLOAD_FORMAT = ShopifyUploadFormat()
