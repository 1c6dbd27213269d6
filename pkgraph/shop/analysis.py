"""The methods of `Shop` that evaluate models, match taxonomies, and write embeddings and reports."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import pandas as pd

from pkgraph.config import check_top
from pkgraph.errors import InputError
from pkgraph.graph import schema
from pkgraph.graph.runs import vector_index
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.relations import NodeType
from pkgraph.shop.admin import PathLike, ShopAdmin
from pkgraph.shop.model_arguments import create_evaluation_configs
from pkgraph.shop.types import Input, ModelArguments, Names, PairScores

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

    from pkgraph.evaluation.holdout import Holdout


class AnalysisMethods(ShopAdmin):
    """Evaluation, taxonomy matching, embeddings and reports."""

    def evaluate(
        self,
        models: ModelArguments = None,
        *,
        seed: int = 0,
        device: str = "auto",
        settings: Mapping[str, Any] | None = None,
        pair_scores: PairScores | None = None,
    ) -> pd.DataFrame:
        """Score models and baselines on `split(seed)`. Neither the edges nor the current model change.

        Args:
            models: Names of models, and objects that follow `CustomModel`, which see only the training split. Without
                a name, pkgraph's own four are included.
            seed: The random seed of the split and of training.
            device: "auto", "cpu" or "cuda".
            settings: Model settings, with the keys of `--set`. They do not apply to an object.
            pair_scores: As for `train`. The default model with them is added as "auto+pair-scores".

        Returns:
            A row for each task, segment and model, with its metrics and their 95% intervals.

        Raises:
            PkgraphError: An argument is invalid, or nothing is loaded.
        """
        from pkgraph.pipeline.evaluation import holdout, report

        configs = create_evaluation_configs(models, seed, settings or {}, pair_scores)
        scores = holdout.evaluate_models(self.split(seed), configs, device)
        report.save_evaluation(self._database, scores)
        return scores

    def evaluate_paper(
        self,
        models: Names = None,
        *,
        seed: int = 0,
        device: str = "auto",
        settings: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Run the experiments of the PKG paper. Results are saved in the home, so a second call resumes.

        Args:
            models: The names of the models. The default is all.
            seed: The random seed of the splits and of training.
            device: "auto", "cpu" or "cuda".
            settings: Model settings, with the keys of `--set`.

        Returns:
            A row for each experiment, task and metric.

        Raises:
            PkgraphError: An argument is invalid, or nothing is loaded.
        """
        from pkgraph.pipeline.evaluation import paper

        if hasattr(models, "fit_predict"):
            raise InputError("The paper's protocol takes only model names. Pass an object to `evaluate`.")
        names = [models] if isinstance(models, str) else models
        return paper.evaluate_paper(self._database, names, seed, device, settings or {})

    def split(self, seed: int = 0) -> "Holdout":
        """Split the data as `evaluate` does, for comparing a model of your own.

        Args:
            seed: The random seed.

        Returns:
            The training data, the test requests of each task, and their scoring.

        Raises:
            PkgraphError: Nothing is loaded.
        """
        from pkgraph.pipeline.evaluation import holdout

        return holdout.create_holdout(self._database, seed)

    def to_hetero_data(self) -> "HeteroData":
        """Return the observed graph for PyTorch Geometric. It has no inferred edges, and no customer's or order's id.

        Returns:
            A graph whose nodes have features in `x`, and whose edges have `edge_weight` and `time`. The ids of a node
            type are in `graph[node_type].node_ids`, and in `graph.node_ids[node_type]`.

        Raises:
            PkgraphError: Nothing is loaded.
        """
        from pkgraph.pipeline.shop_data import read_current_dataset

        dataset = read_current_dataset(self._database)
        from pkgraph.models.custom.hetero_data import build_hetero_data

        return build_hetero_data(dataset)

    def match(
        self,
        taxonomy: PathLike,
        *,
        seeds: Input | None = None,
        top: int = 3,
        encoder: str | None = None,
        seed: int = 0,
        device: str = "auto",
        encoding: str = "utf-8",
    ) -> pd.DataFrame:
        """Map the shop's categories onto a standard taxonomy, and write the matches to the graph.

        Args:
            taxonomy: Google's or Shopify's taxonomy file.
            seeds: A file or a frame of confirmed matches.
            top: The number of matches for each category.
            encoder: A sentence encoder: its name on Hugging Face, or a directory.
            seed: The random seed.
            device: "auto", "cpu" or "cuda".
            encoding: The encoding of text files.

        Returns:
            A row for each match, with its score and whether it needs review.

        Raises:
            PkgraphError: An input is invalid, or the shop has no categories.
        """
        from pkgraph.pipeline import matching

        with self._database.serialize_writes():
            return matching.match_categories(
                self._database, taxonomy, seeds, check_top(top), encoder, seed, device, encoding
            )

    def merchant_feed(self, *, unreviewed: bool = False) -> pd.DataFrame:
        """Build a Merchant Center supplemental feed from the last match to Google's taxonomy.

        Args:
            unreviewed: Whether to include the matches that still need review.

        Returns:
            The `id` and the `google_product_category` of each product.

        Raises:
            PkgraphError: No category is matched to Google's taxonomy.
        """
        from pkgraph.pipeline import matching

        return matching.build_merchant_feed(self._database, unreviewed)

    def embeddings(self, kind: NodeType = "product", *, write: bool = False) -> pd.DataFrame:
        """Compute the current model's vectors.

        Args:
            kind: "product", "word" or "category".
            write: Whether to also store product vectors in Neo4j, under a vector index.

        Returns:
            The `id` and the `vector` of each node.

        Raises:
            PkgraphError: An argument is invalid, or the model has no vectors of this kind.
        """
        if kind not in get_args(NodeType) or (write and kind != "product"):
            raise InputError(
                "Embeddings are of kind product, word or category, and only product vectors can be written."
            )
        graph = self._database.require_loaded_graph()
        from pkgraph.pipeline import train

        if not write:
            return train.read_embeddings(self._database, kind)
        with self._database.serialize_writes(), graph.hold_writer_lock():
            vectors = train.read_embeddings(self._database, kind)
            vector_index.write_vectors(graph, vectors)
        return vectors

    def report(self, out: PathLike, *, products: int = 10_000) -> None:
        """Write the HTML report.

        Args:
            out: The output file.
            products: The number of best-selling products whose lists it includes.

        Raises:
            PkgraphError: An argument or a rule is invalid, or nothing is loaded.
        """
        from pkgraph.pipeline.evaluation import report

        report.write_report(self._database, Path(out), products)

    def bloom(self, out: PathLike) -> None:
        """Write a perspective for Neo4j Bloom, and create the full-text index on products if the graph lacks it.

        Args:
            out: The output file.

        Raises:
            PkgraphError: A rule is invalid.
        """
        from pkgraph.pipeline.order_migration import migrate_orders
        from pkgraph.reports import bloom

        if self._database.exists and self._database.read_shop_record():
            schema.create_fulltext_index(connect_with_current_lists(self._database))
            migrate_orders(self._database)
        Path(out).write_text(bloom.render_perspective(), encoding="utf-8")

    @staticmethod
    def write_browser_files(out: PathLike = ".") -> list[Path]:
        """Write a style file and an archive of favorites for Neo4j Browser. They contain no data of the shop.

        Args:
            out: The output directory. It is created if it is missing.

        Returns:
            The paths of the two files.
        """
        from pkgraph.reports import browser

        return browser.write_files(Path(out).expanduser())
