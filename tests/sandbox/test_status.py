"""From measurements to a status."""

import pytest

from judgebox import Limits
from judgebox.limits import resolve_limits
from judgebox.sandbox.status import Reading, peak_of, status_of
from judgebox.units import MiB

CAP = 64 * MiB
QUOTA = resolve_limits(Limits(cpu_time=1, memory=CAP))
FAILED = 1 << 8


@pytest.mark.parametrize(
    ("reading", "outcome"),
    [
        (Reading(stop="cpu", own_oom=1, stdout_overflow=1), ("cpu_limit", None)),
        (Reading(own_oom=1), ("memory_limit", "oom_kill")),
        (Reading(cpu=10**9), ("ok", None)),
        (Reading(cpu=10**9 + 1), ("cpu_limit", None)),
        (Reading(stdout_overflow=1, status=FAILED), ("output_limit", None)),
        (Reading(charged_peak=CAP, max_rss=CAP), ("ok", None)),
        (Reading(status=FAILED, charged_peak=CAP, max_rss=CAP), ("memory_limit", "peak_at_cap")),
        (Reading(status=11, charged_peak=CAP, sampled_peak=CAP), ("memory_limit", "peak_at_cap")),
        (Reading(status=FAILED, charged_peak=CAP - MiB, max_rss=CAP), ("nonzero_exit", None)),
        (Reading(status=FAILED, charged_peak=CAP, cache=CAP - MiB), ("nonzero_exit", None)),
        (Reading(status=11, charged_peak=CAP, disk_io=CAP, max_rss=MiB), ("signal", None)),
        (Reading(status=11, charged_peak=CAP, max_rss=MiB), ("signal", None)),
        (Reading(status=11, charged_peak=CAP, max_rss=CAP, foreign=CAP - MiB), ("signal", None)),
        (Reading(disk_overflow=1), ("output_limit", "disk")),
    ],
)
def test_in_a_cgroup(reading, outcome):
    assert status_of(reading, QUOTA, polled=False) == outcome


@pytest.mark.parametrize(
    ("reading", "status"),
    [
        (Reading(max_rss=CAP + MiB, faulted=2 * CAP), "memory_limit"),
        (Reading(max_rss=CAP + MiB, faulted=2 * CAP, foreign=2 * MiB), "ok"),
        (Reading(max_rss=4 * CAP, faulted=MiB), "ok"),
        (Reading(max_rss=CAP + MiB, faulted=2 * CAP, given=2 * MiB), "ok"),
    ],
)
def test_the_peak_is_checked_after_polling(reading, status):
    assert status_of(reading, QUOTA, polled=True)[0] == status


def test_cache_that_comes_after_the_peak_does_not_lower_it():
    reading = Reading(charged_peak=50 * MiB, cache=45 * MiB, max_rss=51 * MiB, faulted=52 * MiB)
    assert peak_of(reading, CAP) == 50 * MiB
