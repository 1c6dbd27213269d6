"""The results of `evaluate --paper`, and their file `paper.json` in the home."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from pkgraph.home import Home, check_format_version, write_private_text
from pkgraph.models.registry import MODEL_SPECS, PaperRole
from pkgraph.progress import log_info

RESULTS_FILE_NAME = "paper.json"
RESULTS_FORMAT = 1

# The values of the column `part`.
SCORES_PART = "scores"
ANALYSIS_PART = "analysis"
CORRELATIONS_PART = "correlations"
MARGINS_PART = "margins"

# The values of the column `variant` in the part "analysis".
UNIFORM_VARIANT = "uniform"
SINGLE_TASK_VARIANT = "single task"
MEAN_POOLING_VARIANT = "mean pooling"
IDS_ONLY_VARIANT = "ids alone"
NO_CUSTOMER_VARIANT = "no customer"
NO_BASKET_DECODER_VARIANT = "no basket decoder"
PAIR_DECODER_VARIANT = "with pair decoder"
PUBLISHED_FORM_VARIANT = "as published"

PRIMARY_METRICS = ("hit", "recall", "micro_f1")  # each task has exactly one of them
# The paper's ratio of its model to the best baseline, in Hit@10, or in R@10 for search.
PUBLISHED_MARGINS = {
    "complement": 1.86,
    "co_view": 1.68,
    "substitute": 1.11,
    "search_seen": 1.44,
    "search_new": 1.82,
    "next_item": 1.21,
}


@dataclass(frozen=True, kw_only=True)
class ResultRow:
    """One metric of one model variant on one task. The field names are output columns.

    Attributes:
        error: The half width of the 95% confidence interval, if it is defined.
        questions: The sample size.
        note: For a margin, the best baseline.
    """

    part: str
    task: str
    model: str
    variant: str
    metric: str
    value: float
    error: float | None = None
    questions: int
    note: str = ""

    @property
    def label(self) -> str:
        """The model's name with its variant."""
        return format_model_label(self.model, self.variant)

    def has_role(self, *roles: PaperRole) -> bool:
        """Return whether the model is registered with one of `roles`."""
        return self.model in MODEL_SPECS and MODEL_SPECS[self.model].paper_role in roles


RESULT_COLUMNS = [column.name for column in fields(ResultRow)]


@dataclass(frozen=True)
class ExperimentResult:
    """The result of one experiment.

    Attributes:
        learning_rate: The selected learning rate, or None if the model is not tuned.
        rows: The metrics, which are empty if the experiment was skipped.
    """

    learning_rate: float | None
    rows: list[ResultRow]


@dataclass
class PaperResults:
    """The finished experiments of one shop.

    Attributes:
        fingerprint: A digest of the data, the seed and the settings.
        shop_id: The shop that was evaluated.
        load_number: The last load that was included.
        seed: The random seed.
        product_count: The number of products after preprocessing.
        skipped_tasks: The reason for each task that was not evaluated.
        date: The ISO date of the last experiment.
        experiments: The result of each experiment, by `Experiment.key`.
    """

    fingerprint: str
    shop_id: str
    load_number: int = 0
    seed: int = 0
    product_count: int = 0
    skipped_tasks: dict[str, str] = field(default_factory=dict)
    date: str = ""
    experiments: dict[str, ExperimentResult] = field(default_factory=dict)

    @property
    def rows(self) -> list[ResultRow]:
        """The rows of every experiment, followed by the margins."""
        rows = [row for result in self.experiments.values() for row in result.rows]
        return rows + compute_margins(rows)


# The fields of `PaperResults` that the file nests under "about", with their keys there.
_METADATA_KEYS = {
    "load_number": "load",
    "seed": "seed",
    "product_count": "products",
    "skipped_tasks": "left_out",
    "date": "date",
}


def format_model_label(model: str, variant: str) -> str:
    """Return "model (variant)", or only `model` if `variant` is empty."""
    return f"{model} ({variant})" if variant else model


def compute_margins(rows: list[ResultRow]) -> list[ResultRow]:
    """Divide the primary metrics of the proposed model and its ranker by those of the best baseline.

    Args:
        rows: The results of the experiments.

    Returns:
        The rows of the part "margins", for each task with a published margin and a baseline that scores above 0.
    """
    primary_rows = [row for row in rows if row.part == SCORES_PART and row.metric in PRIMARY_METRICS]
    margins = []
    for task in PUBLISHED_MARGINS:
        task_rows = [row for row in primary_rows if row.task == task]
        baseline_rows = [
            row
            for row in task_rows
            if row.has_role(PaperRole.KGE_BASELINE, PaperRole.RECOMMENDER_BASELINE) and row.value
        ]
        if not baseline_rows:
            continue
        best_baseline = max(baseline_rows, key=lambda row: row.value)
        margins += [
            replace(row, part=MARGINS_PART, value=row.value / best_baseline.value, error=None, note=best_baseline.label)
            for row in task_rows
            if row.has_role(PaperRole.PROPOSED, PaperRole.RANKER)
        ]
    return margins


def read_paper_results(home: Home) -> PaperResults | None:
    """Read the stored results.

    Args:
        home: The shop's home.

    Returns:
        The results, or None if the file is missing, is damaged or belongs to another shop.

    Raises:
        StateError: The file has a newer format.
    """
    path = home.path / RESULTS_FILE_NAME
    if not path.exists():
        return None
    try:
        document = json.loads(path.read_text(encoding="utf-8"))
        check_format_version(f"The file {path}", document["format"], RESULTS_FORMAT)
        results = _parse_results(document)
    except (ValueError, TypeError, KeyError, AttributeError):
        log_info(f"Ignoring {path}, which is damaged.")
        return None
    return results if results.shop_id == home.read_settings().shop_id else None


def write_paper_results(home: Home, results: PaperResults) -> None:
    """Replace the stored results.

    Args:
        home: The shop's home.
        results: The results to store.
    """
    document = {
        "format": RESULTS_FORMAT,
        "key": results.fingerprint,
        "shop": results.shop_id,
        "about": {key: getattr(results, name) for name, key in _METADATA_KEYS.items()},
        "runs": {key: asdict(result) for key, result in results.experiments.items()},
    }
    write_private_text(home.path / RESULTS_FILE_NAME, json.dumps(document))


def _parse_results(document: dict[str, Any]) -> PaperResults:
    experiments = {
        key: ExperimentResult(result["learning_rate"], [ResultRow(**row) for row in result["rows"]])
        for key, result in document["runs"].items()
    }
    metadata = {name: document["about"][key] for name, key in _METADATA_KEYS.items()}
    return PaperResults(document["key"], document["shop"], experiments=experiments, **metadata)
