"""Process blocks in threads. Sorts and matrix products release the GIL, so they run in parallel."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

MAX_THREADS = 4  # each thread holds one block in memory

Block = TypeVar("Block")
Result = TypeVar("Result")


def map_in_threads(function: Callable[[Block], Result], blocks: Iterable[Block]) -> Iterator[Result]:
    """Yield `function(block)` for each of `blocks`, in order, with at most one more pending result than threads."""
    thread_count = min(pa.cpu_count(), MAX_THREADS)
    with ThreadPoolExecutor(thread_count) as executor:
        futures: deque[Future[Result]] = deque()
        for block in blocks:
            futures.append(executor.submit(function, block))
            if len(futures) > thread_count:
                yield futures.popleft().result()
        yield from (future.result() for future in futures)
