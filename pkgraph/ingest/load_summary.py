"""The summary of a load: how many rows of each input were used, and why the others were skipped."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from pkgraph.ingest.derived.constants import PRODUCT_SOURCE_RELATIONS, PRODUCT_TARGET_RELATIONS
from pkgraph.ingest.merging.skip_reasons import ALREADY_LOADED, DUPLICATE_ROW
from pkgraph.ingest.staging.staged_input import StagedInput
from pkgraph.ingest.workspace import Workspace
from pkgraph.loaders.plain import ALIASES, EVENTS, LINKS, PRODUCTS
from pkgraph.progress import format_count

EXAMPLE_COUNT = 3
MAX_LISTED_INPUTS = 3  # of one kind; more are reported together

_IS_VALID_ROW_SQL = f"(skip IS NULL OR skip = '{ALREADY_LOADED}')"

# For each table, the aggregate over an input's valid rows that counts each kind of entity.
_ENTITY_COUNTS_SQL = {
    PRODUCTS: {
        "product": "count(DISTINCT coalesce((SELECT id FROM product_keys WHERE key = product_id), product_id))",
        "variant": "count(DISTINCT product_id) FILTER (product_id IN (SELECT key FROM product_keys WHERE variant))",
    },
    EVENTS: {
        "order": "count(DISTINCT session_id) FILTER (event = 'purchase')",
        "visit": "count(DISTINCT session_id) FILTER (event <> 'purchase')",
        "customer": "count(DISTINCT customer_id)",
    },
    LINKS: {"link": "count(*)", "source": "count(DISTINCT source_id)"},
    ALIASES: {"alias name": "count(*)"},
}

_RESOLVED_KEYS_SQL = "(SELECT key FROM product_keys WHERE id IS NOT NULL)"
_IS_MATCHED_ROW_SQL = {
    EVENTS: """product_id IN (
        SELECT key FROM line_keys WHERE id IS NOT NULL AND NOT is_implicit UNION SELECT key FROM disambiguated_keys
    )""",
    LINKS: f"""
        (relation NOT IN {PRODUCT_SOURCE_RELATIONS} OR source_id IN {_RESOLVED_KEYS_SQL})
        AND (relation NOT IN {PRODUCT_TARGET_RELATIONS} OR target_id IN {_RESOLVED_KEYS_SQL})
    """,
}


def summarize_inputs(workspace: Workspace, inputs: list[StagedInput]) -> pd.DataFrame:
    """Summarize the inputs of a load.

    Args:
        workspace: The workspace, after `inputs` are merged.
        inputs: The staged inputs.

    Returns:
        One row for each input. `match_rate` is the share of its valid event or link rows whose products are known.
    """
    workspace.require("product_keys")
    return pd.DataFrame([_summarize_input(workspace, staged) for staged in inputs]).astype({"match_rate": float})


def condense_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the result of `summarize_inputs` for display, with one row for many inputs of one format and table."""
    rows: list[tuple[object, object]] = []
    for _, group in summary.groupby(["format", "table"], sort=False):
        rows += (
            group.to_dict("index").items() if len(group) <= MAX_LISTED_INPUTS else [(group.index[0], _sum_rows(group))]
        )
    return pd.DataFrame.from_dict(dict(rows), orient="index").sort_index().astype({"match_rate": float})


def format_input_names(names: Sequence[str]) -> str:
    """Return a label for several inputs, such as "a.csv and 11 more files"."""
    return names[0] if len(names) == 1 else f"{names[0]} and {format_count(len(names) - 1, 'more file')}"


def format_examples(examples: list[Any], total_count: int) -> str:
    """Return `examples` separated by commas, with an ellipsis if there are fewer than `total_count`."""
    return ", ".join(map(repr, examples)) + (", ..." if total_count > len(examples) else "")


def _sum_rows(rows: pd.DataFrame) -> dict[str, Any]:
    """Return the total of the summary `rows`, with the example lines of the first input that has each skip reason."""
    entity_counts: Counter[str] = Counter()
    skip_counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for row in rows.itertuples():
        for count, noun in re.findall(r"(\d[\d,]*) ([a-z ]+?)s?(?:, |$)", row.holds):
            entity_counts[noun] += int(count.replace(",", ""))
        for reason, count, lines in re.findall(r"(.+?): ([\d,]+) \((.+?)\)(?:; |$)", row.reasons):
            skip_counts[reason] += int(count.replace(",", ""))
            examples.setdefault(reason, f"{row.file}, {lines}")
    del entity_counts["customer"]  # one customer is in many files, so these counts cannot be added
    matched_rows = rows[rows["match_rate"].notna()]
    return {
        "file": format_input_names(rows["file"].tolist()),
        **rows.iloc[0][["format", "table"]],
        **rows[["rows", "used", "skipped"]].sum(),
        "match_rate": (rows["match_rate"] * rows["rows"]).sum() / matched_rows["rows"].sum()
        if len(matched_rows)
        else None,
        "holds": ", ".join(format_count(count, noun) for noun, count in entity_counts.items()),
        "reasons": "; ".join(
            f"{reason}: {count:,} ({examples[reason]})" for reason, count in skip_counts.most_common()
        ),
    }


def _summarize_input(workspace: Workspace, staged: StagedInput) -> dict[str, Any]:
    source = staged.source
    line_count = workspace.fetch_value(f"SELECT count(DISTINCT line) FROM {staged.table}")
    skip_groups = _count_skipped_lines(workspace, staged)
    skipped_count = sum(group_count for _, group_count, _ in skip_groups)
    return {
        "file": source.name,
        "format": source.format,
        "table": source.table.name,
        "rows": line_count,
        "used": line_count - skipped_count,
        "skipped": skipped_count,
        "match_rate": _compute_match_rate(workspace, staged),
        "holds": _describe_entities(workspace, staged),
        "reasons": "; ".join(
            f"{reason}: {group_count:,} ({source.unit} {format_examples(example_lines, group_count)})"
            for reason, group_count, example_lines in skip_groups
        ),
    }


def _count_skipped_lines(workspace: Workspace, staged: StagedInput) -> list[tuple[str, int, list[int]]]:
    """Return each skip reason with its line count and its first lines, the most frequent first."""
    # A line that yielded several rows is skipped if any of them is invalid, or if none is new.
    return workspace.fetch_rows(f"""
        WITH line_reasons AS (
            SELECT line, coalesce(
                min(skip) FILTER (skip NOT IN ('{ALREADY_LOADED}', '{DUPLICATE_ROW}')),
                if(count(skip) = count(*), min(skip), NULL)
            ) AS reason
            FROM {staged.table} WHERE line IN (SELECT line FROM {staged.table} WHERE skip NOT NULL) GROUP BY line
        )
        SELECT reason, count(*) AS line_count, min(line, {EXAMPLE_COUNT}) FROM line_reasons WHERE reason NOT NULL
        GROUP BY reason ORDER BY line_count DESC, reason
    """)


def _describe_entities(workspace: Workspace, staged: StagedInput) -> str:
    aggregates = _ENTITY_COUNTS_SQL[staged.source.table]
    (counts,) = workspace.fetch_rows(
        f"SELECT {', '.join(aggregates.values())} FROM {staged.table} WHERE {_IS_VALID_ROW_SQL}"
    )
    return ", ".join(format_count(count, noun) for count, noun in zip(counts, aggregates, strict=True) if count)


def _compute_match_rate(workspace: Workspace, staged: StagedInput) -> float | None:
    is_matched = _IS_MATCHED_ROW_SQL.get(staged.source.table)
    if is_matched is None or not workspace.fetch_rows("FROM catalog LIMIT 1"):
        return None
    workspace.require("line_keys", "disambiguated_keys")
    match_rate: float | None = workspace.fetch_value(
        f"SELECT avg(({is_matched})::INT) FROM {staged.table} WHERE {_IS_VALID_ROW_SQL}"
    )
    return match_rate
