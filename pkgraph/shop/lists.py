"""The methods of `Shop` that read, export and rank lists."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pkgraph.config import ListConfig, check_top
from pkgraph.pipeline.lists.startup import connect_with_current_lists
from pkgraph.pipeline.query import list_shipped_queries, read_product_lists, read_published_lists, run_query
from pkgraph.relations import select_relations
from pkgraph.shop.admin import PathLike, ShopAdmin
from pkgraph.shop.types import Input, Names

if TYPE_CHECKING:
    from pkgraph.pipeline.serving.model_cache import ModelCache


class ListMethods(ShopAdmin):
    """Published lists, uploads, rules, searches, baskets and Cypher."""

    def lists(
        self,
        product: str,
        relations: Names = None,
        *,
        top: int = 10,
        min_score: float | None = None,
        novel_only: bool = False,
    ) -> pd.DataFrame:
        """Read one product's published lists.

        Args:
            product: An id, alias, SKU or title.
            relations: The relations to read. The default is all.
            top: The maximum length of a list.
            min_score: The minimum score of an edge.
            novel_only: Whether to omit the pairs that a session or an observed edge joins.

        Returns:
            A row for each edge, with its rank, score and reason.

        Raises:
            PkgraphError: The product is unknown or ambiguous, or no lists are published.
        """
        config = ListConfig.from_options(relations, top, min_score, novel_only)
        return read_product_lists(self._database, product, config.relations, top, min_score or 0, novel_only)

    def export(self, relations: Names = None, *, top: int | None = None) -> pd.DataFrame:
        """Read all published lists, under the current stock and rules.

        Args:
            relations: The relations to read. The default is all.
            top: The maximum length of a list. The default is no limit.

        Returns:
            A row for each edge, with the columns of `lists`.

        Raises:
            PkgraphError: A rule is invalid, or no lists are published.
        """
        graph = connect_with_current_lists(self._database)
        return read_published_lists(graph, select_relations(relations), top, None)

    def export_to(
        self,
        platform: str,
        out: PathLike,
        relations: Names = None,
        *,
        top: int | None = None,
        assume_no_picks: bool = False,
        without_sku: bool = False,
    ) -> pd.DataFrame:
        """Write the lists as files for a platform's importer, with an undo file and a diff.

        Args:
            platform: A platform that `export --to` accepts, such as "shopify".
            out: The output directory.
            relations: "complement", "substitute" or both (the default).
            top: The maximum length of a list. The default is what the platform shows.
            assume_no_picks: Whether to accept a product export that has no link columns.
            without_sku: Whether to also change the products that have no SKU, where the importer needs one.

        Returns:
            The diff: a row for each added or removed link.

        Raises:
            PkgraphError: No lists are published, or the loaded export lacks a column that a safe upload needs.
        """
        from pkgraph.loaders.upload_format import UploadOptions
        from pkgraph.pipeline import upload

        options = UploadOptions(None if top is None else check_top(top), assume_no_picks, without_sku)
        with self._database.serialize_writes():
            return upload.export_upload(self._database, platform, Path(out), relations, options)

    def rules(self) -> pd.DataFrame:
        """Check rules.toml, and apply it to the graph.

        Returns:
            A row for each rule, with the numbers of products that it matches.

        Raises:
            PkgraphError: A rule is invalid. The message names its line.
        """
        from pkgraph.pipeline.lists.policy_loader import describe_rules

        return describe_rules(self.home, connect_with_current_lists(self._database))

    def search(self, text: str, *, top: int = 10) -> pd.DataFrame:
        """Rank the products that are on sale for a query.

        Args:
            text: What a shopper would type.
            top: The maximum number of products.

        Returns:
            A row for each product, best first.

        Raises:
            PkgraphError: No model is trained, or the model cannot rank searches.
        """
        return self._model_cache.search_products([text] if text.strip() else [], check_top(top))

    def search_many(self, queries: Input, *, top: int = 10, encoding: str = "utf-8") -> pd.DataFrame:
        """Rank the products for each of several queries.

        Args:
            queries: A file or a frame with the column `query`.
            top: The maximum number of products for a query.
            encoding: The encoding of a text file.

        Returns:
            The rows of `search` for each distinct query.

        Raises:
            PkgraphError: The input is invalid, or as for `search`.
        """
        from pkgraph.pipeline.serving import request_tables

        rows = request_tables.read_request_table(queries, request_tables.QUERY_TABLE, encoding)
        return self._model_cache.search_products(rows["query"].tolist(), check_top(top))

    def recommend(self, *products: str, customer: str | None = None, top: int = 10) -> pd.DataFrame:
        """Rank the products that a basket lacks.

        Args:
            *products: The basket, as ids, aliases, SKUs or titles.
            customer: A customer whose purchase history is used too.
            top: The maximum number of products.

        Returns:
            A row for each product, best first.

        Raises:
            PkgraphError: A product is unknown, no model is trained, or the model cannot rank baskets.
        """
        return self._model_cache.recommend_for_basket(products, str(customer or ""), check_top(top))

    def recommend_many(self, baskets: Input, *, top: int = 10, encoding: str = "utf-8") -> pd.DataFrame:
        """Rank the products that each of several baskets lacks. Unknown products are skipped.

        Args:
            baskets: A file or a frame with `session_id`, `product_id` and, optionally, `customer_id`.
            top: The maximum number of products for a basket.
            encoding: The encoding of a text file.

        Returns:
            The rows of `recommend` for each basket.

        Raises:
            PkgraphError: The input is invalid, no model is trained, or the model cannot rank baskets.
        """
        from pkgraph.pipeline.serving import request_tables

        lines = request_tables.read_request_table(baskets, request_tables.BASKET_TABLE, encoding)
        return self._model_cache.recommend_for_baskets(
            lines["session_id"].tolist(), lines["product_id"].tolist(), lines["customer_id"].tolist(), check_top(top)
        )

    def query(self, query: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False) -> pd.DataFrame:
        """Run Cypher, or a shipped query.

        Args:
            query: Cypher, or a name from `queries`.
            parameters: The values of the query's parameters.
            write: Whether the query may change the graph.

        Returns:
            The rows of the result.

        Raises:
            PkgraphError: The query or a parameter is invalid.
        """
        return run_query(self._database, query, dict(parameters or {}), write)

    @staticmethod
    def queries() -> pd.DataFrame:
        """List the shipped queries.

        Returns:
            The `name`, the `question` and the `parameters` of each.
        """
        return list_shipped_queries()

    @cached_property
    def _model_cache(self) -> "ModelCache":
        from pkgraph.pipeline.serving.model_cache import ModelCache

        return ModelCache(self._database)
