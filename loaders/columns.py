"""The columns of the four plain tables.

A `Column` added to `CATALOG_COLUMNS` is read from plain files, merged, undone with its load, and stored as a node
property. No other file lists the catalog's columns.
"""

from pkgraph.loaders.column_spec import CellType, ChangeScope, Column, Inheritance, Origin

# The links on a product's page, each a JSON list in the platform's spelling, and the relation that they show.
PAGE_LINK_RELATIONS = {"page_complements": "complement", "page_cart": "complement", "page_substitutes": "substitute"}
SALE_COLUMNS = ("sale_price", "sale_starts", "sale_ends")  # during a sale, `sale_price` is the price
# Cells of a platform's export that an upload must repeat.
UPLOAD_COLUMNS = ("upload_key", "upload_sku", "upload_title", "upload_status", "upload_display")


_PRODUCT_ID = Column("product_id", origin=Origin.REQUIRED, is_key=True)
_TIMESTAMP = Column("timestamp", CellType.TIMESTAMP)

CATALOG_COLUMNS = (
    _PRODUCT_ID,
    Column(
        "title",
        is_prose=True,
        history_column="former",
        inheritance=Inheritance.FIRST_VARIANT,
    ),
    Column("description", is_prose=True, inheritance=Inheritance.FIRST_VARIANT),
    Column(
        "brand",
        is_prose=True,
        history_column="former_brands",
        filter_label="brand",
        inheritance=Inheritance.FIRST_VARIANT,
    ),
    Column(
        "category",
        CellType.CATEGORY,
        history_column="former_categories",
        filter_label="category",
        inheritance=Inheritance.FIRST_VARIANT,
    ),
    Column(
        "price",  # the regular price
        CellType.NUMBER,
        implied_columns=SALE_COLUMNS,  # a new price ends a stored sale
        is_volatile=True,
        inheritance=Inheritance.AGGREGATE,
        change_scope=ChangeScope.ATTRIBUTES,
    ),
    Column("cost", CellType.NUMBER, inheritance=Inheritance.AGGREGATE, change_scope=ChangeScope.ATTRIBUTES),
    Column(
        "in_stock",
        CellType.STOCK_FLAG,
        vocabulary_kind="in_stock",
        is_volatile=True,
        change_scope=ChangeScope.AVAILABILITY,
    ),
    Column(
        "status",
        CellType.STATUS,
        vocabulary_kind="product_status",
        implied_columns=("status_meaning",),
        is_volatile=True,
        filter_label="status",
        change_scope=ChangeScope.AVAILABILITY,
    ),
    Column("status_meaning", origin=Origin.COMPUTED, is_volatile=True, change_scope=ChangeScope.AVAILABILITY),
    Column("parent_id", is_key=True),
    Column("sku", history_column="former"),
    Column("options", is_prose=True, change_scope=ChangeScope.ATTRIBUTES),
    Column("url", inheritance=Inheritance.FIRST_VARIANT, change_scope=ChangeScope.ATTRIBUTES),
    Column("image_url", inheritance=Inheritance.FIRST_VARIANT, change_scope=ChangeScope.ATTRIBUTES),
    Column("tags", CellType.TAG_LIST, filter_label="tag", inheritance=Inheritance.FIRST_VARIANT),
    Column("language", inheritance=Inheritance.FIRST_VARIANT),
    Column("translation_group"),  # equal for one product's rows in several languages
    Column(
        "stock",
        CellType.NUMBER,
        Origin.PLATFORM,
        is_strict=False,  # it comes from the same cell as `in_stock`, which may be a word
        is_volatile=True,
        inheritance=Inheritance.AGGREGATE,
        change_scope=ChangeScope.AVAILABILITY,
    ),
    # The cells of the `--keep-column` columns, as a JSON object. In an input, null stands for a blank cell.
    Column(
        "kept_columns",
        origin=Origin.PLATFORM,
        inheritance=Inheritance.FIRST_VARIANT,
        change_scope=ChangeScope.ATTRIBUTES,
    ),
    Column("backorder", origin=Origin.PLATFORM, change_scope=ChangeScope.AVAILABILITY),
    Column("barcode", origin=Origin.PLATFORM),
    Column("other_barcodes", CellType.CODE_LIST, Origin.PLATFORM),
    Column("option_skus", CellType.CODE_LIST, Origin.PLATFORM),
    Column("gift_card", origin=Origin.PLATFORM),
    Column(
        "published",
        origin=Origin.PLATFORM,
        is_volatile=True,
        filter_label="published",
        change_scope=ChangeScope.AVAILABILITY,
    ),
    Column(
        "sale_price",
        CellType.NUMBER,
        Origin.PLATFORM,
        implied_columns=SALE_COLUMNS,
        is_volatile=True,
        change_scope=ChangeScope.ATTRIBUTES,
    ),
    Column("sale_starts", CellType.TIMESTAMP, Origin.PLATFORM, is_volatile=True, change_scope=ChangeScope.ATTRIBUTES),
    Column("sale_ends", CellType.TIMESTAMP, Origin.PLATFORM, is_volatile=True, change_scope=ChangeScope.ATTRIBUTES),
    *(Column(name, origin=Origin.PLATFORM) for name in PAGE_LINK_RELATIONS),
    *(Column(name, origin=Origin.PLATFORM, change_scope=ChangeScope.AVAILABILITY) for name in UPLOAD_COLUMNS),
    # The platform whose export last had the row. It matters to counts only through the resolved page links.
    Column("platform", origin=Origin.COMPUTED, change_scope=ChangeScope.AVAILABILITY),
    # Whether a later export of that platform lacked the row.
    Column("absent", CellType.BOOLEAN, Origin.COMPUTED, change_scope=ChangeScope.AVAILABILITY),
    Column("former", CellType.CODE_LIST, Origin.COMPUTED),  # earlier ids, SKUs and titles
    Column("former_brands", CellType.CODE_LIST, Origin.COMPUTED),
    Column("former_categories", CellType.CODE_LIST, Origin.COMPUTED),
    Column("sku_load", CellType.INTEGER, Origin.COMPUTED),  # the number of the load that last changed the SKU
    Column("load", CellType.INTEGER, Origin.COMPUTED),  # the number of the load that added the row
    Column("retired", CellType.BOOLEAN, Origin.COMPUTED),
)

EVENT_COLUMNS = (
    Column("session_id", origin=Origin.REQUIRED, is_key=True),
    _PRODUCT_ID,
    Column("event", CellType.EVENT, vocabulary_kind="event"),
    _TIMESTAMP,
    Column("query"),
    Column("customer_id"),
    Column("quantity", CellType.NUMBER),
    Column("status", CellType.STATUS, vocabulary_kind="order_status"),
    Column("promotion"),
    Column("price", CellType.NUMBER, is_strict=False),  # the unit price paid
    Column("title"),  # unlike `product_name`, it is not part of the line's key
    Column("product_name", origin=Origin.PLATFORM),
    Column("alternate_key", origin=Origin.PLATFORM),  # a SKU or a barcode, for a `product_id` that matches nothing
    Column("order_id", origin=Origin.PLATFORM),  # a second id of the order
    Column("visitor_id", origin=Origin.PLATFORM),  # a second id of the customer
    Column("order_fulfillment", origin=Origin.PLATFORM),
    Column("line_fulfillment", origin=Origin.PLATFORM),
)

LINK_COLUMNS = (
    Column("source_id", origin=Origin.REQUIRED, is_key=True),
    Column("relation", CellType.RELATION, Origin.REQUIRED),
    Column("target_id", origin=Origin.REQUIRED, is_key=True),
    Column("weight", CellType.NUMBER),
    _TIMESTAMP,
    Column("origin"),
)

ALIAS_COLUMNS = (Column("alias", origin=Origin.REQUIRED, is_key=True), _PRODUCT_ID)

COLUMNS_BY_TABLE = {
    "products": CATALOG_COLUMNS,
    "events": EVENT_COLUMNS,
    "links": LINK_COLUMNS,
    "aliases": ALIAS_COLUMNS,
}

CATALOG_SQL_TYPES = {column.name: column.sql_type for column in CATALOG_COLUMNS}
VARIANT_AGGREGATE_COLUMNS = tuple(
    column.name for column in CATALOG_COLUMNS if column.inheritance is Inheritance.AGGREGATE
)
VARIANT_COPY_COLUMNS = tuple(
    column.name for column in CATALOG_COLUMNS if column.inheritance is Inheritance.FIRST_VARIANT
)

_CONSTRAINTS = {"product_id": " PRIMARY KEY", "retired": " DEFAULT false"}
CATALOG_TABLE_COLUMNS_SQL = ", ".join(
    f"{name} {sql_type}{_CONSTRAINTS.get(name, '')}" for name, sql_type in CATALOG_SQL_TYPES.items()
)
