"""What this process is allowed, and what its kernel has."""

import contextlib
import os
import re
from enum import IntEnum
from functools import cache

from judgebox.linux import libc


class Capability(IntEnum):
    """Numbers from linux/capability.h."""

    CHOWN = 0
    DAC_OVERRIDE = 1
    KILL = 5
    SETGID = 6
    SETUID = 7
    NET_ADMIN = 12
    SYS_ADMIN = 21


def read(path: str) -> str:
    """Return the text of a kernel file, or nothing where it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""


class PolledFile:
    """A short kernel file that is read often, and so is kept open where that can be done."""

    def __init__(self, path: str, *, keep_open: bool = True) -> None:
        self._path, self._fd = path, -1
        with contextlib.suppress(OSError):
            self._fd = os.open(path, os.O_RDONLY) if keep_open else -1

    def words(self) -> list[bytes]:
        """Return its current content as words, or nothing."""
        try:
            data = os.pread(self._fd, 256, 0) if self._fd >= 0 else read(self._path).encode()
        except OSError:
            return []
        return data.split()

    def __del__(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)


def write(path: str, text: str) -> None:
    """Write to a kernel file that exists."""
    with open(os.open(path, os.O_WRONLY), "wb", buffering=0) as file:
        file.write(text.encode())


def number_after(text: str, label: str) -> int:
    """Return the number on the line that starts with `label`, or 0."""
    match = re.search(rf"^{label}:?\s+(\d+)", text, re.MULTILINE)
    return int(match[1]) if match else 0


@cache
def version() -> tuple[int, ...]:
    """Return the kernel's major and minor version."""
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


def counts_processes_by_namespace() -> bool:
    """Tell whether RLIMIT_NPROC leaves out a user's processes in other user namespaces."""
    return version() >= (5, 14)


@cache
def landlock_abi() -> int:
    """Return the version of Landlock's interface, or 0 where there is none."""
    create_ruleset, ask_for_version = 444, 1
    return max(int(libc().syscall(create_ruleset, None, 0, ask_for_version)), 0)


def holds(*capabilities: Capability) -> bool:
    """Tell whether this process has all of `capabilities` in its user namespace."""
    match = re.search(r"^CapEff:\s+(\w+)", read("/proc/self/status"), re.MULTILINE)
    return bool(match and all(int(match[1], 16) >> each & 1 for each in capabilities))


def outer_id(kind: str, inner: int) -> int | None:
    """Return what a `uid` or `gid` is outside this user namespace, or None if it is not mapped."""
    for line in (read(f"/proc/self/{kind}_map") or "0 0 4294967295").splitlines():
        first, outer, count = map(int, line.split())
        if first <= inner < first + count:
            return outer + inner - first
    return None


def has_systemd() -> bool:
    """Tell whether systemd manages this machine or container."""
    return os.path.isdir("/run/systemd/system")


def oom_kills() -> int:
    """Return how many processes the kernel has killed for memory since it started."""
    return number_after(read("/proc/vmstat"), "oom_kill")
