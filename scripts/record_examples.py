"""Run the manual's examples and write their output into the pages: python -m scripts.record_examples [SCENARIO...]

A scenario is a sequence of pages that share one working directory and one home. These fenced blocks are executed:

- `console`: each line that starts with "$ " is run, and the lines below it are replaced with its output. A command may
  fail only if its recorded output has a line that starts with "Error:".
- `python`: the code is run, and a `text` block that directly follows it is replaced with what the code prints.
- Any block below a `<!-- file: PATH -->` line is written to PATH.
"""

import contextlib
import io
import logging
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pkgraph
from pkgraph.cli import app
from pkgraph.cli.output import StderrHandler
from pkgraph.progress import logger
from scripts.example_shop import write_example_files

REPOSITORY_ROOT = Path(__file__).parents[1]
SCENARIO_PAGES = {
    "camping": (
        "docs/tutorial.md",
        "docs/guides/loading.md",
        "docs/guides/nightly.md",
        "docs/guides/rules.md",
        "docs/guides/queries.md",
        "docs/guides/evaluation.md",
        "docs/guides/report.md",
        "docs/guides/categories.md",
        "docs/guides/rollback.md",
        "docs/guides/backup.md",
        "docs/guides/forget.md",
        "docs/guides/python.md",
    ),
    "shopify": ("docs/guides/shopify.md",),
    "custom-models": ("docs/guides/custom-models.md",),
    "demo": ("README.md",),
}
MAX_OUTPUT_LINES = 26
LEADING_LINE_COUNT = 8  # of a longer output, whose middle is omitted
DISPLAYED_DIRECTORY = "/home/jo/shop"  # replaces the temporary working directory in recorded output

BLOCK_PATTERN = re.compile(
    r"^(?:<!-- file: (?P<path>\S+) -->\n)?```(?P<language>\w*)\n(?P<body>.*?)^```\n"
    r"(?:\n```text\n(?P<printed_text>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
COMMAND_PATTERN = re.compile(r"^\$ (?P<command>.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.MULTILINE)


class ExampleRunner:
    """Executes the examples of pages in this process, in the current directory.

    Attributes:
        skipped_commands: Prefixes of the commands that are not run.
        outputs: The complete output of each command line's most recent execution.
    """

    def __init__(self, skipped_commands: tuple[str, ...] = ()) -> None:
        self.skipped_commands = skipped_commands
        self.outputs: dict[str, str] = {}
        self._python_globals: dict[str, Any] = {}

    def run_page(self, page: str) -> str:
        """Run the examples of `page`, a path from the repository root, and return its text with their output."""
        return BLOCK_PATTERN.sub(self._run_block, (REPOSITORY_ROOT / page).read_text(encoding="utf-8"))

    def _run_block(self, block: re.Match[str]) -> str:
        if block["path"]:
            Path(block["path"]).write_text(block["body"], encoding="utf-8")
        elif block["language"] == "console":
            return _replace_group(block, "body", COMMAND_PATTERN.sub(self._record_command, block["body"]))
        elif block["language"] == "python":
            with contextlib.redirect_stdout(io.StringIO()) as stdout:
                exec(block["body"], self._python_globals)
            if block["printed_text"] is not None:
                return _replace_group(block, "printed_text", stdout.getvalue())
        return block[0]

    def _record_command(self, example: re.Match[str]) -> str:
        command = example["command"]
        if command.startswith(self.skipped_commands):
            return example[0]
        expects_error = re.search(r"^Error:", example["output"], re.MULTILINE) is not None
        self.outputs[command] = run_command(command, expects_error)
        lines = self.outputs[command].replace(str(Path.cwd()), DISPLAYED_DIRECTORY).rstrip().splitlines()
        if len(lines) > MAX_OUTPUT_LINES:
            lines = [*lines[:LEADING_LINE_COUNT], "...", *lines[LEADING_LINE_COUNT - MAX_OUTPUT_LINES :]]
        return "\n".join([f"$ {command}", *lines, ""])


def _replace_group(match: re.Match[str], group_name: str, replacement: str) -> str:
    start, end = match.span(group_name)
    return match.string[match.start() : start] + replacement + match.string[end : match.end()]


def run_command(command: str, expects_error: bool = False) -> str:
    """Run a `pkgraph` command, optionally redirected with `> FILE`, or `head -N FILE`.

    Args:
        command: The command line.
        expects_error: Whether the command must raise a `PkgraphError`.

    Returns:
        What a terminal would show: standard output and standard error, interleaved.

    Raises:
        PkgraphError: If the command fails and `expects_error` is false.
        RuntimeError: If the command succeeds and `expects_error` is true.
    """
    program, *arguments = shlex.split(command)
    redirect_path = None
    if ">" in arguments:
        *arguments, _, redirect_path = arguments
    if program == "head":
        line_count, path = int(arguments[0].removeprefix("-")), Path(arguments[1])
        return "".join(path.read_text(encoding="utf-8-sig").splitlines(keepends=True)[:line_count])
    terminal = io.StringIO()
    stdout = io.StringIO() if redirect_path else terminal
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(terminal), _print_log_messages():
        try:
            app(arguments, prog_name="pkgraph", standalone_mode=False)
        except pkgraph.PkgraphError as error:
            if not expects_error:
                raise
            return f"{terminal.getvalue()}Error: {error}\n"
    if expects_error:
        raise RuntimeError(f"`{command}` succeeded, but the manual shows an error.")
    if redirect_path:
        Path(redirect_path).write_text(stdout.getvalue(), encoding="utf-8")
    return terminal.getvalue()


@contextlib.contextmanager
def _print_log_messages() -> Iterator[None]:
    handler, original_level = StderrHandler(), logger.level
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(original_level)


def record_scenario(scenario: str) -> None:
    """Run the pages of `scenario` in a temporary directory with a new managed database, and rewrite them."""
    with tempfile.TemporaryDirectory() as working_directory, contextlib.chdir(working_directory):
        try:
            if scenario == "demo":
                run_command("pkgraph demo")
            else:
                write_example_files(Path.cwd())
            runner = ExampleRunner()
            for page in SCENARIO_PAGES[scenario]:
                (REPOSITORY_ROOT / page).write_text(runner.run_page(page), encoding="utf-8", newline="\n")
                print(f"Recorded {page}", flush=True)
        finally:
            pkgraph.Shop().stop()


def main() -> None:
    """Record the scenarios that `sys.argv` names, or all of them."""
    for variable in list(os.environ):
        if variable.startswith("NEO4J_") or variable in ("PKGRAPH_HOME", "PKGRAPH_KEY"):
            del os.environ[variable]  # the examples must never reach a real shop
    logging.getLogger().addHandler(logging.NullHandler())
    for scenario in sys.argv[1:] or SCENARIO_PAGES:
        record_scenario(scenario)


if __name__ == "__main__":
    main()
