"""Processes, as /proc shows them. Any of them may end between two readings."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from judgebox.host.kernel import number_after, read
from judgebox.units import KiB

_TICKS = os.sysconf("SC_CLK_TCK")
_FORKED_WITHOUT_EXEC = 0x40
_SIZES = re.compile(r"\n(VmSize|RssAnon|RssFile|RssShmem|VmPTE|VmSwap):\s+(\d+)")


class Process(NamedTuple):
    """A process's `stat`. Times are seconds, and `started` counts from the boot."""

    pid: int
    parent: int
    group: int
    session: int
    has_terminal: bool
    is_fork: bool
    """Whether it still runs its parent's program, and so may share that one's pages."""
    faults: int
    cpu: float
    reaped_cpu: float
    started: float


class Footprint(NamedTuple):
    """A process's memory, in bytes."""

    held: int = 0
    """What the kernel cannot drop: anonymous and shared pages, page tables and swap."""
    shape: tuple[int, int] = (0, 0)
    """Equal in a parent and in a child of `vfork`, which has the same address space."""


def process(pid: int) -> Process | None:
    """Return a process that is alive, or dead and not yet reaped."""
    fields = read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    if not fields:
        return None
    parent, group, session, terminal, _, flags, faults = map(int, fields[1:8])
    user, system, reaped_user, reaped_system = map(int, fields[11:15])
    return Process(
        pid=pid,
        parent=parent,
        group=group,
        session=session,
        has_terminal=terminal != 0,
        is_fork=bool(flags & _FORKED_WITHOUT_EXEC),
        faults=faults,
        cpu=(user + system) / _TICKS,
        reaped_cpu=(reaped_user + reaped_system) / _TICKS,
        started=int(fields[19]) / _TICKS,
    )


def footprint(pid: int) -> Footprint:
    """Return what a process holds, with shared pages counted in full."""
    found = _SIZES.findall(read(f"/proc/{pid}/status"))
    for thread in () if found else _numbers_in(f"/proc/{pid}/task")[-1:]:
        found = _SIZES.findall(read(f"/proc/{pid}/task/{thread}/status"))  # The first has ended.
    sizes = {name: int(size) * KiB for name, size in found}
    shape = sizes.pop("VmSize", 0), sizes.pop("RssFile", 0)
    return Footprint(sum(sizes.values()), shape)


def shared_overcount(pid: int) -> int:
    """Return how much of `footprint` is other processes' share. It walks every page: slow."""
    text = read(f"/proc/{pid}/smaps_rollup")
    if "Pss_Anon" not in text:
        return 0
    return (number_after(text, "Anonymous") - number_after(text, "Pss_Anon")) * KiB


def ancestors(pid: int) -> Iterator[Process]:
    """Yield a process's parent, that one's parent, and so on."""
    current = process(pid)
    while current and (current := process(current.parent)):
        yield current


def process_tree(root: int) -> dict[int, int]:
    """Return `root` and its descendants, each with its parent. Parents come first."""
    children = _children if os.path.exists("/proc/thread-self/children") else _all_children()
    parents, pending = {root: 0}, [root]
    for parent in pending:
        for child in children(parent):
            if child not in parents:
                parents[child] = parent
                pending.append(child)
    return parents


def _children(pid: int) -> list[int]:
    lists = (read(f"/proc/{pid}/task/{each}/children") for each in _numbers_in(f"/proc/{pid}/task"))
    return [int(child) for text in lists for child in text.split()]


def _all_children() -> Callable[[int], list[int]]:
    """Return a lookup of each process's children, for kernels that do not list them."""
    children: dict[int, list[int]] = {}
    for each in filter(None, map(process, _numbers_in("/proc"))):
        children.setdefault(each.parent, []).append(each.pid)
    return lambda pid: children.get(pid, [])


def _numbers_in(folder: str) -> list[int]:
    try:
        return [int(name) for name in os.listdir(folder) if name.isdigit()]
    except OSError:
        return []
