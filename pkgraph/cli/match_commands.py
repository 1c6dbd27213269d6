"""The command that maps categories onto a standard taxonomy."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pkgraph
from pkgraph.cli import options, output
from pkgraph.errors import InputError
from pkgraph.progress import format_count, log_info


def match_categories(
    taxonomy_file: Annotated[
        Path,
        Argument(metavar="TAXONOMY_FILE", help="Google's taxonomy-with-ids.en-US.txt, or Shopify's categories.txt."),
    ],
    output_file: Annotated[Path | None, Option("--out", help="Save the matches to this file.")] = None,
    seeds_file: Annotated[
        Path | None, Option("--seeds", help="A file of matches whose correct rows have yes in the column `confirmed`.")
    ] = None,
    feed_file: Annotated[
        Path | None, Option("--feed", help="Save a Merchant Center supplemental feed, as .tsv.")
    ] = None,
    include_unreviewed: Annotated[
        bool, Option("--unreviewed", help="Include matches that still need review in the feed.")
    ] = False,
    encoder: Annotated[
        str | None, Option("--encoder", help="A sentence encoder: its name on Hugging Face, or a directory.")
    ] = None,
    top: Annotated[int, Option("--top", help="The number of rows for each category.")] = 3,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    encoding: options.Encoding = "utf-8",
    output_format: options.OutputFormat = "table",
) -> None:
    """Map the shop's categories onto a standard taxonomy, and write the matches to the graph."""
    if output_file:
        output.validate_output_file(output_file)
    if feed_file:
        _validate_feed_options(feed_file, taxonomy_file, encoding)
    elif include_unreviewed:
        raise InputError("--unreviewed only changes a feed. Add --feed FILE.")
    with pkgraph.Shop() as shop:
        matches = shop.match(
            taxonomy_file, seeds=seeds_file, top=top, encoder=encoder, seed=seed, device=device, encoding=encoding
        )
        if output_file:
            output.save_frame(matches, output_file)
            log_info(
                f"Saved the matches to {output_file}. "
                "Write yes under `confirmed` in the correct rows, and pass the file as --seeds."
            )
        else:
            output.print_frame(matches, output_format)
        if feed_file:
            feed = shop.merchant_feed(unreviewed=include_unreviewed)
            output.save_frame(feed, feed_file)
            log_info(f"Saved a feed of {format_count(len(feed), 'product')} to {feed_file}")


def _validate_feed_options(feed_file: Path, taxonomy_file: Path, encoding: str) -> None:
    from pkgraph.pipeline.matching import validate_feed_taxonomy

    if feed_file.suffix.lower() != ".tsv":
        raise InputError("--feed must end in .tsv: Merchant Center reads tab-separated text.")
    output.validate_output_file(feed_file)
    validate_feed_taxonomy(taxonomy_file, encoding)
