"""The commands that publish lists: exports, rules, runs and reports."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import pkgraph
from pkgraph.cli import options, output
from pkgraph.errors import InputError
from pkgraph.loaders.registry import UPLOAD_PLATFORM_NAMES
from pkgraph.progress import log_info
from pkgraph.ranking.rules import RULES_FILE_NAME

MAX_PRINTED_DIFF_ROWS = 20
DIFF_TABLE_COLUMNS = ["source", "list", "change", "target", "reason"]

# The choices of --to come from the platform registry, which a type checker cannot evaluate.
if TYPE_CHECKING:
    PlatformName = str
else:
    PlatformName = Literal[UPLOAD_PLATFORM_NAMES]


def export_lists(
    relations: options.Relations = None,
    top: Annotated[
        int | None,
        Option("--top", help="Cut each list to this length. With --to, the default is what the platform shows."),
    ] = None,
    platform: Annotated[
        PlatformName | None,
        Option(
            "--to", case_sensitive=False, help="Write a file for this platform's importer, with a diff and an undo."
        ),
    ] = None,
    output_directory: Annotated[Path | None, Option("--out", help="The directory for the files of --to.")] = None,
    assume_no_picks: Annotated[
        bool, Option("--assume-no-picks", help="With --to: accept an export that has no link columns.")
    ] = False,
    without_sku: Annotated[
        bool,
        Option(
            "--without-sku", help="With --to: also change the products that have no SKU, where the importer needs one."
        ),
    ] = False,
    output_format: options.OutputFormat = "table",
) -> None:
    """Print the lists under today's stock and rules, or write them as an upload for the shop."""
    if bool(platform) != bool(output_directory):
        raise InputError("--to PLATFORM and --out DIRECTORY go together. To save the lists, use --format csv > FILE.")
    with pkgraph.Shop() as shop:
        if platform is None or output_directory is None:
            output.print_frame(shop.export(relations, top=top), output_format)
            return
        diff = shop.export_to(
            platform, output_directory, relations, top=top, assume_no_picks=assume_no_picks, without_sku=without_sku
        )
    if output_format != "table":
        output.print_frame(diff, output_format)
    elif len(diff):
        output.print_table(diff[DIFF_TABLE_COLUMNS].head(MAX_PRINTED_DIFF_ROWS).rename(columns={"source": "page"}))
        if len(diff) > MAX_PRINTED_DIFF_ROWS:
            log_info(f"{output_directory / 'diff.csv'} has all {len(diff):,} changes.")


def apply_rules(output_format: options.OutputFormat = "table") -> None:
    """Check rules.toml, apply it to the graph, and list its rules."""
    with pkgraph.Shop() as shop:
        rules = shop.rules()
    if rules.empty:
        log_info(f"There are no rules. They go in {shop.home.path / RULES_FILE_NAME}")
    if len(rules) or output_format != "table":
        output.print_frame(rules, output_format)


def list_runs(output_format: options.OutputFormat = "table") -> None:
    """List the kept runs. Each `complete` makes a run, and the last five are kept."""
    with pkgraph.Shop() as shop:
        runs = shop.list_runs()
    if runs.empty:
        log_info("There are no runs. `pkgraph complete` makes one.")
    if len(runs) or output_format != "table":
        output.print_frame(runs, output_format)


def restore_run(
    run_number: Annotated[
        int | None,
        Argument(metavar="RUN", help="A number from `pkgraph runs`. Default: the run before the published one."),
    ] = None,
    output_format: options.OutputFormat = "table",
) -> None:
    """Publish an earlier run again, under today's stock and rules. Its model becomes the current model."""
    with pkgraph.Shop() as shop:
        runs = shop.restore_run(run_number)
    output.print_frame(runs, output_format)


def write_report(
    output_file: Annotated[Path, Option("--out", help="The HTML file to write.")] = Path("pkgraph-report.html"),
    product_count: Annotated[
        int, Option("--products", help="The number of best sellers whose lists the report includes.")
    ] = 10_000,
) -> None:
    """Write a report that opens offline: lists, categories, the last evaluation, coverage and changes."""
    output.validate_parent_directory(output_file)
    with pkgraph.Shop() as shop:
        shop.report(output_file, products=product_count)
    log_info(f"Wrote {output_file}. Open it in a browser.")


def write_bloom_perspective(
    output_file: Annotated[Path, Option("--out", help="The JSON file to write.")] = Path("pkgraph-perspective.json"),
) -> None:
    """Write a perspective for Neo4j Bloom, with search phrases and scene actions."""
    output.validate_parent_directory(output_file)
    with pkgraph.Shop() as shop:
        shop.bloom(output_file)
    log_info(f"Wrote {output_file}. Import it as a perspective in Bloom, or in Explore in Neo4j's web console.")


def write_browser_files(
    output_directory: Annotated[Path, Option("--out", help="The directory for the two files.")] = Path(),
) -> None:
    """Write a style file and favorite queries for Neo4j Browser."""
    style_path, favorites_path = pkgraph.Shop.write_browser_files(output_directory)
    log_info(
        f"Wrote {style_path} and {favorites_path}. Open Neo4j Browser at the address in `pkgraph db status`, "
        "and drop them on its window, one at a time."
    )
