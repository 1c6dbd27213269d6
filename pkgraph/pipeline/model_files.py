"""Operations on all model files of a home: the model trained last, and the models of the retained runs."""

from collections.abc import Iterator, Set
from dataclasses import replace
from pathlib import Path

from pkgraph.errors import DamageError
from pkgraph.home import PARTIAL_FILE_SUFFIX, Home, delete_partial_files
from pkgraph.models.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from pkgraph.progress import log_info


def verify_model_files(home: Home) -> None:
    """Read every model file of `home`.

    Raises:
        DamageError: A file is damaged.
    """
    for _ in _iter_checkpoints(home):
        pass


def erase_from_models(home: Home, remaining_words: Set[str], should_erase_customers: bool) -> None:
    """Remove erased data from every model file. A rewritten file keeps its name, by which a run refers to it.

    Args:
        home: The home. The caller must hold the graph's writer lock.
        remaining_words: The shop's vocabulary after the erasure. Other words are replaced with placeholders.
        should_erase_customers: Whether to delete the models that have customer embeddings.

    Raises:
        DamageError: A file is damaged.
    """
    delete_partial_files(home.model_path)
    for partial_path in home.models_directory.glob(f".*.safetensors.*{PARTIAL_FILE_SUFFIX}"):
        partial_path.unlink(missing_ok=True)
    for path, checkpoint in _iter_checkpoints(home):
        if should_erase_customers and checkpoint.node_ids.get("customer"):
            path.unlink()
            description = "The model" if path == home.model_path else "The model of a kept run"
            log_info(f"{description} held a vector for each customer, so it was deleted.")
            continue
        words = checkpoint.node_ids.get("word", [])
        # A placeholder starts with a space, which no word contains.
        redacted_words = [word if word in remaining_words else f" {index}" for index, word in enumerate(words)]
        if redacted_words != words:
            write_checkpoint(path, replace(checkpoint, node_ids=checkpoint.node_ids | {"word": redacted_words}))


def _iter_checkpoints(home: Home) -> Iterator[tuple[Path, Checkpoint]]:
    if checkpoint := read_checkpoint(home.model_path):
        yield home.model_path, checkpoint
    for path in home.list_run_model_paths():
        try:
            checkpoint = read_checkpoint(path)
        except DamageError as error:  # its advice, to train again, would not replace a run's model
            raise DamageError(f"The model {path} of a kept run is damaged. Delete it, or restore a backup.") from error
        if checkpoint:
            yield path, checkpoint
