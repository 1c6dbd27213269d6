"""The decision whether `train --update` resumes from the saved checkpoint or trains from scratch."""

from dataclasses import replace

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.graph import journal
from pkgraph.graph.database import Database
from pkgraph.home import Home
from pkgraph.models.checkpoint import Checkpoint, read_checkpoint
from pkgraph.models.custom.entry_points import read_stored_scores
from pkgraph.models.custom.sources import TABLE_SOURCE_NAME, ScoreSource
from pkgraph.models.registry import MODEL_SPECS, get_model_spec
from pkgraph.progress import log_info, log_warning

MAX_SIZE_RATIO = 1.25  # of any part of the dataset, in either direction, since the last training from scratch


def compute_dataset_sizes(dataset: Dataset) -> dict[str, int]:
    """Return the row count of each part of `dataset`, and the link count of each relation."""
    aggregated_counts = dataset.aggregated_counts
    table_sizes = {
        "purchases": len(dataset.purchases),
        "views": len(dataset.views),
        "clicks": len(dataset.clicks),
        "product_words": len(dataset.product_words),
        "memberships": len(dataset.memberships),
        "aggregated_sessions": int(aggregated_counts.products["sessions"].sum()) if aggregated_counts else 0,
    }
    link_counts = {str(relation): int(count) for relation, count in dataset.links["relation"].value_counts().items()}
    return table_sizes | link_counts


def find_resumable_checkpoint(database: Database, config: TrainingConfig, dataset: Dataset) -> Checkpoint | None:
    """Return the saved checkpoint if training can resume from it, and otherwise log the reason.

    Args:
        database: The shop's database and home.
        config: The options of this training.
        dataset: The current data.

    Returns:
        The checkpoint, or None if the model must be trained from scratch.
    """
    checkpoint = read_checkpoint(database.home.model_path)
    reason = _find_retraining_reason(checkpoint, database, config, dataset)
    if reason is None:
        return checkpoint
    log_info(f"Training from scratch, since {reason}.")
    return None


def inherit_pair_scores(home: Home, config: TrainingConfig) -> TrainingConfig:
    """Return the options of an update that trains from scratch, with the saved model's table of pair scores.

    The saved scores of a user's object are dropped with a warning, since they have seen the new ranker's labels.
    """
    checkpoint = read_checkpoint(home.model_path)
    if config.pair_scores or checkpoint is None or not checkpoint.metadata.pair_score_source:
        return config
    metadata = checkpoint.metadata
    if (metadata.model_name, metadata.shop_id) != (config.model, home.read_settings().shop_id):
        return config
    if metadata.pair_score_source != TABLE_SOURCE_NAME:
        log_warning(
            f"The new ranker does not read {metadata.pair_score_source}. Pass it to `Shop.train` as pair_scores again."
        )
        return config
    scores = read_stored_scores(checkpoint)
    return replace(config, pair_scores=ScoreSource(TABLE_SOURCE_NAME, lambda dataset, seed: scores))


def _find_retraining_reason(
    checkpoint: Checkpoint | None, database: Database, config: TrainingConfig, dataset: Dataset
) -> str | None:
    shop_record = database.read_shop_record()
    if checkpoint is None or shop_record is None or checkpoint.metadata.shop_id != shop_record.shop_id:
        return "there is no model yet"
    metadata = checkpoint.metadata
    if not get_model_spec(config.model).can_resume:
        resumable_models = ", ".join(spec.name for spec in MODEL_SPECS.values() if spec.can_resume)
        return f"only {resumable_models} can resume from a saved model"
    if (metadata.model_name, metadata.seed, metadata.settings) != (config.model, config.seed, config.settings):
        return "the last model had other options"
    if config.pair_scores:
        return "the ranker must learn the given pair scores"
    if not set(config.tasks) <= set(metadata.tasks):
        return "the last model was trained for fewer relations"
    if journal.has_forget_since(database.connect(), metadata.load_number):
        return "something was forgotten since the last training"
    if _exceeds_size_ratio(metadata.dataset_sizes, compute_dataset_sizes(dataset)):
        return "the data has changed by over a quarter since the last full training"
    return None


def _exceeds_size_ratio(previous_sizes: dict[str, int], current_sizes: dict[str, int]) -> bool:
    ratios = [
        (current_sizes.get(key, 0) + 1) / (previous_sizes.get(key, 0) + 1) for key in previous_sizes | current_sizes
    ]
    return not all(1 / MAX_SIZE_RATIO <= ratio <= MAX_SIZE_RATIO for ratio in ratios)
