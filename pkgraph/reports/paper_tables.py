"""The tables of `evaluate --paper`, which the terminal and the HTML report share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from pkgraph.evaluation.paper import results, tasks
from pkgraph.evaluation.paper.results import PRIMARY_METRICS, PUBLISHED_MARGINS, ResultRow
from pkgraph.models.registry import PaperRole

METRIC_LABELS = {
    "hit": "Hit@10",
    "ndcg": "NDCG@10",
    "recall": "R@10",
    "map": "MAP@10",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
}
TASKS_BY_TABLE = {
    "Link prediction (Table 4)": tasks.LINK_TASKS,
    "Product classification (Table 4)": tasks.CLASSIFICATION_TASKS,
    "Next item (Table 5)": (tasks.NEXT_ITEM_TASK,),
    "Search (Table 5)": tasks.SEARCH_TASKS,
}
TASK_ORDER = [task for table_tasks in TASKS_BY_TABLE.values() for task in table_tasks]
# The label of each variant in a comparison. The key "" is the default variant.
SCHEDULE_LABELS = {"": "weighted", results.UNIFORM_VARIANT: "uniform", results.SINGLE_TASK_VARIANT: "single task"}
ABLATION_LABELS = {
    "": "full model",
    results.MEAN_POOLING_VARIANT: "mean pooling",
    results.IDS_ONLY_VARIANT: "ids alone",
    results.NO_CUSTOMER_VARIANT: "no customer",
    results.NO_BASKET_DECODER_VARIANT: "no basket decoder",
    results.PAIR_DECODER_VARIANT: "with pair decoder",
    results.PUBLISHED_FORM_VARIANT: "as published",
}


@dataclass(frozen=True)
class TextTable:
    """A table of formatted cells, with a title and a header row."""

    title: str
    header: list[str]
    rows: list[list[str]]


def build_result_tables(scores: pd.DataFrame) -> list[TextTable]:
    """Format the result of `Shop.evaluate_paper`.

    Args:
        scores: One row per `ResultRow`.

    Returns:
        The non-empty score tables, followed by the non-empty analysis tables.
    """
    rows = [ResultRow(**record) for record in scores.to_dict("records")]
    return build_score_tables(rows) + build_analysis_tables(rows)


def build_score_tables(rows: list[ResultRow]) -> list[TextTable]:
    """Format the paper's Tables 4 and 5, and the margins.

    Args:
        rows: The results, including the margins.

    Returns:
        The non-empty tables.
    """
    tables = []
    for title, table_tasks in TASKS_BY_TABLE.items():
        table_rows = [row for row in rows if row.part == results.SCORES_PART and row.task in table_tasks]
        tables.append(_build_percentage_table(title, table_rows, lambda row: row.label))
    if margins := [row for row in rows if row.part == results.MARGINS_PART]:
        tables.append(_build_margin_table(margins))
    return [table for table in tables if table.rows]


def build_analysis_tables(rows: list[ResultRow]) -> list[TextTable]:
    """Format the training schedules, the ablations and the task correlations.

    Args:
        rows: The results.

    Returns:
        The non-empty tables.
    """
    correlations = {
        (row.variant, row.task): f"{row.value:.2f}" for row in rows if row.part == results.CORRELATIONS_PART
    }
    tables = [
        _build_percentage_table("Training schedules", select_variants(rows, SCHEDULE_LABELS), lambda row: row.variant),
        _build_percentage_table("Ablations", select_variants(rows, ABLATION_LABELS), lambda row: row.variant),
        _pivot_cells("Task correlations", correlations, sorted({task for _, task in correlations})),
    ]
    return [table for table in tables if table.rows]


def select_variants(rows: list[ResultRow], variant_labels: dict[str, str]) -> list[ResultRow]:
    """Select the primary metrics of the proposed model's variants for a comparison.

    Args:
        rows: The results.
        variant_labels: The variants to compare, with their labels.

    Returns:
        The rows with `variant` replaced by its label, or no rows if fewer than two variants have results.
    """
    selected_rows = [
        replace(row, variant=variant_labels[row.variant])
        for row in rows
        if row.has_role(PaperRole.PROPOSED)
        and row.part != results.MARGINS_PART
        and row.variant in variant_labels
        and row.metric in PRIMARY_METRICS
    ]
    return selected_rows if len({row.variant for row in selected_rows}) > 1 else []


def format_metric_heading(row: ResultRow) -> str:
    """Return the task and the metric of `row`, such as "complement Hit@10"."""
    return f"{row.task} {METRIC_LABELS[row.metric]}"


def _build_margin_table(margins: list[ResultRow]) -> TextTable:
    labels = list(dict.fromkeys(row.label for row in margins))
    table_rows = []
    for task, published_margin in PUBLISHED_MARGINS.items():
        task_margins = [row for row in margins if row.task == task]
        best_baseline = task_margins[0].note if task_margins else "unmeasured"
        cells = {row.label: f"{row.value:.2f}" for row in task_margins}
        table_rows.append([task, best_baseline, *(cells.get(label, "") for label in labels), f"{published_margin:.2f}"])
    header = ["task", "best baseline", *labels, "published"]
    return TextTable("Margins: Hit@10 or R@10 over the best baseline's", header, table_rows)


def _build_percentage_table(title: str, rows: list[ResultRow], get_label: Callable[[ResultRow], str]) -> TextTable:
    cells = {(get_label(row), format_metric_heading(row)): _format_percentage(row) for row in rows}
    headings = [format_metric_heading(row) for row in sorted(rows, key=lambda row: TASK_ORDER.index(row.task))]
    return _pivot_cells(title, cells, list(dict.fromkeys(headings)))


def _format_percentage(row: ResultRow) -> str:
    if row.metric in PRIMARY_METRICS and row.error is not None:
        return f"{100 * row.value:.1f} ±{100 * row.error:.1f}"
    return f"{100 * row.value:.1f}"


def _pivot_cells(title: str, cells: dict[tuple[str, str], str], columns: list[str]) -> TextTable:
    """Build a table from cells keyed by (row label, column)."""
    labels = dict.fromkeys(label for label, _ in cells)
    rows = [[label, *(cells.get((label, column), "") for column in columns)] for label in labels]
    return TextTable(title, ["model", *columns], rows)
