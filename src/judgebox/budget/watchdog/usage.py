"""Measures the memory and CPU time of a process and all its descendants."""

import os
import resource
import sys
from collections.abc import Iterable

from judgebox.host import processes
from judgebox.host.kernel import PolledFile
from judgebox.host.processes import Footprint, Process
from judgebox.units import MiB

_PAGE = resource.getpagesize()
_SMALL = 16 * MiB
_MAX_OPEN = 32
_CLOCK_DISCOUNT = 0.98
"""A task clock runs on while a hypervisor has taken the core away."""


class ProcessTree:
    """A process and its descendants. Each reading covers those that `refresh` last found."""

    def __init__(self, root: int) -> None:
        self.root = root
        self.parents: dict[int, int] = {}
        self.peak = self.lower_bound = 0
        """The memory that was held for certain: the greatest so far, and at the last reading."""
        self._load, self._newest = PolledFile("/proc/loadavg"), [b""]
        self._pages: dict[int, PolledFile] = {}
        self._baseline = (-1, 0, 0)
        """At the last full reading: mapped pages, anonymous pages, and the result."""
        self._forks: set[int] = set()
        self._shared = self._faults_then = 0

    def refresh(self) -> None:
        """Look for new descendants, if the kernel has given out a new process id."""
        newest = self._load.words()[-1:]
        if newest and newest == self._newest:
            return
        self._newest, parents = newest, processes.process_tree(self.root)
        if parents != self.parents:
            self.parents, self._baseline = parents, (-1, 0, 0)
            self._pages = {
                pid: PolledFile(f"/proc/{pid}/statm", keep_open=index < _MAX_OPEN)
                for index, pid in enumerate(parents)
            }
            forks = {each.pid for each in self.processes() if each.is_fork} - {self.root}
            if not forks >= self._forks:
                self._shared = 0
            self._forks = forks

    def processes(self) -> list[Process]:
        """Return the members. Parents come first, so a child that is reaped is not seen twice."""
        return list(filter(None, map(processes.process, self.parents)))

    def memory(self, exact_above: float = float("inf")) -> int:
        """Return the memory held, or a figure between that and `exact_above`."""
        self.refresh()
        mapped = anonymous = 0
        for statm in self._pages.values():
            if words := statm.words():
                mapped += int(words[2])
                anonymous += int(words[1]) - int(words[2])
        mapped_then, anonymous_then, held = self._baseline
        change = (anonymous - anonymous_then) * _PAGE
        # Most readings differ from the last only by a few private pages.
        if mapped == mapped_then and abs(change) < _SMALL and not self._forks:
            held = self.lower_bound = held + change
        else:
            held = self._full_reading(exact_above)
            self._baseline = mapped, anonymous, held
        self.peak = max(self.peak, self.lower_bound)
        return held

    def _full_reading(self, exact_above: float) -> int:
        """Return the memory held, counting pages that forks share once. That is slow.

        A page stops being shared by a fault, so the last finding less the faults since still holds.
        """
        # These come first, so that a fork's pages are never taken for those of its next program.
        stats = {each.pid: each for each in self.processes()} if self._forks else {}
        footprints = {pid: processes.footprint(pid) for pid in self.parents}
        total = sum(each.held for each in footprints.values())
        if not self._forks:
            self.lower_bound = total
            return total
        forks = {pid for pid in self._forks if pid in stats and stats[pid].is_fork}
        vforked = {pid for pid in forks if self._is_vforked(pid, footprints)}
        total -= sum(footprints[pid].held for pid in vforked)
        if forks != self._forks or not all(footprints[pid].held for pid in forks):
            self._forks, self._shared = {pid for pid in forks if footprints[pid].held}, 0
        sharers = {pid for fork in forks - vforked for pid in (fork, self.parents[fork])}
        faults = sum(stats[pid].faults for pid in sharers & stats.keys())
        shared = max(self._shared - abs(faults - self._faults_then) * _PAGE, 0)
        self.lower_bound = total - sum(footprints[pid].held for pid in forks - vforked)
        if sharers and total - shared > exact_above:
            self._shared, self._faults_then = sum(map(processes.shared_overcount, sharers)), faults
            # One that ended meanwhile has left its share to the others.
            ended = (
                pid for pid in sharers if processes.footprint(pid).held < footprints[pid].held / 2
            )
            if any(ended):
                self._shared = 0
                return self._full_reading(exact_above)
            shared, self.lower_bound = self._shared, total - self._shared
        return total - shared

    def _is_vforked(self, pid: int, footprints: dict[int, Footprint]) -> bool:
        return footprints[pid].shape == footprints[self.parents[pid]].shape


class CpuCounter:
    """The CPU time of a process tree, as the greatest of three lower bounds.

    The kernel's sums miss children whose parent ignores SIGCHLD. A table of every process ever
    seen misses the end of each. A task clock misses nothing, but many hosts forbid it.
    """

    def __init__(self, *, offset: float = 0, task_clock: int | None = None) -> None:
        self.seconds = 0.0
        self._offset, self._task_clock = offset, task_clock
        self._seen: dict[tuple[int, float], float] = {}
        self._gone = 0.0

    def read(self, members: Iterable[Process]) -> float:
        """Return the seconds used so far."""
        before, self._seen, summed = self._seen, {}, -self._offset
        for each in members:
            self._seen[each.pid, each.started] = each.cpu
            summed += each.cpu + each.reaped_cpu
        for key in before.keys() - self._seen.keys():
            if (missed := processes.process(key[0])) and missed.started == key[1]:
                self._seen[key] = missed.cpu  # It changed parents during the search.
            else:
                self._gone += before[key]
        tracked = self._gone + sum(self._seen.values())
        self.seconds = max(self.seconds, summed, tracked, self._clocked())
        return self.seconds

    def _clocked(self) -> float:
        if self._task_clock is None:
            return 0
        return int.from_bytes(os.read(self._task_clock, 8), sys.byteorder) / 1e9 * _CLOCK_DISCOUNT
