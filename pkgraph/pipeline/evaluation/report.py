"""`report`: the data of the HTML report, and the stored evaluation that it shows."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from pkgraph import cypher
from pkgraph.errors import InputError
from pkgraph.evaluation.paper.results import read_paper_results
from pkgraph.evaluation.results import EvaluationRecord, ModelScore, read_evaluation, write_evaluation
from pkgraph.graph import journal
from pkgraph.graph.client import GraphClient
from pkgraph.graph.database import Database
from pkgraph.graph.runs import inferred_edges, run_store
from pkgraph.graph.storage import catalog_reader
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.ranking.rules import PRODUCT_RELATIONS
from pkgraph.relations import RELATIONS, Relation
from pkgraph.reports.html_report import ListChange, RelationCoverage, RunSummary, ShopSummary, render_report

MAX_CHANGED_LISTS = 20


def save_evaluation(database: Database, scores: pd.DataFrame) -> None:
    """Store an evaluation for the next report, unless it is empty or the shop has no home.

    Args:
        database: The shop's database.
        scores: The result of `evaluate_models`.
    """
    from pkgraph.models.baselines import BASELINE_NAMES  # imports the features, which `report` does not need

    if not database.home.exists or scores.empty:
        return
    overall_scores = scores[scores["segment"] == "all"]
    overall_scores = overall_scores.assign(baseline=overall_scores["model"].isin(BASELINE_NAMES))
    # The conversion to JSON replaces NaN with None.
    model_scores = [ModelScore(**row) for row in json.loads(overall_scores.to_json(orient="records"))]
    record = EvaluationRecord(_format_current_time(), _read_load_number(database.connect()), model_scores)
    write_evaluation(database.home, record)


def write_report(database: Database, output_path: Path, source_count: int) -> None:
    """Write the HTML report.

    Args:
        database: The shop's database.
        output_path: The file to write.
        source_count: The number of best-selling products whose lists are included.

    Raises:
        InputError: `source_count` is below 1.
    """
    if source_count < 1:
        raise InputError(f"--products must be 1 or more, not {source_count}.")
    graph = connect_with_current_lists(database)
    products, _ = catalog_reader.read_catalog(
        graph, "brand", "category", "price", "image_url", "orders", "available", "sold_out", "retired"
    )
    products = products[~products["retired"]].sort_values(["orders", "id"], ascending=[False, True])
    relations = [RELATIONS[name] for name in PRODUCT_RELATIONS]
    edges = inferred_edges.read_inferred_edges(graph, relations, None, products["id"][:source_count].tolist())
    summary = ShopSummary(
        created_at=_format_current_time(),
        load_number=_read_load_number(graph),
        run=_read_published_run(graph),
        category_sizes=graph.execute_read(cypher.load_query("read/catalog/category_sizes"))[0]["rows"],
        coverage={relation.name: _read_coverage(graph, relation) for relation in relations},
        changes=_read_changes(graph),
        evaluation=read_evaluation(database.home),
    )
    html = render_report(products, source_count, edges, summary, read_paper_results(database.home))
    output_path.write_text(html, encoding="utf-8")


def _read_load_number(graph: GraphClient) -> int:
    return journal.get_next_number(graph, journal.LOAD_LABEL) - 1


def _read_published_run(graph: GraphClient) -> RunSummary | None:
    entry = run_store.read_current_entry(graph)
    return RunSummary(entry["number"], entry["model"]) if entry else None


def _read_coverage(graph: GraphClient, relation: Relation) -> RelationCoverage:
    (row,) = graph.execute_read(cypher.load_query("read/inferred/coverage", type=relation.inferred_type))
    return RelationCoverage(
        product_count=row["products"],
        source_count=row["lists"],
        target_count=row["shown"],
        order_count=row["orders"],
        covered_order_count=row["covered_orders"],
    )


def _read_changes(graph: GraphClient) -> list[ListChange]:
    query = cypher.load_query("queries/lists/changes")
    rows = graph.read_consistent_lists(lambda: graph.execute_read(query, top=MAX_CHANGED_LISTS))
    return [
        ListChange(row["relation"], row["id"], row["product"], row["added"], row["removed"], row["note"])
        for row in rows
    ]


def _format_current_time() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
