"""System calls that Python leaves out where it was built for an old libc, as conda's is."""

import fcntl
import os
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import ctypes

# From the kernel's headers.
_MEMFD_CREATE = {"x86_64": 319, "aarch64": 279}
_PIDFD_OPEN = 434
_CLOSE_ON_EXEC, _ALLOW_SEALING = 1, 2
_ADD_SEALS, _EVERY_SEAL = 1033, 0b1111


def memory_file(name: str) -> int:
    """Return the descriptor of a new, empty file in memory."""
    flags = _CLOSE_ON_EXEC | _ALLOW_SEALING
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name, flags)
    return _call(_MEMFD_CREATE.get(os.uname().machine, -1), name.encode(), flags)


def seal(fd: int) -> None:
    """Keep everybody from changing a file in memory, for good."""
    fcntl.fcntl(fd, _ADD_SEALS, _EVERY_SEAL)


def pidfd(pid: int) -> int:
    """Return a descriptor that becomes readable when a process ends."""
    return os.pidfd_open(pid) if hasattr(os, "pidfd_open") else _call(_PIDFD_OPEN, pid, 0)


@cache
def _libc() -> "ctypes.CDLL":
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


def _call(number: int, *arguments: bytes | int) -> int:
    import ctypes

    words = (ctypes.c_long(x) if isinstance(x, int) else x for x in (number, *arguments))
    result: int = _libc().syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
