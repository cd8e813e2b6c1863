"""A budget's limits, where each comes from, and how far ahead of them to act."""

from typing import NamedTuple

from judgebox.budget.enclosure import capped_cgroups
from judgebox.errors import InputError
from judgebox.host import memory as host_memory
from judgebox.limits import Limits
from judgebox.units import format_duration, format_size, parse_duration, parse_size

MB, GB = 10**6, 10**9

_FREEING = 0.15 / GB
"""Seconds that the kernel takes to free a byte, which a harness still charges to the tool."""


class Marks(NamedTuple):
    """How far below the memory limit each action comes, in bytes."""

    interrupt: float
    act: float
    last: float


class Terms(NamedTuple):
    """Seconds and bytes. A headroom of None follows the limit."""

    memory: int
    cpu_time: float
    wall_time: float
    cores: int
    sources: dict[str, str]
    cpu_used: float
    memory_headroom: int | None
    time_headroom: float | None

    def memory_marks(self, growth: float) -> Marks:
        """Return the marks for memory that grows by `growth` bytes a second.

        A kill takes effect at once, so it needs only the time that the watchdog may be late by.
        A query needs time to notice its interrupt.
        """
        if fixed := self.memory_headroom:
            return Marks(fixed, fixed, fixed / 2)
        size = self.memory
        steady = max(size / 50, min(size / 8, 64 * MB))
        act = min(steady + growth * 0.06, size / 4)
        interrupt = min(steady + growth * 0.5, size / 4, 2 * GB)
        return Marks(max(interrupt, act), act, min(steady / 2 + growth * 0.04, size / 6))

    def time_marks(self, limit: float, held: int) -> tuple[float, float]:
        """Return the times at which to wind down and to give up, with `held` bytes in use."""
        headroom = self.time_headroom or max(limit / 90, min(limit * 0.15, 0.7))
        end = limit - held * _FREEING
        return end - headroom, end - headroom / 3


def settle(
    given: Limits,
    cpu_used: float | str,
    memory_headroom: float | str | None,
    time_headroom: float | str | None,
) -> Terms:
    """Return the terms on this host. Raises `InputError` for a figure that makes no sense."""
    names = ("memory", "cpu_time", "wall_time", "cores")
    sources = {name: "given" if getattr(given, name) else "default" for name in names}
    caps = {
        "cgroup": min(capped_cgroups().values(), default=0),
        sources["memory"]: given.memory or 15 * GB,
        "machine": host_memory.installed(),
    }
    sources["memory"] = min(filter(caps.__getitem__, caps), key=caps.__getitem__)
    cpu_time = given.cpu_time or 900.0
    terms = Terms(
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
    if (terms.memory_headroom or 0) >= terms.memory:
        raise InputError(
            f"the memory headroom leaves nothing of {format_size(terms.memory)}; give a smaller one"
        )
    if (terms.time_headroom or 0) >= (shortest := min(terms.cpu_time, terms.wall_time)):
        raise InputError(
            f"the time headroom leaves nothing of {format_duration(shortest)}; give a smaller one"
        )
    return terms
