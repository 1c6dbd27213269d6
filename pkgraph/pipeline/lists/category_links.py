"""The predicted links between categories, with their reasons."""

from typing import Protocol, cast

import pandas as pd
import pyarrow as pa

from pkgraph.data.category_pairs import count_category_pairs
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import Model
from pkgraph.progress import format_count
from pkgraph.ranking.policy import SCORE_DECIMALS
from pkgraph.ranking.runs import CATEGORY_LINK_SCHEMA

MIN_SCORE = 0.01


class _CategoryLinkModel(Protocol):
    def predict_category_links(self, top: int, /) -> pd.DataFrame: ...


def score_category_links(dataset: Dataset, model: Model, top: int, run_number: int) -> pd.DataFrame:
    """Predict which categories are bought together.

    Args:
        dataset: The shop's data.
        model: A model whose specification declares category links.
        top: The maximum number of links from one category.
        run_number: The `run` property of the links.

    Returns:
        The columns of CATEGORY_LINK_SCHEMA, with category paths in `source` and `target`.
    """
    links = cast(_CategoryLinkModel, model).predict_category_links(top).query(f"score >= {MIN_SCORE}")
    links = links.merge(count_category_pairs(dataset), how="left", on=["source_index", "target_index"])
    paths = dataset.get_ids("category")
    columns = {
        "source": paths[links["source_index"]].tolist(),
        "target": paths[links["target_index"]].tolist(),
        "score": links["score"].astype(float).round(SCORE_DECIMALS),
        "rank": links.groupby("source_index").cumcount() + 1,
        "novel": links["weight"].isna(),
        "reason": list(map(_format_reason, links["support"], links["lift"])),
        "run": [run_number] * len(links),
    }
    return pa.table(columns, CATEGORY_LINK_SCHEMA).to_pandas()


def _format_reason(support: float, lift: float) -> str:
    if pd.isna(support):
        return "predicted from the category vectors"
    if not support:
        return "their products are linked in the shop's own data"
    return f"{format_count(int(support), 'shopper')} bought from both, {round(lift):,} times chance"
