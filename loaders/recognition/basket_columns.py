"""Finding the columns of a file that has one order on each row, with all of its products."""

import re

from pkgraph.loaders.formats.basket_lines import ITEM_SEPARATOR, is_basket_list
from pkgraph.loaders.plain import EVENTS
from pkgraph.loaders.recognition.header import Header
from pkgraph.loaders.shapes.baskets import find_separator, split_basket

# "2 x Mug", "Mug (x2)" and "SKU: 1, Qty: 2" are not plain lists of products.
_ANNOTATED_ITEM_PATTERN = re.compile(r"^\d+ ?[x\u00d7] |[ (][x\u00d7] ?\d+\)?$|[:={]")


def find_basket_columns(header: Header) -> list[int]:
    """Return the index of a column of product lists, or those of numbered product columns, or an empty list."""
    if "basket" in header.assigned or header.is_declared("product_id"):
        return header.assigned.get("basket", [])
    product_matches = header.find_candidates(EVENTS, "product_id")
    numbered_indices = sorted(index for index in product_matches if re.search(r"\d$", header.titles[index]))
    if len(numbered_indices) > 1 and len(numbered_indices) == len(product_matches):
        return numbered_indices
    has_order_id = bool(header.find_candidates(EVENTS, "session_id"))
    for index in list(product_matches)[:1] or header.find_candidates(EVENTS, "basket"):
        cells = header.sample.get_values(index)
        if (separator := find_separator(cells)) == ITEM_SEPARATOR:
            return [index]
        baskets = [split_basket(cell, separator) for cell in cells]
        if any(_ANNOTATED_ITEM_PATTERN.search(item) for basket in baskets for item in basket):
            continue
        # Under a singular title such as "Product", a comma is usually part of a name.
        is_list = has_order_id and is_basket_list(baskets) if product_matches else any(basket[1:] for basket in baskets)
        if is_list:
            return [index]
    return []
