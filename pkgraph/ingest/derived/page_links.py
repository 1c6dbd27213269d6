"""Resolve the links on the shop's product pages, and tell the shop's own picks from uploaded links.

A link that a pkgraph upload added is not a pick. Counting it as one would train pkgraph on its own output.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pkgraph.ingest.base_workspace import KEY_RESOLVER_INPUTS, BaseWorkspace
from pkgraph.ingest.derived.definition import register_table
from pkgraph.ingest.key_resolver import KeyResolver
from pkgraph.loaders.columns import PAGE_LINK_RELATIONS
from pkgraph.loaders.registry import get_platform

MAX_VERSIONS_PER_SLOT = 12
MIN_CONCLUSIVE_LINKS = 3  # fewer added links may equal the shop's own picks by chance
# For each product, the newest catalog export of its platform that listed it.
LATEST_EXPORTS_SQL = (
    "(FROM catalog_sources SEMI JOIN (SELECT product_id, platform AS kind FROM catalog) USING (product_id, kind))"
)

PageSlot = tuple[str, str]  # a product id and a key of PAGE_LINK_RELATIONS
VersionKey = tuple[str, str, int]  # a page slot and a version number


class SlotVersion(NamedTuple):
    """Hold a slot's links after an upload or its undo.

    Attributes:
        number: Even for an upload. The preceding odd number is the page as exported, which the undo restores.
        slot: A key of PAGE_LINK_RELATIONS.
        links: The ids of the linked products, in page order.
        uploaded_links: The subset of `links` that pkgraph added.
    """

    number: int
    slot: str
    links: list[str]
    uploaded_links: list[str]

    @property
    def is_upload(self) -> bool:
        """Return whether this version is an upload, and not the page as exported."""
        return self.number % 2 == 0


class _UploadMatch(NamedTuple):
    version_key: VersionKey
    added_count: int
    visible_count: int  # the added links that the exported page has


@register_table("page_links", inputs=(*KEY_RESOLVER_INPUTS, "catalog_sources", "upload_history"))
def build_page_links(workspace: BaseWorkspace) -> None:
    """Create `page_links (id, slot, position, key, target, own)`.

    `key` is the link as the platform writes it, `target` its product id, and `own` whether the shop picked it.
    """
    history = read_upload_history(workspace, workspace.key_resolver)
    targets_by_slot = _fetch_page_targets(workspace, history)
    visible_links = {
        (product_id, slot): [target or key for key, target in targets.items()]
        for (product_id, slot), targets in targets_by_slot.items()
        if product_id in history
    }
    export_loads = workspace.fetch_rows(f"SELECT product_id, load FROM {LATEST_EXPORTS_SQL}") if history else []
    imported_versions = _find_imported_versions(history, visible_links, dict(export_loads))

    rows = []
    for (product_id, slot), targets in targets_by_slot.items():
        versions = [
            version
            for version in history.get(product_id, ())
            if version.slot == slot
            and (not version.is_upload or (product_id, slot, version.number) in imported_versions)
        ]
        uploaded_links = _find_uploaded_links(set(visible_links.get((product_id, slot), ())), versions)
        for position, (key, target) in enumerate(targets.items()):
            rows.append((product_id, slot, position, key, target, (target or key) not in uploaded_links))
    workspace.create_table("page_links", "id TEXT, slot TEXT, position INT, key TEXT, target TEXT, own BOOLEAN", rows)


def _fetch_page_targets(
    workspace: BaseWorkspace, history: dict[str, list[SlotVersion]]
) -> dict[PageSlot, dict[str, str | None]]:
    """Return the product id of each link in each page slot, in page order."""
    targets_by_slot = {}
    for slot in PAGE_LINK_RELATIONS:
        for product_id, platform, cell in workspace.fetch_rows(
            f"SELECT product_id, platform, {slot} FROM catalog WHERE {slot} IS NOT NULL AND parent_id IS NULL"
        ):
            if cell != "[]" or product_id in history:
                targets_by_slot[product_id, slot] = {
                    key: _resolve_link(workspace.key_resolver, key, platform) for key in json.loads(cell)
                }
    return targets_by_slot


def _resolve_link(resolver: KeyResolver, key: str, platform: str | None) -> str | None:
    """Return the product id of a link. On a platform that prefixes ids, a key with no prefix is a SKU."""
    id_prefix = get_platform(platform).link_id_prefix
    if id_prefix is None:
        return resolver.resolve_key(key)
    if key.startswith(id_prefix):
        return resolver.resolve_key(key.removeprefix(id_prefix))
    return resolver.resolve_sku(key)


def _find_imported_versions(
    history: dict[str, list[SlotVersion]], visible_links: dict[PageSlot, list[str]], export_loads: dict[str, int]
) -> set[VersionKey]:
    """Return the uploaded versions that the shop imported, according to the platform's export."""
    imported_versions = set()
    matches_by_upload: dict[tuple[int, int | None], list[_UploadMatch]] = defaultdict(list)
    for product_id, versions in history.items():
        for version in versions:
            page = visible_links.get((product_id, version.slot))
            if not version.is_upload or page is None:
                continue
            version_key = (product_id, version.slot, version.number)
            added_links = set(version.uploaded_links) - set(_find_previous_links(versions, version))
            match = _UploadMatch(version_key, len(added_links), len(added_links.intersection(page)))
            matches_by_upload[version.number, export_loads.get(product_id)].append(match)
            # One page is conclusive if it has exactly the uploaded list, with several added links.
            if not added_links or (len(added_links) >= MIN_CONCLUSIVE_LINKS and page == version.links):
                imported_versions.add(version_key)
    # An export is conclusive if it has most of the links that an upload added, over all of its pages.
    for matches in matches_by_upload.values():
        if sum(match.visible_count for match in matches) > sum(match.added_count for match in matches) / 2:
            imported_versions.update(match.version_key for match in matches)
    return imported_versions


def _find_previous_links(versions: list[SlotVersion], upload: SlotVersion) -> list[str]:
    """Return the links of the exported page that `upload` replaced."""
    # A version that recurs is stored once, under its latest number.
    for version in versions:
        if version.slot == upload.slot and version.number >= upload.number - 1 and not version.is_upload:
            return version.links
    return []


def _find_uploaded_links(page: set[str], versions: list[SlotVersion]) -> set[str]:
    """Return the uploaded links of the version that differs least from `page`."""
    closest_version = min(versions, key=lambda version: len(page ^ set(version.links)), default=None)
    return set(closest_version.uploaded_links if closest_version else ())


def read_upload_history(workspace: BaseWorkspace, resolver: KeyResolver) -> dict[str, list[SlotVersion]]:
    """Read the slot versions of past uploads.

    Args:
        workspace: The workspace with the `upload_history` table.
        resolver: The resolver that maps the stored ids to current product ids.

    Returns:
        The versions of each product id, oldest first.
    """

    def resolve_id(stored_id: str) -> str:
        return resolver.resolve_key(stored_id) or stored_id

    history: dict[str, list[SlotVersion]] = defaultdict(list)
    for stored_id, versions_json in workspace.fetch_rows("FROM upload_history ORDER BY id"):
        history[resolve_id(stored_id)] += [
            SlotVersion(number, slot, list(map(resolve_id, links)), list(map(resolve_id, uploaded_links)))
            for number, slot, links, uploaded_links in json.loads(versions_json)
        ]
    return {product_id: sorted(versions) for product_id, versions in history.items()}


def serialize_versions(versions: Iterable[SlotVersion]) -> str:
    """Return the JSON of the latest MAX_VERSIONS_PER_SLOT distinct `versions` of each slot."""
    versions_by_slot: dict[str, dict[tuple[object, ...], SlotVersion]] = defaultdict(dict)
    for version in sorted(versions, reverse=True):
        content = (version.is_upload, tuple(version.links), tuple(version.uploaded_links))
        versions_by_slot[version.slot].setdefault(content, version)
    latest_versions = []
    for slot_versions in versions_by_slot.values():
        latest_versions += list(slot_versions.values())[:MAX_VERSIONS_PER_SLOT]
    return json.dumps(latest_versions, ensure_ascii=False)
