"""What a process and its descendants hold."""

import contextlib
import os
import time
from collections import Counter
from pathlib import Path


def family(process: Path) -> list[Path]:
    """Return the folders in /proc of a process and its descendants."""
    children = [pid for file in process.glob("task/*/children") for pid in file.read_text().split()]
    return [process, *(each for pid in children for each in family(Path("/proc", pid)))]


def holdings(pid: int | str = "self") -> Counter[str]:
    time.sleep(1)  # The last run is torn down in the background.
    held: Counter[str] = Counter()
    for process in family(Path(f"/proc/{pid}")):
        pages = int((process / "statm").read_text().split()[1])
        held["memory, KiB"] += pages * os.sysconf("SC_PAGESIZE") // 1024
        held["processes"] += 1
        held["mounts"] += len((process / "mountinfo").read_text().splitlines())
        try:
            held["descriptors"] += len(os.listdir(process / "fd"))
        except PermissionError:
            held["processes that hide their descriptors"] += 1
    held["cgroups"] = sum(1 for _ in os.walk("/sys/fs/cgroup"))
    return held


def cpu_time(pid: int) -> float:
    """Return the seconds of a process and its descendants, with those that they have reaped."""
    ticks = 0
    for process in family(Path(f"/proc/{pid}")):
        with contextlib.suppress(OSError):
            ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
