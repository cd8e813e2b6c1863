"""Sharing the host's memory and cores between the runs of this process."""

import os
import threading
import time
from collections import Counter, deque

from judgebox.host import memory
from judgebox.sandbox.cancel import Cancellation

_CACHE_SECONDS = 0.5
_POLL_INTERVAL = 0.05


class Admission:
    """Queues runs until their memory limit fits beside those of the runs in progress."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._queue: deque[object] = deque()
        self._reserved = 0
        self._available, self._measured = 0, float("-inf")
        self._pinned: Counter[int] = Counter()

    def enter(
        self, size: int, cores: int | None, cancel: Cancellation | None, *, at_once: bool = False
    ) -> tuple[int, ...]:
        """Wait for `size` bytes, and return the least used cores to pin a run to."""
        with self._changed:
            if not at_once and (self._queue or not self._fits(size)):
                self._wait(size, cancel)
            chosen = self._choose_cores(cores) if cores else ()
            self._reserved += size
            return chosen

    def leave(self, size: int, cores: tuple[int, ...]) -> None:
        """Release what `enter` reserved."""
        with self._changed:
            self._reserved -= size
            if cores:
                self._pinned.subtract(cores)
            if self._queue:
                self._changed.notify_all()

    def _wait(self, size: int, cancel: Cancellation | None) -> None:
        ticket = object()
        self._queue.append(ticket)
        try:
            while self._queue[0] is not ticket or not self._fits(size):
                if cancel:
                    cancel.check()
                self._changed.wait(_POLL_INTERVAL)
        finally:
            self._queue.remove(ticket)
            self._changed.notify_all()

    def _fits(self, size: int) -> bool:
        if not self._reserved:
            return True  # Waiting would gain nothing, and most runs stay far below their limit.
        if time.monotonic() - self._measured > _CACHE_SECONDS:
            self._available, self._measured = memory.available(), time.monotonic()
        return self._reserved + size <= self._available

    def _choose_cores(self, count: int) -> tuple[int, ...]:
        allowed = sorted(os.sched_getaffinity(0))
        first = os.getpid() % len(allowed)  # so that other instances tend to start elsewhere
        allowed = sorted(allowed[first:] + allowed[:first], key=lambda core: self._pinned[core])
        self._pinned.update(allowed[:count])
        return tuple(sorted(allowed[:count]))
