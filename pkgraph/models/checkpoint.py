"""The trained model on disk: one safetensors file, which contains no code and is replaced atomically."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pkgraph.config import ModelSettings
from pkgraph.errors import DamageError
from pkgraph.home import check_format_version, delete_partial_files, write_atomically
from pkgraph.models import migration
from pkgraph.relations import TASKS

CHECKPOINT_FORMAT = 2
NODE_IDS_KEY = "node_ids"  # an array of JSON bytes, since the size of a safetensors header is limited


@dataclass(frozen=True)
class ModelMetadata:
    """The options, the results and the provenance of a training.

    Attributes:
        model_name: The model's name in the registry, or that of a user's model.
        seed: The random seed.
        settings: The hyperparameters.
        tasks: The tasks that were selected for a ranker.
        device: The value of `--device`.
        example_counts: The number of training examples of each relation that the model has parameters for.
        validation_mrr: The mean reciprocal rank of each relation that had a validation set.
        ranker_request_counts: The number of labeled requests of each task that has a ranker.
        pair_score_source: The name of the source of the user's pair scores that the rankers read, or "".
        pair_score_relations: The relations whose ranker reads them.
        category_pair_count: The number of complementary category pairs in the training data.
        dataset_sizes: The size of each part of the dataset at the last training from scratch.
        fitted_at: The ISO 8601 time of the last training from scratch.
        saved_at: The ISO 8601 time of the last training or update.
        shop_id: The id of the shop that the model was trained on.
        load_number: The number of the last load before the training.
    """

    model_name: str = ""
    seed: int = 0
    settings: ModelSettings = field(default_factory=ModelSettings)
    tasks: tuple[str, ...] = TASKS
    device: str = "auto"
    example_counts: dict[str, int] = field(default_factory=dict)
    validation_mrr: dict[str, float] = field(default_factory=dict)
    ranker_request_counts: dict[str, int] = field(default_factory=dict)
    pair_score_source: str = ""
    pair_score_relations: list[str] = field(default_factory=list)
    category_pair_count: int = 0
    dataset_sizes: dict[str, int] = field(default_factory=dict)
    fitted_at: str = ""
    saved_at: str = ""
    shop_id: str = ""
    load_number: int = 0

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "ModelMetadata":
        """Build the metadata from its JSON representation."""
        return cls(**{**values, "settings": ModelSettings(**values["settings"]), "tasks": tuple(values["tasks"])})


@dataclass(frozen=True)
class Checkpoint:
    """A trained model.

    Attributes:
        metadata: The options, the results and the provenance of the training.
        node_ids: For each node type, the id of the node in each row of its embedding tables.
        arrays: The parameters, by name.
    """

    metadata: ModelMetadata
    node_ids: dict[str, list[str]]
    arrays: dict[str, np.ndarray]

    def replace_metadata(self, **changes: Any) -> "Checkpoint":
        """Return a checkpoint that shares these arrays, with the metadata fields in `changes` replaced."""
        return replace(self, metadata=replace(self.metadata, **changes))

    def select_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """Return the arrays whose names start with `prefix`, by the rest of their names."""
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}

    def select_rows(self, array_name: str, node_type: str, ids: pd.Index) -> np.ndarray:
        """Return the rows of an embedding table in the order of `ids`.

        Args:
            array_name: The name of an array with one row for each node.
            node_type: The type of those nodes.
            ids: The nodes to select.

        Returns:
            An array [len(ids), columns]. A node that is not in the checkpoint gets a row of zeros.
        """
        row_indices = pd.Index(self.node_ids[node_type]).get_indexer(ids)
        padded_table = np.pad(self.arrays[array_name], ((0, 1), (0, 0)))  # the index -1 selects the padding
        return np.asarray(padded_table[row_indices])


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write `checkpoint` to `path` atomically.

    Raises:
        StateError: If `path` has a model in a newer format, which must not be overwritten.
    """
    with suppress(DamageError):
        read_checkpoint(path, with_arrays=False)
    arrays = {**checkpoint.arrays, NODE_IDS_KEY: np.frombuffer(json.dumps(checkpoint.node_ids).encode(), np.uint8)}
    header = {"format": str(CHECKPOINT_FORMAT), "metadata": json.dumps(asdict(checkpoint.metadata))}
    delete_partial_files(path)
    with write_atomically(path) as file:
        file.write(save(arrays, header))


def read_checkpoint(path: Path, *, with_arrays: bool = True) -> Checkpoint | None:
    """Read a checkpoint, and migrate it in memory if it has format 1.

    Args:
        path: The safetensors file.
        with_arrays: If false, only the metadata is read.

    Returns:
        The checkpoint, or None if the file does not exist.

    Raises:
        DamageError: If the file is not a valid checkpoint.
        StateError: If the file has a newer format.
    """
    if not path.exists():
        return None
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata()
            format_version = int(header["format"])
            check_format_version(f"The model {path}", format_version, CHECKPOINT_FORMAT)
            array_names = file.keys() if with_arrays else []
            arrays = {name: file.get_tensor(name) for name in array_names}
        if format_version == 1:
            metadata = migration.migrate_metadata(header)
            arrays = migration.migrate_arrays(arrays)
        else:
            metadata = json.loads(header["metadata"])
        node_ids = json.loads(arrays.pop(NODE_IDS_KEY).tobytes()) if with_arrays else {}
        return Checkpoint(ModelMetadata.from_dict(metadata), node_ids, arrays)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DamageError(f"The model {path} is damaged. Run `pkgraph train` to replace it.") from error
