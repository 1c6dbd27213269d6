"""The command that shows product types and their links."""

from typing import Annotated

from typer import Option

import pkgraph
from pkgraph.cli import options, output
from pkgraph.errors import InputError


def list_types(
    link_source: Annotated[
        str | None, Option("--links", metavar="NAME", help="Show what goes with a type, or with a product's type.")
    ] = None,
    search_text: Annotated[
        str | None, Option("--find", metavar="TEXT", help="Search all known types, in any of their languages.")
    ] = None,
    output_format: options.OutputFormat = "table",
) -> None:
    """Show each product's type and its confidence. Correct them in types.toml."""
    if link_source is not None and search_text is not None:
        raise InputError("Give either --links NAME or --find TEXT.")
    with pkgraph.Shop() as shop:
        if link_source is not None:
            rows = shop.list_type_links(link_source)
        elif search_text is not None:
            rows = shop.find_types(search_text)
        else:
            rows = shop.list_types()
    output.print_frame(rows, output_format)
