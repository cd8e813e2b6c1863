"""How much memory this host has left for us."""

import os

from judgebox.host.cgroups import memory_cgroup
from judgebox.host.kernel import number_after, read
from judgebox.units import KiB


def installed() -> int:
    """Return the machine's memory."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def available() -> int:
    """Return what can be taken before the machine, or a cgroup around this process, runs out."""
    rooms = [number_after(read("/proc/meminfo"), "MemAvailable") * KiB or installed()]
    if own := memory_cgroup():
        for cgroup in own.ancestry():
            if limit := cgroup.memory_limit():
                rooms.append(max(limit - cgroup.memory_held(), 0))
    return min(rooms)
