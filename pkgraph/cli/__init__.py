"""The command line. Each command parses its arguments, calls the Python API and prints the result."""

import errno
import gc
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Annotated

import typer

from pkgraph.cli import (
    build_commands,
    database_commands,
    evaluate_commands,
    match_commands,
    publish_commands,
    query_commands,
    rank_commands,
    type_commands,
)
from pkgraph.cli.output import StderrHandler
from pkgraph.errors import PkgraphError, get_first_line
from pkgraph.progress import logger

UNEXPECTED_ERROR_EXIT_CODE = 70
INTERRUPTED_EXIT_CODE = 130
GC_ALLOCATION_THRESHOLD = 100_000  # imports and row batches allocate many objects and create no reference cycles

# In the order of `pkgraph --help`. A function's docstring is its help text, and is written for merchandisers.
COMMANDS: dict[str, Callable[..., None]] = {
    "demo": build_commands.run_demo,
    "run": build_commands.run_pipeline,
    "load": build_commands.load_files,
    "train": build_commands.train_model,
    "complete": build_commands.complete_lists,
    "forget": build_commands.forget_data,
    "search": rank_commands.search_products,
    "recommend": rank_commands.recommend_products,
    "evaluate": evaluate_commands.evaluate_models,
    "match": match_commands.match_categories,
    "export": publish_commands.export_lists,
    "rules": publish_commands.apply_rules,
    "types": type_commands.list_types,
    "runs": publish_commands.list_runs,
    "rollback": publish_commands.restore_run,
    "report": publish_commands.write_report,
    "bloom": publish_commands.write_bloom_perspective,
    "browser": publish_commands.write_browser_files,
    "embeddings": query_commands.export_embeddings,
    "query": query_commands.run_query,
    "status": query_commands.show_status,
}

app = typer.Typer(
    help="A product knowledge graph for your shop: load its files, learn the missing links, ask for lists.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command_name, command_function in COMMANDS.items():
    app.command(command_name)(command_function)
app.add_typer(database_commands.app, name="db")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(version("pkgraph"))
        raise typer.Exit


@app.callback()
def _apply_global_options(
    verbose: Annotated[bool, typer.Option("--verbose", help="Show the traceback of an error.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)


def main() -> None:
    """Run the command in `sys.argv`, and report any error as one line on standard error.

    Raises:
        SystemExit: With the command's exit code.
    """
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    logger.addHandler(StderrHandler())
    logging.getLogger().addHandler(logging.NullHandler())  # hides the warnings that libraries log
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    received_signals = _install_interrupt_handler()
    try:
        try:
            app(prog_name="pkgraph")
        finally:
            if "torch" not in sys.modules:  # torch's extensions report frozen objects as leaks
                gc.freeze()  # skips the full collection at interpreter shutdown
            sys.stdout.flush()  # buffered output can hide a full disk until this flush
    except BrokenPipeError:
        _discard_stdout()
    except BaseException as error:
        is_interrupted = bool(received_signals)
        if isinstance(error, SystemExit) and not (is_interrupted and error.code):
            raise
        message, exit_code = _describe_error(KeyboardInterrupt() if is_interrupted else error)
        logger.debug(traceback.format_exc())
        logger.error(message)
        if isinstance(error, OSError):
            _discard_stdout()
        sys.exit(exit_code)


def _install_interrupt_handler() -> list[int]:
    """Return a list that records each SIGINT, because libraries wrap KeyboardInterrupt in their own exceptions."""
    received_signals: list[int] = []

    def handle_interrupt(signal_number: int, _frame: object) -> None:
        received_signals.append(signal_number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, handle_interrupt)
    return received_signals


def _describe_error(error: BaseException) -> tuple[str, int]:
    """Return the one-line message and the exit code for `error`."""
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Run the same command again to finish it.", INTERRUPTED_EXIT_CODE
    if isinstance(error, PkgraphError):
        return f"Error: {error}", error.exit_code
    if isinstance(error, MemoryError):
        return "Error: Ran out of memory.", PkgraphError.exit_code
    if isinstance(error, OSError):
        message = f"Error: {get_first_line(error.strerror or error)}"
        if error.filename:
            message += f": {error.filename}"
        if error.errno == errno.ENOSPC:
            message += ". Make room on the disk, then run the command again."
        return message, PkgraphError.exit_code
    cause = f"{type(error).__name__}: {get_first_line(error)}"
    message = f"Error: pkgraph did not expect this ({cause}). `pkgraph --verbose ...` shows the traceback."
    return message, UNEXPECTED_ERROR_EXIT_CODE


def _discard_stdout() -> None:
    """Redirect standard output to the null device, so that the flush at shutdown cannot fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
