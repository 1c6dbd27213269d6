"""The staging rules that are specific to catalogs and to events."""

from pkgraph.data.arrow import MISSING_VALUES
from pkgraph.ingest.key_resolver import NAME_SEPARATOR
from pkgraph.ingest.source_tables import MICROSECONDS_PER_DAY
from pkgraph.ingest.staging.format_detection import ParseOptions, list_timestamp_expressions
from pkgraph.ingest.staging.redaction import REDACTED
from pkgraph.ingest.staging.staging_query import StagingQuery, build_membership_sql
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.plain import Source
from pkgraph.loaders.vocabulary import build_footer_pattern

MAX_KEY_LENGTH = 1000  # characters; Neo4j indexes keys of up to about 8,000 bytes


def copy_stock_quantities(workspace: Workspace) -> None:
    """Copy the quantities in `raw.in_stock` to `raw.stock`, unless the column's only numbers are 0 and 1."""
    is_quantity = "regexp_full_match(in_stock, '-?[0-9]+([.,]0{1,2})?')"
    is_flag = "regexp_matches(in_stock, '^[01]([.,]|$)')"
    if workspace.fetch_value(f"SELECT bool_or(NOT {is_flag}) FROM raw WHERE {is_quantity}"):
        workspace.execute(f"UPDATE raw SET stock = regexp_extract(in_stock, '-?[0-9]+') WHERE {is_quantity}")


def add_catalog_rules(workspace: Workspace, source: Source, options: ParseOptions, query: StagingQuery) -> None:
    """Add a catalog's status, sale period and check for total rows to `query`.

    Args:
        workspace: Holds the table `raw`.
        source: The catalog. It receives a message if its sale dates are ambiguous.
        options: The order of day and month.
        query: The query to extend.
    """
    expressions = query.expressions
    expressions["status_meaning"] = expressions["status"]
    expressions["status"] = "raw.status"
    query.skip_conditions["a row of totals"] = _build_footer_condition(has_titles="title" in source.columns)

    start_expressions = list_timestamp_expressions(workspace, source, "sale_starts", options)
    end_expressions = list_timestamp_expressions(workspace, source, "sale_ends", options)
    if len(start_expressions) > 1 or len(end_expressions) > 1:
        source.messages.append(
            "does not settle whether its sale dates start with the day or the month, so a sale price counts only "
            "while it runs under both readings. --date-order dmy or mdy settles it."
        )
    start_time = f"greatest({', '.join(start_expressions)})"
    end_time = f"least({', '.join(end_expressions)})"
    expressions["sale_starts"] = start_time
    # An end date with no time includes that day. The comprehension evaluates `end_time` once.
    extension = f"if(micros % {MICROSECONDS_PER_DAY} = 0, {MICROSECONDS_PER_DAY}, 0)"
    expressions["sale_ends"] = f"[micros + {extension} FOR micros IN [{end_time}]][1]"
    has_valid_dates = (
        f"(raw.sale_starts IS NULL OR {start_time} NOT NULL) AND (raw.sale_ends IS NULL OR {end_time} NOT NULL)"
    )
    expressions["sale_price"] = f"if({has_valid_dates}, {expressions['sale_price']}, NULL)"


def _build_footer_condition(has_titles: bool) -> str:
    """Return SQL for whether a catalog row has a footer's label as its id, and nothing that describes a product."""
    label = "coalesce(raw.parent_id, raw.product_id)"
    return f"""raw.category IS NULL AND CASE
        WHEN raw.title IS NULL THEN regexp_matches({label}, '{build_footer_pattern(allow_any_suffix=has_titles)}')
        ELSE raw.title = {label} AND regexp_matches({label}, '{build_footer_pattern()}') END"""


def add_event_rules(source: Source, query: StagingQuery) -> None:
    """Add the defaults and checks of an events table to `query`.

    A line's product key includes its name. A search needs no product, and a void order needs only its id.
    """
    expressions, conditions = query.expressions, query.skip_conditions
    parsed_event = expressions["event"]
    is_sold = f"coalesce({expressions['status']}, 'sold') = 'sold'"
    product_name = f"left(coalesce(raw.product_name, if(raw.product_id IS NULL, raw.title, NULL)), {MAX_KEY_LENGTH})"
    product_key = f"coalesce(coalesce(raw.product_id, '') || '{NAME_SEPARATOR}' || {product_name}, raw.product_id)"
    expressions["product_id"] = product_key
    expressions["product_name"] = "NULL::TEXT"
    expressions |= {name: f"left(raw.{name}, {MAX_KEY_LENGTH})" for name in ("title", "alternate_key")}
    expressions["event"] = f"coalesce({parsed_event}, 'purchase')"
    expressions["quantity"] = f"coalesce({expressions['quantity']}, 1)"
    if source.has_line_totals:
        expressions["price"] = f"round({expressions['price']} / nullif({expressions['quantity']}, 0), 6)"

    conditions["no session_id"] += f" OR {build_membership_sql('raw.session_id', MISSING_VALUES)}"
    conditions["no product_id"] = f"{product_key} IS NULL AND {expressions['event']} <> 'search' AND {is_sold}"
    conditions["not a purchase, a view or a search"] = f"{parsed_event} = 'ignore'"
    conditions |= {reason: f"{condition} AND {is_sold}" for reason, condition in query.parse_failures.items()}
    conditions["product_id is an e-mail address"] = f"raw.product_id = '{REDACTED}'"
    conditions["query holds an address or a phone number"] = f"{parsed_event} = 'search' AND raw.query = '{REDACTED}'"
    conditions["a search with no query"] = f"{parsed_event} = 'search' AND raw.query IS NULL"
