"""Values that Magento's readers and upload format share."""

EMPTY_VALUE = "__EMPTY__VALUE__"  # a cell that is explicitly empty
# The slot of each link type. Magento's "related" products are complements, not substitutes.
SLOTS_BY_LINK_TYPE = {"related": "page_complements", "crosssell": "page_cart", "upsell": "page_substitutes"}
LINK_SKU_COLUMNS = tuple(f"{link_type}_skus" for link_type in SLOTS_BY_LINK_TYPE)
