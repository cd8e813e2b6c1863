"""Reads the cgroups that enclose the tool, such as those of a benchmarking harness."""

import time

from judgebox.host import processes
from judgebox.host.cgroups import Cgroup, cgroup_of, memory_cgroup
from judgebox.host.kernel import PolledFile


def capped_cgroups() -> dict[Cgroup, int]:
    """Return the enclosing cgroups that cap memory, with their caps. The innermost is first."""
    own = memory_cgroup()
    caps = {each: cap for each in (own.ancestry() if own else ()) if (cap := each.memory_limit())}
    # A cap that an outer cgroup has too is reached there first.
    return {each: cap for cap, each in {cap: each for each, cap in caps.items()}.items()}


class CgroupMemory:
    """Reads a cgroup's memory without page cache, which is slow to read and so is cached."""

    def __init__(self, cgroup: Cgroup, cap: int) -> None:
        self._cgroup, self._slack = cgroup, cap // 100
        self._total = PolledFile(f"{cgroup.path}/{cgroup.usage_file}")
        self._total_then, self._held_then = -cap, 0

    def held(self, exact_above: float) -> int:
        """Return the bytes held. Near the cap the cache is reread, as it shrinks unseen there."""
        total = int(b"".join(self._total.words()) or 0)
        if total > exact_above or abs(total - self._total_then) > self._slack:
            self._total_then, self._held_then = total, self._cgroup.memory_held()
        return self._held_then + total - self._total_then


def dedicated_cpu_cgroup(tool: int, cpu_limit: float, wall_limit: float) -> Cgroup | None:
    """Return the cgroup that counts the CPU time of this run and of nothing else, if one does."""
    caps = capped_cgroups()
    if not caps:
        return None
    tightest = min(caps, key=caps.__getitem__)
    clock = tightest if tightest.version == 2 else cgroup_of("cpuacct")
    # A harness would not have let a run of its own get past the limit.
    if not clock or clock.cpu_time() >= cpu_limit:
        return None
    return clock if _holds_only_the_run(clock, tool, wall_limit) else None


def _holds_only_the_run(cgroup: Cgroup, tool: int, wall_limit: float) -> bool:
    """Tell whether it holds only the tool, its descendants and its start scripts."""
    own, now = processes.process(tool), time.clock_gettime(time.CLOCK_BOOTTIME)
    if not own:
        return False
    scripts = {
        each.pid
        for each in processes.ancestors(tool)
        if each.session == own.session
        and (each.group == own.group or not each.has_terminal)  # else it is somebody's shell
        and now - each.started < wall_limit
    }
    others = cgroup.members() - scripts - processes.process_tree(tool).keys()
    return not any(pid == 0 or processes.process(pid) for pid in others)
