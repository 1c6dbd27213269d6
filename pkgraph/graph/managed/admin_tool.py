"""Invocation of Neo4j's admin tool, `neo4j-admin`."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pkgraph.errors import get_first_line
from pkgraph.graph.managed import jvm
from pkgraph.home import write_private_text

MAIN_CLASS = "org.neo4j.cli.AdminTool"
YOUNG_HEAP_OPTION = "-Xmn64m"  # page faults on a larger young generation would dominate a short job
MAX_ERROR_LINES = 3
ERROR_LINE_PATTERN = re.compile("error|fail|cannot|unable|inconsisten|in use", re.IGNORECASE)


def run_admin_tool(directory: Path, arguments: Sequence[str]) -> str | None:
    """Run the admin tool and wait for it to exit.

    Args:
        directory: The server's directory, which is also the working directory.
        arguments: The tool's arguments. They are passed in a file, so that the process list shows no password.

    Returns:
        The cause of the failure as one line, or None if the tool succeeded.
    """
    config_directory = directory / "conf"
    config_directory.mkdir(parents=True, exist_ok=True)
    argument_path = directory / "arguments"
    write_private_text(argument_path, " ".join([MAIN_CLASS, *arguments]))
    environment = jvm.build_environment(NEO4J_HOME=str(directory), NEO4J_CONF=str(config_directory))
    try:
        command = [*jvm.build_command(), YOUNG_HEAP_OPTION, f"@{argument_path.name}"]
        result = subprocess.run(command, cwd=directory, env=environment, capture_output=True)
    finally:
        argument_path.unlink()
    if result.returncode == 0:
        return None
    return _extract_cause((result.stdout + result.stderr).decode(errors="replace"))


def _extract_cause(output: str) -> str:
    """Return the output lines that state the failure, without progress messages and the `--verbose` hint."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and "--verbose" not in line]
    error_lines = [line for line in lines if ERROR_LINE_PATTERN.search(line)]
    return get_first_line(" ".join(dict.fromkeys(error_lines[-MAX_ERROR_LINES:] or lines[-1:])))
