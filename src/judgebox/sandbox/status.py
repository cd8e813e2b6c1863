"""From the supervisor's measurements to how a run ended. Pure functions."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from judgebox.limits import ResolvedLimits
from judgebox.results import Status

_PAGE_SLACK = 64 * 1024  # The kernel rounds a cap down to whole pages.
_NEARLY = 0.98


class Reading(NamedTuple):
    """What the supervisor measured, in nanoseconds and bytes."""

    stop: str = ""
    """Why the supervisor stopped the run, if it did."""
    status: int = 0
    cpu: int = 0
    wall: int = 0
    sampled_peak: int = 0
    """The most that the run itself was seen to hold."""
    max_rss: int = 0
    """The exact peak of its largest process, with the pages of mapped files."""
    foreign: int = 0
    """The most of such pages that were seen."""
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
    def of(cls, report: Mapping[str, str], given: int) -> "Reading":
        """Return the figures in a report."""
        figures = {name: int(text) for name, text in report.items() if name in _FIGURES}
        return cls(report["stop"], given=given, **figures)


_FIGURES = frozenset(Reading._fields[1:])


_STOPS = {
    "cpu": (Status.CPU_LIMIT, None),
    "wall": (Status.WALL_LIMIT, None),
    "oom": (Status.MEMORY_LIMIT, "oom_kill"),
    "memory": (Status.MEMORY_LIMIT, "polled_peak"),
    "output": (Status.OUTPUT_LIMIT, None),
    "disk": (Status.OUTPUT_LIMIT, "disk"),
    "processes": (Status.SIGNAL, "processes"),
    "halt": (Status.SIGNAL, "interactor"),
}


def peak_of(reading: Reading, cap: int) -> int:
    """Return the run's own peak: the greatest of several figures that are each no more than it."""
    if reading.own_oom:
        return cap
    # Each page of its own cost a fault, while mapped files come in many pages to a fault.
    largest = min(reading.max_rss - reading.foreign, reading.faulted)
    if not reading.charged_peak:
        return max(reading.sampled_peak, largest - reading.given if largest > cap else largest)
    # Cache that was evicted before the end had to be read or written first.
    cache = max(reading.cache, reading.sampled_cache, reading.disk_io)
    return max(
        _held(reading),
        reading.charged_peak - cache,
        min(largest - reading.given, reading.charged_peak),
    )


def _held(reading: Reading) -> int:
    """Return what a run in a cgroup is known to have held, by evidence that cache cannot give."""
    resident = min(reading.max_rss - reading.foreign, reading.charged_peak - reading.cache)
    return max(reading.sampled_peak, resident)


def status_of(
    reading: Reading, limits: ResolvedLimits, *, polled: bool
) -> tuple[Status, str | None]:
    """Return the status and its cause. A limit counts even if the run ended before it was seen."""
    if reading.stop:
        return _STOPS[reading.stop]
    if reading.own_oom:
        return _STOPS["oom"]
    if polled and peak_of(reading, limits.memory) > limits.memory:
        return _STOPS["memory"]
    if reading.cpu > limits.cpu_time * 1e9:
        return _STOPS["cpu"]
    if reading.stdout_overflow:
        return _STOPS["output"]
    if reading.disk_overflow:
        return _STOPS["disk"]
    if reading.status == 0:
        return Status.OK, None
    at_cap = reading.charged_peak > limits.memory - _PAGE_SLACK
    if at_cap and _held(reading) >= _NEARLY * limits.memory:
        return Status.MEMORY_LIMIT, "peak_at_cap"
    return Status.SIGNAL if os.WIFSIGNALED(reading.status) else Status.NONZERO_EXIT, None
