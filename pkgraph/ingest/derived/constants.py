"""Define the thresholds and SQL fragments of the derived tables. A SQL file reads one as `${NAME}`."""

from collections.abc import Iterable

from pkgraph.ingest import key_resolver, source_tables
from pkgraph.loaders import columns, plain
from pkgraph.loaders.registry import ANALYTICS_PLATFORM_NAMES
from pkgraph.loaders.vocabulary import build_promotional_category_pattern
from pkgraph.relations import RELATIONS


def _format_values(rows: Iterable[tuple[str, ...]]) -> str:
    """Format rows of identifiers as the body of a VALUES clause."""
    return ", ".join(map(repr, rows))


NAME_SEPARATOR = key_resolver.NAME_SEPARATOR
MICROSECONDS_PER_DAY = source_tables.MICROSECONDS_PER_DAY
SHOP_ORIGIN = plain.SHOP_ORIGIN

# Products
INHERITED_COLUMNS = columns.VARIANT_AGGREGATE_COLUMNS
INHERITED_VALUES_SQL = ", ".join(
    f"coalesce(product_rows.{name}, variant_totals.{name}) AS {name}" for name in INHERITED_COLUMNS
)
INHERITED_NAMES_SQL = ", ".join(
    f"if(product_rows.{name} IS NULL AND variant_totals.{name} IS NOT NULL, '{name}', NULL)"
    for name in INHERITED_COLUMNS
)
VARIANT_COPY_COLUMNS_SQL = repr(list(columns.VARIANT_COPY_COLUMNS))
# A catalog `node` with no title, such as a stock file's, takes its missing values from the `details` of its lines.
LINE_DETAILS_SQL = """
    coalesce(node.title, details.title) AS title,
    coalesce(node.price, if(node.title IS NULL, details.price, NULL)) AS price,
    nullif(list_concat(
        node.inherited,
        if(node.title IS NULL AND details.title IS NOT NULL, ['title'], []),
        if(node.title IS NULL AND node.price IS NULL AND details.price IS NOT NULL, ['price'], [])
    ), []) AS inherited
"""
PRICE_SAMPLE_SIZE = 100  # the number of latest sales whose median is the price of a product with no catalog price
MAX_FREE_SHARE = 0.25  # of the products that have a price
PROMOTIONAL_CATEGORY_PATTERN = build_promotional_category_pattern()
MAX_PAGE_WORDS = 200  # the description length in the PKG paper
RECENT_DAYS = 28  # the window of `recent_units`, which ends at the latest order
ATTRIBUTE_COLUMNS = {
    "service": "TEXT",
    "orders": "BIGINT",
    "recent_units": "DOUBLE",
    "sizes": "TEXT[]",
    "sold_out_sizes": "TEXT[]",
    "on_page": "TEXT[]",
    "picked_complements": "TEXT[]",
    "picked_substitutes": "TEXT[]",
}

# Links
PRODUCT_SOURCE_RELATIONS = [name for name, relation in RELATIONS.items() if relation.source == "product"]
PRODUCT_TARGET_RELATIONS = [name for name, relation in RELATIONS.items() if relation.target == "product"]
RELATION_TYPES_SQL = _format_values((name, relation.source, relation.target) for name, relation in RELATIONS.items())
SLOT_RELATIONS_SQL = _format_values(columns.PAGE_LINK_RELATIONS.items())
COMPLEMENT_SLOTS = [slot for slot, relation in columns.PAGE_LINK_RELATIONS.items() if relation == "complement"]

# Sessions
MAX_BASKET_SIZE = 200  # distinct products; a larger session is a crawler or a wholesale order
QUANTITY_DECIMALS = 6  # sums are rounded, so that credits of 0.1 and 0.2 cancel a quantity of 0.3
PRICE_DECIMALS = 6
MIN_PUBLIC_SHOPPERS = 2  # free text that fewer shoppers share may identify a person
IS_ANALYTICS_SESSION_SQL = "(" + " OR ".join(f"key LIKE '{name}:%'" for name in ANALYTICS_PLATFORM_NAMES) + ")"

# A house account has this many orders and distinct baskets, and meets one of the three criteria below.
MIN_HOUSE_ORDERS = 20
MIN_HOUSE_BASKETS = 5
# Criterion 1: its share of the shop's orders.
MAJORITY_SHARE = 0.5
# Criterion 2: its share of the shop's orders, and a multiple of the median customer's order count.
OUTLIER_SHARE = 0.05
OUTLIER_FACTOR = 10
# Criterion 3: its mean order count on the days on which it orders.
MIN_DAILY_ORDERS = 5
MIN_ACTIVE_DAYS = 3
# Under criteria 2 and 3, a customer with one product in a larger share of their orders is an individual.
MAX_REPEAT_SHARE = 0.8

# Searches
MAX_QUERY_LENGTH = 200  # characters
MAX_SEARCH_NODES = 10_000
MAX_OUTCOMES_PER_QUERY = 5
MIN_OUTCOME_LIFT = 1.01  # keeps the log lift positive
ATTRIBUTION_WINDOW_MICROSECONDS = MICROSECONDS_PER_DAY

# Edges
MIN_LIFT = 2
MAX_TRIPLES = 1_000  # the number of complement pairs that get a third product
MAX_PAIRS_PER_CATEGORY = 10
COUNTED_EDGE_COLUMNS_SQL = """
    source, target, coalesce(support, 0) AS support, sessions, round(lift, 3) AS lift,
    round(confidence, 4) AS confidence, records AS supplied, weight, origin
"""
