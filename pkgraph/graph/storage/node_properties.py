"""The properties of the Product and Variant nodes, with their SQL types. Changing them changes the graph's format."""

from pkgraph.ingest.derived.constants import ATTRIBUTE_COLUMNS
from pkgraph.loaders.columns import CATALOG_SQL_TYPES

# Every catalog column is a property. `product_id` is stored as `id`.
CATALOG_PROPERTIES = {name: sql_type for name, sql_type in CATALOG_SQL_TYPES.items() if name != "product_id"}

VARIANT_PROPERTIES = {"id": "TEXT", **CATALOG_PROPERTIES, "available": "BOOLEAN", "regular_price": "DOUBLE"}
PRODUCT_PROPERTIES = {
    **VARIANT_PROPERTIES,
    "sold_out": "BOOLEAN",
    "same_as": "TEXT",
    "origin": "TEXT",
    "inherited": "TEXT[]",
    **ATTRIBUTE_COLUMNS,
}
