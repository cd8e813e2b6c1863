"""The watchdog's record of a budget: what was used, what was cut short, and the answer."""

import os
import time
from collections import Counter
from typing import Any

from judgebox.budget.cgroups import CgroupMemory, capped_cgroups, dedicated_cpu_cgroup
from judgebox.budget.channel import Message
from judgebox.budget.limits import BudgetLimits
from judgebox.budget.watchdog.memory_monitor import MemoryMonitor
from judgebox.budget.watchdog.usage import CpuCounter, ProcessTree
from judgebox.host import memory

UNKNOWN = "UNKNOWN"
MAX_STOPS = 1000


class Account:
    """The usage and the stops of one budget, made from the tool's first message."""

    def __init__(self, hello: Message) -> None:
        self.limits = limits = BudgetLimits(*hello["limits"])
        self.tree = ProcessTree(hello["tool"])
        self.answer: str | None = None
        self.cpu_time = 0.0
        self._started: float = hello["started"]
        self._cpu = CpuCounter(offset=hello["reaped_cpu"], task_clock=hello["task_clock"])
        self._cgroup = dedicated_cpu_cgroup(self.tree.root, limits.cpu_time, limits.wall_time)
        self._stops: list[Message] = []
        self._reasons: Counter[str] = Counter()
        self.cores = len(os.sched_getaffinity(0))

    def monitors(self) -> list[MemoryMonitor]:
        """Return a monitor for each memory cap. A cgroup's counts all its other processes too."""
        caps = [(cap, CgroupMemory(cgroup, cap).held) for cgroup, cap in capped_cgroups().items()]
        limit, source = self.limits.memory, self.limits.sources["memory"]
        if source == "machine":
            caps.append((limit, lambda exact_above: limit - memory.available()))
        elif source != "cgroup":
            caps.append((limit, self.tree.memory))
        return [MemoryMonitor(self.limits, cap, read) for cap, read in caps]

    def update(self) -> None:
        """Bring the CPU time and the peak up to date."""
        self.tree.memory()
        own = self._cpu.read(self.tree.processes()) + self.limits.cpu_used
        self.cpu_time = max(own, self._cgroup.cpu_time() if self._cgroup else 0)

    @property
    def wall_time(self) -> float:
        """The seconds since the start."""
        return time.monotonic() - self._started

    def cut_short(self, what: str, limit: str | None, detail: str = "") -> None:
        """Note that a step, a query or the tool did not finish, for a limit or for none."""
        reason = {None: "incomplete", "memory": "out_of_memory"}.get(limit, "resource_limit")
        self._reasons[reason] += 1
        if len(self._stops) < MAX_STOPS or what == "tool":
            stop = {"what": what, "reason": reason, "limit": limit, "detail": detail[:200]}
            self._stops.append(stop | {"at": round(self.wall_time, 3)})

    def state(self) -> Message:
        """Return all that a conclusion depends on."""
        return {"answer": self.answer, "complete": not self._reasons}

    def resources(self, ending: str) -> dict[str, Any]:
        """Return the `resources` section of the statistics."""
        limits = self.limits
        return {
            "ending": ending,
            **self.state(),
            "limits": {name: getattr(limits, name) for name in limits.sources},
            "sources": limits.sources,
            "peak_memory": self.tree.peak,
            "cpu_time": round(self.cpu_time, 3),
            "cpu_source": "cgroup" if self._cgroup else "processes",
            "wall_time": round(self.wall_time, 3),
            "stop_counts": self._reasons,
            "stops": self._stops,
        }
