"""The commands for the managed database."""

from pathlib import Path
from typing import Annotated

import typer

import pkgraph
from pkgraph.cli import options, output
from pkgraph.progress import log_info

app = typer.Typer(
    help="Control the managed database. Any command starts it when needed, and it keeps running.", no_args_is_help=True
)


@app.command("start")
def start_database(output_format: options.OutputFormat = "table") -> None:
    """Start the database, and show how to connect."""
    with pkgraph.Shop() as shop:
        shop.start()
        output.print_frame(shop.connection(), output_format)


@app.command("stop")
def stop_database() -> None:
    """Stop the database. Its data is kept."""
    log_info("Stopped Neo4j." if pkgraph.Shop().stop() else "This home's managed Neo4j is not running.")


@app.command("status")
def show_database_status(
    show_password: Annotated[bool, typer.Option("--show-password", help="Print the password too.")] = False,
    output_format: options.OutputFormat = "table",
) -> None:
    """Show whether the database is running, and how to connect."""
    with pkgraph.Shop() as shop:
        output.print_frame(shop.connection(show_password=show_password), output_format)


@app.command("backup")
def create_backup(
    file: Annotated[
        Path, typer.Argument(help="The ZIP file to write, or a directory. The backup contains the hashing key.")
    ],
    keep_count: Annotated[
        int | None, typer.Option("--keep", help="Write a dated file in the directory FILE, and keep this many.")
    ] = None,
) -> None:
    """Verify and save the graph, model, rules, settings and hashing key. The database is stopped briefly."""
    output.validate_parent_directory(file)
    with pkgraph.Shop() as shop:
        shop.backup(file, keep=keep_count)


@app.command("restore")
def restore_backup(
    file: Annotated[Path, typer.Argument(help="A file that `pkgraph db backup` wrote, or a directory for its newest.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the shop that this home holds.")] = False,
) -> None:
    """Restore a backup into this home."""
    with pkgraph.Shop() as shop:
        shop.restore(file, force=force)
