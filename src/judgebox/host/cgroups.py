"""The cgroups that a process is in, on v1 and v2. Nothing here changes one."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from judgebox.host.kernel import number_after, read

_NO_LIMIT = 1 << 62


@dataclass(frozen=True, slots=True)
class Cgroup:
    """A cgroup's folder, below the mount `top`."""

    version: int
    path: str
    top: str

    def read(self, name: str) -> str:
        """Return one of its files, or nothing."""
        return read(f"{self.path}/{name}").strip()

    def ancestry(self) -> "Iterator[Cgroup]":
        """Yield this cgroup, then each visible one that encloses it."""
        path = self.path
        while len(path) >= len(self.top):
            yield Cgroup(self.version, path, self.top)
            if path == "/":
                break
            path = os.path.dirname(path)

    def memory_limit(self) -> int | None:
        """Return its own memory cap. On v1 that includes those of ancestors out of sight."""
        if self.version == 2:
            text = self.read("memory.max")
            return int(text) if text.isdigit() else None
        limit = number_after(self.read("memory.stat"), "hierarchical_memory_limit")
        return limit if 0 < limit < _NO_LIMIT else None

    @property
    def usage_file(self) -> str:
        """The name of the file that has the memory that it is charged for."""
        return "memory.current" if self.version == 2 else "memory.usage_in_bytes"

    def memory_held(self) -> int:
        """Return the memory that it is charged for, less the page cache that it could give up."""
        v2 = self.version == 2
        usage = self.read(self.usage_file)
        stat, prefix = self.read("memory.stat"), "" if v2 else "total_"
        cache = sum(number_after(stat, f"{prefix}{age}_file") for age in ("active", "inactive"))
        return max(int(usage or 0) - cache, 0)

    def cpu_time(self) -> float:
        """Return the seconds that it has been charged, on v2 or in v1's cpuacct hierarchy."""
        if self.version == 2:
            return number_after(self.read("cpu.stat"), "usage_usec") / 1e6
        return int(self.read("cpuacct.usage") or 0) / 1e9

    def members(self) -> set[int]:
        """Return the processes in it and below it. On v2, 0 stands for those out of sight."""
        lists = (read(f"{folder}/cgroup.procs") for folder, _, _ in os.walk(self.path))
        return {int(pid) for text in lists for pid in text.split()}


def cgroup_of(controller: str, pid: int | str = "self") -> Cgroup | None:
    """Return a process's cgroup in the v1 hierarchy of `controller`, or for "" in v2."""
    for line in read(f"/proc/{pid}/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return _locate(controller, path)
    return None


def memory_cgroup() -> Cgroup | None:
    """Return the cgroup that this process's memory is charged to."""
    return cgroup_of("memory") or cgroup_of("")


def _locate(controller: str, path: str) -> Cgroup | None:
    # Later mounts cover earlier ones.
    for line in reversed(read("/proc/self/mountinfo").splitlines()):
        mount, _, filesystem = line.partition(" - ")
        kind, options = filesystem.split(" ")[0], filesystem.split(" ")[-1].split(",")
        if not (kind == "cgroup" and controller in options if controller else kind == "cgroup2"):
            continue
        root, top = map(_unescape, mount.split(" ")[3:5])
        if f"{path}/".startswith(root.rstrip("/") + "/") and "/../" not in f"{path}/":
            folder = os.path.normpath(f"{top}/{path[len(root) :]}")
            if os.path.exists(f"{folder}/cgroup.procs"):
                return Cgroup(1 if controller else 2, folder, top)
    return None


def _unescape(text: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), text)
