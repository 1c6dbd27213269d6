"""Logging and progress bars. Both follow the `pkgraph` logger, so the Python API is silent unless its level is INFO."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger("pkgraph")
log_info = logger.info
log_warning = logger.warning  # visible in the Python API by default
_detail_logger = logger.getChild("detail")
log_detail = _detail_logger.info  # the steps within a stage, which a command of several stages hides


def format_count(count: int, noun: str) -> str:
    """Return `count` with thousands separators and `noun`, in the plural unless `count` is 1."""
    suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{suffix}"


@contextmanager
def suppress_info_logs() -> Iterator[None]:
    """Drop the current thread's log records below WARNING during the block."""
    thread_id = threading.get_ident()

    def should_emit(record: logging.LogRecord) -> bool:
        return record.thread != thread_id or record.levelno >= logging.WARNING

    logger.addFilter(should_emit)
    _detail_logger.addFilter(should_emit)
    try:
        yield
    finally:
        logger.removeFilter(should_emit)
        _detail_logger.removeFilter(should_emit)


@contextmanager
def hide_detail_logs() -> Iterator[None]:
    """Drop the records of `log_detail` during the block, unless DEBUG logging is enabled."""
    _detail_logger.setLevel(logging.NOTSET if logger.isEnabledFor(logging.DEBUG) else logging.WARNING)
    try:
        yield
    finally:
        _detail_logger.setLevel(logging.NOTSET)


@contextmanager
def show_progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a progress bar during the block, if standard error is a terminal and INFO logging is enabled.

    Args:
        description: The bar's label.
        total: The total number of steps.

    Yields:
        A function that advances the bar by a number of steps.
    """
    from rich.console import Console
    from rich.progress import Progress

    is_visible = logger.isEnabledFor(logging.INFO) and sys.stderr.isatty()
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not is_visible, redirect_stdout=False) as progress:
        task_id = progress.add_task(description, total=total)
        yield lambda step_count: progress.advance(task_id, step_count)


def track_progress(description: str, steps: range) -> Iterator[int]:
    """Yield `steps`, and show their progress as `show_progress` does under the label `description`."""
    with show_progress(description, len(steps)) as advance:
        for step in steps:
            yield step
            advance(1)
