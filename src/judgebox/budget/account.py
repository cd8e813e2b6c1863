"""The budget's books: what has been used, what was cut short, and the answer."""

import os
import time
from collections import Counter
from typing import Any

from judgebox.budget.channel import Message
from judgebox.budget.enclosure import Charge, capped_cgroups, own_clock
from judgebox.budget.gauge import Gauge
from judgebox.budget.meter import Family, Stopwatch
from judgebox.budget.terms import Terms
from judgebox.host import memory

UNKNOWN = "UNKNOWN"
MAX_STOPS = 1000


class Account:
    """`opening` is the tool's first message."""

    def __init__(self, opening: Message) -> None:
        self.terms = terms = Terms(*opening["terms"])
        self.family = Family(opening["tool"])
        self.answer: str | None = None
        self.cpu_time = 0.0
        self.peak_memory = 0
        self._started: float = opening["started"]
        self._watch = Stopwatch(not_ours=opening["reaped_cpu"], task_clock=opening["task_clock"])
        self._cgroup = own_clock(self.family.root, terms.cpu_time, terms.wall_time)
        self._stops: list[Message] = []
        self._reasons: Counter[str] = Counter()
        self.cores = len(os.sched_getaffinity(0))

    def gauges(self) -> list[Gauge]:
        """Return a gauge for each cap. Those of others count all that the others hold too."""
        terms = self.terms
        gauges = [
            Gauge(terms, cap, Charge(cgroup, cap).held) for cgroup, cap in capped_cgroups().items()
        ]
        if terms.sources["memory"] == "machine":
            gauges.append(Gauge(terms, terms.memory, lambda _: terms.memory - memory.available()))
        elif terms.sources["memory"] != "cgroup":
            gauges.append(Gauge(terms, terms.memory, self.memory))
        return gauges

    def memory(self, exact_above: float = float("inf")) -> int:
        """Return the bytes that the tool and its descendants hold: see `Family.memory`."""
        held = self.family.memory(exact_above=exact_above)
        self.peak_memory = max(self.peak_memory, self.family.least)
        return held

    def update(self) -> None:
        """Bring the CPU time and the peak up to date."""
        self.memory()
        own = self._watch.read(self.family.processes()) + self.terms.cpu_used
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
        """Return the section of the statistics."""
        terms = self.terms
        return {
            "ending": ending,
            **self.state(),
            "limits": {name: getattr(terms, name) for name in terms.sources},
            "sources": terms.sources,
            "peak_memory": self.peak_memory,
            "cpu_time": round(self.cpu_time, 3),
            "cpu_source": "cgroup" if self._cgroup else "processes",
            "wall_time": round(self.wall_time, 3),
            "stop_counts": self._reasons,
            "stops": self._stops,
        }
