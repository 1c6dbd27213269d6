"""Selecting the links of each product page: the shop's manual links first, then the published list."""

from collections import defaultdict
from dataclasses import replace

import pandas as pd

from pkgraph.config import DEFAULT_TOP
from pkgraph.errors import StateError
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.columns import PAGE_LINK_RELATIONS
from pkgraph.loaders.platform import Platform
from pkgraph.loaders.upload_format import PageLink, UploadFormat, UploadOptions, UploadProduct
from pkgraph.ranking.policy import ListPolicy
from pkgraph.ranking.rules import RULES_FILE_NAME
from pkgraph.uploads import queries
from pkgraph.uploads.plan import Exclusion, LinkChange, PageUpdate, SlotLinks, UploadPlan

_REEXPORT_ADVICE = "Export the products again, with all columns, and load that file."


class UploadPlanner:
    """Compares the published lists with the links in a platform's latest export.

    Args:
        workspace: The shop's data.
        platform: The destination platform.
        upload_format: The format of the platform's importer.
        published_lists: Rows of `relation`, `source_id`, `target_id` and `reason`, in rank order.
        policy: The active rules.
        options: The options of the upload.
    """

    def __init__(
        self,
        workspace: Workspace,
        platform: Platform,
        upload_format: UploadFormat,
        published_lists: pd.DataFrame,
        policy: ListPolicy,
        options: UploadOptions,
    ) -> None:
        self._workspace = workspace
        self._platform = platform
        self._format = upload_format
        self._policy = policy
        self._options = options
        self._catalog = queries.read_upload_catalog(workspace, platform.name)
        self._exported_links = queries.read_exported_links(workspace)
        self._published_reasons: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        list_rows = published_lists[["relation", "source_id", "target_id", "reason"]].to_numpy(object)
        for relation, source_id, target_id, reason in list_rows:
            self._published_reasons[relation, source_id][target_id] = reason

    def build_plan(self, relation_names: list[str]) -> UploadPlan:
        """Return the plan for the slots that show one of `relation_names`.

        Raises:
            StateError: The platform's catalog is not loaded, or its latest export lacks columns that an upload needs.
        """
        products = [
            product
            for product in self._catalog.products.values()
            if product.platform == self._platform.name and not product.is_retired
        ]
        if not products:
            raise StateError(
                f"No {self._platform.display_name} catalog is loaded, so an upload could erase links that the shop "
                f"has picked. Load {self._platform.display_name}'s product export first."
            )
        plan = UploadPlan([slot for slot in self._format.slot_labels if PAGE_LINK_RELATIONS[slot] in relation_names])
        self._check_latest_export(plan, max(products, key=lambda product: product.export_load).export_columns)
        plan.exclusions += queries.find_unlisted_co_purchases(self._workspace, self._catalog)
        for product in products:
            self._plan_page(plan, product)
        plan.exclusions = list(dict.fromkeys(plan.exclusions))
        return plan

    def _check_latest_export(self, plan: UploadPlan, export_columns: list[str]) -> None:
        """Remove the slots that the export lacks from `plan`. Raise if it lacks all of them or a required column."""
        export_name = f"The latest {self._platform.display_name} product export"
        if not export_columns:
            raise StateError(
                f"{export_name} was loaded by an earlier release, which did not record its columns. {_REEXPORT_ADVICE}"
            )
        for column, title in self._format.required_columns.items():
            if column not in export_columns:
                raise StateError(
                    f"{export_name} has no column {title}, which an upload must repeat unchanged. {_REEXPORT_ADVICE}"
                )
        has_links = bool(self._exported_links)
        missing_slots = []
        if has_links or not self._options.assume_no_picks:
            missing_slots = [slot for slot in plan.slots if slot not in export_columns]
        cause = f"{export_name} has no column {' or '.join(self._format.slot_labels[slot] for slot in missing_slots)}"
        if missing_slots == plan.slots:
            option_hint = "" if has_links else " If no product has any, add --assume-no-picks."
            raise StateError(
                f"{cause}, so an upload could erase links that the shop has picked. {_REEXPORT_ADVICE}{option_hint}"
            )
        if missing_slots:
            plan.messages.append(f"{cause}, so those links could be erased and are left unchanged.")
            plan.slots = [slot for slot in plan.slots if slot not in missing_slots]

    def _plan_page(self, plan: UploadPlan, product: UploadProduct) -> None:
        """Add the update or the exclusion of one page to `plan`."""
        old_links = {slot: self._get_existing_links(product, slot) for slot in plan.slots}
        if reason := self._find_absence_reason(product) or self._find_import_risk(product, plan.slots):
            if any(self._get_published_reasons(product, slot) or old_links[slot] for slot in plan.slots):
                plan.exclusions.append(self._build_exclusion(product, reason))
            return
        new_links: SlotLinks = {}
        changes = []
        for slot, links in old_links.items():
            block_reasons = self._find_block_reasons(product, slot, links)
            allowed_links = [link for link in links if link.target_id not in block_reasons]
            new_links[slot] = self._select_links(plan, product, slot, allowed_links)
            changes += self._list_changes(product, slot, links, new_links[slot], block_reasons)
        if not changes:
            return
        if self._format.clear_slot_value:  # clearing one slot may clear all slots, so all are written
            for slot in self._format.slot_labels:
                if slot not in plan.slots:
                    old_links[slot] = new_links[slot] = self._get_existing_links(product, slot)
        plan.page_updates.append(PageUpdate(product, old_links, new_links))
        plan.changes += changes

    def _get_published_reasons(self, product: UploadProduct, slot: str) -> dict[str, str]:
        """Return the reason for each published target id, in rank order."""
        return self._published_reasons.get((PAGE_LINK_RELATIONS[slot], product.id), {})

    def _get_existing_links(self, product: UploadProduct, slot: str) -> list[PageLink]:
        """Return the exported links of a slot, with the keys that the importer needs."""
        return [
            replace(link, key=self._format.normalize_link_key(link.key, self._catalog))
            for link in self._exported_links.get((product.id, slot), ())
        ]

    def _find_absence_reason(self, product: UploadProduct) -> str | None:
        """Return a reason if the product may be deleted on the platform, where an import would recreate it."""
        if product.platform != self._platform.name or product.is_absent:
            return f"not in the latest {self._platform.display_name} catalog that was loaded"
        return None

    def _find_import_risk(self, product: UploadProduct, slots: list[str]) -> str | None:
        """Return the reason why importing this page could change more than its links, or None."""
        required_columns = list(self._format.required_columns)
        if not self._options.assume_no_picks:
            required_columns += self._format.slot_labels if self._format.clear_slot_value else slots
        if any(column not in product.export_columns for column in required_columns):
            return "its latest export lacked its links or its status"
        links = [link for slot in slots for link in self._exported_links.get((product.id, slot), ())]
        return self._format.find_import_risk(product, links, self._catalog, self._options)

    def _find_block_reasons(self, product: UploadProduct, slot: str, links: list[PageLink]) -> dict[str, str]:
        """Return the reason for each target id that a rule blocks. Block rules also apply to manual links."""
        if not links or not self._policy.rules:
            return {}
        source_index, *target_indices = self._policy.ids.get_indexer([product.id, *(link.target_id for link in links)])
        block_reasons = {}
        for link, target_index in zip(links, target_indices, strict=True):
            if target_index < 0:
                continue
            if rule := self._policy.find_block(PAGE_LINK_RELATIONS[slot], source_index, target_index):
                block_reasons[link.target_id] = f"blocked by line {rule.line} of {RULES_FILE_NAME}"
        return block_reasons

    def _select_links(
        self, plan: UploadPlan, product: UploadProduct, slot: str, existing_links: list[PageLink]
    ) -> list[PageLink]:
        """Return all manual links, then published targets up to the slot's length. Add exclusions to `plan`."""
        link_limit = self._options.top or self._format.default_link_counts.get(slot, DEFAULT_TOP)
        link_limit = min(link_limit, self._format.max_link_count or link_limit)
        links = [link for link in existing_links if link.is_manual]
        existing_links_by_id = {link.target_id: link for link in existing_links}
        for target_id in self._get_published_reasons(product, slot):
            if len(links) >= link_limit:
                break
            existing_link = existing_links_by_id.get(target_id)
            if existing_link and existing_link.is_manual:
                continue
            target = self._catalog.products[target_id]
            key = existing_link.key if existing_link else self._format.get_link_key(target)
            reason = self._format.find_display_restriction(target, slot)
            if not reason and not existing_link:  # an exported link proves that its target exists
                reason = self._find_absence_reason(target)
            if reason or not key:
                plan.exclusions.append(self._build_exclusion(product, reason or "no link can name it", target_id))
            else:
                links.append(PageLink(key, target_id, is_manual=False))
        return links

    def _list_changes(
        self,
        product: UploadProduct,
        slot: str,
        old_links: list[PageLink],
        new_links: list[PageLink],
        block_reasons: dict[str, str],
    ) -> list[LinkChange]:
        def build_change(change: str, target_id: str = "", reason: str = "") -> LinkChange:
            source_title = self._catalog.get_title(product.id)
            target_title = self._catalog.get_title(target_id)
            slot_label = self._format.slot_labels[slot]
            return LinkChange(product.id, source_title, slot_label, change, target_id, target_title, reason)

        old_ids = [link.target_id for link in old_links]
        new_ids = [link.target_id for link in new_links]
        published_reasons = self._get_published_reasons(product, slot)
        changes = []
        for target_id in new_ids:
            if target_id not in old_ids:
                changes.append(build_change("added", target_id, published_reasons[target_id]))
        for target_id in old_ids:
            if target_id not in new_ids:
                changes.append(build_change("removed", target_id, block_reasons.get(target_id, "left the list")))
        if old_ids != new_ids and not changes:
            changes.append(build_change("reordered"))
        return changes

    def _build_exclusion(self, product: UploadProduct, reason: str, target_id: str = "") -> Exclusion:
        source_title = self._catalog.get_title(product.id)
        return Exclusion(product.id, source_title, target_id, self._catalog.get_title(target_id), reason)
