"""The data version and the catalog digests, which each load stores in its journal entry.

The data version is an opaque token. A load that changes only availability keeps it. Every other load, and every
`forget`, replaces it with a random one, so that it does not repeat after a backup is restored.
"""

import secrets
from dataclasses import dataclass

from pkgraph.graph import journal
from pkgraph.graph.client import GraphClient
from pkgraph.ingest.change_detection import CatalogDigests

DATA_VERSION_BYTES = 16


@dataclass(frozen=True)
class LoadState:
    """What a load records about the data that it leaves in the graph.

    Attributes:
        data_version: The data version.
        digests: The digests with which the next load determines its scope.
    """

    data_version: str
    digests: CatalogDigests

    @property
    def journal_properties(self) -> dict[str, str]:
        """The properties of the load's journal entry."""
        return {
            "data_version": self.data_version,
            "counts_digest": self.digests.counts,
            "attributes_digest": self.digests.attributes,
        }


def generate_data_version() -> str:
    """Return a new random data version."""
    return secrets.token_hex(DATA_VERSION_BYTES)


def read_load_state(graph: GraphClient) -> LoadState | None:
    """Return the state after the last load, or None if there is none, it did not finish, or it is of format 1."""
    entries = journal.read_entries(graph, journal.LOAD_LABEL)
    if not entries or not {"finished", "data_version"} <= entries[-1].keys():
        return None
    entry = entries[-1]
    return LoadState(entry["data_version"], CatalogDigests(entry["counts_digest"], entry["attributes_digest"]))
