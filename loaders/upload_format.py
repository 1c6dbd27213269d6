"""The interface between the upload planner and a platform's product importer.

A slot is one list of links on a product's page, named by its catalog column, such as `page_complements`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

UploadRow = dict[str, str]  # cells by column title
SlotKeys = dict[str, list[str]]  # the link keys of each slot


@dataclass(frozen=True)
class UploadOptions:
    """The options of one upload.

    Attributes:
        top: The length of each list. None selects the platform's default.
        assume_no_picks: Accept a catalog export that has no link columns.
        without_sku: Include the products that the importer is safe for only when they have a SKU.
    """

    top: int | None = None
    assume_no_picks: bool = False
    without_sku: bool = False


@dataclass(frozen=True, slots=True)
class UploadProduct:
    """The catalog values of one product that an upload depends on.

    The `upload_*` attributes are cells of the platform's export, which an upload row repeats verbatim.

    Attributes:
        is_absent: Whether a later export of the platform lacked the product.
        export_columns: The catalog columns of the platform's latest export that contained the product.
        export_load: The number of the load of that export.
    """

    id: str
    title: str | None
    status_meaning: str | None
    published: str | None
    price: float | None
    stock: float | None
    platform: str | None
    is_absent: bool
    is_retired: bool
    page_substitutes: str | None
    upload_key: str
    upload_sku: str
    upload_title: str
    upload_status: str
    upload_display: str
    export_columns: list[str]
    export_load: int


@dataclass(frozen=True, slots=True)
class PageLink:
    """One link on a product's page.

    Attributes:
        key: The target's reference, in the platform's notation.
        target_id: The target's product id, or `key` if the target is not in the catalog.
        is_manual: Whether the shop added the link itself.
    """

    key: str
    target_id: str
    is_manual: bool


@dataclass(frozen=True)
class UploadCatalog:
    """Lookup tables over the catalog.

    Attributes:
        products: All products by id, in id order.
        upload_keys_by_sku: The `upload_key` for each SKU that is unique on the platform.
        parents_of_skuless_variants: The ids of the products that have a variant without a SKU.
    """

    products: Mapping[str, UploadProduct]
    upload_keys_by_sku: Mapping[str, str]
    parents_of_skuless_variants: frozenset[str]

    def get_title(self, product_id: str) -> str:
        """Return the product's title, or `product_id` if the product is unknown or has no title."""
        product = self.products.get(product_id)
        return product.title if product and product.title else product_id


class UploadFormat(ABC):
    """The CSV format of a platform's product importer, and the importer's constraints.

    A row has only the columns that identify a product and the columns that change.

    Attributes:
        slot_labels: The platform's label for each slot that it supports.
        import_instructions: The steps that the user follows to import the file.
        required_columns: The catalog columns that the latest export must have provided, with their export titles.
        verbatim_columns: The upload columns that the importer matches exactly, so formulas are not escaped in them.
        default_link_counts: The number of links per slot, where the platform shows fewer than `DEFAULT_TOP`.
        max_link_count: The maximum number of links per slot.
        max_file_bytes: The size after which the upload continues in another file.
        clear_slot_value: For an importer that only adds links, the cell that clears a slot and possibly all others.
    """

    slot_labels: Mapping[str, str]
    import_instructions: str
    required_columns: Mapping[str, str] = {}
    verbatim_columns: Sequence[str] = ()
    default_link_counts: Mapping[str, int] = {}
    max_link_count: int | None = None
    max_file_bytes: int | None = None
    clear_slot_value: str | None = None

    @abstractmethod
    def build_row(self, product: UploadProduct, slot_keys: SlotKeys) -> UploadRow:
        """Return the row that sets the links of `product` to `slot_keys`."""

    def get_link_key(self, target: UploadProduct) -> str | None:
        """Return the reference to `target` in a link cell, or None if no reference is safe."""
        return target.id

    def normalize_link_key(self, key: str, catalog: UploadCatalog) -> str:
        """Return the form in which an exported link `key` is written back to the importer."""
        return key

    def find_import_risk(
        self, product: UploadProduct, links: Sequence[PageLink], catalog: UploadCatalog, options: UploadOptions
    ) -> str | None:
        """Return the reason why importing a row for `product` could change more than its links, or None.

        Args:
            product: The source product.
            links: Its exported links in the slots that the upload changes.
            catalog: The lookup tables.
            options: The options of the upload.
        """
        return None

    def find_display_restriction(self, target: UploadProduct, slot: str) -> str | None:
        """Return the reason why the storefront would not display `target` in `slot`, or None."""
        return None


def describe_formula_risk(field_name: str) -> str:
    """Return the reason for excluding a product whose `field_name` cannot be escaped."""
    return f"its {field_name} would run as a formula in a spreadsheet, and marking it would change it in the shop"
