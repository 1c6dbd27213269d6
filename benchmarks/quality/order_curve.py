"""Recall@10 of complements as a shop's orders grow, next to text similarity and shrunk lift.

    python -m benchmarks.quality.order_curve DATA_DIRECTORY [--plot FILE.svg]

DATA_DIRECTORY has the plain tables `products.parquet` and `events.parquet`. The shop is its 3,000 best sellers that
have a category. Its orders are shuffled, and each size takes the first ones. In the orders beyond the largest size, a
pair is a complement if it crosses categories and is in 3 or more orders, at 3 times chance, with p below 0.0001.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.support.arguments import create_parser
from pkgraph.data.cooccurrence import is_significant
from pkgraph.data.request_batch import build_product_requests
from pkgraph.ingest.ingestion import build_dataset_from_inputs
from pkgraph.models import lifecycle
from pkgraph.models.registry import create_training_config

ORDER_COUNTS = (0, 100, 300, 1_000, 3_000, 10_000, 30_000)
PRODUCT_COUNT = 3_000
TOP_K = 10
LIST_LENGTH = 50  # exceeds TOP_K, because pairs within a category are removed afterwards
MIN_SUPPORT = 3
MIN_LIFT = 3
MAX_P_VALUE = 1e-4
LIFT_SMOOTHINGS = (0.3, 1, 3, 10)  # shrunk lift is scored at the best of these
SEED = 0


class OrderCurve:
    """The shop, its ground truth, and the scores of each method."""

    def __init__(self, data_directory: Path) -> None:
        products = pd.read_parquet(data_directory / "products.parquet").dropna(subset="category")
        events = pd.read_parquet(data_directory / "events.parquet")
        sales = events["product_id"][events["product_id"].isin(products["product_id"])].value_counts()
        products = products[products["product_id"].isin(sales.index[:PRODUCT_COUNT])]
        self._products = products.sort_values("product_id", ignore_index=True)
        self._events = events[events["product_id"].isin(products["product_id"])]
        order_ids = pd.Index(np.random.default_rng(SEED).permutation(self._events["session_id"].unique()))
        self._order_numbers = order_ids.get_indexer(self._events["session_id"])
        columns = pd.Index(self._products["product_id"]).get_indexer(self._events["product_id"])
        self._orders = sp.csr_matrix((np.ones(len(columns)), (self._order_numbers, columns))).sign()
        categories = pd.factorize(self._products["category"])[0]
        self._is_eligible = categories[:, None] != categories
        support, expected = _count_pairs(self._orders[max(ORDER_COUNTS) :])
        is_frequent = (support >= MIN_SUPPORT) & (support >= MIN_LIFT * expected)
        self._truth = is_frequent & is_significant(support, expected, MAX_P_VALUE) & self._is_eligible

    def score_text(self) -> float:
        """Return the recall of the TF-IDF cosine of the titles, by words or by letters, whichever is higher."""
        vectorizers = (TfidfVectorizer(), TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)))
        matrices = (vectorizer.fit_transform(self._products["title"]) for vectorizer in vectorizers)
        return max(self._compute_recall((vectors @ vectors.T).toarray()) for vectors in matrices)

    def score_shrunk_lift(self, order_count: int) -> float:
        """Return the recall of support / (expected support + smoothing) in the first `order_count` orders."""
        support, expected = _count_pairs(self._orders[:order_count])
        return max(self._compute_recall(support / (expected + smoothing)) for smoothing in LIFT_SMOOTHINGS)

    def score_default_model(self, order_count: int) -> float:
        """Return the recall of the default model, trained on the first `order_count` orders."""
        events = [self._events[self._order_numbers < order_count]] if order_count else []
        dataset = build_dataset_from_inputs(self._products, *events)
        checkpoint = lifecycle.fit_model(
            dataset, create_training_config("auto", SEED, {}, relations=["complement"]), "cpu"
        )
        requests = build_product_requests(dataset, "complement", np.flatnonzero(self._truth.any(1)))
        lists = lifecycle.load_model(checkpoint, dataset, "cpu").predict_top_k(requests, LIST_LENGTH)
        scores = np.zeros(self._truth.shape)
        scores[requests.source_indices[lists["row"]], lists["target"]] = lists["score"]
        return self._compute_recall(scores)

    def _compute_recall(self, scores: np.ndarray) -> float:
        sources = self._truth.any(1)
        scores = (scores * self._is_eligible)[sources]
        top_targets = np.argpartition(-scores, TOP_K, axis=1)[:, :TOP_K]
        hit_counts = np.take_along_axis(self._truth[sources] & (scores > 0), top_targets, 1).sum(1)
        return float(100 * np.mean(hit_counts / self._truth[sources].sum(1).clip(max=TOP_K)))


def _count_pairs(orders: sp.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return the [products, products] numbers of `orders` with both products, and their expectations by chance."""
    support = (orders.T @ orders).toarray()
    return support, np.outer(support.diagonal(), support.diagonal()) / max(orders.shape[0], 1)


def save_plot(table: pd.DataFrame, path: Path) -> None:
    """Draw one line for each column of `table`, whose index is the number of orders."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, recalls in table.items():
        axes.plot([f"{count:,}" for count in table.index], recalls, marker="o", label=name)
    axes.set(xlabel="Orders", ylabel="Recall@10 of complements, %", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "pkgraph"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    """Print the recall of each method at each number of orders."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    curve = OrderCurve(arguments.data_directory)
    columns = {
        "pkgraph": [curve.score_default_model(count) for count in ORDER_COUNTS],
        "Text similarity": curve.score_text(),
        "Shrunk lift": [curve.score_shrunk_lift(count) for count in ORDER_COUNTS],
    }
    table = pd.DataFrame(columns, index=ORDER_COUNTS)
    print(table.round(1).to_string())
    if arguments.plot:
        save_plot(table, arguments.plot)


if __name__ == "__main__":
    main()
