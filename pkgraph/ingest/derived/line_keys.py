"""Resolve the product keys of lines. An ambiguous key is resolved only by evidence, never by precedence."""

from collections import defaultdict
from typing import NamedTuple

from pkgraph.ingest.base_workspace import KEY_RESOLVER_INPUTS, BaseWorkspace
from pkgraph.ingest.derived.definition import register_table
from pkgraph.ingest.key_resolver import NAME_SEPARATOR, KeyResolver
from pkgraph.ingest.source_tables import EXPORTS_PER_LOAD

MAX_OTHER_KIND_SHARE = 0.02  # a load's keys are all ids, or all SKUs, if at most this share is of the other kind


class SkuAssignment(NamedTuple):
    """Record the load that gave a product a SKU, and whether the catalog row with that SKU is not retired."""

    load: int
    is_active: bool


@register_table("line_key_matches", inputs=KEY_RESOLVER_INPUTS)
def build_line_key_matches(workspace: BaseWorkspace) -> None:
    """Create `line_key_matches (key, id, ambiguous, implicit_id)`: each line key, with its product if it has just one.

    The titles of its lines decide for a key that does not match exactly one product, and then their alternate keys for
    one that matches none. If it has a title and still matches none, `implicit_id` is its id with no catalog.
    """
    key_rows = workspace.fetch_rows("""
        SELECT product_key, list(DISTINCT title) FILTER (title IS NOT NULL),
            list(DISTINCT alternate_key) FILTER (alternate_key IS NOT NULL)
        FROM (SELECT DISTINCT product_key, title, alternate_key FROM lines WHERE product_key <> '') GROUP BY product_key
    """)
    implicit_resolver = KeyResolver([], dict(workspace.fetch_rows("FROM aliases")))
    rows = []
    for key, titles, alternate_keys in key_rows:
        candidates = _find_candidates(workspace.key_resolver, key, titles or [])
        candidates = candidates or _match_alternate_keys(workspace.key_resolver, alternate_keys or [])
        implicit_id = implicit_resolver.resolve_key(key) if titles and not candidates else None
        rows.append((key, min(candidates) if len(candidates) == 1 else None, len(candidates) > 1, implicit_id))
    workspace.create_table("line_key_matches", "key TEXT, id TEXT, ambiguous BOOLEAN, implicit_id TEXT", rows)


def _find_candidates(resolver: KeyResolver, key: str, titles: list[str]) -> set[str]:
    """Return the products that `key` may refer to, or the only one that it refers to under any of `titles`."""
    candidates = resolver.find_line_candidates(key)
    if len(candidates) == 1 or NAME_SEPARATOR in key:
        return candidates
    title_matches = {match for title in titles for match in resolver.find_line_candidates(key + NAME_SEPARATOR + title)}
    return title_matches if len(title_matches) == 1 else candidates


def _match_alternate_keys(resolver: KeyResolver, alternate_keys: list[str]) -> set[str]:
    """Return the product that `alternate_keys` match, or an empty set unless there is exactly one."""
    matches = {match for key in alternate_keys for match in resolver.find_line_candidates(key)}
    return matches if len(matches) == 1 else set()


@register_table("disambiguated_keys", inputs=(*KEY_RESOLVER_INPUTS, "exports", "line_key_matches"))
def build_disambiguated_keys(workspace: BaseWorkspace) -> None:
    """Create `disambiguated_keys (key, load, id, after_time)`: the product of an ambiguous key in one load's lines.

    Where `after_time` is set, the row applies only to later lines.
    """
    ambiguous_keys = workspace.fetch_column("SELECT key FROM line_key_matches WHERE ambiguous")
    rows = _disambiguate_keys(workspace, ambiguous_keys) if ambiguous_keys else []
    workspace.create_table("disambiguated_keys", "key TEXT, load BIGINT, id TEXT, after_time BIGINT", rows)


def _disambiguate_keys(workspace: BaseWorkspace, ambiguous_keys: list[str]) -> list[tuple[str, int, str, int | None]]:
    resolver = workspace.key_resolver
    candidates_by_key = {key: resolver.find_line_candidates(key) for key in ambiguous_keys}
    keys_by_load = workspace.fetch_rows("SELECT load, list(DISTINCT product_key) FROM lines GROUP BY load ORDER BY 1")
    latest_times = dict(
        workspace.fetch_rows("SELECT load, max(time) FILTER (NOT is_future(time)) FROM lines GROUP BY load")
    )
    declared_kinds = _fetch_declared_key_kinds(workspace)
    assignments_by_sku = _fetch_sku_assignments(workspace)

    rows = []
    for load, load_keys in keys_by_load:
        ambiguous_load_keys = [key for key in load_keys if key in candidates_by_key]
        if not ambiguous_load_keys:
            continue
        key_kind = declared_kinds.get(load) or _infer_key_kind(resolver, load_keys)
        for key in ambiguous_load_keys:
            code = key.partition(NAME_SEPARATOR)[0]
            candidates = _filter_by_key_kind(resolver, candidates_by_key[key], code, key_kind)
            after_time = None
            if len(candidates) > 1:
                candidates, after_time = _filter_by_sku_history(
                    candidates, assignments_by_sku[code], load, latest_times
                )
            if len(candidates) == 1:
                rows.append((key, load, min(candidates), after_time))
    return rows


def _fetch_declared_key_kinds(workspace: BaseWorkspace) -> dict[int, str]:
    """Return the key kind of each load whose exports all declare the same one."""
    rows = workspace.fetch_rows(f"""
        SELECT id // {EXPORTS_PER_LOAD} AS load, min(key_kind) FROM exports GROUP BY load
        HAVING count(key_kind) = count(*) AND min(key_kind) = max(key_kind)
    """)
    return dict(rows)


def _fetch_sku_assignments(workspace: BaseWorkspace) -> dict[str, dict[str, SkuAssignment]]:
    """Return the latest assignment for each SKU and product id."""
    assignments: dict[str, dict[str, SkuAssignment]] = defaultdict(dict)
    for sku, catalog_id, load, is_active in workspace.fetch_rows(
        "SELECT sku, product_id, coalesce(sku_load, load), NOT retired FROM catalog WHERE sku NOT NULL ORDER BY 3, 4"
    ):
        assignments[sku][workspace.key_resolver.resolve_key(catalog_id) or catalog_id] = SkuAssignment(load, is_active)
    return assignments


def _infer_key_kind(resolver: KeyResolver, keys: list[str]) -> str | None:
    """Return "id" or "sku" if the keys that can only be one of the two agree."""
    codes = {key.partition(NAME_SEPARATOR)[0] for key in keys}
    ids = {code for code in codes if resolver.find_by_kind(code, "id")}
    skus = {code for code in codes if resolver.find_by_kind(code, "sku")}
    counts = {"id": len(ids - skus), "sku": len(skus - ids)}
    min_count = (1 - MAX_OTHER_KIND_SHARE) * sum(counts.values())
    return next((kind for kind, count in counts.items() if count and count >= min_count), None)


def _filter_by_key_kind(resolver: KeyResolver, candidates: set[str], code: str, key_kind: str | None) -> set[str]:
    """Return the candidates that match `key_kind`, if `code` is one product's id and another's SKU."""
    id_matches = resolver.find_by_kind(code, "id")
    if id_matches <= resolver.find_by_kind(code, "sku"):
        return candidates
    if key_kind == "id":
        return candidates & id_matches
    if key_kind == "sku":
        return candidates - id_matches
    return set()


def _filter_by_sku_history(
    candidates: set[str], assignments: dict[str, SkuAssignment], load: int, latest_times: dict[int, int | None]
) -> tuple[set[str], int | None]:
    """Return the candidates for a reused SKU in the lines of `load`, and the time after which they apply."""
    assignments = {product: assignments[product] for product in candidates if product in assignments}
    reuse_load = max((assignment.load for assignment in assignments.values()), default=0)
    newest_products = {product for product, assignment in assignments.items() if assignment.load == reuse_load}
    active_products = {product for product, assignment in assignments.items() if assignment.is_active}
    # A line that was loaded before the newest product got the SKU is not that product's.
    if load < reuse_load:
        return candidates - newest_products, None
    # A line that was loaded afterwards is, if the other products are retired and it is later than all earlier lines.
    if load > reuse_load and newest_products == active_products:
        earlier_times = [time for line_load, time in latest_times.items() if time and line_load <= reuse_load]
        return newest_products, max(earlier_times, default=None)
    return candidates, None
