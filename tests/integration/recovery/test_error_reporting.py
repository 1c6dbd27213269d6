"""How unexpected errors and a full disk reach the user."""

import errno
import resource
import signal
import sys

import pytest

from pkgraph import Shop, cli
from pkgraph.home import write_private_text
from pkgraph.progress import logger

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("is_verbose", [False, True])
@pytest.mark.parametrize(
    ("error", "exit_code", "message"),
    [
        (ValueError("first\nsecond"), 70, "(ValueError: first)"),
        (MemoryError(), 1, "out of memory"),
        (OSError(errno.ENOSPC, "No space left on device", "model"), 1, "device: model. "),
    ],
)
def test_error_is_one_line_with_traceback_only_if_verbose(monkeypatch, capfd, error, exit_code, message, is_verbose):
    def raise_error(_):
        raise error

    monkeypatch.setattr(Shop, "status", raise_error)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(logger, "level", logger.level)
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(sys, "argv", ["pkgraph", "--verbose", "status"] if is_verbose else ["pkgraph", "status"])
    with pytest.raises(SystemExit) as exit_info:
        cli.main()
    *traceback_lines, last_line = capfd.readouterr().err.splitlines()
    assert exit_info.value.code == exit_code
    assert message in last_line
    assert traceback_lines[:1] == (["Traceback (most recent call last):"] if is_verbose else [])


def test_failed_write_keeps_old_file_and_leaves_no_partial_file(tmp_path):
    path = tmp_path / "file"
    write_private_text(path, "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError) as error_info:
            write_private_text(path, "new" * 2**20)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert error_info.value.filename == str(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
