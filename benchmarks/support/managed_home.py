"""Execution of pkgraph commands in a dedicated home with a managed server. NEO4J_URI is always ignored."""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from benchmarks.support.resource_usage import measure_seconds
from pkgraph.graph.managed import jars
from pkgraph.graph.managed.server import ManagedServer
from pkgraph.home import Home

PKGRAPH_COMMAND = [sys.executable, "-m", "pkgraph"]


@contextmanager
def open_home(persistent_path: Path | None = None) -> Iterator[Path]:
    """Provide a home, and stop its server when the block exits.

    Args:
        persistent_path: A home that remains after the block. By default, the home is temporary.

    Yields:
        The path of the home.
    """
    jars.ensure_jar_directory()  # excludes the one-time download from all measurements
    with tempfile.TemporaryDirectory() as temporary_directory:
        home_path = Home(persistent_path or Path(temporary_directory, "home")).path
        try:
            yield home_path
        finally:
            get_server(home_path).stop()


def get_server(home_path: Path) -> ManagedServer:
    """Return the managed server of the home at `home_path`, without starting it."""
    return ManagedServer(Home(home_path).server_directory)


def build_environment(home_path: Path) -> dict[str, str]:
    """Return the current environment without NEO4J_URI, and with PKGRAPH_HOME set to `home_path`."""
    environment = {name: value for name, value in os.environ.items() if name != "NEO4J_URI"}
    return environment | {"PKGRAPH_HOME": str(home_path)}


def run_command(home_path: Path, *arguments: object) -> str:
    """Run `pkgraph` with `arguments` in a subprocess, and return its standard output.

    Raises:
        SystemExit: The command's exit code is not 0.
    """
    command = [*PKGRAPH_COMMAND, *map(str, arguments)]
    result = subprocess.run(command, env=build_environment(home_path), capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"pkgraph {arguments[0]} failed with exit code {result.returncode}: {result.stderr}")
    return result.stdout


def time_command(home_path: Path, *arguments: object) -> float:
    """Run `pkgraph` with `arguments` in a subprocess, and return its wall time in seconds."""
    return measure_seconds(lambda: run_command(home_path, *arguments))


def export_complements(home_path: Path) -> pd.DataFrame:
    """Return the published complement lists, with the columns of `pkgraph export`."""
    csv_text = run_command(home_path, "export", "--relation", "complement", "--format", "csv")
    return pd.read_csv(io.StringIO(csv_text), dtype={"source_id": str, "target_id": str})
