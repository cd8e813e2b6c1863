"""System calls that Python lacks: always, or where it was built for an old libc, as conda's is."""

import fcntl
import os
import select
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import ctypes

# From the kernel's headers.
_MEMFD_CREATE = {"x86_64": 319, "aarch64": 279}
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_PIDFD_OPEN = 434
_SET_SUBREAPER, _GET_SUBREAPER = 36, 37
_CLOSE_ON_EXEC, _ALLOW_SEALING = 1, 2
_ADD_SEALS, _EVERY_SEAL = 1033, 0b1111


def memory_file(name: str) -> int:
    """Return the descriptor of a new, empty file in memory."""
    flags = _CLOSE_ON_EXEC | _ALLOW_SEALING
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name, flags)
    return _call(_MEMFD_CREATE.get(os.uname().machine, -1), name.encode(), flags)


def seal(fd: int) -> None:
    """Make a file in memory permanently read-only."""
    fcntl.fcntl(fd, _ADD_SEALS, _EVERY_SEAL)


def write_all(fd: int, data: bytes | bytearray) -> None:
    """Write all of `data`, waiting for room if the descriptor does not block."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:
            select.select([], [fd], [])


def pidfd(pid: int) -> int:
    """Return a descriptor that becomes readable when a process ends."""
    return os.pidfd_open(pid) if hasattr(os, "pidfd_open") else _call(_PIDFD_OPEN, pid, 0)


def adopt_orphans(on: bool) -> bool:
    """Have this process's orphaned descendants become its children. Return how it was before."""
    import ctypes

    before = ctypes.c_int()
    libc().prctl(_GET_SUBREAPER, ctypes.byref(before))
    libc().prctl(_SET_SUBREAPER, ctypes.c_ulong(on))
    return bool(before.value)


def task_clock() -> int:
    """Return a counter of the nanoseconds that this thread and all that it starts will run."""
    import struct

    software, size, clock, inherited_without_kernel, close_on_exec = 1, 64, 1, 0b100010, 8
    attributes = struct.pack("IIQ24xQ16x", software, size, clock, inherited_without_kernel)
    number = _PERF_EVENT_OPEN.get(os.uname().machine, -1)
    return _call(number, attributes, 0, -1, -1, close_on_exec)


@cache
def libc() -> "ctypes.CDLL":
    """Return the C library."""
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


def _call(number: int, *arguments: bytes | int) -> int:
    import ctypes

    words = (ctypes.c_long(x) if isinstance(x, int) else x for x in (number, *arguments))
    result: int = libc().syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
