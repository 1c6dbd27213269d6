"""The HTML report: one self-contained file that makes no network request by default.

Shop text is embedded only as JSON, and the scripts insert it only as text nodes, which prevents script injection.
"""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass
from importlib.resources import files
from string import Template
from typing import Any

import pandas as pd

from pkgraph.evaluation.paper.results import PaperResults
from pkgraph.evaluation.results import EvaluationRecord
from pkgraph.reports.paper_section import render_paper_section

PRODUCT_COLUMNS = ["id", "title", "brand", "category", "price", "orders", "available", "sold_out", "image_url"]
SCRIPT_FILE_NAMES = ("dom.js", "products.js", "category_tree.js", "summary.js")
SCORE_DECIMALS = 3


@dataclass(frozen=True)
class RunSummary:
    """The number and the model of the published run."""

    number: int
    model_name: str


@dataclass(frozen=True)
class RelationCoverage:
    """The coverage of one relation's lists, over the products that are on sale or sold out.

    Attributes:
        product_count: The number of those products.
        source_count: The number of them that have a list.
        target_count: The number of them that occur in a list.
        order_count: The number of their order lines.
        covered_order_count: The number of order lines of the products that have a list.
    """

    product_count: int
    source_count: int
    target_count: int
    order_count: int
    covered_order_count: int


@dataclass(frozen=True)
class ListChange:
    """A row of the query `changes`: one product's changed list, or a relation's totals if `product_id` is None."""

    relation: str
    product_id: str | None
    label: str
    added_titles: list[str] | None
    removed_titles: list[str] | None
    note: str | None


@dataclass(frozen=True)
class ShopSummary:
    """The report's data other than products and lists.

    Attributes:
        created_at: The formatted time of the report.
        load_number: The last load.
        run: The published run, if there is one.
        category_sizes: Each category's path and its number of direct products.
        coverage: The coverage by relation name.
        changes: The changes since the previous run.
        evaluation: The last result of `evaluate`, if there is one.
    """

    created_at: str
    load_number: int
    run: RunSummary | None
    category_sizes: list[tuple[str, int]]
    coverage: dict[str, RelationCoverage]
    changes: list[ListChange]
    evaluation: EvaluationRecord | None


def render_report(
    products: pd.DataFrame,
    source_count: int,
    edges: pd.DataFrame,
    summary: ShopSummary,
    paper_results: PaperResults | None,
) -> str:
    """Render the report.

    Args:
        products: The `PRODUCT_COLUMNS` of the catalog, in display order.
        source_count: The number of leading products whose lists are included.
        edges: Their inferred edges: `source_id`, `relation`, `target_id`, `score`, `reason` and `novel`.
        summary: The other sections' data.
        paper_results: The results of `evaluate --paper`, if there are any.

    Returns:
        The HTML document.
    """
    data = asdict(summary) | _encode_lists(products, source_count, edges)
    script = "".join(_read_asset(name) for name in SCRIPT_FILE_NAMES)
    return Template(_read_asset("report.html")).substitute(
        style=_read_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Escaping "<" keeps shop text from closing the script element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        paper_section=render_paper_section(paper_results),
    )


def _read_asset(file_name: str) -> str:
    return files(__package__).joinpath("assets", file_name).read_text(encoding="utf-8")


def _encode_lists(products: pd.DataFrame, source_count: int, edges: pd.DataFrame) -> dict[str, Any]:
    """Encode the sources, their targets and their lists compactly, with products and reasons as indices."""
    sources = products[:source_count]
    other_products = products[source_count:]
    included_products = pd.concat([sources, other_products[other_products["id"].isin(edges["target_id"])]])
    product_ids = pd.Index(included_products["id"])
    edges = edges[edges["target_id"].isin(product_ids)]
    reason_indices, reasons = pd.factorize(edges["reason"])
    items = zip(
        product_ids.get_indexer(edges["target_id"]).tolist(),
        edges["score"].round(SCORE_DECIMALS),
        reason_indices.tolist(),
        map(int, edges["novel"]),
        strict=True,
    )
    lists: list[dict[str, list[Any]]] = [{} for _ in range(len(sources))]
    source_indices = product_ids.get_indexer(edges["source_id"])
    for source_index, relation, item in zip(source_indices, edges["relation"], items, strict=True):
        lists[source_index].setdefault(relation, []).append(item)
    return {
        "product_count": len(products),
        "product_columns": PRODUCT_COLUMNS,
        "products": json.loads(included_products[PRODUCT_COLUMNS].to_json(orient="values")),
        "lists": lists,
        "reasons": reasons.tolist(),
    }
