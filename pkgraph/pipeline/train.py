"""The `train` command, which trains a model on the shop's graph and saves its checkpoint, and `embeddings`."""

import os
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime

import pandas as pd

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.errors import InputError, StateError
from pkgraph.features.extractor import FeatureExtractor
from pkgraph.graph import journal
from pkgraph.graph.database import Database
from pkgraph.home import write_atomically
from pkgraph.models import lifecycle
from pkgraph.models.checkpoint import Checkpoint, ModelMetadata, write_checkpoint
from pkgraph.models.registry import MODEL_SPECS, ModelSpec, get_model_spec
from pkgraph.pipeline.resume import compute_dataset_sizes, find_resumable_checkpoint, inherit_pair_scores
from pkgraph.pipeline.shop_data import LoadedData, open_loaded_data, read_current_dataset, read_trained_checkpoint
from pkgraph.progress import format_count, log_info
from pkgraph.relations import TASKS, NodeType

REQUIRED_DATA = {
    "complement": "orders of two products, complement links, or products whose types go together",
    "co_view": "sessions with two viewed products, or co_view links",
    "describe": "titles or descriptions",
    "search": "search events",
    "is_a": "categories",
}


def is_distributed() -> bool:
    """Return whether torchrun started this process as one of several workers."""
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1


def train_model(
    database: Database, config: TrainingConfig, device: str, loaded_data: LoadedData | None = None
) -> pd.DataFrame:
    """Train or update a model, and save it in the shop's home.

    Args:
        database: The shop's database and home.
        config: The training options.
        device: The value of `--device`.
        loaded_data: The shop's data if it is already in memory. Otherwise it is read from the graph.

    Returns:
        The table of `summarize_training`. It is empty on every distributed worker except rank 0.

    Raises:
        InputError: If the device is invalid, or the options do not support distributed training.
        StateError: If the shop lacks the data that the model requires.
        TrainingError: If the training diverges.
    """
    lifecycle.check_device(config, device)
    graph = database.require_loaded_graph()
    is_primary = not is_distributed() or os.environ["RANK"] == "0"
    with graph.hold_writer_lock() if is_primary else nullcontext(), _join_workers(config):
        load_number = journal.get_next_number(graph, journal.LOAD_LABEL) - 1
        with open_loaded_data(database, loaded_data) as shop_data:
            dataset = shop_data.dataset
        checkpoint = _resume_or_train(database, dataset, config, device)
        if is_primary:
            save_checkpoint(database, checkpoint, load_number)
        if is_distributed():
            _broadcast_checkpoint(database, is_primary)
    return summarize_training(checkpoint, dataset, config) if is_primary else pd.DataFrame()


def train_from_scratch(dataset: Dataset, config: TrainingConfig, device: str) -> Checkpoint:
    """Train a model without saving it.

    Args:
        dataset: The training data.
        config: The training options.
        device: The value of `--device`.

    Returns:
        The checkpoint, with the time and the dataset sizes that a later `--update` compares against.
    """
    log_info(f"Training the {config.model} model on {format_count(len(dataset.products), 'product')}")
    checkpoint = lifecycle.fit_model(dataset, config, device)
    return checkpoint.replace_metadata(
        fitted_at=datetime.now(UTC).isoformat(), dataset_sizes=compute_dataset_sizes(dataset)
    )


def save_checkpoint(database: Database, checkpoint: Checkpoint, load_number: int) -> Checkpoint:
    """Save a checkpoint as the shop's model.

    Args:
        database: The shop's database and home.
        checkpoint: The trained model.
        load_number: The number of the last load in the training data.

    Returns:
        The checkpoint as it was saved, with `shop_id`, `load_number` and `saved_at` set.
    """
    database.initialize_shop()  # the home does not exist yet if another machine loaded the data
    checkpoint = checkpoint.replace_metadata(
        shop_id=database.home.read_settings().shop_id,
        load_number=load_number,
        saved_at=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
    )
    write_checkpoint(database.home.model_path, checkpoint)
    return checkpoint


def summarize_training(checkpoint: Checkpoint, dataset: Dataset, config: TrainingConfig) -> pd.DataFrame:
    """Return the training results of each task, and log each skipped relation.

    Args:
        checkpoint: The trained model.
        dataset: The training data.
        config: The training options.

    Returns:
        A table with the columns `relation`, `examples`, `validation_mrr` and `scored_by`.
    """
    spec = get_model_spec(config.model)
    metadata = checkpoint.metadata
    supported_tasks = FeatureExtractor(dataset).tasks if spec.uses_features else list(metadata.example_counts)
    if spec.supports_all_relations:
        for relation, required_data in REQUIRED_DATA.items():
            if relation not in supported_tasks:
                log_info(f"Skipped {relation}: the shop has no {required_data}.")
    if spec.logs_substitute_fallback and not metadata.example_counts["substitute"]:
        log_info("The shop has no substitute links, so substitutes come from the shared product vectors alone.")
    rows = [
        (
            task,
            metadata.example_counts.get(task),
            metadata.validation_mrr.get(task),
            _describe_scorer(task, spec, metadata),
        )
        for task in TASKS
        if task in supported_tasks
    ]
    summary = pd.DataFrame(rows, columns=["relation", "examples", "validation_mrr", "scored_by"])
    return summary.astype({"examples": "Int64", "validation_mrr": float})


def read_embeddings(database: Database, node_type: NodeType) -> pd.DataFrame:
    """Return the saved model's embeddings of the shop's current nodes.

    Args:
        database: The shop's database and home.
        node_type: The type of the nodes.

    Returns:
        A table with the columns `id` and `vector`.

    Raises:
        StateError: If no model is trained, or it has no embeddings of this node type.
    """
    checkpoint = read_trained_checkpoint(database)
    dataset = read_current_dataset(database)
    embeddings = lifecycle.get_embeddings(checkpoint, dataset, node_type)
    if embeddings is None:
        model_name = checkpoint.metadata.model_name
        raise StateError(
            f"The {model_name} model has no {node_type} vectors. Run `pkgraph train` for the default model."
        )
    return pd.DataFrame({"id": dataset.get_ids(node_type), "vector": list(embeddings)})


def _resume_or_train(database: Database, dataset: Dataset, config: TrainingConfig, device: str) -> Checkpoint:
    if not config.is_update:
        return train_from_scratch(dataset, config, device)
    checkpoint = find_resumable_checkpoint(database, config, dataset)
    if checkpoint is None:
        return train_from_scratch(dataset, inherit_pair_scores(database.home, config), device)
    log_info(f"Training the {config.model} model further")
    return lifecycle.update_model(checkpoint, dataset, config, device)


def _join_workers(config: TrainingConfig) -> AbstractContextManager[None]:
    if not is_distributed():
        return nullcontext()
    if not get_model_spec(config.model).supports_distributed or config.is_update:
        model_names = " or the ".join(spec.name for spec in MODEL_SPECS.values() if spec.supports_distributed)
        raise InputError(f"Several workers can train the {model_names} model, without --update. Leave out torchrun.")
    from pkgraph.models.training import distributed

    return distributed.join_process_group()


def _broadcast_checkpoint(database: Database, is_primary: bool) -> None:
    """Save the checkpoint of rank 0 on every host, since the rendezvous may assign rank 0 to any host."""
    from pkgraph.models.training import distributed

    path = database.home.model_path
    content = distributed.broadcast_from_primary(path.read_bytes() if is_primary else b"")
    if os.environ["LOCAL_RANK"] == "0" and not (path.exists() and path.read_bytes() == content):
        database.initialize_shop()
        with write_atomically(path) as file:
            file.write(content)


def _describe_scorer(task: str, spec: ModelSpec, metadata: ModelMetadata) -> str:
    """Return the value of the `scored_by` column."""
    if not spec.has_ranker:
        return spec.name
    if task in metadata.pair_score_relations:
        return "ranker, with pair scores"
    if task in metadata.ranker_request_counts:
        return "ranker"
    if task in metadata.tasks:
        return "evidence: too few known answers to learn a ranker"
    return "evidence: not named by --relation"
