"""The current run of a shop, and the model files of its kept runs in the home."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pkgraph.errors import DamageError
from pkgraph.graph import journal, table_store
from pkgraph.graph.client import GraphClient
from pkgraph.graph.runs import run_store
from pkgraph.home import PRIVATE_DIRECTORY_MODE, Home, delete_partial_files, write_atomically
from pkgraph.models.checkpoint import read_checkpoint
from pkgraph.ranking.runs import Run, RunPointer


def read_current_run(home: Home, graph: GraphClient) -> tuple[RunPointer, Run]:
    """Read the pointer and the run that it selects. A graph of format 1 is migrated first.

    Returns:
        The pointer and the run. Before the first run, that is an empty run with the number 0.
    """
    pointer = run_store.read_pointer(graph)
    if not pointer.run_number and _has_format_1_lists(graph):
        from pkgraph.graph.runs import migration  # imports DuckDB, which readers of lists do not need

        with graph.hold_publisher_lock():
            if _has_format_1_lists(graph):  # another command may have migrated them meanwhile
                migration.migrate_list_tables(graph, _store_format_1_model(home, graph))
        pointer = run_store.read_pointer(graph)
    return pointer, run_store.read_runs(graph)[pointer.run_number] if pointer.run_number else Run(0)


def store_run_model(home: Home) -> str:
    """Copy the model trained last into the directory of run models, and return the digest that names the copy."""
    content = home.model_path.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    home.models_directory.mkdir(mode=PRIVATE_DIRECTORY_MODE, exist_ok=True)
    _write_file(_get_model_path(home, digest), content)
    return digest


def restore_run_model(home: Home, run: Run) -> bool:
    """Make the model of `run` the one that later commands use.

    Returns:
        Whether the home has that model.

    Raises:
        DamageError: The copy of the model is damaged.
    """
    if run.model_digest is None:
        return False
    path = _get_model_path(home, run.model_digest)
    if read_checkpoint(path) is None:
        return False
    _write_file(home.model_path, path.read_bytes())
    return True


def delete_unused_models(home: Home, kept_runs: list[Run]) -> None:
    """Delete every run model that none of `kept_runs` names, and any copy that a killed command left incomplete."""
    used_paths = {_get_model_path(home, run.model_digest) for run in kept_runs if run.model_digest}
    partial_paths = home.models_directory.glob(".*.safetensors.*.partial")
    for path in {*home.list_run_model_paths(), *partial_paths} - used_paths:
        path.unlink(missing_ok=True)


def _has_format_1_lists(graph: GraphClient) -> bool:
    return any(name.startswith("candidates:") for name in table_store.list_tables(graph))


def _store_format_1_model(home: Home, graph: GraphClient) -> str | None:
    """Store the home's model if the last run used it."""
    with suppress(DamageError):
        checkpoint = read_checkpoint(home.model_path, with_arrays=False)
        if checkpoint and checkpoint.metadata.saved_at == journal.read_entries(graph, journal.RUN_LABEL)[-1]["trained"]:
            return store_run_model(home)
    return None


def _get_model_path(home: Home, digest: str) -> Path:
    return home.models_directory / f"{digest}.safetensors"


def _write_file(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() == content:
        return
    delete_partial_files(path)
    with write_atomically(path) as file:
        file.write(content)
