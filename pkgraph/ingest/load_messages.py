"""The messages of a load: what the user should know beyond its row counts."""

import re
from collections import defaultdict

from pkgraph.ingest.derived.constants import MAX_BASKET_SIZE
from pkgraph.ingest.key_resolver import NAME_SEPARATOR, format_line_key
from pkgraph.ingest.load_summary import EXAMPLE_COUNT, MAX_LISTED_INPUTS, format_examples, format_input_names
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.registry import PLATFORMS
from pkgraph.progress import format_count

MAX_LISTED_SERVICES = 12
MAX_LISTED_LANGUAGES = 12

_ANALYTICS_NAMES = " or ".join(platform.display_name for platform in PLATFORMS if platform.is_analytics)

# The description of each special case, the noun that it counts, and the query for that count.
_SESSION_STATISTICS = (
    ("Cancelled, failed or refunded, so adding no support", "order", "SELECT count(status) FROM sessions"),
    (
        "Returned in full by a credit note, so adding no support",
        "order line",
        "SELECT count(*) FROM credited_purchases WHERE net_units = 0",
    ),
    (
        f"In {_ANALYTICS_NAMES} and in an order file, so counted once",
        "order",
        "SELECT count(*) FROM duplicate_sessions",
    ),
    (
        f"Over {MAX_BASKET_SIZE} different products, so no evidence for a pair",
        "session",
        "SELECT count(DISTINCT session) FROM oversized_sessions",
    ),
    (
        "With the id of another customer's or store's session, so kept apart",
        "session",
        "SELECT count(*) FROM sessions WHERE key <> base_key(key)",
    ),
    (
        "Of a house account, such as a till's walk-in customer, so each counted as its own shopper",
        "order",
        "SELECT sum(order_count) FROM house_accounts",
    ),
    (
        "Dated in the future, so counted as undated unless most lines are",
        "line",
        "SELECT count(*) FROM lines WHERE is_future(time)",
    ),
)


def list_load_messages(workspace: Workspace, inputs: list[StagedInput]) -> list[str]:
    """Return the messages about the merged `inputs` and about all stored data. The workspace must have the sessions."""
    return [
        *_list_input_messages(inputs),
        *_describe_renames(workspace),
        *_describe_implicit_products(workspace),
        *_describe_unmatched_keys(workspace),
        *_describe_ambiguous_codes(workspace),
        *_describe_languages(workspace),
        *_describe_page_links(workspace),
        *_describe_sessions(workspace),
        *_describe_services(workspace),
    ]


def list_catalog_messages(workspace: Workspace, inputs: list[StagedInput]) -> list[str]:
    """Return those messages about the merged `inputs` that do not depend on the sessions."""
    return [*_list_input_messages(inputs), *_describe_languages(workspace), *_describe_page_links(workspace)]


def _list_input_messages(inputs: list[StagedInput]) -> list[str]:
    """Return each input's messages. Those that many inputs share, apart from their numbers, are reported once."""
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for source in (staged.source for staged in inputs):
        titles = ", ".join(" ".join(title.split()) for title in source.ignored_titles)
        for message in [*source.messages, *([f"ignored the columns {titles}."] if titles else [])]:
            groups[re.sub(r"\b\d[\d,]*( \w+)?", "#", message)][message].append(source.name)
    messages = []
    for names_by_message in groups.values():
        lines = [f"{format_input_names(names)}: {message}" for message, names in names_by_message.items()]
        if len(lines) > MAX_LISTED_INPUTS:
            other_count = sum(map(len, list(names_by_message.values())[1:]))
            lines = [f"{lines[0]} Likewise in {format_count(other_count, 'more file')}."]
        messages += lines
    return messages


def _describe_renames(workspace: Workspace) -> list[str]:
    renames = workspace.fetch_column("SELECT old_id || ' to ' || new_id FROM renamed_products ORDER BY old_id")
    if not renames:
        return []
    return [f"Renamed, with history and rules kept: {format_examples(renames[:EXAMPLE_COUNT], len(renames))}."]


def _describe_implicit_products(workspace: Workspace) -> list[str]:
    workspace.require("product_nodes")
    ((product_count, titled_count, retired_count),) = workspace.fetch_rows(
        "SELECT count(*), count(title), count(*) FILTER (retired) FROM product_nodes WHERE origin = 'behaviour'"
    )
    if not product_count:
        return []
    if not titled_count:
        return [f"There is no catalog yet, so the ids alone make {format_count(product_count, 'bare product')}."]
    message = f"In no catalog, so named and priced by their order lines: {format_count(product_count, 'product')}."
    if retired_count:
        is_catalog_complete = workspace.fetch_value("FROM catalog_coverage")
        message += (
            " They are not suggested until a catalog or an alias names them."
            if is_catalog_complete
            else f" Only in stock adjustments, so not suggested: {retired_count:,} of them."
        )
    return [message]


def _describe_unmatched_keys(workspace: Workspace) -> list[str]:
    """Describe the keys that resolve to no product. A private line name is counted, but never quoted."""
    workspace.require("line_keys", "disambiguated_keys", "product_keys")
    groups = workspace.fetch_rows(f"""
        WITH unmatched_keys AS (
            SELECT key, nullif(if(is_private, split_part(key, '{NAME_SEPARATOR}', 1), key), '') AS label, ambiguous
            FROM line_keys WHERE id IS NULL AND key NOT IN (SELECT key FROM disambiguated_keys)
            UNION SELECT key, key, ambiguous FROM product_keys WHERE id IS NULL
        )
        SELECT ambiguous, count(*), min(label, {EXAMPLE_COUNT}) FROM unmatched_keys
        GROUP BY ambiguous ORDER BY ambiguous
    """)
    messages = []
    for is_ambiguous, key_count, example_keys in groups:
        cause = "Ambiguous, as the id, SKU or name of several products" if is_ambiguous else "Not in the catalog"
        examples = f" ({_format_line_keys(example_keys, key_count)})" if example_keys else ""
        messages.append(
            f"{cause}: {format_count(key_count, 'product key')}{examples}. "
            "Their rows are stored, and count once a catalog or an alias names them."
        )
    return messages


def _describe_ambiguous_codes(workspace: Workspace) -> list[str]:
    workspace.require("disambiguated_keys")
    ((code_count, example_codes),) = workspace.fetch_rows(f"""
        SELECT count(*), min(code, {EXAMPLE_COUNT})
        FROM (SELECT DISTINCT split_part(key, '{NAME_SEPARATOR}', 1) AS code FROM disambiguated_keys)
    """)
    if not code_count:
        return []
    return [
        f"The id or SKU of several products: {format_count(code_count, 'product key')} "
        f"({format_examples(example_codes, code_count)}). "
        "A row counts only where its column, or the time of its load, shows which it means."
    ]


def _describe_languages(workspace: Workspace) -> list[str]:
    languages = workspace.fetch_column("""
        SELECT format('{} ({:,})', language, count(*)) FROM catalog
        WHERE language IS NOT NULL AND parent_id IS NULL AND NOT retired
        GROUP BY language ORDER BY count(*) DESC, language
    """)
    if len(languages) < 2:
        return []
    return [
        f"Products by language: {', '.join(languages[:MAX_LISTED_LANGUAGES])}. "
        "Each list keeps to its page's language, and omits the product's own translations."
    ]


def _describe_page_links(workspace: Workspace) -> list[str]:
    workspace.require("page_links")
    ((manual_count, unmatched_count, uploaded_count),) = workspace.fetch_rows(
        "SELECT countif(own), countif(own AND target IS NULL), countif(NOT own) FROM page_links"
    )
    if not manual_count and not uploaded_count:
        return []
    unmatched_clause = f" ({unmatched_count:,} to products that are not in the catalog)" if unmatched_count else ""
    return [
        f"On the shop's pages: {format_count(manual_count, 'link')} picked by hand{unmatched_clause}, "
        f"and {uploaded_count:,} from pkgraph."
    ]


def _describe_sessions(workspace: Workspace) -> list[str]:
    workspace.require("credited_purchases", "duplicate_sessions", "oversized_sessions", "house_accounts")
    messages = []
    for description, noun, count_sql in _SESSION_STATISTICS:
        if count := workspace.fetch_value(count_sql):
            messages.append(f"{description}: {format_count(count, noun)}.")
    return messages


def _describe_services(workspace: Workspace) -> list[str]:
    """Describe the service lines, including those that the catalog lacks."""
    workspace.require("services", "products", "line_keys", "unmatched_service_keys")
    groups = workspace.fetch_rows(f"""
        WITH service_keys AS (
            SELECT key, service, id || coalesce('{NAME_SEPARATOR}' || nullif(title, id), '') AS name
            FROM services JOIN products USING (id) LEFT JOIN line_keys USING (id) WHERE listed
            UNION ALL SELECT key, service, key FROM unmatched_service_keys
        )
        SELECT service, list_sort(list(DISTINCT name)), count(DISTINCT lines.key)
        FROM service_keys LEFT JOIN lines ON product_key = service_keys.key AND event = 'purchase'
        GROUP BY service ORDER BY service
    """)
    messages = [
        f"Service lines, kept out of lists as {service}: {_format_line_keys(names[:MAX_LISTED_SERVICES], len(names))}, "
        f"in {format_count(order_count, 'order')}."
        for service, names, order_count in groups
    ]
    if messages:
        messages.append("An [[allow]] rule in rules.toml brings service lines back.")
    return messages


def _format_line_keys(keys: list[str], total_count: int) -> str:
    return format_examples([format_line_key(key) for key in keys], total_count)
