"""The train/test split that `Shop.split` returns, with the test requests of each task and their scoring."""

import numpy as np
import pandas as pd

from pkgraph.data import sparse
from pkgraph.data.dataset import Dataset
from pkgraph.data.request_batch import RequestBatch
from pkgraph.data.splitting import split_dataset
from pkgraph.errors import InputError
from pkgraph.evaluation import metrics
from pkgraph.features.ground_truth import LabeledRequests, sample_labeled_requests
from pkgraph.relations import BASKET, RELATIONS, TASKS

TEST_FRACTION = 0.2
MAX_REQUEST_COUNT = 4_000  # per task
HEAD_FRACTION = 0.2  # of the products with at least one interaction
SEGMENTS = ("all", "head", "tail", "new")


class Holdout:
    """A train/test split. Train on `products`, `events` and `links`, predict for `questions`, then call `score`.

    Args:
        dataset: All of the shop's data.
        seed: The seed of the split and of the sample of requests.

    Attributes:
        training_dataset: The training data in the form that pkgraph's own models take.
    """

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._split = split_dataset(dataset, TEST_FRACTION, seed)
        self.training_dataset = self._split.train
        self._test_sets: dict[str, LabeledRequests] = {}
        for task in TASKS:
            test_set = sample_labeled_requests(self._split, task, MAX_REQUEST_COUNT, seed)
            if len(test_set):
                self._test_sets[task] = test_set
        self._product_ids = dataset.get_ids("product")
        self._product_segments = _assign_segments(self.training_dataset)

    @property
    def tasks(self) -> list[str]:
        """The tasks that have test labels."""
        return list(self._test_sets)

    @property
    def cut(self) -> pd.Timestamp | None:
        """The last timestamp of the training period, or None if the split is random."""
        if self._split.cutoff_time is None:
            return None
        return pd.Timestamp(self._split.cutoff_time, unit="us", tz="UTC")

    @property
    def products(self) -> pd.DataFrame:
        """The catalog without the held-out categories and words. `title` contains all of a product's words."""
        dataset = self.training_dataset

        def join_by_product(products: pd.Series, values: pd.Index, separator: str) -> pd.Series:
            return pd.Series(values).groupby(products.to_numpy()).agg(separator.join)

        words = dataset.product_words
        memberships = dataset.memberships.sort_values("primary", ascending=False, kind="stable")
        return pd.DataFrame(
            {
                "product_id": dataset.products["id"],
                "title": join_by_product(words["product_index"], dataset.get_ids("word")[words["word_index"]], " "),
                "brand": dataset.products["brand"],
                "category": join_by_product(
                    memberships["product_index"], dataset.get_ids("category")[memberships["category_index"]], "|"
                ),
                "price": dataset.products["price"],
            }
        )

    @property
    def events(self) -> pd.DataFrame:
        """The training events as a plain table, with sequential numbers as session and customer ids."""
        dataset = self.training_dataset
        clicks = dataset.clicks.assign(query=dataset.queries["text"].to_numpy()[dataset.clicks["query"]])
        tables = {"purchase": dataset.purchases, "view": dataset.views, "search": clicks}
        rows = pd.concat(tables, names=["event"]).reset_index()
        return pd.DataFrame(
            {
                "session_id": rows["session"].astype("str"),
                "product_id": self._product_ids[rows["product_index"]],
                "event": rows["event"],
                "timestamp": pd.to_datetime(rows["time"], unit="us", utc=True).where(rows["time"] > 0),
                "query": rows["query"],
                "customer_id": _format_customer_ids(rows["shopper"]),
            }
        )

    @property
    def links(self) -> pd.DataFrame:
        """The supplied training links as a plain table."""
        rows = self.training_dataset.links.reset_index()
        return pd.DataFrame(
            {
                "source_id": self._product_ids[rows["source_index"]],
                "relation": rows["relation"],
                "target_id": self._product_ids[rows["target_index"]],
                "weight": rows["weight"],
            }
        )

    def questions(self, task: str) -> pd.DataFrame:
        """Return the test requests of a task.

        Args:
            task: One of `tasks`.

        Returns:
            The key column: `query` for search, `session_id` for baskets, and otherwise `source_id`. A basket has one
            row per product, with `product_id` and `customer_id`.

        Raises:
            InputError: The task has no test labels.
        """
        keys = self._build_request_keys(task)
        if task != BASKET:
            return keys.drop_duplicates().to_frame().reset_index(drop=True)
        requests = self.get_requests(task)
        rows = sparse.get_row_indices(requests.input_products)
        shoppers = pd.Series(requests.source_indices[rows])
        return pd.DataFrame(
            {
                "session_id": keys[rows].array,
                "product_id": self._product_ids[requests.input_products.indices],
                "customer_id": _format_customer_ids(shoppers).where(shoppers >= 0),
            }
        )

    def truth(self, task: str) -> pd.DataFrame:
        """Return the test labels of a task.

        Args:
            task: One of `tasks`.

        Returns:
            The key column of `questions` and `target_id`, with one row per relevant target.

        Raises:
            InputError: The task has no test labels.
        """
        labels = self._get_test_set(task).labels
        keys = self._build_request_keys(task)[sparse.get_row_indices(labels)]
        return keys.to_frame().assign(target_id=self._get_target_ids(task)[labels.indices]).reset_index(drop=True)

    def score(self, lists: pd.DataFrame, task: str) -> pd.DataFrame:
        """Score an external model's ranked lists.

        Args:
            lists: The key column of `questions`, `target_id` and `rank`.
            task: One of `tasks`.

        Returns:
            Hit rate, recall, NDCG and coverage at 10, with one row per popularity segment.

        Raises:
            InputError: The task has no test labels, a column is missing, or a `target_id` is unknown.
        """
        keys = self._build_request_keys(task)
        key_column = str(keys.name)
        required_columns = [key_column, "target_id", "rank"]
        if missing_columns := set(required_columns) - set(lists.columns):
            raise InputError(f"The ranked rows lack the column {', '.join(sorted(missing_columns))}.")
        ranked_rows = lists[required_columns].astype({key_column: "str", "target_id": "str"})
        predictions = keys.rename_axis("row").reset_index().merge(ranked_rows)
        predictions = predictions.sort_values(["row", "rank"], kind="stable").drop_duplicates(["row", "target_id"])
        predictions["target"] = self._get_target_ids(task).get_indexer(predictions["target_id"])
        unknown_ids = predictions["target_id"][predictions["target"] < 0]
        if len(unknown_ids):
            raise InputError(f"The target_id {unknown_ids.iloc[0]!r} is not in this shop.")
        is_excluded = metrics.is_relevant(predictions, self.get_requests(task).excluded_pairs)
        return self._score_segments(predictions[~is_excluded], task)

    def get_requests(self, task: str) -> RequestBatch:
        """Return the test requests of a task in the form that pkgraph's own models take.

        Args:
            task: One of `tasks`.

        Raises:
            InputError: The task has no test labels.
        """
        return self._get_test_set(task).requests

    def score_predictions(self, predictions: pd.DataFrame, task: str, is_calibrated: bool = False) -> pd.DataFrame:
        """Score the predictions of one of pkgraph's own models.

        Args:
            predictions: The result of `predict_top_k` on `get_requests(task)`.
            task: One of `tasks`.
            is_calibrated: Whether the scores are probabilities.

        Returns:
            The rows of `score`, with a `calibration_error` for the segment "all" if `is_calibrated`.
        """
        calibration_error = np.nan
        if is_calibrated:
            is_hit = metrics.is_relevant(predictions, self._get_test_set(task).labels)
            calibration_error = metrics.compute_calibration_error(predictions["score"].to_numpy(), is_hit)
        scores = self._score_segments(predictions, task)
        return scores.assign(calibration_error=np.where(scores["segment"] == "all", calibration_error, np.nan))

    def _score_segments(self, predictions: pd.DataFrame, task: str) -> pd.DataFrame:
        test_set = self._get_test_set(task)
        predictions = predictions.groupby("row").head(metrics.TOP_K)
        request_metrics = metrics.compute_request_metrics(predictions, test_set.labels)
        if task in (BASKET, "search"):
            # These requests have no source product, so their first relevant target determines the segment.
            segment_products = test_set.labels.indices[test_set.labels.indptr[:-1]]
        else:
            segment_products = test_set.requests.source_indices
        rows = []
        for segment in SEGMENTS:
            is_in_segment = (self._product_segments[segment_products] == segment) | (segment == "all")
            predicted_targets = predictions["target"][is_in_segment[predictions["row"]]]
            coverage = predicted_targets.nunique() / test_set.requests.target_mask.sum()
            summary = metrics.summarize_metrics(request_metrics[is_in_segment])
            rows.append({"task": task, "segment": segment, **summary, "coverage": coverage})
        return pd.DataFrame(rows)

    def _get_test_set(self, task: str) -> LabeledRequests:
        if task not in self._test_sets:
            task_names = ", ".join(self._test_sets) or "none"
            raise InputError(f"The test data has no labels for the task {task!r}. Tasks with labels: {task_names}.")
        return self._test_sets[task]

    def _build_request_keys(self, task: str) -> pd.Series:
        sources = self.get_requests(task).source_indices
        if task == BASKET:
            return pd.Series([f"basket {row}" for row in range(len(sources))], name="session_id", dtype="str")
        if task == "search":
            return pd.Series(sources, name="query", dtype="str")
        return pd.Series(self._product_ids[sources], name="source_id")

    def _get_target_ids(self, task: str) -> pd.Index:
        return self.training_dataset.get_ids(RELATIONS[task].target if task in RELATIONS else "product")


def _assign_segments(dataset: Dataset) -> np.ndarray:
    """Return "head", "tail" or "new" for each product, by its interaction count."""
    counts = metrics.count_product_interactions(dataset)
    head_threshold = np.quantile(counts[counts > 0], 1 - HEAD_FRACTION) if counts.any() else 0
    return np.select([counts == 0, counts > head_threshold], ["new", "head"], "tail")


def _format_customer_ids(shoppers: pd.Series) -> pd.Series:
    return "shopper " + shoppers.astype("str")
