"""The result of planning an upload."""

from dataclasses import dataclass, field, fields

from pkgraph.ingest.derived.page_links import SlotVersion
from pkgraph.loaders.upload_format import PageLink, SlotKeys, UploadProduct

SlotLinks = dict[str, list[PageLink]]  # the links of each slot of one page


@dataclass(frozen=True)
class PageUpdate:
    """The links on one product's page before and after the upload."""

    product: UploadProduct
    old_links: SlotLinks
    new_links: SlotLinks

    @property
    def new_keys(self) -> SlotKeys:
        """The link keys of each slot after the upload."""
        return {slot: [link.key for link in links] for slot, links in self.new_links.items()}

    def build_versions(self, undo_number: int) -> list[SlotVersion]:
        """Return the slot versions by which a later load recognises the uploaded links.

        Args:
            undo_number: The version number of the old links. The new links get the next number.
        """
        versions = []
        for number, slot_links in enumerate((self.old_links, self.new_links), undo_number):
            for slot, links in slot_links.items():
                target_ids = [link.target_id for link in links]
                uploaded_ids = [link.target_id for link in links if not link.is_manual]
                versions.append(SlotVersion(number, slot, target_ids, uploaded_ids))
        return versions


@dataclass(frozen=True)
class LinkChange:
    """One row of `diff.csv`. The attribute names are the column names.

    Attributes:
        source: The source product's title.
        list: The platform's label for the slot.
        change: "added", "removed" or "reordered". A reordering has no target and no reason.
        target: The target product's title.
    """

    source_id: str
    source: str
    list: str
    change: str
    target_id: str
    target: str
    reason: str


@dataclass(frozen=True)
class Exclusion:
    """One row of `left-out.csv`: an excluded link, or an excluded page if the target is empty."""

    source_id: str
    source: str
    target_id: str
    target: str
    reason: str


CHANGE_COLUMNS = [column.name for column in fields(LinkChange)]
EXCLUSION_COLUMNS = [column.name for column in fields(Exclusion)]


@dataclass
class UploadPlan:
    """The contents of one upload.

    Attributes:
        slots: The slots that the upload may change.
        page_updates: The pages whose links change.
        changes: The individual link changes.
        exclusions: The pages and links that cannot be uploaded.
        messages: Notes for the user.
    """

    slots: list[str]
    page_updates: list[PageUpdate] = field(default_factory=list)
    changes: list[LinkChange] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
