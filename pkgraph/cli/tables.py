"""The table layouts of lists, rankings, load summaries and evaluation scores."""

from typing import TYPE_CHECKING

from pkgraph.cli import output
from pkgraph.progress import log_info

if TYPE_CHECKING:
    import pandas as pd

METRIC_COLUMNS = ("hit", "recall", "ndcg")


def print_load_summary(summary: "pd.DataFrame") -> None:
    """Print the row counts that `Shop.load` returns, and then each file's reasons for skipping rows."""
    from pkgraph.ingest.load_summary import condense_summary

    summary = condense_summary(summary)
    output.print_table(summary.drop(columns="reasons"))
    for row in summary[summary["skipped"] > 0].itertuples():
        reason_lines = row.reasons.replace("; ", "\n  ")
        print(output.replace_control_characters(f"\nSkipped in {row.file}:\n  {reason_lines}"))


def print_product_lists(lists: "pd.DataFrame") -> None:
    """Print the source product of the rows that `Shop.lists` returns, and then one table per relation."""
    if lists.empty:
        return
    title, product_id = lists.iloc[0][["source", "source_id"]]
    print(output.replace_control_characters(title if title == product_id else f"{title} ({product_id})"))
    for relation, rows in lists.groupby("relation", sort=False):
        column_labels = {"target": relation}
        if (rows["target"] != rows["target_id"]).any():
            column_labels["target_id"] = "id"
        print()
        output.print_table(rows[["rank", *column_labels, "score", "reason"]].rename(columns=column_labels))


def print_ranking(
    ranking: "pd.DataFrame", output_format: output.OutputFormat = "table", is_batch: bool = False
) -> None:
    """Print the result of a search or a recommendation.

    Args:
        ranking: The ranked products.
        output_format: "table", "csv" or "json".
        is_batch: Whether the table includes the first column, which identifies each row's query or basket.
    """
    if ranking.empty:
        log_info("No product that is on sale matches.")
    if output_format != "table":
        output.print_frame(ranking, output_format)
    elif len(ranking):
        columns = ["rank", "target", "target_id", "score", "reason"]
        if is_batch:
            columns.insert(0, ranking.columns[0])
        output.print_table(ranking[columns].rename(columns={"target": "product", "target_id": "id"}))


def print_paper_scores(scores: "pd.DataFrame") -> None:
    """Print the rows that `Shop.evaluate_paper` returns, in the layout of the paper's tables."""
    import pandas as pd

    from pkgraph.reports.paper_tables import build_result_tables

    for table in build_result_tables(scores):
        print(table.title)
        output.print_table(pd.DataFrame(table.rows, columns=table.header))
        print()
    if len(scores):
        print("Scores are percentages, with 95% intervals. PRG is the product relation graph.")
    else:
        log_info("The data is too thin to tell: it has no task for these models.")


def print_holdout_scores(scores: "pd.DataFrame") -> None:
    """Print one table per task of `Shop.evaluate`, with the overall metrics and the recall of each segment."""
    for task, task_scores in scores.groupby("task", sort=False):
        _print_task_scores(task, task_scores)
    if len(scores):
        print("Percentages for lists of 10, with 95% intervals. Head, tail and new give recall for those products.")


def _print_task_scores(task: str, scores: "pd.DataFrame") -> None:
    segment_scores = dict(list(scores.groupby("segment", sort=False)))
    overall_scores = segment_scores.pop("all")
    segment_sizes = ", ".join(f"{rows['questions'].iloc[0]:,} {segment}" for segment, rows in segment_scores.items())
    print(f"{task}: {overall_scores['questions'].iloc[0]:,} questions ({segment_sizes})")
    if overall_scores["note"].iloc[0]:
        print("The data is too thin to tell.\n")
        return
    columns = {metric: _format_intervals(overall_scores, metric) for metric in METRIC_COLUMNS}
    columns["coverage"] = [f"{100 * coverage:.1f}" for coverage in overall_scores["coverage"]]
    columns |= {segment: _format_intervals(rows, "recall") for segment, rows in segment_scores.items()}
    output.print_table(overall_scores[["model"]].assign(**columns))
    for calibration_error in overall_scores["calibration_error"].dropna():
        print(f"The ranker's scores are off by {calibration_error:.3f} on average (calibration error).")
    print()


def _format_intervals(scores: "pd.DataFrame", metric: str) -> list[str]:
    """Return "mean ±margin" in percent for each row, or "too thin" if its note marks too small a sample."""
    rows = zip(scores[metric], scores[f"{metric}_error"], scores["note"], strict=True)
    return ["too thin" if note else f"{100 * mean:.1f} ±{100 * margin:.1f}" for mean, margin, note in rows]
