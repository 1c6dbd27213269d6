"""Reading a shop's data from the graph, and its model from the home."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from pkgraph.data.dataset import Dataset
from pkgraph.errors import BusyError, StateError
from pkgraph.graph import journal
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.storage import table_parts, workspace_storage
from pkgraph.ingest.dataset_builder import build_dataset
from pkgraph.ingest.workspace import Workspace, open_workspace
from pkgraph.models.checkpoint import Checkpoint, read_checkpoint
from pkgraph.pipeline.type_overrides import read_override_text

MAX_READ_ATTEMPTS = 5


@dataclass
class LoadedData:
    """A workspace and its dataset, which the stages of one command share.

    Attributes:
        workspace: The shop's tables.
        override_text: The content of the shop's types.toml.
    """

    workspace: Workspace
    override_text: str

    @cached_property
    def dataset(self) -> Dataset:
        """The integer-coded data that models learn from."""
        return build_dataset(self.workspace, self.override_text)


@contextmanager
def open_consistent_workspace(graph: GraphClient) -> Iterator[Workspace]:
    """Read the graph's data as one finished load left it.

    Raises:
        BusyError: A load is running.
        StateError: The last load was interrupted.
    """
    with open_workspace() as workspace:
        _check_last_load(graph)
        loads = journal.read_entries(graph, journal.LOAD_LABEL)
        workspace_storage.read_workspace(graph, workspace)
        if journal.read_entries(graph, journal.LOAD_LABEL) != loads or journal.find_unfinished_load(graph):
            raise BusyError(table_parts.GRAPH_CHANGED_MESSAGE)
        yield workspace


@contextmanager
def open_current_workspace(graph: GraphClient) -> Iterator[Workspace]:
    """Read the graph's data without waiting for a running load.

    The sessions are those from before that load or from after it, and so is each catalog row.

    Raises:
        StateError: The last load was interrupted.
    """
    with suppress(BusyError):
        _check_last_load(graph)
    for attempt in range(1, MAX_READ_ATTEMPTS + 1):
        with open_workspace() as workspace:
            try:
                workspace_storage.read_workspace(graph, workspace)
            except BusyError:  # a load has just switched to its sessions, and deleted the old ones
                if attempt < MAX_READ_ATTEMPTS:
                    continue
                raise
            yield workspace
            return


@contextmanager
def open_loaded_data(database: Database, data: LoadedData | None) -> Iterator[LoadedData]:
    """Yield `data` if the command has read it already, and otherwise read it with `open_consistent_workspace`."""
    if data:
        yield data
    else:
        graph = database.connect()
        override_text = read_override_text(database.home, graph)
        with open_consistent_workspace(graph) as workspace:
            yield LoadedData(workspace, override_text)


def read_current_dataset(database: Database) -> Dataset:
    """Read the shop's dataset with `open_current_workspace`.

    Raises:
        InputError: types.toml is invalid.
        StateError: No data is loaded.
    """
    graph = database.require_loaded_graph()
    override_text = read_override_text(database.home, graph)
    with open_current_workspace(graph) as workspace:
        return build_dataset(workspace, override_text)


def read_trained_checkpoint(database: Database) -> Checkpoint:
    """Read the home's current model.

    Raises:
        StateError: No model is trained for this shop.
    """
    checkpoint = read_checkpoint(database.home.model_path)
    if checkpoint is None or checkpoint.metadata.shop_id != database.home.read_settings().shop_id:
        raise StateError("No model is trained for this shop yet. Run `pkgraph train`.")
    return checkpoint


def _check_last_load(graph: GraphClient) -> None:
    """Raise BusyError if a load is running, and StateError if one was interrupted."""
    if journal.find_unfinished_load(graph):
        with graph.hold_writer_lock():
            journal.require_finished_loads(graph)
