"""Judging in parallel, with the results yielded lazily and in order."""

import os
import queue
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from judgebox.errors import InputError
from judgebox.sandbox.cancel import Cancellation

MAX_JOBS = 1024

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 1024
"""For each job, how many results may wait behind one that is slow."""


def check_jobs(jobs: int | None) -> int:
    """Return how many to judge at once: by default, one for each core."""
    if jobs is None:
        return len(os.sched_getaffinity(0))
    if type(jobs) is not int or not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs!r}")
    return jobs


def in_order(
    work: Callable[[T, Cancellation], R], items: Iterable[T], jobs: int
) -> Generator[R, None, None]:
    """Yield each item's result. Closing it, or an error, kills the runs in progress."""
    cancel, pool = Cancellation(), ThreadPoolExecutor(jobs, thread_name_prefix="judgebox")
    pending: deque[Future[R]] = deque()
    endings: queue.SimpleQueue[object] = queue.SimpleQueue()
    unfinished = 0
    try:
        for item in items:
            pending.append(pool.submit(work, item, cancel))
            pending[-1].add_done_callback(endings.put)
            if (unfinished := unfinished + 1) == 2 * jobs:
                endings.get()
                unfinished -= 1
            while pending and (pending[0].done() or len(pending) > _AHEAD * jobs):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        cancel.cancel()
        pool.shutdown(cancel_futures=True)
