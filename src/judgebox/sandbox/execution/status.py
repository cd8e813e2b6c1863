"""From the supervisor's measurements to how a run ended. Pure functions."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from judgebox.limits import ResolvedLimits
from judgebox.results import Status

_PAGE_SLACK = 64 * 1024  # The kernel rounds a cap down to whole pages.
_NEARLY = 0.98


class RunStats(NamedTuple):
    """What the supervisor measured, in nanoseconds and bytes."""

    stop: str = ""
    """Why the supervisor stopped the run, if it did."""
    status: int = 0
    cpu: int = 0
    wall: int = 0
    sampled_peak: int = 0
    """The highest sample of the run's own memory."""
    max_rss: int = 0
    """The exact peak of its largest process, with the pages of mapped files."""
    file_backed: int = 0
    """The highest sample of those pages."""
    given: int = 0
    """The size of its stdin and files, which it may have mapped unseen."""
    faulted: int = 0
    charged_peak: int = 0
    """In a cgroup: the exact peak of the whole run, with page cache."""
    cache: int = 0
    """In a cgroup: the page cache that it was left with."""
    sampled_cache: int = 0
    disk_io: int = 0
    disk_overflow: int = 0
    own_oom: int = 0
    oom_kills: int = 0
    stdout_size: int = 0
    stdout_overflow: int = 0
    stderr_size: int = 0
    stderr_overflow: int = 0

    @classmethod
    def of(cls, report: Mapping[str, str], given: int) -> "RunStats":
        """Parse the supervisor's report."""
        figures = {name: int(text) for name, text in report.items() if name in _FIGURES}
        return cls(report["stop"], given=given, **figures)


_FIGURES = frozenset(RunStats._fields[1:])


_STOPS = {
    "cpu": (Status.CPU_LIMIT, None),
    "wall": (Status.WALL_LIMIT, None),
    "oom": (Status.MEMORY_LIMIT, "oom_kill"),
    "memory": (Status.MEMORY_LIMIT, "polled_peak"),
    "sockets": (Status.MEMORY_LIMIT, "socket_buffers"),
    "output": (Status.OUTPUT_LIMIT, None),
    "disk": (Status.OUTPUT_LIMIT, "disk"),
    "processes": (Status.SIGNAL, "processes"),
    "halt": (Status.SIGNAL, "interactor"),
}


def peak_of(stats: RunStats, cap: int) -> int:
    """Return the run's peak memory, as the greatest of several lower bounds."""
    if stats.own_oom:
        return cap
    # Each page of its own cost a fault, while mapped files come in many pages to a fault.
    largest = min(stats.max_rss - stats.file_backed, stats.faulted)
    if not stats.charged_peak:
        return max(stats.sampled_peak, largest - stats.given if largest > cap else largest)
    # Cache that was evicted before the end had to be read or written first.
    cache = max(stats.cache, stats.sampled_cache, stats.disk_io)
    return max(
        _known_peak(stats),
        stats.charged_peak - cache,
        min(largest - stats.given, stats.charged_peak),
    )


def _known_peak(stats: RunStats) -> int:
    """Return a lower bound on a run's peak in a cgroup that page cache cannot raise."""
    resident = min(stats.max_rss - stats.file_backed, stats.charged_peak - stats.cache)
    return max(stats.sampled_peak, resident)


def status_of(
    stats: RunStats, limits: ResolvedLimits, *, polled: bool
) -> tuple[Status, str | None]:
    """Return the status and its cause. A limit counts even if the run ended before it was seen."""
    if stats.stop:
        return _STOPS[stats.stop]
    if stats.own_oom:
        return _STOPS["oom"]
    if polled and peak_of(stats, limits.memory) > limits.memory:
        return _STOPS["memory"]
    if stats.cpu > limits.cpu_time * 1e9:
        return _STOPS["cpu"]
    if stats.stdout_overflow:
        return _STOPS["output"]
    if stats.disk_overflow:
        return _STOPS["disk"]
    if stats.status == 0:
        return Status.OK, None
    at_cap = stats.charged_peak > limits.memory - _PAGE_SLACK
    if at_cap and _known_peak(stats) >= _NEARLY * limits.memory:
        return Status.MEMORY_LIMIT, "peak_at_cap"
    return Status.SIGNAL if os.WIFSIGNALED(stats.status) else Status.NONZERO_EXIT, None
