"""Measurement of wall time, CPU time and peak memory."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

POLL_INTERVAL_SECONDS = 0.2
BYTES_PER_GIGABYTE = 1e9


@dataclass
class ResourceUsage:
    """The wall time of a block, and the peak sum of the resident set sizes of the monitored processes."""

    seconds: float = 0
    peak_gigabytes: float = 0


def measure_seconds(function: Callable[[], object]) -> float:
    """Call `function` and return its wall time in seconds."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


@contextmanager
def monitor_resources(extra_process: psutil.Process | None = None) -> Iterator[ResourceUsage]:
    """Measure the block's wall time, and the peak memory of the current process's descendants.

    Args:
        extra_process: A further process whose memory is included, such as a running server.

    Yields:
        The usage, which is complete when the block exits.
    """
    usage = ResourceUsage()
    stop_event = threading.Event()
    current_process = psutil.Process()
    processes = {extra_process} if extra_process else set()

    def poll_memory() -> None:
        while not stop_event.wait(POLL_INTERVAL_SECONDS):
            # The set only grows, because a server outlives the command that started it.
            processes.update(current_process.children(recursive=True))
            resident_bytes = 0
            for process in processes:
                with suppress(psutil.Error):
                    resident_bytes += process.memory_info().rss
            usage.peak_gigabytes = max(usage.peak_gigabytes, resident_bytes / BYTES_PER_GIGABYTE)

    threading.Thread(target=poll_memory, daemon=True).start()
    start_time = time.perf_counter()
    try:
        yield usage
    finally:
        stop_event.set()
        usage.seconds = time.perf_counter() - start_time


@contextmanager
def report_resources() -> Iterator[None]:
    """Print the block's wall time, CPU time and peak memory, including the memory of the current process."""
    start_cpu_time = time.process_time()
    with monitor_resources(psutil.Process()) as usage:
        yield
    cpu_seconds = time.process_time() - start_cpu_time
    print(f"{usage.seconds:.0f} s, {cpu_seconds:.0f} s of CPU time, peak memory {usage.peak_gigabytes:.1f} GB")
