"""The format of WooCommerce's product importer."""

import re
from collections.abc import Sequence

from pkgraph.formula_escaping import is_safe_unescaped_key
from pkgraph.loaders.cells import strip_zero_fraction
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
from pkgraph.loaders.woocommerce.constants import ID_PREFIX

_SLOT_LABELS = {"page_complements": "Cross-sells", "page_substitutes": "Upsells"}
_REQUIRED_COLUMNS = {"upload_sku": "SKU"}
# Classic themes shuffle both lists, and show two cross-sells and a row of four upsells.
_DEFAULT_LINK_COUNTS = {"page_complements": 2, "page_substitutes": 4}
_UNESCAPED_HTML_PATTERN = re.compile(r"[<>]|&(?!(?:amp|lt|gt|quot);)")


class WooCommerceUploadFormat(UploadFormat):
    """Rows keyed by ID and SKU. A link that matches no product exactly creates a placeholder or a wrong link."""

    slot_labels = _SLOT_LABELS
    import_instructions = (
        'In WooCommerce: Products, Import, with "Update existing products" ticked. Without it, nothing changes.'
    )
    required_columns = _REQUIRED_COLUMNS
    verbatim_columns = ("SKU",)
    default_link_counts = _DEFAULT_LINK_COUNTS

    def build_row(self, product: UploadProduct, slot_keys: SlotKeys) -> UploadRow:
        """Return a row that repeats the SKU if possible.

        Unless "Update existing products" is ticked, a row with a SKU is skipped, and one without creates a product.
        """
        row = {}
        if product.upload_key.startswith(ID_PREFIX):
            row["ID"] = strip_zero_fraction(product.id)
        if _has_stable_sku(product):
            row["SKU"] = product.upload_sku
        for slot, keys in slot_keys.items():
            row[_SLOT_LABELS[slot]] = ", ".join(key.replace(",", "\\,") for key in keys)
        return row

    def get_link_key(self, target: UploadProduct) -> str | None:
        """Return the prefixed ID of `target`, or its SKU if the export had no ID."""
        return target.upload_key

    def normalize_link_key(self, key: str, catalog: UploadCatalog) -> str:
        """Replace a SKU with the prefixed ID, which the importer never misreads."""
        return catalog.upload_keys_by_sku.get(key, key)

    def find_import_risk(
        self, product: UploadProduct, links: Sequence[PageLink], catalog: UploadCatalog, options: UploadOptions
    ) -> str | None:
        """Return a reason if the importer could fail to match the row or one of its existing links."""
        has_id = product.upload_key.startswith(ID_PREFIX)
        if has_id and not _has_stable_sku(product) and not options.without_sku:
            cause = "an import would rewrite its SKU" if product.upload_sku else "it has no SKU"
            return (
                f"{cause}, and under the importer's defaults a row without one publishes a placeholder. "
                "--without-sku includes it"
            )
        for link in links:
            if link_risk := _find_link_risk(link, catalog):
                return link_risk
        if not has_id and not _has_stable_sku(product):
            return "it has neither an ID nor a SKU that an import leaves unchanged"
        return None if is_safe_unescaped_key(product.upload_sku) else describe_formula_risk("SKU")


def _has_stable_sku(product: UploadProduct) -> bool:
    """Return whether an import leaves the SKU unchanged. The importer saves `S&P` as `S&amp;P`."""
    return bool(product.upload_sku) and not _UNESCAPED_HTML_PATTERN.search(product.upload_sku)


def _find_link_risk(link: PageLink, catalog: UploadCatalog) -> str | None:
    if link.key.startswith(ID_PREFIX):
        return None
    if link.key not in catalog.upload_keys_by_sku:
        return f"its link {link.key!r} is not in the catalog, and an import would make a placeholder of it"
    # The exporter writes a link to a variation without a SKU as the parent's SKU.
    has_skuless_variant = link.target_id in catalog.parents_of_skuless_variants
    if has_skuless_variant and link.key == catalog.products[link.target_id].upload_sku:
        return f"its link {link.key!r} may be a variation with no SKU, which an import would make its parent"
    return None


UPLOAD_FORMAT = WooCommerceUploadFormat()
