"""Deciding which plain table a header belongs to."""

from pkgraph.loaders.plain import ALIASES, EVENTS, LINKS, PRODUCTS, TABLE_SCHEMAS, TableSchema
from pkgraph.loaders.recognition import advice
from pkgraph.loaders.recognition.basket_columns import find_basket_columns
from pkgraph.loaders.recognition.header import Header

MIN_CATALOG_ROW_COUNT = 3  # for distinct values to be evidence of a catalog

_EVENT_ONLY_COLUMNS = ("session_id", "event", "query", "customer_id", "user_id")
_CATALOG_ROLES = (*(name for name in PRODUCTS.optional_columns if name != "status"), "barcode")
# Customers, categories and suppliers also have an id, a name, a description and a status.
_PRODUCT_ONLY_ROLES = {"price", "cost", "in_stock", "sku", "barcode", "brand", "category"}


def infer_table(header: Header) -> TableSchema | None:
    """Return the plain table that `header` belongs to, or None if there is too little evidence for any.

    Raises:
        InputError: The file can be read both as a catalog and as order lines.
    """
    if header.profile:
        return next(table for table in TABLE_SCHEMAS if table.name == header.profile.table)
    link_column_count = sum(map(header.is_declared, LINKS.required_columns))
    if link_column_count > 1 or (link_column_count and _find_best(header, LINKS, "target_id") is not None):
        return LINKS
    if any(map(header.is_declared, _EVENT_ONLY_COLUMNS)) or _has_orders(header) or find_basket_columns(header):
        return EVENTS
    declared_roles = set(filter(header.is_declared, _CATALOG_ROLES))
    if header.is_declared("alias") and declared_roles <= {"sku"}:
        return ALIASES
    found_roles = {role for role in _CATALOG_ROLES if header.find_candidates(PRODUCTS, role)}
    if not header.is_declared("in_stock") and _has_sales_without_orders(header, declared_roles, found_roles):
        return EVENTS
    if _is_catalog(header, declared_roles, found_roles):
        return PRODUCTS
    return LINKS if link_column_count else None


def _find_best(header: Header, table: TableSchema, role: str) -> int | None:
    """Return the index of the best candidate for `role` that `--map` does not assign to another role."""
    other_indices = {index for name, indices in header.mapped.items() if name != role for index in indices}
    return next((index for index in header.find_candidates(table, role) if index not in other_indices), None)


def _has_orders(header: Header) -> bool:
    """Return whether a column identifies orders. "Order" may be a sort position, and "Order code" a product's."""
    order_index = _find_best(header, EVENTS, "session_id")
    if order_index is None:
        return any(match.tier == 0 for match in header.find_candidates(EVENTS, "customer_id").values())
    is_generic = header.find_candidates(EVENTS, "session_id")[order_index].is_generic
    has_date = any(not match.is_generic for match in header.find_candidates(EVENTS, "timestamp").values())
    if has_date or header.find_candidates(EVENTS, "customer_id"):
        return True
    product_index = _find_best(header, EVENTS, "product_id")
    key_index = _find_best(header, EVENTS, "title") if product_index is None else product_index
    if key_index is None or header.sample.has_repeats(key_index):
        return True
    has_catalog_columns = any(
        index != key_index for role in _CATALOG_ROLES for index in header.find_candidates(PRODUCTS, role)
    )
    if is_generic or not has_catalog_columns:
        return not has_catalog_columns
    order_ids = header.sample.get_values(order_index)
    if len(order_ids) < MIN_CATALOG_ROW_COUNT or header.sample.has_repeats(order_index):
        return bool(order_ids) or not header.sample.get_values(key_index)
    catalog_role = "product_id" if product_index is None else "sku"
    raise advice.build_ambiguous_table_error(header, order_index, catalog_role)


def _has_sales_without_orders(header: Header, declared_roles: set[str], found_roles: set[str]) -> bool:
    """Return whether the rows may be order lines that lack an order id. As a catalog, they would set the stock."""
    if header.is_declared("product_id") and declared_roles - {"price"}:
        return False
    quantity_indices = header.find_candidates(EVENTS, "quantity")
    has_date = any(not match.is_generic for match in header.find_candidates(EVENTS, "timestamp").values())
    key_index = _find_best(header, EVENTS, "product_id")
    if has_date and (quantity_indices or (key_index is not None and header.sample.has_repeats(key_index))):
        return True
    has_stock_title = bool(header.find_candidates(PRODUCTS, "in_stock").keys() - quantity_indices.keys())
    has_catalog_columns = has_stock_title or any(
        index != key_index
        for role in found_roles - {"price", "in_stock"}
        for index in header.find_candidates(PRODUCTS, role)
    )
    return bool(quantity_indices or header.is_declared("timestamp")) and not has_catalog_columns


def _is_catalog(header: Header, declared_roles: set[str], found_roles: set[str]) -> bool:
    has_status = bool(header.find_candidates(PRODUCTS, "status"))
    if header.is_declared("product_id"):
        return bool(found_roles) or has_status or sum(map(bool, header.titles)) == 1
    if header.find_candidates(EVENTS, "customer_id") and "price" not in found_roles:
        return False
    key_index = _find_best(header, PRODUCTS, "product_id")
    if key_index is None:
        return bool(declared_roles or found_roles & _PRODUCT_ONLY_ROLES)
    other_roles = {role for role in found_roles if header.find_candidates(PRODUCTS, role).keys() - {key_index}}
    if key_index in header.find_candidates(EVENTS, "product_id"):  # the title mentions a product
        return bool(other_roles - {"sku", "barcode"}) or has_status
    return bool(other_roles & _PRODUCT_ONLY_ROLES) and bool(other_roles - {"sku", "barcode"})
