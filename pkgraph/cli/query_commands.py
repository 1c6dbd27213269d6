"""The commands that read the graph or the model."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pkgraph
from pkgraph.cli import options, output
from pkgraph.errors import InputError
from pkgraph.progress import format_count, log_info
from pkgraph.relations import NodeType


def export_embeddings(
    output_file: Annotated[
        Path | None, Option("--out", help=f"A file ending in {', '.join(output.FILE_SUFFIXES)}.")
    ] = None,
    node_type: Annotated[NodeType, Option("--kind", help="The kind of node whose vectors to save.")] = "product",
    should_write: Annotated[
        bool, Option("--write", help="Store product vectors in Neo4j, under a vector index.")
    ] = False,
) -> None:
    """Save ids and vectors to a file, or to the graph."""
    if output_file:
        output.validate_output_file(output_file)
    elif not should_write:
        raise InputError("Choose a destination for the vectors: --out FILE, --write, or both.")
    with pkgraph.Shop() as shop:
        vectors = shop.embeddings(node_type, write=should_write)
    if output_file:
        output.save_frame(vectors, output_file)
        log_info(f"Saved {format_count(len(vectors), f'{node_type} vector')} to {output_file}")
    if should_write:
        log_info("Each Product has `embedding`, under the vector index pkgraph_product_embedding.")


def run_query(
    cypher: Annotated[
        str | None, Argument(help="Cypher, or a shipped query's name. Omit it to list the shipped queries.")
    ] = None,
    parameter_arguments: Annotated[
        list[str] | None,
        Option(
            "--param", metavar="KEY=VALUE", help="A text parameter; KEY:=VALUE is a number or other JSON. Repeatable."
        ),
    ] = None,
    should_write: Annotated[bool, Option("--write", help="Let the query change the graph.")] = False,
    output_format: options.OutputFormat = "table",
) -> None:
    """Run Cypher, or a shipped query by name. Read-only unless --write."""
    if cypher is None:
        output.print_frame(pkgraph.Shop.queries(), output_format)
        return
    parameter_texts = dict(options.parse_key_value_pairs("--param", parameter_arguments))
    parameters = dict(_parse_parameter(key, text) for key, text in parameter_texts.items())
    rows = None
    try:
        with pkgraph.Shop() as shop:
            rows = shop.query(cypher, parameters, write=should_write)
        output.print_frame(rows, output_format)
    finally:
        if rows is None or rows.empty:
            _log_numeric_text_hint(cypher, parameters)


def _parse_parameter(key: str, text: str) -> tuple[str, Any]:
    """Return the name and value of a `--param` argument; a key that ends in a colon has a JSON value."""
    if not key.endswith(":"):
        return key, text
    try:
        return key.removesuffix(":"), json.loads(text)
    except ValueError:
        raise InputError(f"--param {key}= takes JSON, such as 5, true or [1, 2], not {text!r}.") from None


def _log_numeric_text_hint(cypher: str, parameters: dict[str, Any]) -> None:
    """Log how to pass a number, for the first parameter of `cypher` whose string value looks like one."""
    for name, value in parameters.items():
        if f"${name}" in cypher and isinstance(value, str) and re.fullmatch(r"-?[0-9.]+", value):
            log_info(f"${name} was passed as text. For a number, write --param {name}:={value}")
            return


def show_status(output_format: options.OutputFormat = "table") -> None:
    """Show what is loaded, trained and published."""
    with pkgraph.Shop() as shop:
        output.print_frame(shop.status(), output_format)
