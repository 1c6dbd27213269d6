"""The commands that rank products for a query or a basket."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pkgraph
from pkgraph.cli import options, tables
from pkgraph.errors import InputError


def search_products(
    text: Annotated[list[str] | None, Argument(help="What a shopper would type.")] = None,
    queries_file: Annotated[
        Path | None, Option("--queries", help="A file of queries, with the column `query`.")
    ] = None,
    top: options.TopK = 10,
    encoding: options.Encoding = "utf-8",
    output_format: options.OutputFormat = "table",
) -> None:
    """Rank products for a search query."""
    if bool(text) == bool(queries_file):
        raise InputError("Give either a TEXT or --queries FILE.")
    with pkgraph.Shop() as shop:
        if queries_file:
            ranking = shop.search_many(queries_file, top=top, encoding=encoding)
        else:
            ranking = shop.search(" ".join(text or ()), top=top)
    tables.print_ranking(ranking, output_format, is_batch=bool(queries_file))


def recommend_products(
    products: Annotated[
        list[str] | None, Argument(metavar="PRODUCT...", help="The basket: ids, SKUs or titles.")
    ] = None,
    customer: Annotated[str | None, Option("--customer", help="Use this customer's history too.")] = None,
    baskets_file: Annotated[
        Path | None,
        Option(
            "--baskets", help="A file of baskets, with the columns session_id, product_id and, optionally, customer_id."
        ),
    ] = None,
    top: options.TopK = 10,
    encoding: options.Encoding = "utf-8",
    output_format: options.OutputFormat = "table",
) -> None:
    """Recommend products to add to a basket."""
    if bool(products or customer) == bool(baskets_file):
        raise InputError("Give either PRODUCT... or --baskets FILE.")
    with pkgraph.Shop() as shop:
        if baskets_file:
            ranking = shop.recommend_many(baskets_file, top=top, encoding=encoding)
        else:
            ranking = shop.recommend(*products or (), customer=customer, top=top)
    tables.print_ranking(ranking, output_format, is_batch=bool(baskets_file))
