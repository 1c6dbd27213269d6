"""`evaluate --paper`: the paper's experiments on a shop's data, with a checkpoint of the results after each."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from pkgraph.config import TrainingConfig
from pkgraph.data.dataset import Dataset
from pkgraph.errors import InputError, StateError
from pkgraph.evaluation.paper.plan import plan_experiments
from pkgraph.evaluation.paper.results import (
    RESULT_COLUMNS,
    ExperimentResult,
    PaperResults,
    compute_margins,
    format_model_label,
    read_paper_results,
    write_paper_results,
)
from pkgraph.evaluation.paper.splits import PaperSplits
from pkgraph.evaluation.paper.tasks import TASK_REQUIREMENTS
from pkgraph.graph import journal
from pkgraph.graph.database import Database
from pkgraph.models import lifecycle
from pkgraph.models.registry import MODEL_SPECS, PaperRole, create_training_config, get_model_spec
from pkgraph.pipeline.evaluation.paper_experiment import run_experiment
from pkgraph.pipeline.shop_data import read_current_dataset
from pkgraph.progress import format_count, log_info, suppress_info_logs

PROTOCOL_VERSION = 5  # increment it when the protocol or a model's defaults change, to invalidate stored results
VARIED_SETTINGS = ("graph", "schedule", "pooling", "features", "customer", "basket_decoder", "pair_decoder")
TUNED_MODEL_SETTINGS = {
    "dimensions": 100,
    "max_examples": 2_000_000,
    "start": "random",
    "word_start": "random",
    "pair_decoder": "dot",  # the other decoder reads a pair's counts, which the protocol removes for every tested pair
}


def evaluate_paper(
    database: Database, model_names: Iterable[str] | None, seed: int, device: str, settings: Mapping[str, Any]
) -> pd.DataFrame:
    """Run the paper's experiments, resuming from the results in the home if the inputs are unchanged.

    Args:
        database: The shop's database.
        model_names: The models to evaluate, or None for all.
        seed: The random seed.
        device: The torch device, or "auto".
        settings: The values of `--set`.

    Returns:
        One row per `ResultRow`.

    Raises:
        InputError: An option is invalid.
        StateError: No data is loaded.
    """
    configs = parse_training_configs(model_names, seed, settings)
    for config in configs.values():
        lifecycle.check_device(config, device)
    graph = database.require_loaded_graph()
    dataset = read_current_dataset(database)
    database.initialize_shop()  # a machine that only connects to the database has no home yet
    home = database.home
    fingerprint = _compute_fingerprint(dataset, seed, settings)
    results = read_paper_results(home)
    if results and results.fingerprint != fingerprint:
        log_info("The data, the seed or the settings have changed, so the earlier results are replaced.")
        results = None
    if results is None:
        results = PaperResults(fingerprint, home.read_settings().shop_id or "")
    results.load_number = journal.get_next_number(graph, journal.LOAD_LABEL) - 1
    results.seed = seed
    splits = PaperSplits(dataset, seed)
    return run_experiments(splits, configs, device, results, lambda: write_paper_results(home, results))


def parse_training_configs(
    model_names: Iterable[str] | None, seed: int, settings: Mapping[str, Any]
) -> dict[str, TrainingConfig]:
    """Validate the options, and give every tuned model the same training budget.

    Args:
        model_names: The models to evaluate, or None for all.
        seed: The random seed.
        settings: The values of `--set`.

    Returns:
        The configuration of each model, in execution order.

    Raises:
        InputError: A model or a setting is invalid, or a setting is one of `VARIED_SETTINGS`.
    """
    for key in settings:
        if key in VARIED_SETTINGS:
            raise InputError(f"--paper varies the setting {key}, so it cannot be set.")
    configs = {}
    for name in model_names or MODEL_SPECS:
        default_settings = TUNED_MODEL_SETTINGS if get_model_spec(name).is_paper_tuned else {}
        configs[name] = create_training_config(name, seed, {**default_settings, **settings})
    return {name: configs[name] for name in _list_models_in_execution_order() if name in configs}


def run_experiments(
    splits: PaperSplits,
    configs: Mapping[str, TrainingConfig],
    device: str,
    results: PaperResults,
    save_results: Callable[[], None],
) -> pd.DataFrame:
    """Run the experiments that `results` does not contain, and add them to it.

    Args:
        splits: The data.
        configs: The result of `parse_training_configs`.
        device: The torch device, or "auto".
        results: The results so far, which are updated in place.
        save_results: Called after each experiment.

    Returns:
        One row per `ResultRow` of the models in `configs`, followed by the margins.
    """
    results.product_count = len(splits.datasets["sessions"].products)
    results.skipped_tasks = {
        task: f"the shop has too few {requirement}"
        for task, requirement in TASK_REQUIREMENTS.items()
        if task not in splits.tasks
    }
    for task, reason in results.skipped_tasks.items():
        log_info(f"Left out {task}: {reason}.")
    experiments = [experiment for name in configs for experiment in plan_experiments(name, splits)]
    pending_experiments = [experiment for experiment in experiments if experiment.key not in results.experiments]
    if experiments:
        _log_plan(splits, results.product_count, len(experiments), len(pending_experiments))

    for number, experiment in enumerate(pending_experiments, 1):
        start_time = time.monotonic()
        try:
            with suppress_info_logs():  # training logs would obscure the one progress line per experiment
                result = run_experiment(experiment, splits, configs[experiment.model], device, results)
            status = f"{time.monotonic() - start_time:.0f} s"
        except StateError as error:
            result = ExperimentResult(learning_rate=None, rows=[])
            status = f"left out. {error}"
        results.experiments[experiment.key] = result
        results.date = f"{datetime.now(UTC):%Y-%m-%d}"
        save_results()
        label = format_model_label(experiment.model, experiment.variant)
        log_info(f"[{number}/{len(pending_experiments)}] {label} on {', '.join(experiment.tasks)}: {status}")

    rows = [row for experiment in experiments for row in results.experiments[experiment.key].rows]
    frame = pd.DataFrame([asdict(row) for row in rows + compute_margins(rows)], columns=RESULT_COLUMNS)
    return frame.astype({"value": float, "error": float, "questions": "Int64", "note": "str"})


def _list_models_in_execution_order() -> list[str]:
    """Return the baselines first, and the default model last."""
    baselines = [
        name
        for role in (PaperRole.KGE_BASELINE, PaperRole.RECOMMENDER_BASELINE)
        for name, spec in MODEL_SPECS.items()
        if spec.paper_role is role
    ]
    return baselines + [name for name in reversed(MODEL_SPECS) if name not in baselines]


def _log_plan(splits: PaperSplits, product_count: int, experiment_count: int, pending_count: int) -> None:
    message = f"Using {format_count(product_count, 'product')}."
    if splits.removed_line_fraction:
        message += f" Hiding the held-out pairs removes {splits.removed_line_fraction:.0%} of the session lines."
    log_info(message)
    log_info(f"{format_count(pending_count, 'run')} to do, and {experiment_count - pending_count} already finished.")


def _compute_fingerprint(dataset: Dataset, seed: int, settings: Mapping[str, Any]) -> str:
    """Return a digest of every input that affects the results, which excludes stock."""
    # The keys are part of the digest, so renaming one invalidates stored results.
    tables = {
        "products": dataset.products.drop(columns=["listed", "available"]),
        "words": dataset.words,
        "categories": dataset.categories,
        "page_words": dataset.product_words,
        "memberships": dataset.memberships,
        "purchases": dataset.purchases,
        "views": dataset.views,
        "clicks": dataset.clicks,
        "queries": dataset.queries,
        "query_words": dataset.query_words,
        "links": dataset.links,
        "customers": dataset.customers,
    }
    setting_texts = {key: str(value) for key, value in settings.items()}
    digest = hashlib.sha256(json.dumps([PROTOCOL_VERSION, seed, setting_texts], sort_keys=True).encode())
    for name, table in tables.items():
        digest.update(name.encode() + pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return digest.hexdigest()
