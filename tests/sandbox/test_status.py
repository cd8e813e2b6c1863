"""From measurements to a status."""

import pytest

from judgebox import Limits
from judgebox.limits import resolve_limits
from judgebox.sandbox.execution.status import RunStats, peak_of, status_of
from judgebox.units import MiB

CAP = 64 * MiB
LIMITS = resolve_limits(Limits(cpu_time=1, memory=CAP))
FAILED = 1 << 8


@pytest.mark.parametrize(
    ("stats", "outcome"),
    [
        (RunStats(stop="cpu", own_oom=1, stdout_overflow=1), ("cpu_limit", None)),
        (RunStats(own_oom=1), ("memory_limit", "oom_kill")),
        (RunStats(cpu=10**9), ("ok", None)),
        (RunStats(cpu=10**9 + 1), ("cpu_limit", None)),
        (RunStats(stdout_overflow=1, status=FAILED), ("output_limit", None)),
        (RunStats(charged_peak=CAP, max_rss=CAP), ("ok", None)),
        (RunStats(status=FAILED, charged_peak=CAP, max_rss=CAP), ("memory_limit", "peak_at_cap")),
        (RunStats(status=11, charged_peak=CAP, sampled_peak=CAP), ("memory_limit", "peak_at_cap")),
        (RunStats(status=FAILED, charged_peak=CAP - MiB, max_rss=CAP), ("nonzero_exit", None)),
        (RunStats(status=FAILED, charged_peak=CAP, cache=CAP - MiB), ("nonzero_exit", None)),
        (RunStats(status=11, charged_peak=CAP, disk_io=CAP, max_rss=MiB), ("signal", None)),
        (RunStats(status=11, charged_peak=CAP, max_rss=MiB), ("signal", None)),
        (
            RunStats(status=11, charged_peak=CAP, max_rss=CAP, file_backed=CAP - MiB),
            ("signal", None),
        ),
        (RunStats(disk_overflow=1), ("output_limit", "disk")),
    ],
)
def test_in_a_cgroup(stats, outcome):
    assert status_of(stats, LIMITS, polled=False) == outcome


@pytest.mark.parametrize(
    ("stats", "status"),
    [
        (RunStats(max_rss=CAP + MiB, faulted=2 * CAP), "memory_limit"),
        (RunStats(max_rss=CAP + MiB, faulted=2 * CAP, file_backed=2 * MiB), "ok"),
        (RunStats(max_rss=4 * CAP, faulted=MiB), "ok"),
        (RunStats(max_rss=CAP + MiB, faulted=2 * CAP, given=2 * MiB), "ok"),
    ],
)
def test_the_peak_is_checked_after_polling(stats, status):
    assert status_of(stats, LIMITS, polled=True)[0] == status


def test_cache_that_comes_after_the_peak_does_not_lower_it():
    stats = RunStats(charged_peak=50 * MiB, cache=45 * MiB, max_rss=51 * MiB, faulted=52 * MiB)
    assert peak_of(stats, CAP) == 50 * MiB
