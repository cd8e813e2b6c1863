"""A budget's limits, where each comes from, and how far ahead of them to act."""

from typing import NamedTuple

from judgebox.budget.cgroups import capped_cgroups
from judgebox.errors import InputError
from judgebox.host import memory as host_memory
from judgebox.limits import Limits
from judgebox.units import format_duration, format_size, parse_duration, parse_size

MB, GB = 10**6, 10**9

_SECONDS_TO_FREE_A_BYTE = 0.15 / GB
"""Seconds that the kernel takes to free a byte, which a harness still charges to the tool."""


class Thresholds(NamedTuple):
    """How far below the memory limit each action comes, in bytes."""

    interrupt: float
    act: float
    last: float


class BudgetLimits(NamedTuple):
    """A budget's limits, in seconds and bytes. A headroom of None is derived from the limit."""

    memory: int
    cpu_time: float
    wall_time: float
    cores: int
    sources: dict[str, str]
    cpu_used: float
    memory_headroom: int | None
    time_headroom: float | None

    def memory_thresholds(self, growth: float) -> Thresholds:
        """Return the thresholds for memory that grows by `growth` bytes a second.

        A kill takes effect at once, so it needs only the time that the watchdog may be late by.
        A query needs time to notice its interrupt.
        """
        if fixed := self.memory_headroom:
            return Thresholds(fixed, fixed, fixed / 2)
        size = self.memory
        steady = max(size / 50, min(size / 8, 64 * MB))
        act = min(steady + growth * 0.06, size / 4)
        interrupt = min(steady + growth * 0.5, size / 4, 2 * GB)
        return Thresholds(max(interrupt, act), act, min(steady / 2 + growth * 0.04, size / 6))

    def time_thresholds(self, limit: float, held: int) -> tuple[float, float]:
        """Return the times at which to wind down and to give up, with `held` bytes in use."""
        headroom = self.time_headroom or max(limit / 90, min(limit * 0.15, 0.7))
        end = limit - held * _SECONDS_TO_FREE_A_BYTE
        return end - headroom, end - headroom / 3


def resolve_budget(
    given: Limits,
    cpu_used: float | str,
    memory_headroom: float | str | None,
    time_headroom: float | str | None,
) -> BudgetLimits:
    """Return the limits on this host. Raises `InputError` for a value that makes no sense."""
    names = ("memory", "cpu_time", "wall_time", "cores")
    sources = {name: "given" if getattr(given, name) else "default" for name in names}
    caps = {
        "cgroup": min(capped_cgroups().values(), default=0),
        sources["memory"]: given.memory or 15 * GB,
        "machine": host_memory.installed(),
    }
    sources["memory"] = min(filter(caps.__getitem__, caps), key=caps.__getitem__)
    cpu_time = given.cpu_time or 900.0
    limits = BudgetLimits(
        memory=caps[sources["memory"]],
        cpu_time=cpu_time,
        wall_time=given.wall_time or cpu_time * 16 / 15,
        cores=given.cores or 4,
        sources=sources,
        cpu_used=parse_duration(cpu_used, "the CPU time used", or_zero=True),
        memory_headroom=(
            None if memory_headroom is None else parse_size(memory_headroom, "the memory headroom")
        ),
        time_headroom=(
            None if time_headroom is None else parse_duration(time_headroom, "the time headroom")
        ),
    )
    if (limits.memory_headroom or 0) >= limits.memory:
        size = format_size(limits.memory)
        raise InputError(f"the memory headroom leaves nothing of {size}; give a smaller one")
    if (limits.time_headroom or 0) >= (shortest := min(limits.cpu_time, limits.wall_time)):
        duration = format_duration(shortest)
        raise InputError(f"the time headroom leaves nothing of {duration}; give a smaller one")
    return limits
