"""Run a command as an ordinary user, from root: `ordinary.py [--join CGROUP]... -- COMMAND...`.

The checkout or its Python may lie in a home that others cannot enter. In a private mount
namespace, such a folder is replaced by one that shows just what the command needs.
"""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

USER = 65533
PREFIX = [sys.executable, __file__]

_libc = ctypes.CDLL(None, use_errno=True)
_NEW_MOUNTS, _BIND, _RECURSIVE, _PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000


def _mount(source, target, kind, flags, data=""):
    arguments = [os.fsencode(each) for each in (source, target, kind)]
    if _libc.mount(*arguments, ctypes.c_ulong(flags), data.encode()):
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


def _needed():
    """Yield Python, the checkout, and each folder of PATH with its toolchain's other folders."""
    yield from (Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[2])
    yield from (Path(folder) for folder in [*sys.path, *os.get_exec_path()])
    yield Path.home() / ".rustup"


def _open_the_way():
    closed = {}
    for path in {path.resolve() for path in _needed() if path.is_absolute() and path.exists()}:
        steps = [*reversed(path.parents), path]
        for folder, child in zip(steps, [*steps[1:], None], strict=True):
            if folder.is_dir() and not folder.stat().st_mode & 0o001:
                closed.setdefault(folder, set()).update([child] if child else folder.iterdir())
    if closed and _libc.unshare(_NEW_MOUNTS) == 0:
        _mount("", "/", "", _RECURSIVE | _PRIVATE)
        for folder, children in sorted(closed.items()):
            kept = {child: (os.open(child, os.O_PATH), child.is_dir()) for child in children}
            _mount("tmpfs", folder, "tmpfs", 0, "mode=755")
            for child, (fd, is_folder) in kept.items():
                child.mkdir() if is_folder else child.touch()
                _mount(f"/proc/self/fd/{fd}", child, "", _BIND | _RECURSIVE)
                os.close(fd)


def main(arguments):
    while arguments[0] == "--join":
        Path(arguments[1], "cgroup.procs").write_text("0")
        arguments = arguments[2:]
    here = os.getcwd()
    _open_the_way()
    with contextlib.suppress(OSError):
        os.chdir(here)
    os.setgroups([])
    os.setresgid(USER, USER, USER)
    os.setresuid(USER, USER, USER)
    os.execvp(arguments[1], arguments[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
