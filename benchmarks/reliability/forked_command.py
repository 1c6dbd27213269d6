"""Execution of a pkgraph command in a forked process that reports the start of each transaction."""

import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn
from unittest.mock import patch

import neo4j

from pkgraph import cli
from pkgraph.graph.client import GraphClient, Rows, Statement

READ_MARKER = b"R"
WRITE_MARKER = b"W"
OUTPUT_DESCRIPTORS = (1, 2)


class ForkedCommand:
    """A running `pkgraph` command. Forking avoids the import time of a new interpreter.

    Args:
        *arguments: The command-line arguments.

    Attributes:
        pid: The id of the child process.
        exit_code: The exit code, or None before `wait_for_exit` returns.
    """

    def __init__(self, *arguments: object) -> None:
        self.exit_code: int | None = None
        # The output is not stored in TMPDIR, because the `disk` fault fills that file system.
        self._output_file = tempfile.TemporaryFile("w+", dir=Path.home())  # noqa: SIM115
        self._read_descriptor, write_descriptor = os.pipe()
        sys.stdout.flush()
        self.pid = os.fork()
        if self.pid == 0:
            self._run_child(arguments, write_descriptor)
        os.close(write_descriptor)

    @property
    def is_running(self) -> bool:
        """Whether the process has not exited."""
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None

    def wait_for_transaction(self) -> bytes:
        """Return READ_MARKER or WRITE_MARKER when the next transaction starts, or b"" if the command has exited."""
        return os.read(self._read_descriptor, 1)

    def wait_for_exit(self, expected_exit_codes: Sequence[int] = (0,)) -> str:
        """Wait until the command exits, and return its standard output and standard error.

        Raises:
            AssertionError: The exit code is not in `expected_exit_codes`, or the output contains a traceback.
        """
        _, wait_status = os.waitpid(self.pid, 0)
        self.exit_code = os.waitstatus_to_exitcode(wait_status)
        os.close(self._read_descriptor)
        with self._output_file:
            self._output_file.seek(0)
            output = self._output_file.read()
        assert self.exit_code in expected_exit_codes and "Traceback" not in output, (self.exit_code, output)
        return output

    def _run_child(self, arguments: Sequence[object], write_descriptor: int) -> NoReturn:
        execute_statements = GraphClient._execute_statements

        def report_transaction(graph: GraphClient, statements: Sequence[Statement], access_mode: str) -> Rows:
            os.write(write_descriptor, WRITE_MARKER if access_mode == neo4j.WRITE_ACCESS else READ_MARKER)
            return execute_statements(graph, statements, access_mode)

        exit_code = 1
        try:
            patch.object(GraphClient, "_execute_statements", report_transaction).start()
            for descriptor in OUTPUT_DESCRIPTORS:
                os.dup2(self._output_file.fileno(), descriptor)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.argv = ["pkgraph", *map(str, arguments)]
            cli.main()
        except SystemExit as error:
            exit_code = int(error.code or 0)
        finally:
            os._exit(exit_code)
